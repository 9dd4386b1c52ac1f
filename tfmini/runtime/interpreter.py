"""The plain way to run a plan: walk the topological order, and call each op's forward on arrays."""

from collections.abc import Callable

import numpy as np

from tfmini.graph import Node

Steps = dict[Node, tuple[Node, ...]]  # each node to compute, in order, with the nodes whose values it takes
Values = dict[Node, np.ndarray]
Apply = Callable[[Node, list[np.ndarray]], np.ndarray]


def apply_op(node: Node, arrays: list[np.ndarray]) -> np.ndarray:
    """One node's value, from the values of its inputs."""
    return np.asarray(node.op.forward(*arrays, **node.attrs), node.dtype)


def interpret(steps: Steps, values: Values, apply: Apply = apply_op) -> Values:
    """Given the values of a plan's feeds and variables, add the value of every other node."""
    for node, inputs in steps.items():
        arrays = [values[source] for source in inputs]
        values[node] = apply(node, arrays)
    return values
