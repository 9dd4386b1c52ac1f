"""The tools that the marking of each exercise is written with. Each raises `Wrong`, with words for the student."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import tfmini as tf

ARGUMENTS_ALONE = "Build on the function's arguments: the check makes those, and runs the result itself."


class Wrong(Exception):
    """What is wrong with an answer, in words for the student."""


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise Wrong(fault)


def compare(
    what: str, given: Any, expected: Any, slips: Mapping[str, Any] = {}, tolerance: float = 1e-4, *, hint: str
) -> None:
    """Require `given` to be `expected`.

    slips: for each common mistake, its explanation and the result that it gives.
    hint:  the next step for a student whose mistake is none of those.
    """
    given, expected = numbers(what, given), np.asarray(expected, float)
    # Spare axes do no harm, as in the [[0.88]] that a session gives. But a column broadcasts unlike a flat list.
    is_column = given.size > 1 and given.shape == (given.size, 1)
    if given.squeeze().shape == expected.shape and not is_column:
        given = given.squeeze()

    def equals(other: Any, tolerance: float = tolerance) -> bool:
        return given.shape == np.shape(other) and np.allclose(given, other, tolerance, tolerance)

    if equals(expected):
        return
    for explanation, result in slips.items():
        require(not equals(result), explanation)
    if given.shape != expected.shape:
        wanted = f"have shape {[*expected.shape]}, not" if expected.ndim else "be one number, but it has shape"
        raise Wrong(f"{what} should {wanted} {[*given.shape]}. {hint}")
    if equals(-expected):
        hint = f"Only the sign is wrong. {hint}"
    elif not np.isfinite(given).all():
        hint = f"Look for a division by 0, the root or logarithm of a negative number, or an overflow. {hint}"
    if not given.ndim:
        raise Wrong(f"{what} should not be {given:g}. {hint}")
    place = tuple(np.argwhere(~np.isclose(given, expected, tolerance, tolerance))[0].tolist())
    raise Wrong(f"{what} has {given[place]:.4g} at {[*place]}, where {expected[place]:.4g} belongs. {hint}")


def require_shape(what: str, given: Any, expected: list[int], slips: Mapping[str, list[int]], hint: str) -> None:
    """Like `compare`, for an answer that is a shape."""
    shape = numbers(what, given).ravel().tolist()
    for explanation, slip in slips.items():
        require(shape != slip, explanation)
    require(shape == expected, f"{what} should not be {given}. {hint}")


def numbers(what: str, given: Any) -> np.ndarray:
    require(not isinstance(given, tf.Node), f"{what} is a node. This exercise wants numbers, so use NumPy.")
    require(given is not None, f"{what} should be made of numbers, but it is None.")
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise Wrong(f"{what} should be made of numbers, but it is {given!r:.60}.") from None


def number(what: str, given: Any) -> float:
    array = numbers(what, given)
    require(array.size == 1, f"{what} should be one number, not {given!r:.60}.")
    return array.item()


def node(given: Any) -> tf.Node:
    if isinstance(given, list | tuple) and len(given) == 1 and isinstance(given[0], tf.Node):
        raise Wrong("That is a list with a node in it. Return the node itself: [0] takes it out.")
    require(isinstance(given, tf.Node), f"Return a node, built with tfmini's ops, not {given!r:.60}.")
    require(given.graph is tf.get_default_graph(), f"That node is from another cell. {ARGUMENTS_ALONE}")
    return given
