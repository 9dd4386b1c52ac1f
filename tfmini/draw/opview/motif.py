"""The lecture's own layout: matmul with W below, add with b below, activation; once for each layer of a chain."""

from itertools import combinations

from tfmini import ops
from tfmini.draw.opview.diagram import Diagram, Scope, Vertex
from tfmini.draw.opview.glyphs import BOX_WIDTH, DIAMETER, Glyph
from tfmini.draw.opview.layout import EXIT_LENGTH, FRAME_MARGIN, GAP, Layout, Room, exit_route, straight, title_of
from tfmini.draw.scene import Bounds
from tfmini.graph import Node

# part: (x, y, the arrows between it and the layer's input)
_PLACES: dict[str, tuple[float, float, int]] = {
    "input": (174, 150, 0),
    "weights": (167, 280, 0),
    "matmul": (327, 150, 1),
    "bias": (332, 281, 1),
    "add": (443, 206, 2),
    "activation": (557, 206, 3),
}
_FREE_LABEL_WIDTH = 50  # what fits over the shortest arrow as it is
_ACTIVATION_GAP = 7.8  # the lecture's arrow stops a little earlier here
Parts = dict[str, Node]  # of one layer, by their names in _PLACES


def find_chain(diagram: Diagram) -> list[Parts] | None:
    """The layers, each as its parts, if the diagram is a chain of them and nothing else."""
    if len(diagram.outputs) != 1 or diagram.unused or len(diagram.links) != len(diagram.nodes):
        return None
    if any(link.is_control for link in diagram.links) or not all(isinstance(v, Node) for v in diagram.members):
        return None
    node, layers = diagram.outputs[0], list[Parts]()
    while diagram.into[node]:
        layer: Parts = {}
        if len(node.inputs) == 1 and (node.op.activation or node.op.elementwise):
            layer["activation"], node = node, node.inputs[0]
        if node.op is ops.add:
            layer["add"] = node
            node, layer["bias"] = sorted(node.inputs, key=_likeness_to_parameter)
        if node.op is not ops.matmul:
            return None
        layer["matmul"] = node
        node, layer["weights"] = sorted(node.inputs, key=_likeness_to_parameter)
        layers.append(layer)
    if not layers:
        return None
    layers[-1]["input"] = node
    return layers[::-1] if sum(map(len, layers)) == len(diagram.nodes) else None


def _likeness_to_parameter(node: Node) -> tuple[bool, ...]:
    return not node.inputs, not node.is_placeholder, node.is_variable


def place_chain(
    diagram: Diagram, layers: list[Parts], glyphs: dict[Vertex, Glyph], room: Room, spread: float
) -> Layout | None:
    """None if long names or the boxes of scopes do not fit the motif."""
    widest, tallest = map(max, zip((0, 0), *room.links.values(), strict=True))
    wider = max(0, widest - _FREE_LABEL_WIDTH) + 60 * (spread - 1)
    taller = 1 + max(0, tallest + room.under - 40) / 130 + 0.3 * (spread - 1)
    framed = any(diagram.frames[node] for node in diagram.nodes)
    shift = 0.0
    for layer in layers:
        for part, node in layer.items():
            x, y, arrows = _PLACES[part]
            if part == "activation" and "add" not in layer:
                x, y, arrows = _PLACES["add"]
            glyph = glyphs[node]
            if part == "input":
                x -= max(0, glyph.bounds.width - BOX_WIDTH) / 2
                if depth := len(set(diagram.frames[layer["weights"]]) - set(diagram.frames[node])):
                    x = _PLACES["weights"][0] - DIAMETER / 2 - (depth + 1) * FRAME_MARGIN - glyph.bounds.width / 2
            elif glyph.bounds.width > DIAMETER + 10:
                return None
            glyph.x, glyph.y = x + shift + arrows * wider, 150 + (y - 150) * taller
        # The next W stands clear of this layer's box, or just past its last node.
        shift = max(glyphs[node].x for node in layer.values()) + (100 if framed else 36) - _PLACES["weights"][0]

    frames = _frames(diagram, glyphs, room.under)
    if frames is None:
        return None
    activations = {layer.get("activation") for layer in layers}
    routes = {
        link: exit_route(glyphs[link.start], EXIT_LENGTH + wider + FRAME_MARGIN * framed)
        if link.end is None
        else straight(glyphs[link.start], glyphs[link.end], _ACTIVATION_GAP if link.end in activations else GAP)
        for link in diagram.links
    }
    return Layout(glyphs, routes, frames)


def _frames(diagram: Diagram, glyphs: dict[Vertex, Glyph], under: float) -> dict[Scope, Bounds] | None:
    """A box around each scope, unless one would touch something that is not in it."""
    contents: dict[Scope, list[Bounds]] = {}
    for vertex, glyph in glyphs.items():
        left, top, right, bottom = glyph.bounds
        notes = under * bool(diagram.into[vertex])
        bounds = Bounds(left, top - notes, right, bottom + notes)
        for scope in reversed(diagram.frames[vertex]):
            left, top, right, bottom = bounds.grown(FRAME_MARGIN)
            bounds = Bounds(left, top - title_of(scope).height, right, bottom)
            contents.setdefault(scope, []).append(bounds)
    frames = {scope: Bounds.around(parts) for scope, parts in contents.items()}
    for scope, frame in frames.items():
        outside = [glyph.bounds for vertex, glyph in glyphs.items() if scope not in diagram.frames[vertex]]
        if any(map(frame.meets, outside)) or title_of(scope).width > frame.width - 2 * FRAME_MARGIN:
            return None
    for one, other in combinations(sorted(frames, key=len), 2):
        if other[: len(one)] != one and frames[one].meets(frames[other]):
            return None
    return frames
