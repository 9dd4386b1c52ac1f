"""What a session puts around the plain interpreter: shape checks, errors that name the node, and branches."""

from collections.abc import Callable

import numpy as np

from tfmini.errors import Error, OutOfRangeError, RunError, ShapeError
from tfmini.graph import Node
from tfmini.graph.guesses import has_guessed_rank
from tfmini.graph.origin import located
from tfmini.graph.shapes import Shape, compatible, refuse_vector_against_column, show
from tfmini.runtime.calls import Outcomes, apply_once
from tfmini.runtime.interpreter import Steps, Values, apply_op, interpret

_GUESSED = "matmul took an input without a shape for one matrix; give it a shape, such as [None, None, 3]"


def interpret_checked(
    steps: Steps,
    values: Values,
    on_outer_product: Callable[[Error], None] | None = None,
    outcomes: Outcomes | None = None,
) -> Values:
    """`interpret`, with every step checked. `outcomes` holds the impure ops that this run has called already."""
    called = outcomes or {}

    def apply(node: Node, arrays: list[np.ndarray]) -> np.ndarray:
        condition = node.context.guard
        if condition is not None and not values[condition]:
            return _in_branch_not_taken(node, arrays, called)
        value = checked_value(node, arrays, called)
        if on_outer_product and (error := outer_product_error(node, arrays)):
            on_outer_product(error)
        return value

    with np.errstate(all="ignore"):  # inf and NaN are values like any other
        return interpret(steps, values, apply)


def outer_product_error(node: Node, arrays: list[np.ndarray]) -> Error | None:
    """The error for a vector against a column, if this node has one. Gradients do that on purpose."""
    if node.op.elementwise and len(arrays) > 1 and 1 in [array.ndim for array in arrays] and node.forward is None:
        try:
            refuse_vector_against_column(*[array.shape for array in arrays])
        except ShapeError as error:
            return _explained(error, node, arrays)
    return None


def checked_value(node: Node, arrays: list[np.ndarray], outcomes: Outcomes) -> np.ndarray:
    """One node's value. Its shape rule runs again, now that every size is known."""
    if not arrays and node.op.pure:  # such as a constant: there is nothing to check
        return apply_op(node, arrays)
    try:
        shapes: list[Shape] = [array.shape for array in arrays]
        if node.op.writes:
            shapes[0] = node.inputs[0].shape
        expected = node.op.shape(*shapes, **node.attrs)
        value = apply_op(node, arrays) if node.op.pure else apply_once(node, arrays, outcomes)
        if value.shape != expected and not compatible(value.shape, expected) and not _took_a_guess(node):
            raise ShapeError(f"it gave {show(value.shape)} where its `shape` rule says {show(expected)}")
    except Error as error:
        raise _explained(error, node, arrays) from None
    except Exception as error:
        kind = OutOfRangeError if isinstance(error, IndexError) else RunError
        raise _explained(kind(f"{type(error).__name__}: {error}"), node, arrays) from error
    return value


def _took_a_guess(node: Node) -> bool:
    """In `reshape(x, tf.shape(h))`, the shape rule repeats what h's shape says, also in a run."""
    return node.op.built_in and has_guessed_rank(node)


def _in_branch_not_taken(node: Node, arrays: list[np.ndarray], outcomes: Outcomes) -> np.ndarray:
    """Both branches of v1's `cond` are computed. The one not taken leaves variables as they are, and cannot fail."""
    if node.op.writes:
        return arrays[0]
    try:
        return checked_value(node, arrays, outcomes)
    except Error:
        return np.zeros([dim if isinstance(dim, int) else 1 for dim in node.shape or ()], node.dtype)


def _met_a_batch(node: Node, array: np.ndarray) -> bool:
    return node.shape is not None and len(node.shape) != array.ndim and has_guessed_rank(node)


def _explained(error: Error, node: Node, arrays: list[np.ndarray]) -> Error:
    inputs = [f"{source.name!r} {show(array.shape)}" for source, array in zip(node.inputs, arrays, strict=True)]
    if isinstance(error, ShapeError) and any(map(_met_a_batch, node.inputs, arrays)):
        error = ShapeError(f"{error}. {_GUESSED}")
    return located(error, f"{node.op.name} {node.name!r}", node.origin, inputs)
