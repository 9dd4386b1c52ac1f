"""From an example to a trace that holds for any number of observations.

A model that runs sees only plain numbers, as in `x.view(x.size(0), -1)`. So it is traced twice, on 2 and on 3
observations, and each number that differs becomes a Size. The lengths of sequences are found in the same way.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, Error
from tfmini.io.foreign.source import Source, refusal
from tfmini.io.foreign.trace import BATCH, Size, Step, Tensor, Trace, map_leaves

_SEQUENTIAL = ("stacked_rnn", "multi_head_attention", "attention", "embedding")
_LENGTHS, _SIDES = (12, 48, 192), (64, 224)  # what is tried where a model leaves those of its inputs open
_MOST_WAYS = 27  # of choosing the axis of the batch in each input


class Capture(NamedTuple):
    """A trace, and how it was come by."""

    trace: Trace
    inputs: list[Array]  # the example, as the model takes it
    is_guessed: bool  # the user gave no example
    has_fixed_batch: bool = False  # the model runs only on as many observations as the example has


class OtherSteps(Exception):
    """The model runs, but the axis that was taken for the batch is not the batch."""


def capture(source: Source, example: Any) -> Capture:
    """The trace for observations of the example's shape. Without an example, what the model leaves open stays so."""
    candidates, failures = list(_candidates(source, example)), list[Exception]()
    for attempt, inputs in product((_for_any_batch, _for_one_batch), candidates):
        try:
            trace = attempt(source, inputs)
        except Error:
            raise
        except Exception as error:  # the source is another's code, and may fail in any way
            failures.append(error)
            continue
        found = Capture(trace, inputs, example is None, attempt is _for_one_batch)
        if example is not None or not any(_declared_open(source, found)):
            return found
        if wider := with_open_lengths(source, found):
            return wider
    failure = failures[min(len(candidates), len(failures) - 1)] if failures else None  # of the example as it is
    raise _why_it_fails(source, example, candidates, failure) from failure


def _why_it_fails(source: Source, example: Any, candidates: list[list[Array]], failure: Exception | None) -> Error:
    cause = f" ({type(failure).__name__}: {str(failure).strip():.300})" if failure else ""
    if example is None and len(candidates) == 1 and source.declared:
        return refusal(source.title, f"it fails on inputs of the shape that it declares{cause}")
    if example is None:
        return ArgumentError(
            f"the shape of the input of {source.title} is not known{cause}; "
            "give a batch of inputs that it takes, as in example=np.zeros([1, 3, 32, 32])"
        )
    shapes = " and ".join(str(list(one.shape)) for one in candidates[0])
    is_shape = type(example) is tuple and np.isscalar(example[0])
    hint = "; example= takes inputs, and not their shape" if is_shape else ""
    return ArgumentError(f"{source.title} fails on the example, of the shape {shapes}{cause}{hint}")


def _candidates(source: Source, example: Any) -> Iterator[list[Array]]:
    """The example as it is, then as floats, then as one observation."""
    if example is not None:
        given = source.arrays_in(example)
        floats = [one.astype(np.float32) if one.dtype.kind != "f" else one for one in given]
        forms = [given] if source.declared or all(one.dtype.kind == "f" for one in given) else [given, floats]
        yield from (*forms, *([one[None] for one in form] for form in forms))
    elif not source.declared:
        yield from source.guesses()
    elif all(shape is not None for shape, _ in source.declared):
        has_images = any(len(shape) > 3 for shape, _ in source.declared)
        is_open = any(None in shape[1:] for shape, _ in source.declared)
        for size in (_SIDES if has_images else _LENGTHS)[: None if is_open else 1]:
            yield [np.zeros([dim or size for dim in shape], dtype) for shape, dtype in source.declared]


def resized(array: Array, sizes: dict[int, int]) -> Array:
    """Cut or repeated along these axes."""
    for axis, size in sizes.items():
        array = array.take(np.arange(size), axis, mode="wrap")
    return array


def _for_any_batch(source: Source, inputs: list[Array]) -> Trace:
    """The batch is the first axis, or else the second, as for PyTorch's recurrent layers. A mask may have none."""
    without = [None] if len(inputs) > 1 else []
    choices = [[*range(min(one.ndim, 2)), *without] for one in inputs]
    is_declared = bool(source.declared) and all(shape and shape[1:2] == (None,) for shape, _ in source.declared)
    failures: list[Exception] = []
    for axes in islice(product(*choices), _MOST_WAYS):
        counts = {one.shape[axis] for one, axis in zip(inputs, axes, strict=True) if axis is not None}
        if len(counts) != 1 or (axes == (1,) and not is_declared and not isinstance(failures[0], OtherSteps)):
            continue
        try:
            return _traced_twice(source, inputs, [{} if axis is None else {axis: BATCH} for axis in axes])
        except Error:
            raise
        except Exception as error:
            failures.append(error)
    raise failures[0] if failures else ValueError("its inputs have different numbers of rows")


def _traced_twice(source: Source, inputs: list[Array], sizes: Sequence[dict[int, Size]]) -> Trace:
    """The trace, with a Size for each number that differs between two runs. `sizes` has those of the inputs' axes."""

    def traced(run: int) -> Trace:
        lengths = [{axis: size.values[run] for axis, size in own.items()} for own in sizes]
        return source.trace([*map(resized, inputs, lengths)])

    trace, other = traced(0), traced(1)
    if [(step.kind, step.title) for step in trace.steps] != [(step.kind, step.title) for step in other.steps]:
        raise OtherSteps("its steps depend on the size of the input")
    pairs = [*zip(trace.inputs.values(), other.inputs.values(), strict=True)]
    makers = trace.makers()
    for step, twin in zip(trace.steps, other.steps, strict=True):
        operands = zip(step.operands, twin.operands, strict=False)
        if any(a.shape != b.shape for a, b in operands if not a.is_data and a not in makers):
            step.problem = "it uses an array that Python makes anew for each input"
        pairs += zip(step.outputs, twin.outputs, strict=False)
        try:
            both = [step.inputs, step.settings, step.outputs], [twin.inputs, twin.settings, twin.outputs]
            step.inputs, step.settings, _ = map_leaves(partial(_merged, step), *both)
        except ValueError:
            raise OtherSteps("its steps depend on the size of the input") from None
    for tensor, other_tensor in pairs:
        is_known = tensor.shape is not None and other_tensor.shape is not None
        tensor.shape = map_leaves(partial(_merged, None), tensor.shape, other_tensor.shape) if is_known else None
    for step in trace.steps:
        if "time_axis" in step.settings and step.inputs[0].shape[step.settings["time_axis"]] == BATCH:
            raise OtherSteps(f"{step.part} takes the batch for a sequence")
    return trace


def _merged(step: Step | None, first: Any, second: Any) -> Any:
    if type(first) is int and type(second) is int and first != second:
        return Size((first, second))
    if step and isinstance(first, float) and first != second and not math.isnan(first):
        step.problem = step.problem or "it uses a number that Python works out from the input"
    return first


def _for_one_batch(source: Source, inputs: list[Array]) -> Trace:
    """For a model that has the number of observations written into it, or that takes one at a time."""
    trace = source.trace(inputs)
    rows, widened = len(inputs[0]) if inputs[0].ndim > 1 else None, set[Tensor]()
    for step in [Step("", [], outputs=[*trace.inputs.values()]), *trace.steps]:
        x = next((one for one in step.operands if one.is_data and BATCH in (one.shape or ())), None)
        for tensor in (one for one in step.outputs if one.is_data and one.shape is not None):
            places = _places_of_batch(step, x, tensor, x in widened) if x else [0] if rows else []
            if (axis := next((at for at in places if tensor.shape[at : at + 1] == (rows or 1,)), None)) is not None:
                tensor.shape = (*tensor.shape[:axis], BATCH, *tensor.shape[axis + 1 :])
            elif rows in (1, None):  # a single observation needs no axis, but in a Network it has one
                tensor.shape = (BATCH, *tensor.shape)
                widened.add(tensor)
        if x in widened and isinstance(step.settings.get("axis"), int) and step.settings["axis"] >= 0:
            step.settings["axis"] += 1
        if x in widened and step.kind == "index":
            step.settings["key"] = (slice(None), *step.settings["key"])
    return trace


def _places_of_batch(step: Step, x: Tensor, result: Tensor, x_had_none: bool) -> list[int]:
    """The axes of a step's result that may be the batch, the likeliest first."""
    axis, rank = x.shape.index(BATCH), len(result.shape)
    if step.kind == "reshape":
        return [axis, *range(rank)]
    if x_had_none:
        return []
    if step.kind == "transpose":
        return [step.settings["perm"].index(axis)]
    if step.kind == "stacked_rnn":
        return [rank - 2 if rank == 4 or result is not step.output else axis]
    from_the_end = axis + rank - len(x.shape)
    return [axis, from_the_end] if from_the_end >= 0 else [axis]


def with_open_lengths(source: Source, found: Capture) -> Capture | None:
    """The same for sequences of any length, or images of any size, if the model takes those in the same steps."""
    open_axes = _declared_open(source, found) if source.declared else _sequence_axes(found)
    if found.has_fixed_batch or not any(open_axes):
        return None
    shapes = [tensor.shape for tensor in found.trace.inputs.values()]
    for are_apart in (True, False)[: min(sum(map(bool, open_axes)), 2)]:  # several inputs may need one length
        sizes = [{axis: BATCH for axis, dim in enumerate(shape) if dim == BATCH} for shape in shapes]
        for at, (shape, axes) in enumerate(zip(shapes, open_axes, strict=True)):
            for place, axis in enumerate(axes):
                sizes[at][axis] = _open_size(shape[axis], len(shape) > 3, at + place if are_apart else 0)
        with suppress(Exception):
            return found._replace(trace=_traced_twice(source, found.inputs, sizes))
    return None


def _open_size(size: int, is_image: bool, apart: int) -> Size:
    """A sequence gets shorter, since positions may end at the example's length. An image must still halve evenly."""
    if is_image:
        return Size((size, size * (2 + apart)))
    return Size((size, shorter if (shorter := 2 * size // 3 - apart) > 1 else 2 * size + 3 + apart))


def _declared_open(source: Source, found: Capture) -> list[list[int]]:
    """For each input, the axes besides the batch whose lengths the model leaves open."""
    axes = []
    for (declared, _), x in zip(source.declared, found.trace.inputs.values(), strict=False):
        dims = zip(declared or (), x.shape, strict=False)
        axes.append([axis for axis, (dim, traced) in enumerate(dims) if not dim and traced != BATCH])
    return axes


def _sequence_axes(found: Capture) -> list[list[int]]:
    """For each input, the axis of its steps, if it is a batch of sequences of vectors or of ids."""
    is_sequential = any(step.kind in _SEQUENTIAL for step in found.trace.steps)
    return [
        [1] if is_sequential and x.shape[0] == BATCH and len(x.shape) == (3 if x.dtype.kind == "f" else 2) else []
        for x in found.trace.inputs.values()
    ]
