"""All that a playground shows: for the view in parts, and to take away as one figure."""

import base64
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.figure import Figure
from tfmini.draw.neuronview import shading
from tfmini.draw.playground.charts import PLOT, SIDE, losses_scene, palette_of, plot_scene, point_radius
from tfmini.draw.playground.diagram import LiveDiagram, strengths
from tfmini.draw.playground.maps import ZERO, Maps
from tfmini.draw.playground.run import Run
from tfmini.draw.scene import Arrow, Bounds, Circle, Group, Image, Item, Point, Scene
from tfmini.draw.writers.svg import to_svg
from tfmini.errors import ArgumentError

_ROLES = ("input", "neuron", "output", "positive", "negative", "gradient", "mark", "edge")  # that the view paints in


class Picture:
    """It holds for as long as the run, the plotted columns and the plotted output do."""

    def __init__(self, run: Run, columns: tuple[int, ...], output: int) -> None:
        self.run = run
        self.diagram = LiveDiagram(run.network, run.data.target_names)
        self.maps = Maps(run, self.diagram.wiring, self.diagram.units, columns, output)
        target = self.diagram.outputs[output].replace("ŷ", "y")
        self.plot = plot_scene(self.maps, self.diagram.features, target)

    def layout(self, look: str) -> dict[str, Any]:
        """What stays from frame to frame."""
        diagram, palette = self.diagram, palette_of(look)
        theme = palette.theme
        units = [
            {"x": one.x, "y": one.y, "radius": one.radius, "column": unit.column, "name": diagram.name(unit)}
            | {"ring": theme[f"{one.role} ring"].stroke}
            for unit, one in diagram.circles.items()
        ]
        edges = [
            {"points": arrow.points, "column": to.column, "name": f"{diagram.name(at)} → {diagram.name(to)}"}
            | {"to": diagram.units.index(to)}
            for (at, to), arrow in diagram.arrows.items()
        ]
        return {
            "colours": {role: theme[role].fill or theme[role].stroke for role in _ROLES}
            | {"page": palette.page, "ink": palette.ink},
            "palette": self.maps.palette(palette).tolist(),
            "diagram": {"svg": to_svg(diagram.backdrop, theme), "units": units, "edges": edges},
            "plot": {"svg": to_svg(self.plot, theme), "side": SIDE, "points": self.maps.points.round(4).tolist()}
            | {"line": self._line, "miss": self._miss, "isCurve": self.maps.is_curve},
        }

    @property
    def _line(self) -> float:
        return 2.6 if self.maps.is_curve else 0.5 if self.maps.classes is None else 1.3

    @property
    def _miss(self) -> float:
        """The radius of the ring around a point that gets a wrong class."""
        return point_radius(self.maps) + 1.8

    def frame(self) -> dict[str, Any]:
        """The maps and the weights."""
        snapshot, weights = self.maps.snapshot(), self.diagram.weights()
        arrays = snapshot._asdict() | {"weights": weights, "strengths": strengths(weights)}
        return {name: _packed(array) for name, array in arrays.items()}

    def losses(self, look: str) -> str:
        """Their chart, as SVG."""
        return to_svg(losses_scene(self.run.measurements, self.run.scores), palette_of(look).theme)

    def figure(self, look: str, detail: int) -> Figure:
        """The neurons at the left; at the right, the plot over the losses. `detail` is the pixels across a unit."""
        snapshot, palette = self.maps.snapshot(), palette_of(look, transparent=False)
        colours = self.maps.palette(palette) / 255
        page = colours[ZERO]

        neurons: list[Item] = []
        for circle, levels in zip(self.diagram.circles.values(), snapshot.units, strict=True):
            neurons.append(_image(_round(_enlarged(colours[levels], detail), page), circle.bounds))
        for arrow, strength in zip(self.diagram.arrows.values(), strengths(self.diagram.weights()), strict=True):
            neurons.append(shading.weigh(replace(arrow), float(strength), 1))
        neurons += deepcopy(self.diagram.backdrop.items)
        neurons += [replace(one, role=f"{one.role} ring", text=None, line=4) for one in self.diagram.circles.values()]

        role = "positive" if self.maps.is_curve else "note"
        lines = [Arrow(points, role, self._line, head=0) for points in _joined(SIDE * snapshot.lines)]
        misses = [Circle(x, y, self._miss, "miss", line=1) for x, y in (SIDE * snapshot.misses).tolist()]
        regions = _image(_enlarged(colours[snapshot.regions], 4 * detail), PLOT)
        plot = Group([regions, *lines, *deepcopy(self.plot.items), *misses], "plot")
        chart = losses_scene(self.run.measurements, self.run.scores)
        losses = Group(chart.items, "losses")
        losses.move(0, plot.bounds.bottom + 16 - losses.bounds.top)
        left, right = Group(neurons, "neurons"), Group([plot, losses])
        right.move(left.bounds.right + 30 - right.bounds.left, left.bounds.centre[1] - right.bounds.centre[1])

        words = f"{self.diagram.backdrop.description} After {self.run.epochs:.4g} epochs: {chart.description}."
        scene = Scene(f"{self.diagram.backdrop.title} in the playground", words, [left, right])
        return Figure(_Finished(scene), palette.theme, spread=1)


@dataclass
class _Finished:
    """The view of a scene that is already laid out."""

    finished: Scene

    def scene(self, spread: float) -> Scene:
        return deepcopy(self.finished)

    def select(self, target: object) -> Iterable[Hashable]:
        raise ArgumentError("this figure takes captions, but no marks; mark tf.draw.neurons(network) instead")


def _packed(array: Array) -> dict[str, Any]:
    """For JSON: maps as bytes, and other numbers as float32."""
    with np.errstate(over="ignore"):
        array = array if array.dtype == np.uint8 else array.astype("<f4")
    return {"shape": array.shape, "dtype": array.dtype.name, "base64": base64.b64encode(array.tobytes()).decode()}


def _joined(lines: Array) -> Iterator[list[Point]]:
    """Short lines, [n × 4], as the few long ones that they make up."""
    neighbours: defaultdict[Point, list[Point]] = defaultdict(list)
    for x1, y1, x2, y2 in lines.tolist():
        neighbours[x1, y1].append((x2, y2))
        neighbours[x2, y2].append((x1, y1))
    for start in sorted(neighbours, key=lambda point: len(neighbours[point])):  # loose ends first
        while neighbours[start]:
            path = [start]
            while neighbours[path[-1]]:
                path.append(neighbours[path[-1]].pop())
                neighbours[path[-1]].remove(path[-2])
            yield path


def _image(colours: Array, bounds: Bounds) -> Image:
    return Image(*bounds.centre, bounds.width, bounds.height, colours)


def _enlarged(colours: Array, side: int) -> Array:
    """Smoothly, as a browser does it."""
    for axis in (0, 1):
        count = colours.shape[axis]
        places = (np.arange(side) + 0.5) * count / side - 0.5
        shares = np.array([np.interp(places, np.arange(count), one) for one in np.eye(count)])
        colours = np.moveaxis(np.tensordot(shares, colours, (0, axis)), 0, axis)
    return np.rint(85 * colours) / 85  # fewer shades pack better


def _round(colours: Array, page: Array) -> Array:
    steps = np.linspace(-1, 1, len(colours))
    return np.where(np.hypot(steps, steps[:, None])[..., None] <= 1, colours, page)
