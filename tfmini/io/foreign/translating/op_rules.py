"""The rules for plain ops that compute new values."""

from typing import Any

import numpy as np

from tfmini import layers as L
from tfmini import ops
from tfmini.graph import Node
from tfmini.graph.dtypes import bool_, int32, int64
from tfmini.io.foreign.trace import BATCH, Step
from tfmini.io.foreign.translating.builder import Builder, rule
from tfmini.io.foreign.translating.permuted import Permuted, as_dtype
from tfmini.ops.tokens import token_ids


@rule("elementwise")
def _elementwise(builder: Builder, step: Step, *operands: Any) -> Permuted:
    """All operands take the order of one of them, so a skip connection needs no transposition."""
    op, rank = step.settings["op"], len(step.output.shape)
    nodes = [one for one in operands if isinstance(one, Permuted)]
    leader = max(nodes, key=lambda one: (one.rank, BATCH in one.shape), default=None)
    order = leader.order if leader and leader.rank == rank else tuple(range(rank))
    if leader and leader.columns is not None and all(np.isscalar(one) or one is leader for one in operands):
        columns, values = leader.columns, [leader.node if one is leader else one for one in operands]
    else:
        columns, values = None, [_aligned(builder.sizes(one), order) for one in operands]
    condition = [as_dtype(values.pop(0), bool_)] if op is ops.where else []
    dtype = _common_dtype(builder, values, step.output.dtype)
    return Permuted(op(*condition, *(as_dtype(one, dtype) for one in values)), order, columns)


def _common_dtype(builder: Builder, values: list[Any], result: np.dtype) -> np.dtype:
    """Other libraries mix floats, integers and booleans, which tfmini never does."""
    kinds = {np.result_type(getattr(one, "dtype", one)).kind for one in values}
    if "f" in kinds or result.kind == "f":
        return builder.dtype
    if result.kind == "b":
        return bool_ if kinds == {"b"} else int64
    return next((one.dtype for one in values if isinstance(one, Node) and one.dtype.kind == "i"), int64)


def _aligned(x: Any, order: tuple[int, ...]) -> Any:
    """x for broadcasting with a node that has this order. Leading axes of 1 are left out."""
    if np.isscalar(x) or isinstance(x, Node) or not x.shape:
        return x.node if isinstance(x, Permuted) else x
    missing = len(order) - len(x.shape)
    if not isinstance(x, Permuted):
        array = x[(None,) * missing].transpose(order)
        leading = next((at for at, dim in enumerate(array.shape) if dim != 1), array.ndim)
        return array.reshape(array.shape[leading:])
    node = x.in_order([axis - missing for axis in order if axis >= missing])
    added = [at for at, axis in enumerate(order) if axis < missing]
    return node if added == [*range(missing)] else ops.expand_dims(node, added)


@rule("scale")
def _scale(builder: Builder, step: Step, x: Permuted) -> Permuted:
    offset, spread = (_aligned(np.asarray(step.settings[key], builder.dtype), x.order) for key in ("offset", "spread"))
    node = as_dtype(x.unshuffled, builder.dtype)
    return Permuted((node - offset if np.any(offset) else node) / spread, x.order)


@rule("identity")
def _identity(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return x


@rule("detach")
def _detach(builder: Builder, step: Step, x: Permuted) -> Permuted:
    return x.holding(ops.stop_gradient(x.node))


@rule("cast")
def _cast(builder: Builder, step: Step, x: Permuted) -> Permuted:
    dtype = builder.dtype_for(step.output.dtype)
    return x.holding(as_dtype(x.node, int32 if dtype.kind != "b" and dtype.itemsize <= 2 else dtype))


@rule("matmul")
def _matmul(builder: Builder, step: Step, a: Permuted, b: Permuted) -> Permuted:
    """A vector is a matrix of one row or column."""
    left, right = a.in_order(), b.in_order()
    if b.rank == 1:
        return Permuted.plain(ops.reduce_sum(left * right, -1))
    return Permuted.plain(left @ right if a.rank > 1 else (left[None] @ right)[..., 0, :])


@rule("reduce")
def _reduce(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """Over all of an image whose channels are last, a mean or a maximum is a global pooling."""
    op, keepdims, given = step.settings["op"], step.settings["keepdims"], step.settings["axis"]
    axes = range(x.rank) if given is None else np.ravel(given).tolist()
    own_axes, order = sorted(map(x.axis, axes)), x.order if keepdims else x.without(axes)
    node = as_dtype(x.unshuffled, int64) if x.node.dtype == bool_ and op is ops.reduce_sum else x.unshuffled
    poolings = {ops.reduce_mean: L.GlobalAveragePooling2D, ops.reduce_max: L.GlobalMaxPooling2D}
    if op in poolings and x.rank == 4 and own_axes == [1, 2] and x.shape[x.order[0]] == BATCH:
        return Permuted(poolings[op]("channels_last", keepdims)(node), order)
    return Permuted(op(node, own_axes, keepdims), order)


@rule("resampling")
def _resampling(builder: Builder, step: Step, x: Permuted) -> Permuted:
    """Along each axis after the channels, the new values are weighted sums of the old ones."""
    for axis, matrix in enumerate(step.settings["matrices"], 2):
        order = x.with_last(axis)
        x = Permuted(x.in_order(order) @ matrix.astype(builder.dtype), order, shape=x.shape)
    return x


@rule("function")
def _function(builder: Builder, step: Step, *inputs: Permuted) -> Permuted:
    """Any other op, on nodes that have the source's own order."""
    return Permuted.plain(step.settings["function"](*(one.in_order() for one in inputs)))


@rule("one_hot")
def _one_hot(builder: Builder, step: Step, x: Permuted) -> Permuted:
    depth = step.settings["depth"]
    return Permuted(ops.one_hot(token_ids(x.unshuffled, count=depth), depth, builder.dtype), (*x.order, x.rank))


# New tensors whose shapes follow the inputs'. All others are constants.


@rule("noise")
def _noise(builder: Builder, step: Step) -> Permuted:
    return Permuted.plain(step.settings["op"](builder.sizes([*step.output.shape]), dtype=builder.dtype))


@rule("fill")
def _fill(builder: Builder, step: Step) -> Permuted:
    shape, dtype = builder.sizes([*step.output.shape]), builder.dtype_for(step.output.dtype)
    return Permuted.plain(ops.broadcast_to(ops.constant(step.settings["value"], dtype), shape))


@rule("sizes")
def _sizes(builder: Builder, step: Step) -> Permuted:
    sizes = builder.sizes(step.settings["value"])
    return Permuted.plain(ops.cast(ops.stack(sizes) if isinstance(sizes, list) else sizes, int))


@rule("range")
def _range(builder: Builder, step: Step) -> Permuted:
    numbers = ops.range(*builder.sizes(step.settings["ends"]))
    return Permuted.plain(as_dtype(numbers, builder.dtype_for(step.output.dtype)))
