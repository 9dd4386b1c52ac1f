"""What a user means by the target of a mark."""

from collections.abc import Hashable

from tfmini.draw.arguments import each_target
from tfmini.draw.opview.diagram import Diagram, Link, Vertex, path_of
from tfmini.draw.opview.glyphs import name_of
from tfmini.errors import ArgumentError
from tfmini.graph import Node, as_node, is_node
from tfmini.layers.layer import Layer


def select(target: object, diagram: Diagram) -> list[Hashable]:
    if isinstance(target, tuple) and len(target) == 2:
        return list(edges(*target, diagram))
    return list(_vertices(target, diagram))


def edges(start: object, end: object, diagram: Diagram) -> list[Link]:
    """The links from `start` to `end`, where None stands for any node."""
    starts, ends = (None if part is None else _inside(part, diagram) for part in (start, end))
    links = [
        link
        for link in diagram.links
        if (starts is None or link.start in starts) and (ends is None or link.end in ends)
        if not (starts is None and link.start in (ends or ())) and not (ends is None and link.end in (starts or ()))
    ]
    if not links:
        source, goal = ("anything" if part is None else repr(part) for part in (start, end))
        raise ArgumentError(f"no arrow leads from {source} to {goal}. (a, b) is an arrow, and [a, b] a group of nodes")
    return links


def _inside(target: object, diagram: Diagram) -> set[Vertex]:
    meant = {vertex for one in each_target(target) for vertex in _vertices(one, diagram)}
    return {other for other in diagram.members if not meant.isdisjoint([other, *diagram.frames[other]])}


def _vertices(target: object, diagram: Diagram) -> list[Vertex]:
    """A layer stands for the scope of each of its calls."""
    if not isinstance(target, Layer):
        return [_vertex(target, diagram)]
    calls = [call for call in diagram.layer_calls.values() if call.layer is target and call.output in diagram.vertex_of]
    if not calls:
        raise ArgumentError(f"{target!r:.60} is not in this picture")
    frames = {scope for scopes in diagram.frames.values() for scope in scopes}
    return [call.scope if call.scope in frames else diagram.vertex_of[call.output] for call in calls]


def _vertex(target: object, diagram: Diagram) -> Vertex:
    if is_node(target):
        if as_node(target) not in diagram.vertex_of:
            raise ArgumentError(f"{target} is not in this picture, as its outputs do not need it")
        return diagram.vertex_of[as_node(target)]
    if not isinstance(target, str):
        raise ArgumentError(f"cannot mark {target!r:.60}: give a node, a layer, a name, a pair (from, to), or a list")
    scopes = {scope for vertex in diagram.members for scope in diagram.frames[vertex]} | diagram.collapsed
    full_names: dict[str, Vertex] = {path_of(scope): scope for scope in scopes}
    full_names |= {node.name: vertex for node, vertex in diagram.vertex_of.items()}
    shown = [vertex for vertex in diagram.members if name_of(vertex) == target]
    if len(shown) == 1:
        return shown[0]
    if target in full_names:
        return full_names[target]
    choices = [v.name if isinstance(v, Node) else path_of(v) for v in (shown or list(diagram.members))[:12]]
    problem = f"{len(shown)} nodes are" if shown else "nothing is"
    raise ArgumentError(f"{problem} called {target!r} in this picture; choose from {', '.join(map(repr, choices))}")
