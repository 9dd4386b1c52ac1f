"""Drawing what a program built: its model, without the machinery that initialises, trains and records it."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from tfmini import draw, ops
from tfmini.errors import Error
from tfmini.graph import OPS, Node, Variable, topological_order
from tfmini.io.architecture.description import Architecture
from tfmini.io.architecture.reading import describe
from tfmini.layers.recognise.flow import value_inputs
from tfmini.layers.recognise.neurons import find_layers
from tfmini.ops.convolution import convolution, transposed_convolution
from tfmini.ops.loops import loop
from tfmini.v1.errors import FailedPreconditionError
from tfmini.v1.framework.graph import Graph
from tfmini.v1.framework.session import Session

MOST_ALIKE = 8
_BEYOND_DENSE = convolution, transposed_convolution, OPS["max_pool"], OPS["avg_pool"], loop
_drawn: WeakKeyDictionary[Graph, tuple[list[str], str]] = WeakKeyDictionary()


def model_nodes(graph: Graph) -> list[Node]:
    """The nodes that the program wrote, but for gradients, initial values and the `machinery`."""
    initial = [variable.initial for variable in graph.variables]
    starts = topological_order(initial, lambda node: () if isinstance(node, Variable) else node.inputs)
    hidden = graph.machinery | {node for node in starts if not isinstance(node, Variable) and not node.is_placeholder}
    learning, training = set[Node](), set[Node]()
    for node in topological_order(graph):
        if node.forward is not None or not learning.isdisjoint(node.needs):
            learning.add(node)
        # A layer may wait for its moving averages, and still belongs to the model.
        if node in graph.machinery or not training.isdisjoint(node.needs if node.is_group else node.inputs):
            training.add(node)
    return [node for node in graph if node not in training and node not in learning and node not in hidden]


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


def layers_svg(graph: Graph) -> str | None:
    """The block diagram of the model's networks, if it has a convolution, a pooling or a recurrent cell."""
    order = topological_order(model_outputs(graph))
    cells = {node for node in order if node in graph.outlines and "units" in graph.outlines[node].kwargs["settings"]}
    if not cells and not any(node.op in _BEYOND_DENSE for node in order):
        return None
    architecture, _ = describe(_network_outputs(order, cells))
    return draw.layers(_without_lone_frames(architecture)).svg


def _network_outputs(order: list[Node], cells: set[Node]) -> list[Node]:
    """The last layers, with biases and activations. A network that is built twice, as for testing, counts once."""
    users: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for source in node.inputs:
            users[source].append(node)
    layers = [node for node in order if node.op in (ops.matmul, *_BEYOND_DENSE) or node in cells]
    earlier = set(topological_order([source for node in layers for source in node.value_inputs]))
    networks: dict[Node, set[Any]] = {}
    for end in (node for node in layers if node not in earlier):
        while after := [user for user in users[end] if end.op is loop or _ends_a_layer(user)]:
            end = after[0]
        before = topological_order(end, value_inputs)
        parts = {node for node in before if node.is_variable} | {node.op for node in before if node.op in _BEYOND_DENSE}
        if not any(parts <= others for others in networks.values()):
            networks = {other: own for other, own in networks.items() if not own <= parts} | {end: parts}
    return list(networks)


def _ends_a_layer(node: Node) -> bool:
    return node.op.activation or (node.op is ops.add and any(source.is_variable for source in node.inputs))


def _without_lone_frames(architecture: Architecture) -> Architecture:
    """TensorFlow gives each layer a name scope. One that holds a single block becomes that block's name."""
    counts = Counter(module for block in architecture.blocks for module in block.within)
    names = {b.name: next((m.name for m in b.within if counts[m] == 1), b.name) for b in architecture.blocks}
    blocks = [
        replace(
            block,
            name=names[block.name],
            sources=tuple(map(names.__getitem__, block.sources)),
            within=tuple(module for module in block.within if counts[module] > 1),
        )
        for block in architecture.blocks
    ]
    is_unique = len(set(names.values())) == len(names)
    return Architecture(blocks, [names[name] for name in architecture.outputs]) if is_unique else architecture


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
