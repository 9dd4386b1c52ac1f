"""Reshaping, joining, slicing and picking."""

import builtins
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node, is_node
from tfmini.graph.dtypes import float32, int32
from tfmini.graph.shapes import axis_of, same
from tfmini.v1.framework.dtypes import numpy_dtype
from tfmini.v1.framework.shapes import static_shape
from tfmini.v1.framework.wrapping import Function, fixed, known_value, node_of, same_as, sizes_of, tensor_op

identity = same_as("Identity", lambda x: ops.identity(node_of(x)), "input")
stop_gradient = same_as("StopGradient", ops.stop_gradient, "input")
gather_nd = same_as("GatherNd", ops.gather_nd, "params indices")
where_v2 = same_as("SelectV2", ops.where, "condition x y")


def _measure(kind: str, measure: Function) -> Function:
    def function(input: Any, *, out_type: Any = int32) -> Node:
        result = measure(input)
        return result if numpy_dtype(out_type) == result.dtype else ops.cast(result, numpy_dtype(out_type))

    function.__name__, function.__doc__ = measure.__name__, measure.__doc__
    return tensor_op(kind)(function)


shape, size, rank = _measure("Shape", ops.shape), _measure("Size", ops.size), _measure("Rank", ops.rank)


@tensor_op("Reshape")
def reshape(tensor: Any, shape: Any) -> Node:
    """The elements in another shape. One dimension may be -1, to be worked out."""
    return ops.reshape(tensor, sizes_of(shape))


@tensor_op("EnsureShape")
def ensure_shape(x: Node, shape: Any) -> Node:
    """x, with more known of its shape."""
    return ops.reshape(x, [-1 if dim is None else dim for dim in same(x.shape, static_shape(shape)) or ()])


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


def _listed(values: Any) -> list[Any]:
    return [values] if is_node(values) else list(values)


@tensor_op("concat")
def concat(values: Any, axis: Any) -> Node:
    """The values joined end to end along `axis`."""
    if isinstance(values, int):  # the order before TensorFlow 1.0
        values, axis = axis, values
    return ops.concat(_listed(values), fixed(axis))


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
def pad(tensor: Any, paddings: Any, mode: str = "CONSTANT", *, constant_values: Any = 0) -> Node:
    """The tensor with margins of `paddings[i] = [before, after]` along axis i."""
    return ops.pad(tensor, fixed(paddings, "paddings"), mode.lower(), constant_values)


@tensor_op("ReverseV2")
def reverse(tensor: Any, axis: Any) -> Node:
    """The tensor backwards along the axes in `axis`."""
    return ops.reverse(tensor, fixed(axis))


def _each(values: Any) -> list[Any]:
    """A vector's elements, as numbers where they are known."""
    known = known_value(values)
    return list(values) if known is None else known


@tensor_op("Slice")
def slice(input_: Any, begin: Any, size: Any) -> Node:
    """The block of `size` elements from `begin` on. A size of -1 takes all that is left."""
    ends = zip(_each(begin), _each(size), strict=True)
    key = [
        builtins.slice(start, None if not is_node(count) and count == -1 else start + count) for start, count in ends
    ]
    return node_of(input_)[tuple(key)]


@tensor_op("StridedSlice")
def strided_slice(input_: Any, begin: Any, end: Any, strides: Any = None) -> Node:
    """`input_[begin[0]:end[0]:strides[0], ...]`"""
    parts = [_each(part) for part in (begin, end, strides) if part is not None]
    return node_of(input_)[tuple(map(builtins.slice, *parts))]


@tensor_op("GatherV2")
def gather(params: Any, indices: Any, validate_indices: Any = None, *, axis: Any = 0) -> Node:
    """The rows at `indices`, or the slices along another `axis`."""
    return ops.gather(params, indices, axis=fixed(axis) or 0)


@tensor_op("boolean_mask")
def boolean_mask(tensor: Any, mask: Any, *, axis: Any = None) -> Node:
    """The rows where `mask` is true."""
    return ops.boolean_mask(tensor, mask, axis=fixed(axis) or 0)


@tensor_op("Select")
def where(condition: Any, x: Any = None, y: Any = None) -> Node:
    """x where the condition holds, and y elsewhere; a vector picks whole rows. Alone, where the condition holds."""
    if x is None and y is None:
        return ops.argwhere(condition)
    dtype = next((item.dtype for item in (x, y) if is_node(item)), None)
    condition, x = node_of(condition), node_of(x, dtype)
    y = node_of(y, x.dtype)
    ranks = [len(item.shape) for item in (x, y) if item.shape] if len(condition.shape or ()) == 1 else []
    if max(ranks, default=1) > 1:
        condition = ops.expand_dims(condition, range(1, max(ranks)))
    return ops.where(condition, x, y)


@tensor_op("one_hot")
def one_hot(
    indices: Any, depth: Any, on_value: Any = None, off_value: Any = None, axis: int | None = None, dtype: Any = None
) -> Node:
    """For each index, `depth` zeros with a 1 at that position. An index outside that range has no 1."""
    indices, depth = node_of(indices), known_value(depth) or depth
    indices = indices if indices.dtype.kind != "f" and indices.dtype.itemsize > 2 else ops.cast(indices, int32)
    hits = ops.equal(ops.expand_dims(indices, -1), ops.expand_dims(ops.range(depth, dtype=indices.dtype), 0))
    hits = hits[0] if indices.shape == () else hits
    if axis not in (None, -1):
        rank = len(hits.shape) if hits.shape is not None else None
        if rank is None:
            raise ArgumentError(f"one_hot along axis {axis} needs to know how many dimensions {indices} has")
        order = list(range(rank))
        order.insert(axis_of(axis, rank), order.pop())
        hits = ops.transpose(hits, order)
    given = next((node_of(value) for value in (on_value, off_value) if value is not None), None)
    dtype = numpy_dtype(dtype) if dtype is not None else float32 if given is None else given.dtype
    if given is None:
        return ops.cast(hits, dtype)
    on, off = 1 if on_value is None else on_value, 0 if off_value is None else off_value
    return ops.where(hits, node_of(on, dtype), node_of(off, dtype))


@tensor_op("meshgrid")
def meshgrid(*args: Any, indexing: str = "xy") -> list[Node]:
    """Each vector stretched over the grid that they span; with "xy", the first runs along the columns."""
    axes = [1, 0, *range(2, len(args))] if indexing == "xy" and len(args) > 1 else range(len(args))
    lines = [
        ops.reshape(x, [-1 if at == axis else 1 for at in range(len(args))]) for x, axis in zip(args, axes, strict=True)
    ]
    return [ops.broadcast_to(line, sizes_of([ops.size(args[axis]) for axis in axes])) for line in lines]


@tensor_op("SequenceMask")
def sequence_mask(lengths: Any, maxlen: Any = None, dtype: Any = "bool") -> Node:
    """For each length, a row that is true in so many places and then false."""
    lengths = ops.cast(lengths, int32)
    places = ops.range(ops.reduce_max(lengths) if maxlen is None else maxlen, dtype=int32)
    mask = ops.expand_dims(places, 0) < ops.expand_dims(lengths, -1)
    return ops.cast(mask[0] if lengths.shape == () else mask, numpy_dtype(dtype))


pack, unpack, select, reverse_v2 = stack, unstack, where, reverse


__all__ = [
    "boolean_mask", "broadcast_to", "concat", "ensure_shape", "expand_dims", "gather", "gather_nd", "identity",
    "meshgrid", "one_hot", "pack", "pad", "rank", "reshape", "reverse", "reverse_v2", "select", "sequence_mask",
    "shape", "size", "slice", "split", "squeeze", "stack", "stop_gradient", "strided_slice", "tile", "transpose",
    "unpack", "unstack", "where", "where_v2",
]  # fmt: skip
