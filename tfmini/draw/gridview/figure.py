"""A grid figure, which also steps cell by cell."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from tfmini.draw.figure import Figure
from tfmini.draw.gridview.operation import Detail
from tfmini.draw.gridview.view import GridView
from tfmini.draw.player import Frame, Player
from tfmini.draw.player.reflowing import narrow
from tfmini.draw.scene import Box, Group, Label, Scene
from tfmini.draw.scene.worksheet import Remarks, SheetKind
from tfmini.draw.text import counted
from tfmini.errors import ArgumentError

_MOST_FRAMES = 150


@dataclass(frozen=True, repr=False, eq=False)
class GridFigure(Figure):
    """What `draw.grid` returns: a `Figure` that can also be stepped through."""

    view: GridView

    def steps(self) -> Player:
        """A player in which the window moves, and the output fills, a cell at a time.

        A large output shows its first 150 cells so, and then the last.
        """
        operation, frames = self.view.operation, []
        rows, columns, _ = operation.shape
        cells = [(row, column, one) for one in operation.channels for row in range(rows) for column in range(columns)]
        known = np.zeros(operation.shape, bool)
        for cell in [*islice(cells[:-1], _MOST_FRAMES), cells[-1]]:
            known[... if cell == cells[-1] else cell] = True
            view = replace(self.view, cell=cell, known=known.copy())
            scene = replace(self, view=view, remarks=self.remarks._replace(footnotes=())).scene
            scene.description = f"Row {cell[0]}, column {cell[1]}" + f", channel {cell[2]}" * (operation.shape[2] > 1)
            frames.append(Frame(scene, scene.description, parts=tuple(_parts(scene))))
        return Player.of_scenes(frames, self.theme, operation.title)

    def _as_sheet(self, sheet: SheetKind) -> Self:
        """The view blanks its own cells, which are boxes already."""
        operation = self.view.operation
        if operation.obstacle or self.view.arrangement.detail > Detail.NUMBERS:
            obstacle = operation.obstacle or "its grids are too large for their numbers to be printed"
            raise ArgumentError(f"nobody could work this worksheet out: {obstacle}")
        inexact = {name: result.places for name, result in operation.results.items() if not result.is_exact}
        steps = [f"{name} to {counted(places, 'decimal')}" for name, places in inexact.items()]
        onwards = ", and go on with the rounded numbers" * (len(operation.results) > 1)
        rule = f"Round {', '.join(steps)}{onwards}." if steps else ""
        return replace(self, view=replace(self.view, sheet=sheet), remarks=Remarks(givens=(*self.remarks.givens, rule)))


def _parts(scene: Scene) -> Iterator[Frame]:
    """For a small screen: each grid with the sign before it, and then the words."""
    labels = [item for item in scene.items if isinstance(item, Label)]
    for at, group in enumerate(item for item in scene.items if isinstance(item, Group)):
        if all(isinstance(item, Label) for item in group.items):
            labels += [item for item in group.items if isinstance(item, Label)]
            continue
        yield from (narrow(sign) for sign in labels if sign.key == ("before", at))
        window = tuple(item.bounds for item in group.items if isinstance(item, Box) and item.role == "signal")
        yield Frame(Scene(group.name, "", [group]), focus=window)
    yield from (narrow(label) for label in labels if label.key is None)
