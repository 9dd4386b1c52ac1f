"""Checks of the numbers that users set: sizes, rates and strengths."""

import math
from numbers import Real
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError
from tfmini.graph import Node, as_node, is_node
from tfmini.ops import cast, constant


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < math.inf or value % 1:
        raise ArgumentError(f"{name} must be a whole number of at least {least}, not {value!r:.60}")
    return int(value)  # type: ignore[call-overload]


def number(name: str, value: Any, *, below: float = math.inf, positive: bool = False) -> float:
    """`value` as a float, if it lies from 0 up to, but without, `below`. With `positive`, 0 is refused too."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not 0 <= float(value) < below
        or (positive and not value)
    ):
        limits = ("above 0" if positive else "of at least 0") + (f" and below {below:g}" if below < math.inf else "")
        raise ArgumentError(f"{name} must be a number {limits}, not {value!r:.60}")
    return float(value)


def as_scalar(value: Any, dtype: np.dtype) -> Node:
    """A setting that is a number or a node, as a node of `dtype`."""
    if not is_node(value):
        return constant(value, dtype)
    return as_node(value) if as_node(value).dtype == dtype else cast(value, dtype)
