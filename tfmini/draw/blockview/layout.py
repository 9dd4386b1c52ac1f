"""Layout, step 3: rows under each other, as many as suit a slide, with their frames and arrows."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_uppercase

import numpy as np

from tfmini.draw.blockview.flow import Glyph, Vertex, port, row_breaks
from tfmini.draw.blockview.row import Edge, Row, frame_title
from tfmini.draw.scene import (
    FLATTEST,
    TALLEST,
    WIDEST,
    Arrow,
    Bounds,
    Box,
    Circle,
    Group,
    Item,
    Label,
    Point,
    rounded_route,
)
from tfmini.draw.scene.placement import cuts
from tfmini.draw.text import Text, typeset
from tfmini.io.architecture.description import Module

_SMALL = 600  # a flat figure wraps, unless it is this narrow
_BETWEEN_ROWS, _RADIUS = 38, 9
_NEAR, _APART = 18, 46  # between the paths of a row: usually, and if it is flat


@dataclass
class Layout:
    """Rows, each with the place where its main line starts, and the `links` that lead from one row to another."""

    rows: dict[Row, Point] = field(default_factory=dict)
    links: dict[Edge, list[Point]] = field(default_factory=dict)
    returns: dict[Edge, Edge] = field(default_factory=dict)  # for the edge that ends a row, the one that goes on
    letters: int = 0

    @property
    def width(self) -> float:
        return max(x + row.width for row, (x, _) in self.rows.items())

    @property
    def height(self) -> float:
        return max(y + row.bottom for row, (_, y) in self.rows.items())

    @property
    def scale(self) -> float:
        """At 1 or more, it can be read on a slide."""
        return min(WIDEST / self.width, TALLEST / self.height)

    def items(self) -> list[Item]:
        """Frames, arrows and glyphs in the order of painting. This moves the glyphs to their places."""
        frames, glyphs, begun = list[Item](), list[Item](), set[Module]()
        routes, below = dict(self.links), dict[Edge, float]()
        for row, (dx, dy) in self.rows.items():
            routes |= {edge: [(x + dx, y + dy) for x, y in row.route(edge)] for edge in row.edges}
            for module, bounds in sorted(row.frames.items(), key=lambda frame: -frame[1].width):
                x, y = bounds.centre
                box = Box(x + dx, y + dy, bounds.width, bounds.height, "scope", line=1.2, corner=12, frame=True)
                title = frame_title(module, module in begun)
                frames += [box, _placed_title(title, box.bounds, [routes[edge] for edge in row.edges])]
                begun.add(module)
            for vertex in row.vertices:
                for group, y in ((vertex.glyph.body, row.y[vertex]), (vertex.glyph.caption, row.caption_y[vertex])):
                    if group and group.items:
                        group.move(row.x[vertex] + dx, y + dy)
                        glyphs.append(group)
            below |= dict.fromkeys(row.edges, dy + row.bottom + _BETWEEN_ROWS / 2)
        for leaving, arriving in self.returns.items():
            out, back, y = routes.pop(leaving), routes.pop(arriving), below[leaving]
            routes[leaving[0], arriving[1]] = [*out, (out[-1][0], y), (back[0][0], y), *back]
        arrows = [
            arrow(points, (start.name, end.name), has_head=end.kind != "fork")
            for (start, end), points in routes.items()
        ]
        return [*frames, *arrows, *glyphs]


def lay_out(vertices: list[Vertex], gap: float, rows: int | None) -> Layout:
    """In so many `rows`, or else in the fewest that give the shape of a slide."""
    total = sum({vertex.column: vertex.glyph.width + gap for vertex in vertices}.values())
    # Past what a slide holds, rows grow as long as the picture is tall.
    count = rows or max(1, min(int(total / WIDEST), int(math.sqrt(total / 300))))
    count = min(count, len(vertices))
    while not (breaks := row_breaks(vertices, count, gap, WIDEST)):
        count -= 1
    best = _stacked_rows(vertices, breaks, gap)
    while not rows and best.height < TALLEST and (best.width > WIDEST or _is_flat(best)):
        if not (more := row_breaks(vertices, len(breaks), gap, WIDEST)):
            break
        layout = _stacked_rows(vertices, more, gap)
        is_tidier = layout.scale >= 1 and not layout.letters and layout.height <= layout.width < 0.8 * best.width
        if not (is_tidier if best.scale >= 1 else layout.scale > best.scale):
            break
        best, breaks = layout, more
    is_strip = len(best.rows) == 1 and best.width > 1.4 * FLATTEST * best.height
    return _stacked_rows(vertices, breaks, gap, _APART) if is_strip else best


def _is_flat(layout: Layout) -> bool:
    return layout.width > max(_SMALL, FLATTEST * (layout.height + 25))  # a footnote adds to its height


def _stacked_rows(vertices: list[Vertex], breaks: list[int], gap: float, between: float = _NEAR) -> Layout:
    """A line leads from the end of each row to the start of the next. Others that leave a row end in a letter."""
    layout, edges = Layout(), defaultdict[int, list[Edge]](list)
    row_of = {vertex: bisect(breaks, vertex.column) - 1 for vertex in vertices}
    cut = list[Edge]()
    for end in vertices:
        for start in end.sources:
            (edges[row_of[end]] if row_of[start] == row_of[end] else cut).append((start, end))
    letters: dict[Vertex, str] = {}
    longest_first = sorted(cut, key=lambda edge: edge[0].column - edge[1].column)
    shortest = {row_of[start]: (start, end) for start, end in longest_first if row_of[end] == row_of[start] + 1}
    for start, end in sorted(cut, key=lambda edge: edge[0].column):
        upper, lower = row_of[start], row_of[end]
        if shortest.get(upper) == (start, end):
            leaving, arriving = (start, port(end.name, breaks[lower])), (port(start.name, breaks[lower] - 1), end)
            layout.returns[leaving] = arriving
            edges[upper].append(leaving)
        else:
            if start not in letters:
                letters[start] = ascii_uppercase[len(letters) % 26] + "′" * (len(letters) // 26)
                edges[upper].append((start, _connector(letters[start], end.name, start.column + 1)))
            arriving = (_connector(letters[start], start.name, end.column - 1), end)
        edges[lower].append(arriving)
    rows, top = [], 0.0
    for at in range(len(breaks) - 1):
        own = [*(vertex for vertex in vertices if row_of[vertex] == at), *(end for edge in edges[at] for end in edge)]
        rows.append(Row(list(dict.fromkeys(own)), edges[at], gap, between))
    widest = max(row.width for row in rows)
    for row in rows:
        is_short = row.width < 0.6 * widest and row is not rows[-1]
        layout.rows[row] = (widest - row.width) / 2 * is_short, top - row.top
        top += row.bottom - row.top + _BETWEEN_ROWS
    layout.letters = len(letters)
    return layout


def _placed_title(title: Text, frame: Bounds, routes: list[list[Point]]) -> Label:
    """At the top left, or as near to that as no arrow passes."""
    lines = [line for route in routes for line in pairwise(route)]
    lefts = np.arange(frame.left + 10, frame.right - title.width, 10).tolist()
    labels = [Label(left + title.width / 2, frame.top + 15, title) for left in lefts]
    return next((one for one in labels if not any(cuts(line, 5, one.bounds) for line in lines)), labels[0])


def _connector(letter: str, name: str, column: int) -> Vertex:
    circle = Circle(0, 0, 11, "weight", typeset(letter, size=13, bold=True))
    return Vertex("connector", name, Glyph(Group([circle]), circle.bounds), column=column)


def arrow(points: list[Point], key: tuple[Hashable, Hashable] | None = None, has_head: bool = True) -> Arrow:
    """An arrow along `points`, with rounded corners."""
    head, ends = 8 * has_head, key or (None, None)
    if len(points) == 2:
        return Arrow(points, key=key, ends=ends, head=head)
    return Arrow(rounded_route(points, _RADIUS, head), key=key, ends=ends, head=head, curved=True)
