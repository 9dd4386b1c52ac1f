"""`check` marks an exercise. It never raises, so a notebook runs to its end whatever the answers are."""

import importlib
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

import numpy as np

import tfmini as tf

_LOOKS = {"right": ("✔", "#748A06"), "wrong": ("✘", "#D06930"), "open": ("○", "#84AEAD")}


class Wrong(Exception):
    """What is wrong with an answer, in words for the student."""


class Unanswered(Exception):
    """The answer still holds the `...` that it was handed out with."""


@dataclass(frozen=True)
class Verdict:
    number: str
    status: Literal["right", "wrong", "open"]
    message: str

    def __repr__(self) -> str:
        return f"{_LOOKS[self.status][0]} {self.number}  {self.message}"

    def _repr_html_(self) -> str:
        style = f"border-left:4px solid {_LOOKS[self.status][1]};padding:4px 10px;white-space:pre-wrap"
        return f'<div style="{style}">{escape(repr(self))}</div>'


def check(number: str, *answers: Any) -> Verdict:
    """Say whether the answers to an exercise such as "2.1" are right and, if they are not, what is wrong."""
    lesson, _, place = number.partition(".")
    mark = importlib.import_module(f"tfmini.course.exercises.lesson{int(lesson):02}").EXERCISES[int(place) - 1]
    try:
        with tf.Graph(seed=0).as_default(), np.errstate(all="ignore"):
            praise = mark(*(_watched(answer) if callable(answer) else _filled(answer) for answer in answers))
    except Unanswered:
        return Verdict(number, "open", "Not answered yet: replace each ... and run this cell again.")
    except Wrong as fault:
        return Verdict(number, "wrong", f"Not yet. {fault}")
    except Exception as error:
        return Verdict(number, "wrong", f"Your answer could not be run. {type(error).__name__}: {error}")
    return Verdict(number, "right", f"Right. {praise}")


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise Wrong(fault)


def compare(
    what: str, given: Any, expected: Any, slips: Mapping[str, Any] = {}, tolerance: float = 1e-4, *, hint: str = ""
) -> None:
    """Require `given` to be `expected`. `slips` holds, for each common mistake, its explanation and its result."""
    given, expected = numbers(what, given), np.asarray(expected, float)

    def equals(other: Any) -> bool:
        return given.shape == np.shape(other) and np.allclose(given, other, tolerance, tolerance)

    if equals(expected):
        return
    for explanation, result in slips.items():
        require(not equals(result), explanation)
    require(given.shape == expected.shape, f"{what} should have shape {[*expected.shape]}, not {[*given.shape]}.")
    if not given.ndim:
        raise Wrong(f"{what} is not {given:g}. {hint}")
    place = tuple(np.argwhere(~np.isclose(given, expected, tolerance, tolerance))[0].tolist())
    raise Wrong(f"{what} has {given[place]:.4g} at {[*place]}, where {expected[place]:.4g} belongs. {hint}")


def require_shape(what: str, given: Any, expected: list[int], slips: Mapping[str, list[int]], hint: str) -> None:
    shape = numbers(f"The shape of {what}", given).ravel().tolist()
    for explanation, slip in slips.items():
        require(shape != slip, explanation)
    require(shape == expected, f"{what} is not {given}. {hint}")


def numbers(what: str, given: Any) -> np.ndarray:
    require(not isinstance(given, tf.Node), f"{what} is a node. This exercise wants numbers, so use NumPy.")
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise Wrong(f"{what} should be made of numbers, but it is {given!r:.60}.") from None


def node(given: Any) -> tf.Node:
    require(isinstance(given, tf.Node), f"Return a node, built with tfmini's ops, not {given!r:.60}.")
    return given


def _filled(answer: Any) -> Any:
    if answer is ...:
        raise Unanswered
    if isinstance(answer, list | tuple | dict):
        for part in answer.values() if isinstance(answer, dict) else answer:
            _filled(part)
    return answer


def _watched(function: Callable[..., Any]) -> Callable[..., Any]:
    """The student's function, with its failures explained by its own line."""

    def call(*arguments: Any) -> Any:
        try:
            result = function(*(one.copy() if isinstance(one, np.ndarray) else one for one in arguments))
        except Exception as error:
            lines = [frame.line for frame in traceback.extract_tb(error.__traceback__)[1:2] if frame.line]
            place = f" at `{lines[0]}`" if lines and lines[0] not in str(error) else ""
            raise Wrong(f"Your function failed{place}.\n{type(error).__name__}: {error}") from error
        require(result is not None, "Your function gives None: does it end with `return`?")
        return _filled(result)

    return call
