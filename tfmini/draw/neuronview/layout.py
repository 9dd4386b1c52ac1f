"""Where circles and arrows go. The constants are the slides' own; other sizes follow the same rules."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tfmini.draw.neuronview.diagram import Diagram, Unit
from tfmini.draw.scene import Bounds, Point

_BETWEEN_BRANCHES = 34


@dataclass
class Layout:
    """`rows` holds the y of every row of each column, the ellipsis among them."""

    radius: float
    xs: list[float]
    rows: list[list[float]]
    centres: dict[Unit, Point]

    @classmethod
    def of(cls, diagram: Diagram, radius: float, xs: list[float], rows: list[list[float]]) -> "Layout":
        centres = {
            Unit(at, row): (xs[at], y)
            for at, column in enumerate(diagram.columns)
            for row, y in zip(column.rows, rows[at], strict=True)
            if row is not None
        }
        return cls(radius, xs, rows, centres)

    def column(self, at: int) -> Bounds:
        x, ys = self.xs[at], self.rows[at]
        return Bounds(x, ys[0], x, ys[-1]).grown(self.radius)

    def has_above(self, at: int) -> bool:
        """Whether another branch stands over this column."""
        return any(x == self.xs[at] and ys[0] < self.rows[at][0] for x, ys in zip(self.xs, self.rows, strict=True))

    def has_below(self, at: int) -> bool:
        return any(x == self.xs[at] and ys[0] > self.rows[at][0] for x, ys in zip(self.xs, self.rows, strict=True))

    @property
    def bounds(self) -> Bounds:
        return Bounds.around(map(self.column, range(len(self.xs))))


def lay_out(diagram: Diagram, spread: float) -> Layout:
    classical, columns = diagram.style == "classical", diagram.columns
    spread = 1 if diagram.has_gradient_numbers else spread  # these fill a slide as they are
    needed, deepest = _pitch_needed(diagram), max(column.depth for column in columns)
    gaps = [0.0] * (deepest + 1)
    for at in diagram.layers:
        depth = columns[at].depth
        usual = 178 + 28 * max(0, diagram.fan(at)[0] - 3) if classical else 108 if depth == deepest > 1 else 104
        gaps[depth] = max(gaps[depth], spread * usual, spread * _gap_needed(diagram, at, needed))
    lefts = [(260 if classical else 198) + x for x in accumulate(gaps)]
    rows: dict[int, list[float]] = {}
    for depth in range(deepest + 1):
        standing = [at for at, column in enumerate(columns) if column.depth == depth]
        rows |= _stacked(diagram, {at: _rows(diagram, at, needed, spread) for at in standing}, rows)
    xs = [lefts[column.depth] for column in columns]
    return Layout.of(diagram, 29.5 if classical else 30.5, xs, [rows[at] for at in range(len(columns))])


def _rows(diagram: Diagram, at: int, needed: float, spread: float) -> list[float]:
    """The heights of a column that stands alone."""
    count = len(diagram.columns[at].rows)
    if diagram.style == "classical":
        middle, pitch = (250.5, 73.0) if at and count == 2 else (254, 76.0)
    else:
        middle, pitch = (218, 77.0) if count <= 3 else (215, 220 / 3)
    pitch = max(pitch, needed) * (1 + (spread - 1) / 2)
    rows = diagram.columns[at].rows
    # An ellipsis needs less room than a unit with its numbers.
    steps = [pitch * (0.7 if diagram.cost is not None and None in pair else 1) for pair in pairwise(rows)]
    if diagram.gradients == "edges" and count == len(diagram.columns[at - 1].rows) - 1 > 1:
        middle -= pitch / 2  # level with the units before them, outputs leave more room between their edges
    return [middle - sum(steps) / 2 + y for y in accumulate(steps, initial=0.0)]


def _stacked(diagram: Diagram, rows: dict[int, list[float]], before: dict[int, list[float]]) -> dict[int, list[float]]:
    """The columns of one depth. In a network that branches, each stands as near to level with its sources as it can."""
    if diagram.is_chain:
        return rows
    wanted = {}
    for at, ys in rows.items():
        feeding = [y for source in diagram.neighbours(at) for y in before[source]] or ys
        is_level = diagram.columns[at].kind != "dense" and len(diagram.neighbours(at)) == 1
        wanted[at] = feeding[0] if is_level else (min(feeding) + max(feeding) - ys[-1] + ys[0]) / 2
    clear = max(77, _pitch_needed(diagram)) + _BETWEEN_BRANCHES
    tops, lowest = {}, -math.inf
    for at in sorted(rows, key=lambda at: round(wanted[at] + (rows[at][-1] - rows[at][0]) / 2) // 10):
        tops[at] = max(wanted[at], lowest + clear)
        lowest = tops[at] + rows[at][-1] - rows[at][0]
    lift = sum(tops[at] - wanted[at] for at in rows) / len(rows)
    return {at: [y - ys[0] + tops[at] - lift for y in ys] for at, ys in rows.items()}


def _gap_needed(diagram: Diagram, at: int, pitch: float) -> float:
    """Tall columns need a wide gap. Labelled edges need more, to run flat and clear of their neighbours' labels."""
    sources, targets = diagram.fan(at)
    if diagram.columns[at].kind != "dense":
        return 104 + 26 * bool(diagram.values)
    if diagram.gradients == "edges":
        has_steps = diagram.learning_rate is not None  # the tags then hold the new weight too
        return 220 + 80 * has_steps + 70 * max(0, sources - 3) if min(sources, targets) == 1 else 370 + 30 * has_steps
    if diagram.labels_weights:
        steepest = max(pitch, 76) * (sources + targets - 2) / 2
        return 61 + max(117, 1.1 * steepest if min(sources, targets) == 1 else 110 + 0.7 * steepest)
    more = 18 if diagram.has_gradients_aside else 50 * bool(diagram.weights or diagram.values)
    return 104 + 17 * max(0, sources - 4, targets - 4) + more


def _pitch_needed(diagram: Diagram) -> float:
    """Between rows: room for the numbers at each circle, and for the labels of all the edges that fan out of one."""
    fan = max(min(diagram.fan(at)) for at in diagram.dense)
    if diagram.gradients == "edges":
        return 190 if fan > 1 else 130
    for_weights = (fan * (24 if diagram.weights == "symbols" else 18) + 58) * (diagram.labels_weights and fan > 1)
    for_values = 92 * bool(diagram.values & {"inputs", "activations"} and not diagram.is_slide_sized)
    return max(for_weights, for_values, 116 * diagram.has_gradients_aside)


def edge_ends(diagram: Diagram, layout: Layout, source: Unit, target: Unit) -> list[Point]:
    """From the source's east point to the target's west point; thick arrows land apart, so their heads stay clear."""
    (ax, ay), (bx, by), radius = layout.centres[source], layout.centres[target], layout.radius
    angle = 0.0
    if diagram.style == "classical":
        direct = math.atan2(ay - by, bx - ax - radius)
        angle = direct + math.copysign(min(0.66 * abs(direct), math.radians(18)), direct)
    return [(ax + radius, ay), (bx - radius * math.cos(angle), by + radius * math.sin(angle))]


def arc(diagram: Diagram, layout: Layout, source: int, target: int) -> list[Point]:
    """A curve from one column to another, over those between; or under them, if another branch lies above."""
    columns, ends = diagram.columns, (layout.column(source), layout.column(target))
    is_under = any(layout.has_above(end) for end in (source, target))
    sign, inside = (1 if is_under else -1), range(columns[source].depth, columns[target].depth + 1)
    passed = Bounds.around(layout.column(at) for at, one in enumerate(columns) if one.depth in inside)
    nested = sum(columns[a].depth in inside and columns[b].depth in inside for a, b in diagram.skips)
    y = (passed.bottom if is_under else passed.top) + sign * (14 + 20 * nested + 26 * bool(diagram.values))
    # It leaves and lands just outside the outermost circles, beside the numbers that stand over them.
    (ax, ay), (bx, by) = (
        (one.centre[0] + side * 24, (one.bottom if is_under else one.top) - sign * 8)
        for one, side in zip(ends, (1, -1), strict=True)
    )
    bend = min(70, (bx - ax) / 2)
    rise = [(ax, ay), (ax + bend / 3, ay + (y - ay) * 0.6), (ax + bend / 2, y), (ax + bend, y)]
    fall = [(bx - bend, y), (bx - bend / 2, y), (bx - bend / 3, by + (y - by) * 0.6), (bx, by)]
    return [*rise, rise[-1], fall[0], *fall]
