"""Weights as the width and colour of edges, activations as the fill of circles, and the legend for both."""

import math
from collections.abc import Iterable
from itertools import pairwise

from tfmini.draw.scene import DOTTED, Arrow, Box, Circle, Group, Item, Label
from tfmini.draw.text import number, typeset


def extent(values: Iterable[float]) -> float:
    """The magnitude that gets the full width or colour."""
    return max((abs(value) for value in values if math.isfinite(value)), default=0) or 1


def weigh(arrow: Arrow, weight: float, largest: float) -> Arrow:
    arrow.head = 0
    if math.isfinite(weight):
        fraction = abs(weight) / largest
        arrow.role, arrow.width, arrow.opacity = _sign(weight), 0.4 + 4.6 * fraction, 0.35 + 0.6 * fraction
    else:
        arrow.role, arrow.dash = "unused", DOTTED
    return arrow


def fill(shape: Circle | Box, value: float, largest: float) -> Circle | Box:
    shape.role, shape.strength = (_sign(value), abs(value) / largest) if math.isfinite(value) else ("unused", None)
    return shape


def weight_legend(largest: float) -> Group:
    weights = [largest * fraction for fraction in (-1, -0.5, 0, 0.5, 1)]
    return _legend("weight", {weight: weigh(Arrow([(-17, 0), (17, 0)]), weight, largest) for weight in weights})


def fill_legend(title: str, largest: float, signed: bool) -> Group:
    values = [largest * fraction for fraction in ((-1, -0.5, 0, 0.5, 1) if signed else (0, 0.25, 0.5, 0.75, 1))]
    return _legend(title, {v: fill(Box(0, 0, 34, 13, "", line=1, corner=3), v, largest) for v in values})


def _legend(title: str, samples: dict[float, Item]) -> Group:
    keys = [Group([sample, Label(0, 17, typeset(number(value, 2), size=14))]) for value, sample in samples.items()]
    return side_by_side([Group([Label(0, 0, typeset(title))]), *keys], 10, f"legend: {title}")


def side_by_side(groups: list[Group], gap: float, name: str) -> Group:
    for before, group in pairwise(groups):
        group.move(before.bounds.right + gap - group.bounds.left, 0)
    return Group([*groups], name)


def _sign(value: float) -> str:
    return "negative" if value < 0 else "positive"
