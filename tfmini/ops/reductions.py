"""Ops that make many elements into one, over all axes or over some."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import ANY, CONDITION, NUMBER, int32, int64, uint64
from tfmini.graph.shapes import Shape, axis_of
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.corners import divisor
from tfmini.ops.logic import cast, equal
from tfmini.ops.shaping import Axes, as_axes, as_int, expand_dims, shape
from tfmini.ops.summing import LONG_SUM, accumulator, count, total


def reduced_shape(x: Shape, axis: Axes, keepdims: bool) -> Shape:
    if x is None:
        return () if axis is None and not keepdims else None
    gone = range(len(x)) if axis is None else [axis_of(one, len(x)) for one in axis]
    if len(set(gone)) < len(gone):
        raise ShapeError(f"an axis appears twice in {list(axis or ())}")
    return tuple(1 if place in gone else dim for place, dim in enumerate(x) if keepdims or place not in gone)


def unchanged_shape(x: Shape, axis: int) -> Shape:
    """The shape rule of an op that works along an axis, and keeps it."""
    reduced_shape(x, (as_int(axis),), True)
    return x


def kept(reduced: Node, axis: Axes, keepdims: bool) -> Node:
    """A reduction's result with the reduced axes back, at size 1, so that it broadcasts against the input."""
    return reduced if keepdims or not axis else expand_dims(reduced, axis)


def _sum_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    return broadcast_like(kept(grad, axis, keepdims), x)


def _mean_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    return _sum_gradient(grad / cast(_size(x, axis=axis), x.dtype), out, x, axis, keepdims)


def _extreme_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    winners = cast(equal(x, kept(out, axis, keepdims)), x.dtype)
    return kept(grad, axis, keepdims) * winners / reduce_sum(winners, axis, keepdims=True)


REDUCTION: dict[str, Any] = {"takes": NUMBER, "family": "reduction", "shape": reduced_shape, "reduces": True}


@op(takes=ANY, returns=int64, family="shape", shape=lambda x, axis: (), shape_inputs=[0])
def _size(x: Array, *, axis: Axes) -> Array:
    return np.array(count(x, axis))


@op(**REDUCTION, notation=r"\sum #1", linear=True, gradient=_sum_gradient)
def _reduce_sum(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return total(x, axis, keepdims)


@op(**REDUCTION, notation=r"\mathrm{mean}(#1)", linear=True, gradient=_mean_gradient)
def _reduce_mean(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    if x.dtype.kind == "f":
        n = count(x, axis)
        if n > LONG_SUM or accumulator(x, axis):
            return total(x, axis, keepdims) / n
        factor = 0.5 ** n.bit_length()  # halving is exact, and keeps the sum in range
        return total(x * factor, axis, keepdims) / (n * factor)
    # The sum of integers may not fit in any dtype, so each is divided first. The mean is rounded towards 0.
    n = int(divisor(np.array(count(x, axis))))
    wholes, rests = np.divmod(x if x.dtype == uint64 else x.astype(int64), n)
    carried, rest = np.divmod(np.sum(rests, axis, keepdims=keepdims), n)
    mean = np.sum(wholes, axis, keepdims=keepdims) + carried
    return mean + ((mean < 0) & (rest > 0))


@op(**REDUCTION, notation=r"\max(#1)", selects=True, gradient=_extreme_gradient)
def _reduce_max(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.max(x, axis, keepdims=keepdims, initial=-np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min)


@op(**REDUCTION, notation=r"\min(#1)", selects=True, gradient=_extreme_gradient)
def _reduce_min(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.min(x, axis, keepdims=keepdims, initial=np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).max)


@op(takes=ANY, returns=int64, family="reduction", shape=lambda x, axis: reduced_shape(x, (axis,), False), reduces=True)
def _argmax(x: Array, *, axis: int) -> Array:
    return np.argmax(x, axis)


@op(takes=ANY, returns=int64, family="reduction", shape=lambda x, axis: reduced_shape(x, (axis,), False), reduces=True)
def _argmin(x: Array, *, axis: int) -> Array:
    return np.argmin(x, axis)


@op(takes=CONDITION, family="reduction", shape=reduced_shape, reduces=True)
def _reduce_any(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.any(x, axis, keepdims=keepdims)


@op(takes=CONDITION, family="reduction", shape=reduced_shape, reduces=True)
def _reduce_all(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.all(x, axis, keepdims=keepdims)


def size(x: Any, name: str | None = None) -> Node:
    """How many elements x has in a run, as an int32."""
    return cast(_size(x, axis=None), int32, name)


def rank(x: Any, name: str | None = None) -> Node:
    """How many axes x has in a run, as an int32."""
    return size(shape(x), name)


def reduce_sum(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The sum of the elements of x: [n, d] gives [d] along axis 0, and [n] along axis 1.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_sum(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_mean(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The mean of the elements of x. That of integers is an integer, rounded towards 0, so cast them first.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_mean(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_max(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The largest element of x. Ties share the gradient.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_max(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_min(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The smallest element of x. Ties share the gradient.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_min(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def argmax(x: Any, axis: int = 0, name: str | None = None) -> Node:
    """The position of the largest element of x along `axis`, as int64; in a tie, the first.

    The default axis is 0, so the best class in each row of [n, classes] is `argmax(x, 1)`.
    """
    return _argmax(x, axis=as_int(axis), name=name)


def argmin(x: Any, axis: int = 0, name: str | None = None) -> Node:
    """The position of the smallest element of x along `axis`, which is by default 0, as int64; in a tie, the first."""
    return _argmin(x, axis=as_int(axis), name=name)


def reduce_any(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """Whether any of the booleans in x is true.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_any(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_all(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """Whether all of the booleans in x are true.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_all(x, axis=as_axes(axis), keepdims=keepdims, name=name)
