"""The ONNX forms of the built-in ops that are neither one operator nor a forward that can be followed.

A form takes the builder, then the op's inputs and attributes. `tf.op(onnx=form)` gives one to an op of your own.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import UnsupportedError
from tfmini.graph import OPS, Node, Op, keys
from tfmini.graph.dtypes import float64, int32, int64
from tfmini.io.onnx_export import sliding_forms  # noqa: F401 (those of convolution and pooling)
from tfmini.io.onnx_export.builder import OnnxBuilder, OnnxValue
from tfmini.io.onnx_export.single_ops import expanded
from tfmini.io.onnx_export.workarounds import Form, expm1, log1p
from tfmini.ops import corners, grouping

Axes = tuple[int, ...] | None
_END = 2**62  # beyond the end of any axis


def form_of(op: Op) -> Callable[[Form], Form]:
    def attach(form: Form) -> Form:
        op.onnx = form
        return form

    return attach


# Element by element

ops.expm1.onnx, ops.log1p.onnx = expm1, log1p
ops.relu6.onnx = lambda g, z: g.Clip(z, 0, 6)
corners.step.onnx = lambda g, x: g.Ceil(g.Clip(x, 0, 1))  # unlike x > 0, this keeps a NaN


@form_of(OPS["cast"])
def _cast(g: OnnxBuilder, x: OnnxValue, dtype: np.dtype) -> OnnxValue:
    if x.dtype.kind != "f" or dtype.kind == "f":
        return x
    return g.checked(x, g.IsNaN(x) if dtype.kind == "b" else ~(abs(x) < math.inf), f"{dtype} has no such number")


@form_of(ops.mod)
def _mod(g: OnnxBuilder, a: OnnxValue, b: OnnxValue) -> OnnxValue:
    """With the divisor's sign. For floats, ONNX gives only the dividend's."""
    if a.dtype.kind != "f":
        return g.Mod(a, _divisor(g, b))
    rest = g.Mod(a, b, fmod=1)
    return g.Where(g.Sign(rest) * g.Sign(b) < 0, rest + b, rest)


def _divisor(g: OnnxBuilder, b: OnnxValue) -> OnnxValue:
    """With 1 for −1, since the lowest integer divided by −1 would kill the process."""
    if b.dtype.kind == "u":
        raise UnsupportedError("ONNX Runtime cannot divide uint64; convert it with tf.cast")
    return g.Where(b.equals(-1), 1, g.checked(b, b.equals(0), "an integer cannot be divided by zero"))


@form_of(ops.floordiv)
def _floordiv(g: OnnxBuilder, a: OnnxValue, b: OnnxValue) -> OnnxValue:
    """ONNX rounds a quotient towards 0, which is one too much where it is negative and leaves a remainder."""
    if a.dtype.kind == "f":
        rest = g.Mod(a, b, fmod=1)
        quotient = g.Where(b.equals(0), a / b, g.Round((a - rest) / b))
    else:
        quotient = a / _divisor(g, b)
        quotient = g.Where(b.equals(-1), -quotient, quotient)
        rest = a - quotient * b
    return quotient - (((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0))).to(a.dtype)


@form_of(ops.pow)
def _pow(g: OnnxBuilder, x: OnnxValue, p: OnnxValue) -> OnnxValue:
    if x.dtype.kind == "f":
        return g.Pow(x, p)
    power = g.Pow(x.to(float64), g.checked(p, p < 0, "an integer has no negative powers").to(float64))
    return _whole(g, power, abs(power))


def _whole(g: OnnxBuilder, x: OnnxValue, bound: OnnxValue) -> OnnxValue:
    """ONNX Runtime works out powers, sums and products of integers in float64, which is exact only so far."""
    return g.checked(x.to(int64), bound >= 2**53, "ONNX cannot compute this with integers of 2^53 or more")


# Reductions


def _reduced(operator: str, g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    if axis == ():
        return x
    return getattr(g, operator)(x, *([] if axis is None else [axis]), keepdims=int(keepdims))


_sum = partial(_reduced, "ReduceSum")


def _in_float64(x: OnnxValue) -> OnnxValue:
    """Long sums and products of float32 go astray."""
    return x.to(float64) if x.dtype.kind == "f" else x


def _combined(operator: str, g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    """A sum or a product."""
    wide = x.to(float64)
    result = _reduced(operator, g, wide, axis, keepdims)
    return result if x.dtype.kind == "f" else _whole(g, result, _reduced(operator, g, abs(wide), axis, keepdims))


@form_of(OPS["size"])
def _size(g: OnnxBuilder, x: OnnxValue, axis: Axes) -> OnnxValue:
    return g.Size(x) if axis is None else g.ReduceProd(g.Gather(g.Shape(x), axis), keepdims=0)


@form_of(OPS["reduce_mean"])
def _mean(g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    total, count = _combined("ReduceSum", g, x, axis, keepdims), _size(g, x, axis)
    return total / (count.to(float64) if x.dtype.kind == "f" else _divisor(g, count))


def _extreme(operator: str, g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    """ONNX Runtime may pass over a NaN."""
    result = _reduced(operator, g, x, axis, keepdims)
    return g.Where(_any(g, g.IsNaN(x), axis, keepdims), math.nan, result) if x.dtype.kind == "f" else result


OPS["reduce_max"].onnx = partial(_extreme, "ReduceMax")
OPS["reduce_min"].onnx = partial(_extreme, "ReduceMin")
OPS["reduce_sum"].onnx = partial(_combined, "ReduceSum")
OPS["reduce_prod"].onnx = partial(_combined, "ReduceProd")
OPS["reduce_all"].onnx = lambda g, x, **attrs: ~_any(g, ~x, **attrs)


@form_of(OPS["reduce_any"])
def _any(g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    return _sum(g, x.to(int64), axis, keepdims) > 0


def _position(operator: str, g: OnnxBuilder, x: OnnxValue, axis: int) -> OnnxValue:
    """Of the largest or the smallest element, or of the first NaN."""
    found = getattr(g, operator)(x.to(int32) if x.dtype.kind == "b" else x, axis=axis, keepdims=0)
    if x.dtype.kind != "f":
        return found
    is_nan = g.IsNaN(x)
    return g.Where(_any(g, is_nan, (axis,), False), g.ArgMax(is_nan.to(int32), axis=axis, keepdims=0), found)


OPS["argmax"].onnx, OPS["argmin"].onnx = partial(_position, "ArgMax"), partial(_position, "ArgMin")


@form_of(OPS["squeeze"])
def _squeeze(g: OnnxBuilder, x: OnnxValue, axis: Axes) -> OnnxValue:
    return x if axis == () else g.Squeeze(x, *([] if axis is None else [axis]))


@form_of(OPS["reduce_logsumexp"])
def _logsumexp(g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    largest = _reduced("ReduceMax", g, x, axis, True)
    shift = g.Where(abs(largest) < math.inf, largest, 0)
    result = shift + g.Log(_sum(g, _in_float64(g.Exp(x - shift)), axis, True).to(x.dtype))
    return result if keepdims else _squeeze(g, result, axis)


@form_of(OPS["norm"])
def _norm(g: OnnxBuilder, x: OnnxValue, axis: Axes, keepdims: bool) -> OnnxValue:
    """In units of the largest element, so that no square overflows."""
    x = x.to(float64)
    largest = _reduced("ReduceMax", g, abs(x), axis, True)
    unit = g.Where((largest > 0) & (largest < math.inf), largest, 1)
    result = unit * g.Sqrt(_sum(g, g.Pow(x / unit, 2), axis, True))
    return result if keepdims else _squeeze(g, result, axis)


@form_of(OPS["sum_like"])
def _sum_like(g: OnnxBuilder, x: OnnxValue, like: OnnxValue) -> OnnxValue:
    """Sum over the axes on which the two shapes differ in the run."""
    if not x.rank:
        return x
    wanted = g.Concat([1] * (x.rank - like.rank), g.Shape(like), axis=0)
    axes = g.Reshape(g.NonZero(~g.Shape(x).equals(wanted)), [-1])
    return g.Reshape(g.ReduceSum(_in_float64(x), axes, noop_with_empty_axes=1), g.Shape(like))


@form_of(OPS["cumsum"])
def _cumsum(g: OnnxBuilder, x: OnnxValue, axis: int, exclusive: bool, reverse: bool) -> OnnxValue:
    return g.CumSum(_in_float64(x), np.array(axis), exclusive=int(exclusive), reverse=int(reverse))


@form_of(OPS["softmax_cross_entropy"])
def _softmax_cross_entropy(g: OnnxBuilder, labels: OnnxValue, logits: OnnxValue, axis: int) -> OnnxValue:
    log_p = g.LogSoftmax(logits, axis=axis)
    return -_sum(g, labels * g.Where(labels.equals(0) & g.IsInf(log_p), 0, log_p), (axis,), False)


@form_of(OPS["sparse_softmax_cross_entropy"])
def _sparse_cross_entropy(g: OnnxBuilder, labels: OnnxValue, logits: OnnxValue) -> OnnxValue:
    places = g.Unsqueeze(_in_range(g, labels, _length(g, logits, -1)), [-1])
    return -g.Squeeze(g.GatherElements(g.LogSoftmax(logits, axis=-1), places, axis=-1), [-1])


# Matrices


@form_of(ops.matrix_transpose)
def _swapped(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    rank = 2 if x.shape is None else x.rank
    return g.Transpose(x, perm=[*range(rank - 2), rank - 1, rank - 2])


@form_of(ops.matmul)
def _matmul(g: OnnxBuilder, a: OnnxValue, b: OnnxValue, transpose_a: bool, transpose_b: bool) -> OnnxValue:
    return g.MatMul(_swapped(g, a) if transpose_a else a, _swapped(g, b) if transpose_b else b)


def _diagonal(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    """True on the diagonal of a matrix as wide as x."""
    return _one_hot(g, g.Range(0, size := _length(g, x, -1), 1), size)


def _by_elimination(x: Node) -> Node:
    """The determinant: the product of the pivots of Gaussian elimination, with a minus for each swap of rows."""
    if not x.shape or not isinstance(size := x.shape[-1], int):
        raise UnsupportedError("in float64, the size of the matrix must be known")
    product = ops.reduce_prod(x[..., :0, :0], [-2, -1])
    for left in range(size, 0, -1):
        row = ops.argmax(abs(x[..., 0]), -1)
        is_pivot = ops.equal(row[..., None, None], np.arange(left)[:, None])
        top = ops.reduce_sum(ops.where(is_pivot, x, 0), -2, keepdims=True)
        product = product * ops.where(row > 0, -top[..., 0, 0], top[..., 0, 0])
        rest = ops.where(is_pivot, x[..., :1, :], x)[..., 1:, :]
        x = rest[..., 1:] - corners.ratio(rest[..., :1], top[..., :1]) * top[..., 1:]
    return product


ops.matrix_determinant.onnx = lambda g, x: expanded(g, _by_elimination, x) if x.dtype == float64 else g.Det(x)
ops.diag.onnx = lambda g, x: g.Where(_diagonal(g, x), g.Unsqueeze(x, [-1]), 0)
ops.diag_part.onnx = lambda g, x: _sum(g, g.Where(_diagonal(g, x), x, 0), (x.rank - 1,), False)

# Shapes


def _length(g: OnnxBuilder, x: OnnxValue, axis: int) -> OnnxValue:
    return g.Gather(g.Shape(x), np.array(axis))


def _sizes(given: tuple[OnnxValue, ...], known: Any) -> Any:
    return given[0].to(int64) if given else tuple(known)


def _zeros(g: OnnxBuilder, of: OnnxValue, shape: OnnxValue) -> OnnxValue:
    return g.Expand(np.zeros((), of.dtype), shape)


OPS["reshape"].onnx = lambda g, x, *sizes, shape: g.Reshape(x, _sizes(sizes, shape))
OPS["transpose"].onnx = lambda g, x, perm: g.Transpose(x, perm=perm or None)
OPS["expand_dims"].onnx = lambda g, x, axis: g.Unsqueeze(x, axis) if axis else x
OPS["broadcast_to"].onnx = lambda g, x, *sizes, shape: g.Expand(x, _sizes(sizes, shape))
OPS["broadcast_like"].onnx = lambda g, x, like: g.Expand(x, g.Shape(like))
OPS["stack"].onnx = lambda g, *parts, axis: g.Concat(*(g.Unsqueeze(part, [axis]) for part in parts), axis=axis)
OPS["tile"].onnx = lambda g, x, *sizes, multiples: g.Tile(x, _sizes(sizes, multiples))
OPS["check_share"].onnx = OPS["with_mask"].onnx = lambda g, x, *_, **__: x


@form_of(OPS["check_length"])
def _check_length(g: OnnxBuilder, x: OnnxValue, wanted: OnnxValue, axis: int) -> OnnxValue:
    return g.checked(x, ~_length(g, x, axis).equals(wanted.to(int64)), f"the pieces do not fill axis {axis}")


@form_of(OPS["untile"])
def _untile(g: OnnxBuilder, tiles: OnnxValue, like: OnnxValue, *sizes: OnnxValue, multiples: Any) -> OnnxValue:
    grid = g.Concat(g.Unsqueeze(_sizes(sizes, multiples), [1]), g.Unsqueeze(g.Shape(like), [1]), axis=1)
    return _sum(g, g.Reshape(tiles, g.Reshape(grid, [-1])), tuple(range(0, 2 * like.rank, 2)), False)


@form_of(OPS["pad"])
def _pad(g: OnnxBuilder, x: OnnxValue, value: OnnxValue, paddings: Any) -> OnnxValue:
    return g.Pad(x, [margins[side] for side in (0, 1) for margins in paddings], value) if paddings else x


# Indices


def _in_range(g: OnnxBuilder, indices: OnnxValue, size: Any) -> OnnxValue:
    """ONNX would count a negative index from the end."""
    indices = indices.to(int64)
    return g.checked(indices, (indices < 0) | (indices >= size), "an index or a class is out of range")


@form_of(OPS["slice"])
def _slice(g: OnnxBuilder, x: OnnxValue, *indices: OnnxValue, key: keys.Pattern) -> OnnxValue:
    """Axis by axis from the last, so that the earlier ones keep their numbers."""
    parts = list(keys.join(key, [index.to(int64) for index in indices]))
    picks = [place for place, part in enumerate(parts) if isinstance(part, int | OnnxValue)]
    arrays = [part for part in parts if isinstance(part, OnnxValue) and part.rank]
    if len(arrays) > 1 and len(picks) == len(parts):
        common = g.Shape(reduce(g.Add, arrays))
        return g.GatherND(x, g.Concat(*(g.Unsqueeze(g.Expand(one, common), [-1]) for one in parts), axis=-1))
    if len(arrays) > 1 or (arrays and picks[-1] - picks[0] >= len(picks)):
        raise UnsupportedError("it mixes slices with indices on several axes")
    if ... in parts:
        at, used = parts.index(...), sum(part is not None for part in parts) - 1
        parts[at : at + 1] = [slice(None)] * (x.rank - used)
    axis = sum(part is not None for part in parts)
    for part in reversed(parts):
        axis -= part is not None
        if part is None:
            x = g.Unsqueeze(x, [axis])
        elif not isinstance(part, slice):
            x = g.Gather(x, part if isinstance(part, OnnxValue) else np.array(part), axis=axis)
        elif part != slice(None):
            x = _stepped(g, x, part, axis)
    return x


def _stepped(g: OnnxBuilder, x: OnnxValue, part: slice, axis: int) -> OnnxValue:
    """ONNX clamps the ends of a backward slice unlike Python, so x[a:b:-s] is written x[::-1][-1 - a : -1 - b : s]."""
    if isinstance(step := part.step or 1, OnnxValue):
        raise UnsupportedError("its step is a node")

    def position(end: Any, default: int) -> Any:
        if end is None:
            return [default]
        end = end if step > 0 else -1 - end
        return g.Reshape(end, [1]) if isinstance(end, OnnxValue) else [min(max(end, -_END), _END)]

    x = x if step > 0 else g.Slice(x, [-1], [-_END], [axis], [-1])
    return g.Slice(x, position(part.start, 0), position(part.stop, _END), [axis], [min(abs(step), 2**31)])


@form_of(OPS["unslice"])
def _unslice(g: OnnxBuilder, part: OnnxValue, like: OnnxValue, *indices: OnnxValue, key: keys.Pattern) -> OnnxValue:
    """Number the places, slice those numbers, and add each value at its place."""
    numbers = g.Reshape(g.Range(0, g.Size(like), 1), g.Shape(like))
    places = _slice(g, replace(numbers, shape=like.shape), *indices, key=key)
    zeros = _zeros(g, part, g.Reshape(g.Size(like), [1]))
    values = g.Reshape(g.Expand(part, g.Shape(places)), [-1])
    return g.Reshape(g.ScatterElements(zeros, g.Reshape(places, [-1]), values, reduction="add"), g.Shape(like))


def _one_hot(g: OnnxBuilder, classes: OnnxValue, depth: Any) -> OnnxValue:
    return g.Unsqueeze(classes.to(int64), [-1]).equals(g.Range(0, depth, 1))


ops.gather.onnx = lambda g, x, indices, axis: g.Gather(x, _in_range(g, indices, _length(g, x, axis)), axis=axis)
ops.gather_nd.onnx = lambda g, x, indices: g.GatherND(x, _in_range(g, indices, _END))
ops.argwhere.onnx = lambda g, mask: g.Transpose(g.NonZero(mask))
OPS["one_hot"].onnx = lambda g, classes, depth, dtype: _one_hot(g, _in_range(g, classes, depth), depth)
OPS["one_hot_like"].onnx = lambda g, classes, like: _one_hot(g, classes, _length(g, like, -1))
OPS["take_from_rows"].onnx = lambda g, x, places: g.GatherElements(x, places, axis=-1)
OPS["put_in_rows"].onnx = lambda g, part, like, at: g.ScatterElements(_zeros(g, part, g.Shape(like)), at, part, axis=-1)
OPS["top_k"].onnx = lambda g, x, k: g.TopK(x, [k])
grouping.argsort.onnx = lambda g, x, axis: g.TopK(x, g.Gather(g.Shape(x), [axis]), axis=axis, largest=0)


@form_of(ops.boolean_mask)
def _boolean_mask(g: OnnxBuilder, x: OnnxValue, mask: OnnxValue, axis: int) -> OnnxValue:
    axis, count = axis % x.rank, g.Reshape(g.Size(mask), [1])
    merged = g.Concat(g.Shape(x, end=axis), count, g.Shape(x, start=axis + mask.rank), axis=0)
    return g.Compress(g.Reshape(x, merged), g.Reshape(mask, [-1]), axis=axis)


@form_of(grouping.with_rows)
def _with_rows(g: OnnxBuilder, x: OnnxValue, rows: OnnxValue, indices: OnnxValue, **attrs: str) -> OnnxValue:
    return g.ScatterND(x, g.Unsqueeze(_in_range(g, indices, _length(g, x, 0)), [-1]), rows, **attrs)


@form_of(OPS["segment_sum"])
def _segment_sum(g: OnnxBuilder, rows: OnnxValue, ids: OnnxValue, count: int) -> OnnxValue:
    rows = _in_float64(rows)
    zeros = _zeros(g, rows, g.Concat([count], g.Shape(rows, start=ids.rank), axis=0))
    return _with_rows(g, zeros, rows, ids, reduction="add")


@form_of(grouping.in_top_k)
def _in_top_k(g: OnnxBuilder, scores: OnnxValue, classes: OnnxValue, k: int) -> OnnxValue:
    last, is_own = (scores.rank - 1,), _one_hot(g, classes, _length(g, scores, -1))
    above = _sum(g, (scores > _sum(g, g.Where(is_own, scores, 0), last, True)).to(int64), last, False)
    return (above < k) & ~_any(g, g.IsNaN(scores) | g.IsInf(scores), last, False) & _any(g, is_own, last, False)
