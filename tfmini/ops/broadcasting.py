"""Stretching a value over a larger shape, and summing it back: each is the other's gradient."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, is_node, op
from tfmini.graph.dtypes import ANY, INDEX, OTHER, as_dtype, float32, float64, to_array
from tfmini.graph.shapes import Shape, broadcast, compatible, is_known, padded, show
from tfmini.ops.shaping import Axes, sized
from tfmini.ops.sources import constant, convert

LONG_SUM = 512  # up to here, adding float32 numbers one by one is right to five digits
# np.sum is slow to start, and starts afresh on each row, so a product wins on small arrays and on short rows.
SMALL_SUM, SHORT_ROW = 10_000, 64
MOST_COPIED = 2**22  # elements; a product needs a copy of them


def _stretched(x: Shape, *_: Shape, shape: Shape) -> Shape:
    if any(isinstance(dim, int) and dim < 0 for dim in shape or ()) or not compatible(broadcast(x, shape), shape):
        raise ShapeError(f"{show(x)} cannot be stretched to {show(shape)}")
    return shape


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_stretched,
    rearranges=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, *_, **__: sum_like(grad, x), None],
)
def _broadcast_to(x: Array, *sizes: Array, shape: Any) -> Array:
    return np.broadcast_to(x, sizes[0] if sizes else shape)


def broadcast_to(x: Any, shape: Any, name: str | None = None) -> Node:
    """x repeated along new axes and axes of size 1, until it has `shape`."""
    sizes, known = sized(shape)
    return _broadcast_to(x, *sizes, shape=known, name=name)


@op(
    takes=[ANY, OTHER],
    family="shape",
    shape=lambda x, like: like,
    rearranges=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, like: sum_like(grad, x), None],
)
def broadcast_like(x: Array, like: Array) -> Array:
    """x stretched to the shape of `like`."""
    return np.broadcast_to(x, like.shape)


@op(
    takes=[ANY, OTHER],
    family="reduction",
    shape=lambda x, like: like,
    linear=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, like: broadcast_like(grad, x), None],
)
def sum_like(x: Array, like: Array) -> Array:
    """x summed down to the shape of `like`: this undoes broadcasting."""
    new = x.ndim - like.ndim
    axes = tuple(axis for axis in range(x.ndim) if axis < new or like.shape[axis - new] != x.shape[axis])
    return np.reshape(total(x, axes, True), like.shape) if axes else x


def may_be_stretched(source: Node, others: Iterable[Node]) -> bool:
    """Whether broadcasting against `others` can repeat `source`, so that its gradient is a sum over the copies."""
    for other in others:
        if other is source or other.shape == ():
            continue
        if source.shape is None or other.shape is None or len(other.shape) > len(source.shape):
            return True
        pairs = zip(source.shape, padded(other.shape, len(source.shape)), strict=True)
        if any(theirs != 1 and (own in (1, None) or (isinstance(own, str) and own != theirs)) for own, theirs in pairs):
            return True
    return False


def total(x: Array, axis: Axes, keepdims: bool, factor: float = 1) -> Array:
    """np.sum(x × factor), in the `accumulator`'s dtype. Where it is quicker, as a matrix product."""
    wide, n = accumulator(x, axis), count(x, axis)
    axes = range(x.ndim) if axis is None else sorted(one % x.ndim for one in axis)
    is_last, is_first = (list(axes) == list(range(start, start + len(axes))) for start in (x.ndim - len(axes), 0))
    has_short_rows = n > 1 and 1 < (n if is_last else x.size // n) <= SHORT_ROW
    is_quicker = n > 1 and 0 < x.size <= (MOST_COPIED if has_short_rows else SMALL_SUM)
    if x.dtype.kind != "f" or not is_quicker or not (is_last or is_first):
        return np.sum(x if factor == 1 else x * factor, axis, wide, keepdims=keepdims)
    x, each = x.astype(wide or x.dtype), np.full(n, factor, wide or x.dtype)
    sums = np.dot(x.reshape(-1, n), each[:, None]) if is_last else np.dot(each[None], x.reshape(n, -1))
    return sums.reshape([1 if at in axes else size for at, size in enumerate(x.shape) if keepdims or at not in axes])


def total_along(x: Array, axis: int) -> Array:
    """The `total` along an axis, which is kept, in the dtype of x."""
    return total(x, (axis,), True).astype(x.dtype)


def accumulator(x: Array, axis: Axes) -> type | None:
    """A long sum of narrow floats is kept in float64, where small terms still count."""
    narrow = x.dtype.kind == "f" and x.dtype != float64
    return np.float64 if narrow and (count(x, axis) > LONG_SUM or x.dtype != float32) else None


def count(x: Array, axis: Axes) -> int:
    """How many elements a reduction over `axis` makes into one."""
    return x.size if axis is None else math.prod(x.shape[one] for one in axis)


def fill(shape: Any, value: Any, name: str | None = None) -> Node:
    """An array of `shape` with `value` everywhere."""
    sizes, known = sized(shape)
    if sizes or is_node(value):
        return _broadcast_to(value, *sizes, shape=known, name=name)
    return constant(np.broadcast_to(to_array(value), _stretched(np.shape(value), shape=known)), name=name)  # type: ignore[arg-type]


def zeros(shape: Any, dtype: Any = float32, name: str | None = None) -> Node:
    """An array of zeros."""
    return fill(shape, np.zeros((), as_dtype(dtype)), name)


def ones(shape: Any, dtype: Any = float32, name: str | None = None) -> Node:
    """An array of ones."""
    return fill(shape, np.ones((), as_dtype(dtype)), name)


def zeros_like(x: Any, name: str | None = None) -> Node:
    """Zeros in the shape and dtype of x."""
    x = convert(x)
    return broadcast_like(np.zeros((), x.dtype), x, name=name)


def ones_like(x: Any, name: str | None = None) -> Node:
    """Ones in the shape and dtype of x."""
    x = convert(x)
    return broadcast_like(np.ones((), x.dtype), x, name=name)


def seed_for(y: Node, weight: Any) -> Node:
    """Where backpropagation starts: dy/dy = 1 in every place, or a weight stretched to the shape of y."""
    seed = convert(1 if weight is None else weight, y.dtype)
    if weight is None and y.shape == ():
        return seed
    return broadcast_to(seed, y.shape) if is_known(y.shape) else broadcast_like(seed, y)
