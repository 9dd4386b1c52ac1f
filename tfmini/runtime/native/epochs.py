"""Whole epochs in one call: gather a batch, run the program, keep its results."""

from collections.abc import Iterator, Sequence

import numpy as np

from tfmini.runtime.native.dispatch.linking import Linked, cost_of
from tfmini.runtime.native.dispatch.signals import CYCLES_TO_CTRL_C
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.kernels.moves import copy_row
from tfmini.runtime.native.llvm.emitter import Array, Kernel
from tfmini.runtime.native.whole import WholeProgram

_CYCLES_PER_STEP, _CYCLES_PER_ROW, _CYCLES_PER_BYTE = 500, 20, 0.3
_STEP, _ORDER, _DATA = range(3)  # in the cursor: the steps done, the next row number's address, each array's address


def run_epochs(
    full: WholeProgram,
    last: WholeProgram,
    data: Sequence[np.ndarray],
    fixed: Sequence[np.ndarray],
    order: np.ndarray,
    batches: int,
) -> tuple[list[np.ndarray | None], int]:
    """Gives each result for each epoch and batch, and how many steps were made before any check failed."""
    dtypes = [array.dtype for array in data]
    key = (last.linked, *dtypes)
    if key not in full.loops:
        full.loops = {key: Epochs(full, last, dtypes)}
    return full.loops[key].run(data, fixed, order, batches)


class Epochs:
    """The loop around the programs for a full batch and for the last one. Their first feeds are batches of the data."""

    def __init__(self, full: WholeProgram, last: WholeProgram, dtypes: Sequence[np.dtype]) -> None:
        self._feeds, self._results = (full.feeds, last.feeds), full.results
        self._cursor = np.zeros(_DATA + len(dtypes) + len(full.results), np.int64)
        self._counts = np.ones(3, np.int64)  # of epochs, and of the two kinds of batch in each
        steps = StepList()
        with steps.repeat(self._counts[0, ...]):
            for at, program in enumerate((full, last), 1):
                with steps.repeat(self._counts[at, ...]):
                    self._gather(steps, program.feeds[: len(dtypes)], dtypes)
                    steps.list += program.linked.steps
                    self._record(steps, program, _DATA + len(dtypes))
        self._steps_in_a_call = max(1, int(CYCLES_TO_CTRL_C / (_CYCLES_PER_STEP + cost_of(steps.list) / 2)))
        self._linked = Linked(steps.list, cost_of(full.linked.steps))

    def run(
        self, data: Sequence[np.ndarray], fixed: Sequence[np.ndarray], order: np.ndarray, batches: int
    ) -> tuple[list[np.ndarray | None], int]:
        records = [None if r is None else np.empty((len(order), batches, *r.shape), r.dtype) for r in self._results]
        for feeds in self._feeds:
            for buffer, array in zip(feeds[len(data) :], fixed, strict=True):
                buffer[...] = array
        order = np.ascontiguousarray(order, np.int64)
        self._cursor[:] = [0, *(0 if array is None else array.ctypes.data for array in (order, *data, *records))]
        for counts in self._calls(len(order), batches):
            self._counts[:] = counts
            if self._linked.call():
                break
        return records, int(self._cursor[_STEP])

    def _calls(self, epochs: int, batches: int) -> Iterator[tuple[int, int, int]]:
        most = self._steps_in_a_call
        if together := most // batches:
            yield from ((min(together, epochs - done), batches - 1, 1) for done in range(0, epochs, together))
            return
        for _ in range(epochs):
            for done in range(0, batches, most):
                yield 1, min(most, batches - 1 - done), done + most >= batches

    def _gather(self, steps: StepList, feeds: Sequence[np.ndarray], dtypes: Sequence[np.dtype]) -> None:
        rows = len(feeds[0])
        with steps.kernel("gather a batch") as k:
            cursor = k.array(self._cursor)
            order, widths = k.at(cursor.load(_ORDER)), [feed.size // rows for feed in feeds]
            sources = [k.at(cursor.load(_DATA + at), dtype, (widths[at], 1)) for at, dtype in enumerate(dtypes)]
            targets = [_flat(k, feed, width) for feed, width in zip(feeds, widths, strict=True)]
            for row in k.parallel(rows, rows * _CYCLES_PER_ROW + sum(f.nbytes for f in feeds) * _CYCLES_PER_BYTE):
                for target, source, width in zip(targets, sources, widths, strict=True):
                    copy_row(k, target[row], source[order.load(row)], width)

    def _record(self, steps: StepList, program: WholeProgram, first: int) -> None:
        with steps.kernel("keep the results") as k:
            cursor = k.array(self._cursor)
            step = cursor.load(_STEP)
            for at, result in enumerate(program.results, first):
                if result is not None:
                    records = k.at(cursor.load(at), result.dtype, (result.size, 1))
                    copy_row(k, records[step], _flat(k, result, 0)[0], result.size)
            order_bytes = k.array(np.array(8 * len(program.feeds[0]))).load()  # not a literal, so both share the code
            cursor.store(step + 1, _STEP)
            cursor.store(cursor.load(_ORDER) + order_bytes, _ORDER)


def _flat(k: Kernel, array: np.ndarray, width: int) -> Array:
    return k.array(array).restrided((width, 1))
