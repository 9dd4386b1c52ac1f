"""What the targets of `mark` and `callout` mean in a neuron figure."""

import re
from collections.abc import Hashable

from tfmini.draw.arguments import each_target
from tfmini.draw.neuronview.diagram import BIAS, COST, Diagram, Unit
from tfmini.errors import ArgumentError
from tfmini.graph import as_node, is_node

_CHOICES = (
    '"input", "hidden", "output", "weights", "bias", "cost", "skip", "encoder", "code", "decoder", '
    '"layer 2", "weights 1", "x1", "y1", "layer 2 unit 3", '
    "a feature or class name, a layer or its name, a node, a pair (from, to) for an edge, or a list of these"
)


def select(diagram: Diagram, target: object) -> list[Hashable]:
    """Keys are a Unit, a pair of them for an edge, ("layer", column) or ("weights", column)."""
    if isinstance(target, tuple) and len(target) == 2:
        sources, targets = (_units(diagram, end) for end in target)
        drawn = {edge for at in {unit.column for unit in targets} for edge in diagram.edges(at)}
        edges = [(a, b) for a in sources for b in targets if (a, b) in drawn]
        if not edges:
            raise ArgumentError(f"no edge runs from {target[0]!r} to {target[1]!r}; a list marks them as a group")
        return [*edges]
    if is_node(target):
        if as_node(target) not in diagram.parts:
            raise ArgumentError(f"{target} is not the input, weights, bias or output of a layer in this figure")
        kind, column = diagram.parts[as_node(target)]
        return [_drawn(diagram, diagram.bias_of(column), target) if kind == "bias" else (kind, column)]
    if isinstance(target, str) and (keys := _named(diagram, target) or _described(diagram, target)):
        return keys
    named = (
        at for at, column in enumerate(diagram.columns) if column.layer and target in (column.layer, column.layer.name)
    )
    if layers := [("layer", at) for at in named]:
        return [*layers]
    raise ArgumentError(f"this figure has no {target!r} to mark. Targets are {_CHOICES}")


def _named(diagram: Diagram, name: str) -> list[Hashable]:
    ends = [(at, diagram.columns[at].names or []) for at in (*diagram.inputs, *diagram.ends)]
    return [_drawn(diagram, Unit(at, names.index(name)), name) for at, names in ends if name in names]


def _described(diagram: Diagram, target: str) -> list[Hashable]:
    layers, weighted = diagram.layers, {diagram.index(at): at for at in diagram.dense}
    hidden = [at for at in layers if at not in diagram.ends]
    code = min(hidden, key=lambda at: diagram.columns[at].size, default=0)
    words = re.findall(r"[^\s\d_]+|\d+", re.sub(r" layers?$", "", target.lower().strip()))
    match [int(word) if word.isdecimal() else word for word in words]:
        case ["input" | "inputs"]:
            return [("layer", at) for at in diagram.inputs]
        case ["hidden"]:
            return [("layer", at) for at in hidden]
        case ["encoder" | "code" | "decoder" as part] if hidden:
            columns = {"encoder": range(code), "code": [code], "decoder": range(code + 1, diagram.last + 1)}
            return [("layer", at) for at in columns[part]]
        case ["cost"] if diagram.costs:
            return [COST]
        case ["skip" | "skips"]:
            return [("skip", *skip) for skip in diagram.skips]
        case ["output" | "outputs"]:
            return [("layer", at) for at in diagram.ends]
        case ["activation" | "neuron"]:
            return [unit for at in layers for unit in diagram.neurons(at)]
        case ["weights"]:
            return [("weights", at) for at in diagram.dense]
        case ["bias"]:
            drawn = [unit for units in diagram.units for unit in units if unit.place == BIAS]
            return [*drawn] or [_drawn(diagram, Unit(0, BIAS), target)]
        case ["bias", int(number)] if number in weighted:
            return [_drawn(diagram, diagram.bias_of(weighted[number]), target)]
        case ["weights", int(number)] if number in weighted:
            return [("weights", weighted[number])]
        case ["layer", int(number)]:
            return [("layer", _column(diagram, number))]
        case ["layer", int(number), "unit", int(index)]:
            return [_with_subscript(diagram, _column(diagram, number), index, target)]
        case ["x" | "y" as end, int(index)]:
            side = diagram.inputs if end == "x" else diagram.ends
            column = next((at for at in side if index in diagram.columns[at].numbers), side[-1])
            return [_with_subscript(diagram, column, index, target)]
    return []


def _column(diagram: Diagram, number: int) -> int:
    first, last = diagram.number(0), diagram.number(diagram.last)
    if not first <= number <= last:
        raise ArgumentError(
            f"there is no layer {number}: in {diagram.notation} notation they run from {first} to {last}"
        )
    return number - first and number - first + len(diagram.inputs) - 1


def _with_subscript(diagram: Diagram, column: int, index: int, target: str) -> Unit:
    if index not in (numbers := diagram.columns[column].numbers):
        raise ArgumentError(
            f"{target!r} is not in the figure: that layer has {len(numbers)} units, from {numbers[0]} to {numbers[-1]}"
        )
    return _drawn(diagram, Unit(column, numbers.index(index)), target)


def _drawn(diagram: Diagram, unit: Unit, target: object) -> Unit:
    if unit in diagram.units[unit.column]:
        return unit
    reason = "it is folded away; raise max_units"
    if unit.place == BIAS:
        is_biased = any(diagram.columns[at].biased for at in diagram.users(unit.column))
        reason = "draw with bias=True" if is_biased else "that layer has no bias"
    raise ArgumentError(f"{target!r} is not in the figure: {reason}")


def _units(diagram: Diagram, end: object) -> list[Unit]:
    """The circles that one end of an edge stands for."""
    keys = [key for one in each_target(end) for key in select(diagram, one)]
    whole = [unit for at in range(diagram.last + 1) if ("layer", at) in keys for unit in diagram.neurons(at)]
    return whole + [key for key in keys if isinstance(key, Unit)]
