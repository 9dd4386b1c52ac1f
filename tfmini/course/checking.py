"""`check` marks an exercise. It never raises, so a notebook runs to its end whatever the answers are."""

import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from importlib.util import find_spec
from itertools import islice
from typing import Any, Literal

import numpy as np

import tfmini as tf
from tfmini.course.marking import ARGUMENTS_ALONE, Wrong, require
from tfmini.errors import FeedError, GraphError

_LOOKS = {"right": ("✔", "#748A06"), "wrong": ("✘", "#D06930"), "open": ("○", "#84AEAD")}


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
        return Verdict(number, "wrong", f"Not yet. Make no placeholder of your own. {ARGUMENTS_ALONE}\n{error}")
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
        return f"Your function uses `{name}`, from another cell. {ARGUMENTS_ALONE}"
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__)[1:2] if frame.line]
    place = f" at `{lines[0]}`" if lines and lines[0] not in str(error) else ""
    message = f"Your function failed{place}.\n{type(error).__name__}: {error}"
    if isinstance(error, tf.Error):  # tfmini's own errors say what to try
        return message
    if isinstance(error, NameError | AttributeError):
        return f"{message}\nCheck its spelling against the lesson, and that the cell which defines it has run."
    if "ellipsis" in str(error):
        return f"{message}\nOne of the ... is still there."
    return f"{message}\nPrint what goes into that line, with the .shape of each array, and run this cell again."


def _borrowed(function: Callable[..., Any]) -> str | None:
    """The name of a node or a session of the notebook that the function reads. A check has a graph of its own."""
    outside = inspect.getclosurevars(function).globals if inspect.isfunction(function) else {}
    return next((name for name, value in outside.items() if isinstance(value, tf.Node | tf.Session)), None)
