"""A small plot as plain SVG. A replay repeats it in every frame, where matplotlib's own SVG would be too large."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.plots.canvas import library
from tfmini.draw.scene import Arrow, Bounds, Item, Label
from tfmini.draw.text import number, typeset

_FINE = 4  # shapes have whole coordinates, this many to a point


@dataclass
class Panel:
    """The rectangle `bounds` of the page, showing the ranges `xs` and `ys` of the data.

    `line`, `area` and `dots` give the steps of a path, for `stroked` or `filled` to paint.
    """

    bounds: Bounds
    xs: tuple[float, float]
    ys: tuple[float, float]

    def place(self, x: Array | float, y: Array | float) -> Array:
        """Where data lie on the page, as [points × 2]. What is out of range stays on the border."""
        left, top, right, bottom = self.bounds
        return np.column_stack([np.interp(x, self.xs, (left, right)), np.interp(y, self.ys, (bottom, top))])

    def axes(self, title: str, xlabel: str, ylabel: str, *, whole_x: bool = False, log_y: bool = False) -> list[Item]:
        """The frame, ticks and words. With `log_y`, the data are powers of ten."""
        left, top, right, bottom = self.bounds
        items: list[Item] = [
            Arrow([(left, top), (left, bottom), (right, bottom)], "product", width=1, head=0),
            Label((left + right) / 2, top - 36, typeset(title, size=15, bold=True)),
            Label((left + right) / 2, bottom + 32, typeset(xlabel, size=14, wrap=right - left)),
        ]
        if ylabel:
            text = typeset(ylabel, size=14, wrap=right - left)
            items.append(Label(left - 20 + text.width / 2, top - 5 - text.height / 2, text))
        for value, words in _ticks(self.xs, whole_x):
            items.append(Label(self.place(value, 0)[0, 0], bottom + 12, typeset(words, size=12)))
        for value, words in _ticks(self.ys, log_y):
            text = typeset(number(10**value) if log_y else words, size=12)
            items.append(Label(left - 6 - text.width / 2, self.place(0, value)[0, 1], text))
        return items

    def line(self, x: Array, y: Array) -> str:
        """A line that leaves the panel ends at the border, and does not run along it."""
        inside = np.pad((self.ys[0] <= y) & (y <= self.ys[1]), 1)
        shown = np.flatnonzero((inside[:-2] | inside[1:-1] | inside[2:]) & ~np.isnan(y))
        stretches = np.split(np.column_stack([x, y])[shown], np.flatnonzero(np.diff(shown) > 1) + 1)
        return "".join(map(self._steps, stretches))

    def area(self, outlines: list[Array]) -> str:
        return "".join(f"{self._steps(outline)}z" for outline in outlines)

    def dots(self, points: Array) -> str:
        return "".join(f"M{left} {top}h0" for left, top in (_FINE * self.place(*points.T)).round().astype(int).tolist())

    def _steps(self, points: Array) -> str:
        """A polyline, without the corners that do not show."""
        if not len(points):
            return ""
        path = library("matplotlib.path").Path(_FINE * self.place(*points.T))
        path.should_simplify, path.simplify_threshold = True, 0.5
        corners = path.cleaned(simplify=True).vertices[:-1].round().astype(int)
        steps = " ".join(map(str, np.diff(corners, axis=0).ravel().tolist())).replace(" -", "-")
        return f"M{corners[0, 0]} {corners[0, 1]}l{steps or '0 0'}"


def stroked(steps: str, colour: str, dots: float | None = None) -> str:
    """A line, or else dots of that size."""
    ends = 'stroke-linejoin="round"' if dots is None else 'stroke-linecap="round"'
    return _path(steps, f'fill="none" stroke="{colour}" stroke-width="{(dots or 2) * _FINE:.0f}" {ends}')


def filled(steps: str, colour: str, edge: str) -> str:
    return _path(steps, f'fill="{colour}" fill-rule="evenodd" stroke="{edge}" stroke-width="2"')


def _path(steps: str, style: str) -> str:
    """The steps have a line of their own: they change from frame to frame, and the rest is stored once."""
    return f'<path transform="scale({1 / _FINE})" {style} d="\n{steps}"/>'


def _ticks(span: tuple[float, float], whole: bool) -> list[tuple[float, str]]:
    """Round values in the span, each with just enough digits to tell it from its neighbours."""
    locator = library("matplotlib.ticker").MaxNLocator(5, integer=whole, steps=[1, 2, 5, 10])
    every = locator.tick_values(*span)
    step, values = every[1] - every[0], [value for value in every if span[0] <= value <= span[1]]
    digits = max(3, 2 + int(np.log10(np.abs(every).max() / step)))
    return [(value, number(value if abs(value) > step / 100 else 0, digits)) for value in values[:: 1 + digits // 6]]
