"""Topological order: every node after all that it needs."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from tfmini.graph.graph import Graph
from tfmini.graph.node import Node
from tfmini.graph.operands import as_nodes


def topological_order(
    outputs: Node | Iterable[Node] | Graph, needs: Callable[[Node], Iterable[Node]] = attrgetter("needs")
) -> list[Node]:
    """The outputs and all that they need, each once, in an order in which they can be computed.

    outputs: a node, several, or a whole graph.
    needs:   gives the nodes that must come before a node. By default, its inputs and control dependencies.

    This is a depth-first search with a stack of its own, so that a chain may be of any length.
    """
    order: dict[Node, None] = {}
    opened: set[Node] = set()
    stack = as_nodes(outputs)[::-1]
    while stack:
        node = stack[-1]
        if node in opened:  # all that it needs has been on top of it, and is done
            order[stack.pop()] = None
        else:
            opened.add(node)
            for needed in reversed([*needs(node)]):
                if needed not in opened:
                    stack.append(needed)
    return list(order)
