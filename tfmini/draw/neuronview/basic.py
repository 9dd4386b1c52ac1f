"""The lecture's first picture of a neuron: one large circle, with broad arrows in and out."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from tfmini.draw.neuronview import targets
from tfmini.draw.neuronview.annotations import end_name
from tfmini.draw.neuronview.diagram import Diagram, Unit
from tfmini.draw.neuronview.view import describe
from tfmini.draw.scene import Arrow, Circle, Label, Point, Scene
from tfmini.draw.text import Name, fitted, typeset

_X, _Y, _RADIUS, _LENGTH = 360, 220, 94.5, 125
_BODY, _OUT = Unit(1, 0), "out"


@dataclass
class BasicView:
    diagram: Diagram

    def select(self, target: object) -> list[Hashable]:
        """The inputs and the output are arrows here, and the neuron is its body."""
        if target in ("output", "outputs"):
            return [_OUT]
        arrows = [source for source, _ in self.diagram.edges(1)]
        meanings: dict[Hashable, list[Unit]] = {("layer", 0): arrows, ("weights", 1): arrows, ("layer", 1): [_BODY]}
        meanings |= {(source, _BODY): [source] for source in arrows}
        return [meant for key in targets.select(self.diagram, target) for meant in meanings.get(key, [key])]

    def scene(self, spread: float) -> Scene:
        inputs, neuron = self.diagram.columns
        scene = Scene(*describe(self.diagram))
        step = min(36, 130 / len(inputs.rows))
        for at, row in enumerate(inputs.rows):
            angle = 180 - step * (at - (len(inputs.rows) - 1) / 2)
            tail = _polar(angle, _RADIUS + _LENGTH)
            if row is None:
                scene.items.append(Label(*_polar(angle, _RADIUS + _LENGTH / 2), typeset("⋮", size=32)))
                continue
            scene.items.append(_broad([tail, _polar(angle, _RADIUS + 5)], Unit(0, row), (None, _BODY), step))
            if inputs.names and row >= 0:
                scene.notes.append(end_name(inputs.names[row], (tail[0] - 6, tail[1]), -1))
        tip = _polar(0, _RADIUS + _LENGTH)
        scene.items.append(_broad([_polar(0, _RADIUS + 5), tip], _OUT, (_BODY, None), step))
        if neuron.names:
            scene.notes.append(end_name(neuron.names[0], tip, 1))
        name = neuron.activation if self.diagram.labels == "functions" else "activation\nfunction"
        text = fitted(Name(name), diameter=2 * _RADIUS, size=26)
        scene.items.append(Circle(_X, _Y, _RADIUS, "activation", text, _BODY))
        return scene


def _polar(degrees: float, distance: float) -> Point:
    return _X + distance * math.cos(math.radians(degrees)), _Y + distance * math.sin(math.radians(degrees))


def _broad(points: list[Point], key: Hashable, ends: tuple[Hashable, Hashable], degrees_apart: float) -> Arrow:
    head = min(40, 1.8 * degrees_apart)
    return Arrow(points, "signal", head / 2, key, ends, head=head, opacity=0.75)
