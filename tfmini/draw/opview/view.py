"""The op view: a diagram, laid out and turned into a scene."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tfmini.draw.figure import Figure
from tfmini.draw.opview import targets
from tfmini.draw.opview.annotations import BACK_OFFSET, Annotations
from tfmini.draw.opview.columns import place_columns
from tfmini.draw.opview.diagram import APART, Diagram, Link, Scope, Vertex, path_of
from tfmini.draw.opview.glyphs import Glyph, glyph, mention, output_name
from tfmini.draw.opview.layered import LayeredGraph, Piece
from tfmini.draw.opview.layout import FRAME_MARGIN, Layout, Room, title_of
from tfmini.draw.opview.motif import find_chain, place_chain
from tfmini.draw.opview.ordering import order_pieces
from tfmini.draw.opview.ordinals import ordinal_notes
from tfmini.draw.opview.routing import Router
from tfmini.draw.opview.rows import place_rows
from tfmini.draw.opview.turning import turned, turned_room, with_turned_boxes
from tfmini.draw.opview.wrapping import wrap
from tfmini.draw.scene import DASHED, DOTTED, Arrow, Bounds, Box, Group, Item, Label, Note, Point, Scene
from tfmini.draw.scene.placement import along, beside
from tfmini.draw.text import Name, Text, counted, listed, typeset
from tfmini.graph import Node
from tfmini.ops.loops import loop

_MOST_DESCRIBED = 40
_MOST_LOOPS, _LARGEST_STEP = 2, 80  # loops whose step is drawn, and the nodes in one
_FRACTIONS = (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82)  # of an arrow's length, where its label may stand
_WAYS = {"right": "from left to right", "left": "from right to left", "down": "from the top", "up": "from the bottom"}
_CONTROL: dict[str, Any] = {"role": "note", "width": 1.2, "dash": DASHED}
_SHAPE_ONLY: dict[str, Any] = {"role": "unused", "width": 1.2}


@dataclass(frozen=True)
class OpView:
    """Glyphs have their vertex as key, arrows their link, and the arrow of a gradient ("back", link)."""

    diagram: Diagram
    annotations: Annotations
    room: Room
    direction: str = "right"

    def select(self, target: object) -> list[Hashable]:
        return targets.select(target, self.diagram)

    def scene(self, spread: float) -> Scene:
        diagram, layout = self.diagram, self._layout(spread)
        layout = wrap(layout, diagram, self.room) if self.direction == "right" else layout
        scene = Scene(f"The graph of {_names(diagram.outputs[:6])}", _description(diagram, self.direction))
        for scope in sorted(layout.frames, key=lambda scope: 0 if scope == APART else len(scope)):
            _add_frame(scene, scope, layout.frames[scope])
        arrows = {link: _arrow(link, route, diagram) for link, route in layout.routes.items()}
        back = {
            link: _running_back(arrows[link], link, -1 if self.direction == "left" else 1)
            for link in self.annotations.gradients
        }
        scene.items += [*arrows.values(), *back.values()]
        scene.items += [Group([shape], _full_name(vertex)) for vertex, shape in layout.glyphs.items()]

        for user in diagram.members:
            scene.notes += ordinal_notes(user, diagram, arrows)
        fractions = _label_fractions({link: layout.routes[link] for link in self.room.links})
        for link, text in self.annotations.over.items():
            is_given = link.node in self.annotations.given
            spots = self._along(arrows[link], back.get(link), text, fractions[link], below=False)
            scene.notes.append(
                Note(text, spots, prompt=None if is_given else "", asks=Name(link.node.name * (not is_given)))
            )
        for link, text in self.annotations.exits.items():
            tip = Bounds.at(*arrows[link].points[-1], 0, 0)
            scene.notes.append(Note(text, beside(tip, text, ("right", "above", "below")), "gradient", align="left"))
        for link, text in self.annotations.gradients.items():
            spots = self._along(back[link], arrows[link], text, fractions[link], below=True)
            asks = "" if link.end is None else Name(f"gradient of {link.node.name} from {_full_name(link.end)}")
            scene.notes.append(Note(text, spots, "gradient", prompt="" if asks else None, asks=asks))
        for vertex, text in self.annotations.under.items():
            spots = beside(
                layout.glyphs[vertex].bounds, text, ("right", "left") if self._is_upright else ("below", "above"), gap=9
            )
            prompt = self.annotations.prompts[vertex]
            scene.notes.append(Note(text, spots, align="left", prompt=prompt, asks=Name(_full_name(vertex))))
        if legend := self._legend():
            scene.panels.append(("below", Group(legend, "legend")))
        scene.panels += [("below", _step_of(node)) for node in _loops(diagram)]
        return scene

    @property
    def _is_upright(self) -> bool:
        return self.direction in ("down", "up")

    def _along(
        self, arrow: Arrow, other: Arrow | None, text: Text, fractions: Sequence[float], below: bool
    ) -> Iterator[Point]:
        """An upright arrow has no above, so there a label goes on the side away from the arrow that runs beside it."""
        if self._is_upright and other:
            below = max(
                (False, True), key=lambda side: math.dist(next(along(arrow, text, [0.5], side)), other.at(0.5)[0])
            )
        return along(arrow, text, fractions, below)

    def _layout(self, spread: float) -> Layout:
        """The lecture's layout for a chain of dense layers, and the layered layout for any other graph."""
        glyphs = {vertex: glyph(vertex, self.diagram, self.annotations.has_values) for vertex in self.diagram.members}
        layers = find_chain(self.diagram) if self.direction == "right" else None
        if layers and (layout := place_chain(self.diagram, layers, glyphs, self.room, spread)):
            return layout
        if self.direction == "right":
            return self._layered(glyphs, self.room, spread)
        room = turned_room(self.room, self.annotations.under.values()) if self._is_upright else self.room
        return turned(self._layered(with_turned_boxes(glyphs, self.direction), room, spread), self.direction)

    def _layered(self, glyphs: dict[Vertex, Glyph], room: Room, spread: float) -> Layout:
        graph, order = self._ordered
        ys = place_rows(graph, order, glyphs, room, spread)
        columns, frames = place_columns(graph, glyphs, ys, room, spread)
        router = Router(graph, glyphs, columns, ys)
        return Layout(glyphs, {link: router.route(link, room) for link in self.diagram.links}, frames)

    @cached_property
    def _ordered(self) -> tuple[LayeredGraph, list[Piece]]:
        """The slow part of the layered layout, which is the same at every spread and under any marks."""
        graph = LayeredGraph(self.diagram, self.room.apart)
        return graph, order_pieces(graph)

    def _legend(self) -> list[Item]:
        entries: list[tuple[Arrow, str]] = []
        forward, outputs = Arrow([(0, 0), (30, 0)]), self.diagram.outputs
        if self.annotations.gradients:
            subject = "the sum of " * self.annotations.is_sum + (
                output_name(outputs[0], 40) if len(outputs) == 1 else _names(outputs[:3])
            )
            entries += [(forward, "value"), (Arrow([(30, 0), (0, 0)], "gradient", 1.6), f"gradient of {subject}")]
        if any(link.is_control for link in self.diagram.links):
            entries.append((replace(forward, **_CONTROL), "must run first"))
        if any(link.is_shape_only for link in self.diagram.links):
            entries.append((replace(forward, **_SHAPE_ONLY), "only its shape is used"))
        items: list[Item] = []
        left = 0.0
        for arrow, words in entries:
            text = typeset(Name(words))
            arrow.points = [(left + x, y) for x, y in arrow.points]
            items += [arrow, Label(left + 36 + text.width / 2, 0, text, "note" if arrow.role == "edge" else arrow.role)]
            left += text.width + 60
        if self.annotations.under and self.annotations.has_derivatives:
            text = typeset("∂/∂  local derivative")
            items.append(Label(left + text.width / 2, 0, text))
        return items


def _loops(diagram: Diagram) -> list[Node]:
    loops = [vertex for vertex in diagram.members if isinstance(vertex, Node) and vertex.op is loop]
    loops = [node for node in loops if node.attrs["body"].results]  # one that only maps has no next state to draw
    small = [node for node in loops if len(node.attrs["body"].nodes) <= _LARGEST_STEP and node.forward is None]
    return small[:_MOST_LOOPS]


def _step_of(node: Node) -> Group:
    """The body of a loop, in a frame. Each arrow out of it says which state it is in the next step."""
    body = node.attrs["body"]
    diagram, annotations = Diagram(body.results), Annotations()
    for link in diagram.into[None]:
        states = [
            mention(state, 20) for state, result in zip(body.states, body.results, strict=True) if result is link.node
        ]
        annotations.exits[link] = typeset(Name(f"next {listed(states)}"))
    inside = Group(Figure(OpView(diagram, annotations, Room())).scene.items)
    title, bounds = typeset(Name(f"each step of {mention(node, 30)}"), bold=True), inside.bounds.grown(FRAME_MARGIN)
    bounds = bounds._replace(top=bounds.top - title.height, right=max(bounds.right, bounds.left + title.width + 24))
    frame = Box.of(bounds, "scope", line=1, corner=12, frame=True)
    label = Label(bounds.left + FRAME_MARGIN + title.width / 2, bounds.top + 5 + title.height / 2, title, "scope")
    return Group([frame, label, inside], "step")


def _full_name(vertex: Vertex) -> str:
    return vertex.name if isinstance(vertex, Node) else path_of(vertex)


def _names(vertices: list[Vertex] | list[Node]) -> str:
    return listed(mention(vertex, 40) for vertex in vertices)


def _description(diagram: Diagram, direction: str) -> str:
    working = [vertex for vertex in diagram.members if diagram.into[vertex]][:_MOST_DESCRIBED]
    steps = [f"{_names([v])} takes {_names([link.start for link in diagram.into[v]])}." for v in working]
    return " ".join([f"A computational graph of {counted(len(diagram.members), 'node')}, {_WAYS[direction]}.", *steps])


def _add_frame(scene: Scene, scope: Scope, bounds: Bounds) -> None:
    role, dash = ("unused", DOTTED) if scope == APART else ("scope", None)
    frame = Box.of(bounds, role, key=scope, line=1, dash=dash, corner=12, frame=True)
    scene.items.append(frame)
    title = title_of(scope)
    left, right = bounds.left + FRAME_MARGIN + title.width / 2, bounds.right - FRAME_MARGIN - title.width / 2
    inside, outside = bounds.top + 5 + title.height / 2, bounds.top - 3 - title.height / 2
    spots = [(left + fraction * (right - left), y) for y in (inside, outside) for fraction in (0, 1, 0.5, 0.25, 0.75)]
    scene.notes.append(Note(title, spots, role))


def _arrow(link: Link, route: list[Point], diagram: Diagram) -> Arrow:
    arrow = Arrow(route, key=link, ends=(link.start, link.end), curved=len(route) > 2)
    if link.user in diagram.unused or link.node in diagram.unused:
        return replace(arrow, role="unused", dash=DOTTED)
    if link.is_control:
        return replace(arrow, **_CONTROL)
    return replace(arrow, **_SHAPE_ONLY) if link.is_shape_only else arrow


def _label_fractions(routes: dict[Link, list[Point]]) -> dict[Link, Sequence[float]]:
    """Where along each arrow its label should stand: halfway, or before the crossing if another arrow crosses it."""
    fractions: dict[Link, Sequence[float]] = dict.fromkeys(routes, _FRACTIONS)
    straight = sorted((link for link, route in routes.items() if len(route) == 2), key=routes.__getitem__)
    for at, link in enumerate(straight):
        for other in straight[at + 1 : at + 5]:
            (start, end), (other_start, other_end) = routes[link], routes[other]
            if other_start[0] < end[0] and (start[1] - other_start[1]) * (end[1] - other_end[1]) < 0:
                fractions[link] = fractions[other] = sorted(_FRACTIONS)
    return fractions


def _running_back(arrow: Arrow, link: Link, side: int) -> Arrow:
    """A thinner arrow just under `arrow`, the other way, and short of both nodes."""
    line = Arrow(arrow.path())
    length = line.length
    first, last = min(0.3, 7 / length), 1 - min(0.3, 7 / length)
    steps = min(96, max(3, round(length / 18))) if arrow.curved else 1
    points = []
    for step in range(steps + 1):
        (x, y), (dx, dy) = line.at(last + (first - last) * step / steps)
        points.append((x - side * dy * BACK_OFFSET, y + side * dx * BACK_OFFSET))
    route = _smooth(points) if arrow.curved else points
    return Arrow(route, "gradient", 1.6, ("back", link), (link.end, link.start), head=6.5, curved=arrow.curved)


def _smooth(points: list[Point]) -> list[Point]:
    """Béziers through `points`, each leaving a point parallel to the line between its neighbours."""
    route, padded = points[:1], [points[0], *points, points[-1]]
    for (ax, ay), (bx, by), (cx, cy), (dx, dy) in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        route += [(bx + (cx - ax) / 6, by + (cy - ay) / 6), (cx - (dx - bx) / 6, cy - (dy - by) / 6), (cx, cy)]
    route[-2] = route[-3]  # the last stretch stays long enough to hold the arrow's head
    return route
