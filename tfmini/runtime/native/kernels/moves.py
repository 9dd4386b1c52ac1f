"""The primitives that move elements: copies, and looking rows up or putting them back."""

import math

import numpy as np

from tfmini.runtime.compiler.ir import IRValue, index_view
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.kernels.epilogues import Result
from tfmini.runtime.native.kernels.sweeps import nested
from tfmini.runtime.native.kernels.walks import nest_for, walk_of_array
from tfmini.runtime.native.llvm.emitter import Array, Index, Kernel
from tfmini.runtime.native.llvm.values import Value, select

_BLOCK = 2048  # elements that a thread takes at a time
_CYCLES_PER_ELEMENT, _CYCLES_PER_ROW = 0.3, 4


def copy(steps: StepList, target: np.ndarray, source: np.ndarray) -> None:
    """target[...] = source, for arrays that do not overlap."""
    if not target.size:
        return
    walks = [walk_of_array(array) for array in (target, np.broadcast_to(source, target.shape))]
    rows, *inner = nest = nest_for(target.size, walks[0].cuts | walks[1].cuts)
    with steps.kernel("copy") as k:
        arrays = [k.array(x).restrided(walk.strides(nest)) for x, walk in zip((target, source), walks, strict=True)]
        block = max(1, _BLOCK // math.prod(inner))
        for start, count in k.parallel_blocks(rows, block, target.size * _CYCLES_PER_ELEMENT):
            *outer, last = count, *inner
            for row in nested(k, outer, {at: array.shifted(start) for at, array in enumerate(arrays)}):
                copy_row(k, row[0], row[1], last)


def copy_row(k: Kernel, target: Array, source: Array, count: Index) -> None:
    for at, lanes in k.blocks(count, k.lanes(target.dtype)):
        target.store(source.load(at, lanes=lanes), at)


def write_assemble(steps: StepList, value: IRValue, out: Result, *parts: np.ndarray) -> None:
    """The zeros between the parts were written when the array was made."""
    for key, part in zip(value.detail, parts, strict=True):
        slot = index_view(out.array, key)
        if slot.ctypes.data != part.ctypes.data:  # else it was computed in place
            copy(steps, slot, part)


def write_take(steps: StepList, value: IRValue, out: Result, block: np.ndarray, positions: np.ndarray) -> None:
    outer, n, inner = block.shape
    with steps.kernel("take") as k:
        target, source, places = k.array(out.array), k.array(block), k.array(positions)
        cost = outer * len(positions) * (_CYCLES_PER_ROW + inner * _CYCLES_PER_ELEMENT)
        for item in k.parallel(outer * len(positions), cost):
            i, at = (item // len(positions), item % len(positions)) if outer > 1 else (0, item)
            copy_row(k, target[i, at], source[i, _row(k, places.load(at), n)], inner)


def write_put(steps: StepList, value: IRValue, out: Result, rows: np.ndarray, positions: np.ndarray) -> None:
    """One thread does it all, since positions may repeat. `scatter` adds its rows to zeros, and the others set them."""
    outer, n, inner = out.array.shape
    if value.op == "scatter":
        copy(steps, out.array, np.zeros((), value.dtype))
    with steps.kernel(value.op) as k:
        target, source, places = k.array(out.array), k.array(rows), k.array(positions)
        k.cost = outer * len(positions) * (_CYCLES_PER_ROW + inner * _CYCLES_PER_ELEMENT)
        for i in k.range(outer):
            for at in k.range(len(positions)):
                old, new = target[i, _row(k, places.load(at), n)], source[i, at]
                for j, lanes in k.blocks(inner, k.lanes(value.dtype)):
                    vector = new.load(j, lanes=lanes)
                    old.store(old.load(j, lanes=lanes) + vector if value.op == "scatter" else vector, j)


def _row(k: Kernel, position: Value, n: int) -> Value:
    """As in NumPy, a negative position counts from the end."""
    position = position.astype(np.int64)
    k.fail_if((position < -n) | (position >= n))
    return select(position < 0, position + n, position)
