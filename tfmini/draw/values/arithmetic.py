"""Arithmetic as a student does it: on the numbers that are printed, with a calculator that has digits to spare."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node

MOST_DIGITS = 5  # a number with no more than these was typed, or came out exactly


def to_places(value: float, places: int) -> float:
    """Rounded as at school: a half goes away from 0, also where binary holds it as 0.4999..."""
    nudge = min(1e-12 * abs(value), 10.0 ** -(places + 3))
    return round(value + math.copysign(nudge, value), places) + 0.0


def all_to_places(values: Array, places: int) -> Array:
    """The same for a whole array, which may be large."""
    return np.copysign(np.floor(abs(values) * 10.0**places + 0.5 + 1e-9), values) / 10.0**places + 0.0


def to_digits(value: float, digits: int) -> float:
    """Rounded to significant digits; below a million, to no less than a whole number."""
    if not 0 < abs(value) < 1e308:
        return value
    places = digits - 1 - math.floor(math.log10(abs(value)))
    return to_places(value, max(places, 0) if abs(value) < 1e6 else places)


def is_short(value: float, digits: int = MOST_DIGITS) -> bool:
    """Whether so many digits write the value exactly, but for the rounding of float32."""
    return not math.isfinite(value) or math.isclose(to_digits(value, digits), value, rel_tol=6e-8)


def each(function: Callable[[float, int], float], array: Any, digits: int) -> Array:
    """`function(value, digits)` for each value of a small array."""
    return np.array([function(value, digits) for value in array.ravel().tolist()], float).reshape(array.shape)


def is_near(values: Array, reference: Array, fraction: float, floor: float = 0.0) -> bool:
    """Whether the values differ by at most that fraction of the largest in `reference`, plus `floor`."""
    if values.shape != reference.shape or reference.dtype.kind != "f":
        return np.array_equal(values, reference)
    is_same = (values == reference) | (np.isnan(values) & np.isnan(reference))
    return bool((is_same | (abs(values - reference) <= fraction * largest([reference]) + floor)).all())


def largest(arrays: Iterable[Array]) -> float:
    """The greatest finite magnitude among the floats."""
    greatest = 0.0
    for array in arrays:
        if array.dtype.kind == "f" and array.size:
            size = abs(array.item() if array.size == 1 else float(max(array.max(), -array.min())))
            greatest = max(greatest, size if math.isfinite(size) else abs(array[np.isfinite(array)]).max(initial=0))
    return float(greatest)


def widened(dtype: np.dtype) -> np.dtype:
    return np.dtype(float) if dtype.kind == "f" else dtype


def widened_attrs(node: Node) -> dict[str, Any]:
    return {name: widened(value) if isinstance(value, np.dtype) else value for name, value in node.attrs.items()}


def last_function(output: Node) -> str:
    """The name of the activation that gives `output`, or else "linear"."""
    while output.op.reshapes:
        output = output.inputs[0]
    return output.op.name if output.op.activation else "linear"


def compute(node: Node, inputs: Sequence[Array]) -> Array:
    """The node's value for these inputs, in float64."""
    arrays, attrs = [np.asarray(array, widened(array.dtype)) for array in inputs], widened_attrs(node)
    return without_noise(lambda *arrays: np.asarray(node.op.forward(*arrays, **attrs), widened(node.dtype)), arrays)


def without_noise(function: Callable[..., Array], arrays: Sequence[Array]) -> Array:
    """`function(*arrays)`, with 0 where its terms cancel and only rounding is left, as in 0.1 + 0.2 − 0.3.

    Such a result is known by how it leaps when the terms are nudged.
    """
    result = np.asarray(function(*arrays))
    if result.dtype.kind != "f" or not result[abs(result) < 1e-9 * largest(arrays)].any():
        return result
    random = np.random.default_rng(0)
    nudged = [one * (1 + 1e-6 * random.random(one.shape)) if one.dtype.kind == "f" else one for one in arrays]
    return np.where(abs(result) < 1e-7 * abs(function(*nudged) - result), 0.0, result)
