"""Broadcasting a value to a larger shape, and summing it back: each is the other's gradient."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, is_node, op
from tfmini.graph.dtypes import ANY, INDEX, OTHER, as_dtype, float32, to_array
from tfmini.graph.shapes import Shape, broadcast, compatible, show
from tfmini.ops.shaping import sized
from tfmini.ops.sources import constant, convert
from tfmini.ops.summing import total


def _target_shape(x: Shape, *_: Shape, shape: Shape) -> Shape:
    if any(isinstance(dim, int) and dim < 0 for dim in shape or ()) or not compatible(broadcast(x, shape), shape):
        raise ShapeError(f"{show(x)} cannot be broadcast to {show(shape)}")
    return shape


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_target_shape,
    rearranges=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, *_, **__: sum_like(grad, x), None],
)
def _broadcast_to(x: Array, *sizes: Array, shape: Any) -> Array:
    return np.broadcast_to(x, sizes[0] if sizes else shape)


def broadcast_to(x: Any, shape: Any, name: str | None = None) -> Node:
    """x repeated along new first axes and along axes of size 1, until it has `shape`.

    shape: a list of sizes, which may be nodes, or one node such as `tf.shape(x)`.
    """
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
    """x broadcast to the shape of `like`."""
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


def unbroadcast(grad: Node, source: Node, others: Iterable[Node]) -> Node:
    """`grad` summed over the copies of `source` that broadcasting against `others` made."""
    return sum_like(grad, source) if may_be_broadcast(source, others) else grad


def may_be_broadcast(source: Node, others: Iterable[Node]) -> bool:
    """Whether broadcasting against `others` can repeat `source`. An open dimension may be 1 in a run."""
    for other in others:
        if other is source or other.shape == ():
            continue
        if source.shape is None or other.shape is None or len(other.shape) > len(source.shape):
            return True
        if other.shape == source.shape and None not in source.shape:
            continue
        for own, theirs in zip(reversed(source.shape), reversed(other.shape), strict=False):
            if theirs != 1 and (own in (1, None) or (isinstance(own, str) and own != theirs)):
                return True
    return False


def fill(shape: Any, value: Any, name: str | None = None) -> Node:
    """An array with `value` everywhere, in the dtype of that.

    shape: a list of sizes, which may be nodes, or one node such as `tf.shape(x)`.
    """
    sizes, known = sized(shape)
    if sizes or is_node(value):
        return _broadcast_to(value, *sizes, shape=known, name=name)
    return constant(np.broadcast_to(to_array(value), _target_shape(np.shape(value), shape=known)), name=name)  # type: ignore[arg-type]


def zeros(shape: Any, dtype: Any = float32, name: str | None = None) -> Node:
    """An array of zeros of this `dtype`.

    shape: a list of sizes, which may be nodes, or one node such as `tf.shape(x)`.
    """
    return fill(shape, np.zeros((), as_dtype(dtype)), name)


def ones(shape: Any, dtype: Any = float32, name: str | None = None) -> Node:
    """An array of ones of this `dtype`.

    shape: a list of sizes, which may be nodes, or one node such as `tf.shape(x)`.
    """
    return fill(shape, np.ones((), as_dtype(dtype)), name)


def zeros_like(x: Any, dtype: Any = None, name: str | None = None) -> Node:
    """Zeros in the shape that x has in a run. Their `dtype` is by default that of x."""
    x = convert(x)
    return broadcast_like(np.zeros((), x.dtype if dtype is None else as_dtype(dtype)), x, name=name)


def ones_like(x: Any, dtype: Any = None, name: str | None = None) -> Node:
    """Ones in the shape that x has in a run. Their `dtype` is by default that of x."""
    x = convert(x)
    return broadcast_like(np.ones((), x.dtype if dtype is None else as_dtype(dtype)), x, name=name)
