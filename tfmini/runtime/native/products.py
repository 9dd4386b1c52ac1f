"""Matrix products, convolutions, pooling and transposing copies, each as kernels for a nest of loops."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.nests import overlapping_axes
from tfmini.runtime.native import jit
from tfmini.runtime.native.emitter import Array, Kernel
from tfmini.runtime.native.results import Result
from tfmini.runtime.native.steps import Steps
from tfmini.runtime.native.tiles import NestPrinter
from tfmini.runtime.native.tiling import Axis, Machine, Tiling, best_vector_axis, elements, merged, tiling_of

_LONG_SUM, _SHORTEST_PART, _MOST_PARTS, _MOST_SUMS = 1024, 256, 32, 2**18
_SQUARE_BYTES = 32  # the side of the squares that are transposed in registers


def write_dot(steps: Steps, value: IRValue, out: Result, a: np.ndarray, b: np.ndarray) -> None:
    """out[i, j] = Σ a[i, k] b[k, j], as a nest over [batch, i, k, j]."""
    arrays = [out.array[..., :, None, :], a[..., None], b[..., None, :, :]]
    axes = _axes(arrays, folded=[arrays[0].ndim - 2])
    _write(steps, "multiply", axes, out, [a, b])


def write_nest(steps: Steps, value: IRValue, out: Result, *args: np.ndarray) -> None:
    kind, target = value.detail.kind, value.detail.target(out.array, args)
    lacking = args[1] if kind == "route" else target
    axes = _axes([target, *args], folded=[axis for axis, count in enumerate(lacking.shape) if count == 1])
    overlaps = bool(overlapping_axes(target)) or target.size < out.array.size
    if overlaps:
        _clear(steps, out.array)
    _write(steps, kind, axes, out, args, overlaps)


def write_transposed(steps: Steps, out: Result, source: np.ndarray) -> None:
    """A copy of a view whose innermost axis in memory is not its last."""
    _transpose(steps, _axes([out.array, source]), out, source)


def _axes(arrays: Sequence[np.ndarray], folded: Sequence[int] = ()) -> list[Axis]:
    """The loops over arrays that broadcast together. The last, of length 1, stands in where no axis suits vectors."""
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    steps = [[step // array.itemsize for step in np.broadcast_to(array, shape).strides] for array in arrays]
    axes = [
        Axis(length, own, at in folded)
        for at, (length, own) in enumerate(zip(shape, zip(*steps, strict=True), strict=True))
    ]
    return _tidied(axes)


def _tidied(axes: Sequence[Axis]) -> list[Axis]:
    return [*merged(axes), Axis(1, (0,) * len(axes[0].steps))]


def _machine(dtype: np.dtype) -> Machine:
    return Machine(jit.target.vector_bytes // dtype.itemsize, jit.target.registers, dtype.itemsize)


def _write(
    steps: Steps, kind: str, axes: list[Axis], out: Result, operands: Sequence[np.ndarray], overlaps: bool = False
) -> None:
    if kind == "multiply" and not overlaps and (split := _in_parts(axes)):
        _write_in_parts(steps, split, out, operands)
    else:
        _write_whole(steps, kind, axes, out, operands, overlaps)


def _write_whole(
    steps: Steps, kind: str, axes: list[Axis], out: Result, operands: Sequence[np.ndarray], overlaps: bool = False
) -> None:
    """The nest, with a transposing copy before or after it for each array that is strided along the vectors."""
    dtype, operands = operands[0].dtype, list(operands)
    vector, tile, cycles = best_vector_axis(kind, tuple(axes), _machine(dtype), overlaps)
    result, wanted = out, axes
    for array, step in enumerate(axes[vector].steps):
        if step in (0, 1):
            continue
        before, axes = axes, _relaid(axes, array, vector)
        copy = Result(steps.temporary([elements(axes, array)], dtype))
        if array:
            _transpose(steps, _copying(axes, before, array), copy, operands[array - 1])
            operands[array - 1] = copy.array
        else:
            result = copy
    _print(steps, kind, tiling_of(kind, axes, vector, tile, cycles, _machine(dtype)), result, operands, overlaps)
    if result is not out:
        _transpose(steps, _copying(wanted, axes, 0), out, result.array)


def _relaid(axes: Sequence[Axis], array: int, innermost: int) -> list[Axis]:
    """The same loops, with the steps that one array has in a compact copy whose innermost axis is this."""
    axes, size = list(axes), 1
    for at in sorted(range(len(axes)), key=lambda at: (at != innermost, abs(axes[at].steps[array]))):
        if (steps := axes[at].steps)[array]:
            axes[at] = axes[at]._replace(steps=(*steps[:array], size, *steps[array + 1 :]))
            size *= axes[at].length
    return axes


def _copying(target: Sequence[Axis], source: Sequence[Axis], array: int) -> list[Axis]:
    """The loops that copy an array from one layout to another."""
    pairs = zip(target, source, strict=True)
    return _tidied([Axis(new.length, (new.steps[array], old.steps[array])) for new, old in pairs if new.steps[array]])


def _in_parts(axes: Sequence[Axis]) -> list[Axis] | None:
    """Loops that make a few long sums, such as a kernel's gradient, in parts: a new first axis counts those.

    That gives threads something to share, keeps each part's operands in the cache, and loses less to rounding.
    """
    folded = [axis for axis in axes if axis.is_folded]
    terms, sums = math.prod(axis.length for axis in folded), elements(axes, 0)
    if terms < _LONG_SUM:
        return None
    largest, most = (
        max((1, 2), key=lambda array: elements(axes, array)),
        min(_MOST_PARTS, terms // _SHORTEST_PART, _MOST_SUMS // sums),
    )
    for cut in sorted(folded, key=lambda axis: -abs(axis.steps[largest])):
        shortest = _SHORTEST_PART if 1 in cut.steps[1:] else 1  # vectors may lie along it
        if divisors := [count for count in range(2, min(most, cut.length // shortest) + 1) if cut.length % count == 0]:
            count = max(divisors, key=lambda count: count * (2 - count % 2))  # an even number shares out best
            length, rest = cut.length // count, list(axes)
            rest[rest.index(cut)] = cut._replace(length=length)
            return _tidied([Axis(count, (sums, *(step * length for step in cut.steps[1:]))), *rest])
    return None


def _write_in_parts(steps: Steps, axes: list[Axis], out: Result, operands: Sequence[np.ndarray]) -> None:
    parts = steps.temporary([elements(axes, 0) // out.array.size, out.array.size], operands[0].dtype)
    _write_whole(steps, "multiply", axes, Result(parts), operands)
    summing = [Axis(len(parts), (0, out.array.size), is_folded=True), Axis(out.array.size, (1, 1))]
    _write_whole(steps, "add", _tidied(summing), out, [parts])


def _transpose(steps: Steps, axes: list[Axis], out: Result, source: np.ndarray) -> None:
    machine = _machine(source.dtype)
    along, across = (min(range(len(axes)), key=lambda at: abs(axes[at].steps[array]) or math.inf) for array in (0, 1))
    side = min(machine.lanes, _SQUARE_BYTES // machine.itemsize)
    tile = tuple(min(side, axis.length) if at in (along, across) else 1 for at, axis in enumerate(axes))
    tiling = tiling_of("copy", axes, along, tile, elements(axes, 0) * machine.itemsize / 6, machine)
    _print(steps, "copy", tiling, out, [source], False)


def _clear(steps: Steps, array: np.ndarray) -> None:
    with steps.kernel("clear") as k:
        zeros, lanes = k.array(array.reshape(-1)), k.lanes(array.dtype)
        for start, size in k.parallel_blocks(array.size, 1024, array.nbytes / 16):
            for at, width in k.blocks(size, lanes):
                zeros.store(k.constant(0, array.dtype, width), start + at)


def _print(steps: Steps, kind: str, tiling: Tiling, out: Result, operands: Sequence[np.ndarray], adds: bool) -> None:
    def opened(array: np.ndarray, at: int) -> Array:
        own = [(axis.length if axis.steps[at] else 1, axis.steps[at] * array.itemsize) for axis in tiling.axes]
        return k.array(as_strided(array, *zip(*own, strict=True)))

    with steps.kernel(kind) as k:
        result = opened(out.array, 0) if adds else _opened_result(k, out, tiling.axes)
        arrays = [opened(operand, at) for at, operand in enumerate(operands, 1)]
        NestPrinter(k, kind, tiling, operands[0].dtype).write(result, arrays, adds)


def _opened_result(k: Kernel, out: Result, axes: Sequence[Axis]) -> Array:
    """The result with an axis for each loop, by steps that also suit what is to be added to it, such as a bias."""
    order = sorted(range(len(axes)), key=lambda at: -axes[at].steps[0])
    shape = [axes[at].length if axes[at].steps[0] else 1 for at in order]
    return out.open(k, lambda array: array.reshape(shape).transpose(np.argsort(order)))
