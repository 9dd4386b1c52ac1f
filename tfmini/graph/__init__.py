"""The data structure: nodes that apply ops to other nodes, in a graph without cycles. In reading order:

node, op, order         a node; the op that makes it; and the order in which nodes can be computed
graph                   the Graph that names them, and the `with` blocks that new nodes are made in
shapes, dtypes          what is known of a value before a run; `guesses` tracks a rank that matmul has assumed
properties              what an op says about itself
signature, operands     how calling an op reads its arguments, with `keys` for x[key]
checks, origin          what it refuses, and the user's line for the error
mistakes                the errors for a node that is taken for its value
substitute, queries     copying a graph, and asking networkx about it
body, nests             one step of a loop, and the tuples and dicts that its state may be
"""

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
