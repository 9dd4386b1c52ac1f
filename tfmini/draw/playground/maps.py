"""What the network and each of its units do over the plane of two columns, or along the line of one.

A map is an image whose bytes are places in one palette: first the signed scale, and then each class's shades.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview.diagram import Unit
from tfmini.draw.neuronview.wiring import Wiring
from tfmini.draw.playground.run import Run
from tfmini.draw.plots.canvas import Palette
from tfmini.draw.plots.points import span
from tfmini.draw.themes import blend, channels
from tfmini.runtime import Session
from tfmini.train.data.heads import PROBABILITIES

ZERO = 32  # the middle of the signed scale
FIRST_CLASS = 2 * ZERO + 1
PALE = 0.36  # the strongest colour behind the points
MOST_POINTS = 1000  # that are drawn
_CURVE_POINTS = 128
_CONTOURS = 4  # on each side of the middle


class Snapshot(NamedTuple):
    """Places in the plot run from (0, 0) at its upper left to (1, 1)."""

    units: Array  # a map for each unit
    regions: Array  # the map behind the points
    lines: Array  # rows of (x1, y1, x2, y2): the borders between classes, the contours, or the curve
    misses: Array  # the places of the points that get a wrong class


class Maps:
    """The other columns of X are held at their means."""

    def __init__(self, run: Run, wiring: Wiring, units: Sequence[Unit], columns: Sequence[int], output: int) -> None:
        self.network, self.data, self.columns, self.output = run.network, run.data, list(columns), output
        network, data = run.network, run.data
        self.is_curve = len(columns) == 1 and data.classes is None
        self.classes = data.classes if network.classes is None or data.classes is None else network.classes
        self.side = 64 if network.parameter_count < 1500 else 48 if network.parameter_count < 6000 else 32

        # The points that are drawn: the same share of each part.
        drawn = [places[:: -(-len(data.X) // MOST_POINTS)] for places in run.places]
        self.rows = np.concatenate(drawn)
        self.are_held_out = np.arange(len(self.rows)) >= len(drawn[0])
        self.targets = self._targets(data.y[self.rows])
        self.spans = [span(data.X[:, at].astype(float), 0.08) for at in columns]
        if self.is_curve:
            self.spans.append(span(data.y[:, output].astype(float), 0.15))
        self.points = self._places(data.X[self.rows], self.targets)

        self._stages, self._units = wiring.stages, units
        self._nodes = [wiring.stages[0].passed_on, *(stage.output for stage in wiring.stages[1:]), network.outputs]
        self._session = Session(network.graph, "numpy")
        count = _CURVE_POINTS if len(columns) == 1 else self.side
        self._steps = (np.arange(count) + 0.5) / count
        across, down = np.meshgrid(self._steps, self._steps if len(columns) == 2 else [0.5])
        self._shape = across.shape
        # A unit's map has fewer pixels; and fewer still where there are many units, as those are shown small.
        stride = 4 if len(columns) == 1 else 3 if len(units) > 16 and self.side > 32 else 2
        self._coarse = (slice(None, None, stride),) * 2
        grid = self.rows_at(np.column_stack([across.ravel(), down.ravel()]))
        # Over a slice of more columns, the background does not tell which points get a wrong class.
        self.marks_misses = self.classes is not None and data.X.shape[1] > 2
        self._feeds = network.feeds(np.vstack([grid, data.X[self.rows]]) if self.marks_misses else grid)

    def _targets(self, y: Array) -> Array:
        """The number that is plotted, or the place among the classes."""
        if self.classes is None:
            return y[:, self.output].astype(float)
        return (y[:, None] == self.classes).argmax(1) if self.data.has_labels else y.argmax(1)

    def _places(self, X: Array, targets: Array) -> Array:
        across = _fraction(X[:, self.columns[0]], self.spans[0])
        if len(self.spans) == 2:
            up = _fraction(targets if self.is_curve else X[:, self.columns[1]], self.spans[1])
        else:  # each class of one column has a row of its own
            up = (targets + 0.5) / self.class_count
        return np.column_stack([across, 1 - up])

    def rows_at(self, places: Array) -> Array:
        """The rows of X that these places in the plot stand for."""
        rows = np.tile(self.data.X.mean(0, float), (len(places), 1))
        for at, (low, high), fractions in zip(self.columns, self.spans, (places[:, 0], 1 - places[:, 1]), strict=False):
            rows[:, at] = low + (high - low) * fractions
        return rows

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def _shades(self) -> int:
        return (256 - FIRST_CLASS) // max(1, self.class_count)

    def signed(self, numbers: Array) -> Array:
        """Values of y, from −1 at the lowest target to 1 at the highest."""
        return 2 * _fraction(numbers, span(self.targets, 1e-9)) - 1

    def palette(self, look: Palette) -> Array:
        """The red, green and blue of each byte of a map."""
        low, page, high = look.theme.scale("signed")
        colours = [blend(page, high if step > 0 else low, abs(step) / ZERO) for step in range(-ZERO, ZERO + 1)]
        for at in range(self.class_count):
            colours += [blend(page, look.colour(at), strength) for strength in np.linspace(0, 1, self._shades)]
        return np.array([channels(colour) for colour in colours], np.uint8)

    @np.errstate(all="ignore")
    def snapshot(self) -> Snapshot:
        """For the network as it is now."""
        network, size = self.network, self._shape[0] * self._shape[1]
        self._session.restore(dict(zip(network.parameters, network.model.get_values(), strict=True)))
        *layers, outputs = self._session.run(self._nodes, self._feeds)
        outputs = np.nan_to_num(outputs.astype(float))
        if self.classes is not None:
            return self._of_classes(layers, outputs, size)
        outputs = (network.target_scaler.unscaled(outputs) if network.target_scaler else outputs)[:size, self.output]
        units, nothing = self._unit_maps(layers), np.empty((0, 2))
        if self.is_curve:
            curve = np.column_stack([self._steps, (1 - _fraction(outputs, self.spans[1]))])
            is_inside = abs(curve[:, 1] - 0.5) < 0.5
            lines = np.hstack([curve[:-1], curve[1:]]).clip(0, 1)[is_inside[:-1] | is_inside[1:]]
            return Snapshot(units, np.full((1, 1), ZERO, np.uint8), lines, nothing)
        heights = self.signed(outputs).clip(-1.1, 1.1).reshape(self._shape)
        # A contour is the border between the places that are nearest to one level, and those nearest to the next.
        levels = _CONTOURS * heights
        contours = borders(np.rint(levels), lambda y, x, level: -np.square(levels[y, x] - level))
        return Snapshot(units, _signed_bytes(1.5 * PALE * heights), contours, nothing)

    def _of_classes(self, layers: list[Array], outputs: Array, size: int) -> Snapshot:
        head, chances = self.network.heads[0], np.ascontiguousarray(outputs.T)  # a row for each class
        if head.units == 1:
            chances = np.vstack([2 * head.threshold - chances, chances])
        if head.kind not in PROBABILITIES:
            chances = np.exp(chances - chances.max(0))
        chances = np.maximum(chances, 1e-30)
        chances /= chances.sum(0)
        misses = self.points[chances[:, size:].argmax(0) != self.targets] if self.marks_misses else np.empty((0, 2))
        chances = chances[:, :size].reshape(-1, *self._shape)
        winners, certainty = chances.argmax(0), (chances.max(0) * len(chances) - 1) / (len(chances) - 1)

        def shaded(classes: Array | int, strengths: Array) -> Array:
            return (FIRST_CLASS + classes * self._shades + np.rint(strengths * (self._shades - 1))).astype(np.uint8)

        units = self._unit_maps(layers)
        for at, unit in enumerate(self._units if len(self.columns) == 2 else ()):
            if unit.column == len(self._stages) - 1:
                own = shaded(winners, certainty) if head.units == 1 else shaded(unit.place, chances[unit.place])
                units[at] = own[self._coarse]
        if len(self.columns) == 2:
            lines = borders(winners, lambda y, x, winner: np.log(chances[winner, y, x]))
        else:
            lines = _upright_borders(winners[0])
        return Snapshot(units, shaded(winners, PALE * certainty), lines, misses)

    def _unit_maps(self, layers: list[Array]) -> Array:
        """Each unit's largest value gets the full colour, unless it is small."""
        size = self._shape[0] * self._shape[1]
        grids = [values[:size].reshape(*self._shape, -1) for values in layers]
        values = np.stack([grids[column][(*self._coarse, place)] for column, place in self._units])
        values /= np.maximum(abs(values).max((1, 2), keepdims=True), 0.25)
        values[np.isnan(values)] = 0
        if len(self.columns) == 2:
            return _signed_bytes(values)
        # Along one column, a unit's map is its graph, filled down to 0.
        side = values.shape[2]
        heights, values = np.linspace(1.5, -1.5, side)[:, None], values * np.ones((side, 1))
        covered = ((abs(values) - abs(heights)) * side / 3 + 0.5).clip(0, 1) * (values * heights > 0)
        return _signed_bytes(np.sign(values) * covered)


def borders(winners: Array, score: Callable[[Array, Array, Array], Array]) -> Array:
    """Where the winner changes on a grid, as short lines, by marching squares.

    `score(y, x, winner)` tells how well one does at a place. A border lies where the scores of two are equal.
    """
    (rows, columns), cells, crossings = winners.shape, [], []
    for down, across in ((0, 1), (1, 0)):
        y, x = np.nonzero(winners[: rows - down, : columns - across] != winners[down:, across:])
        here, there = winners[y, x], winners[y + down, x + across]
        lead = score(y, x, here) - score(y, x, there)
        lag = score(y + down, x + across, there) - score(y + down, x + across, here)
        fraction = lead / np.maximum(lead + lag, 1e-300)
        places = np.column_stack([(x + 0.5 + across * fraction) / columns, (y + 0.5 + down * fraction) / rows])
        # Each crossing lies on a side of two squares.
        cells += [(y + 1) * (columns + 1) + x + 1, (y + 1 - across) * (columns + 1) + x + 1 - down]
        crossings += [places, places]
    cell, places = np.concatenate(cells), np.vstack(crossings)
    counts = np.bincount(cell)[cell]
    middles = np.column_stack([np.bincount(cell, one)[cell] for one in places.T]) / counts[:, None]
    # Two crossings are joined by one line. Where more classes meet, each crossing goes to the middle of them all.
    last = np.zeros((rows + 1) * (columns + 1), int)
    last[cell] = np.arange(len(cell))
    ends = np.where(counts[:, None] == 2, places[last[cell]], middles)
    return np.hstack([places, ends])[(ends != places).any(1)]


def _upright_borders(winners: Array) -> Array:
    across = (np.flatnonzero(np.diff(winners)) + 1) / len(winners)
    return np.column_stack([across, 0 * across, across, 0 * across + 1])


def _fraction(values: Array, ends: tuple[float, float]) -> Array:
    return (values - ends[0]) / (ends[1] - ends[0])


def _signed_bytes(values: Array) -> Array:
    return np.rint(ZERO * (1 + values)).astype(np.uint8)
