"""Drawing what a program built: its model, without the machinery that initialises, trains and records it."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from tfmini import draw, ops
from tfmini.errors import Error
from tfmini.graph import Node, Variable, topological_order
from tfmini.layers.recognise.neurons import find_layers
from tfmini.v1.errors import FailedPreconditionError
from tfmini.v1.framework.graph import Graph
from tfmini.v1.framework.session import Session

MOST_ALIKE = 8
_drawn: WeakKeyDictionary[Graph, tuple[list[str], str]] = WeakKeyDictionary()


def model_nodes(graph: Graph) -> list[Node]:
    """The nodes that the program wrote, but for gradients, initial values and the `machinery`."""
    initial = [variable.initial for variable in graph.variables]
    starts = topological_order(initial, lambda node: () if isinstance(node, Variable) else node.inputs)
    hidden = graph.machinery | {node for node in starts if not isinstance(node, Variable) and not node.is_placeholder}
    training: set[Node] = set()
    for node in topological_order(graph):
        if node.forward is not None or node in graph.machinery or not training.isdisjoint(node.needs):
            training.add(node)
    return [node for node in graph if node not in training and node not in hidden]


def model_outputs(graph: Graph) -> list[Node]:
    """The ends of the model: the nodes in it that no other takes, but for settings such as the learning rate."""
    nodes = model_nodes(graph)
    taken = {source for node in topological_order(nodes) for source in node.needs}
    ends = [node for node in nodes if node not in taken and not (node.is_constant and "/" in node.name)]
    used = (source for node in graph.machinery if not node.op.hidden for source in node.inputs)
    settings = {source for source in used if not source.inputs or source.shape == ()}
    alike: dict[Any, list[Node]] = {}
    for node in [node for node in ends if node not in settings] or ends:
        alike.setdefault((node.origin, node.op), []).append(node)
    # A program that calls run(tf.argmax(y)) in its loop adds the same end in every round.
    return [node for group in alike.values() for node in (group if len(group) <= MOST_ALIKE else group[:1])]


def model_svg(graph: Graph) -> str | None:
    """The op view of the model, if the graph has one. Programs often give the same graph to several writers."""
    outputs = model_outputs(graph)
    names = [node.name for node in outputs]
    if outputs and _drawn.get(graph, [None])[0] != names:
        _drawn[graph] = names, draw.graph(outputs).svg
    return _drawn[graph][1] if outputs else None


def neurons_svg(graph: Graph, session: Session | None) -> str | None:
    """The neuron view of the longest chain of layers in the model, if it has one, with the session's weights."""
    output = _deepest_layer(graph)
    if output is None:
        return None
    try:
        return draw.neurons(output, session).svg
    except FailedPreconditionError:  # the program never initialised them
        return draw.neurons(output).svg


def _deepest_layer(graph: Graph) -> Node | None:
    best: tuple[int, Node | None] = 0, None
    for node in topological_order(model_outputs(graph)):
        if node.op.activation or any(each.op is ops.matmul for each in (node, *node.inputs)):
            with suppress(Error):
                layers = find_layers(node)
                best = (len(layers), node) if len(layers) >= best[0] else best
    return best[1]
