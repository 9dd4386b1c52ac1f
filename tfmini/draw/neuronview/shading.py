"""Weights as the width and colour of edges, activations as the fill of circles, and the legend for both."""

import math
from collections.abc import Iterable
from itertools import pairwise

from tfmini.draw.scene import DOTTED, Arrow, Box, Circle, Group, Item, Label
from tfmini.draw.text import number, typeset

_STEP = 46  # between the samples of a legend


def extent(values: Iterable[float]) -> float:
    """The magnitude that gets the full width or colour."""
    return max((abs(value) for value in values if math.isfinite(value)), default=0) or 1


def weigh(arrow: Arrow, weight: float, largest: float) -> Arrow:
    arrow.head = 0
    if math.isfinite(weight):
        share = abs(weight) / largest
        arrow.role, arrow.width, arrow.opacity = _sign(weight), 0.4 + 4.6 * share, 0.35 + 0.6 * share
    else:
        arrow.role, arrow.dash = "unused", DOTTED
    return arrow


def fill(shape: Circle | Box, value: float, largest: float) -> Circle | Box:
    shape.role, shape.strength = (_sign(value), abs(value) / largest) if math.isfinite(value) else ("unused", None)
    return shape


def weight_legend(largest: float) -> Group:
    weights = [largest * share for share in (-1, -0.5, 0, 0.5, 1)]
    lines = [Arrow([(at * _STEP - 17, 0), (at * _STEP + 17, 0)]) for at in range(5)]
    return _legend("weight", weights, [weigh(line, w, largest) for line, w in zip(lines, weights, strict=True)])


def activation_legend(largest: float, signed: bool) -> Group:
    values = [largest * share for share in ((-1, -0.5, 0, 0.5, 1) if signed else (0, 0.25, 0.5, 0.75, 1))]
    boxes = [fill(Box(at * _STEP, 0, 34, 13, "", line=1, corner=3), value, largest) for at, value in enumerate(values)]
    return _legend("activation", values, [*boxes])


def _legend(title: str, values: list[float], samples: list[Item]) -> Group:
    heading = typeset(title)
    ticks = [Label(at * _STEP, 17, typeset(number(value, 2), size=12)) for at, value in enumerate(values)]
    return Group([Label(-27 - heading.width / 2, 0, heading), *samples, *ticks], f"legend: {title}")


def side_by_side(legends: list[Group]) -> Group:
    for before, legend in pairwise(legends):
        legend.move(before.bounds.right + 24 - legend.bounds.left, 0)
    return Group([*legends], "legend")


def _sign(value: float) -> str:
    return "negative" if value < 0 else "positive"
