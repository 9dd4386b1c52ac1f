"""Picking elements by position."""

import operator
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import OutOfRangeError, ShapeError
from tfmini.graph import Node, keys, op
from tfmini.graph.dtypes import ANY, INDEX, OTHER, as_dtype, float32
from tfmini.graph.shapes import Dim, Shape, axis_of, broadcast, show


def _sliced(x: Shape, *indices: Shape, key: keys.Pattern) -> Shape:
    """NumPy's rule for x[key], on static shapes."""
    if x is None or None in indices:
        return None
    parts = list(keys.join(key, indices))  # an index input now shows as its shape, a tuple
    spare = len(x) - sum(part is not None and part is not ... for part in parts)
    if spare < 0:
        raise ShapeError(f"too many indices for {show(x)}")
    picks = [place for place, part in enumerate(parts) if isinstance(part, int | tuple)]
    dims, result, picked_at = list(x), list[Dim](), 0
    for place, part in enumerate(parts):
        if part is None:
            result.append(1)
        elif part is ...:
            result += [dims.pop(0) for _ in range(spare)]
        elif isinstance(part, slice):
            result.append(_slice_length(part, dims.pop(0)))
        else:
            size = dims.pop(0)
            if isinstance(part, int) and isinstance(size, int) and not -size <= part < size:
                raise OutOfRangeError(f"index {part} is outside a dimension of size {size}")
            if place == picks[0] and picks[-1] - place == len(picks) - 1:
                picked_at = len(result)
    picked = broadcast(*[part for part in parts if isinstance(part, tuple)]) or ()
    return (*result[:picked_at], *picked, *result[picked_at:], *dims)


def _slice_length(part: slice, size: Dim) -> Dim:
    if part.step == 0:
        raise ShapeError("a slice cannot have a step of 0")
    if part.start is None and part.stop is None and part.step in (None, 1, -1):
        return size
    fixed = isinstance(size, int) and not any(isinstance(end, tuple) for end in (part.start, part.stop, part.step))
    return len(range(*part.indices(size))) if fixed else None  # type: ignore[arg-type]


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_sliced,
    gradient=lambda grad, out, x, *indices, key: [_unslice(grad, x, *indices, key=key), *[None] * len(indices)],
)
def _slice(x: Array, *indices: Array, key: keys.Pattern) -> Array:
    return x[keys.join(key, indices)]


@op(
    takes=[ANY, OTHER, INDEX],
    family="shape",
    shape=lambda part, like, *_, key: like,
    gradient=lambda grad, out, part, like, *indices, key: [
        _slice(grad, *indices, key=key),
        *[None] * (1 + len(indices)),
    ],
)
def _unslice(part: Array, like: Array, *indices: Array, key: keys.Pattern) -> Array:
    whole = np.zeros(like.shape, part.dtype)
    np.add.at(whole, keys.join(key, indices), part)  # an index may repeat
    return whole


def _key_at(axis: int) -> keys.Pattern:
    return (*[slice(None)] * axis, keys.INPUT) if axis >= 0 else (..., keys.INPUT, *[slice(None)] * (-axis - 1))


def _gathered(x: Shape, indices: Shape, axis: int) -> Shape:
    return None if x is None else _sliced(x, indices, key=_key_at(axis_of(axis, len(x))))


def in_range(indices: Array, size: int, what: str) -> Array:
    if np.any(outside := (indices < 0) | (indices >= size)):
        raise OutOfRangeError(f"{what} {np.asarray(indices)[outside][0]} is not in 0 to {size - 1}")
    return indices


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_gathered,
    gradient=[lambda grad, out, x, indices, axis: _unslice(grad, x, indices, key=_key_at(axis)), None],
)
def gather(x: Array, indices: Array, *, axis: int = 0) -> Array:
    """The rows of x at `indices`, or its slices along another `axis`. A negative index is an error."""
    return np.take(x, in_range(indices, x.shape[axis], "index"), axis)


@op(
    takes=INDEX,
    returns=lambda _, depth, dtype: dtype,
    family="shape",
    shape=lambda classes, depth, dtype: None if classes is None else (*classes, depth),
)
def _one_hot(classes: Array, *, depth: int, dtype: np.dtype) -> Array:
    return np.expand_dims(in_range(classes, depth, "class"), -1) == np.arange(depth)


def one_hot(classes: Any, depth: int, dtype: Any = float32, name: str | None = None) -> Node:
    """For each class number, a row of `depth` zeros with a 1 at that position."""
    return _one_hot(classes, depth=operator.index(depth), dtype=as_dtype(dtype), name=name)
