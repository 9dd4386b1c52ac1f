"""The plot of the data and the chart of the losses, as scenes, so that a page need not load matplotlib."""

import math
from collections.abc import Sequence
from copy import copy
from functools import cache

import numpy as np

from tfmini.draw.neuronview import shading
from tfmini.draw.playground.data import MOST_CLASSES
from tfmini.draw.playground.diagram import shortened
from tfmini.draw.playground.maps import Maps
from tfmini.draw.plots.canvas import Palette
from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Group, Item, Label, Scene
from tfmini.draw.text import Name, number, typeset
from tfmini.draw.themes import THEMES, Paint, blend

SIDE = 330  # of the plot, whose upper left corner is (0, 0)
PLOT = Bounds(0, 0, SIDE, SIDE)
_LOSSES = Bounds(0, 0, SIDE, 104)
_MARGIN = 50  # for the numbers at the left
_PARTS = (("training", "note", None), ("held-out", "mark", (5.0, 3.0)))  # each with the role and the dash of its curve


@cache
def palette_of(look: str, transparent: bool = True) -> Palette:
    """A theme with the further roles that a playground has."""
    theme = copy(THEMES[look])
    palette, page = Palette(theme), theme.page
    theme.transparent, theme.paints = transparent, dict(theme.paints)
    for at, colour in enumerate(map(palette.colour, range(MOST_CLASSES))):
        theme.paints[f"class {at}"] = Paint(colour, page, colour)
        theme.paints[f"held-out class {at}"] = Paint(page, colour, colour)
    for role in ("positive", "negative"):
        theme.paints[f"{role} point"] = theme[role]._replace(stroke=palette.ink)
    for role in ("input", "neuron", "output", "reduction", "function", "structure"):
        theme.paints[f"{role} ring"] = theme[role]._replace(fill=None, stroke=theme[role].fill or palette.ink)
    theme.paints["grid"] = Paint(None, blend(page, palette.ink, 0.15), palette.ink)
    theme.paints["frame"] = Paint(None, palette.rule, palette.ink)
    theme.paints["miss"] = Paint(None, palette.mark, palette.mark)
    return palette


def plot_scene(maps: Maps, features: Sequence[str], target: str) -> Scene:
    """The axes, the points and the legend. The network's answer is painted behind them."""
    names = [features[at] for at in maps.columns] + [target] * maps.is_curve
    items: list[Item] = [Box(*PLOT.centre, SIDE, SIDE, "frame", line=1, corner=0)]
    for axis, (low, high) in enumerate(maps.spans):
        for tick, words in ticks(low, high):
            along = SIDE * (tick - low) / (high - low)
            items.append(_words(words, -6, SIDE - along, -1) if axis else _words(words, along, SIDE + 12))
    items.append(_words(f"{shortened(names[0], 40)} →", SIDE, SIDE + 30, -1))
    items += [_words(f"↑ {shortened(name, 40)}", 0, -12, 1) for name in names[1:]]

    radius = point_radius(maps)
    for (x, y), value, is_held_out in zip(SIDE * maps.points, maps.targets, maps.are_held_out, strict=True):
        items.append(_point(maps, x, y, value, is_held_out, radius))
    items.append(_legend(maps, target))
    described = f"{len(maps.rows)} points by {' and '.join(names)}, over what the network predicts."
    return Scene("The data", described, items, canvas=Bounds(-_MARGIN, -20, SIDE + 8, SIDE))


def point_radius(maps: Maps) -> float:
    return float(np.clip(70 / math.sqrt(len(maps.rows)), 2.2, 6))


def _point(maps: Maps, x: float, y: float, target: float, is_held_out: bool, radius: float) -> Circle | Box:
    """A held-out point is hollow; or square, where its colour has a number to show."""
    if maps.classes is not None or maps.is_curve:
        role = f"{'held-out ' * bool(is_held_out)}class {0 if maps.is_curve else int(target)}"
        return Circle(x, y, radius * (0.8 if is_held_out else 1), role, line=radius * (0.42 if is_held_out else 0.2))
    side = 1.8 * radius
    point = Box(x, y, side, side, "", line=0.6, corner=0) if is_held_out else Circle(x, y, radius, "", line=0.6)
    shading.fill(point, float(maps.signed(np.array(target))), 1)
    point.role += " point"
    return point


def _legend(maps: Maps, target: str) -> Group:
    """Its entries run on in lines under the plot."""
    entries: list[tuple[Item, str]] = []
    if maps.classes is not None:
        entries += [(_point(maps, 0, 0, at, False, 5), shortened(str(one), 18)) for at, one in enumerate(maps.classes)]
    elif not maps.is_curve:
        ends = maps.targets.min(), maps.targets.max()
        entries += [(_point(maps, 0, 0, end, False, 5), f"{shortened(target, 12)} = {number(end)}") for end in ends]
    if maps.are_held_out.any():
        middle = 0 if maps.classes is not None else (maps.targets.min() + maps.targets.max()) / 2
        entries.append((_point(maps, 0, 0, middle, True, 5), "held out"))
    if maps.marks_misses:
        entries.append((Circle(0, 0, 6, "miss", line=1.2), "wrong"))
    keys, x, y = [], 0.0, SIDE + 50
    for sample, words in entries:
        key = Group([sample, _words(words, 10, 0, 1)])
        if x + key.bounds.width > SIDE:
            x, y = 0, y + 19
        key.move(x + 5, y)
        x += key.bounds.width + 14
        keys.append(key)
    notes = []
    if len(maps.rows) < len(maps.data.X):
        notes.append(f"{len(maps.rows):,} of {len(maps.data.X):,} rows are drawn.")
    if maps.data.X.shape[1] > 2:
        notes.append("Background: the other columns at their means.")
    lines = [_words(note, 0, y + 18 * line, 1) for line, note in enumerate(notes, 1)]
    return Group([*keys, *lines, _words(" ", 0, SIDE + 30)], "legend")


def losses_scene(measurements: Sequence[Sequence[float]], scores: Sequence[dict[str, float]]) -> Scene:
    """Each part's loss by epoch, on a logarithmic scale, under its latest numbers."""
    epochs, *losses = np.array(measurements).T
    logs = np.log10(np.clip(np.nan_to_num(losses, nan=np.inf), 1e-30, 1e300))
    low = math.floor(logs.min())
    high = max(low + 1, logs.max() + 0.05)
    width, height, last = _LOSSES.width, _LOSSES.height, max(1, epochs[-1])
    items: list[Item] = []
    for power in range(low, math.floor(high) + 1, math.ceil((high - low) / 4)):
        y = height * (high - power) / (high - low)
        items += [Arrow([(0, y), (width, y)], "grid", 1, head=0), _words(number(10.0**power), -6, y, -1)]
    for tick, words in ticks(0, last):
        if (x := width * tick / last) < width - 62:
            items.append(_words(words, x, height + 12))
    items.append(_words("epochs", width, height + 12, -1))

    said = []
    for at, ((name, role, dash), own, latest) in enumerate(zip(_PARTS, logs, scores, strict=False)):
        points = np.column_stack([width * epochs / last, height * (high - own) / (high - low)]).tolist()
        items.append(Arrow([points[0], *points], role, 1.8, head=0, dash=dash))
        y = 19 * (at - len(scores)) + 2
        right = f",  {int(100 * latest['accuracy'] + 1e-6)}% right" if "accuracy" in latest else ""
        said.append(f"{name} loss {number(latest['loss'])}{right}")
        items += [Arrow([(0, y), (22, y)], role, 1.8, head=0, dash=dash), _words(said[-1], 28, y, 1, role)]
    return Scene("The losses", "; ".join(said), items, canvas=Bounds(-_MARGIN, -46, width + 8, height + 20))


def ticks(low: float, high: float) -> list[tuple[float, str]]:
    """A few round numbers in a range, each with digits enough to tell it from the next."""
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5.5)
    digits = max(1, math.ceil(math.log10(max(abs(low), abs(high)) / step))) + 1
    places = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(step * at, number(step * at, max(3, digits))) for at in places][:: 1 + (digits > 6)]


def _words(words: str, x: float, y: float, side: int = 0, role: str = "note") -> Label:
    """Text that stands left of (x, y) for a `side` of −1, around it for 0, and right of it for 1."""
    text = typeset(Name(words), size=14)
    return Label(x + side * text.width / 2, y, text, role, "left" if side > 0 else "centre")
