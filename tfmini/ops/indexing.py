"""Picking elements by position."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import OutOfRangeError, ShapeError
from tfmini.graph import Node, keys, op
from tfmini.graph.dtypes import ANY, CONDITION, FLOAT, INDEX, NUMBER, OTHER, as_dtype, float32, int32, int64
from tfmini.graph.shapes import Dim, Shape, as_shape, axis_of, broadcast, compatible, show
from tfmini.ops.corners import any_mistake
from tfmini.ops.joining import unstack
from tfmini.ops.shaping import along, as_int
from tfmini.ops.sources import convert
from tfmini.ops.summing import accumulator


def _sliced(x: Shape, *indices: Shape, key: keys.Pattern) -> Shape:
    """NumPy's rule for x[key], on static shapes."""
    if x is None or None in indices:
        return None
    parts = list(keys.join(key, indices))  # an index input now shows as its shape, a tuple
    spare = len(x) - sum(part is not None and part is not ... for part in parts)
    if sum(part is ... for part in parts) > 1:
        raise ShapeError("an index can have only one ...")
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
    rearranges=True,
    selects=True,
    gradient=lambda grad, out, x, *indices, key: [_unslice(grad, x, *indices, key=key), *[None] * len(indices)],
)
def _slice(x: Array, *indices: Array, key: keys.Pattern) -> Array:
    return x[keys.join(key, [*map(as_positions, indices)])]


def as_positions(indices: Array) -> Array:
    """The same indices, if NumPy can hold them. It would wrap the others round: in a browser, 2³² becomes 0."""
    if not np.can_cast(indices.dtype, np.intp) and any_mistake(wrapped := indices.astype(np.intp) != indices):
        raise OutOfRangeError(f"index {np.asarray(indices)[wrapped][0]} is out of bounds for any array")
    return indices


@op(
    takes=[ANY, OTHER, INDEX],
    family="shape",
    shape=lambda part, like, *_, key: like,
    linear=True,
    shape_inputs=[1],
    gradient=lambda grad, out, part, like, *indices, key: [
        _slice(grad, *indices, key=key),
        *[None] * (1 + len(indices)),
    ],
)
def _unslice(part: Array, like: Array, *indices: Array, key: keys.Pattern) -> Array:
    if any(index.ndim for index in indices):  # an index may repeat, so this is a sum
        terms = np.broadcast_to(np.zeros((), part.dtype), np.broadcast_shapes(*map(np.shape, indices)))  # of one sum
        whole = np.zeros(like.shape, accumulator(terms, None) or part.dtype, like=like)
        np.add.at(whole, keys.join(key, [*map(as_positions, indices)]), part.astype(whole.dtype))
    else:
        whole = np.zeros(like.shape, part.dtype, like=like)
        whole[keys.join(key, indices)] = part
    return whole


def _gathered(x: Shape, indices: Shape, axis: int) -> Shape:
    return None if x is None else _sliced(x, indices, key=along(axis_of(as_int(axis), len(x)), keys.INPUT))


def in_range(indices: Array, size: int, what: str) -> Array:
    if any_mistake(outside := indices.astype(np.uint64) >= size):  # a negative index becomes a huge one
        raise OutOfRangeError(f"{what} {np.asarray(indices)[outside][0]} is not in 0 to {size - 1}")
    return indices


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_gathered,
    rearranges=True,
    selects=True,
    onnx="Gather",
    gradient=[lambda grad, out, x, indices, axis: _unslice(grad, x, indices, key=along(axis, keys.INPUT)), None],
)
def gather(x: Array, indices: Array, *, axis: int = 0) -> Array:
    """The rows of x at `indices`, or its slices along another `axis`: x [v, d] and indices [n, t] give [n, t, d].

    An index may repeat. One that is negative or too large is an error.
    """
    return np.take(x, in_range(indices, x.shape[axis], "index"), axis)


@op(
    takes=INDEX,
    returns=lambda _, depth, dtype: dtype,
    family="shape",
    shape=lambda classes, depth, dtype: None if classes is None else as_shape((*classes, depth)),
)
def _one_hot(classes: Array, *, depth: int, dtype: np.dtype) -> Array:
    return np.expand_dims(in_range(classes, depth, "class"), -1) == np.arange(depth)


def one_hot(classes: Any, depth: int, dtype: Any = float32, name: str | None = None) -> Node:
    """For each class number, a row of zeros with a 1 at that position: [n] gives [n, depth].

    classes: integers from 0 to depth − 1, in any shape.
    depth:   how many classes there are.
    dtype:   that of the result.
    """
    return _one_hot(classes, depth=as_int(depth, "the depth"), dtype=as_dtype(dtype), name=name)


@op(takes=[INDEX, FLOAT], family="shape", shape=lambda classes, like: like, shape_inputs=[1])
def one_hot_like(classes: Array, like: Array) -> Array:
    """`one_hot`, as deep as the last axis of `like`."""
    return np.expand_dims(classes, -1) == np.arange(like.shape[-1])


def _gathered_nd(x: Shape, indices: Shape) -> Shape:
    if not indices or not isinstance(depth := indices[-1], int):
        raise ShapeError(f"the last dimension of the indices {show(indices)} must be a known size")
    if x is not None and not 0 < depth <= len(x):
        raise ShapeError(f"{depth} indices do not pick a place in {show(x)}")
    return None if x is None else (*indices[:-1], *x[depth:])


def _gather_nd_gradient(grad: Node, out: Node, x: Node, indices: Node) -> Node:
    columns = unstack(indices, axis=-1)
    return _unslice(grad, x, *columns, key=(keys.INPUT,) * len(columns))


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_gathered_nd,
    rearranges=True,
    selects=True,
    gradient=[_gather_nd_gradient, None],
)
def gather_nd(x: Array, indices: Array) -> Array:
    """x[i, j, ...] for each row [i, j, ...] of `indices`: x [a, b, c] and indices [n, 2] give [n, c].

    An index that is negative or too large is an error.
    """
    return x[tuple(in_range(indices[..., axis], x.shape[axis], "index") for axis in range(indices.shape[-1]))]


@op(takes=CONDITION, returns=int64, family="logic", shape=lambda mask: (None, None if mask is None else len(mask)))
def argwhere(mask: Array) -> Array:
    """The indices of the true elements of `mask`, as int64: a row for each, and a column for each axis."""
    return np.argwhere(mask)


def _masked(x: Shape, mask: Shape, axis: int) -> Shape:
    if not mask:
        raise ShapeError(f"a mask must have a known number of dimensions, at least one, not {show(mask)}")
    if x is None:
        return None
    start = axis_of(as_int(axis), len(x))
    if not compatible(x[start : start + len(mask)], mask):
        raise ShapeError(f"the mask {show(mask)} does not fit {show(x)} from axis {axis} on")
    return (*x[:start], None, *x[start + len(mask) :])


def _mask_gradient(grad: Node, out: Node, x: Node, mask: Node, axis: int) -> Node:
    columns = unstack(argwhere(mask), axis=1)
    picks = [keys.INPUT] * len(columns)
    key = (*[slice(None)] * axis, *picks) if axis >= 0 else (..., *picks, *[slice(None)] * (-axis - len(picks)))
    return _unslice(grad, x, *columns, key=key)


@op(takes=[ANY, CONDITION], family="shape", shape=_masked, rearranges=True, masks=True, gradient=[_mask_gradient, None])
def boolean_mask(x: Array, mask: Array, *, axis: int = 0) -> Array:
    """The rows of x where `mask` is true, or its slices along another `axis`: x [n, d] and mask [n] give [kept, d].

    A mask with several axes covers so many of x. What it leaves out adds nothing to a gradient, not even a NaN.
    """
    return x[along(axis % x.ndim, mask)]


def _top_shape(x: Shape, k: int) -> Shape:
    if k < 0 or x == () or (x and isinstance(x[-1], int) and x[-1] < k):
        raise ShapeError(f"the last axis of {show(x)} does not have {k} largest elements")
    return None if x is None else (*x[:-1], k)


@op(takes=NUMBER, returns=int32, family="reduction", shape=_top_shape)
def _top_k(x: Array, *, k: int) -> Array:
    # Sorting backwards and turning the result round puts NaN first, and the first of a tie before the others.
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1][..., :k]


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=lambda x, places: places,
    rearranges=True,
    selects=True,
    gradient=[lambda grad, out, x, places: _put_in_rows(grad, x, places), None],
)
def _take_from_rows(x: Array, places: Array) -> Array:
    return np.take_along_axis(x, places, -1)


@op(
    takes=[ANY, OTHER, INDEX],
    family="shape",
    shape=lambda part, like, places: like,
    linear=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, part, like, places: _take_from_rows(grad, places), None, None],
)
def _put_in_rows(part: Array, like: Array, places: Array) -> Array:
    whole = np.zeros(like.shape, part.dtype)
    np.put_along_axis(whole, places, part, -1)
    return whole


class TopK(NamedTuple):
    """What `top_k` gives: the largest elements, and their positions."""

    values: Node
    indices: Node


def top_k(x: Any, k: int = 1, name: str | None = None) -> TopK:
    """The k largest elements along the last axis of x, largest first, as the pair (`values`, `indices`).

    Both are [..., k]. In a tie, the earlier element comes first.
    """
    x = convert(x)
    indices = _top_k(x, k=as_int(k, "k"))
    return TopK(_take_from_rows(x, indices, name=name), indices)
