"""Sorting elements, and collecting or placing rows by their numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import UnsupportedError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import INDEX, NUMBER
from tfmini.graph.keys import INPUT
from tfmini.graph.node import OPS
from tfmini.graph.shapes import axis_of
from tfmini.ops import grouping
from tfmini.ops.indexing import in_range
from tfmini.v1.framework.wrapping import Function, fixed, node_of, sizes_of, tensor_op


@tensor_op("sort")
def sort(values: Any, axis: int = -1, direction: str = "ASCENDING") -> Node:
    """The values in order along their last axis, whose size must be known."""
    x = node_of(values)
    if not x.shape or axis_of(axis, len(x.shape)) != len(x.shape) - 1 or not isinstance(x.shape[-1], int):
        raise UnsupportedError(f"tfmini.v1 sorts only along a last axis of known size, not axis {axis} of {x}")
    falling = ops.top_k(x, x.shape[-1]).values
    return falling if direction == "DESCENDING" else falling[..., ::-1]


@tensor_op("argsort")
def argsort(values: Any, axis: Any = -1, direction: str = "ASCENDING", stable: bool = False) -> Node:
    """The positions that put the values in order along `axis`."""
    return grouping.argsort(-node_of(values) if direction == "DESCENDING" else values, axis=fixed(axis))


class Unique(NamedTuple):
    y: Any
    idx: Any


class UniqueWithCounts(NamedTuple):
    y: Any
    idx: Any
    count: Any


@tensor_op("Unique")
def unique(x: Any) -> Unique:
    """The distinct elements of a vector in order of appearance, and each element's position among them."""
    x = node_of(x)
    return Unique(ops.gather(x, grouping.first_positions(x)), grouping.distinct_numbers(x))


@tensor_op("UniqueWithCounts")
def unique_with_counts(x: Any) -> UniqueWithCounts:
    """As `unique`, with how often each distinct element appears."""
    distinct, positions = unique.__wrapped__(x)  # type: ignore[attr-defined]
    return UniqueWithCounts(distinct, positions, grouping.bincount(positions))


@tensor_op("ScatterUpdate")
def scatter_update(ref: Node, indices: Any, updates: Any) -> Node:
    """Set a variable's rows at `indices`, and give its new value."""
    return ops.assign(ref, grouping.with_rows(ref, updates, indices))


@op(takes=[NUMBER, NUMBER, INDEX], family="state", shape=lambda table, *_: table, writes=True)
def assign_add_rows(table: Array, rows: Array, indices: Array) -> Array:
    """Add to a variable's rows at `indices`, which may repeat."""
    return table + OPS["unslice"].forward(rows, table, in_range(indices, len(table), "index"), key=(INPUT,))


@tensor_op("ScatterAdd")
def scatter_add(ref: Node, indices: Any, updates: Any) -> Node:
    """Add `updates` to a variable's rows at `indices`, and give its new value."""
    return assign_add_rows(ref, updates, indices)


@tensor_op("ScatterSub")
def scatter_sub(ref: Node, indices: Any, updates: Any) -> Node:
    """Subtract `updates` from a variable's rows at `indices`, and give its new value."""
    return assign_add_rows(ref, -node_of(updates, ref.dtype), indices)


@tensor_op("UnsortedSegmentSum")
def unsorted_segment_sum(data: Any, segment_ids: Any, num_segments: Any) -> Node:
    """Row i is the sum of those rows of `data` whose id is i."""
    return grouping.segment_sum(data, segment_ids, fixed(num_segments, "number of segments"))


@tensor_op("UnsortedSegmentMean")
def unsorted_segment_mean(data: Any, segment_ids: Any, num_segments: Any) -> Node:
    """Row i is the mean of those rows of `data` whose id is i, or 0 if there are none."""
    count = fixed(num_segments, "number of segments")
    sums, sizes = (grouping.segment_sum(rows, segment_ids, count) for rows in (data, ops.ones_like(data)))
    return sums / ops.maximum(sizes, 1)


def _sorted_segments(kind: str, unsorted: Any) -> Function:
    def segments(data: Any, segment_ids: Any) -> Node:
        """As its unsorted namesake, with segments up to the largest id. The ids must be known before the run."""
        return unsorted.__wrapped__(data, segment_ids, max(fixed(segment_ids, "segment_ids")) + 1)

    return tensor_op(kind)(segments)


segment_sum = _sorted_segments("SegmentSum", unsorted_segment_sum)
segment_mean = _sorted_segments("SegmentMean", unsorted_segment_mean)


@tensor_op("DynamicPartition")
def dynamic_partition(data: Any, partitions: Any, num_partitions: int) -> list[Node]:
    """For each number below `num_partitions`, the rows that have it."""
    return [ops.boolean_mask(data, ops.equal(partitions, number)) for number in range(num_partitions)]


@tensor_op("ScatterNd")
def scatter_nd(indices: Any, updates: Any, shape: Any) -> Node:
    """Zeros of a known `shape`, with `updates` added at `indices`."""
    sizes = sizes_of(fixed(shape, "shape"))
    places = ops.gather_nd(ops.reshape(ops.range(count := int(np.prod(sizes))), sizes), indices)
    return ops.reshape(grouping.segment_sum(updates, places, count), sizes)


@tensor_op("SparseToDense")
def sparse_to_dense(sparse_indices: Any, output_shape: Any, sparse_values: Any, default_value: Any = 0) -> Node:
    """`default_value` in `output_shape`, but for `sparse_values` at the indices."""
    values, sizes = node_of(sparse_values), ops.cast(node_of(output_shape), "int32")
    (rank,) = sizes.shape or ()
    numbers = ops.range(ops.reduce_prod(sizes))
    places = ops.gather_nd(ops.reshape(numbers, sizes), ops.reshape(sparse_indices, [-1, rank]))
    background = ops.broadcasting.broadcast_like(node_of(default_value, values.dtype), numbers)
    dense = grouping.with_rows(background, ops.broadcasting.broadcast_like(values, places), places)
    return ops.reshape(dense, sizes_of(output_shape))


@tensor_op("InvertPermutation")
def invert_permutation(x: Any) -> Node:
    """The order that undoes the order x."""
    return grouping.argsort(x)


@tensor_op("ListDiff")
def setdiff1d(x: Any, y: Any) -> tuple[Node, Node]:
    """The elements of the vector x that are not in y, and their positions."""
    is_new = ~ops.reduce_any(ops.equal(ops.expand_dims(x, 1), ops.expand_dims(y, 0)), 1)
    return ops.boolean_mask(x, is_new), ops.boolean_mask(ops.range(ops.size(x)), is_new)


__all__ = [
    "Unique", "UniqueWithCounts", "argsort", "dynamic_partition", "invert_permutation", "scatter_add", "scatter_nd",
    "scatter_sub", "scatter_update", "segment_mean", "segment_sum", "setdiff1d", "sort", "sparse_to_dense", "unique",
    "unique_with_counts", "unsorted_segment_mean", "unsorted_segment_sum",
]  # fmt: skip
