"""A nest by NumPy's calls. BLAS takes only matrices, so windows are written out, a cacheful at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.runtime.compiler.nests import Nest, overlapping_axes

_AT_ONCE = 2**18  # elements
_FEW_CELLS = 32  # a call for each of so many is quicker than `reduce`


def run_nest(nest: Nest, result: Array, *args: Array) -> None:
    target = nest.target(result, args)
    cells = overlapping_axes(target)
    adds = bool(cells) or target.size < result.size
    if adds:
        result.fill(0)
    if nest.kind == "multiply":
        _multiply(target, cells, adds, *args)
    elif nest.kind == "route":
        _route(target, adds, *args)
    elif adds:
        _add_to(target, cells, _folded(np.add if nest.kind == "add" else np.maximum, args[0], target.shape))
    else:
        _folded(np.add if nest.kind == "add" else np.maximum, args[0], target.shape, target)


def _each_cell(shape: Sequence[int], axes: Sequence[int]) -> list[tuple[slice, ...]]:
    """A key for each index along these axes."""
    keys: list[tuple[slice, ...]] = [()]
    for axis, count in enumerate(shape):
        parts = [slice(at, at + 1) for at in range(count)] if axis in axes else [slice(None)]
        keys = [(*key, part) for key in keys for part in parts]
    return keys


def _add_to(target: Array, cells: list[int], terms: Array) -> None:
    """target += terms, for one cell of every window at a time, as those do not overlap."""
    for key in _each_cell(target.shape, cells):
        place = target[key]
        np.add(place, terms[key], place)


def _folded(ufunc: np.ufunc, x: Array, shape: Sequence[int], out: Array | None = None) -> Array:
    axes = tuple(axis for axis, count in enumerate(shape) if count < x.shape[axis])
    if not 1 < x.size // math.prod(shape) <= _FEW_CELLS:
        return ufunc.reduce(x, axes, out=out, keepdims=True) if axes or out is not None else x
    first, second, *rest = _each_cell(x.shape, axes)
    out = ufunc(x[first], x[second], out=out)
    for key in rest:
        ufunc(out, x[key], out=out)
    return out


def _route(target: Array, adds: bool, patches: Array, values: Array) -> None:
    best = _folded(np.maximum, patches, values.shape)
    has_nan, is_open = np.isnan(best.max()), np.ones_like(best, bool)
    bits = values.view(f"i{values.itemsize}")  # times a mask, this is quicker than `where`, and as exact
    for key in _each_cell(patches.shape, [axis for axis, count in enumerate(values.shape) if count == 1]):
        wins = patches[key] == best
        if has_nan:
            wins |= np.isnan(patches[key])
        wins &= is_open
        is_open ^= wins
        if adds:
            np.add(target[key], (bits * wins).view(values.dtype), target[key])
        else:
            np.multiply(bits, wins, target[key].view(bits.dtype))


def _multiply(target: Array, cells: list[int], adds: bool, a: Array, b: Array) -> None:
    """One batched matrix product, [batch, rows, summed] by [batch, summed, columns], in pieces along its long side."""
    counts = np.broadcast_shapes(a.shape, b.shape)
    batch, rows, summed, columns = groups = [], [], [], []  # type: ignore[var-annotated]
    for axis in sorted(range(a.ndim), key=lambda axis: -abs((a if a.shape[axis] > 1 else target).strides[axis])):
        if counts[axis] > 1:
            in_a, in_b = a.shape[axis] > 1, b.shape[axis] > 1
            (summed if target.shape[axis] == 1 else batch if in_a and in_b else rows if in_a else columns).append(axis)
    if any(a.shape[axis] != b.shape[axis] for axis in summed):
        a, b = (np.broadcast_to(x, [counts[at] if at in summed else n for at, n in enumerate(x.shape)]) for x in (a, b))
    long = max(groups, key=lambda group: math.prod(counts[axis] for axis in group))
    cut = long[0] if long else 0
    size = max(1, counts[cut] * _AT_ONCE // max(a.size, target.size))
    if cut in summed and size < counts[cut] and not adds:
        target[...], adds = 0, True
    is_turned = _innermost(target) in rows
    order = [*batch, *columns, *rows] if is_turned else [*batch, *rows, *columns]
    order += [axis for axis in range(a.ndim) if axis not in order]
    for start in range(0, counts[cut], size):
        key = (*[slice(None)] * cut, slice(start, start + size))
        left, right, place = (x[key] if x.shape[cut] > 1 else x for x in (a, b, target))
        left, right = _matrices(left, batch, rows, summed), _matrices(right, batch, summed, columns)
        product = right.mT @ left.mT if is_turned else left @ right
        product = product.reshape([place.shape[axis] for axis in order]).transpose(np.argsort(order))
        if adds:
            _add_to(place, cells, product)
        else:
            place[...] = product


def _innermost(x: Array) -> Any:
    """The axis along which `x` is read fastest: the longest of those with the smallest stride."""
    return min(range(x.ndim), key=lambda axis: (x.shape[axis] == 1, abs(x.strides[axis]), -x.shape[axis]))


def _matrices(x: Array, batch: list[int], rows: list[int], columns: list[int]) -> Array:
    """`x` with each group of axes as one. Where that takes a copy, it is made in long runs."""
    is_turned = _innermost(x) in rows
    groups = [batch, columns, rows] if is_turned else [batch, rows, columns]
    order = [axis for group in groups for axis in group]
    x = x.transpose(order + [axis for axis in range(x.ndim) if axis not in order])
    sizes = iter(x.shape)
    x = x.reshape([math.prod(next(sizes) for _ in group) for group in groups])
    x = x if x.strides[2] == x.itemsize <= x.strides[1] // x.shape[2] else np.ascontiguousarray(x)
    return x.mT if is_turned else x
