"""The data structure: nodes that apply ops to other nodes, in a graph without cycles."""

from tfmini.graph.graph import (
    Graph,
    building,
    building_apart,
    control_dependencies,
    current_context,
    get_default_graph,
    name_scope,
    reset_default_graph,
)
from tfmini.graph.node import OPS, Node, Variable
from tfmini.graph.op import Op, op
from tfmini.graph.operands import as_node, as_nodes, is_node
from tfmini.graph.order import topological_order
from tfmini.graph.substitute import substitute

__all__ = [
    "OPS",
    "Graph",
    "Node",
    "Op",
    "Variable",
    "as_node",
    "as_nodes",
    "building",
    "building_apart",
    "control_dependencies",
    "current_context",
    "get_default_graph",
    "is_node",
    "name_scope",
    "op",
    "reset_default_graph",
    "substitute",
    "topological_order",
]
