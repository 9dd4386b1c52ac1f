"""The layout of any graph, left to right, by Graphviz. It is told only sizes, and gives only positions."""

import json
import math
from bisect import bisect
from typing import Any

import graphviz

from tfmini.draw.opview.diagram import APART, Diagram, Link, Scope, Vertex
from tfmini.draw.opview.glyphs import DIAMETER, Glyph
from tfmini.draw.opview.layout import EXIT_LENGTH, FRAME_MARGIN, GAP, Layout, Room, exit_route, straight, title_of
from tfmini.draw.placement import cuts
from tfmini.draw.scene import Bounds, Box, Circle, Point
from tfmini.errors import MissingExtraError

_CLEARANCE = 9  # between a straight arrow and the nodes that it passes
_PARTING = 0.3  # the slope at which two arrows between the same glyphs leave each other


def place_in_ranks(diagram: Diagram, glyphs: dict[Vertex, Glyph], room: Room, spread: float) -> Layout:
    names = {vertex: f"v{index}" for index, vertex in enumerate(glyphs)}
    scopes = dict.fromkeys(scope for vertex in glyphs for scope in diagram.frames_around(vertex))
    clusters = {scope: f"cluster{index}" for index, scope in enumerate(scopes)}
    placed = _run_dot(_source(diagram, glyphs, names, clusters, room, spread))
    objects = {item["name"]: item for item in placed["objects"]}
    for vertex, glyph in glyphs.items():
        glyph.x, glyph.y = _point(objects[names[vertex]]["pos"])
    frames = {}
    for scope, name in clusters.items():
        left, bottom, right, top = map(float, objects[name]["bb"].split(","))
        frames[scope] = Bounds(left, -top, right, -bottom)

    splines = {int(edge["id"]): edge.get("pos") for edge in placed.get("edges", ())}
    between: dict[frozenset[Vertex | None], list[Link]] = {}
    for link in diagram.links:
        between.setdefault(frozenset(link[:2]), []).append(link)
    field = _Field(list(glyphs.values()))
    routes = {}
    for index, link in enumerate(diagram.links):
        start, spline = glyphs[link.start], splines[index]
        if link.end is None:
            route = exit_route(start, max(EXIT_LENGTH, room.links.get(link, (0, 0))[0] + 14))
            is_clear = len(diagram.out_of[link.start]) == 1 and field.is_clear(route, start)
        else:
            end, twins = glyphs[link.end], between[frozenset(link[:2])]
            route, bulge = straight(start, end), 0.0
            if len(twins) == 2:
                bulge = max(16, 3 + room.links.get(link, (0, 0))[1] / 2)
            is_clear = len(twins) <= 2 and field.is_clear(route, start, end, margin=bulge)
            if frames and is_clear:
                own = {*diagram.frames_around(link.start), *diagram.frames_around(link.end)}
                is_clear = not any(
                    cuts((route[0], route[1]), _CLEARANCE, frames[scope]) for scope in frames.keys() - own
                )
            if bulge:
                route = _bowed(start, end, bulge if link is twins[0] or link.start != twins[0].start else -bulge)
        routes[link] = route if is_clear or spline is None else _curve(spline)
    return Layout(glyphs, routes, frames)


def _source(
    diagram: Diagram,
    glyphs: dict[Vertex, Glyph],
    names: dict[Vertex, str],
    clusters: dict[Scope, str],
    room: Room,
    spread: float,
) -> graphviz.Digraph:
    """All names are generated, so the many nodes and edges are written as they are, without the cost of quoting."""
    # Edge labels make Graphviz halve the gap and put a rank of labels in the middle.
    across, along = (26 + room.under) * spread, (30 if room.links else 50) * spread**1.5
    root = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": _inches(across), "ranksep": _inches(along), "labeljust": "l"},
        node_attr={"label": "", "fixedsize": "true", "shape": "circle"},
        edge_attr={"arrowsize": "1.5"},
    )
    if len(diagram.links) > 150:  # bound the search, which can take minutes on a tangle
        root.attr(mclimit="0.2", nslimit="1")
    graphs: dict[Scope | None, graphviz.Digraph] = {None: root}
    parents: dict[Scope, Scope | None] = {}
    for scope, name in clusters.items():
        title = title_of(scope)
        margin = FRAME_MARGIN + (0 if scope == APART else min(room.under, 36))
        attributes = {"label": _space(title.width + 8, title.height - 6), "margin": f"{margin:.0f}"}
        graphs[scope] = graphviz.Digraph(name, graph_attr=attributes)
    for vertex, glyph in glyphs.items():
        around = [None, *diagram.frames_around(vertex)]
        parents |= dict(zip(around[1:], around, strict=False))  # type: ignore[arg-type]
        form, bounds = "box" if isinstance(glyph, Box) else "circle", glyph.bounds
        size = f"width={_inches(bounds.width)} height={_inches(bounds.height)}"
        graphs[around[-1]].body.append(f"{names[vertex]} [shape={form} {size}]\n")
    for scope in sorted(parents, key=len, reverse=True):
        graphs[parents[scope]].subgraph(graphs[scope])
    for index, link in enumerate(diagram.links):
        label = f"label={_space(*room.links[link])}" if link in room.links else ""
        if link.end is None:
            root.node(f"exit{index}", width="0.02", height="0.02")
        end = f"exit{index}" if link.end is None else names[link.end]
        root.body.append(f"{names[link.start]} -> {end} [id={index} weight={_weight(link, diagram)} {label}]\n")
    return root


def _weight(link: Link, diagram: Diagram) -> int:
    """Heavy links come out short and level: those along the main line, rather than from a leaf beside it."""
    return 4 if link.end is None else 2 if diagram.into[link.start] and not link.is_control else 1


def _space(width: float, height: float) -> str:
    """A label that is only empty space, so that no font is consulted."""
    size = f'width="{math.ceil(width)}" height="{math.ceil(height)}"'
    return f'<<table border="0" cellspacing="0" cellpadding="0" fixedsize="true" {size}><tr><td></td></tr></table>>'


def _inches(points: float) -> str:
    return f"{points / 72:.3f}"


def _run_dot(graph: graphviz.Digraph) -> Any:
    try:
        import pygraphviz
    except ImportError as wheel_error:  # its bundled libraries do not load everywhere
        try:
            return json.loads(graph.pipe(format="json0", quiet=True))
        except graphviz.ExecutableNotFound:
            raise MissingExtraError(
                f"placing this graph needs Graphviz, but pygraphviz cannot be loaded ({wheel_error}) and there is no "
                "`dot` program. Install Graphviz with your system's package manager, as in: apt install graphviz"
            ) from wheel_error
    return json.loads(pygraphviz.AGraph(string=graph.source).draw(format="json0", prog="dot"))


def _point(text: str) -> Point:
    x, y = text.split(",")[-2:]
    return float(x), -float(y)


def _curve(spline: str) -> list[Point]:
    """Graphviz gives the arrow's tip, then a curve that ends where the head starts."""
    (tip_x, tip_y), *points = map(_point, spline.split())
    x, y = points[-1]
    share = 1 - GAP / max(math.hypot(tip_x - x, tip_y - y), 2 * GAP)
    return [*points, (x, y), (x, y), (x + share * (tip_x - x), y + share * (tip_y - y))]


def _bowed(start: Glyph, end: Glyph, bulge: float) -> list[Point]:
    """An arc that passes `bulge` to the left of the straight line, for one of two arrows between the same glyphs."""
    dx, dy = end.x - start.x, end.y - start.y
    length, side = math.hypot(dx, dy), math.copysign(_PARTING, bulge)
    ax, ay = start.towards(start.x + dx + side * dy, start.y + dy - side * dx)
    bx, by = end.towards(end.x - dx + side * dy, end.y - dy - side * dx, GAP)
    lift = 4 / 3 * (bulge - side * DIAMETER / 2) / length  # the ends already stand off the line
    controls = [(ax + part * (bx - ax) + lift * dy, ay + part * (by - ay) - lift * dx) for part in (1 / 3, 2 / 3)]
    return [(ax, ay), *controls, (bx, by)]


class _Field:
    """The glyphs from left to right, to find those that a line passes."""

    def __init__(self, glyphs: list[Glyph]) -> None:
        self.glyphs = sorted(glyphs, key=lambda glyph: glyph.x)
        self.xs = [glyph.x for glyph in self.glyphs]
        self.reach = max(glyph.bounds.width for glyph in glyphs) / 2 + _CLEARANCE

    def is_clear(self, line: list[Point], *ends: Glyph, margin: float = 0) -> bool:
        (ax, ay), (bx, by) = line
        dx, dy = bx - ax, by - ay
        for glyph in self.glyphs[bisect(self.xs, min(ax, bx) - self.reach) : bisect(self.xs, max(ax, bx) + self.reach)]:
            share = min(1, max(0, ((glyph.x - ax) * dx + (glyph.y - ay) * dy) / (dx * dx + dy * dy or 1)))
            radius = glyph.radius if isinstance(glyph, Circle) else math.hypot(glyph.width, glyph.height) / 2
            near = math.hypot(ax + share * dx - glyph.x, ay + share * dy - glyph.y) < radius + _CLEARANCE + margin
            if near and not any(glyph is end for end in ends):
                return False
        return True
