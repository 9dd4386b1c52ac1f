"""Arrows between glyphs that stand in columns: straight where the way is clear, and otherwise along a level lane.

Lanes turn only in the gaps between columns, where no glyph stands. The long arrows from one glyph share a lane.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import reduce
from operator import or_

from tfmini.draw.opview.diagram import Diagram, Link, Scope, Vertex
from tfmini.draw.opview.glyphs import DIAMETER, Glyph
from tfmini.draw.opview.layout import EXIT_LENGTH, GAP, Room, exit_route, straight
from tfmini.draw.placement import cuts
from tfmini.draw.scene import Bounds, Circle, Point

NEAR = 3  # the most columns that a straight arrow advances
_CLEARANCE = 9  # between an arrow and the glyphs that it passes
_PITCH = 14  # between lanes
_PARTING = 0.3  # the slope at which two arrows between the same glyphs leave each other


def route_links(
    diagram: Diagram, glyphs: dict[Vertex, Glyph], frames: dict[Scope, Bounds], room: Room
) -> dict[Link, list[Point]]:
    columns = _Columns(glyphs.values())
    between: dict[frozenset[Vertex | None], list[Link]] = defaultdict(list)
    for link in diagram.links:
        between[frozenset(link[:2])].append(link)
    routes: dict[Link, list[Point]] = {}
    bundles: dict[Hashable, list[tuple[Link, Glyph]]] = defaultdict(list)
    for link in diagram.links:
        start, (width, height) = glyphs[link.start], room.links.get(link, (0, 0))
        if link.end is None:
            routes[link] = exit_route(start, max(EXIT_LENGTH, width + 14))
            continue
        end, twins = glyphs[link.end], between[frozenset(link[:2])]
        routes[link], span = straight(start, end), len(columns.spanned(start, end)) - 1
        place = twins.index(link) - (len(twins) - 1) / 2
        bulge = 2 * place * max(16, 3 + height / 2) * (-1 if link.start == twins[0].start else 1)
        margin = abs(bulge) + height / 2 * (span > 1)
        is_clear = span <= NEAR and columns.is_clear(routes[link], start, end, margin=margin)
        if is_clear and span > 1:
            own = {*diagram.frames[link.start], *diagram.frames[link.end]}
            line = routes[link][0], routes[link][1]
            is_clear = not any(cuts(line, _CLEARANCE, frames[scope]) for scope in frames.keys() - own)
        if is_clear:
            routes[link] = _bowed(start, end, bulge) if bulge else routes[link]
        elif span <= 1:
            routes[link] = _swerve(start, end, place * _PARTING)
        else:
            kind = link.start, link.is_control, link.is_shape_only, start.x < end.x, twins.index(link)
            bundles[link if room.apart else kind].append((link, end))

    lanes = _Lanes(columns, frames, len(bundles) * (_PITCH + max((h for _, h in room.links.values()), default=0)))
    for link in diagram.into[None]:
        lanes.reserve(columns.spanned(glyphs[link.start]), glyphs[link.start].y, _PITCH)
    # Short lanes choose first, so that long ones pass around them.
    for bundle in sorted(bundles.values(), key=lambda one: max(abs(end.x - glyphs[to.start].x) for to, end in one)):
        links, ends = zip(*bundle, strict=True)
        start, height = glyphs[links[0].start], max(room.links.get(link, (0, 0))[1] for link in links)
        own = set.intersection(*({*diagram.frames[link.start], *diagram.frames[link.end]} for link in links))
        y = lanes.take(start, ends, own, height)
        for link, end in bundle:
            leaving, arriving = columns.ramp(start, end, y, 0), columns.ramp(end, start, y, GAP)
            routes[link] = [*leaving, leaving[-1], arriving[-1], *reversed(arriving)]
    return routes


class _Columns:
    """The glyphs by their x."""

    def __init__(self, glyphs: Iterable[Glyph]) -> None:
        by_x: dict[int, list[Glyph]] = defaultdict(list)
        for glyph in glyphs:
            by_x[round(glyph.x)].append(glyph)
        self.index = {x: at for at, x in enumerate(sorted(by_x))}
        self.glyphs = [by_x[x] for x in self.index]
        self.bounds = [Bounds.around(glyph.bounds for glyph in column) for column in self.glyphs]

    def spanned(self, *glyphs: Glyph) -> range:
        places = [self.index[round(glyph.x)] for glyph in glyphs]
        return range(min(places), max(places) + 1)

    def is_clear(self, line: list[Point], *ends: Glyph, margin: float = 0) -> bool:
        (ax, ay), (bx, by) = line
        dx, dy = bx - ax, by - ay
        top, bottom = min(ay, by) - 2 * DIAMETER - margin, max(ay, by) + 2 * DIAMETER + margin
        for glyph in (glyph for at in self.spanned(*ends) for glyph in self.glyphs[at] if top < glyph.y < bottom):
            if glyph is ends[0] or glyph is ends[-1]:
                continue
            if not isinstance(glyph, Circle):
                if cuts((line[0], line[1]), _CLEARANCE + margin, glyph.bounds):
                    return False
                continue
            share = min(1, max(0, ((glyph.x - ax) * dx + (glyph.y - ay) * dy) / (dx * dx + dy * dy or 1)))
            if math.hypot(ax + share * dx - glyph.x, ay + share * dy - glyph.y) < glyph.radius + _CLEARANCE + margin:
                return False
        return True

    def ramp(self, glyph: Glyph, other: Glyph, y: float, gap: float) -> list[Point]:
        """A curve from `glyph` to the lane at `y`, which it joins at the next column on the way to `other`."""
        at = self.spanned(glyph)[0]
        if glyph.x < other.x:
            near, far = self.bounds[at].right, self.bounds[at + 1].left
        else:
            near, far = self.bounds[at].left, self.bounds[at - 1].right
        corner = near + 0.15 * (far - near), y
        rim = glyph.towards(*corner, gap)
        if self.is_clear([rim, corner], glyph):
            return [rim, ((rim[0] + 2 * corner[0]) / 3, (rim[1] + 2 * y) / 3), ((far + 2 * corner[0]) / 3, y), (far, y)]
        rim = glyph.towards(near, glyph.y + math.copysign(min(abs(y - glyph.y), 14), y - glyph.y), gap)
        middle = (near + far) / 2
        return [rim, (middle, rim[1] + math.copysign(10, y - glyph.y)), (corner[0], y), (far, y)]


class _Lanes:
    """The heights that are taken in each column, as the bits of a number: one bit a point, from `top` down."""

    def __init__(self, columns: _Columns, frames: dict[Scope, Bounds], headroom: float) -> None:
        self.columns = columns
        self.top = min(bounds.top for bounds in (*columns.bounds, *frames.values())) - 2 * headroom - 100
        self.lanes = [0] * len(columns.glyphs)
        self.solids = [
            reduce(or_, (self._band(glyph.bounds.top - 4, glyph.bounds.bottom + 4) for glyph in column))
            for column in columns.glyphs
        ]
        self.frames = frames

    def _band(self, top: float, bottom: float) -> int:
        return ((1 << math.ceil(bottom - top)) - 1) << round(top - self.top)

    def take(self, start: Glyph, ends: Iterable[Glyph], own: set[Scope], label_height: float) -> float:
        """Reserve the free lane that needs the least climbing. It may enter only the frames in `own`."""
        span = self.columns.spanned(start, *ends)
        taken = reduce(or_, self.solids[span[1] : span[-1]]) | reduce(or_, self.lanes[span[0] : span[-1]])
        left, right = self.columns.bounds[span[1]].left, self.columns.bounds[span[-2]].right
        for scope, frame in self.frames.items():
            if frame.left < right and left < frame.right:
                edges = self._band(frame.top, frame.top + 20) | self._band(frame.bottom - 1, frame.bottom + 1)
                taken |= edges if scope in own else self._band(frame.top, frame.bottom)
        reach = math.ceil(_PITCH + label_height) // 2
        free = ~reduce(or_, (taken << shift | taken >> shift for shift in range(reach + 1)))
        heights = [start.y, *(end.y for end in ends)]
        choices = []
        for height in (heights[0], heights[-1]):
            bit = round(height - self.top)
            below, above = free >> bit, free & ((1 << bit) - 1)
            choices += [height + (below & -below).bit_length() - 1, height + above.bit_length() - 1 - bit]
        y = min(choices, key=lambda y: round(sum(abs(y - height) for height in heights)))
        self.reserve(span[:-1], y, reach)
        return y

    def reserve(self, gaps: range, y: float, reach: float) -> None:
        """Keep later lanes `reach` away from `y`, in the gaps after these columns."""
        band = self._band(y - reach, y + reach)
        for at in gaps:
            self.lanes[at] |= band


def _swerve(start: Glyph, end: Glyph, tilt: float) -> list[Point]:
    """An S through the gap between two neighbouring columns."""
    side = math.copysign(1, end.x - start.x)
    (ax, ay), (bx, by) = start.towards(start.x + side, start.y + tilt), end.towards(end.x - side, end.y + tilt, GAP)
    return [(ax, ay), (ax + 0.7 * (bx - ax), ay), (bx - 0.7 * (bx - ax), by), (bx, by)]


def _bowed(start: Glyph, end: Glyph, bulge: float) -> list[Point]:
    """An arc that passes `bulge` to the left of the straight line, for one of several between the same glyphs."""
    dx, dy = end.x - start.x, end.y - start.y
    length, side = math.hypot(dx, dy), math.copysign(_PARTING, bulge)
    ax, ay = start.towards(start.x + dx + side * dy, start.y + dy - side * dx)
    bx, by = end.towards(end.x - dx + side * dy, end.y - dy - side * dx, GAP)
    lift = 4 / 3 * (bulge - side * DIAMETER / 2) / length  # the ends already stand off the line
    controls = [(ax + part * (bx - ax) + lift * dy, ay + part * (by - ay) - lift * dx) for part in (1 / 3, 2 / 3)]
    return [(ax, ay), *controls, (bx, by)]
