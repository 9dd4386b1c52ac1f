"""The plain way to run a plan: walk the topological order, and call each op's forward on arrays."""

from collections.abc import Callable, Sequence

import numpy as np

from tfmini.errors import Error, OutOfRangeError, RunError, ShapeError
from tfmini.graph import Node
from tfmini.graph.origin import located
from tfmini.graph.shapes import Shape, compatible, refuse_vector_against_column, show
from tfmini.runtime.plan import Plan

Values = dict[Node, np.ndarray]


def interpret(plan: Plan, values: Values, on_outer_product: Callable[[Error], None]) -> Values:
    """Given the values of the plan's feeds and variables, add the value of every other node."""
    with np.errstate(all="ignore"):
        for node, inputs in plan.steps.items():
            arrays = [values[source] for source in inputs]
            if node.context.guard is not None and not values[node.context.guard]:
                values[node] = _without_effect(node, arrays)
                continue
            values[node] = evaluate(node, arrays)
            if node.op.pairs_elements(shapes := [array.shape for array in arrays], node.context.forward):
                try:
                    refuse_vector_against_column(*shapes)
                except ShapeError as error:
                    on_outer_product(_explained(error, node, arrays))
    return values


def evaluate(node: Node, arrays: Sequence[np.ndarray]) -> np.ndarray:
    """One node's value. Its shape rule runs again, now that every size is known."""
    if node.op.key == "constant":
        return node.attrs["value"]
    try:
        shapes: list[Shape] = [array.shape for array in arrays]
        if node.op.writes:
            shapes[0] = node.inputs[0].shape
        expected = node.op.shape(*shapes, **node.attrs)
        value = np.asarray(node.op.forward(*arrays, **node.attrs), node.dtype)
        if value.shape != expected and not compatible(value.shape, expected):
            raise ShapeError(f"it gave {show(value.shape)} where its `shape` rule says {show(expected)}")
    except Error as error:
        raise _explained(error, node, arrays) from None
    except Exception as error:
        kind = OutOfRangeError if isinstance(error, IndexError) else RunError
        raise _explained(kind(f"{type(error).__name__}: {error}"), node, arrays) from error
    return value


def _without_effect(node: Node, arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A node in a branch that was not taken keeps its variable as it is, and cannot fail."""
    if node.op.writes:
        return arrays[0]
    try:
        return evaluate(node, arrays)
    except Error:
        return np.zeros([dim if isinstance(dim, int) else 1 for dim in node.shape or ()], node.dtype)


def _explained(error: Error, node: Node, arrays: Sequence[np.ndarray]) -> Error:
    inputs = [f"{source.name!r} {show(array.shape)}" for source, array in zip(node.inputs, arrays, strict=True)]
    return located(error, f"{node.op.name} {node.name!r}", node.origin, inputs)
