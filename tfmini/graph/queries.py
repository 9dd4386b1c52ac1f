"""Questions about a graph's structure, answered by networkx."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tfmini.graph.graph import Graph
from tfmini.graph.node import Node
from tfmini.graph.operands import as_node
from tfmini.graph.order import topological_order

if TYPE_CHECKING:
    import networkx


def to_networkx(outputs: Node | Iterable[Node] | Graph) -> networkx.MultiDiGraph:
    """The outputs and all that they need, as a networkx graph whose nodes are tfmini's own.

    Nodes carry `name`, `op`, `shape` and `dtype`. An edge's key is the position of the input that it feeds,
    so `x * x` has two edges; `control` is true on an edge that only orders two nodes.
    """
    import networkx

    result = networkx.MultiDiGraph()
    for node in topological_order(outputs):
        result.add_node(node, name=node.name, op=node.op.name, shape=node.shape, dtype=node.dtype.name)
        for position, needed in enumerate(node.needs):
            result.add_edge(needed, node, key=position, control=position >= len(node.inputs))
    return result


def generations(outputs: Node | Iterable[Node] | Graph) -> list[list[Node]]:
    """The nodes in rounds: those of one round need only earlier rounds, so they could run at the same time."""
    import networkx

    return list(networkx.topological_generations(to_networkx(outputs)))


def ancestors(node: Node) -> set[Node]:
    """Every node that `node` needs, directly or not."""
    import networkx

    return networkx.ancestors(to_networkx(node), as_node(node))


def paths(source: Node, output: Node) -> list[list[Node]]:
    """Every path from `source` to `output`. The gradient is a sum with one term for each."""
    import networkx

    graph, source = to_networkx(output), as_node(source)
    graph.remove_edges_from([edge for *edge, control in graph.edges(keys=True, data="control") if control])
    return list(networkx.all_simple_paths(graph, source, as_node(output))) if source in graph else []
