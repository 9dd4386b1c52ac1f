"""Whole epochs in one call: gather a batch, run the kernel, keep its results."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.fused.kernel import Kernel
from tfmini.runtime.fused.machine import call_at, copy_bytes


class SingleKernel(NamedTuple):
    """A program that is a single kernel, with the buffers that it reads its feeds from and leaves its results in."""

    kernel: Kernel
    feeds: list[np.ndarray]
    results: list[np.ndarray | None]

    @property
    def gains_in_place(self) -> bool:
        """Whether its feeds are large enough to be read where they lie, and no result is one of them."""
        results = [result for result in self.results if result is not None]
        is_large = sum(feed.nbytes for feed in self.feeds) > 2**17
        return is_large and not any(np.may_share_memory(result, feed) for result in results for feed in self.feeds)

    def run_in_place(self) -> Callable[..., list[Any]]:
        call = self.kernel.reading_in_place(self.feeds)

        def run(*feeds: np.ndarray) -> list[Any]:
            if call(*feeds):
                raise CheckFailed
            return [None if result is None else result.copy()[()] for result in self.results]

        return run

    @property
    def result_shapes(self) -> list[tuple[int, ...] | None]:
        return [None if result is None else result.shape for result in self.results]


def run_epochs(
    programs: Sequence[SingleKernel],
    data: Sequence[np.ndarray],
    fixed: Sequence[np.ndarray],
    order: np.ndarray,
    batch_size: int,
) -> tuple[list[np.ndarray | None], int]:
    """Returns each result for each epoch and batch, and how many steps were made before any check failed.

    `programs` are for a full batch and for the last one; their feeds are batches of `data`, and then `fixed`.
    """
    steps = (len(order), -(-order.shape[1] // batch_size))
    records = [None if like is None else np.empty(steps + like.shape, like.dtype) for like in programs[0].results]
    for program in programs:
        for buffer, array in zip(program.feeds[len(data) :], fixed, strict=True):
            buffer[...] = array

    def table(arrays: Sequence[np.ndarray | None], axes: int, buffers: list[list[np.ndarray | None]]) -> np.ndarray:
        rows = [
            [array.ctypes.data, array[(0,) * axes + (...,)].nbytes, *(own[at].ctypes.data for own in buffers)]  # type: ignore[union-attr]
            for at, array in enumerate(arrays)
            if array is not None
        ]
        return np.array(rows, np.int64).reshape(-1, 2 + len(programs))

    kernels = np.array([[program.kernel.entry, program.kernel.table] for program in programs], np.int64)
    inputs = table(data, 1, [[*program.feeds] for program in programs])
    outputs = table(records, 2, [program.results for program in programs])
    return records, _loop(kernels, inputs, outputs, np.require(order, np.int64, ["C", "W"]), batch_size)


@numba.njit(nogil=True)
def _loop(kernels: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, order: np.ndarray, batch_size: int) -> int:
    """A row of `inputs` or `outputs` holds an array's address, the bytes in one entry, and each program's buffer."""
    step, rows = 0, order.shape[1]
    for epoch in range(order.shape[0]):
        for start in range(0, rows, batch_size):
            is_last = int(start + batch_size >= rows)
            for at in range(inputs.shape[0]):
                source, size, target = inputs[at, 0], inputs[at, 1], inputs[at, 2 + is_last]
                for row in range(rows - start if is_last else batch_size):
                    copy_bytes(target + row * size, source + order[epoch, start + row] * size, size)
            if call_at(kernels[is_last, 0], kernels[is_last, 1]):
                return step
            for at in range(outputs.shape[0]):
                copy_bytes(outputs[at, 0] + step * outputs[at, 1], outputs[at, 2 + is_last], outputs[at, 1])
            step += 1
    return step
