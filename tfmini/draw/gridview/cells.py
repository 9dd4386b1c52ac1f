"""One grid of cells: as numbers, or as an image where numbers could not be read."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.gridview.numbers import widest_of, written
from tfmini.draw.scene import Arrow, Bounds, Box, Item, Label
from tfmini.draw.scene.raster import image, limits
from tfmini.draw.scene.worksheet import SheetKind
from tfmini.draw.text import Name, Text, shortened, typeset
from tfmini.draw.text.fonts import advance
from tfmini.draw.themes import Scale
from tfmini.draw.values.arithmetic import largest

SIZE, _CELL, _PICTURE = 16, 28, 170
_BESIDE, _OVER = 14, 9  # letters in the name of a row, and of a column
Place = tuple[int, int]


class Tint(NamedTuple):
    role: str
    strength: float


WINDOW, CHOSEN = Tint("neuron", 0.25), Tint("neuron", 1)


@dataclass
class Grid:
    """`kind` is what marks call it. `values` are [rows, columns]; outside `inner`, if that is given, lies padding."""

    kind: str
    title: str
    values: Array
    places: int = 0
    is_picture: bool = False
    inner: tuple[range, range] | None = None
    pads_with_zeros: bool = True
    tints: Mapping[Place, Tint] = field(default_factory=dict)
    framed: Sequence[Place] = ()  # a frame goes round these cells
    known: Array | None = None  # which cells have been worked out so far; None in a grid that is given
    is_heat_map: bool = False
    is_image: bool = False  # as a picture it is grey, unless it has negative values
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    alike: Sequence[float] = ()  # its cells are wide enough for any of these, so that they stay the same in a player
    longest: int = 0  # a picture's cells are as small as in one with this many a side, or nearly

    @cached_property
    def cell(self) -> tuple[float, float]:
        """The width and height of a cell."""
        rows, columns = self.values.shape
        if self.is_picture:
            side = min(
                _CELL,
                _PICTURE * (2 if rows == 1 else 1) / math.sqrt(max(rows, columns) * max(rows, columns, self.longest)),
            )
            return max(side, 14 / columns), _CELL if self.row_names else max(side, 14 / rows)
        numbers = self.alike or widest_of(self.values)
        widest = max(advance(written(value, self.places), "sans") for value in numbers)
        names = [_name(name, _OVER).width for name in self.column_names]
        return max(_CELL, SIZE * widest + 9, *(width + 6 for width in names)), _CELL

    @cached_property
    def heading(self) -> Text:
        return typeset(Name(self.title), size=SIZE, bold=True)

    @cached_property
    def margins(self) -> tuple[float, float]:
        """The room that words take on the left, and above."""
        left = max((_name(name).width + 8 for name in self.row_names), default=0)
        return left, self.heading.height + 7 + 22 * bool(self.column_names)

    @cached_property
    def size(self) -> tuple[float, float]:
        (rows, columns), (width, height), (left, top) = self.values.shape, self.cell, self.margins
        return left + max(columns * width, self.heading.width), top + rows * height

    def body(self, left: float, top: float) -> Bounds:
        """Where the cells lie, if the whole starts at this corner."""
        (rows, columns), (width, height) = self.values.shape, self.cell
        x, top = left + (self.margins[0] + self.size[0]) / 2, top + self.margins[1]
        return Bounds(x - columns * width / 2, top, x + columns * width / 2, top + rows * height)

    def title_bounds(self, body: Bounds) -> Bounds:
        text = self.heading
        return Bounds.at(body.centre[0], body.top - self.margins[1] + text.height / 2, text.width, text.height)

    def around(self, body: Bounds, cells: Sequence[Place]) -> Bounds:
        (width, height), (rows, columns) = self.cell, zip(*cells, strict=True)
        left, top = body.left + min(columns) * width, body.top + min(rows) * height
        return Bounds(left, top, body.left + (max(columns) + 1) * width, body.top + (max(rows) + 1) * height)

    def items(self, body: Bounds, sheet: SheetKind | None) -> Iterator[Item]:
        width, height = self.cell
        yield Label(*self.title_bounds(body).centre, self.heading)
        for at, text in enumerate(map(_name, self.row_names)):
            yield Label(body.left - 8 - text.width / 2, body.top + (at + 0.5) * height, text)
        for at, text in enumerate(_name(name, _OVER) for name in self.column_names):
            yield Label(body.left + (at + 0.5) * width, body.top - 13, text)
        yield from self._picture(body) if self.is_picture else self._cells(body, sheet)
        if self.inner:
            rows, columns = self.inner
            yield _frame(self.around(body, [(rows[0], columns[0]), (rows[-1], columns[-1])]), "note", 1.5)
        else:
            yield _frame(body, "note", 1.5)
        if self.framed:
            window = self.around(body, self.framed)
            yield _frame(window.grown(max(0, 3 - min(window.width, window.height) / 2)), "signal", 3)

    def _cells(self, body: Bounds, sheet: SheetKind | None) -> Iterator[Item]:
        (width, height), values, hottest = self.cell, self.values.tolist(), largest([self.values])
        for row, column in np.ndindex(self.values.shape):
            x, y, value = body.left + (column + 0.5) * width, body.top + (row + 0.5) * height, values[row][column]
            is_padding = self.inner is not None and not (row in self.inner[0] and column in self.inner[1])
            is_answer = self.known is not None
            is_known = self.known is None or (self.known[row, column] and sheet != "questions")
            is_shown = is_known and (self.pads_with_zeros or not is_padding)
            text = typeset(written(value, self.places), size=SIZE) if is_shown else None
            box = Box(x, y, width, height, "cell", text, (self.kind, row, column), line=1, corner=0, strength=0)
            if is_padding:
                box.role, box.strength, box.dash = "unused", None, (3, 2)
            if self.is_heat_map and is_known and not sheet:
                box.role, box.strength = "positive", value / hottest if 0 < value <= 1 else 0
            elif tint := self.tints.get((row, column)):
                box.role, box.strength = tint.role, tint.strength * (0.5 if is_padding else 1)
            if sheet == "answers" and is_answer and text:
                box.text = None
                yield from (box, Label(x, y, text, "mark", asks=f"{self.title} [{row}, {column}]"))
            else:
                yield box

    def _picture(self, body: Bounds) -> Iterator[Item]:
        scale: Scale = (
            "heat" if self.is_heat_map else "grey" if self.is_image and (self.values >= 0).all() else "signed"
        )
        ends = limits(np.append(self.values, 0), scale)
        yield image(self.values if self.known is None else np.where(self.known, self.values, 0), body, scale, ends)
        if self.is_heat_map and min(self.cell) >= 5:
            for x in np.linspace(body.left, body.right, self.values.shape[1] + 1)[1:-1].tolist():
                yield Arrow([(x, body.top), (x, body.bottom)], "cell", 0.6, head=0)
            for y in np.linspace(body.top, body.bottom, self.values.shape[0] + 1)[1:-1].tolist():
                yield Arrow([(body.left, y), (body.right, y)], "cell", 0.6, head=0)


def _name(name: str, most: int = _BESIDE) -> Text:
    return typeset(Name(shortened(name, most)), size=SIZE)


def _frame(bounds: Bounds, role: str, line: float) -> Box:
    return Box.of(bounds, role, line=line, corner=0, frame=True)
