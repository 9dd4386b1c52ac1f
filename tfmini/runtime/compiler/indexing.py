"""x[key] as primitives: a view for a key of slices, and `take` for one with arrays of indices. Also their reverses."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from tfmini.runtime.compiler.tape import WHOLE, Size, Tape, Untraceable, Value, index_view

_POSITION = np.dtype(np.intp)
Key = Sequence[Any]  # of None, whole numbers, (start, stop, step) for slices, and values


def pick(tape: Tape, x: Value, key: Key) -> Value:
    """x[key]"""
    if _is_basic(key):
        return tape.view("index", x, tuple(key))
    first, last, positions = _positions(tape, x.shape, key)
    taken = tape.take(tape.blocks(x, first, last), positions)
    return tape.view("reshape", taken, (*x.shape[:first], *positions.shape, *x.shape[last + 1 :]))


def among_zeros(tape: Tape, shape: Size, key: Key, part: Value) -> Value:
    """Zeros, with [key] = part."""
    if not _is_basic(key):
        raise Untraceable
    slot = index_view(np.broadcast_to(False, shape), key)
    return tape.assemble([tape.stretch(part, slot.shape)], [tuple(key)], shape)


def added_to_zeros(tape: Tape, shape: Size, key: Key, part: Value) -> Value:
    """Zeros, with [key] += part for each index in turn, so that those that repeat add up."""
    if _is_basic(key):
        return tape.plus_zero(among_zeros(tape, shape, key, part))
    first, last, positions = _positions(tape, shape, key)
    before, after = shape[:first], shape[last + 1 :]
    outer, inner = math.prod(before), math.prod(after)
    terms = tape.contiguous(tape.stretch(part, (*before, *positions.shape, *after)))
    args = [tape.view("reshape", terms, (outer, -1, inner)), tape.view("reshape", positions, -1)]
    sums = tape.add("scatter", args, None, (outer, math.prod(shape[first : last + 1]), inner), part.dtype)
    return tape.view("reshape", sums, shape)


def _is_basic(key: Key) -> bool:
    return not any(isinstance(part, Value) for part in key)


def _positions(tape: Tape, shape: Size, key: Key) -> tuple[int, int, Value]:
    """The first and last of the neighbouring axes that `key` picks from, and its indices into them laid end to end."""
    axes = [axis for axis, part in enumerate(key) if part != WHOLE]
    first, last = axes[0], axes[-1]
    indices = [tape.table(np.array(part)) if isinstance(part, int) else part for part in key[first : last + 1]]
    if not all(isinstance(index, Value) and index.dtype.kind in "iu" for index in indices):
        raise Untraceable
    indices = [tape.contiguous(tape.cast(index, _POSITION)) for index in indices]
    if first == last:
        return first, last, indices[0]

    def offsets(axis: int, index: Value) -> Value:
        """Looking them up, unlike multiplying, refuses an index that is out of range and wraps a negative one."""
        starts = np.arange(shape[axis]).reshape(1, -1, 1) * math.prod(shape[axis + 1 : last + 1])
        return tape.view("reshape", tape.take(tape.table(starts), index), index.shape)

    return first, last, reduce(lambda a, b: tape.apply("add", [a, b], _POSITION), map(offsets, axes, indices))
