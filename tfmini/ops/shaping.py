"""Ops that rearrange elements without changing them."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DTypeError, ShapeError
from tfmini.graph import OPS, Node, as_node, is_node, op
from tfmini.graph.dtypes import ANY, INDEX, int32
from tfmini.graph.guesses import has_guessed_rank
from tfmini.graph.operands import holds_nodes
from tfmini.graph.shapes import Dim, Shape, axis_of, is_known, show
from tfmini.ops.sources import convert

Axes = tuple[int, ...] | None


def fixed(value: Any) -> Any:
    """The value of a constant node; anything else as it is."""
    is_constant = is_node(value) and as_node(value).is_constant
    return as_node(value).attrs["value"].tolist() if is_constant else value


def as_int(value: Any, what: str = "an axis") -> int:
    """An int, from any integer or from a constant node. True and False are refused, as misplaced flags."""
    try:
        if not isinstance(value, bool):
            return operator.index(fixed(value))
    except TypeError:
        pass
    raise DTypeError(f"{what} must be a whole number, known as the graph is built, not {value!r:.60}")


def as_axes(axis: Any, what: str = "an axis") -> Axes:
    if (axis := fixed(axis)) is None:
        return None
    several = isinstance(axis, Iterable) and not is_node(axis) and getattr(axis, "ndim", None) != 0
    return tuple(as_int(one, what) for one in (axis if several else [axis]))


def some_axes(axis: Any) -> tuple[int, ...]:
    """`as_axes`, for an op to which None does not mean all axes."""
    if (axes := as_axes(axis)) is None:
        raise DTypeError("an axis must be a whole number, not None")
    return axes


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The key that applies `part` to one axis."""
    return (*[slice(None)] * axis, part) if axis >= 0 else (..., part, *[slice(None)] * (-axis - 1))


def sized(shape: Any) -> tuple[list[Node], Shape]:
    """A shape argument as the input that gives it at run time, if one is needed, and as all that is known already."""
    if not holds_nodes(shape := fixed(shape)):
        try:
            return [], as_axes([shape] if shape is None else shape)
        except TypeError:
            raise ShapeError(f"the shape {shape!r} must be whole numbers, or nodes such as tf.shape(x)[0]") from None
    sizes = convert(shape)
    if sizes.shape is not None and len(sizes.shape) != 1:
        raise ShapeError(f"a shape is a list of sizes, such as [tf.shape(x)[0], 2], not {sizes}")
    if sizes.op is _shape:
        return [sizes], sizes.inputs[0].shape
    if sizes.op is OPS["stack"]:
        return [sizes], tuple(map(_known_size, sizes.inputs))
    return [sizes], (None,) * sizes.shape[0] if sizes.shape and isinstance(sizes.shape[0], int) else None


def _known_size(size: Node) -> Dim:
    if size.is_constant:
        return int(size.attrs["value"])
    if size.op is OPS["slice"] and len(size.inputs) == 1 and size.inputs[0].op is _shape:
        whole = size.inputs[0].inputs[0].shape
        return None if whole is None else whole[size.attrs["key"][0]]
    return None


@op(
    takes=ANY,
    returns=int32,
    family="shape",
    shape=lambda x: (None if x is None else len(x),),
    shape_inputs=[0],
    onnx="Shape",
)
def _shape(x: Array) -> Array:
    return np.array(x.shape)


def shape(x: Any, name: str | None = None) -> Node:
    """The shape that x has in a run, as a vector of int32. What is known before the run is `x.shape`."""
    return _shape(x, name=name)


def length(x: Node, axis: int) -> Any:
    """The size of one axis of x, as a plain number if it is known, and else as a node."""
    dim = None if x.shape is None else x.shape[axis_of(axis, len(x.shape))]
    return dim if isinstance(dim, int) else shape(x)[axis]


def shape_of(x: Node) -> Any:
    """x's shape as plain numbers if they are known, and else as a node."""
    return x.shape if is_known(x.shape) and not has_guessed_rank(x) else shape(x)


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
    reshapes=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, *_, **__: reshape(grad, shape_of(x)), None],
)
def _reshape(x: Array, *sizes: Array, shape: Any) -> Array:
    return np.reshape(x, sizes[0] if sizes else shape)


def reshape(x: Any, shape: Any, name: str | None = None) -> Node:
    """The elements of x, in the same order, in another shape.

    shape: a list of sizes, which may be nodes. One may be -1, to be worked out.
    """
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
    reshapes=True,
    gradient=lambda grad, out, x, perm: transpose(grad, None if perm is None else np.argsort(perm)),
)
def _transpose(x: Array, *, perm: Axes = None) -> Array:
    return np.transpose(x, perm)


def transpose(x: Any, perm: Sequence[int] | Array | None = None, name: str | None = None) -> Node:
    """x with its axes in another order. For a matrix, that is also written `x.T`.

    perm: for each axis of the result, the axis of x that it is. By default they are reversed.
    """
    order = as_axes(perm)
    return _transpose(x, perm=order and tuple(axis + len(order) if axis < 0 else axis for axis in order), name=name)


def expanded_shape(x: Shape, axis: tuple[int, ...]) -> Shape:
    if x is None:
        return None
    rank, dims = len(x) + len(axis), iter(x)
    new = [axis_of(one, rank) for one in axis]
    if len(set(new)) < len(new):
        raise ShapeError(f"an axis appears twice in {list(axis)}")
    return tuple(1 if place in new else next(dims) for place in range(rank))


@op(
    takes=ANY,
    family="shape",
    shape=expanded_shape,
    reshapes=True,
    gradient=lambda grad, out, x, axis: squeeze(grad, axis),
)
def _expand_dims(x: Array, *, axis: tuple[int, ...]) -> Array:
    return np.expand_dims(x, axis)


def expand_dims(x: Any, axis: int | Sequence[int], name: str | None = None) -> Node:
    """x with a new axis of size 1 at `axis`, or at each of a list: [n] gives [n, 1] for axis 1."""
    return _expand_dims(x, axis=some_axes(axis), name=name)


def _squeezed(x: Shape, axis: Axes) -> Shape:
    if x is None or (axis is None and not is_known(x)):
        return None
    gone = [place for place, dim in enumerate(x) if dim == 1] if axis is None else [axis_of(a, len(x)) for a in axis]
    if any(isinstance(x[place], int) and x[place] != 1 for place in gone):
        raise ShapeError(f"only dimensions of size 1 can be squeezed out of {show(x)}")
    return tuple(dim for place, dim in enumerate(x) if place not in gone)


@op(
    takes=ANY,
    family="shape",
    shape=_squeezed,
    reshapes=True,
    gradient=lambda grad, out, x, axis: reshape(grad, shape_of(x)),
)
def _squeeze(x: Array, *, axis: Axes) -> Array:
    return np.squeeze(x, axis)


def squeeze(x: Any, axis: int | Sequence[int] | None = None, name: str | None = None) -> Node:
    """x without axes of size 1: all of them, or those that `axis` names. [n, 1] gives [n] for axis 1."""
    return _squeeze(x, axis=as_axes(axis), name=name)
