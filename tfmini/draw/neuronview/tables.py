"""Weights and their gradients beside the network: a table for each layer, or else a heat map."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview import chainrule, symbols
from tfmini.draw.neuronview.backward import parameters_of
from tfmini.draw.neuronview.diagram import BIAS, Diagram, Unit
from tfmini.draw.neuronview.layout import lay_out
from tfmini.draw.scene import Arrow, Bounds, Box, Group, Item, Label, Side, raster
from tfmini.draw.text import Name, typeset

_ROW, _NAMES, _GAP = 21, 32, 11
_MOST_ROWS, _MOST_COLUMNS = 13, 10
_SLIDE = 1260, 640  # what is left of 1280 × 720 by the margins and the key
_LEAST_SCALE = 0.9
_MAP_WIDTH, _MAP_HEIGHT, _MOST_PIXELS = 300, 100, 400


class Table(NamedTuple):
    """A number for each weight of a layer."""

    title: str
    numbers: Array
    write: Callable[[float, int], str]
    role: str
    key: Hashable  # None for what is given


class Arrangement(NamedTuple):
    scale: float  # at which the whole figure fits a slide
    side: Side
    is_across: bool  # whether the tables of one layer stand side by side


def fit_on_a_slide(diagram: Diagram) -> bool:
    return (
        not any(_is_large(diagram, at) for at in diagram.with_parameters)
        and _arrangement(diagram).scale >= _LEAST_SCALE
    )


def panel(diagram: Diagram) -> tuple[Side, Group]:
    if diagram.gradients == "maps":
        maps, across = [_heat_map(diagram, at) for at in diagram.dense], 1 + (len(diagram.dense) > 5)
        return "right", _in_grid([maps[start : start + across] for start in range(0, len(maps), across)])
    _, side, is_across = _arrangement(diagram)
    grid = [
        [
            _drawn_table(diagram, at, table, not (place and is_across))
            for place, table in enumerate(_tables_of(diagram, at))
        ]
        for at in diagram.with_parameters
    ]
    return side, _in_grid(grid if is_across else list(zip_longest(*grid)))


def _is_large(diagram: Diagram, at: int) -> bool:
    return _height(diagram, at) > _MOST_ROWS or diagram.columns[at].size > _MOST_COLUMNS


def _height(diagram: Diagram, at: int) -> int:
    column = diagram.columns[at]
    return len(column.learnt) or sum(diagram.columns[source].size for source in column.sources) + column.biased


def _arrangement(diagram: Diagram) -> Arrangement:
    """The one in which the figure can be largest, by an estimate of the tables' sizes."""
    count = (diagram.weights == "table") + bool(diagram.gradients) + (diagram.learning_rate is not None)
    shapes = [(_height(diagram, at), diagram.columns[at].size) for at in diagram.with_parameters]
    shapes = [shape[::-1] for shape in shapes] if diagram.notation == "ng" else shapes
    widths = [max(80, columns * (8 * diagram.decimals + 30)) + _GAP for _, columns in shapes]
    heights = [(rows + 2.3) * _ROW + _GAP for rows, _ in shapes]
    network = lay_out(diagram, 1).bounds
    width, height = network.width + 180, network.height + 70

    def arranged(side: Side, is_across: bool) -> Arrangement:
        across = count * max(widths) + _NAMES if is_across else sum(widths) + _NAMES * len(widths)
        down = sum(heights) if is_across else count * max(heights)
        whole = (width + across, max(height, down)) if side == "right" else (max(width, across), height + down)
        return Arrangement(min(_SLIDE[0] / whole[0], _SLIDE[1] / whole[1]), side, is_across)

    sides: tuple[Side, ...] = ("right", "below")
    return max((arranged(*choice) for choice in product(sides, (True, False))), key=lambda one: one.scale)


def _tables_of(diagram: Diagram, at: int) -> list[Table]:
    column, W = diagram.columns[at], symbols.of_weights(diagram, at)
    tables, W = [], chainrule.learnt_letters(column) or W
    if diagram.weights == "table":
        tables.append(Table(f"${W}$" + ", frozen" * column.frozen, parameters_of(column), symbols.given, "note", None))
    if column.gradients is not None:
        title = rf"$\partial J / \partial {W}$"
        tables.append(Table(title, column.gradients, symbols.gradient, "gradient", ("gradient", at)))
    if column.updated is not None:
        tables.append(Table(f"→ new ${W}$", column.updated, symbols.computed, "note", ("updated", at)))
    return tables


def _sources(diagram: Diagram, at: int) -> list[Unit]:
    """The unit for each row of a layer's weights, drawn or not."""
    column = diagram.columns[at]
    units = [Unit(source, place) for source in column.sources for place in range(diagram.columns[source].size)]
    return units + [diagram.bias_of(at)] * column.biased


def _drawn_table(diagram: Diagram, at: int, table: Table, names_rows: bool) -> Group:
    """A row for each unit that the weights come from, and a column for each that they go to; for Ng, the reverse."""
    column = diagram.columns[at]
    down, across = (
        ["$b$" if unit.place == BIAS else f"${symbols.of_value(diagram, unit)}$" for unit in units]
        for units in (_sources(diagram, at), [Unit(at, place) for place in range(column.size)])
    )
    down = [rf"$\{name}$" for name in column.learnt] or down
    cells = [
        [typeset(Name(table.write(value, diagram.decimals))) for value in row]
        for row in table.numbers[: len(down)].tolist()
    ]
    if diagram.notation == "ng":
        cells, down, across = [list(row) for row in zip(*cells, strict=True)], across, down
    pitch = max(44, 7 + max(cell.width for row in cells for cell in row))
    width, height = pitch * len(across), _ROW * len(down)
    role = "blank gradient" if table.role == "gradient" else "scope"
    items: list[Item] = [Box(width / 2, height / 2, width + 2, height + 2, role, line=0.6, corner=4, frame=True)]
    items.append(Label(width / 2, -1.65 * _ROW, typeset(table.title, size=16), table.role))
    items += [Label((place + 0.5) * pitch, -0.6 * _ROW, typeset(name)) for place, name in enumerate(across)]
    for row, (name, texts) in enumerate(zip(down, cells, strict=True)):
        y, prompt = (row + 0.5) * _ROW, None if table.key is None else ""
        items += [Label(-_NAMES / 2 - 2, y, typeset(name))] * names_rows
        for place, text in enumerate(texts):
            text = replace(text, width=pitch - 3)  # room for a worksheet's box
            source, unit = (place, row) if diagram.notation == "ng" else (row, place)
            asks = symbols.of_answer(table.role, _letters(diagram, source, Unit(at, unit))) if table.key else ""
            items.append(Label((place + 0.5) * pitch, y, text, table.role, prompt=prompt, key=table.key, asks=asks))
    if column.biased and not column.learnt:
        x, y = width - pitch, height - _ROW  # the biases stand apart
        items.append(
            Arrow([(x, 0), (x, height)] if diagram.notation == "ng" else [(0, y), (width, y)], role, 0.6, head=0)
        )
    return Group(items, f"table of layer {diagram.number(at)}")


def _letters(diagram: Diagram, row: int, unit: Unit) -> str:
    """The symbol of the parameter in this row of a unit's weights."""
    if names := list(diagram.columns[unit.column].learnt):
        return symbols.of_unit(diagram, rf"\{names[row]}", unit)
    return symbols.of_edge(diagram, _sources(diagram, unit.column)[row], unit)


def _heat_map(diagram: Diagram, at: int) -> Group:
    """All of a layer's gradients as colours, and the largest as a number."""
    column = diagram.columns[at]
    assert column.gradients is not None
    gradients, first = column.gradients[:BIAS], diagram.columns[column.sources[0]]
    row, place = map(int, np.unravel_index(np.nan_to_num(abs(gradients)).argmax(), gradients.shape))
    edge, shape = (
        (_sources(diagram, at)[row], Unit(at, place)),
        gradients.shape[:: -1 if diagram.notation == "ng" else 1],
    )
    title = rf"$\partial J / \partial {symbols.of_weights(diagram, at)}$, {shape[0]:,} × {shape[1]:,}"
    if first.image is not None and first.image.shape[2:] == () and first.size == len(gradients):
        pixels = _tiled(gradients.T.reshape(-1, *first.image.shape))
        title += f", a picture for {'each unit' if column.size <= 30 else 'the first 30 units'}"
        size = _MAP_WIDTH, _MAP_WIDTH * pixels.shape[0] / pixels.shape[1]
    else:
        pixels = gradients.T if diagram.notation == "ng" else gradients
        pixels = pixels[:: math.ceil(len(pixels) / _MOST_PIXELS), :: math.ceil(pixels.shape[1] / _MOST_PIXELS)]
        size = _MAP_WIDTH, _MAP_HEIGHT / (1 + (len(diagram.dense) > 3))
    frame, key = Bounds(0, 0, *size), ("gradient", at)
    picture = raster.image(pixels, frame, "signed")
    picture.key = key
    lines = [(f"largest: {chainrule.gradient_of(diagram, edge)}", "gradient", key)]
    lines += [] if column.updated is None else [(chainrule.change_of(diagram, edge), "note", ("updated", at))]
    items: list[Item] = [picture, Box(*frame.centre, *size, "gradient", line=0.6, corner=0, frame=True)]
    items.append(Label(size[0] / 2, -14, typeset(title, size=16), "gradient"))
    for line, (words, role, key) in enumerate(lines):
        items.append(Label(size[0] / 2, size[1] + 15 + 23 * line, typeset(words, size=16), role, key=key))
    return Group(items, f"gradients of layer {diagram.number(at)}")


def _tiled(pictures: Array) -> Array:
    """Up to three rows of ten."""
    pictures = np.pad(pictures[:30], [(0, -len(pictures[:30]) % 10), (1, 1), (1, 1)])
    return np.vstack([np.hstack(list(pictures[start : start + 10])) for start in range(0, len(pictures), 10)])


def _in_grid(grid: Sequence[Sequence[Group | None]]) -> Group:
    """Rows of groups, with their tops and their left sides in line."""
    cells = [
        (row, place, cell, cell.bounds) for row, line in enumerate(grid) for place, cell in enumerate(line) if cell
    ]
    widths = [max(one.width for _, at, _, one in cells if at == place) + _GAP for place in range(max(map(len, grid)))]
    heights = [max(one.height for at, _, _, one in cells if at == row) + _GAP for row in range(len(grid))]
    for row, place, cell, bounds in cells:
        cell.move(sum(widths[:place]) - bounds.left, sum(heights[:row]) - bounds.top)
    return Group([cell for _, _, cell, _ in cells], "tables")
