"""A nest as a list of loops, and the questions that planning asks about it. Array 0 is the result."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from tfmini.runtime.store import CACHE_LINE

Sizes = tuple[int, ...]  # one for each axis
NEAR_BYTES, FAR_BYTES = 2**15, 2**18  # what surely stays in the first level of cache, and in the second
_WAYS, _SETS = 8, 64  # the first level has so many sets, each of so many lines


class Axis(NamedTuple):
    """One loop. `steps` says how far it moves in the result, and then in each operand."""

    length: int
    steps: Sizes
    is_folded: bool = False  # whether its terms are combined, as those of a sum are


class Machine(NamedTuple):
    """The processor's vectors, for one dtype."""

    lanes: int
    registers: int
    itemsize: int


def merged(axes: Sequence[Axis]) -> list[Axis]:
    """The same loops, with two made one wherever the outer goes on just where the inner ends."""
    axes = [axis for axis in axes if axis.length > 1]
    for _ in range(len(axes)):
        for (i, outer), (j, inner) in permutations(enumerate(axes), 2):
            is_ordered = not (inner.is_folded and inner.steps[0]) or j == i + 1  # the first maximum must stay first
            follows = outer.steps == tuple(step * inner.length for step in inner.steps)
            if follows and is_ordered and outer.is_folded == inner.is_folded:
                axes[j] = inner._replace(length=outer.length * inner.length)
                del axes[i]
                break
    return axes


def elements(axes: Sequence[Axis], array: int) -> int:
    """How many elements of an array the loops name. One that lies in two windows counts twice."""
    return math.prod(axis.length for axis in axes if axis.steps[array])


def reach(axes: Sequence[Axis], array: int) -> int:
    """How far apart the first and the last of those lie."""
    return sum((axis.length - 1) * abs(axis.steps[array]) for axis in axes)


def own_rows(axes: Sequence[Axis], array: int) -> int:
    """How many rows an operand has to itself."""
    return math.prod(axis.length for axis in axes if axis.steps[array] and not axis.is_folded and 0 in axis.steps)


def is_windows(axes: Sequence[Axis], array: int) -> bool:
    """Whether a compact copy of an array would be larger than the memory that it lies in."""
    return elements(axes, array) > reach(axes, array) + 1


def is_separable(axes: Sequence[Axis], at: int) -> bool:
    """Whether different indices on this axis never meet in the result, so that threads can share it out."""
    others = [axis for place, axis in enumerate(axes) if place != at and axis.steps[0]]
    step = axes[at].steps[0]
    inner = [axis for axis in others if axis.steps[0] <= step]
    period = math.gcd(*(axis.steps[0] for axis in others if axis.steps[0] > step))
    return reach(inner, 0) < step and (not period or reach([*inner, axes[at]], 0) < period)


def rows_in_cache(step: int, machine: Machine) -> int:
    """How many rows at this stride the first level of cache holds. Powers of two crowd into a few of its sets."""
    span = _SETS * CACHE_LINE
    return _WAYS * min(_SETS, span // math.gcd(span, step * machine.itemsize))


def terms_in_cache(axes: Sequence[Axis], vector: int, machine: Machine) -> float:
    """For how many terms the cache holds the numbers that are broadcast, if each term reads another line of it."""
    for array, step in enumerate(axes[vector].steps[1:], 1):
        strides = [abs(axis.steps[array]) for axis in axes if axis.is_folded]
        if not step and min(strides, default=0) * machine.itemsize >= CACHE_LINE:
            return rows_in_cache(math.gcd(*strides), machine)
    return math.inf


def evenly(length: int, most: int, unit: int = 1) -> int:
    """A size for pieces of about `most` at most that leaves no short one at the end. It is a multiple of `unit`."""
    pieces = -(-length // max(most, unit))
    return min(length, -(-length // (pieces * unit)) * unit)
