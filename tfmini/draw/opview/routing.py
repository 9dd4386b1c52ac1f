"""Layered layout, step 6: the arrows. They turn only between columns, and pass other columns along their lanes."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tfmini.draw.opview.columns import Column
from tfmini.draw.opview.diagram import Link, Vertex
from tfmini.draw.opview.glyphs import DIAMETER, Glyph
from tfmini.draw.opview.layered import PAGE, Edge, LayeredGraph, Piece
from tfmini.draw.opview.layout import EXIT_LENGTH, GAP, Room, exit_route, straight
from tfmini.draw.scene import Circle, Point
from tfmini.draw.scene.placement import cuts

_CLEARANCE = 9  # between an arrow and what it passes
_PARTING = 0.3  # the slope at which two arrows between the same glyphs leave each other


class _End(NamedTuple):
    """An arrow stops `gap` short of `glyph`, and turns between x = `near` and `far` to get from there to `y`."""

    glyph: Glyph
    gap: float
    column: Column
    near: float
    far: float
    y: float
    is_shallow: bool  # whether it may leave no more steeply than a straight arrow would


class Router:
    """A route is straight where the way is clear, and otherwise cubic Béziers."""

    def __init__(
        self, graph: LayeredGraph, glyphs: dict[Vertex, Glyph], columns: list[Column], ys: dict[Piece, float]
    ) -> None:
        self.graph, self.glyphs, self.columns, self.ys = graph, glyphs, columns, ys
        self.neighbours: dict[Piece, list[Piece]] = defaultdict(list)
        for left, right in graph.edges:
            if left.kind == right.kind == "vertex":
                self.neighbours[left].append(right)
                self.neighbours[right].append(left)

    def route(self, link: Link, room: Room) -> list[Point]:
        start, (width, height) = self.glyphs[link.start], room.links.get(link, (0, 0))
        if link.end is None:
            return exit_route(start, max(EXIT_LENGTH, width + 14))
        end, path, parallel = self.glyphs[link.end], self.graph.paths[link], self.graph.parallel[frozenset(link[:2])]
        place = parallel.index(link) - (len(parallel) - 1) / 2 if len(path) == 2 else 0
        bulge = 2 * place * max(16, 3 + height / 2) * (-1 if link.start == parallel[0].start else 1)
        line, passed = straight(start, end), self.columns[path[0].first : path[-1].first + 1]
        if not bulge and all(self.ys[piece] == start.y for piece in path):
            return line
        if len(path) == 2 or self._may_leave_lane(path, line):
            margin = abs(bulge) if len(path) == 2 else height / 2
            if all(_is_clear(line, column, (start, end), margin) for column in passed):
                return _bowed(start, end, bulge) if bulge else line
        if start.x < end.x:
            return self._winding(self._end(start, 0, *path[:2]), self._end(end, GAP, *path[:-3:-1]), path, place)
        return self._winding(self._end(end, GAP, *path[:2]), self._end(start, 0, *path[:-3:-1]), path, place)[::-1]

    def _may_leave_lane(self, path: list[Piece], line: list[Point]) -> bool:
        """Whether an arrow has a short lane to itself, and nothing lies between that lane and the straight `line`."""
        lane = path[1]
        if len(path) > 3 or lane.last - lane.first > 1 or len(self.graph.edges[Edge(path[0], lane)]) > 1:
            return False
        (ax, ay), (bx, by) = line
        xs = self.columns[lane.first].left, self.columns[lane.last].right
        swept = [self.ys[lane], *(ay + (x - ax) / (bx - ax) * (by - ay) for x in xs)]
        top, bottom = min(swept) - _CLEARANCE, max(swept) + _CLEARANCE
        beside = [other for other in self.graph.pieces if other.first <= lane.last and lane.first <= other.last]
        return not any(
            top < self.ys[other] < bottom for other in beside if other not in (lane, *self.graph.sides[PAGE])
        )

    def _end(self, glyph: Glyph, gap: float, piece: Piece, towards: Piece) -> _End:
        column, y = self.columns[piece.first], self.ys[towards]
        if piece.first < towards.first:
            following, near, far = piece.first + 1, column.right, self.columns[piece.first + 1].left
        else:
            following, near, far = piece.first - 1, column.left, self.columns[piece.first - 1].right
        others = [self.ys[other] for other in self.neighbours[piece] if other.first == following]
        is_inner = any((y - glyph.y) * (other - y) > 0 for other in others)  # if steep, it would cross that arrow
        return _End(glyph, gap, column, near, far, y, is_inner or towards.kind == "vertex")

    def _winding(self, left: _End, right: _End, path: list[Piece], place: float) -> list[Point]:
        if len(path) == 2:
            return [*_way_out(left, 20 * place), *reversed(_way_out(right, 20 * place))]
        route = _ramp(left)
        for lane, following in pairwise(path[1:-1]):
            if (y := self.ys[lane]) != (next_y := self.ys[following]):
                near, far = self.columns[following.first - 1].right, self.columns[following.first].left
                middle = (near + far) / 2
                route += [route[-1], (near, y), (near, y), (middle, y), (middle, next_y), (far, next_y)]
        arriving = _ramp(right)
        return [*route, route[-1], arriving[-1], *reversed(arriving)]


def _ramp(end: _End) -> list[Point]:
    """A curve from a glyph to its lane."""
    glyph, gap, column, near, far, y, is_shallow = end
    corner = near + 0.2 * (far - near), y
    rim = glyph.towards(*corner, gap)
    if not is_shallow and _is_clear([rim, corner], column, (glyph,)):
        return [rim, ((rim[0] + 2 * corner[0]) / 3, (rim[1] + 2 * y) / 3), ((far + 2 * corner[0]) / 3, y), (far, y)]
    return [*_way_out(end), (near + (0.7 if is_shallow else 0.4) * (far - near), y), (far, y)]


def _way_out(end: _End, shift: float = 0) -> list[Point]:
    """A straight Bézier out of a column, as steep as its other glyphs allow; then a control point for the next."""
    glyph, gap, column, near, far, y, is_shallow = end
    x = near + math.copysign(12, far - near)
    run = abs(x - glyph.x)
    wanted = abs(y - glyph.y) * run / (abs(far - glyph.x) + DIAMETER / 2 * is_shallow)
    for most in (80, 60, 45, 30, 15, 0):
        door = x, glyph.y + math.copysign(min(wanted, most), y - glyph.y) + shift
        rim = glyph.towards(*door, gap)
        if _is_clear([rim, door], column, (glyph,)):
            break
    onward = 0.3 * abs(far - near) / run
    return [rim, door, door, door, (x + onward * (x - glyph.x), door[1] + onward * (door[1] - glyph.y))]


def _is_clear(line: list[Point], column: Column, ends: tuple[Glyph, ...], margin: float = 0) -> bool:
    """Whether a straight line misses all in a column but its `ends` and their frames."""
    (ax, ay), (bx, by) = line
    dx, dy = bx - ax, by - ay
    top, bottom = min(ay, by) - 2 * DIAMETER - margin, max(ay, by) + 2 * DIAMETER + margin
    for frame in column.frames:
        if cuts((line[0], line[1]), 0, frame) and not any(frame.meets(end.bounds) for end in ends):
            return False
    for glyph in column.glyphs:
        if not top < glyph.y < bottom or glyph is ends[0] or glyph is ends[-1]:
            continue
        if not isinstance(glyph, Circle):
            if cuts((line[0], line[1]), _CLEARANCE + margin, glyph.bounds):
                return False
            continue
        nearest = min(1, max(0, ((glyph.x - ax) * dx + (glyph.y - ay) * dy) / (dx * dx + dy * dy or 1)))
        if math.hypot(ax + nearest * dx - glyph.x, ay + nearest * dy - glyph.y) < glyph.radius + _CLEARANCE + margin:
            return False
    return True


def _bowed(start: Glyph, end: Glyph, bulge: float) -> list[Point]:
    """An arc that passes `bulge` to the left of the straight line, for one of several between the same glyphs."""
    dx, dy = end.x - start.x, end.y - start.y
    length, side = math.hypot(dx, dy), math.copysign(_PARTING, bulge)
    ax, ay = start.towards(start.x + dx + side * dy, start.y + dy - side * dx)
    bx, by = end.towards(end.x - dx + side * dy, end.y - dy - side * dx, GAP)
    lift = 4 / 3 * (bulge - side * DIAMETER / 2) / length  # the ends already stand off the line
    controls = [(ax + part * (bx - ax) + lift * dy, ay + part * (by - ay) - lift * dx) for part in (1 / 3, 2 / 3)]
    return [(ax, ay), *controls, (bx, by)]
