"""x[key] as primitives: a view for a key of slices, and `take` for one with arrays of indices. Also their reverses."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from tfmini.runtime.compiler.ir import ALL, IR, IRValue, Size, Untraceable, index_view

_POSITION = np.dtype(np.intp)
Key = Sequence[Any]  # of None, whole numbers, (start, stop, step) for slices, and values


def pick(ir: IR, x: IRValue, key: Key) -> IRValue:
    """x[key]"""
    if _is_basic(key):
        return ir.view("index", x, tuple(key))
    first, last, positions = _positions(ir, x.shape, key)
    taken = ir.take(ir.blocks(x, first, last), positions)
    return ir.view("reshape", taken, (*x.shape[:first], *positions.shape, *x.shape[last + 1 :]))


def among_zeros(ir: IR, shape: Size, key: Key, part: IRValue) -> IRValue:
    """Zeros, with [key] = part."""
    if not _is_basic(key):
        raise Untraceable
    slot = index_view(np.broadcast_to(False, shape), key)
    return ir.assemble([ir.broadcast(part, slot.shape)], [tuple(key)], shape)


def added_to_zeros(ir: IR, shape: Size, key: Key, part: IRValue) -> IRValue:
    """Zeros, with [key] += part for each index in turn, so that those that repeat add up."""
    if _is_basic(key):
        return ir.plus_zero(among_zeros(ir, shape, key, part))
    first, last, positions = _positions(ir, shape, key)
    before, after = shape[:first], shape[last + 1 :]
    outer, inner = math.prod(before), math.prod(after)
    terms = ir.contiguous(ir.broadcast(part, (*before, *positions.shape, *after)))
    args = [ir.view("reshape", terms, (outer, -1, inner)), ir.view("reshape", positions, -1)]
    sums = ir.add("scatter", args, None, (outer, math.prod(shape[first : last + 1]), inner), part.dtype)
    return ir.view("reshape", sums, shape)


def _is_basic(key: Key) -> bool:
    return not any(isinstance(part, IRValue) for part in key)


def _positions(ir: IR, shape: Size, key: Key) -> tuple[int, int, IRValue]:
    """The first and last of the neighbouring axes that `key` indexes, and its indices if those axes were one."""
    axes = [axis for axis, part in enumerate(key) if part != ALL]
    first, last = axes[0], axes[-1]
    indices = [ir.table(np.array(part)) if isinstance(part, int) else part for part in key[first : last + 1]]
    if not all(isinstance(index, IRValue) and index.dtype.kind in "iu" for index in indices):
        raise Untraceable
    indices = [ir.contiguous(ir.cast(index, _POSITION)) for index in indices]
    if first == last:
        return first, last, indices[0]

    def offsets(axis: int, index: IRValue) -> IRValue:
        """Looking them up, unlike multiplying, refuses an index that is out of range and wraps a negative one."""
        starts = np.arange(shape[axis]).reshape(1, -1, 1) * math.prod(shape[axis + 1 : last + 1])
        return ir.view("reshape", ir.take(ir.table(starts), index), index.shape)

    return first, last, reduce(lambda a, b: ir.apply("add", [a, b], _POSITION), map(offsets, axes, indices))
