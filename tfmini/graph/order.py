"""Topological order: every node after all that it needs."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from tfmini.graph.graph import Graph
from tfmini.graph.node import Node, as_node, is_node


def topological_order(
    outputs: Node | Iterable[Node] | Graph, needs: Callable[[Node], Iterable[Node]] = attrgetter("needs")
) -> list[Node]:
    """The outputs and all that they need, each once, in an order in which they can be computed.

    This is a depth-first search with a stack of its own, so that a chain may be of any length.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterable[Node]]] = [(None, iter(as_nodes(outputs)))]
    while stack:
        node, remaining = stack[-1]
        for needed in remaining:
            if needed not in seen:
                seen.add(needed)
                stack.append((needed, iter(needs(needed))))
                break
        else:
            stack.pop()
            if node is not None:
                order.append(node)
    return order


def as_nodes(outputs: Node | Iterable[Node] | Graph) -> list[Node]:
    """One node, several, or a whole graph, as a list."""
    if is_node(outputs) or not isinstance(outputs, Iterable):
        return [as_node(outputs)]
    return [as_node(output) for output in outputs]
