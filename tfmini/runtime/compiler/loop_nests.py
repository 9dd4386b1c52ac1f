"""Convolutions, pooling and their gradients as one primitive: a nest of loops over strided arrays.

    for each index in the arguments' common shape:
        result[Σ index × steps] += a[index] × b[index]

The arguments are views, so windows cost nothing. Along an axis whose step is 0, the terms are summed. Steps that make
windows of the result give a convolution's transpose. A matrix product is the case of three axes.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tfmini.graph.dtypes import float32, float64
from tfmini.ops.windows import windows
from tfmini.runtime.compiler.ir import ALL, IR, IRValue, Size, Untraceable
from tfmini.runtime.compiler.layouts import in_planes, is_in_planes, suits_planes, swapped_axes


class Nest(NamedTuple):
    """The detail of the primitive "nest". Its kinds are:

    multiply      the sum of the products of two arguments
    add, maximum  the sum or the maximum of one
    route         the second argument, sent to the first maximum of the first along the axes that the second lacks
    """

    kind: str
    steps: Size

    def target(self, result: np.ndarray, args: Sequence[np.ndarray]) -> np.ndarray:
        """The view of the result that the loops write to. It has length 1 along the axes that are summed."""
        counts = map(max, args[0].shape, args[-1].shape)
        shape = [count if step else 1 for count, step in zip(counts, self.steps, strict=True)]
        return np.ndarray(shape, result.dtype, result, 0, [step * result.itemsize for step in self.steps])


@lru_cache(maxsize=256)
def overlapping_axes(shape: Size, strides: Size) -> Size:
    """Some short axes of a view, without which no two of its elements are the same one."""
    kept: list[int] = []
    for axis in sorted(range(len(shape)), key=lambda axis: -shape[axis]):
        trial, reach = sorted([*kept, axis], key=strides.__getitem__), 0
        for other in trial:
            if shape[other] > 1 and strides[other] <= reach:
                break
            reach += (shape[other] - 1) * strides[other]
        else:
            kept = trial
    return tuple(axis for axis in range(len(shape)) if axis not in kept)


def contract(ir: IR, equation: str, a: IRValue, b: IRValue) -> IRValue:
    """The einsum of images or their windows, with kernels or with other images."""
    of_a, of_b, wanted = equation.replace("->", ",").split(",")
    sizes = dict(zip(of_a + of_b, a.shape + b.shape, strict=True))
    if not set(of_a) ^ set(of_b) <= set(wanted) or tuple(sizes[letter] for letter in of_a + of_b) != a.shape + b.shape:
        raise Untraceable  # einsum would sum one array by itself, or broadcast it
    shape = tuple(sizes[letter] for letter in wanted)
    order = list(range(len(wanted)))
    if of_a[0] == of_b[0]:
        if suits_planes(b.shape) or is_in_planes(b):
            a, b = in_planes(ir, a), in_planes(ir, b)
    elif wanted[:1] == of_a[0] and suits_planes(shape):
        a = in_planes(ir, a)
        order.sort(key=lambda axis: (axis == 0, wanted[axis] not in of_b))  # the kernels' axes first, the batch last

    def aligned(value: IRValue, letters: str) -> IRValue:
        turned = ir.view("transpose", value, tuple(letters.index(letter) for letter in sizes if letter in letters))
        return ir.view("index", turned, tuple(ALL if letter in letters else None for letter in sizes))

    strides = dict(zip(wanted, _stand_in(shape, order).strides, strict=True))
    nest = Nest("multiply", tuple(strides.get(letter, 0) for letter in sizes))
    return _add(ir, nest, [aligned(a, of_a), aligned(b, of_b)], shape, order)


def pool(ir: IR, function: str, patches: IRValue, axes: Sequence[int]) -> IRValue:
    """The sum or the maximum over some axes of windows, which are kept with length 1."""
    shape = tuple(1 if axis in axes else count for axis, count in enumerate(patches.shape))
    (patches,), order = _laid_out(ir, [patches], shape)
    steps = tuple(step * (axis not in axes) for axis, step in enumerate(_stand_in(shape, order).strides))
    return _add(ir, Nest(function, steps), [patches], shape, order)


def at_first_maximum(ir: IR, patches: IRValue, values: IRValue) -> IRValue:
    cells = len(patches.shape) - len(values.shape)
    (patches, values), order = _laid_out(ir, [patches, values], patches.shape)
    values = ir.view("index", values, (*[ALL] * (cells + 1), *[None] * cells))
    return _add(ir, Nest("route", _stand_in(patches.shape, order).strides), [patches, values], patches.shape, order)


def overlap_add(ir: IR, patches: IRValue, space: Size, strides: Size, dilations: Size) -> IRValue:
    """The loops that make the patches add them straight to their windows, so that they are never stored."""
    rank = len(space)
    shape = (patches.shape[0], *space, *patches.shape[2 * rank + 1 :])
    order = list(range(len(shape)))
    if suits_planes(shape) or is_in_planes(patches):
        order = [*order[rank + 1 :], *order[1 : rank + 1], 0]
    places = windows(_stand_in(shape, order), patches.shape[rank + 1 : 2 * rank + 1], strides, dilations)
    if places.shape != patches.shape:
        raise Untraceable
    if steps := _redirected(patches, places.strides):
        return _add(ir, Nest(patches.base.detail.kind, steps), patches.base.args, shape, order)
    patches = in_planes(ir, patches) if suits_planes(shape) else patches
    return _add(ir, Nest("add", places.strides), [patches], shape, order)


def _redirected(patches: IRValue, strides: Size) -> Size | None:
    """If a nest makes just these patches, the steps with which it would write them at other strides."""
    maker, layout = patches.base, np.empty(patches.shape, bool) if patches.layout is None else patches.layout
    if maker.op != "nest" or maker.size != patches.size or not np.may_share_memory(layout, layout.ravel("K")):
        return None
    moved = {(n, old): new for n, old, new in zip(patches.shape, layout.strides, strides, strict=True) if n > 1}
    loops = list(zip(np.broadcast_shapes(*(arg.shape for arg in maker.args)), maker.detail.steps, strict=True))
    if sorted((n, step) for n, step in loops if n > 1 and step) != sorted(moved):
        return None
    return tuple(moved.get(loop, 0) for loop in loops)


def _laid_out(ir: IR, args: list[IRValue], shape: Size) -> tuple[list[IRValue], Sequence[int]]:
    """The arguments in the layout that suits a result of this shape, and the order of its axes in memory."""
    if suits_planes(shape):
        return [in_planes(ir, arg) for arg in args], swapped_axes(len(shape))
    return args, range(len(shape))


def _stand_in(shape: Size, order: Sequence[int]) -> np.ndarray:
    """An array whose axes lie in memory in this order. Its elements are bytes, so its strides count elements."""
    return np.empty([shape[axis] for axis in order], bool).transpose(np.argsort(order))


def _add(ir: IR, nest: Nest, args: Sequence[IRValue], shape: Size, order: Sequence[int]) -> IRValue:
    if {arg.dtype for arg in args} not in ({float32}, {float64}):
        raise Untraceable
    stored = ir.add("nest", args, nest, tuple(shape[axis] for axis in order), args[0].dtype)
    return ir.view("transpose", stored, tuple(np.argsort(order).tolist()))
