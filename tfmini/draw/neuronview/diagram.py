"""What a neuron figure shows, before anything has a place on the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfmini.graph import Node

BIAS = -1  # the index of a column's +1 node


class Unit(NamedTuple):
    """A circle: unit `place` of a column, both counted from 0. Column 0 holds the inputs."""

    column: int
    place: int


@dataclass
class Column:
    """The inputs, or one layer. Arrays are None where the figure has no numbers."""

    size: int
    rows: list[int | None]  # the units that are drawn, top to bottom; None is the ellipsis
    letter: str | None = None  # stands for the size, as in "K classes"
    activation: str = "linear"
    biased: bool = False
    names: list[str] | None = None
    class_numbers: list[int] | None = None
    afterwards: list[str] = field(default_factory=list)  # dropout and scaling on the way to the next column
    weights: np.ndarray | None = None  # [previous × this]
    biases: np.ndarray | None = None
    net_inputs: np.ndarray | None = None
    values: np.ndarray | None = None
    passed_on: np.ndarray | None = None  # the values as the next layer receives them, after any scaling
    factor: np.ndarray | None = None  # `afterwards` takes each value a to a × factor + shift
    shift: np.ndarray | None = None
    is_worked: bool = False  # whether its values are worked out from the printed numbers
    z_decimals: np.ndarray | None = None  # of each net input

    @property
    def folded(self) -> bool:
        return None in self.rows

    @property
    def numbers(self) -> Sequence[int]:
        """The subscripts of the units: from 1, or the classes if those are whole numbers, so that digit 6 is ŷ₆."""
        return self.class_numbers or range(1, self.size + 1)

    def is_dropped(self, place: int) -> bool:
        return "dropout" in self.afterwards and self.factor is not None and place != BIAS and not self.factor[place]

    @property
    def changed_values(self) -> np.ndarray | None:
        """The values as the next layer receives them, if scaling or dropout has changed them."""
        if not self.afterwards or self.values is None or self.passed_on is None:
            return None
        return None if np.array_equal(self.values, self.passed_on, equal_nan=True) else self.passed_on

    def weight(self, source: int, target: int) -> float:
        assert self.weights is not None
        return float(
            self.biases[target] if source == BIAS and self.biases is not None else self.weights[source, target]
        )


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

    @property
    def last(self) -> int:
        return len(self.columns) - 1

    @property
    def is_one_neuron(self) -> bool:
        return self.last == 1 and self.columns[1].size == 1

    @property
    def is_slide_sized(self) -> bool:
        """Whether a few inputs feed one neuron, as on the slides, which leaves room for values beside them."""
        return self.style == "classical" and len(self.columns[0].rows) <= 3 and self.columns[1].size == 1

    @property
    def labels_weights(self) -> bool:
        return self.weights in ("numbers", "symbols")

    def is_output(self, column: int) -> bool:
        """Whether the column is drawn dark: the last of two or more layers."""
        return column == self.last > 1 and self.labels != "functions"

    def label_of(self, column: int) -> str:
        """What the circles of a layer say: their "activation" a, their "prediction" ŷ or their "function" σ."""
        if self.labels:
            return self.labels.removesuffix("s")
        # Only its subscript tells which unit of a folded layer has won.
        shows_winner = column == self.last and self.columns[column].folded and bool(self.values)
        return "prediction" if self.is_output(column) or shows_winner else "function"

    def fan(self, column: int) -> tuple[int, int]:
        """How many rows the edges into `column` leave from, and arrive at."""
        return len(self.columns[column - 1].rows), sum(row != BIAS for row in self.columns[column].rows)

    @cached_property
    def units(self) -> list[list[Unit]]:
        """For each column its circles, the +1 node last."""
        return [[Unit(at, row) for row in column.rows if row is not None] for at, column in enumerate(self.columns)]

    def neurons(self, column: int) -> list[Unit]:
        return [unit for unit in self.units[column] if unit.place != BIAS]

    def edges(self, column: int) -> list[tuple[Unit, Unit]]:
        """The edges into `column`."""
        return [(source, target) for target in self.neurons(column) for source in self.units[column - 1]]

    def number(self, column: int) -> int:
        """The slides count layers from 1, the notes from 0. In both, the first weights are number 1."""
        return column + (self.notation == "round")
