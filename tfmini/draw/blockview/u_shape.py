"""The layout of a U-Net: down the left side and up the right, so that each skip is a level line."""

from itertools import accumulate, pairwise

from tfmini.draw.blockview.flow import Vertex
from tfmini.draw.blockview.layout import Layout
from tfmini.draw.blockview.row import Row
from tfmini.draw.scene import WIDEST, Point

_BETWEEN_LEVELS, _SHORTEST_SKIP, _TIP_GAP = 28, 60, 2
# How far each level is set in, as a share of what would make the arrows between levels straight.
_SLOPES = (1, 0.6, 0.45, 0.3, 0.2, 0.1, 0)


def lay_out_as_u(vertices: list[Vertex], gap: float) -> Layout:
    """`vertices` are one chain, in which each skip lies inside the one before it."""
    forks = [at for at, vertex in enumerate(vertices) if vertex.kind == "fork"]
    joins = [at for at, vertex in enumerate(vertices) if len(vertex.sources) > 1]
    cuts = [0, *(at + 1 for at in forks), *joins, len(vertices)]
    rows = [Row(part, list(pairwise(part)), gap) for part in (vertices[start:end] for start, end in pairwise(cuts))]
    # From the top down. The row at the bottom is the last of both sides.
    lefts, rights = rows[: len(forks) + 1], rows[len(forks) :][::-1]
    xs = _across(lefts, rights)
    ys, middles, top = dict[Row, float](), [], 0.0
    for level in zip(lefts, rights, strict=True):
        y = top - min(row.top for row in level)
        ys |= dict.fromkeys(level, y)
        top = y + max(row.bottom for row in level) + _BETWEEN_LEVELS
        middles.append(top - _BETWEEN_LEVELS / 2 - _TIP_GAP)
    layout = Layout({row: (xs[row], ys[row]) for row in rows})
    centres = {one: (xs[row] + row.x[one] + one.glyph.middle, ys[row]) for row in rows for one in row.vertices}
    for at, middle in enumerate(middles[:-1]):
        fork, below = lefts[at].vertices[-1], lefts[at + 1].vertices[0]
        last, join = rights[at + 1].vertices[-1], rights[at].vertices[0]
        (x, y), (to_x, _) = centres[fork], centres[join]
        layout.links[fork, join] = [(x, y), (to_x - join.glyph.middle + join.glyph.core.left - _TIP_GAP, y)]
        x, y = centres[below]
        layout.links[fork, below] = _step(centres[fork], middle, (x, y + below.glyph.core.top - _TIP_GAP))
        (x, y), (to_x, to_y) = centres[last], centres[join]
        tip = to_x, to_y + join.glyph.core.bottom + _TIP_GAP
        layout.links[last, join] = _step((x, y + last.glyph.core.top), middle + 2 * _TIP_GAP, tip)
    return layout


def _across(lefts: list[Row], rights: list[Row]) -> dict[Row, float]:
    """Where each row starts. The sides slope as much as the width of a slide allows."""
    downs = (upper.x[upper.vertices[-1]] - lower.x[lower.vertices[0]] for upper, lower in pairwise(lefts))
    ups = (
        (upper.width - upper.x[upper.vertices[0]]) - (lower.width - lower.x[lower.vertices[-1]])
        for upper, lower in pairwise(rights)
    )
    indents = list(zip(accumulate(downs, initial=0.0), accumulate(ups, initial=0.0), strict=True))
    spans = [a.width if a is b else a.width + _SHORTEST_SKIP + b.width for a, b in zip(lefts, rights, strict=True)]
    for slope in _SLOPES:
        width = max(span + slope * sum(indent) for span, indent in zip(spans, indents, strict=True))
        if width <= 0.9 * WIDEST:
            break
    xs: dict[Row, float] = {}
    for left, right, (from_left, from_right) in zip(lefts, rights, indents, strict=True):
        start, end = slope * from_left, width - slope * from_right - right.width
        xs |= {left: (start + end) / 2} if left is right else {left: start, right: end}
    return xs


def _step(start: Point, y: float, end: Point) -> list[Point]:
    """Upright, level at `y`, and upright again."""
    return [start, end] if abs(start[0] - end[0]) < 1 else [start, (start[0], y), (end[0], y), end]
