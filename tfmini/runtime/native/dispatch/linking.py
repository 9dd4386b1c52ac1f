"""From a list of steps to the table of addresses that the dispatcher goes through."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tfmini.runtime.native.dispatch.dispatcher import LoopWord, MoveWord, dispatcher
from tfmini.runtime.native.dispatch.entry import ARGUMENTS, Header
from tfmini.runtime.native.dispatch.threads import StepWord
from tfmini.runtime.native.llvm import jit
from tfmini.runtime.store import aligned

# In cycles: the least work of a thread in one kernel, and of a piece of that. In a program below SHARED_PROGRAM, whose
# arrays would all stay in one core's cache, a thread needs four times as much.
SHARED_PROGRAM, SHARED_KERNEL, _PIECE = 150_000, 3_000, 40_000
_MOST_PIECES = 8
_LONG = 20_000  # cycles, from which other Python threads may run meanwhile


class Call(NamedTuple):
    """A step that calls one kernel on its arrays. Its `items` are what threads can share out."""

    name: str
    purpose: str  # the nodes that it computes
    source: str
    arrays: list[np.ndarray]
    items: range
    cost: float
    scratch_bytes: int


class Repeat(NamedTuple):
    """A step that does those of its `body` so many times; see `StepList.repeat`."""

    turns: np.ndarray
    moving: Sequence[tuple[np.ndarray, np.ndarray]]
    body: list[Step]


class InParts(NamedTuple):
    """A step whose parts are independent lists of steps, each done by one thread."""

    parts: list[list[Step]]


Step = Call | Repeat | InParts


def steps_in(steps: Sequence[Step]) -> Iterator[Step]:
    """These steps, and all those inside them."""
    for step in steps:
        yield step
        if not isinstance(step, Call):
            yield from steps_in(step.body if isinstance(step, Repeat) else [*chain(*step.parts)])


def calls_in(steps: Sequence[Step]) -> Iterator[Call]:
    return (step for step in steps_in(steps) if isinstance(step, Call))


def cost_of(steps: Sequence[Step]) -> float:
    def own(step: Step) -> float:
        if isinstance(step, Repeat):
            return int(step.turns) * cost_of(step.body)
        return step.cost if isinstance(step, Call) else sum(map(cost_of, step.parts))

    return sum(map(own, steps))


class Linked:
    """Steps, compiled and bound to their arrays. `call()` gives 1 if a check stopped them, else 0."""

    def __init__(self, steps: Sequence[Step], cost: float | None = None) -> None:
        self.steps, self._dispatcher = steps, dispatcher()
        sources = [call.source for call in calls_in(steps)]
        self._codes = dict(zip(sources, jit.compile_kernels(sources), strict=True))
        self._words: list[int] = []
        self._slots: list[int] = []  # which words are addresses in arrays
        threads = self._dispatcher.pool.usable
        self._least_share = SHARED_KERNEL * (1 if (cost or cost_of(steps)) >= SHARED_PROGRAM else 4)
        self._scratch = self._scratch_for(steps)
        self._add(steps, threads, self._scratch)
        self._table = np.array(self._words, np.int64)
        self._is_long = cost is not None or cost_of(steps) > _LONG
        self.call = self.taking([])

    def taking(self, buffers: Sequence[np.ndarray]) -> Callable[..., int]:
        """A `call` that takes a contiguous array in the place of each of these. It replaces the plain one."""
        start, end = self._table.ctypes.data, self._table.ctypes.data + self._table.nbytes
        slots = [
            (start + 8 * slot, at, offset) for at, buffer in enumerate(buffers) for slot, offset in self._within(buffer)
        ]
        header = [start, end, self._is_long, len(slots), *[0] * (ARGUMENTS - Header.BUFFER + len(buffers))]
        owner = (self.steps, self._codes, self._scratch, self._table)
        return self._dispatcher.bind(np.array([*header, *chain(*slots)], np.int64), owner)

    def _within(self, array: np.ndarray, since: int = 0) -> Iterator[tuple[int, int]]:
        """The slots that point into an array, each with its distance from the first element."""
        (low, high), first = byte_bounds(array), array.ctypes.data
        return ((slot, self._words[slot] - first) for slot in self._slots[since:] if low <= self._words[slot] < high)

    def _scratch_for(self, steps: Sequence[Step]) -> np.ndarray:
        """A line for each part, and for each thread of the pool: one that is late for a step may join in the next."""
        parts = max((len(step.parts) for step in steps_in(steps) if isinstance(step, InParts)), default=0)
        most = max((call.scratch_bytes for call in calls_in(steps)), default=0)
        return aligned((max(parts, self._dispatcher.pool.size), most), np.dtype(np.uint8))

    def _add(self, steps: Sequence[Step], threads: int, scratch: np.ndarray) -> None:
        for step in steps:
            start = len(self._words)
            if isinstance(step, Call):
                self._add_heading(self._codes[step.source], step.items, step.cost, threads, scratch)
                self._slots += range(len(self._words), len(self._words) + len(step.arrays))
                self._words += [array.ctypes.data for array in step.arrays]
            elif isinstance(step, Repeat):
                self._add_loop(step, threads, scratch)
            else:
                self._add_heading(self._dispatcher.in_parts, range(len(step.parts)), cost_of([step]), threads, scratch)
                self._add_parts(step.parts, scratch)
            self._words[start + StepWord.BYTES] = 8 * (len(self._words) - start)

    def _add_heading(self, code: jit.Code, items: range, cost: float, most_threads: int, scratch: np.ndarray) -> None:
        threads = max(1, min(most_threads, len(items), int(cost / self._least_share)))
        pieces = max(1, min(_MOST_PIECES, len(items) // threads, int(cost / threads / _PIECE)))
        self._words += [code.address, 0, items.start, items.stop, threads, pieces]
        self._words += [scratch.ctypes.data, scratch.shape[1]]
        self._dispatcher.hire(threads)

    def _add_parts(self, parts: list[list[Step]], scratch: np.ndarray) -> None:
        edges = len(self._words)
        self._words += [8 * (len(parts) + 1)] * (len(parts) + 1)
        for at, part in enumerate(parts):
            self._add(part, 1, scratch[at:])
            self._words[edges + at + 1] = 8 * (len(self._words) - edges)

    def _add_loop(self, loop: Repeat, threads: int, scratch: np.ndarray) -> None:
        start, since = len(self._words), len(self._slots)
        self._words += [0, 0, loop.turns.ctypes.data, 0]
        self._add(loop.body, threads, scratch)
        moves = [
            (slot - start, sequence.ctypes.data + offset, sequence.strides[0])
            for stand_in, sequence in loop.moving
            for slot, offset in self._within(stand_in, since)
        ]
        self._words[start + LoopWord.MOVES] = len(moves)
        for move in moves:
            self._slots.append(len(self._words) + MoveWord.START)  # an outer loop may move the sequence itself
            self._words += move
