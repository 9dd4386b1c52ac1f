"""What every kind of grid figure says about itself, so that one view can lay out, step through and blank them all."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

from numpy import ndarray as Array

from tfmini.draw.gridview.cells import Grid
from tfmini.draw.gridview.numbers import Numbers, comes_to, rounded, written
from tfmini.draw.values.arithmetic import compute
from tfmini.graph import Node

Cell = tuple[int, int, int]  # the row, column and channel of an output


class Detail(IntEnum):
    NUMBERS = 0  # in every grid
    WINDOW = 1  # only in the grids that matter most
    PICTURES = 2


class Stack(NamedTuple):
    """Grids that go together, such as the channels of an image, and the sign before them. A line may start here."""

    sign: str
    grids: list[Grid]
    may_start_line: bool = False


class Progress(NamedTuple):
    """The output cell that is being worked out, and which others have been, as [rows, columns, channels]."""

    cell: Cell
    known: Array
    gives_hints: bool = True  # a worksheet has none


class Operation(ABC):
    title: str
    shape: tuple[int, ...]  # of the output: rows, columns, channels
    channels: list[int]  # those of the output that are drawn
    facts: tuple[str, ...] = ()  # for under the figure
    obstacle = ""  # why even with all its numbers it makes no worksheet
    results: dict[str, Numbers]  # by the name that the rule of a worksheet gives them

    @abstractmethod
    def stacks(self, progress: Progress, detail: Detail) -> list[Stack]:
        """The grids, from left to right."""

    @abstractmethod
    def working(self, cell: Cell) -> str:
        """How that cell is computed."""


class Tail(NamedTuple):
    """What follows a layer's sums: a bias, and an activation."""

    bias: Array | None = None
    activation: Node | None = None


class Outcome:
    """Exact sums, [rows, columns, channels], with the bias added, rounded, and put through the activation."""

    def __init__(self, sums: Array, tail: Tail, decimals: int | None, sources: list[Numbers]) -> None:
        self.bias = None if tail.bias is None else rounded(tail.bias, decimals)
        self.exact = sums if self.bias is None else sums + self.bias.values
        self.sums, self.activation = rounded(self.exact, decimals, sources), tail.activation
        self.results = {"the sums": self.sums}
        if self.activation is not None:
            self.unrounded = compute(self.activation, [self.sums.values[None]])[0]
            self.activated = self.results[self.activation.op.name] = rounded(self.unrounded, decimals, [self.sums])

    def ending(self, at: tuple[int, ...]) -> str:
        """What follows the terms of a sum."""
        words = comes_to(self.exact[at], self.sums, at)
        if self.activation is None:
            return words
        name, z = self.activation.op.name, written(self.sums.values[at], self.sums.places)
        function = f"{name}({z})" if self.activation.op.elementwise else f"its {name}"
        return f"{words},  {function} {comes_to(self.unrounded[at], self.activated, at)}"


def shown_channels(count: int, chosen: int, most: int) -> list[int]:
    return list(range(count)) if count <= most else [chosen]
