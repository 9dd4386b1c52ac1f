"""How a loop over the elements of one value goes through the memory of another.

Values of one size can share a loop even if their shapes differ, as long as one nest of loops suits every array in it.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tfmini.runtime.compiler.ir import IRValue, Size


class Walk(NamedTuple):
    """Axes from the innermost out, each as the number of elements inside it and its stride. None can be merged."""

    axes: tuple[tuple[int, int], ...]

    @property
    def cuts(self) -> set[int]:
        """The counts of elements after which the walk jumps, so that a loop must end there."""
        return {inside for inside, _ in self.axes}

    def stride(self, elements: int) -> int:
        """How far it moves in a loop of which each turn covers so many elements."""
        return next((stride * elements // inside for inside, stride in self.axes[::-1] if inside <= elements), 0)

    def strides(self, nest: Size) -> list[int]:
        return [self.stride(math.prod(nest[axis + 1 :])) for axis in range(len(nest))]


STRAIGHT = Walk(((1, 1),))


def walk(shape: Size, strides: Sequence[int]) -> Walk:
    axes: list[tuple[int, int]] = []
    inside = 1
    for count, stride in zip(shape[::-1], strides[::-1], strict=True):
        if count > 1 and not (axes and stride * axes[-1][0] == axes[-1][1] * inside):
            axes.append((inside, stride))
        inside *= count
    return Walk(tuple(axes)) if axes else STRAIGHT


def walk_of_array(array: np.ndarray) -> Walk:
    return walk(array.shape, [stride // array.itemsize for stride in array.strides])


def walk_of(arg: IRValue, user: IRValue) -> Walk:
    """How an elementwise value, a reduction or a check reads one of its arguments."""
    shape = domain(user)
    if arg.layout is None:
        strides = [math.prod(arg.shape[axis + 1 :]) for axis in range(len(arg.shape))]
    else:
        strides = list(arg.layout.strides)  # its elements take one byte
    strides = [stride * (count > 1) for stride, count in zip(strides, arg.shape, strict=True)]
    return walk(shape, [0] * (len(shape) - len(strides)) + strides)


def walk_of_totals(reduction: IRValue) -> Walk:
    """How the terms of a reduction, [outer, n, inner], fall on its result."""
    return walk(domain(reduction), [reduction.shape[1], 0, 1])


def domain(value: IRValue) -> Size:
    """The shape that a value's loop goes over."""
    return value.args[0].shape if value.op in ("reduce", "check") else value.shape


def nest_for(size: int, cuts: Iterable[int]) -> Size:
    """The counts of the nested loops over `size` elements that end at all these cuts; () if there are none."""
    edges = sorted({1, size, *cuts}, reverse=True)
    if any(outer % inner for outer, inner in pairwise(edges)):
        return ()
    return tuple(outer // inner for outer, inner in pairwise(edges)) or (1,)
