"""Sorting elements, finding the distinct ones, and collecting rows by a number that each has."""

import operator
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import ANY, INDEX, NUMBER, bool_, int32
from tfmini.graph.shapes import Shape, compatible, same, show
from tfmini.ops.broadcasting import zeros_like
from tfmini.ops.indexing import as_positions, gather, in_range
from tfmini.ops.reductions import reduced_shape, unchanged_shape
from tfmini.ops.summing import accumulator


def _segments_shape(rows: Shape, ids: Shape, count: int) -> Shape:
    if rows is None or ids is None:
        return None
    if not compatible(rows[: len(ids)], ids):
        raise ShapeError(f"the values {show(rows)} need one segment number each, not {show(ids)}")
    return count, *rows[len(ids) :]


@op(
    takes=[NUMBER, INDEX],
    family="reduction",
    shape=_segments_shape,
    linear=True,
    gradient=[lambda grad, out, rows, ids, count: gather(grad, ids), None],
)
def _segment_sum(rows: Array, ids: Array, *, count: int) -> Array:
    sums = np.zeros((count, *rows.shape[ids.ndim :]), accumulator(rows, None) or rows.dtype, like=rows)
    np.add.at(sums, in_range(ids, count, "segment"), rows.astype(sums.dtype))
    return sums


def segment_sum(rows: Any, ids: Any, count: int) -> Node:
    """`count` rows, of which row i is the sum of those `rows` whose id is i."""
    return _segment_sum(rows, ids, count=operator.index(count))


@op(
    takes=[ANY, ANY, INDEX],
    family="shape",
    shape=lambda x, rows, indices: x,
    rearranges=True,
    selects=True,
    gradient=[
        lambda grad, out, x, rows, indices: with_rows(grad, zeros_like(rows), indices),
        lambda grad, out, x, rows, indices: gather(grad, indices),
        None,
    ],
)
def with_rows(x: Array, rows: Array, indices: Array) -> Array:
    """x with other `rows` at distinct `indices`."""
    result = np.array(x)
    result[in_range(indices, len(x), "index")] = rows
    return result


@op(takes=NUMBER, returns=int32, family="shape", shape=unchanged_shape)
def argsort(x: Array, *, axis: int = -1) -> Array:
    """The positions that put x in rising order along `axis`."""
    return np.argsort(x, axis, kind="stable")


@op(
    takes=[NUMBER, INDEX],
    returns=bool_,
    family="logic",
    shape=lambda scores, classes, k: same(reduced_shape(scores, (-1,), False), classes),
)
def in_top_k(scores: Array, classes: Array, *, k: int) -> Array:
    """For each row, whether its scores are finite, and fewer than k of them are above that of its class."""
    is_own = np.expand_dims(classes, -1) == np.arange(scores.shape[-1])
    own = np.sum(np.where(is_own, scores, 0), -1, keepdims=True)
    return (np.sum(scores > own, -1) < k) & np.all(np.isfinite(scores), -1) & np.any(is_own, -1)


@op(takes=ANY, returns=int32, family="shape", shape=lambda x: (None,))
def first_positions(x: Array) -> Array:
    """Where each distinct element of the vector x first appears, in rising order."""
    return np.sort(np.unique(x, return_index=True)[1])


@op(takes=ANY, returns=int32, family="shape", shape=lambda x: x)
def distinct_numbers(x: Array) -> Array:
    """For each element of the vector x, how many distinct elements first appear before it does."""
    _, first, inverse = np.unique(x, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


@op(takes=INDEX, returns=int32, family="reduction", shape=lambda x, least: (None,))
def bincount(x: Array, *, least: int = 0) -> Array:
    """How often 0, 1, 2, ... appear in x, up to its largest element or to `least` − 1."""
    return np.bincount(as_positions(x).ravel(), minlength=least)
