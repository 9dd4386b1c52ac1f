"""The one function that runs every program. It goes through a table of steps, and calls each step's kernel.

So a new program costs only its new kernels, and a loop is as quick to compile as one turn of it.
"""

import ctypes
import os
from enum import IntEnum
from functools import cache

from tfmini.runtime.native.dispatch.entry import binder, print_entry
from tfmini.runtime.native.dispatch.threads import Pool, StepWord, call_alone
from tfmini.runtime.native.llvm import jit
from tfmini.runtime.native.llvm.emitter import Function

# A step whose CODE is 0 is a loop. Its own steps follow these words, and then its moves.
LoopWord = IntEnum("LoopWord", "CODE BYTES COUNT_AT MOVES BODY", start=0)
# In turn t, the address that lies SLOT words after the loop's start is set to START + t × STRIDE.
MoveWord = IntEnum("MoveWord", "SLOT START STRIDE", start=0)


class Dispatcher:
    """The code that is compiled once in a process, with its threads."""

    def __init__(self) -> None:
        self.pool = Pool()
        run = _print_run(self.pool)
        engine = jit.load([f.source for f in (*self.pool.functions, run, _print_in_parts(run), print_entry(run))])
        self.in_parts, self._work = jit.Code(engine, "in_parts"), jit.Code(engine, "work")
        self.bind = binder(jit.Code(engine, "entry").address)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))  # workers may still be in this code while Python exits
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    def hire(self, threads: int) -> None:
        self.pool.hire(threads, self._work)

    def _after_fork(self) -> None:
        threads = self.pool.threads
        self.pool.reset()
        self.hire(threads)


def dispatcher() -> Dispatcher:
    with jit.lock:
        return _the_dispatcher()


_the_dispatcher = cache(Dispatcher)


def _print_run(pool: Pool) -> Function:
    """run(start, end) does the steps between two addresses, and gives 1 if a check stopped them, else 0."""
    f = Function("run", ["start", "end"])
    place, end = f.local(f.parameters[0]), f.parameters[1]
    for _ in f.forever():
        step = place.value
        f.return_if(step == end, 0)
        words = f.at(step)
        place.value = following = step + words.load(StepWord.BYTES)
        with f.either(words.load(StepWord.CODE) == 0) as (loop, kernel):
            with loop:
                count = words.load(LoopWord.MOVES)
                body_end = following - 8 * len(MoveWord) * count
                moves = f.at(body_end, strides=(len(MoveWord), 1))
                for turn in f.range(f.at(words.load(LoopWord.COUNT_AT)).load()):
                    for at in f.range(count):
                        slot, start, stride = (moves.load(at, word) for word in MoveWord)
                        words.store(start + turn * stride, slot)
                    f.return_if(f.call(f, step + 8 * LoopWord.BODY, body_end) != 0, 1)
            with kernel, f.either(words.load(StepWord.THREADS) > 1) as (shared, alone):
                with shared:
                    f.return_if(f.call(pool.share, step) != 0, 1)
                with alone:
                    f.return_if(call_alone(f, step) != 0, 1)
    return f


def _print_in_parts(run: Function) -> Function:
    """A kernel whose items are lists of steps. Its table holds where each starts, in bytes from there."""
    f = Function("in_parts", ["table", "first", "last", "scratch"])
    table, first, last, _ = f.parameters
    for part in f.range(first, last):
        f.return_if(f.call(run, table + f.at(table).load(part), table + f.at(table).load(part + 1)) != 0, 1)
    return f
