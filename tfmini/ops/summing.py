"""Adding up many float32 numbers, so that the small ones still count."""

import math

import numpy as np
from numpy import ndarray as Array

from tfmini.graph.dtypes import float32, float64
from tfmini.ops.shaping import Axes

LONG_SUM = 512  # up to here, adding float32 numbers one by one is right to five digits
LONG_PRODUCT = 4096  # up to this many terms, BLAS is right to about five digits in float32


def accumulator(x: Array, axis: int | Axes) -> type | None:
    """The dtype in which to add up x along `axis`: float64 for a long sum of narrower floats, and else its own."""
    narrow = x.dtype.kind == "f" and x.dtype != float64
    return np.float64 if narrow and (count(x, axis) > LONG_SUM or x.dtype != float32) else None


def count(x: Array, axis: int | Axes) -> int:
    """How many elements a reduction over `axis` makes into one."""
    if axis is None:
        return x.size
    return math.prod(x.shape[one] for one in axis) if isinstance(axis, tuple) else x.shape[axis]


def total(x: Array, axis: int | Axes, keepdims: bool) -> Array:
    """The sum, in the `accumulator`'s dtype."""
    return np.sum(x, axis, accumulator(x, axis), keepdims=keepdims)


def row_sums(x: Array, axis: int) -> Array:
    """The sums along `axis`, which stays at size 1. They have x's dtype, however they were added up."""
    return total(x, axis, True).astype(x.dtype)


def dot(a: Array, b: Array) -> Array:
    """a @ b. A long product is added up by halves."""
    if a.dtype == float32 and (half := a.shape[-1] // 2) > LONG_PRODUCT // 2:
        return dot(a[..., :half], b[..., :half, :]) + dot(a[..., half:], b[..., half:, :])
    return a @ b
