"""Calling an op's forward from compiled code, and handing a run that stops back to the interpreter."""

import numpy as np

from tfmini.graph import Node
from tfmini.runtime.interpreter import apply_op

# What each impure op has returned or raised in the present run.
Outcomes = dict[Node, np.ndarray | Exception]


class CheckFailed(Exception):
    """Compiled code has stopped on purpose, with nothing written. The interpreter will say what is wrong, and where."""

    outcomes: Outcomes | None = None


class ShapeChanged(CheckFailed):
    """A shape that depends on values is not the one that the program was compiled for."""


def apply_once(node: Node, arrays: list[np.ndarray], outcomes: Outcomes) -> np.ndarray:
    """An impure op's value. A run may begin on one tier and start again on another, but it calls the op only once."""
    if node not in outcomes:
        try:  # on copies, since the op may keep its inputs or reuse its result, and so may the session
            outcomes[node] = apply_op(node, [array.copy() for array in arrays]).copy()
        except Exception as error:
            outcomes[node] = error
    if isinstance(outcome := outcomes[node], Exception):
        raise outcome
    return outcome


def call_op(node: Node, shape: tuple[int, ...], outcomes: Outcomes, *arrays: np.ndarray) -> np.ndarray:
    """How compiled code gets the value of an op that was not traced."""
    try:
        value = apply_op(node, [*arrays]) if node.op.pure else apply_once(node, [*arrays], outcomes)
    except Exception as error:
        raise CheckFailed from error
    if value.shape != shape:
        raise ShapeChanged
    return value
