"""What a user means by the target of a mark."""

from collections.abc import Hashable, Iterable

from tfmini.draw.opview.diagram import Diagram, Link, Vertex, path_of
from tfmini.draw.opview.glyphs import name_of
from tfmini.errors import ArgumentError
from tfmini.graph import Node, as_node, is_node


def select(target: object, diagram: Diagram) -> list[Hashable]:
    if isinstance(target, tuple) and len(target) == 2:
        return list(edges(*target, diagram))
    if isinstance(target, Iterable) and not isinstance(target, str) and not is_node(target):
        if keys := [key for part in target for key in select(part, diagram)]:
            return keys
        raise ArgumentError("there is nothing to mark in an empty list")
    return [_vertex(target, diagram)]


def edges(start: object, end: object, diagram: Diagram) -> list[Link]:
    """The links from `start` to `end`, where None stands for any node."""
    starts, ends = (None if part is None else _inside(_vertex(part, diagram), diagram) for part in (start, end))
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


def _inside(vertex: Vertex, diagram: Diagram) -> set[Vertex]:
    return {other for other in diagram.members if other == vertex or vertex in diagram.frames[other]}


def _vertex(target: object, diagram: Diagram) -> Vertex:
    if is_node(target):
        if as_node(target) not in diagram.vertex_of:
            raise ArgumentError(f"{target} is not in this picture, as its outputs do not need it")
        return diagram.vertex_of[as_node(target)]
    if not isinstance(target, str):
        raise ArgumentError(f"cannot mark {target!r:.60}: give a node, a name, a pair (from, to), or a list of these")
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
