"""Ops that make many elements into one, over all axes or over some."""

import operator
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import ANY, NUMBER, int64
from tfmini.graph.shapes import Shape, axis_of
from tfmini.ops.logic import cast, equal
from tfmini.ops.shaping import Axes, as_axes, broadcast_like, count, expand_dims, total


def _reduced(x: Shape, axis: Axes, keepdims: bool) -> Shape:
    if x is None:
        return () if axis is None and not keepdims else None
    gone = range(len(x)) if axis is None else [axis_of(one, len(x)) for one in axis]
    if len(set(gone)) < len(gone):
        raise ShapeError(f"an axis appears twice in {list(axis or ())}")
    return tuple(1 if place in gone else dim for place, dim in enumerate(x) if keepdims or place not in gone)


def _kept(reduced: Node, axis: Axes, keepdims: bool) -> Node:
    """A reduction's result with the reduced axes back, at size 1, so that it broadcasts against the input."""
    return reduced if keepdims or not axis else expand_dims(reduced, axis)


def _sum_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    return broadcast_like(_kept(grad, axis, keepdims), x)


def _mean_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    return _sum_gradient(grad / cast(_size(x, axis=axis), x.dtype), out, x, axis, keepdims)


def _extreme_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    winners = cast(equal(x, _kept(out, axis, keepdims)), x.dtype)
    return _kept(grad, axis, keepdims) * winners / reduce_sum(winners, axis, keepdims=True)


reduction = {"takes": NUMBER, "family": "reduction", "shape": _reduced}


@op(takes=ANY, returns=int64, family="shape", shape=lambda x, axis: ())
def _size(x: Array, *, axis: Axes) -> Array:
    return np.array(count(x, axis))


@op(**reduction, notation=r"\sum #1", gradient=_sum_gradient)
def _reduce_sum(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return total(x, axis, keepdims)


@op(**reduction, notation=r"\mathrm{mean}(#1)", gradient=_mean_gradient)
def _reduce_mean(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return total(x, axis, keepdims) / count(x, axis)


@op(**reduction, notation=r"\max(#1)", gradient=_extreme_gradient)
def _reduce_max(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.max(x, axis, keepdims=keepdims, initial=-np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min)


@op(**reduction, notation=r"\min(#1)", gradient=_extreme_gradient)
def _reduce_min(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.min(x, axis, keepdims=keepdims, initial=np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).max)


@op(takes=ANY, returns=int64, family="reduction", shape=lambda x, axis: _reduced(x, (axis,), False))
def _argmax(x: Array, *, axis: int) -> Array:
    return np.argmax(x, axis)


def reduce_sum(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The sum over `axis`: one axis, several, or by default all. `keepdims` leaves them at size 1."""
    return _reduce_sum(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_mean(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The mean over `axis`; see `reduce_sum`."""
    return _reduce_mean(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_max(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The largest element over `axis`; see `reduce_sum`. Ties share the gradient."""
    return _reduce_max(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def reduce_min(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The smallest element over `axis`; see `reduce_sum`. Ties share the gradient."""
    return _reduce_min(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def argmax(x: Any, axis: int = 0, name: str | None = None) -> Node:
    """The position of the largest element along `axis`; in a tie, the first."""
    return _argmax(x, axis=operator.index(axis), name=name)
