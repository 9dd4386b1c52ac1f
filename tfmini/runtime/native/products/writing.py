"""From a primitive to kernels: its own nest, and any copies and partial sums that make that quicker."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.loop_nests import overlapping_axes
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.kernels.epilogues import Result
from tfmini.runtime.native.llvm import jit
from tfmini.runtime.native.llvm.emitter import Array, Kernel
from tfmini.runtime.native.products.axes import Axis, Machine, elements, is_windows, merged, rows_in_cache
from tfmini.runtime.native.products.blocks import NestPlan, plan_of
from tfmini.runtime.native.products.printing import NestPrinter
from tfmini.runtime.native.products.tiles import best_tile
from tfmini.runtime.store import CACHE_LINE

_LONG_SUM, _SHORTEST_PART, _MOST_PARTS, _MOST_SUMS = 1024, 256, 32, 2**18
_MANY_READS, _MANY_ELEMENTS = 48, 2**15
_KERNEL_NAMES = {"multiply": "product", "add": "sum", "copy": "transpose"}
_SQUARE_BYTES = 32  # the side of the squares that are transposed in registers


def write_dot(steps: StepList, value: IRValue, out: Result, a: np.ndarray, b: np.ndarray) -> None:
    """out[i, j] = Σ a[i, k] b[k, j], as a nest over [batch, i, k, j]."""
    arrays = [out.array[..., :, None, :], a[..., None], b[..., None, :, :]]
    axes = _axes(arrays, folded=[arrays[0].ndim - 2])
    _write_product(steps, axes, out, [a, b])


def write_nest(steps: StepList, value: IRValue, out: Result, *args: np.ndarray) -> None:
    kind, target = value.detail.kind, value.detail.target(out.array, args)
    lacking = args[1] if kind == "route" else target
    axes = _axes([target, *args], folded=[axis for axis, count in enumerate(lacking.shape) if count == 1])
    overlaps = bool(overlapping_axes(target.shape, target.strides)) or target.size < out.array.size
    if overlaps:
        _clear(steps, out.array)
    if kind == "multiply" and not overlaps:
        _write_product(steps, axes, out, args)
    else:
        _write(steps, kind, axes, out, args, overlaps)


def write_transposed(steps: StepList, out: Result, source: np.ndarray) -> None:
    """A copy of a view whose innermost axis in memory is not its last."""
    _transpose(steps, _axes([out.array, source]), out, source)


def _axes(arrays: Sequence[np.ndarray], folded: Sequence[int] = ()) -> list[Axis]:
    """The loops over arrays that broadcast together."""
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    steps = [[step // array.itemsize for step in np.broadcast_to(array, shape).strides] for array in arrays]
    return _tidied([Axis(length, tuple(own[at] for own in steps), at in folded) for at, length in enumerate(shape)])


def _tidied(axes: Sequence[Axis]) -> list[Axis]:
    """As few loops as can be. The last, of length 1, takes the vectors if no other suits them."""
    return [*merged(axes), Axis(1, (0,) * len(axes[0].steps))]


def _machine(dtype: np.dtype) -> Machine:
    return Machine(jit.processor.vector_bytes // dtype.itemsize, jit.processor.registers, dtype.itemsize)


def _write(
    steps: StepList, kind: str, axes: list[Axis], out: Result, operands: Sequence[np.ndarray], overlaps: bool = False
) -> None:
    """The nest, with a copy before or after it for each array whose layout does not suit it."""
    machine, dtype, operands = _machine(operands[0].dtype), operands[0].dtype, list(operands)
    vector, tile, cycles = best_tile(kind, tuple(axes), machine, overlaps)
    packed = plan_of(kind, axes, vector, tile, cycles, machine).packed
    for array, operand in enumerate(operands, 1):
        is_strided = axes[vector].steps[array] not in (0, 1)
        if is_strided or (array != packed and _thrashes(axes, array, machine)):
            innermost = vector if axes[vector].steps[array] else _innermost(axes, array)
            before, (axes, size) = axes, _relaid(axes, array, innermost, machine)
            operands[array - 1] = steps.temporary([size], dtype)
            _transpose(steps, _copying(axes, before, array), operands[array - 1], operand)
    if axes[vector].steps[0] in (0, 1):
        _print(steps, kind, plan_of(kind, axes, vector, tile, cycles, machine), out, operands, overlaps)
    else:
        turned, size = _relaid(axes, 0, vector, machine)
        result = steps.temporary([size], dtype)
        _print(steps, kind, plan_of(kind, turned, vector, tile, cycles, machine), result, operands)
        _transpose(steps, _copying(axes, turned, 0), out, result)


def _thrashes(axes: Sequence[Axis], array: int, machine: Machine) -> bool:
    """Whether an operand is read many times over, at a stride that keeps the cache from holding it."""
    is_reread = math.prod(axis.length for axis in axes if not axis.steps[array]) >= _MANY_READS
    summed = [axis for axis in axes if axis.is_folded and axis.steps[array]]
    crowds = any(rows_in_cache(axis.steps[array], machine) < min(axis.length, 64) for axis in summed)
    return is_reread and crowds and elements(axes, array) >= _MANY_ELEMENTS and not is_windows(axes, array)


def _innermost(axes: Sequence[Axis], array: int) -> int:
    return min(range(len(axes)), key=lambda at: abs(axes[at].steps[array]) or math.inf)


def _relaid(axes: Sequence[Axis], array: int, innermost: int, machine: Machine) -> tuple[list[Axis], int]:
    """The same loops, with the steps that one array has in a copy whose innermost axis is this. Also its size."""
    axes, size = list(axes), 1
    for at in sorted(range(len(axes)), key=lambda at: (at != innermost, abs(axes[at].steps[array]))):
        if (steps := axes[at].steps)[array]:
            if size * machine.itemsize % 1024 == 0:
                size += CACHE_LINE // machine.itemsize  # so that rows spread over the sets of the cache
            axes[at] = axes[at]._replace(steps=(*steps[:array], size, *steps[array + 1 :]))
            size *= axes[at].length
    return axes, size


def _copying(target: Sequence[Axis], source: Sequence[Axis], array: int) -> list[Axis]:
    """The loops that copy an array from one layout to another."""
    pairs = zip(target, source, strict=True)
    return _tidied([Axis(new.length, (new.steps[array], old.steps[array])) for new, old in pairs if new.steps[array]])


def _write_product(steps: StepList, axes: list[Axis], out: Result, operands: Sequence[np.ndarray]) -> None:
    split, size = _in_parts(axes), out.array.size
    if split is None:
        _write(steps, "multiply", axes, out, operands)
        return
    parts = steps.temporary([elements(split, 0) // size, size], operands[0].dtype)
    _write(steps, "multiply", split, Result(parts), operands)
    _write(steps, "add", _tidied([Axis(len(parts), (0, size), is_folded=True), Axis(size, (1, 1))]), out, [parts])


def _in_parts(axes: Sequence[Axis]) -> list[Axis] | None:
    """Loops that make a few long sums, such as a kernel's gradient, in parts: a new first axis counts those.

    That gives threads something to share, keeps each part's operands in the cache, and loses less to rounding.
    """
    folded = [axis for axis in axes if axis.is_folded]
    terms, sums = math.prod(axis.length for axis in folded), elements(axes, 0)
    if terms < _LONG_SUM:
        return None
    largest = max((1, 2), key=lambda array: elements(axes, array))
    most = min(_MOST_PARTS, terms // _SHORTEST_PART, _MOST_SUMS // sums)
    for cut in sorted(folded, key=lambda axis: -abs(axis.steps[largest])):
        shortest = _SHORTEST_PART if 1 in cut.steps[1:] else 1  # vectors may lie along it
        if divisors := [count for count in range(2, min(most, cut.length // shortest) + 1) if cut.length % count == 0]:
            count = max(divisors, key=lambda count: count * (2 - count % 2))  # an even number shares out best
            length, rest = cut.length // count, list(axes)
            rest[rest.index(cut)] = cut._replace(length=length)
            return _tidied([Axis(count, (sums, *(step * length for step in cut.steps[1:]))), *rest])
    return None


def _transpose(steps: StepList, axes: list[Axis], out: Result | np.ndarray, source: np.ndarray) -> None:
    machine = _machine(source.dtype)
    along, across = _innermost(axes, 0), _innermost(axes, 1)
    side = min(machine.lanes, _SQUARE_BYTES // machine.itemsize)
    tile = tuple(min(side, axis.length) if at in (along, across) else 1 for at, axis in enumerate(axes))
    plan = plan_of("copy", axes, along, tile, elements(axes, 0) * machine.itemsize / 6, machine)
    _print(steps, "copy", plan, out, [source])


def _clear(steps: StepList, array: np.ndarray) -> None:
    with steps.kernel("clear") as k:
        zeros, lanes = k.array(array.reshape(-1)), k.lanes(array.dtype)
        for start, size in k.parallel_blocks(array.size, 1024, array.nbytes / 16):
            for at, width in k.blocks(size, lanes):
                zeros.store(k.constant(0, array.dtype, width), start + at)


def _print(
    steps: StepList,
    kind: str,
    plan: NestPlan,
    out: Result | np.ndarray,
    operands: Sequence[np.ndarray],
    adds: bool = False,
) -> None:
    def opened(array: np.ndarray, at: int) -> Array:
        shape = [axis.length if axis.steps[at] else 1 for axis in plan.axes]
        return k.array(as_strided(array, shape, [axis.steps[at] * array.itemsize for axis in plan.axes]))

    with steps.kernel(_KERNEL_NAMES.get(kind, kind)) as k:
        if isinstance(out, Result):
            result = opened(out.array, 0) if adds else _opened_result(k, out, plan.axes)
        else:
            result = opened(out, 0)
        arrays = [opened(operand, at) for at, operand in enumerate(operands, 1)]
        NestPrinter(k, kind, plan, operands[0].dtype).write(result, arrays, adds)


def _opened_result(k: Kernel, out: Result, axes: Sequence[Axis]) -> Array:
    """The result with an axis for each loop, by steps that also suit what is to be added to it, such as a bias."""
    order = sorted(range(len(axes)), key=lambda at: -axes[at].steps[0])
    shape = [axes[at].length if axes[at].steps[0] else 1 for at in order]
    return cast(Array, out.open(k, lambda array: array.reshape(shape).transpose(np.argsort(order))))
