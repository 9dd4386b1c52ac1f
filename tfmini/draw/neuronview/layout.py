"""Where circles and arrows go. The constants are the slides' own; other sizes follow the same rules."""

import math
from dataclasses import dataclass

from tfmini.draw.neuronview.diagram import Diagram, Unit
from tfmini.draw.scene import Bounds, Point


@dataclass
class Layout:
    """`rows` holds the y of every row of each column, the ellipsis among them."""

    radius: float
    xs: list[float]
    rows: list[list[float]]
    centres: dict[Unit, Point]

    def column(self, at: int) -> Bounds:
        x, ys = self.xs[at], self.rows[at]
        return Bounds(x, ys[0], x, ys[-1]).grown(self.radius)


def lay_out(diagram: Diagram, spread: float) -> Layout:
    classical = diagram.style == "classical"
    needed = _pitch_needed(diagram)
    xs = [260.0 if classical else 198.0]
    for at in range(1, diagram.last + 1):
        usual = 178 + 28 * max(0, diagram.fan(at)[0] - 3) if classical else 108 if at == diagram.last > 1 else 104
        xs.append(xs[-1] + spread * max(usual, _gap_needed(diagram, at, needed)))
    rows: list[list[float]] = []
    centres: dict[Unit, Point] = {}
    for at, column in enumerate(diagram.columns):
        count = len(column.rows)
        if classical:
            middle, pitch = (250.5, 73.0) if at and count == 2 else (254, 76.0)
        else:
            middle, pitch = (218, 77.0) if count <= 3 else (215, 220 / 3)
        pitch = max(pitch, needed) * (1 + (spread - 1) / 2)
        rows.append([middle + pitch * (row - (count - 1) / 2) for row in range(count)])
        centres |= {Unit(at, row): (xs[at], y) for row, y in zip(column.rows, rows[at], strict=True) if row is not None}
    return Layout(29.5 if classical else 30.5, xs, rows, centres)


def _gap_needed(diagram: Diagram, at: int, pitch: float) -> float:
    """Tall columns need a wide gap. Labelled edges need more, to run flat and clear of their neighbours' labels."""
    sources, targets = diagram.fan(at)
    if diagram.labels_weights:
        steepest = max(pitch, 76) * (sources + targets - 2) / 2
        return 61 + max(117, 1.1 * steepest if min(sources, targets) == 1 else 110 + 0.7 * steepest)
    return 104 + 17 * max(0, sources - 4, targets - 4) + 50 * bool(diagram.weights or diagram.values)


def _pitch_needed(diagram: Diagram) -> float:
    """Between rows: room for a value over each circle, and for the labels of all the edges that fan out of one."""
    fan = max(min(diagram.fan(at)) for at in range(1, diagram.last + 1))
    for_weights = (fan * (24 if diagram.weights == "symbols" else 18) + 58) * (diagram.labels_weights and fan > 1)
    return max(for_weights, 92 * bool(diagram.values & {"inputs", "activations"} and not diagram.is_slide_sized))


def edge_ends(diagram: Diagram, layout: Layout, source: Unit, target: Unit) -> list[Point]:
    """From the source's east point to the target's west point; thick arrows land apart, so their heads stay clear."""
    (ax, ay), (bx, by), radius = layout.centres[source], layout.centres[target], layout.radius
    angle = 0.0
    if diagram.style == "classical":
        direct = math.atan2(ay - by, bx - ax - radius)
        angle = direct + math.copysign(min(0.66 * abs(direct), math.radians(18)), direct)
    return [(ax + radius, ay), (bx - radius * math.cos(angle), by + radius * math.sin(angle))]
