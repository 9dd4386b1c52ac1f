"""The numbers in a grid. Each is rounded before anything is computed from it, so a student gets what is printed."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.text import number, with_minus
from tfmini.draw.values.arithmetic import all_to_places, largest
from tfmini.errors import ArgumentError

MOST_TERMS = 27  # a longer sum is written with dots
_LONGEST = 1e10  # of the numbers that are written in full
_PARTS = np.array([parts for parts in range(3, 50) if 10**8 % parts])  # of fractions whose decimals never end


class Numbers(NamedTuple):
    """An array in which every value has at most `places` decimals, or is a simple fraction."""

    values: Array
    places: int
    is_exact: bool = True


def rounded(values: Array, decimals: int | None, sources: Sequence[Numbers] = ()) -> Numbers:
    """By default numbers that were typed stay as they are, as do ninths and the like, and others get 2 decimals,
    or more if all are small.

    A result of a few digits also stays as it is, unless its `sources` were rounded.
    """
    values = np.asarray(values, float)
    reach = largest([values])
    if 0 < reach < 1e-10 and not sources:
        raise ArgumentError(f"numbers of at most {reach:.1e} would all be printed as 0; scale them up to draw them")
    usual = 2 if reach < 1e-10 else max(2 if reach < 100 else 1, 1 - math.floor(math.log10(reach)))
    most = max(usual, 4) if all(one.is_exact for one in sources) else usual
    for places in range((most if decimals is None else decimals) + 1):
        near = all_to_places(values, places)
        is_short = places <= usual or reach * 10**places < 1e5
        if is_short and np.allclose(near, values, rtol=1e-7, atol=1e-13 * reach, equal_nan=True):
            return Numbers(near, places)
    if decimals is None and not sources and 0 < reach < 100 and np.isfinite(values).all():
        for parts in _PARTS[_is_whole(reach * _PARTS)]:
            if _is_whole(values * parts).all():
                return Numbers(np.rint(values * parts) / parts + 0.0, 5)
    places = usual if decimals is None else decimals
    return Numbers(all_to_places(values, places), places, is_exact=False)


def _is_whole(values: Array) -> Array:
    return abs(values - np.rint(values)) <= 1e-7 * abs(values)


def written(value: float, places: int) -> str:
    if not abs(value) < _LONGEST:
        return number(value)
    if abs(value) < 1e3 and abs(value - round(value, 8)) > 1e-11:
        ratio = Fraction(float(value)).limit_denominator(int(_PARTS[-1]))
        if abs(ratio - value) < 1e-13:
            return with_minus(str(ratio))
    digits = f"{round(value, places) + 0.0:.{places}f}"
    return with_minus(digits.rstrip("0").rstrip(".") if places else digits)


def widest_of(values: Array) -> list[float]:
    """A few of the values, among them those that take most room when written, or nearly."""
    different = np.unique(values).tolist()
    return different if len(different) <= 60 else different[:15] + different[-15:]


def operand(value: float, places: int = 12) -> str:
    words = written(value, places)
    return f"({words})" if value < 0 or "/" in words else words


def sum_of(terms: Sequence[str], most: int = MOST_TERMS) -> str:
    return " + ".join(terms if len(terms) <= most else [*terms[:4], "…", terms[-1]]) or "0"


def products(left: Sequence[float] | Array, right: Sequence[float] | Array) -> list[str]:
    return [f"{operand(a)}×{operand(b)}" for a, b in zip(left, right, strict=True)]


def comes_to(exact: float, result: Numbers, at: tuple[int, ...]) -> str:
    """= 2, or ≈ 0.67 where the result was rounded."""
    shown = result.values[at]
    is_equal = abs(shown) < _LONGEST and math.isclose(exact, shown, rel_tol=1e-9, abs_tol=1e-12)
    return f"{'=' if is_equal or not math.isfinite(exact) else '≈'} {written(shown, result.places)}"
