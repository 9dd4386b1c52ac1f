"""The style "cell": one step of a recurrent layer, with its gates. Each kind of cell has a plan of its wiring."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy import ndarray as Array

from tfmini.draw.blockview.layout import arrow
from tfmini.draw.blockview.states import Ends, ends_of, value_box
from tfmini.draw.blockview.style import sign_circle
from tfmini.draw.scene import Bounds, Box, Circle, Group, Item, Label, Point, Scene, raster
from tfmini.draw.text import Name, Text, typeset
from tfmini.errors import ArgumentError
from tfmini.layers.cells import GRU, LSTM, SimpleRNN


class Plan(NamedTuple):
    """A part's name says what it is: a gate, "x", a state before or after the step, or a sign and a number."""

    parts: dict[str, Point]
    wires: list[list[str | Point]]  # each starts and ends at a part, or on another wire
    letters: dict[str, Point]  # beside the wires
    frame: Bounds


_BEFORE, _TOP, _MIDDLE, _GATES, _BUS = -95, 40, 125, 235, 320
# fmt: off
_LSTM = Plan(
    {"c before": (_BEFORE, _TOP), "h before": (_BEFORE, _BUS), "x": (30, 420), "c": (725, _TOP), "h": (725, _BUS)}
    | {"forget": (90, _GATES), "input": (205, _GATES), "candidate": (320, _GATES), "output": (435, _GATES)}
    | {"×1": (90, _TOP), "×2": (320, _MIDDLE), "+": (320, _TOP), "squash": (555, 98), "×3": (555, 160)},
    [
        ["c before", "×1"], ["×1", "+"], ["+", "c"], [(555, _TOP), "squash"], ["squash", "×3"],
        ["h before", (435, _BUS), "output"], ["x", (30, _BUS)],
        [(90, _BUS), "forget"], [(205, _BUS), "input"], [(320, _BUS), "candidate"],
        ["forget", "×1"], ["input", (205, _MIDDLE), "×2"], ["candidate", "×2"], ["×2", "+"],
        ["output", (435, 160), "×3"], ["×3", (555, _BUS), "h"],
    ],
    {"f_t": (76, 160), "i_t": (191, 160), "g_t": (304, 163), "o_t": (485, 146)},
    Bounds(0, 0, 630, 355),
)
_GRU = Plan(
    {"h before": (_BEFORE, _TOP), "x": (30, 446), "h": (665, _TOP)}
    | {"reset": (115, _GATES), "update": (290, _GATES), "candidate": (480, _GATES)}
    | {"×1": (115, _MIDDLE), "×2": (290, _TOP), "1 −": (385, _MIDDLE), "×3": (480, _MIDDLE), "+": (480, _TOP)},
    [
        ["h before", "×2"], ["×2", "+"], ["+", "h"], [(115, _TOP), "×1"], ["reset", "×1"],
        [(30, _TOP), (30, _BUS)], ["x", (30, _BUS)], [(30, _BUS), (290, _BUS), "update"], [(115, _BUS), "reset"],
        ["×1", (200, _MIDDLE), (200, 356)], [(30, 356), (480, 356), "candidate"], ["candidate", "×3"],
        ["update", "×2"], [(290, _MIDDLE), "1 −"], ["1 −", "×3"], ["×3", "+"],
    ],
    {"r_t": (101, 163), "z_t": (276, 163), "g_t": (464, 163)},
    Bounds(0, 0, 570, 378),
)
_SIMPLE = Plan(
    {"h before": (_BEFORE, 80), "x": (110, 225), "h": (435, 80), "+": (110, 80), "b": (110, 18), "squash": (240, 80)},
    [["h before", "+"], ["x", "+"], ["b", "+"], ["+", "squash"], ["squash", "h"]],
    {"U": (50, 66), "W": (127, 125)},
    Bounds(0, -10, 340, 155),
)
# fmt: on
_PLANS = {LSTM: _LSTM, GRU: _GRU, SimpleRNN: _SIMPLE}
_SIGNS = {"×": "multiply", "+": "add"}


def plan_for(layer: Any) -> Plan:
    for kind, plan in _PLANS.items():
        if type(layer).cell is kind.cell:
            parts = {name: at for name, at in plan.parts.items() if name != "b" or layer.use_bias}
            return plan._replace(parts=parts, wires=[wire for wire in plan.wires if wire[0] != "b" or layer.use_bias])
    raise ArgumentError(
        f'{type(layer).__name__} has a cell of its own, whose wiring is not known; try style="unrolled"'
    )


@dataclass(frozen=True)
class CellView:
    layer: Any
    step: int | None  # counted from 1
    values: Mapping[str, Array]  # by the names of the parts

    def scene(self, spread: float) -> Scene:
        plan, kind = plan_for(self.layer), type(self.layer).__name__
        ends = ends_of(list(self.values.values()))
        frame = Box.of(plan.frame, "scope", line=1.2, corner=22, frame=True)
        parts = {name: self._part(name, ends) for name in plan.parts}
        for name, (group, _) in parts.items():
            group.move(*plan.parts[name])
        items: list[Item] = [frame]
        for wire in plan.wires:
            points = [plan.parts[stop] if isinstance(stop, str) else stop for stop in wire]
            for end, inner, gap in ((0, 1, 0), (-1, -2, 2)):
                if isinstance(stop := wire[end], str):
                    points[end] = parts[stop][1].towards(*points[inner], gap)
                elif end:
                    points[end] = Circle(*stop, 4, "weight").towards(*points[inner])
            items.append(arrow(points, (wire[0], wire[-1])))
        taps = dict.fromkeys(stop for wire in plan.wires for stop in (wire[0], wire[-1]) if not isinstance(stop, str))
        items += [*(Circle(*tap, 2.5, "weight", line=3) for tap in taps), *(group for group, _ in parts.values())]
        letters = plan.letters | ({"U_g": (132, 78)} if getattr(self.layer, "reset_after", False) else {})
        items += [Label(x, y, typeset(f"${self._at_step(letter)}$", size=17)) for letter, (x, y) in letters.items()]
        gates = f", with its {', '.join(self.layer.gates)}" * bool(self.layer.gates)
        scene = Scene(f"The cell of {kind}", f"One step of {kind}{gates}.", items)
        scene.panels += [("below", raster.colour_bar("signed", ends))] if ends else []
        return scene

    def _part(self, name: str, ends: Ends | None) -> tuple[Group, Box | Circle]:
        if name[0] in _SIGNS:
            group = sign_circle(_SIGNS[name[0]], key=name)
            assert isinstance(group.items[0], Circle)
            return group, group.items[0]
        if name in ("1 −", "b"):
            circle = Circle(0, 0, 17, "weight", typeset("$b$" if name == "b" else name, size=16), name)
            return Group([circle]), circle
        entries = {name: self.values[name]} if name in self.values else {}
        return value_box(*self._title_and_role(name), entries, name, ends)

    def _title_and_role(self, name: str) -> tuple[Text, str]:
        is_gate = name in self.layer.gates and name != "candidate"
        function = self.layer.recurrent_activation if is_gate else self.layer.activation
        function = {"sigmoid": "σ"}.get(function, function) if isinstance(function, str) else "f"
        if name == "squash":
            return typeset(Name(function), size=15, bold=True), "activation"
        if name in self.layer.gates:
            words = f"{name}{' gate' * is_gate}\n{function}"
            return typeset(Name(words), size=14, bold=True), "neuron" if is_gate else "activation"
        before = "t+1" if self.layer.go_backwards else "t-1"
        letter = f"{name[0]}_{{{before}}}" if name.endswith("before") else f"{name}_t"
        return typeset(f"${self._at_step(letter)}$", size=18), "input" if name == "x" else "update"

    def _at_step(self, letter: str) -> str:
        if self.step is None:
            return letter
        for general, number in (("_{t-1}", self.step - 1), ("_{t+1}", self.step + 1), ("_t", self.step)):
            letter = letter.replace(general, f"_{{{number}}}")
        return letter

    def select(self, target: object) -> Iterable[Hashable]:
        names = [name for name in plan_for(self.layer).parts if name[0].isalpha() and name != "squash"]
        if target == "gates" and self.layer.gates:
            return [name for name in self.layer.gates if name != "candidate"]
        if not isinstance(target, str) or target.removesuffix(" gate") not in names:
            raise ArgumentError.unknown("part", target, names)
        return [target.removesuffix(" gate")]


def values_at(step: int, sequences: Mapping[str, Array], layer: Any) -> dict[str, Array]:
    """The value of each part, from those of `step_nodes` and "x" for a whole sequence."""
    count = len(sequences["x"])
    if step > count:
        raise ArgumentError(f"the sequence has {count} steps, counted from 1, so there is no step {step}")
    values = {name: sequences[name][step - 1] for name in ("x", *layer.gates, *layer.states)}
    before = step + 1 if layer.go_backwards else step - 1
    for name in layer.states:
        values[f"{name} before"] = sequences[name][before - 1] if 1 <= before <= count else sequences[f"{name}0"]
    return values
