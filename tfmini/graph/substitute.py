"""Copying a graph, with some of its nodes replaced by others."""

from collections.abc import Iterable, Mapping, Sequence

from tfmini.graph.body import applied_again
from tfmini.graph.graph import Graph, building, current_context
from tfmini.graph.node import Node, Variable
from tfmini.graph.order import topological_order


def substitute(
    outputs: Node | Iterable[Node], replacements: Mapping[Node, Node], into: Graph | None = None
) -> dict[Node, Node]:
    """For the outputs and their ancestors, the nodes that stand for them once the replacements are made.

    >>> substitute(x * x + b, {x: z})     # holds the node z * z + b

    The graph as it was stays as it is. Only what depends on a replacement is copied, unless the copy goes `into`
    another graph. Copies take the scope and the listing of the enclosing `with` blocks, like any new node.
    """

    def sources(node: Node) -> Sequence[Node]:
        if node in replacements:
            return ()
        return (node.initial,) if into and isinstance(node, Variable) else node.needs

    copies: dict[Node, Node] = {}
    for node in topological_order(outputs, sources):
        if node in replacements:
            copies[node] = replacements[node]
        elif into or any(copies[source] is not source for source in node.needs):
            copies[node] = _copy(node, copies, into or node.graph)
        else:
            copies[node] = node
    return copies


def _copy(node: Node, copies: Mapping[Node, Node], graph: Graph) -> Node:
    outer, own = current_context(), node.context
    inputs = tuple(copies[source] for source in node.inputs)
    if isinstance(node, Variable) or node.is_placeholder:  # their values are there before anything runs
        outer = outer._replace(controls=(), guard=None)
    controls = (*outer.controls, *(copies[control] for control in own.controls))
    guard = outer.guard if own.guard is None else copies[own.guard]
    with building(graph=graph, controls=controls, guard=guard, listed=outer.listed and own.listed):
        copy = applied_again(node, inputs, graph)
    if isinstance(node, Variable) and isinstance(copy, Variable):
        copy.initial, copy.trainable = copies[node.initial], node.trainable
        if copy.context.listed:
            graph.variables.append(copy)
    return copy
