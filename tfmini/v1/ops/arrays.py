"""Reshaping, joining, slicing and picking."""

import builtins
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node, is_node
from tfmini.graph.dtypes import float32, int32
from tfmini.graph.shapes import axis_of, same
from tfmini.ops.joining import with_length
from tfmini.ops.shaping import length
from tfmini.v1.framework.dtypes import numpy_dtype
from tfmini.v1.framework.layer import outline
from tfmini.v1.framework.shapes import static_shape
from tfmini.v1.framework.wrapping import (
    Function,
    cast_to,
    fixed,
    known_value,
    named_after,
    node_of,
    same_as,
    sizes_of,
    tensor_op,
)
from tfmini.v1.ops import checks
from tfmini.v1.ops.slices import keeping_slices

identity = keeping_slices(same_as("Identity", ops.identity, "input", lambda x: ops.identity(node_of(x))))
stop_gradient = same_as("StopGradient", ops.stop_gradient, "input")
gather_nd = same_as("GatherNd", ops.gather_nd, "params indices")
where_v2 = same_as("SelectV2", ops.where, "condition x y")


def _measure(kind: str, measure: Function) -> Function:
    def function(input: Any, name: Any = None, out_type: Any = int32) -> Node:
        return cast_to(measure(input), out_type)

    return tensor_op(kind)(named_after(measure, function))


shape, size, rank = _measure("Shape", ops.shape), _measure("Size", ops.size), same_as("Rank", ops.rank, "input")


@tensor_op("Reshape")
def reshape(tensor: Any, shape: Any) -> Node:
    """The elements in another shape. One dimension may be -1, to be worked out."""
    return ops.reshape(tensor, sizes_of(shape))


@tensor_op("EnsureShape")
def ensure_shape(x: Node, shape: Any) -> Node:
    """x, which must have `shape` in every run."""
    return checks.ensure_shape(x, shape=static_shape(shape))


@tensor_op("BroadcastTo")
def broadcast_to(input: Any, shape: Any) -> Node:
    """The input repeated until it has `shape`."""
    return ops.broadcast_to(input, sizes_of(shape))


@tensor_op("transpose")
def transpose(a: Any, perm: Any = None) -> Node:
    """a with its axes reversed, or in the order `perm`."""
    return ops.transpose(a, fixed(perm, "order of axes"))


@tensor_op("ExpandDims")
def expand_dims(input: Any, axis: Any) -> Node:
    """The input with a new dimension of size 1 at `axis`."""
    return ops.expand_dims(input, fixed(axis))


@tensor_op("Squeeze")
def squeeze(input: Any, axis: Any = None) -> Node:
    """The input without its dimensions of size 1: all of them, or those at `axis`."""
    return ops.squeeze(input, None if axis in ([], ()) else axis)


@tensor_op("concat")
def concat(values: Any, axis: Any) -> Node:
    """The values joined end to end along `axis`."""
    if isinstance(values, int):  # the order before TensorFlow 1.0
        values, axis = axis, values
    return ops.concat([values] if is_node(values) else list(values), fixed(axis))


@tensor_op("stack")
def stack(values: Any, axis: int = 0) -> Node:
    """Values of one shape, side by side along a new axis."""
    return ops.identity(values) if is_node(values) and axis == 0 else ops.stack(list(values), axis)


@tensor_op("unstack")
def unstack(value: Any, num: int | None = None, axis: int = 0) -> list[Node]:
    """The slices along `axis`."""
    return ops.unstack(value, num, axis)


@tensor_op("split")
def split(value: Any, num_or_size_splits: Any, axis: Any = 0, num: Any = None) -> list[Node]:
    """The value cut along `axis` into a number of equal pieces, or into pieces of given sizes."""
    if isinstance(value, int):  # the order before TensorFlow 1.0
        value, axis = axis, value
    return ops.split(value, fixed(num_or_size_splits, "sizes of the pieces"), fixed(axis))


@tensor_op("Tile")
def tile(input: Any, multiples: Any) -> Node:
    """The input repeated as a whole, `multiples[i]` times along axis i."""
    return ops.tile(input, sizes_of(multiples))


@tensor_op("Pad")
def pad(tensor: Any, paddings: Any, mode: str = "CONSTANT", name: Any = None, constant_values: Any = 0) -> Node:
    """The tensor with margins of `paddings[i] = [before, after]` along axis i."""
    return ops.pad(tensor, fixed(paddings, "paddings"), mode.lower(), constant_values)


@tensor_op("ReverseV2")
def reverse(tensor: Any, axis: Any) -> Node:
    """The tensor backwards along the axes in `axis`."""
    return ops.reverse(tensor, fixed(axis))


@tensor_op("ReverseSequence")
def reverse_sequence(input: Any, seq_lengths: Any, seq_axis: int, batch_axis: int | None = None) -> Node:
    """Each sequence with its first `seq_lengths[i]` steps backwards, and the rest as they are."""
    x, lengths = node_of(input), ops.expand_dims(cast_to(seq_lengths, int32), 1)
    if x.shape is None:
        raise ArgumentError(f"reverse_sequence needs to know how many dimensions {x} has")
    first = [axis_of(axis, len(x.shape)) for axis in (batch_axis or 0, seq_axis)]
    order = [*first, *(axis for axis in range(len(x.shape)) if axis not in first)]
    rows, steps = (ops.range(length(x, axis)) for axis in first)
    lengths = checks.below(with_length(lengths, length(x, first[0]), 0), ops.size(steps) + 1, "a sequence's length")
    places = ops.where(steps[None] < lengths, lengths - 1 - steps[None], steps[None])
    y = ops.transpose(ops.transpose(x, order)[rows[:, None], places], list(map(order.index, range(len(order)))))
    y.shape = x.shape
    return y


def _each(values: Any, count: int | None = None) -> list[Any]:
    """A vector's elements, as numbers where they are known."""
    known = known_value(values)
    return known if known is not None else ops.unstack(values, count) if is_node(values) else list(values)


def _stop(x: Node, axis: int, start: Any, count: Any) -> Any:
    """Where a slice ends along one axis: a number if it surely lies inside, and else a node that checks it."""
    length: Any = x.shape and x.shape[axis]
    is_known = all(isinstance(number, int) for number in (start, count, length))
    if (start, count) == (0, -1) or (is_known and 0 <= start <= length and -1 <= count <= length - start):
        return None if count == -1 else start + count
    length, start, count = ops.shape(x)[axis], cast_to(start, int32), cast_to(count, int32)
    stop = ops.where(ops.equal(count, -1), length, start + count)
    return checks.checked(stop, (start >= 0) & (start <= stop) & (stop <= length), message="the slice leaves its input")


@tensor_op("Slice")
def slice(input_: Any, begin: Any, size: Any) -> Node:
    """The block of `size` elements from `begin` on, which must lie inside. A size of -1 takes all that is left."""
    x = node_of(input_)
    starts, counts = (_each(part, None if x.shape is None else len(x.shape)) for part in (begin, size))
    same(x.shape, (None,) * len(starts))
    stops = [_stop(x, axis, *block) for axis, block in enumerate(zip(starts, counts, strict=True))]
    block = x[tuple(map(builtins.slice, starts, stops))]
    block.shape = same(block.shape, tuple(None if is_node(count) or count < 0 else count for count in counts))
    return block


@tensor_op("StridedSlice", then="begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask var")
def strided_slice(input_: Any, begin: Any, end: Any, strides: Any = None) -> Node:
    """`input_[begin[0]:end[0]:strides[0], ...]`"""
    parts = [_each(part) for part in (begin, end, strides) if part is not None]
    return node_of(input_)[tuple(map(builtins.slice, *parts))]


@tensor_op("GatherV2")
def gather(params: Any, indices: Any, validate_indices: Any = None, name: Any = None, axis: Any = 0) -> Node:
    """The rows at `indices`, or the slices along another `axis`."""
    return ops.gather(params, indices, axis=fixed(axis) or 0)


@tensor_op("boolean_mask")
def boolean_mask(tensor: Any, mask: Any, name: Any = None, axis: Any = None) -> Node:
    """The rows where `mask` is true."""
    return ops.boolean_mask(tensor, cast_to(mask, "bool"), axis=fixed(axis) or 0)


@tensor_op("Select")
def where(condition: Any, x: Any = None, y: Any = None) -> Node:
    """x where the condition holds, and y elsewhere; a vector picks whole rows. Alone, where the condition holds."""
    if x is None and y is None:
        return ops.argwhere(cast_to(condition, "bool"))
    dtype = next((item.dtype for item in (x, y) if is_node(item)), None)
    condition, x = node_of(condition), node_of(x, dtype)
    y = node_of(y, x.dtype)
    like = y if x.shape == () else x
    if None in (condition.shape, like.shape) or 0 < len(condition.shape or ()) < len(like.shape or ()):
        condition = checks.with_rank_of(condition, like)
    return ops.where(condition, x, y)


def _against_range(numbers: Node, count: Any) -> tuple[Node, Node]:
    """Each number on an axis of its own, and 0 to count − 1 along that axis."""
    column, places = ops.expand_dims(numbers, -1), ops.range(count, dtype=numbers.dtype)
    # A row, and not a vector, so that this is not taken for the mistake of a vector against a column.
    if numbers.shape is None:
        return column, ops.reshape(places, ops.concat([ops.ones_like(ops.shape(numbers)), [-1]]))
    return column, ops.expand_dims(places, 0) if numbers.shape else places


@tensor_op("one_hot")
def one_hot(
    indices: Any, depth: Any, on_value: Any = None, off_value: Any = None, axis: int | None = None, dtype: Any = None
) -> Node:
    """For each index, `depth` zeros with a 1 at that position. An index outside that range has no 1."""
    indices, depth = node_of(indices), known_value(depth) or depth
    indices = indices if indices.dtype.kind != "f" and indices.dtype.itemsize > 2 else ops.cast(indices, int32)
    hits = ops.equal(*_against_range(indices, depth))
    if axis not in (None, -1):
        if hits.shape is None:
            raise ArgumentError(f"one_hot along axis {axis} needs to know how many dimensions {indices} has")
        order = list(range(len(hits.shape)))
        order.insert(axis_of(axis, len(order)), order.pop())
        hits = ops.transpose(hits, order)
    given = next((node_of(value) for value in (on_value, off_value) if value is not None), None)
    dtype = numpy_dtype(dtype) if dtype is not None else float32 if given is None else given.dtype
    if given is None:
        outline("OneHot", indices, rows := ops.cast(hits, dtype))
        return rows
    on, off = 1 if on_value is None else on_value, 0 if off_value is None else off_value
    return ops.where(hits, node_of(on, dtype), node_of(off, dtype))


@tensor_op("meshgrid")
def meshgrid(*args: Any, indexing: str = "xy") -> list[Node]:
    """Each vector broadcast over the grid that they span; with "xy", the first runs along the columns."""
    if indexing not in ("xy", "ij"):
        raise ArgumentError.unknown("indexing", indexing, ["xy", "ij"])
    axes = [1, 0, *range(2, len(args))] if indexing == "xy" and len(args) > 1 else range(len(args))
    shapes = [[-1 if at == axis else 1 for at in range(len(args))] for axis in axes]
    lines = map(ops.reshape, args, shapes)
    return [ops.broadcast_to(line, sizes_of([ops.size(args[axis]) for axis in axes])) for line in lines]


@tensor_op("SequenceMask")
def sequence_mask(lengths: Any, maxlen: Any = None, dtype: Any = "bool") -> Node:
    """For each length, a row that is true in so many places and then false."""
    lengths = ops.cast(lengths, int32)
    return cast_to(ops.greater(*_against_range(lengths, ops.reduce_max(lengths) if maxlen is None else maxlen)), dtype)


pack, unpack, select, reverse_v2 = stack, unstack, where, reverse


__all__ = [
    "boolean_mask", "broadcast_to", "concat", "ensure_shape", "expand_dims", "gather", "gather_nd", "identity",
    "meshgrid", "one_hot", "pack", "pad", "rank", "reshape", "reverse", "reverse_sequence", "reverse_v2", "select",
    "sequence_mask", "shape", "size", "slice", "split", "squeeze", "stack", "stop_gradient", "strided_slice", "tile",
    "transpose", "unpack", "unstack", "where", "where_v2",
]  # fmt: skip
