"""Two ways to keep a network from learning its training rows by heart: the L2 penalty, and dropout."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from tfmini.errors import GraphError
from tfmini.graph import Node, Variable, building, is_node, name_scope, topological_order
from tfmini.graph.order import as_nodes
from tfmini.graph.origin import caller, located
from tfmini.nn.arguments import number
from tfmini.nn.optimizer import as_scalar
from tfmini.ops import add, cast, multiply, random_uniform, reduce_sum, square
from tfmini.ops.shaping import shape_of
from tfmini.ops.sources import convert


def l2_penalty(of: Node | Iterable[Variable], l2: float | Node) -> Node:
    """λ Σw², to add to a loss: `cost = loss + tf.l2_penalty(loss, 0.01)`. There is no ½, and `l2` is λ.

    Given a loss, it sums over the weights that the loss depends on: the trainable variables that multiply something.
    Biases are only added, so they go free. Given variables, it sums over exactly those.
    """
    nodes = as_nodes(of)
    weights = list(dict.fromkeys(nodes)) if all(isinstance(node, Variable) for node in nodes) else _weights(nodes)
    if not weights:
        raise located(GraphError("it found no weights; pass a list of variables"), "l2_penalty", caller(), nodes)
    with building(graph=weights[0].graph), name_scope("l2"):
        squares = reduce(add, [reduce_sum(square(weight)) for weight in weights])
        return multiply(as_scalar(l2 if is_node(l2) else number("l2", l2), squares.dtype), squares, name="l2_penalty")


def _weights(outputs: list[Node]) -> list[Node]:
    order, factors = topological_order(outputs), set[Node]()
    for node in reversed(order):
        if node.label == "l2_penalty":
            problem = GraphError(f"this loss already has one, from {node.origin}; give the sum a name of its own")
            raise located(problem, "l2_penalty", caller())
        if node.op.key in ("matmul", "multiply") or (node in factors and node.op.family == "shape"):
            factors.update(node.inputs)
    return [node for node in order if node in factors and isinstance(node, Variable) and node.trainable]


def dropout(x: Any, rate: float | Node, training: Any = True, seed: int | None = None, name: str = "dropout") -> Node:
    """x with each element set to 0 with probability `rate`, and the rest scaled by 1 / (1 − rate) to keep the mean.

    Each run draws anew. Where `training`, a bool or a boolean node, is false, x passes unchanged.
    """
    x = convert(x)
    chance: Any = rate if is_node(rate) else number("the dropout rate", rate, below=1)
    if not is_node(training) and not training:
        return x
    with building(graph=x.graph), name_scope(name):
        chance = as_scalar(chance, x.dtype)
        if is_node(training):
            chance = chance * cast(training, x.dtype)
        kept = random_uniform(shape_of(x), dtype=x.dtype, seed=seed) >= chance
        return multiply(x, cast(kept, x.dtype) / (1 - chance), name="dropout")
