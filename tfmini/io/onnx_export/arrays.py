"""The ONNX forms of ops that reduce, rearrange or index whole arrays."""

import math
from functools import reduce
from typing import Any

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.graph import keys
from tfmini.graph.dtypes import float64, int32, int64
from tfmini.io.onnx_export import elementwise
from tfmini.io.onnx_export.elementwise import Form, in_float32, same_as, weighted
from tfmini.io.onnx_export.program import Program, Value

Axes = tuple[int, ...] | None
_END = 2**63 - 1


def _reduced(operator: str) -> Form:
    def form(p: Program, x: Value, axis: Axes, keepdims: bool) -> Value:
        if axis == ():
            return x
        return getattr(p, operator)(x, *([] if axis is None else [axis]), keepdims=int(keepdims))

    return form


_sum, _max, _min = _reduced("ReduceSum"), _reduced("ReduceMax"), _reduced("ReduceMin")


def _widened(x: Value) -> Value:
    """Long sums and products of float32 go astray."""
    return x.to(float64) if x.dtype.kind == "f" else x


def _size(p: Program, x: Value, axis: Axes) -> Value:
    return p.Size(x) if axis is None else p.ReduceProd(p.Gather(p.Shape(x), axis), keepdims=0)


def _mean(p: Program, x: Value, axis: Axes, keepdims: bool) -> Value:
    return _sum(p, x.to(float64), axis, keepdims) / _size(p, x, axis).to(float64)


def _without(p: Program, kept: Value, axis: Axes, keepdims: bool) -> Value:
    """A reduction that kept its axes, without them if they are not wanted."""
    return kept if keepdims or axis == () else p.Squeeze(kept, *([] if axis is None else [axis]))


def _logsumexp(p: Program, x: Value, axis: Axes, keepdims: bool) -> Value:
    shift = elementwise.FORMS["shift_for"](p, _max(p, x, axis, True))
    return _without(p, shift + p.Log(_sum(p, p.Exp(x - shift), axis, True)), axis, keepdims)


def _norm(p: Program, x: Value, axis: Axes, keepdims: bool) -> Value:
    largest = _max(p, abs(x), axis, True)
    unit = p.Where((largest > 0) & (largest < math.inf), largest, 1)
    return _without(p, unit * p.Sqrt(_sum(p, (part := x / unit) * part, axis, True)), axis, keepdims)


def _swapped(p: Program, x: Value) -> Value:
    rank = 2 if x.shape is None else x.rank
    return p.Transpose(x, perm=[*range(rank - 2), rank - 1, rank - 2])


def _matmul(p: Program, a: Value, b: Value, transpose_a: bool, transpose_b: bool) -> Value:
    return p.MatMul(_swapped(p, a) if transpose_a else a, _swapped(p, b) if transpose_b else b)


def _sizes(given: tuple[Value, ...], known: Any) -> Any:
    return given[0].to(int64) if given else tuple(known)


def _reshape(p: Program, x: Value, *sizes: Value, shape: Any) -> Value:
    return p.Reshape(x, _sizes(sizes, shape), **({"allowzero": 1} if sizes or 0 in shape else {}))


def _sum_like(p: Program, x: Value, like: Value) -> Value:
    wanted = p.Concat([1] * (x.rank - like.rank), p.Shape(like), axis=0)
    axes = p.Reshape(p.NonZero(~p.Shape(x).equals(wanted)), [-1])
    return (
        p.Reshape(p.ReduceSum(_widened(x), axes, noop_with_empty_axes=1), p.Shape(like), allowzero=1) if x.rank else x
    )


def _slice(p: Program, x: Value, *indices: Value, key: keys.Pattern) -> Value:
    """Axis by axis from the last, so that the earlier ones keep their numbers."""
    parts = list(keys.join(key, indices))
    picks = [place for place, part in enumerate(parts) if isinstance(part, int | Value)]
    arrays = [part for part in parts if isinstance(part, Value) and part.rank]
    if len(arrays) > 1 and len(picks) == len(parts):
        places = [part.to(int64) if isinstance(part, Value) else np.array(part) for part in parts]
        common = p.Shape(reduce(p.Add, [part.to(int64) for part in arrays]))
        return p.GatherND(x, p.Concat(*(p.Unsqueeze(p.Expand(one, common), [-1]) for one in places), axis=-1))
    if len(arrays) > 1 or (arrays and picks[-1] - picks[0] >= len(picks)):
        raise UnsupportedError("it mixes slices with indices on several axes")
    if ... in parts:
        at, used = parts.index(...), sum(part is not None for part in parts) - 1
        parts[at : at + 1] = [slice(None)] * (x.rank - used)
    axis = sum(part is not None for part in parts)
    for part in reversed(parts):
        axis -= part is not None
        if part is None:
            x = p.Unsqueeze(x, [axis])
        elif not isinstance(part, slice):
            x = p.Gather(x, part if isinstance(part, Value) else np.array(part), axis=axis)
        elif part != slice(None):
            if isinstance(part.step, Value):
                raise UnsupportedError("its step is a node")
            step = part.step or 1
            usual = (0, _END) if step > 0 else (-1, -_END)
            ends = [
                p.Reshape(end.to(int64), [1]) if isinstance(end, Value) else [default if end is None else end]
                for end, default in zip((part.start, part.stop), usual, strict=True)
            ]
            x = p.Slice(x, *ends, [axis], [step])
    return x


def _unslice(p: Program, part: Value, like: Value, *indices: Value, key: keys.Pattern) -> Value:
    """Slice the numbers of the places, and add each value at its place."""
    numbers = p.Reshape(p.Range(0, p.Size(like), 1), p.Shape(like), allowzero=1)
    places = _slice(p, Value(p, numbers.name, int64, like.shape), *indices, key=key)
    zeros = _zeros(p, part, p.Reshape(p.Size(like), [1]))
    values = p.Reshape(p.Expand(part, p.Shape(places)), [-1])
    return p.Reshape(p.ScatterElements(zeros, p.Reshape(places, [-1]), values, reduction="add"), p.Shape(like))


def _zeros(p: Program, of: Value, shape: Value) -> Value:
    return p.Expand(p.constant(np.zeros((), of.dtype)), shape)


def _last_size(p: Program, x: Value) -> Value:
    return p.Gather(p.Shape(x), np.array(-1))


def _one_hot(p: Program, classes: Value, depth: Any) -> Value:
    numbers = p.Range(0, depth, 1) if isinstance(depth, Value) else np.arange(depth)
    return p.Unsqueeze(classes.to(int64), [-1]).equals(numbers)


def _diagonal(p: Program, x: Value) -> Value:
    """True on the diagonal of a matrix as wide as x."""
    return _one_hot(p, p.Range(0, size := _last_size(p, x), 1), size)


def _boolean_mask(p: Program, x: Value, mask: Value, axis: int) -> Value:
    axis, shape = axis % x.rank, p.Shape(x)
    merged = p.Concat(p.Slice(shape, [0], [axis]), [-1], p.Slice(shape, [axis + mask.rank], [_END]), axis=0)
    return p.Compress(x if mask.rank == 1 else p.Reshape(x, merged), p.Reshape(mask, [-1]), axis=axis)


def _softmax_cross_entropy(p: Program, labels: Value, logits: Value, axis: int) -> Value:
    return -_sum(p, weighted(p, labels, p.LogSoftmax(logits, axis=axis)), (axis,), False)


def _sparse_cross_entropy(p: Program, labels: Value, logits: Value) -> Value:
    return -p.Squeeze(p.GatherElements(p.LogSoftmax(logits, axis=-1), p.Unsqueeze(labels, [-1]), axis=-1), [-1])


def _cumsum(p: Program, x: Value, axis: int, exclusive: bool, reverse: bool) -> Value:
    return p.CumSum(_widened(x), np.array(axis), exclusive=int(exclusive), reverse=int(reverse))


def _pad(p: Program, x: Value, value: Value, paddings: Any) -> Value:
    return p.Pad(x, [margins[side] for side in (0, 1) for margins in paddings], value) if paddings else x


def _untile(p: Program, tiles: Value, like: Value, *sizes: Value, multiples: Any) -> Value:
    copies = sizes[0].to(int64) if sizes else p.constant(np.array(multiples, int64))
    grid = p.Concat(p.Unsqueeze(copies, [1]), p.Unsqueeze(p.Shape(like), [1]), axis=1)
    return _sum(p, p.Reshape(tiles, p.Reshape(grid, [-1])), tuple(range(0, 2 * like.rank, 2)), False)


def _scattered(p: Program, whole: Value, rows: Value, indices: Value, **attributes: str) -> Value:
    return p.ScatterND(whole, p.Unsqueeze(indices.to(int64), [-1]), rows, **attributes)


def _segment_sum(p: Program, rows: Value, ids: Value, count: int) -> Value:
    zeros = _zeros(p, rows, p.Concat([count], p.Shape(rows, start=ids.rank), axis=0))
    return _scattered(p, zeros, rows, ids, reduction="add")


def _in_top_k(p: Program, scores: Value, classes: Value, k: int) -> Value:
    def count(flags: Value) -> Value:
        return _sum(p, flags.to(int64), (-1,), False)

    is_own = _one_hot(p, classes, _last_size(p, scores))
    own, is_finite = _sum(p, p.Where(is_own, scores, 0), (-1,), True), elementwise.FORMS["is_finite"](p, scores)
    return (count(scores > own) < k) & (count(~is_finite) < 1) & (count(is_own) > 0)


FORMS: dict[str, Form] = {
    "matmul": _matmul,
    "softmax": same_as("Softmax"),
    "log_softmax": same_as("LogSoftmax"),
    "softmax_cross_entropy": _softmax_cross_entropy,
    "sparse_softmax_cross_entropy": _sparse_cross_entropy,
    "reduce_sum": lambda p, x, **attrs: _sum(p, _widened(x), **attrs),
    "reduce_prod": lambda p, x, **attrs: _reduced("ReduceProd")(p, _widened(x), **attrs),
    "reduce_mean": _mean,
    "reduce_max": _max,
    "reduce_min": _min,
    "reduce_any": lambda p, x, **attrs: _max(p, x.to(int32), **attrs) > 0,
    "reduce_all": lambda p, x, **attrs: _min(p, x.to(int32), **attrs) > 0,
    "reduce_logsumexp": _logsumexp,
    "norm": _norm,
    "argmax": lambda p, x, axis: p.ArgMax(x.to(int32) if x.dtype.kind == "b" else x, axis=axis, keepdims=0),
    "argmin": lambda p, x, axis: p.ArgMin(x.to(int32) if x.dtype.kind == "b" else x, axis=axis, keepdims=0),
    "cumsum": _cumsum,
    "shape": same_as("Shape"),
    "size": _size,
    "reshape": _reshape,
    "transpose": lambda p, x, perm: p.Transpose(x, perm=perm or None),
    "matrix_transpose": _swapped,
    "expand_dims": lambda p, x, axis: p.Unsqueeze(x, axis) if axis else x,
    "squeeze": lambda p, x, axis: _without(p, x, axis, False),
    "broadcast_to": lambda p, x, *sizes, shape: p.Expand(x, _sizes(sizes, shape)),
    "broadcast_like": lambda p, x, like: p.Expand(x, p.Shape(like)),
    "sum_like": _sum_like,
    "concat": same_as("Concat"),
    "stack": lambda p, *parts, axis: p.Concat(*(p.Unsqueeze(part, [axis]) for part in parts), axis=axis),
    "tile": lambda p, x, *sizes, multiples: p.Tile(x, _sizes(sizes, multiples)),
    "untile": _untile,
    "pad": _pad,
    "slice": _slice,
    "unslice": _unslice,
    "gather": same_as("Gather"),
    "gather_nd": lambda p, x, indices: p.GatherND(x, indices.to(int64)),
    "take_from_rows": lambda p, x, places: p.GatherElements(x, places, axis=-1),
    "put_in_rows": lambda p, part, like, places: p.ScatterElements(
        _zeros(p, part, p.Shape(like)), places, part, axis=-1
    ),
    "one_hot": lambda p, classes, depth, dtype: _one_hot(p, classes, depth),
    "one_hot_like": lambda p, classes, like: _one_hot(p, classes, _last_size(p, like)),
    "argwhere": lambda p, mask: p.Transpose(p.NonZero(mask)),
    "boolean_mask": _boolean_mask,
    "top_k": lambda p, x, k: p.TopK(x, [k]),
    "in_top_k": _in_top_k,
    "argsort": lambda p, x, axis: p.TopK(x, p.Gather(p.Shape(x), [axis]), axis=axis, largest=0),
    "segment_sum": _segment_sum,
    "with_rows": _scattered,
    "range": same_as("Range"),
    "diag": lambda p, x: p.Where(_diagonal(p, x), p.Unsqueeze(x, [-1]), 0),
    "diag_part": lambda p, x: _sum(p, p.Where(_diagonal(p, x), x, 0), (-1,), False),
    "matrix_determinant": in_float32("Det"),
    **dict.fromkeys(("check_length", "check_share"), lambda p, x, *_, **__: x),
}
