"""A long, low graph goes on in further rows, as text does. It is cut where one arrow alone joins its two parts."""

import math
from itertools import pairwise

from tfmini.draw.opview.diagram import Diagram, Link, Vertex
from tfmini.draw.opview.glyphs import Glyph
from tfmini.draw.opview.layout import GAP, Layout, Room
from tfmini.draw.scene import Bounds, rounded_route

_WIDEST, _SHORT = 2.8, 900  # a graph wraps if it is this many times as wide as high, and wider than this
_BETWEEN_ROWS, _BEND = 44, 16


def wrap(layout: Layout, diagram: Diagram, room: Room) -> Layout:
    whole = _bounds(layout, diagram, set(layout.glyphs))
    pitch = whole.height + room.under + _BETWEEN_ROWS
    if whole.width < max(_SHORT, _WIDEST * pitch):
        return layout
    count, order = max(2, round(math.sqrt(whole.width / (1.5 * pitch)))), _in_order(layout, diagram)
    cuts, chosen = _cuts(order, diagram), dict[Link, int]()
    for part in range(1, count):
        ideal = whole.left + whole.width * part / count
        distances = {link: abs(layout.routes[link][0][0] - ideal) for link in cuts}
        near = sorted((link for link in cuts if distances[link] < 0.4 * whole.width / count), key=distances.__getitem__)
        if link := next((link for link in near if _is_free(layout, link, order[cuts[link] :])), None):
            chosen[link] = cuts[link]
    rows = [set(order[start:stop]) for start, stop in pairwise([0, *chosen.values(), len(order)])]
    labels = max((height for _, height in room.links.values()), default=0)
    above = _bounds(layout, diagram, rows[0])
    for link, row in zip(chosen, rows[1:], strict=True):
        own, lane = (
            _bounds(layout, diagram, row),
            above.bottom + room.under * (not layout.frames) + (_BETWEEN_ROWS + labels) / 2,
        )
        _move(layout, diagram, row, whole.left - own.left, 2 * lane - above.bottom - own.top)
        start, end = layout.glyphs[link.start], _end_of(link, layout)
        right, left = above.right + 2 * _BEND, whole.left - 2 * _BEND
        turns = [(right, start.y), (right, lane), (left, lane), (left, end.y)]
        corners = [(start.bounds.right, start.y), *turns, (end.bounds.left - GAP, end.y)]
        layout.routes[link] = rounded_route(corners, _BEND)
        above = _bounds(layout, diagram, row)
    return layout


def _in_order(layout: Layout, diagram: Diagram) -> list[Vertex]:
    """From the left. A source goes with its first user, even if it stands further left."""

    def place(vertex: Vertex) -> tuple[float, bool]:
        users = [layout.glyphs[link.end].x for link in diagram.out_of[vertex] if link.end is not None]
        return (min(users), False) if users and not diagram.into[vertex] else (layout.glyphs[vertex].x, True)

    return sorted(layout.glyphs, key=place)


def _cuts(order: list[Vertex], diagram: Diagram) -> dict[Link, int]:
    """Each arrow that is alone in joining all before it to all after it, with how many vertices are before it."""
    last_in = {frame: at for at, vertex in enumerate(order) for frame in diagram.frames[vertex]}
    cuts, crossing, open_until = {}, set[Link](), 0
    for at, vertex in enumerate(order):
        crossing ^= {link for link in (*diagram.into[vertex], *diagram.out_of[vertex]) if link.end is not None}
        open_until = max([open_until, *map(last_in.__getitem__, diagram.frames[vertex])])
        if open_until <= at and diagram.into[vertex] and len(crossing) == 1 and [*crossing] == diagram.out_of[vertex]:
            cuts[diagram.out_of[vertex][0]] = at + 1
    return cuts


def _end_of(link: Link, layout: Layout) -> Glyph:
    assert link.end is not None
    return layout.glyphs[link.end]


def _is_free(layout: Layout, link: Link, later: list[Vertex]) -> bool:
    """Whether an arrow can come level from the left to the link's end."""
    end = _end_of(link, layout)
    way = Bounds(-math.inf, end.y - 8, end.bounds.left, end.y + 8)
    return not any(layout.glyphs[vertex].bounds.meets(way) for vertex in later)


def _bounds(layout: Layout, diagram: Diagram, vertices: set[Vertex]) -> Bounds:
    parts = [layout.glyphs[vertex].bounds for vertex in vertices]
    return Bounds.around([*parts, *(layout.frames[frame] for vertex in vertices for frame in diagram.frames[vertex])])


def _move(layout: Layout, diagram: Diagram, row: set[Vertex], dx: float, dy: float) -> None:
    for vertex in row:
        glyph = layout.glyphs[vertex]
        glyph.x, glyph.y = glyph.x + dx, glyph.y + dy
        for link in diagram.out_of[vertex]:
            layout.routes[link] = [(x + dx, y + dy) for x, y in layout.routes[link]]
    for scope in {frame for vertex in row for frame in diagram.frames[vertex]}:
        left, top, right, bottom = layout.frames[scope]
        layout.frames[scope] = Bounds(left + dx, top + dy, right + dx, bottom + dy)
