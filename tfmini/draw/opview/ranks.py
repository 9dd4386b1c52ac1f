"""The layout of any graph, left to right, by Graphviz. It is told only sizes, and gives only positions."""

import json
import math
from collections.abc import Iterator
from typing import Any

from tfmini.draw.opview.diagram import APART, Diagram, Scope, Vertex
from tfmini.draw.opview.glyphs import Glyph
from tfmini.draw.opview.layout import FRAME_MARGIN, Layout, Room, title_of
from tfmini.draw.opview.routing import NEAR, route_links
from tfmini.draw.scene import Bounds
from tfmini.errors import MissingExtraError
from tfmini.graph import topological_order

Lengths = dict[Vertex, dict[Vertex, int]]
_MANY_LINKS = 150
_LEVEL = 200  # the weight of a link that should come out level; Graphviz gives 128 to keeping a frame small


def place_in_ranks(diagram: Diagram, glyphs: dict[Vertex, Glyph], room: Room, spread: float) -> Layout:
    names = {vertex: f"v{index}" for index, vertex in enumerate(glyphs)}
    scopes = dict.fromkeys(scope for vertex in glyphs for scope in diagram.frames[vertex])
    clusters = {scope: f"cluster{index}" for index, scope in enumerate(scopes)}
    # Edge labels make Graphviz halve the gap and put a rank of labels in the middle.
    across, along = 26 * spread, (30 + min(room.under, 80) / 2 if room.links else 50) * spread**1.5
    source = [
        f"digraph {{ rankdir=LR newrank=true splines=none labeljust=l nodesep={across / 72} ranksep={along / 72}",
        "mclimit=0.1 nslimit=2" * (len(diagram.links) > _MANY_LINKS),
        'node [label="" fixedsize=true shape=box width=0.02 height=0.02]',
        *_nodes(diagram, glyphs, names, clusters, room.under * spread),
        *_edges(diagram, names, clusters, room),
        "}",
    ]
    objects = {item["name"]: item for item in _run_dot("\n".join(source))["objects"]}
    for vertex, glyph in glyphs.items():
        x, y = map(float, objects[names[vertex]]["pos"].split(","))
        glyph.x, glyph.y = x, -y
    frames = {}
    for scope, name in clusters.items():
        left, bottom, right, top = map(float, objects[name]["bb"].split(","))
        frames[scope] = Bounds(left, -top, right, -bottom)
    return Layout(glyphs, route_links(diagram, glyphs, frames, room), frames)


def _lengths(diagram: Diagram) -> Lengths:
    """For each vertex in turn, its earlier neighbours, and how many columns before it each must stand.

    Collapsed scopes can form a ring, so a neighbour that comes earlier may be a user.
    """
    last, vertex_of = {vertex: nodes[-1] for vertex, nodes in diagram.members.items()}, diagram.vertex_of
    order = topological_order(last.values(), lambda node: [last[link.start] for link in diagram.into[vertex_of[node]]])
    lengths: Lengths = {}
    depths: dict[Vertex, int] = {}  # the columns that its frame has before a vertex
    for vertex in map(vertex_of.__getitem__, order):
        neighbours = [link.start for link in diagram.into[vertex]] + [link.end for link in diagram.out_of[vertex]]
        frames = diagram.frames[vertex]
        is_inside = {
            other: diagram.frames[other][: len(frames)] == frames
            for other in neighbours
            if other is not None and other in lengths
        }
        depths[vertex] = max((depths[other] + 1 for other in is_inside if is_inside[other]), default=0)
        # A frame starts after what feeds it, so that the two can stand level.
        lengths[vertex] = {other: 1 if is_inside[other] else min(NEAR, 1 + depths[vertex]) for other in is_inside}
    return lengths


def _ranks(diagram: Diagram, lengths: Lengths) -> tuple[dict[Vertex, int], set[Vertex]]:
    """The column of each vertex, as a rule just before its first use; and those that could stand no further left."""
    earliest: dict[Vertex, int] = {}
    for vertex, before in lengths.items():
        earliest[vertex] = max((earliest[other] + length for other, length in before.items()), default=0)
    ranks: dict[Vertex, int] = {}
    for vertex in reversed(lengths):
        rank = ranks.setdefault(vertex, earliest[vertex])
        for other, length in lengths[vertex].items():
            ranks[other] = min(ranks.get(other, rank), rank - length)
    for vertex, before in lengths.items():  # what branches off a computation stays near it
        if any(lengths[other] and diagram.frames[other] == diagram.frames[vertex] for other in before):
            ranks[vertex] = max(ranks[other] + length for other, length in before.items())
    return ranks, {vertex for vertex in ranks if ranks[vertex] == earliest[vertex]}


def _nodes(
    diagram: Diagram, glyphs: dict[Vertex, Glyph], names: dict[Vertex, str], clusters: dict[Scope, str], under: float
) -> Iterator[str]:
    for vertex, glyph in glyphs.items():
        size = f"width={glyph.bounds.width / 72:.3f} height={(glyph.bounds.height + under) / 72:.3f}"
        yield _within([clusters[scope] for scope in diagram.frames[vertex]], f"{names[vertex]} [{size}]")
    for scope in clusters:
        around = [clusters[scope[:depth]] for depth in range(1, len(scope) + 1) if scope[:depth] in clusters]
        title, margin = title_of(scope), FRAME_MARGIN + (0 if scope == APART else min(under, 36) / 2)
        yield _within(around, f"label={_space(title.width + 8, title.height - 6)} margin={margin:.0f}")


def _within(clusters: list[str], statement: str) -> str:
    return "".join(f"subgraph {name} {{" for name in clusters) + statement + "}" * len(clusters)


def _edges(diagram: Diagram, names: dict[Vertex, str], clusters: dict[Scope, str], room: Room) -> Iterator[str]:
    """Only the short links. Graphviz would make a node for every column that a link passes, and take minutes."""
    lengths = _lengths(diagram)
    ranks, main_line = _ranks(diagram, lengths)
    for index, link in enumerate(diagram.links):
        label = f"label={_space(*room.links[link])}" if link in room.links else ""
        if link.end is None:
            yield f"{names[link.start]} -> exit{index} [weight={2 * _LEVEL} {label}]"
            continue
        left, right = sorted((link.start, link.end), key=ranks.__getitem__)
        span = ranks[right] - ranks[left]
        if span == lengths[right][left]:
            is_minor = link.is_control or link.is_shape_only or not (diagram.into[left] or span > 1)
            weight = 1 if is_minor else _LEVEL if left in main_line else _LEVEL // 4
            # Graphviz would keep the link out of the frame until its last column.
            stops = [f"stop{index}_{count}" for count in range(1, span)]
            yield _within([clusters[scope] for scope in diagram.frames[right]], " ".join(stops)) * bool(stops)
            yield f"{' -> '.join([names[left], *stops, names[right]])} [weight={weight} {label}]"
        elif span <= NEAR and len(diagram.links) <= _MANY_LINKS:
            yield f"{names[left]} -> {names[right]} [minlen={span} {label}]"


def _space(width: float, height: float) -> str:
    """A label that is only empty space, so that no font is consulted."""
    size = f'width="{math.ceil(width)}" height="{math.ceil(height)}"'
    return f'<<table border="0" cellspacing="0" cellpadding="0" fixedsize="true" {size}><tr><td></td></tr></table>>'


def _run_dot(source: str) -> Any:
    try:
        import pygraphviz
    except ImportError as wheel_error:  # its bundled libraries do not load everywhere
        import graphviz

        try:
            return json.loads(graphviz.Source(source).pipe(format="json0", quiet=True))
        except graphviz.ExecutableNotFound:
            raise MissingExtraError(
                f"placing this graph needs Graphviz, but pygraphviz cannot be loaded ({wheel_error}) and there is no "
                "`dot` program. Install Graphviz with your system's package manager, as in: apt install graphviz"
            ) from wheel_error
    return json.loads(pygraphviz.AGraph(string=source).draw(format="json0", prog="dot"))
