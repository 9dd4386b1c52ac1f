"""Sharing a kernel among threads.

Each thread has a desk, on which the caller lays some pieces of the kernel's items. A thread claims pieces through an
atomic counter, first at its own desk and then at the others. So the caller never waits for a worker that has not
begun: it does that worker's pieces itself. Items are independent, so results do not depend on who does which.
"""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from functools import partial

from tfmini.runtime.native.dispatch.cores import thread_count
from tfmini.runtime.native.dispatch.entry import address_of, call_python
from tfmini.runtime.native.llvm import jit
from tfmini.runtime.native.llvm.emitter import Array, Function, Index
from tfmini.runtime.native.llvm.values import INDEX, Value, constant
from tfmini.runtime.store import aligned

# The words of a step in a program's table. The addresses of the kernel's arrays follow them.
StepWord = IntEnum("StepWord", "CODE BYTES FIRST LAST THREADS PIECES SCRATCH SCRATCH_BYTES ARRAYS", start=0)
Desk = IntEnum("Desk", "UNCLAIMED UNFINISHED STEP THREADS ASLEEP BELL", start=0)
_DESK_WORDS = 16  # two cache lines, as processors fetch them in pairs
# A waiting thread offers its core to others after each round of spins. After some 0.3 ms of rounds, a worker sleeps.
_SPINS, _ROUNDS = 100, 150

# Python's own locks work on every system, and without the GIL.
_new_lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", ctypes.pythonapi))
_give_way = ctypes.CDLL("kernel32").SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield


class Pool:
    """The desks, and the code that works at them. The thread that runs a program has desk 0."""

    def __init__(self) -> None:
        self.size = self.usable = thread_count()
        self._words = aligned((self.size + 2, _DESK_WORDS), INDEX)
        self._workers: list[threading.Thread] = []
        self.reset()
        self._drain, self._wait = self._print_drain(), self._print_wait()
        self.share = self._print_share()
        self.functions = [self._drain, self._wait, self.share, *self._print_work()]

    def reset(self) -> None:
        """Empty desks, and no workers. That is also how the child of a `fork` must begin."""
        self.usable = min(self.size, thread_count())
        self._words[...] = 0
        self._words[: self.size, Desk.BELL] = [_new_lock() for _ in range(self.size)]
        self._workers.clear()

    def hire(self, threads: int, work: jit.Code) -> None:
        """See that so many desks have a thread. If the system has none to give, the caller does that desk's work."""
        code = ctypes.CFUNCTYPE(None, ctypes.c_int64)(work.address)
        with suppress(RuntimeError), jit.lock:
            for desk in range(len(self._workers) + 1, min(threads, self.usable)):
                worker = threading.Thread(None, code, f"tfmini-{desk}", [desk], daemon=True)
                worker.start()
                self._workers.append(worker)

    @property
    def threads(self) -> int:
        return len(self._workers) + 1

    def _desks(self, f: Function) -> Array:
        return f.at(f.constant(self._words.ctypes.data), INDEX, (_DESK_WORDS, 1))

    def _failed(self, f: Function) -> Array:
        """Whether a check has failed in any piece. This word and the next each lie alone, after the last desk."""
        return self._desks(f)[self.size, 0]

    def _taken(self, f: Function) -> Array:
        return self._desks(f)[self.size + 1, 0]

    def _print_drain(self) -> Function:
        """drain(desk, thread): do the desk's pieces until none is left."""
        f = Function("drain", ["desk", "thread"])
        number, thread = f.parameters
        desk = self._desks(f)[number]
        for _ in f.forever():
            f.return_if(_read(desk[Desk.UNCLAIMED]) <= 0, 0)
            left = _change(desk[Desk.UNCLAIMED], "sub", 1)
            f.return_if(left <= 0, 0)
            # The caller now waits for this piece, so the step stays as it is.
            step = desk.load(Desk.STEP)
            start, end, threads, pieces = map(
                f.at(step).load, (StepWord.FIRST, StepWord.LAST, StepWord.THREADS, StepWord.PIECES)
            )
            piece = (number + 1) * pieces - left
            first, last = (start + edge * (end - start) // (threads * pieces) for edge in (piece, piece + 1))
            is_wanted = _read(self._failed(f)) == 0
            with f.when(is_wanted), f.when(_call_kernel(f, step, first, last, thread) != 0):
                _change(self._failed(f), "xchg", 1)
            _change(desk[Desk.UNFINISHED], "sub", 1)
        return f

    def _print_wait(self) -> Function:
        """wait(desk): until its pieces are finished."""
        f = Function("wait", ["desk"])
        desk = self._desks(f)[f.parameters[0]]
        for _ in _spin(f, f.forever(), patience=_ROUNDS):  # on a busy machine, it takes long to get a core back
            f.return_if(_read(desk[Desk.UNFINISHED]) == 0, 0)
        return f

    def _print_share(self) -> Function:
        """share(step): run its kernel on its threads. It gives what the kernel does."""
        f = Function("share", ["step"])
        (step,), desks = f.parameters, self._desks(f)
        threads, pieces = map(f.at(step).load, (StepWord.THREADS, StepWord.PIECES))
        with f.when(_change(self._taken(f), "xchg", 1) != 0):  # by a session in another thread
            f.return_(call_alone(f, step))
        for count in f.range(threads):
            desk = desks[threads - 1 - count]
            for word, value in {Desk.STEP: step, Desk.THREADS: threads, Desk.UNFINISHED: pieces}.items():
                desk.store(value, word)
            _change(desk[Desk.UNCLAIMED], "xchg", pieces)
            with f.when(_read(desk[Desk.ASLEEP]) != 0), f.when(_change(desk[Desk.ASLEEP], "xchg", 0) != 0):
                call_python(f, "PyThread_release_lock", desk.load(Desk.BELL))
        for number in f.range(threads):
            f.call(self._drain, number, 0)
        for number in f.range(threads):
            f.call(self._wait, number)
        failed = _read(self._failed(f))
        with f.when(failed != 0):
            _change(self._failed(f), "xchg", 0)
        _change(self._taken(f), "xchg", 0)
        f.return_if(failed != 0, failed)
        return f

    def _print_work(self) -> list[Function]:
        """work(desk): a worker's whole life."""
        serve = Function("serve", ["desk"])  # it returns 0 if it has waited in vain
        (own,) = serve.parameters
        desk = self._desks(serve)[own]
        for _ in _spin(serve, serve.range(_ROUNDS)):
            with serve.when(_read(desk[Desk.UNCLAIMED]) > 0):
                threads = _read(desk[Desk.THREADS])
                for turn in serve.range(threads):
                    serve.call(self._drain, (own + turn) % threads, own)
                serve.return_(1)

        f = Function("work", ["desk"])
        desk = self._desks(f)[f.parameters[0]]
        sleep = partial(call_python, f, "PyThread_acquire_lock", desk.load(Desk.BELL), 1)
        sleep()  # the lock is free at first; from now on, taking it waits until the caller releases it
        for _ in f.forever():
            with f.when(f.call(serve, f.parameters[0]) == 0):
                _change(desk[Desk.ASLEEP], "xchg", 1)
                sleep()
        return [serve, f]


def call_alone(f: Function, step: Value) -> Value:
    """Do all of a step's items on this thread."""
    return _call_kernel(f, step, f.at(step).load(StepWord.FIRST), f.at(step).load(StepWord.LAST), 0)


def _call_kernel(f: Function, step: Value, first: Index, last: Index, thread: Index) -> Value:
    words = f.at(step)
    scratch = words.load(StepWord.SCRATCH) + words.load(StepWord.SCRATCH_BYTES) * thread
    return f.call(words.load(StepWord.CODE), step + StepWord.ARRAYS * INDEX.itemsize, first, last, scratch)


def _spin(f: Function, rounds: Iterator[Index], patience: int = 0) -> Iterator[None]:
    """A loop that waits. After `patience` rounds it offers its core, perhaps to the very thread that it waits for."""
    pause, argument = ("aarch64.isb", "i32 15") if jit.processor.is_arm else ("x86.sse2.pause", "")
    for done in rounds:
        for _ in f.range(_SPINS):
            yield
            f.builder.declarations[f"declare void @llvm.{pause}({'i32' * bool(argument)})"] = None
            f.builder.do(f"call void @llvm.{pause}({argument})")
        with f.when(done >= patience):
            f.call(address_of(_give_way))


def _read(word: Array) -> Value:
    return Value(word.builder, word.builder.emit(f"load atomic i64, ptr {word.pointer} acquire, align 8"), INDEX)


def _change(word: Array, how: str, operand: Index) -> Value:
    """Change a word in one indivisible act, and give what it held."""
    operand = constant(word.builder, operand, INDEX) if isinstance(operand, int) else operand
    return Value(word.builder, word.builder.emit(f"atomicrmw {how} ptr {word.pointer}, {operand} acq_rel"), INDEX)
