"""The L2 penalty, which keeps a network from learning its training rows by heart."""

from collections.abc import Iterable
from functools import reduce

from tfmini.arguments import as_scalar, number
from tfmini.errors import GraphError
from tfmini.graph import OPS, Node, Variable, as_nodes, building, is_node, name_scope, topological_order
from tfmini.graph.origin import caller, located
from tfmini.ops import add, multiply, reduce_sum, square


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
        if node.op in (OPS["matmul"], multiply) or (node in factors and (node.op.rearranges or node.op is OPS["cast"])):
            factors.update(node.value_inputs)
    return [node for node in order if node in factors and isinstance(node, Variable) and node.trainable]
