"""Running one plan over the mini-batches of a data set."""

import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, OutOfRangeError, ShapeError
from tfmini.graph.dtypes import to_array
from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.request import Request
from tfmini.runtime.runner import Runner, as_crash
from tfmini.runtime.store import aligned

_BLOCK_STEPS, _BLOCK_BYTES = 64, 2**17  # rows are gathered until either is reached


def run_batches(
    runner: Runner, request: Request, values: list[Any], batched: int, order: Any, batch_size: int, expected_steps: int
) -> list[Any]:
    """See Session.run_batches. The first `batched` of the feeds' `values` are the data."""
    pairs = list(zip(values, request.dtypes, strict=True))
    data = [np.asarray(_as_data(*pair), order="C") for pair in pairs[:batched]]
    fixed = [np.asarray(to_array(*pair), order="C") for pair in pairs[batched:]]
    order = _checked_order(order, batch_size, data)
    epochs, rows = order.shape
    batches = -(-rows // batch_size)
    sizes = [min(batch_size, rows), rows - (batches - 1) * batch_size]
    samples = [
        checked_feeds(request.plan.feeds, [*(array[order[0, :size]] for array in data), *fixed]) for size in sizes
    ]
    steps = max(expected_steps, epochs * batches)
    # Compiling ahead means a trial run on each sample, which only pure ops allow.
    programs = runner.programs_for(request, samples, steps) if request.is_pure else []

    results: list[list[Any]] = []
    wholes = [program.whole for program in programs if program.whole]
    if len(wholes) == 2 and wholes[0].result_shapes == wholes[1].result_shapes:
        from tfmini.runtime.native.epochs import run_epochs

        records, done = run_epochs(wholes[0], wholes[1], data, fixed, order, batches)
        if done == epochs * batches:
            return records
        results = [[None if r is None else r[divmod(step, batches)] for r in records] for step in range(done)]
    elif programs:
        try:
            _loop([program.run for program in programs], request.dtypes, data, fixed, order, batch_size, results)
        except CheckFailed:
            pass  # that step has written nothing, and comes again below, where it is explained
        except Exception as error:
            raise as_crash(error) from error.__cause__
    _loop([partial(runner.run_in_loop, request, steps)] * 2, request.dtypes, data, fixed, order, batch_size, results)
    return [_stacked(column, epochs, batches) for column in zip(*results, strict=True)]


def _as_data(value: Any, dtype: np.dtype) -> np.ndarray:
    """Bytes, such as pixels, become floats a batch at a time. All at once, they would take four times the memory."""
    is_bytes = type(value) is np.ndarray and value.dtype == np.uint8 and dtype.kind == "f"
    return value if is_bytes else to_array(value, dtype)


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
    if not isinstance(batch_size, int | np.integer) or batch_size < 1:
        raise ArgumentError(f"batch_size must be a whole number, at least 1, not {batch_size!r}")
    lengths = {len(array) if array.ndim else None for array in data}
    if len(lengths) != 1 or None in lengths:
        raise ShapeError(f"the arrays of the data must all have the same number of rows, not {lengths or 'none'}")
    if order.min() < 0 or order.max() >= len(data[0]):
        raise OutOfRangeError(f"order names a row that is not among the {len(data[0])} of the data")
    return order


def _loop(
    steps: Sequence[Callable[..., list[Any]]],
    dtypes: Sequence[np.dtype],
    data: Sequence[np.ndarray],
    fixed: Sequence[np.ndarray],
    order: np.ndarray,
    batch_size: int,
    results: list[list[Any]],
) -> None:
    """Call steps[0] on each batch but an epoch's last, and steps[1] on that. It goes on from the `results` so far."""
    rows, flat = order.shape[1], order.reshape(-1)
    per_epoch = -(-rows // batch_size)
    if len(results) == len(order) * per_epoch:
        return
    per_block = min(_BLOCK_STEPS, -(-_BLOCK_BYTES // max(1, batch_size * sum(array[:1].nbytes for array in data))))
    block_rows = min(per_block * batch_size, flat.size)
    blocks = [aligned((block_rows, *array.shape[1:]), dtype) for array, dtype in zip(data, dtypes, strict=False)]

    @cache  # the same slices of the blocks come again and again
    def step_on(start: int, stop: int, is_last: bool) -> Callable[[], list[Any]]:
        return partial(steps[is_last], *(block[start:stop] for block in blocks), *fixed)

    epochs, batches = np.divmod(np.arange(len(results), len(order) * per_epoch + 1), per_epoch)
    edges = epochs * rows + batches * batch_size
    origins = edges[:-1:per_block].repeat(per_block)[: len(edges) - 1]
    calls = map(step_on, (edges[:-1] - origins).tolist(), (edges[1:] - origins).tolist(), (batches[1:] == 0).tolist())
    for start, stop in pairwise([*edges[:-1:per_block].tolist(), flat.size]):
        for array, block in zip(data, blocks, strict=True):
            if array.dtype == block.dtype:  # `order` is checked, and "raise" is slower than "clip"
                array.take(flat[start:stop], 0, block[: stop - start], "clip")
            else:
                block[: stop - start] = array[flat[start:stop]]
        results.extend(map(operator.call, islice(calls, per_block)))
