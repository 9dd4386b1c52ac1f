"""Ops that rearrange elements without changing them."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, as_node, is_node, op
from tfmini.graph.dtypes import ANY, INDEX, OTHER, as_dtype, float32, int32
from tfmini.graph.op import holds_nodes
from tfmini.graph.shapes import Dim, Shape, axis_of, broadcast, compatible, is_known, same, show
from tfmini.ops.sources import constant, convert

Axes = tuple[int, ...] | None
LONG_SUM = 256


def as_axes(axis: Any) -> Axes:
    if axis is None:
        return None
    return tuple(map(operator.index, axis if isinstance(axis, Iterable) else [axis]))


def sized(shape: Any) -> tuple[list[Node], Shape]:
    """A shape argument as the input that gives it at run time, if one is needed, and as all that is known already."""
    if is_node(shape) and as_node(shape).op.key == "constant":
        shape = as_node(shape).attrs["value"].tolist()
    if not holds_nodes(shape):
        try:
            return [], as_axes(shape) or ()
        except TypeError:
            raise ShapeError(f"the shape {shape!r} must be whole numbers, or nodes such as tf.shape(x)[0]") from None
    sizes = convert(shape)
    if sizes.op is _shape:
        return [sizes], sizes.inputs[0].shape
    if sizes.op is _stack:
        return [sizes], tuple(map(_known_size, sizes.inputs))
    return [sizes], (None,) * sizes.shape[0] if sizes.shape and isinstance(sizes.shape[0], int) else None


def _known_size(size: Node) -> Dim:
    if size.op.key == "constant":
        return int(size.attrs["value"])
    if size.op.key == "slice" and len(size.inputs) == 1 and size.inputs[0].op is _shape:
        whole = size.inputs[0].inputs[0].shape
        return None if whole is None else whole[size.attrs["key"][0]]
    return None


@op(takes=ANY, returns=int32, family="shape", shape=lambda x: (None if x is None else len(x),))
def _shape(x: Array) -> Array:
    return np.array(x.shape)


def shape(x: Any, name: str | None = None) -> Node:
    """The shape that x has in a run, as a vector. What is known before the run is `x.shape`."""
    return _shape(x, name=name)


def shape_of(x: Node) -> Any:
    """x's shape as plain numbers if they are known, and else as a node."""
    return x.shape if is_known(x.shape) else shape(x)


def _reshaped(x: Shape, *_: Shape, shape: Shape) -> Shape:
    if shape is None:
        return None
    if shape.count(-1) > 1 or any(isinstance(dim, int) and dim < -1 for dim in shape):
        raise ShapeError(f"{show(shape)} is not a shape: only one dimension may be -1, to be worked out")
    given = [dim for dim in shape if dim != -1]
    if x is None or not is_known(tuple(given)):
        return tuple(None if dim == -1 else dim for dim in shape)
    open_dims = [dim for dim in x if not isinstance(dim, int)]
    have, want = (math.prod(dim for dim in dims if isinstance(dim, int)) for dims in (x, given))
    if not open_dims and (have != want if -1 not in shape else want == 0 or have % want):
        raise ShapeError(f"{show(x)} has {have} elements, which do not fill {show(shape)}")
    rest = have // max(want, 1) if not open_dims else open_dims[0] if len(open_dims) == 1 and have == want else None
    return tuple(rest if dim == -1 else dim for dim in shape)


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_reshaped,
    gradient=[lambda grad, out, x, *_, **__: reshape(grad, shape_of(x)), None],
)
def _reshape(x: Array, *sizes: Array, shape: Any) -> Array:
    return np.reshape(x, sizes[0] if sizes else shape)


def reshape(x: Any, shape: Any, name: str | None = None) -> Node:
    """x's elements in another shape. One dimension may be -1, to be worked out."""
    sizes, known = sized(shape)
    return _reshape(x, *sizes, shape=known, name=name)


def _transposed(x: Shape, perm: Axes) -> Shape:
    if x is None:
        return None if perm is None else (None,) * len(perm)
    if perm is not None and sorted(perm) != list(range(len(x))):
        raise ShapeError(f"{list(perm)} is not an order of the {len(x)} axes of {show(x)}")
    return x[::-1] if perm is None else tuple(x[axis] for axis in perm)


@op(
    takes=ANY,
    family="shape",
    notation=r"{#1}^T",
    shape=_transposed,
    gradient=lambda grad, out, x, perm: transpose(grad, None if perm is None else np.argsort(perm)),
)
def _transpose(x: Array, *, perm: Axes = None) -> Array:
    return np.transpose(x, perm)


def transpose(x: Any, perm: Sequence[int] | Array | None = None, name: str | None = None) -> Node:
    """x with its axes reversed, or in the order `perm`."""
    return _transpose(x, perm=as_axes(perm), name=name)


def _expanded(x: Shape, axis: tuple[int, ...]) -> Shape:
    if x is None:
        return None
    rank, dims = len(x) + len(axis), iter(x)
    new = [axis_of(one, rank) for one in axis]
    return tuple(1 if place in new else next(dims) for place in range(rank))


@op(takes=ANY, family="shape", shape=_expanded, gradient=lambda grad, out, x, axis: squeeze(grad, axis))
def _expand_dims(x: Array, *, axis: tuple[int, ...]) -> Array:
    return np.expand_dims(x, axis)


def expand_dims(x: Any, axis: int | Sequence[int], name: str | None = None) -> Node:
    """x with a new dimension of size 1 at `axis`."""
    return _expand_dims(x, axis=as_axes(axis), name=name)


def _squeezed(x: Shape, axis: Axes) -> Shape:
    if x is None or (axis is None and not is_known(x)):
        return None
    gone = [place for place, dim in enumerate(x) if dim == 1] if axis is None else [axis_of(a, len(x)) for a in axis]
    if any(isinstance(x[place], int) and x[place] != 1 for place in gone):
        raise ShapeError(f"only dimensions of size 1 can be squeezed out of {show(x)}")
    return tuple(dim for place, dim in enumerate(x) if place not in gone)


@op(takes=ANY, family="shape", shape=_squeezed, gradient=lambda grad, out, x, axis: reshape(grad, shape_of(x)))
def _squeeze(x: Array, *, axis: Axes) -> Array:
    return np.squeeze(x, axis)


def squeeze(x: Any, axis: int | Sequence[int] | None = None, name: str | None = None) -> Node:
    """x without its dimensions of size 1: all of them, or those at `axis`."""
    return _squeeze(x, axis=as_axes(axis), name=name)


def _joined(*parts: Shape, axis: int) -> Shape:
    known = [part for part in parts if part is not None]
    if not known:
        return None
    at = axis_of(axis, len(known[0]))
    rest = reduce(same, [(*part[:at], None, *part[at + 1 :]) for part in known]) or ()
    lengths: Any = tuple(None if part is None else part[at] for part in parts)
    return (*rest[:at], sum(lengths) if is_known(lengths) else None, *rest[at + 1 :])


def _along(axis: int, part: Any) -> tuple[Any, ...]:
    """The key that applies `part` to one axis."""
    return (*[slice(None)] * axis, part) if axis >= 0 else (..., part, *[slice(None)] * (-axis - 1))


def _concat_gradient(grad: Node, out: Node, *parts: Node, axis: int) -> list[Node]:
    pieces, start = [], 0
    for part in parts:
        length = None if part.shape is None else part.shape[axis]
        stop: Any = start + (length if isinstance(length, int) else shape(part)[axis])
        pieces.append(grad[_along(axis, slice(start, stop))])
        start = stop
    return pieces


@op(takes=ANY, family="shape", shape=_joined, gradient=_concat_gradient)
def _concat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


def concat(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Node:
    """The values joined end to end along an axis that they have."""
    return _concat(*values, axis=operator.index(axis), name=name)


@op(
    takes=ANY,
    family="shape",
    shape=lambda *parts, axis: _joined(*[_expanded(reduce(same, parts), (axis,))] * len(parts), axis=axis),
    gradient=lambda grad, out, *parts, axis: [grad[_along(axis, place)] for place in range(len(parts))],
)
def _stack(*parts: Array, axis: int = 0) -> Array:
    return np.concatenate([np.expand_dims(part, axis) for part in parts], axis)


def stack(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Node:
    """Values of one shape, side by side along a new axis."""
    return _stack(*values, axis=operator.index(axis), name=name)


def _stretched(x: Shape, *_: Shape, shape: Shape) -> Shape:
    if any(isinstance(dim, int) and dim < 0 for dim in shape or ()) or not compatible(broadcast(x, shape), shape):
        raise ShapeError(f"{show(x)} cannot be stretched to {show(shape)}")
    return shape


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_stretched,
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
    gradient=[lambda grad, out, x, like: sum_like(grad, x), None],
)
def broadcast_like(x: Array, like: Array) -> Array:
    """x stretched to the shape of `like`."""
    return np.broadcast_to(x, like.shape)


@op(
    takes=[ANY, OTHER],
    family="reduction",
    shape=lambda x, like: like,
    gradient=[lambda grad, out, x, like: broadcast_like(grad, x), None],
)
def sum_like(x: Array, like: Array) -> Array:
    """x summed down to the shape of `like`: this undoes broadcasting."""
    new = x.ndim - like.ndim
    axes = tuple(axis for axis in range(x.ndim) if axis < new or like.shape[axis - new] != x.shape[axis])
    return np.reshape(total(x, axes, True), like.shape) if axes else x


def total(x: Array, axis: Axes, keepdims: bool) -> Array:
    """np.sum, but a long sum of narrow floats is kept in float64, where small terms still count."""
    if x.dtype.kind == "f" and count(x, axis) > LONG_SUM:
        return np.sum(x, axis, np.float64, keepdims=keepdims)
    return np.sum(x, axis, keepdims=keepdims)


def count(x: Array, axis: Axes) -> int:
    """How many elements a reduction over `axis` makes into one."""
    return x.size if axis is None else math.prod(x.shape[one] for one in axis)


def fill(shape: Any, value: Any, name: str | None = None) -> Node:
    """An array of `shape` with `value` everywhere."""
    sizes, known = sized(shape)
    if sizes or is_node(value):
        return _broadcast_to(value, *sizes, shape=known, name=name)
    return constant(np.full(_stretched((), shape=known), value, None), _dtype_of(value), name)  # type: ignore[arg-type]


def _dtype_of(value: Any) -> np.dtype:
    return value.dtype if hasattr(value, "dtype") else as_dtype(type(value))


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
