"""Finding the network in a whole graph, which also holds its loss and its training."""

from contextlib import suppress

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import Graph, Node
from tfmini.layers.recognise.flow import is_product, value_inputs
from tfmini.layers.recognise.neurons import find_layers


def network_output(graph: Graph) -> Node:
    """Where the network in a whole graph ends: after its last product, and before the loss begins."""
    candidates: dict[Node, None] = {}
    for node in graph:
        if (node.forward is None and node.op is ops.matmul) or (not candidates and is_product(node)):
            candidates = {node: None}
        elif node.forward is None and any(source in candidates for source in value_inputs(node)):
            candidates[node] = None
    squared = {node.inputs[0] for node in candidates if node.op in (ops.square, ops.pow, ops.abs)}
    residuals = {node for node in squared if node.op is ops.subtract}
    ranks: dict[Node, tuple[int, ...]] = {}
    for node in [node for node in candidates if node not in residuals][:50]:
        with suppress(GraphError):
            *hidden, last = find_layers(node)
            is_activation = last.activation in ("sigmoid", "step") or node.op.activation
            is_usual = is_activation or last.activation == "linear"
            is_whole = last.output is last.stand_ins.get(node, node)
            ranks[node] = (is_whole, is_usual, len(hidden), is_activation, len(ranks))
    if not ranks:
        if candidates:
            find_layers(next(iter(candidates)))  # says what is in the way
        raise GraphError("the graph in this file has no layer of neurons; tf.draw.graph draws any graph")
    return max(ranks, key=ranks.__getitem__)
