"""Layers of neurons as equations, for each unit and in matrix form, in any of the three notations.

Here columns count from 0, the inputs; `layers[c - 1]` leads to column c. "square" writes column c and the weights
that lead to it as [c]. "round" writes that column as (c + 1) and those weights as (c). "ng" counts as "square" does,
but its W has a row for each unit, so z = W a + b.
"""

from collections.abc import Iterator
from typing import Any

from tfmini.draw.equations.graphs import Paragraph, scaled, unscaled
from tfmini.draw.equations.symbols import Symbols, varies_by_unit
from tfmini.draw.equations.tex import Binding, Math, derivative, filled, matrix, number, text
from tfmini.errors import FeedError
from tfmini.graph import Graph, Node, building_apart, topological_order
from tfmini.io.chain import Chain, class_numbers
from tfmini.layers.call import Call
from tfmini.ops import placeholder, softmax
from tfmini.ops.choosing import ACTIVATIONS
from tfmini.train.data.tables import only_count

Index = int | str | None  # a unit counted from 1, a letter that stands for any, or None for all of a column
DELTA = r"\delta"


class ChainWriter:
    """Writes the equations of a chain of dense layers."""

    def __init__(self, model: Chain, notation: str, numbers: bool, max_units: int) -> None:
        self.model, self.square, self.numbers, self.max_units = model, notation != "round", numbers, max_units
        self.by_rows = notation == "ng"  # whether W is [units × inputs]
        self.last = len(model.layers)
        self.lone = model.sizes[1:] == [1] and not self.square  # a lone neuron needs no indices
        self.classes = class_numbers(model.class_names or ())
        self.in_columns = self.square or (self.lone and model.layers[0].columns)
        leaves = [node for node in topological_order(model.output) if not node.inputs]
        parameters = {model.input, *(node for layer in model.layers for node in (layer.weights, layer.bias))}
        own = [*"XxWazbmyJ", *(f"{letter}_{{{unit}}}" for letter in "xW" for unit in range(1, max_units + 1))]
        self.symbols = Symbols([node for node in leaves if node not in parameters], own)

    def subscript(self, column: int, unit: Index) -> Index:
        """As in the pictures, classes that are whole numbers subscript the last column."""
        return self.classes[unit - 1] if self.classes and column == self.last and isinstance(unit, int) else unit

    def sign(self, letter: str, column: int, unit: Index = None) -> str:
        """a, z or δ of a column, or of one of its units."""
        if self.lone and column:
            return letter
        below = "" if unit is None else f"_{_braced(self.subscript(column, unit))}"
        return letter + below + ("" if self.lone else f"^{{[{column}]}}" if self.square else f"^{{({column + 1})}}")

    def parameter(self, letter: str, column: int, *units: Index) -> str:
        """W, w or b on the way to a column."""
        places = [str(unit) for unit in units[: -1 if self.lone else None] if unit is not None]
        below = ("," if any(len(place) > 1 for place in places) else "").join(places)
        above = "" if self.lone else f"^{{[{column}]}}" if self.square else f"^{{({column})}}"
        return letter + (f"_{_braced(below)}" if below else "") + above

    def bias(self, column: int, unit: Index) -> str:
        return self.parameter("b", column, self.subscript(column, unit))

    def weight(self, column: int, source: Index, unit: Index) -> str:
        """The slides index W as [from, to]; the notes give each unit a vector w, so its own index comes first."""
        unit = self.subscript(column, unit)
        return self.parameter("w", column, unit, source) if self.square else self.parameter("W", column, source, unit)

    def steps(self, column: int) -> list[Call | None]:
        """What happens to a column's values on their way out. None is the model's scaler."""
        layers = self.model.layers
        scaler: list[Call | None] = [None] if column == 0 and self.model.scaler is not None else []
        return [*scaler, *(layers[column].before if column < self.last else layers[-1].after)]

    def value(self, column: int, unit: Index = None, steps_done: int | None = None) -> str:
        """A column's activations, with a tilde for each step that they have been through; by default, all."""
        tildes = len(self.steps(column)) if steps_done is None else steps_done
        is_input = column == 0 and (unit is not None or self.lone or self.steps(0))
        letter = "a" if not is_input else "x" if unit is not None or self.in_columns else "X"
        letter = r"\tilde{" * tildes + letter + "}" * tildes
        return (
            self.sign(letter, column, unit) if not is_input else letter + ("" if unit is None else f"_{_braced(unit)}")
        )

    def units(self, column: int, letter: str) -> list[Index]:
        size = self.model.sizes[column]
        return [*range(1, size + 1)] if size <= self.max_units else [letter]

    def span(self, column: int, unit: Index) -> str:
        first, last = self.bounds(column)
        return rf", \quad {unit} = {first}, \ldots, {last}" if isinstance(unit, str) else ""

    def bounds(self, column: int) -> tuple[Index, Index]:
        return self.subscript(column, 1), self.subscript(column, self.model.sizes[column])

    def stacked(self, column: int) -> str:
        size = self.model.sizes[column]
        places = range(1, size + 1) if size <= self.max_units else (1, None, size)
        return matrix([r"\vdots" if place is None else self.value(column, place)] for place in places)

    def names(self) -> Paragraph:
        """What the inputs are called."""
        names = self.model.feature_names or ()
        fitting = enumerate(names, 1) if len(names) <= self.max_units and not only_count(names) else ()
        return [f"{self.value(0, unit, 0)} &= {text(name)}" for unit, name in fitting]

    def forward_by_unit(self) -> Paragraph:
        lines = list(self._step_lines(0))
        for column in range(1, self.last + 1):
            for unit in self.units(column, "j"):
                z, a = self.sign("z", column, unit), self.value(column, unit, 0)
                activated = self._activated(column, unit)
                lines.append(
                    rf"{z} &= {self._weighted_sum(column, unit)}, \quad {a} = {activated}{self.span(column, unit)}"
                )
            lines += self._step_lines(column)
        return [*lines, self._prediction()] if self.model.target_scaler else lines

    def forward_by_layer(self) -> Paragraph:
        lines = list(self._step_lines(0))
        if not self.lone:
            inputs = self.stacked(0) if self.square else self.value(0) if self.steps(0) else "X"
            lines.append(f"{self.sign('a', 0)} &= {inputs}")
        for column, layer in enumerate(self.model.layers, 1):
            W, b, a = self.parameter("W", column), self.parameter("b", column), self._weighted_values(column)
            product = f"{W} {a}" if self.by_rows else f"{_turned(W)} {a}" if self.in_columns else f"{a} {W}"
            is_bias_first = self.square and not self.by_rows
            total = product if layer.bias is None else f"{b} + {product}" if is_bias_first else f"{product} + {b}"
            activation = f"{self.value(column, None, 0)} = {self._activated(column, None)}"
            rows, columns = (layer.units, layer.fan_in) if self.by_rows else (layer.fan_in, layer.units)
            shape = rf"{W} \in \mathbb{{R}}^{{{rows} \times {columns}}}"
            lines.append(rf"{self.sign('z', column)} &= {total}, \quad {activation}, \quad {shape}")
            lines += [*self._parameter_values(column), *self._step_lines(column)]
        return [*lines, self._prediction()] if self.model.target_scaler or not self.lone else lines

    def _prediction(self) -> str:
        a = self.value(self.last)
        return rf"\hat{{y}} &= {unscaled(a) if self.model.target_scaler else a}"

    def backward_by_unit(self) -> Paragraph:
        lines: Paragraph = []
        for column in range(self.last, 0, -1):
            lines += self._step_derivatives(column)
            for unit in self.units(column, "j"):
                delta, source = self.sign(DELTA, column, unit), "i"
                lines.append(self._delta(column, unit) + self.span(column, unit))
                weight = f"{_by(self.weight(column, source, unit)).tex} &= {self.value(column - 1, source)} {delta}"
                bias = rf", \quad {_by(self.bias(column, unit)).tex} = {delta}"
                lines.append(weight + bias * (self.model.layers[column - 1].bias is not None))
            for unit in self.units(column - 1, "j") if column > 1 else ():
                terms = [
                    f"{self.weight(column, unit, k)} {self.sign(DELTA, column, k)}" for k in self.units(column, "k")
                ]
                lines.append(f"{_by(self.value(column - 1, unit)).tex} &= {self._summed(terms, column, 'k')}")
        return lines

    def backward_by_layer(self) -> Paragraph:
        """In rows, all observations at once, so that a bias sums over them; in columns, one observation."""
        lines: Paragraph = []
        for column in range(self.last, 0, -1):
            W, a, delta = self.parameter("W", column), self._weighted_values(column), self.sign(DELTA, column)
            lines += [*self._step_derivatives(column), self._delta(column, None)]
            weights = f"{a} {_turned(delta)}" if self.in_columns else f"{_turned(a)} {delta}"
            weights = f"{delta} {_turned(a)}" if self.by_rows else weights
            biases = delta if self.in_columns else rf"\sum_{{\text{{rows}}}} {delta}"
            bias = rf", \quad {_by(self.parameter('b', column)).tex} = {biases}"
            lines.append(f"{_by(W).tex} &= {weights}" + bias * (self.model.layers[column - 1].bias is not None))
            if column > 1:
                W = _turned(W) if self.by_rows else W
                lines.append(f"{_by(a).tex} &= " + (f"{W} {delta}" if self.square else f"{delta} {_turned(W)}"))
        return lines

    def _weighted_values(self, column: int) -> str:
        return self.sign("a", 0) if column == 1 and not self.lone else self.value(column - 1)

    def _summed(self, terms: list[str], column: int, letter: str) -> str:
        if self.model.sizes[column] <= self.max_units:
            return " + ".join(terms)
        first, last = self.bounds(column)
        return rf"\sum_{{{letter}={first}}}^{{{last}}} {terms[0]}"

    def _weighted_sum(self, column: int, unit: Index) -> str:
        sources, has_bias = self.units(column - 1, "i"), self.model.layers[column - 1].bias is not None
        if self.numbers and unit != "j" and sources != ["i"]:
            W, b = self._values(column)
            terms = [
                rf"{_rounded(w)} \, {self.value(column - 1, i)}" for i, w in enumerate(W[:, int(unit or 0) - 1], 1)
            ]
            return " + ".join([_rounded(b[int(unit or 0) - 1]), *terms] if has_bias else terms).replace("+ -", "- ")
        if self.square:
            total = f"({self.parameter('w', column, self.subscript(column, unit))})^T {self.stacked(column - 1)}"
        else:
            terms = [f"{self.weight(column, i, unit)} {self.value(column - 1, i)}" for i in sources]
            total = self._summed(terms, column - 1, "i")
        if not has_bias:
            return total
        return f"{total} + {self.bias(column, unit)}" if self.by_rows else f"{self.bias(column, unit)} + {total}"

    def _values(self, column: int) -> tuple[Any, Any]:
        layer, W, b = self.model.layers[column - 1], self.model.weights[column - 1], self.model.biases[column - 1]
        if W is None or (b is None and layer.bias is not None):
            raise FeedError(f"{layer.weights if W is None else layer.bias} has no value to write: give it in feed_dict")
        return W, b

    def _parameter_values(self, column: int) -> Iterator[str]:
        if self.numbers and max(self.model.sizes[column - 1 : column + 1]) <= self.max_units:
            W, b = self._values(column)
            line = (
                f"{self.parameter('W', column)} &= {matrix(map(_rounded, row) for row in (W.T if self.by_rows else W))}"
            )
            if b is not None:
                vector = matrix(map(_rounded, row) for row in (b[:, None] if self.in_columns else b[None]))
                line += rf", \quad {self.parameter('b', column)} = {vector}"
            yield line

    def _function(self, column: int) -> tuple[Node, Node]:
        """The nodes for z and a. A function that has a name is written by it, however it was written."""
        layer = self.model.layers[column - 1]
        if layer.activation not in ACTIVATIONS or layer.output.op is ACTIVATIONS[layer.activation] is not softmax:
            return layer.net_input, layer.output
        with building_apart(Graph()):
            z = placeholder(shape=["n", "units"])
            return z, ACTIVATIONS[layer.activation](z)

    def _activated(self, column: int, unit: Index) -> str:
        (z, a), own = self._function(column), self.sign("z", column, unit)
        if unit is None or not varies_by_unit(z, a):
            return self.symbols.formula(a, {z: _term(own)}, scalars=unit is not None).tex
        if a.op is softmax:
            return rf"\frac{{e^{{{own}}}}}{{\sum_k e^{{{self.sign('z', column, 'k')}}}}}"
        below = _braced(self.subscript(column, unit))
        return filled(f"#1_{below}", [self.symbols.formula(a, {z: _term(self.sign("z", column))})]).tex

    def _delta(self, column: int, unit: Index) -> str:
        (z, a), (z_sign, a_sign) = self._function(column), (self.sign("z", column, unit), self.value(column, unit, 0))
        times, a_k = r"\odot " * (unit is None), self.value(column, "k", 0)
        if a.op is softmax:
            total = rf"{a_sign} {times}\left({_by(a_sign).tex} - \sum_k {a_k} {_by(a_k).tex}\right)"
        elif varies_by_unit(z, a):
            total = rf"\sum_k {_by(a_k).tex} {derivative(a_k, z_sign).tex}"
        else:
            known = {z: _term(z_sign), a: _term(a_sign)}
            total = self.symbols.pulled_back(a, _by(a_sign), known, scalars=unit is not None).get(z, Math("0")).tex
        return f"{self.sign(DELTA, column, unit)} &= {_by(z_sign).tex} = {total}"

    def _step_lines(self, column: int) -> Iterator[str]:
        for done, step in enumerate(self.steps(column)):
            before, after = self.value(column, None, done), self.value(column, None, done + 1)
            if step is None:
                yield f"{after} &= {scaled(before)}"
            elif step.kind == "dropout":
                yield rf"{after} &= {self.sign('m', column)} \odot {before} \quad \text{{(dropout)}}"
            else:
                yield f"{after} &= {self.symbols.formula(step.output, {step.input: _term(before)}).tex}"

    def _step_derivatives(self, column: int) -> Iterator[str]:
        for done, step in reversed(list(enumerate(self.steps(column)))):
            before, after = self.value(column, None, done), self.value(column, None, done + 1)
            if step is None or step.kind == "dropout":
                total = rf"{self.sign('m', column)} \odot {_by(after).tex}"
            else:
                known = {step.input: _term(before), step.output: _term(after)}
                total = self.symbols.pulled_back(step.output, _by(after), known).get(step.input, Math("0")).tex
            yield f"{_by(before).tex} &= {total}"


def _braced(index: Index) -> str:
    return str(index) if len(str(index)) == 1 else f"{{{index}}}"


def _term(sign: str) -> Math:
    return Math(sign, Binding.POWER if "^" in sign else Binding.ATOM)


def _by(sign: str) -> Math:
    return derivative("J", sign)


def _turned(sign: str) -> str:
    return f"{sign[:-1]}T}}" if "^" in sign else f"{sign}^T"


def _rounded(value: float) -> str:
    return number(float(value), 4).tex
