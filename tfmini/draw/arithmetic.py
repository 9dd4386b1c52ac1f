"""Arithmetic as a student does it: on the numbers that are printed, with a calculator that has digits to spare."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node

MOST_DIGITS = 5  # a number with no more than these was typed, or came out exactly


def to_places(values: Any, places: Any) -> Array:
    """Rounded as at school: a half goes away from 0, also where binary holds it as 0.4999..."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.asarray(places, float)
        shifted = np.abs(values) * scale
        rounded = np.copysign(np.floor(shifted + 0.5 + np.minimum(1e-3, 1e-12 * shifted)) / scale, values) + 0.0
    return np.where(np.isfinite(rounded), rounded, values)


def to_digits(values: Any, digits: int) -> Array:
    """Rounded to significant digits; below a million, to no less than a whole number."""
    values = np.asarray(values, float)
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)))
    return to_places(values, np.where(np.abs(values) < 1e6, np.maximum(places, 0), places))


def is_typed(values: Any, digits: int = MOST_DIGITS) -> Array:
    """Which of the values have at most so many digits, but for the rounding of float32."""
    return np.isclose(to_digits(values, digits), np.asarray(values, float), rtol=6e-8, atol=0, equal_nan=True)


def is_near(values: Array, reference: Array, fraction: float, floor: float = 0.0) -> bool:
    """Whether the values differ by at most that fraction of the largest in `reference`, plus `floor`."""
    if values.shape != reference.shape or reference.dtype.kind != "f":
        return np.array_equal(values, reference)
    return np.allclose(values, reference, rtol=0, atol=fraction * largest([reference]) + floor, equal_nan=True)


def largest(arrays: Sequence[Array]) -> float:
    """The greatest finite magnitude among the floats."""
    floats = [array for array in arrays if array.dtype.kind == "f"]
    return max((float(np.abs(array).max(initial=0, where=np.isfinite(array))) for array in floats), default=0.0)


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
    with np.errstate(all="ignore"):
        result = np.asarray(function(*arrays))
        if result.dtype.kind != "f" or not ((np.abs(result) < 1e-9 * largest(arrays)) & (result != 0)).any():
            return result
        random = np.random.default_rng(0)
        nudged = [one * (1 + 1e-6 * random.random(one.shape)) if one.dtype.kind == "f" else one for one in arrays]
        return np.where(np.abs(result) < 1e-7 * np.abs(function(*nudged) - result), 0.0, result)
