"""Pooling: the largest or the mean value in each window, for each channel by itself. Padding never counts."""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import FLOAT
from tfmini.graph.operands import as_inputs
from tfmini.graph.shapes import Shape
from tfmini.ops.sliding import Padding, Sizes, Window, batch_shape, per_axis, sliding
from tfmini.ops.windows import at_first_maximum, in_small_batches


def _pooled(x: Shape, *_: Shape, size: Sizes, strides: Sizes, padding: Padding) -> Shape:
    n, *lengths, channels = batch_shape(x, len(size))
    return n, *pool_window(size, strides, padding).places(lengths), channels


def pool_window(size: Sizes, strides: Sizes, padding: Padding) -> Window:
    """The window of a pooling, from its attributes."""
    return Window(size, strides, padding, (1,) * len(size))


def cell_axes(size: Sizes) -> tuple[int, ...]:
    """Where the cells of each window are, in [n, *places, *size, channels]."""
    return tuple(range(1 + len(size), 1 + 2 * len(size)))


@op(
    family="reduction",
    notation=r"\mathrm{maxpool}(#1)",
    shape=_pooled,
    selects=True,
    gradient=lambda grad, out, x, **attrs: max_unpool(grad, x, **attrs),
)
def _max_pool(x: Array, *, size: Sizes, strides: Sizes, padding: Padding) -> Array:
    return np.max(pool_window(size, strides, padding).cut(x, -np.inf), cell_axes(size))


def _at_winners(y: Array, x: Array, window: Window) -> Array:
    """Windows of zeros, with y where x is largest. In a tie that is the first cell, as in TensorFlow and PyTorch."""
    if window.is_padded(x):
        x = np.maximum(x, np.finfo(x.dtype).min)  # so that even −∞ wins against the padding
    return at_first_maximum(window.cut(x, -np.inf), y)


@op(
    family="shape",
    shape=lambda y, x, **_: x,
    gradient=[lambda grad, out, y, x, **attrs: at_maxima(grad, x, **attrs), None],
)
@in_small_batches(2)
def max_unpool(y: Array, x: Array, *, size: Sizes, strides: Sizes, padding: Padding) -> Array:
    """Each value of y goes to the cell where x is largest in that window."""
    window = pool_window(size, strides, padding)
    return window.paste(_at_winners(y, x, window), x.shape[1:-1])


@op(
    family="reduction",
    shape=_pooled,
    gradient=[lambda grad, out, values, x, **attrs: max_unpool(grad, x, **attrs), None],
)
@in_small_batches(2)
def at_maxima(values: Array, x: Array, *, size: Sizes, strides: Sizes, padding: Padding) -> Array:
    """The transpose of `max_unpool`: from each window, the one of the `values` that lies where x is largest."""
    window = pool_window(size, strides, padding)
    patches = window.cut(values)
    ones = np.ones((*patches.shape[: x.ndim - 1], x.shape[-1]), x.dtype)
    return np.sum(np.where(_at_winners(ones, x, window) > 0, patches, 0), cell_axes(size))


def _counts(x: Array, window: Window) -> Array | int:
    """How many cells of x lie in each window. At the border that is fewer."""
    if not window.is_padded(x):
        return math.prod(window.size)
    return np.sum(window.cut(np.ones((1, *x.shape[1:-1], 1), x.dtype)), cell_axes(window.size))


@op(
    family="reduction",
    notation=r"\mathrm{avgpool}(#1)",
    shape=_pooled,
    linear=True,
    gradient=lambda grad, out, x, **attrs: avg_unpool(grad, x, **attrs),
)
def _avg_pool(x: Array, *, size: Sizes, strides: Sizes, padding: Padding) -> Array:
    window = pool_window(size, strides, padding)
    return np.sum(window.cut(x), cell_axes(size)) / _counts(x, window)


@op(
    family="shape",
    shape=lambda y, like, **_: like,
    linear=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, y, like, **attrs: _avg_pool(grad, **attrs), None],
)
def avg_unpool(y: Array, like: Array, *, size: Sizes, strides: Sizes, padding: Padding) -> Array:
    """The transpose of `avg_pool`: each value of y is shared among the cells of its window."""
    window = pool_window(size, strides, padding)
    shares = np.expand_dims(y / _counts(like, window), cell_axes(size))
    return window.paste(np.broadcast_to(shares, (*y.shape[:-1], *size, y.shape[-1])), like.shape[1:-1])


def max_pool(images: Any, size: Any = 2, strides: Any = None, padding: Any = "valid", name: str | None = None) -> Node:
    """The largest value in each window of images [n, height, width, channels], or of sequences [n, steps, channels].

    size:    that of the window: one number, or one for each axis.
    strides: how far the window moves. By default its size, so that the windows lie side by side.
    padding: as in `conv2d`. Its cells never count.

    A window with a NaN gives NaN. In a tie, the first cell gets all of the gradient.
    """
    x = as_inputs([images], [FLOAT])[0]
    return _max_pool(x, **pool_settings(_rank(x, size), size, strides, padding), name=name)


def avg_pool(images: Any, size: Any = 2, strides: Any = None, padding: Any = "valid", name: str | None = None) -> Node:
    """The mean of each window of images [n, height, width, channels], or of sequences [n, steps, channels].

    size:    that of the window: one number, or one for each axis.
    strides: how far the window moves. By default its size, so that the windows lie side by side.
    padding: as in `conv2d`. Its cells never count.
    """
    x = as_inputs([images], [FLOAT])[0]
    return _avg_pool(x, **pool_settings(_rank(x, size), size, strides, padding), name=name)


def _rank(x: Node, size: Any) -> int:
    """Sequences are pooled along one axis, unless the size has two."""
    if np.iterable(size):
        return 1 if len(size) in (1, 3) else 2  # type: ignore[arg-type]
    return 1 if len(x.shape or ()) == 3 else 2


def pool_settings(rank: int, size: Any, strides: Any, padding: Any) -> dict[str, Any]:
    """The attributes of a pooling, checked."""
    size = per_axis("the pool's size", size, rank)
    settings = sliding(rank, size if strides is None else strides, padding, 1)
    del settings["dilation"]
    margins = settings["padding"]
    if not isinstance(margins, str) and any(max(pair) >= cells for pair, cells in zip(margins, size, strict=True)):
        raise ArgumentError(f"a pool of size {size} needs less padding than {margins}: some windows would be empty")
    return {"size": size, **settings}
