"""The order in which images lie in memory.

Vector instructions, and NumPy's inner loops, run along the axis that is innermost. That is the channels, unless there
are too few to fill a vector. Then images are kept as planes, [channels, height, width, n], with the batch innermost.
Ops never notice: they get a transposed view. Elementwise work, sums and padding are done in the order that their
argument has, so planes stay planes from one layer to the next.
"""

from collections.abc import Sequence

import numpy as np

from tfmini.runtime.compiler.ir import IR, IRValue, Size

_LANES = 16  # of the widest vectors
_SMALLEST_BATCH = 6


def suits_planes(shape: Size) -> bool:
    """Whether images of this shape fill vectors better by their batch than by their channels."""
    n, channels = shape[0], shape[-1]
    enough = min(0.8 if channels < _LANES else 0.7, _fullness(n) + 0.1)
    return len(shape) > 2 and n >= _SMALLEST_BATCH and _fullness(channels) < enough


def _fullness(count: int) -> float:
    return count / (count + -count % _LANES)


def is_in_planes(value: IRValue) -> bool:
    if value.layout is None or value.contiguous or len(value.shape) < 3:
        return False
    return value.shape[0] > 1 and value.layout.strides[0] == 1


def swapped_axes(rank: int) -> Size:
    return (rank - 1, *range(1, rank - 1), 0)


def swapped(ir: IR, value: IRValue) -> IRValue:
    """A view with the first and last axes swapped: images as planes, and back."""
    return ir.view("transpose", value, swapped_axes(len(value.shape)))


def in_planes(ir: IR, value: IRValue) -> IRValue:
    """The same value, in planes. If it is a view that repeats images, as windows do, only the images are copied."""
    if is_in_planes(value) or len(value.shape) < 3:
        return value
    if value.layout is not None:
        source = value.args[0]
        if value.op == "broadcast" or (len(source.shape) < len(value.shape) and source.shape[:1] == value.shape[:1]):
            return ir.view(value.op, in_planes(ir, source), value.detail)
    return swapped(ir, ir.contiguous(swapped(ir, value)))


def apply(ir: IR, op: str, args: Sequence[IRValue], dtype: np.dtype) -> IRValue:
    """An elementwise primitive, whose result is in planes if a whole argument is."""
    bare = [arg.args[0] if arg.op == "broadcast" else arg for arg in args]
    leader = next(filter(is_in_planes, bare), None)
    if leader is None or leader.shape != np.broadcast_shapes(*(arg.shape for arg in args)):
        return ir.apply(op, args, dtype)

    def turned(arg: IRValue) -> IRValue:
        view = swapped(ir, ir.view("reshape", arg, (1,) * (len(leader.shape) - len(arg.shape)) + arg.shape))
        return view if is_in_planes(arg) else ir.contiguous(view)

    return swapped(ir, ir.apply(op, [turned(arg) if arg.shape else arg for arg in bare], dtype))


def cast(ir: IR, source: IRValue, dtype: np.dtype) -> IRValue:
    if not is_in_planes(source) or dtype == source.dtype:
        return ir.cast(source, dtype)
    return swapped(ir, ir.cast(swapped(ir, source), dtype))


def reduce(ir: IR, function: str, source: IRValue, axes: Sequence[int], dtype: np.dtype) -> IRValue:
    """A reduction that keeps its axes, and reads planes as they lie."""
    if not is_in_planes(source):
        return ir.reduce(function, source, axes, dtype)
    order = swapped_axes(len(source.shape))
    return swapped(ir, ir.reduce(function, swapped(ir, source), [order[axis] for axis in axes], dtype))


def pad(ir: IR, source: IRValue, margins: Sequence[tuple[int, int]], filling: float) -> IRValue:
    """`source` with so many elements before and after it on each axis."""
    if not any(map(any, margins)):
        return source
    if not is_in_planes(source):
        return ir.pad(source, margins, filling)
    return swapped(ir, ir.pad(swapped(ir, source), [margins[axis] for axis in swapped_axes(len(margins))], filling))
