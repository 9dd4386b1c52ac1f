"""A nest by NumPy's calls. BLAS takes only matrices, so windows are written out, a cacheful at a time."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.runtime.compiler.ir import Size
from tfmini.runtime.compiler.loop_nests import Nest, overlapping_axes

_AT_ONCE = 2**17  # elements
_FEW_CELLS = 32  # a call for each of so many is quicker than `reduce`


def run_nest(nest: Nest, result: Array, *args: Array) -> None:
    target = nest.target(result, args)
    cells = overlapping_axes(target.shape, target.strides)
    adds = bool(cells) or target.size < result.size
    if adds:
        result.fill(0)
    if nest.kind == "multiply":
        _multiply(target, cells, adds, *args)
    elif nest.kind == "route":
        _route(target, adds, *args)
    elif adds:
        _add_to(target, cells, _folded(getattr(np, nest.kind), args[0], target.shape))
    else:
        _folded(getattr(np, nest.kind), args[0], target.shape, target)


@lru_cache(maxsize=256)
def _each_cell(shape: Size, axes: Size) -> list[tuple[slice, ...]]:
    """A key for each index along these axes."""
    keys: list[tuple[slice, ...]] = [()]
    for axis, count in enumerate(shape):
        parts = [slice(at, at + 1) for at in range(count)] if axis in axes else [slice(None)]
        keys = [(*key, part) for key in keys for part in parts]
    return keys


def _add_to(target: Array, cells: Size, terms: Array) -> None:
    """target += terms, for one cell of every window at a time, as those do not overlap."""
    for key in _each_cell(target.shape, cells):
        place = target[key]
        np.add(place, terms[key], place)


def _folded(ufunc: np.ufunc, x: Array, shape: Size, out: Array | None = None) -> Array:
    """x reduced to this shape."""
    axes = tuple(axis for axis, count in enumerate(shape) if count < x.shape[axis])
    if not 1 < x.size // math.prod(shape) <= _FEW_CELLS:
        return ufunc.reduce(x, axes, out=out, keepdims=True) if axes or out is not None else x
    first, second, *rest = _each_cell(x.shape, axes)
    total = ufunc(x[first], x[second], out=out)
    for key in rest:
        ufunc(total, x[key], out=total)
    return total


def _route(target: Array, adds: bool, patches: Array, values: Array) -> None:
    best = _folded(np.maximum, patches, values.shape)
    has_nan, is_open = np.isnan(best.max()), np.ones_like(best, bool)
    bits = values.view(f"i{values.itemsize}")  # times a mask, this is quicker than `where`, and as exact
    for key in _each_cell(patches.shape, tuple(axis for axis, count in enumerate(values.shape) if count == 1)):
        wins = patches[key] == best
        if has_nan:
            wins |= np.isnan(patches[key])
        wins &= is_open
        is_open ^= wins
        if adds:
            np.add(target[key], (bits * wins).view(values.dtype), target[key])
        else:
            np.multiply(bits, wins, target[key].view(bits.dtype))


class _Strided(NamedTuple):
    """As much of an array as planning needs."""

    shape: Size
    strides: Size

    @property
    def innermost(self) -> int:
        """The axis along which it is read fastest: the longest of those with the smallest stride."""
        shape, strides = self
        return min(range(len(shape)), key=lambda axis: (shape[axis] == 1, abs(strides[axis]), -shape[axis]))


class _Stack(NamedTuple):
    """How to see an array as a stack of matrices. They are `turned` if that keeps its innermost axis innermost."""

    order: Size
    batch: int  # so many axes of the order
    middle: int  # where the axes of a row begin
    turned: bool

    @classmethod
    def of(cls, x: _Strided, batch: Sequence[int], rows: Sequence[int], columns: Sequence[int]) -> "_Stack":
        turned = x.innermost in rows
        first, last = (columns, rows) if turned else (rows, columns)
        spare = [axis for axis in range(len(x.shape)) if axis not in (*batch, *rows, *columns)]
        return cls((*batch, *first, *last, *spare), len(batch), len(batch) + len(first), turned)

    def matrices(self, x: Array) -> Array:
        x = x.transpose(self.order)
        x = x.reshape(*x.shape[: self.batch], -1, math.prod(x.shape[self.middle :]))
        suits_blas = x.strides[-1] == x.itemsize <= x.strides[-2] // x.shape[-1]
        x = x if suits_blas else np.ascontiguousarray(x)
        return x.mT if self.turned else x


@lru_cache(maxsize=256)
def _as_product(target: _Strided, a: _Strided, b: _Strided, cells: Size) -> tuple[int, _Stack, _Stack, _Stack]:
    """The nest as [batch, rows, summed] by [batch, summed, columns]. It is cut along its longest side."""
    counts = list(map(max, a.shape, b.shape))
    batch, rows, summed, columns = groups = [list[int]() for _ in range(4)]
    for axis in sorted(range(len(counts)), key=lambda axis: -abs((a if a.shape[axis] > 1 else target).strides[axis])):
        in_a, in_b = a.shape[axis] > 1, b.shape[axis] > 1
        if in_a and in_b:
            (batch if target.shape[axis] > 1 else summed).append(axis)
        elif in_b and axis in cells and a.shape[target.innermost] == 1:
            batch.append(axis)  # a product for each cell gives longer runs to add up
        elif in_a or in_b:
            (rows if in_a else columns).append(axis)
    long = max(groups, key=lambda group: math.prod(counts[axis] for axis in group))
    stacks = _Stack.of(a, batch, rows, summed), _Stack.of(b, batch, summed, columns)
    return long[0] if long else 0, *stacks, _Stack.of(target, batch, rows, columns)


def _multiply(target: Array, cells: Size, adds: bool, a: Array, b: Array) -> None:
    cut, of_a, of_b, of_target = _as_product(*(_Strided(x.shape, x.strides) for x in (target, a, b)), cells)
    count = max(a.shape[cut], b.shape[cut])
    size = max(1, count * _AT_ONCE // max(a.size, target.size))
    if b.shape[cut] == 1:
        size = max(size, 2 * count * b.size // max(a.size, target.size))  # BLAS copies all of b for each piece
    elif target.shape[cut] == 1:
        size = max(size, 4 * count * target.size // a.size)  # and each piece is added to all of the target
    if target.shape[cut] == 1 and size < count and not adds:
        target[...], adds = 0, True
    whole = None if b.shape[cut] > 1 else of_b.matrices(b)
    for start in range(0, count, size):
        key = (*[slice(None)] * cut, slice(start, start + size))
        left, right = (
            of_a.matrices(a[key] if a.shape[cut] > 1 else a),
            of_b.matrices(b[key]) if whole is None else whole,
        )
        place = target[key] if target.shape[cut] > 1 else target
        multiply = np.matmul if left.shape[-1] > 1 else np.multiply  # `matmul` is slow at outer products
        product = multiply(right.mT, left.mT) if of_target.turned else multiply(left, right)
        product = product.reshape([place.shape[axis] for axis in of_target.order]).transpose(
            np.argsort(of_target.order)
        )
        if adds:
            _add_to(place, cells, product)
        else:
            place[...] = product
