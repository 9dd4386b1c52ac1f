"""Running one plan over the mini-batches of a data set."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, OutOfRangeError, ShapeError
from tfmini.graph.dtypes import to_array
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.job import Job
from tfmini.runtime.runner import Runner

_BLOCK_BYTES = 2**18  # of rows gathered at a time


def run_batches(
    runner: Runner, job: Job, values: list[Any], batched: int, order: Any, batch_size: int, expected_steps: int
) -> list[Any]:
    """See Session.run_batches. The first `batched` of the feeds' `values` are the data."""
    arrays = [np.asarray(to_array(value, dtype), order="C") for value, dtype in zip(values, job.dtypes, strict=True)]
    data, fixed = arrays[:batched], arrays[batched:]
    order = _checked_order(order, batch_size, data)
    epochs, rows = order.shape
    batches = -(-rows // batch_size)
    sizes = [min(batch_size, rows), rows - (batches - 1) * batch_size]
    samples = [checked_feeds(job.plan.feeds, [*(array[order[0, :size]] for array in data), *fixed]) for size in sizes]
    programs = runner.programs_for(job, samples, max(expected_steps, epochs * batches))

    results: list[list[Any]] = []
    wholes = [program.whole for program in programs if program.whole]
    if len(wholes) == 2 and wholes[0].result_shapes == wholes[1].result_shapes:
        from tfmini.runtime.fused import run_epochs

        records, done = run_epochs(wholes, data, fixed, order, batch_size)
        if done == epochs * batches:
            return records
        results = [[None if r is None else r[divmod(step, batches)] for r in records] for step in range(done)]
    elif programs:
        with suppress(Exception):  # the step that failed has written nothing, and is explained below
            runner.quietly(_loop, [program.run for program in programs], data, fixed, order, batch_size, results)
    _loop([lambda *feeds: job.run(feeds)] * 2, data, fixed, order, batch_size, results)
    return [_stacked(column, epochs, batches) for column in zip(*results, strict=True)]


def _stacked(values: Sequence[Any], epochs: int, batches: int) -> np.ndarray | None:
    if values[0] is None:
        return None
    if values[0].shape != values[-1].shape:
        raise ShapeError("a fetch of run_batches must not change shape with the batch; fetch its sum or mean")
    return np.array(values).reshape(epochs, batches, *values[0].shape)


def _checked_order(order: Any, batch_size: int, data: Sequence[np.ndarray]) -> np.ndarray:
    order = np.asarray(order)
    if order.ndim != 2 or order.dtype.kind not in "iu" or not order.size:
        raise ArgumentError("order must be row numbers, as a matrix with one line for each epoch")
    if batch_size < 1:
        raise ArgumentError(f"batch_size must be at least 1, not {batch_size}")
    lengths = {len(array) if array.ndim else None for array in data}
    if len(lengths) != 1 or None in lengths:
        raise ShapeError(f"the arrays of the data must all have the same number of rows, not {lengths or 'none'}")
    if order.min() < 0 or order.max() >= len(data[0]):
        raise OutOfRangeError(f"order names a row that is not among the {len(data[0])} of the data")
    return order


def _loop(
    steps: Sequence[Callable[..., list[Any]]],
    data: Sequence[np.ndarray],
    fixed: Sequence[np.ndarray],
    order: np.ndarray,
    batch_size: int,
    results: list[list[Any]],
) -> None:
    """Call steps[0] on each batch but an epoch's last, and steps[1] on that. It goes on from the `results` so far."""
    rows = order.shape[1]
    starts = range(0, rows, batch_size)
    per_block = max(1, _BLOCK_BYTES // max(1, batch_size * sum(array[:1].nbytes for array in data)))
    flat, total = order.reshape(-1), len(order) * len(starts)
    while len(results) < total:
        epochs, batches = np.divmod(np.arange(len(results), min(len(results) + per_block, total) + 1), len(starts))
        edges = epochs * rows + batches * batch_size
        cuts = (edges - edges[0]).tolist()
        slices = list(map(slice, cuts, cuts[1:]))
        columns = [map(array.take(flat[edges[0] : edges[-1]], 0).__getitem__, slices) for array in data]
        chosen = map(steps.__getitem__, (batches[1:] == 0).tolist())
        results.extend(map(operator.call, chosen, *columns, *map(repeat, fixed)))
