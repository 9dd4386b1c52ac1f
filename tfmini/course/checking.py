"""`check` marks an exercise. It never raises, so a notebook runs to its end whatever the answers are."""

import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from importlib.util import find_spec
from itertools import islice
from typing import Any, Literal

import numpy as np

import tfmini as tf
from tfmini.errors import FeedError, GraphError

_LOOKS = {"right": ("✔", "#748A06"), "wrong": ("✘", "#D06930"), "open": ("○", "#84AEAD")}
_ARGUMENTS_ALONE = "Build on the function's arguments: the check makes those, and runs the result itself."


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
    """Say whether the answers to an exercise are right and, if they are not, what is wrong and what to try next.

    number:  the lesson and the exercise, such as "2.1".
    answers: the values or functions that the exercise asks for.
    """
    try:
        mark = _marking(str(number), answers)
        with tf.Graph(seed=0).as_default(), np.errstate(all="ignore"):
            praise = mark(*(_watched(answer) if callable(answer) else _filled(answer) for answer in answers))
    except Unanswered:
        return Verdict(number, "open", "Not answered yet: replace each ... and run this cell again.")
    except Wrong as fault:
        return Verdict(number, "wrong", f"Not yet. {fault}")
    except FeedError as error:
        return Verdict(number, "wrong", f"Not yet. Make no placeholder of your own. {_ARGUMENTS_ALONE}\n{error}")
    except Exception as error:
        return Verdict(number, "wrong", f"Your answer could not be run. {type(error).__name__}: {error}")
    return Verdict(number, "right", f"Right. {praise}")


def _marking(number: str, answers: tuple[Any, ...]) -> Callable[..., str]:
    lesson, _, place = number.partition(".")
    module = f"{__package__}.exercises.lesson{lesson.zfill(2)}"
    marks = importlib.import_module(module).EXERCISES if lesson.isdigit() and find_spec(module) else []
    require(place.isdigit() and 1 <= int(place) <= len(marks), f"There is no exercise {number}.")
    mark = marks[int(place) - 1]
    try:
        inspect.signature(mark).bind(*answers)
    except TypeError:
        wanted = len(inspect.signature(mark).parameters)
        raise Wrong(f"After the exercise's number, check takes {wanted} here, not {len(answers)}.") from None
    return mark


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
    require(given.graph is tf.get_default_graph(), f"That node is from another cell. {_ARGUMENTS_ALONE}")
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
            if isinstance(result, Iterator):  # zip, reversed or yield, in place of a list; it may never end
                result = list(islice(result, 1000))
        except Wrong:  # from a function that the check handed to the student's
            raise
        except Exception as error:
            raise Wrong(_failure(function, error)) from error
        require(result is not None, "Your function gives None: does it end with `return`?")
        return _filled(result)

    return call


def _failure(function: Callable[..., Any], error: Exception) -> str:
    """Where and why the student's function failed, and what to try."""
    if isinstance(error, GraphError) and (name := _borrowed(function)):
        return f"Your function uses `{name}`, from another cell. {_ARGUMENTS_ALONE}"
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__)[1:2] if frame.line]
    place = f" at `{lines[0]}`" if lines and lines[0] not in str(error) else ""
    message = f"Your function failed{place}.\n{type(error).__name__}: {error}"
    if isinstance(error, tf.Error):  # tfmini's own errors say what to try
        return message
    if "ellipsis" in str(error):
        return f"{message}\nOne of the ... is still there."
    return f"{message}\nPrint what goes into that line, with the .shape of each array, and run this cell again."


def _borrowed(function: Callable[..., Any]) -> str | None:
    """The name of a node or a session of the notebook that the function reads. A check has a graph of its own."""
    outside = inspect.getclosurevars(function).globals if inspect.isfunction(function) else {}
    return next((name for name, value in outside.items() if isinstance(value, tf.Node | tf.Session)), None)
