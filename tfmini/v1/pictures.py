"""Drawing what a program built: its model, without the machinery that initialises, trains and records it."""

from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from tfmini import draw
from tfmini.errors import Error
from tfmini.graph import Node, Variable, topological_order
from tfmini.nn.layers import find_layers
from tfmini.v1.framework.graph import Graph
from tfmini.v1.framework.session import Session

_drawn: WeakKeyDictionary[Graph, tuple[list[str], str]] = WeakKeyDictionary()


def model_nodes(graph: Graph) -> list[Node]:
    """The nodes that the program wrote, but for gradients, initial values and the `machinery`."""
    starts = topological_order(
        [variable.initial for variable in graph.variables],
        lambda node: () if isinstance(node, Variable) else node.inputs,
    )
    hidden = graph.machinery | {
        node for node in starts if not isinstance(node, Variable) and node.op.key != "placeholder"
    }
    training: set[Node] = set()
    for node in topological_order(graph):
        if node.forward is not None or node in graph.machinery or not training.isdisjoint(node.needs):
            training.add(node)
    return [node for node in graph if node not in training and node not in hidden]


def model_outputs(graph: Graph) -> list[Node]:
    """The ends of the model: the nodes in it that no other takes."""
    nodes = model_nodes(graph)
    taken = {source for node in topological_order(nodes) for source in node.needs}
    settings = {source for node in graph.machinery for source in node.inputs if not source.inputs}
    ends = [node for node in nodes if node not in taken and not (node.op.key == "constant" and "/" in node.name)]
    return [node for node in ends if node not in settings] or ends


def model_svg(graph: Graph) -> str | None:
    """The op view of the model, if the graph has one. Programs often give the same graph to several writers."""
    outputs = model_outputs(graph)
    names = [node.name for node in outputs]
    if outputs and _drawn.get(graph, [None])[0] != names:
        _drawn[graph] = names, draw.graph(outputs).svg
    return _drawn[graph][1] if outputs else None


def draw_all(graph: Graph, session: Session | None, stem: Path) -> list[Path]:
    """Write the op view as STEM.svg, and the longest chain of layers in the graph, if any, as STEM-neurons.svg."""
    svg = model_svg(graph)
    if svg is None:
        return []
    pictures = {stem.with_name(f"{stem.name}.svg"): svg}
    if (output := _deepest_layer(graph)) is not None:
        with suppress(Error):  # such as weights that were never initialised
            pictures[stem.with_name(f"{stem.name}-neurons.svg")] = draw.neurons(output, session).svg
    for path, text in pictures.items():
        path.write_text(text, "utf-8")
    return list(pictures)


def _deepest_layer(graph: Graph) -> Node | None:
    best: tuple[int, Node | None] = 0, None
    for node in model_nodes(graph):
        if node.op.family == "activation" or "matmul" in (node.op.key, *(source.op.key for source in node.inputs)):
            with suppress(Error):
                layers = find_layers(node)
                best = (len(layers), node) if len(layers) >= best[0] else best
    return best[1]
