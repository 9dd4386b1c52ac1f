"""Sorting elements, and collecting or placing rows by their numbers."""

from collections import namedtuple
from typing import Any

from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph import OPS, Node, op
from tfmini.graph.dtypes import INDEX, NUMBER, int32
from tfmini.graph.keys import INPUT
from tfmini.graph.shapes import same
from tfmini.ops import grouping
from tfmini.ops.indexing import in_range
from tfmini.v1.framework.wrapping import Function, cast_to, fixed, known_value, node_of, sizes_of, tensor_op
from tfmini.v1.ops.checks import as_labels_for, below, checked, ensure_shape


def _sorting_order(x: Node, axis: Any, direction: str) -> Node:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ArgumentError.unknown("direction", direction, ["ASCENDING", "DESCENDING"])
    if direction == "DESCENDING":
        x = -x if x.dtype.kind == "f" else -x - 1  # which turns round the smallest and the unsigned integers too
    return grouping.argsort(x, axis=fixed(axis))


@tensor_op("sort")
def sort(values: Any, axis: int = -1, direction: str = "ASCENDING") -> Node:
    """The values in order along their last axis."""
    x = node_of(values)
    if axis != -1 and axis != len(x.shape or ()) - 1:
        raise UnsupportedError(f"tfmini.v1 sorts only along the last axis, not axis {axis} of {x}")
    return OPS["take_from_rows"](x, _sorting_order(x, axis, direction))


@tensor_op("argsort")
def argsort(values: Any, axis: Any = -1, direction: str = "ASCENDING", stable: bool = False) -> Node:
    """The positions that put the values in order along `axis`."""
    return _sorting_order(node_of(values), axis, direction)


Unique = namedtuple("Unique", "y idx")
UniqueWithCounts = namedtuple("UniqueWithCounts", "y idx count")


@tensor_op("Unique", then="out_idx")
def unique(x: Any) -> Unique:
    """The distinct elements of a vector in order of appearance, and each element's position among them."""
    x = ensure_shape(node_of(x), shape=(None,))
    return Unique(ops.gather(x, grouping.first_positions(x)), grouping.distinct_numbers(x))


@tensor_op("UniqueWithCounts", then="out_idx")
def unique_with_counts(x: Any) -> UniqueWithCounts:
    """As `unique`, with how often each distinct element appears."""
    distinct, positions = unique.__wrapped__(x)  # type: ignore[attr-defined]
    return UniqueWithCounts(distinct, positions, grouping.bincount(positions))


def _updates(ref: Node, indices: Any, updates: Any) -> tuple[Node, Node, Node]:
    """The arguments of a scatter as nodes. The updates are one number, or a row for each index."""
    rows, indices = node_of(updates, ref.dtype), node_of(indices)
    if rows.shape and indices.shape is not None and ref.shape:
        same(rows.shape, indices.shape + ref.shape[1:])
    return ref, rows, indices


@tensor_op("ScatterUpdate", then="use_locking")
def scatter_update(ref: Node, indices: Any, updates: Any) -> Node:
    """Set a variable's rows at `indices`, and give its new value."""
    return ops.assign(ref, grouping.with_rows(*_updates(ref, indices, updates)))


@op(takes=[NUMBER, NUMBER, INDEX], family="state", shape=lambda table, *_: table, writes=True)
def assign_add_rows(table: Array, rows: Array, indices: Array) -> Array:
    """Add to a variable's rows at `indices`, which may repeat."""
    return table + OPS["unslice"].forward(rows, table, in_range(indices, len(table), "index"), key=(INPUT,))


@tensor_op("ScatterAdd", then="use_locking")
def scatter_add(ref: Node, indices: Any, updates: Any) -> Node:
    """Add `updates` to a variable's rows at `indices`, and give its new value."""
    return assign_add_rows(*_updates(ref, indices, updates))


@tensor_op("ScatterSub", then="use_locking")
def scatter_sub(ref: Node, indices: Any, updates: Any) -> Node:
    """Subtract `updates` from a variable's rows at `indices`, and give its new value."""
    return assign_add_rows(*_updates(ref, indices, -node_of(updates, ref.dtype)))


def _sums(rows: Node, ids: Node, count: Any) -> Node:
    """`count` rows, of which row i is the sum of those `rows` whose id is i."""
    if (known := known_value(count)) is not None:
        return grouping.segment_sum(rows, ids, known)
    like = ops.zeros(ops.concat([[cast_to(count, int32)], ops.shape(rows)[ops.rank(ids) :]]))
    like.shape = None if rows.shape is None or ids.shape is None else (None, *rows.shape[len(ids.shape) :])
    return OPS["unslice"](rows, like, below(ids, cast_to(count, ids.dtype), "a segment"), key=(INPUT,))


def _segments(kind: str, is_mean: bool) -> tuple[Function, Function]:
    def unsorted(data: Any, segment_ids: Any, num_segments: Any) -> Node:
        """Row i is the sum or the mean of the rows of `data` whose id is i. Rows with a negative id are left out."""
        rows, ids = node_of(data), node_of(segment_ids)
        ids = ops.maximum(ids + 1, 0)  # which puts those in a first segment, to be dropped
        sums = _sums(rows, ids, num_segments + 1)[1:]
        return sums / ops.maximum(_sums(ops.ones_like(rows), ids, num_segments + 1)[1:], 1) if is_mean else sums

    def in_order(data: Any, segment_ids: Any) -> Node:
        """Row i is the sum or the mean of the rows of `data` whose id is i. The ids must rise, from 0 or more."""
        rows, ids = node_of(data), node_of(segment_ids)
        rising = checked(ids, ids >= ops.concat([[0], ids[:-1]]), message="the segment ids must rise, from 0 or more")
        return cast_to(unsorted(rows, rising, ids[-1] + 1), rows.dtype)

    return tensor_op(f"Unsorted{kind}")(unsorted), tensor_op(kind)(in_order)


unsorted_segment_sum, segment_sum = _segments("SegmentSum", is_mean=False)
unsorted_segment_mean, segment_mean = _segments("SegmentMean", is_mean=True)


@tensor_op("Bincount", then="maxlength dtype")
def bincount(arr: Any, weights: Any = None, minlength: Any = None) -> Node:
    """How often 0, 1, 2, ... appear in `arr`, or the sum of the `weights` of each."""
    counts = grouping.bincount(arr, least=fixed(minlength or 0, "minlength"))
    return counts if weights is None else _sums(node_of(weights), node_of(arr), ops.size(counts))


@tensor_op("confusion_matrix")
def confusion_matrix(
    labels: Any, predictions: Any, num_classes: Any = None, dtype: Any = int32, name: Any = None, weights: Any = None
) -> Node:
    """How often each true class (a row) was taken for each class (a column)."""
    guess = cast_to(predictions, int32)
    truth = as_labels_for(cast_to(labels, int32), guess)
    count = ops.reduce_max(ops.maximum(truth, guess)) + 1 if num_classes is None else cast_to(num_classes, int32)
    cells = below(truth, count, "a label") * count + below(guess, count, "a prediction")
    amounts = ops.ones_like(cells) if weights is None else as_labels_for(node_of(weights), guess)
    return ops.reshape(_sums(cast_to(amounts, dtype), cells, count * count), sizes_of([count, count]))


@tensor_op("DynamicPartition")
def dynamic_partition(data: Any, partitions: Any, num_partitions: int) -> list[Node]:
    """For each number below `num_partitions`, the rows that have it."""
    numbers = below(node_of(partitions), num_partitions, "a partition")
    return [ops.boolean_mask(data, ops.equal(numbers, number)) for number in range(num_partitions)]


def _places(indices: Any, sizes: Node) -> Node:
    """For each row of indices into an array of these sizes, the positions in its flattened form."""
    return ops.gather_nd(ops.reshape(ops.range(ops.reduce_prod(sizes)), sizes_of(sizes)), indices)


@tensor_op("ScatterNd")
def scatter_nd(indices: Any, updates: Any, shape: Any) -> Node:
    """Zeros of `shape`, with `updates` added at `indices`."""
    sizes = cast_to(shape, int32)
    return ops.reshape(_sums(node_of(updates), _places(indices, sizes), ops.reduce_prod(sizes)), sizes_of(sizes))


@tensor_op("SparseToDense")
def sparse_to_dense(
    sparse_indices: Any, output_shape: Any, sparse_values: Any, default_value: Any = 0, validate_indices: bool = True
) -> Node:
    """`default_value` in `output_shape`, but for `sparse_values` at the indices."""
    values, sizes = node_of(sparse_values), cast_to(output_shape, int32)
    places = _places(ops.reshape(sparse_indices, [-1, *(sizes.shape or ())]), sizes)
    if validate_indices:
        places = checked(places, places[1:] > places[:-1], message="the indices must be distinct and in order")
    background = ops.fill([ops.reduce_prod(sizes)], node_of(default_value, values.dtype))
    dense = grouping.with_rows(background, ops.broadcasting.broadcast_like(values, places), places)
    return ops.reshape(dense, sizes_of(sizes))


@tensor_op("InvertPermutation")
def invert_permutation(x: Any) -> Node:
    """The order that undoes the order x."""
    order = grouping.argsort(x := node_of(x))
    is_whole = ops.equal(cast_to(ops.gather(x, order), int32), ops.range(ops.size(x)))
    return cast_to(checked(order, is_whole, message="a permutation has each of 0, 1, 2, ... once"), x.dtype)


@tensor_op("ListDiff", then="index_dtype")
def setdiff1d(x: Any, y: Any) -> tuple[Node, Node]:
    """The elements of the vector x that are not in y, and their positions."""
    is_new = ~ops.reduce_any(ops.equal(ops.expand_dims(x, 1), ops.expand_dims(y, 0)), 1)
    return ops.boolean_mask(x, is_new), ops.boolean_mask(ops.range(ops.size(x)), is_new)


__all__ = [
    "Unique", "UniqueWithCounts", "argsort", "bincount", "confusion_matrix", "dynamic_partition", "invert_permutation",
    "scatter_add", "scatter_nd", "scatter_sub", "scatter_update", "segment_mean", "segment_sum", "setdiff1d", "sort",
    "sparse_to_dense", "unique", "unique_with_counts", "unsorted_segment_mean", "unsorted_segment_sum",
]  # fmt: skip
