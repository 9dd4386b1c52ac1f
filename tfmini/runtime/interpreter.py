"""The plain way to run a plan: walk the topological order, and call each op's forward on arrays."""

from collections.abc import Callable

import numpy as np

from tfmini.graph import Node
from tfmini.runtime.plan import Plan

Values = dict[Node, np.ndarray]
Apply = Callable[[Node, list[np.ndarray]], np.ndarray]


def apply_op(node: Node, arrays: list[np.ndarray]) -> np.ndarray:
    """One node's value, from the values of its inputs."""
    return np.asarray(node.op.forward(*arrays, **node.attrs), node.dtype)


def interpret(plan: Plan, values: Values, apply: Apply = apply_op) -> Values:
    """Given the values of the plan's feeds and variables, add the value of every other node."""
    for node, inputs in plan.steps.items():
        arrays = [values[source] for source in inputs]
        values[node] = apply(node, arrays)
    return values
