"""Ops that pass a value on, once it has been checked or given the shape that TensorFlow would give it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import RunError, ShapeError
from tfmini.graph import Node, Op, op
from tfmini.graph.dtypes import ANY, CONDITION, OTHER
from tfmini.graph.shapes import Shape, compatible, differ, same, show
from tfmini.ops.corners import any_mistake

PASSES_ON: dict[str, Any] = {"family": "shape", "notation": "#1", "reshapes": True}


@op(
    takes=[ANY, CONDITION],
    shape=lambda x, holds, message: x,
    gradient=[lambda grad, *_, message: grad, None],
    onnx=lambda g, x, holds, message: g.checked(x, ~holds, message),
    **PASSES_ON,
)
def checked(x: Array, holds: Array, *, message: str) -> Array:
    """x, but the run fails with `message` unless all of `holds` is true."""
    if any_mistake(~holds):
        raise RunError(message)
    return x


def below(x: Node, limit: Any, what: str) -> Node:
    """x, whose elements must be from 0 up to, but without, `limit`."""
    return checked(x, (x >= 0) & (x < limit), message=f"{what} is out of range")


@op(takes=ANY, shape=lambda x, shape: same(x, shape), gradient=lambda grad, out, x, shape: grad, **PASSES_ON)
def ensure_shape(x: Array, *, shape: Any) -> Array:
    """x, which must have `shape` in every run."""
    return x


def _reshaping(rule: Callable[..., Shape]) -> Op:
    """The op that gives x the shape `rule(x's shape, like's shape)`, also where only the run settles their ranks."""

    def forward(x: Array, like: Array, **attrs: Any) -> Array:
        return np.reshape(x, rule(x.shape, like.shape, **attrs))  # type: ignore[arg-type]

    def shape(x: Shape, like: Shape, **attrs: Any) -> Shape:
        return None if x is None or like is None else rule(x, like, **attrs)

    def onnx(g: Any, x: Any, like: Any, **attrs: Any) -> Any:
        sizes: Any = shape(x.shape, like.shape, **attrs)
        if sizes == x.shape:
            return x
        return g.Reshape(x, g.Shape(like) if sizes == like.shape else [n if isinstance(n, int) else -1 for n in sizes])

    forward.__name__, forward.__doc__ = rule.__name__, rule.__doc__
    gradient = [lambda grad, out, x, like, **_: ops.reshape(grad, ops.shape(x)), None]
    return Op(forward, takes=[ANY, OTHER], shape=shape, shape_inputs=[1], gradient=gradient, onnx=onnx, **PASSES_ON)


@_reshaping
def with_rank_of(x: Any, like: Any) -> Shape:
    """x with last axes of size 1 added or dropped, so that a vector and a column pair row by row. A scalar stays."""
    return x if not x or set(x[len(like) :]) - {1, None} else (*x, *[1] * len(like))[: len(like)]


@_reshaping
def as_labels_for(x: Any, like: Any) -> Shape:
    """x, which must have the shape of `like`, but for a last axis of size 1 on either."""
    if not any(compatible(*pair) for pair in [(x, like), ((*x, 1), like), (x, (*like, 1))]):
        raise ShapeError(f"labels {show(x)} and predictions {show(like)} must have the same shape")
    return like


@_reshaping
def as_rows_of(x: Any, like: Any) -> Shape:
    """The rows of x, grouped as those of `like` are if they are as long and as many."""
    counts = [None if None in shape else int(np.prod(shape)) for shape in (x, like)]
    return like if compatible(x[-1:], like[-1:]) and not differ(*counts) else x


@_reshaping
def as_weights_for(x: Any, like: Any, spare: tuple[int, ...] = ()) -> Shape:
    """x, which must be one number, or have the shape of `like` with 1 for any of its sizes.

    With 1 in `spare` it may have a last axis of size 1 too many, and with −1 it may lack one.
    """
    x = with_rank_of.shape(x, like) if len(x) - len(like) in spare else x
    if x and (len(x) != len(like) or any(a != 1 and differ(a, b) for a, b in zip(x, like, strict=True))):
        raise ShapeError(f"weights {show(x)} must be a number, or have the shape {show(like)} with 1 for any size")
    return x
