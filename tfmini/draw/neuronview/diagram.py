"""What a neuron figure shows, before anything has a place on the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview.wiring import Kind
from tfmini.draw.values.costs import Cost
from tfmini.graph import Node
from tfmini.layers.layer import Layer

BIAS = -1  # the index of a column's +1 node
COST = "cost"  # the key of the cost box


class Unit(NamedTuple):
    """A circle: unit `place` of a column, both counted from 0. The first columns hold the inputs."""

    column: int
    place: int


Edge = tuple[Unit, Unit]


@dataclass
class Column:
    """An input, or one layer. Arrays are None where the figure has no numbers."""

    size: int
    rows: list[int | None]  # the units that are drawn, top to bottom; None is the ellipsis
    letter: str | None = None  # stands for the size, as in "K classes"
    kind: Kind = "dense"
    sources: list[int] = field(default_factory=list)  # the columns that feed it
    depth: int = 0  # columns of one depth stand one above the other
    is_end: bool = False
    first_number: int = 1  # a second input or output counts on from the first
    title: str = ""  # what one of several inputs or outputs is called
    layer: Layer | None = None  # in a network that is made of layers
    activation: str = "linear"
    biased: bool = False
    frozen: bool = False
    names: list[str] | None = None
    class_numbers: list[int] | None = None
    image: Array | None = None
    afterwards: list[str] = field(default_factory=list)  # dropout and scaling on the way to the next column
    dropout_rate: float = 0
    learnt: dict[str, Array] = field(default_factory=dict)  # a batch normalisation's gamma and beta
    # [the sources' units × this]; or, where each of those feeds only the unit in its own place, one for each of them
    weights: Array | None = None
    biases: Array | None = None
    net_inputs: Array | None = None
    values: Array | None = None
    passed_on: Array | None = None  # the values as the next layer receives them, after any scaling
    factor: Array | None = None  # `afterwards` takes each value a to a × factor + shift
    shift: Array | None = None
    is_worked: bool = False  # whether its values are worked out from the printed numbers
    z_decimals: Array | None = None  # of each net input
    slopes: Array | None = None  # ∂a/∂z
    deltas: Array | None = None  # ∂J/∂z
    # ∂J/∂W, with ∂J/∂b as its last row, which BIAS is the index of; or else a row for each of `learnt`
    gradients: Array | None = None
    updated: Array | None = None  # the weights and biases after one step, laid out in the same way

    @property
    def folded(self) -> bool:
        return None in self.rows

    @property
    def numbers(self) -> Sequence[int]:
        """The subscripts of the units: from 1, or the classes if those are whole numbers, so that digit 6 is ŷ₆."""
        return self.class_numbers or range(self.first_number, self.first_number + self.size)

    def is_dropped(self, place: int) -> bool:
        return "dropout" in self.afterwards and self.factor is not None and place != BIAS and not self.factor[place]

    @property
    def changed_values(self) -> Array | None:
        """The values as the next layer receives them, if scaling or dropout has changed them."""
        if not self.afterwards or self.values is None or self.passed_on is None:
            return None
        return None if np.array_equal(self.values, self.passed_on, equal_nan=True) else self.passed_on


@dataclass
class Diagram:
    """The columns, with the choices of `draw.neurons` settled. `parts` names what each graph node became."""

    columns: list[Column]
    parts: dict[Node, tuple[str, int]]
    style: str
    notation: str
    labels: str | None
    weights: str | None
    values: frozenset[str]
    annotate: frozenset[str]
    decimals: int
    costs: dict[int, Cost] = field(default_factory=dict)  # by the column of each output, if the figure ends in J
    cost: float | None = None
    gradients: str | None = None  # as "symbols", as tags on the "edges", or in a "table" or "maps" for each layer
    learning_rate: float | None = None

    @property
    def last(self) -> int:
        return len(self.columns) - 1

    @cached_property
    def inputs(self) -> range:
        return range(sum(column.kind == "input" for column in self.columns))

    @cached_property
    def layers(self) -> range:
        return range(len(self.inputs), len(self.columns))

    @cached_property
    def dense(self) -> list[int]:
        return [at for at in self.layers if self.columns[at].kind == "dense"]

    @property
    def with_parameters(self) -> list[int]:
        return [at for at in self.layers if at in self.dense or self.columns[at].learnt]

    @cached_property
    def ends(self) -> list[int]:
        return [at for at in self.layers if self.columns[at].is_end]

    @property
    def is_chain(self) -> bool:
        """Whether it is dense layers alone, each feeding the next."""
        return all(one.sources == [at] and one.kind == "dense" for at, one in enumerate(self.columns[1:]))

    @property
    def is_one_neuron(self) -> bool:
        return self.last == 1 and self.columns[1].size == 1

    @property
    def is_slide_sized(self) -> bool:
        """Whether a few inputs feed one neuron, as on the slides, which leaves room for values beside them."""
        is_small = len(self.columns[0].rows) <= 3 and self.columns[1].size == 1
        return self.style == "classical" and is_small and not self.gradients

    @property
    def has_gradient_numbers(self) -> bool:
        return self.gradients in ("edges", "table", "maps")

    @property
    def has_gradients_aside(self) -> bool:
        """Whether they stand beside the network, and not on its edges."""
        return self.gradients in ("table", "maps")

    @property
    def labels_weights(self) -> bool:
        return self.weights in ("numbers", "symbols") or self.gradients == "edges"

    def is_output(self, column: int) -> bool:
        """Whether the column is drawn dark: an end of two or more layers."""
        return self.columns[column].is_end and self.last > 1 and self.labels != "functions"

    def label_of(self, column: int) -> str:
        """What the circles of a layer say: their "activation" a, their "prediction" ŷ or their "function" σ."""
        own = self.columns[column]
        if self.labels:
            return self.labels.removesuffix("s")
        # Only its subscript tells which unit of a folded layer has won.
        if self.is_output(column) or (own.is_end and (self.costs or (own.folded and self.values))):
            return "prediction"
        return "activation" if self.has_gradient_numbers or self.weights == "table" else "function"

    def neighbours(self, column: int) -> list[int]:
        """The sources that stand just before `column`. The others reach it along an arc."""
        own = self.columns[column]
        return [source for source in own.sources if self.columns[source].depth == own.depth - 1]

    def users(self, column: int) -> list[int]:
        return [at for at in self.layers if column in self.columns[at].sources]

    @cached_property
    def skips(self) -> list[tuple[int, int]]:
        return [(at, to) for to in self.layers for at in self.columns[to].sources if at not in self.neighbours(to)]

    def fan(self, column: int) -> tuple[int, int]:
        """How many rows the edges into `column` leave from, and arrive at."""
        sources = sum(len(self.columns[source].rows) for source in self.neighbours(column))
        return sources, sum(row != BIAS for row in self.columns[column].rows)

    @cached_property
    def units(self) -> list[list[Unit]]:
        """For each column its circles, the +1 node last."""
        return [[Unit(at, row) for row in column.rows if row is not None] for at, column in enumerate(self.columns)]

    def neurons(self, column: int) -> list[Unit]:
        return [unit for unit in self.units[column] if unit.place != BIAS]

    def is_dropped(self, unit: Unit) -> bool:
        return self.columns[unit.column].is_dropped(unit.place)

    def bias_of(self, column: int) -> Unit:
        """Where the +1 node that feeds `column` belongs."""
        return Unit(self.neighbours(column)[-1], BIAS)

    def feeding(self, target: Unit) -> list[Unit]:
        """The units whose values `target` sums, folded ones apart, and last the +1, drawn or not."""
        own = self.columns[target.column]
        units = [unit for source in own.sources for unit in self.neurons(source)]
        if own.kind != "dense":
            units = [unit for unit in units if self.row(unit, target.column) % own.size == target.place]
        return units + [self.bias_of(target.column)] * own.biased

    def edges(self, column: int) -> list[Edge]:
        """The arrows into `column`."""
        drawn = {unit for at in self.neighbours(column) for unit in self.units[at] if not self.is_dropped(unit)}
        if self.columns[column].kind != "dense":
            drawn = {unit for unit in drawn if unit.place != BIAS}
        targets = [unit for unit in self.neurons(column) if not self.is_dropped(unit)]
        return [(source, target) for target in targets for source in self.feeding(target) if source in drawn]

    def row(self, source: Unit, column: int) -> int:
        """The row of that column's weights which `source` is multiplied by."""
        sources = self.columns[column].sources
        earlier = sum(self.columns[at].size for at in sources[: sources.index(source.column)])
        return BIAS if source.place == BIAS else earlier + source.place

    def weight(self, source: Unit, target: Unit) -> float:
        own, row = self.columns[target.column], self.row(source, target.column)
        assert own.weights is not None
        if source.place == BIAS and own.biases is not None:
            return float(own.biases[target.place])
        return float(own.weights[row, target.place] if own.kind == "dense" else own.weights[row])

    def index(self, column: int) -> int:
        """The number of the weights into `column`: in every notation, the first are number 1."""
        return max(0, column - len(self.inputs) + 1)

    def number(self, column: int) -> int:
        """The slides count layers from 1, the notes from 0."""
        return self.index(column) + (self.notation == "round")
