"""Laying the grids out for a slide, with as many numbers as can be read there."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.gridview.cells import SIZE, Grid
from tfmini.draw.gridview.operation import Cell, Detail, Operation, Progress, Stack
from tfmini.draw.scene import Bounds, Group, Label, Scene
from tfmini.draw.scene.marks import dotted_box
from tfmini.draw.scene.worksheet import SheetKind
from tfmini.draw.text import Name, typeset
from tfmini.draw.text.fonts import advance
from tfmini.errors import ArgumentError

_SLIDE = 1280, 720
_LEAST_ZOOM = 0.95  # at which text is still over 14 pixels, with room for a caption
_SIGN, _GAP, _SMALL_PRINT = 48, 14, 60
_LINE = 460  # the working is wrapped at this width, or at that of the grids


class Arrangement(NamedTuple):
    """Stacks go from left to right in one line or two; or `downwards`, with a line for each sign or stack."""

    detail: Detail
    wraps: bool = False
    downwards: bool = False


class Layout(NamedTuple):
    grids: list[tuple[Grid, Bounds]]
    signs: list[Label]
    width: float
    height: float


def lay_out(stacks: list[Stack], arrangement: Arrangement) -> Layout:
    """Each line is centred on x = 0, and the first starts at y = 0."""
    lines: list[list[Stack]] = [[]]
    for stack in stacks:
        is_wrapped = arrangement.wraps and (arrangement.downwards or stack.may_start_line)
        if lines[-1] and (is_wrapped or (arrangement.downwards and stack.sign)):
            lines.append([])
        if arrangement.downwards:
            lines[-1] += [Stack("" if at else stack.sign, [grid]) for at, grid in enumerate(stack.grids)]
        else:
            lines[-1].append(stack)
    grids, signs, top, widest = list[tuple[Grid, Bounds]](), [], 0.0, 0.0
    for line in lines:
        widths = [max(grid.size[0] for grid in stack.grids) for stack in line]
        # Stacks of equally many grids stand in level rows, as the channels of an image beside those of a kernel.
        tallest = [max(g.size[1] for one in line if len(one.grids) == len(s.grids) for g in one.grids) for s in line]
        heights = [
            (len(s.grids) - 1) * (tall + _GAP) + s.grids[-1].size[1] for s, tall in zip(line, tallest, strict=True)
        ]
        gaps = [_SIGN if stack.sign else 2 * _GAP * bool(at) for at, stack in enumerate(line)]
        # The cells of all stacks share a middle, whatever stands above them.
        tops = [stack.grids[0].margins[1] for stack in line]
        bodies = [height - above for height, above in zip(heights, tops, strict=True)]
        middle = top + max(above + body / 2 for above, body in zip(tops, bodies, strict=True))
        x = -(sum(widths) + sum(gaps) + gaps[0]) / 2
        widest = max(widest, -2 * x)
        for stack, width, gap, above, body, tall in zip(line, widths, gaps, tops, bodies, tallest, strict=True):
            if stack.sign:
                signs.append(Label(x + gap / 2, middle, typeset(stack.sign, size=26), key=("before", len(grids))))
            x, y = x + gap, middle - body / 2 - above
            for grid in stack.grids:
                grids.append((grid, grid.body(x + (width - grid.size[0]) / 2, y)))
                y += tall + _GAP
            x += width
        top = middle + max(bodies) / 2 + _GAP
    return Layout(grids, signs, widest, top)


def arrange(operation: Operation, cell: Cell) -> Arrangement:
    """The most detail that can be read on a slide, in one line unless another shape is much larger there."""
    progress = Progress(cell, np.ones(operation.shape, bool))
    lines = [SIZE * advance(line, "sans") for line in operation.working(cell).split("\n")]
    for detail in Detail:
        stacks, zooms = operation.stacks(progress, detail), {}
        options = {
            Arrangement(detail): 1.25,
            Arrangement(detail, wraps=True): 1,
            Arrangement(detail, downwards=True): 0.9,
            Arrangement(detail, wraps=True, downwards=True): 0.9,
        }
        for option in options:
            _, _, width, height = lay_out(stacks, option)
            height += 1.2 * SIZE * sum(1 + line // max(width, _LINE) for line in lines) + _SMALL_PRINT
            zooms[option] = min(_SLIDE[0] / (width + 20), _SLIDE[1] / height)
        best = max(options, key=lambda option: (zooms[option] >= _LEAST_ZOOM, zooms[option] * options[option]))
        if zooms[best] >= _LEAST_ZOOM:
            break
    return best


@dataclass(frozen=True)
class GridView:
    """`known` says which outputs have been worked out: by default, all."""

    operation: Operation
    cell: Cell
    arrangement: Arrangement
    known: Array | None = None
    sheet: SheetKind | None = None

    def layout(self) -> Layout:
        known = np.ones(self.operation.shape, bool) if self.known is None else self.known
        progress = Progress(self.cell, known, gives_hints=not self.sheet)
        return lay_out(self.operation.stacks(progress, self.arrangement.detail), self.arrangement)

    def scene(self, spread: float) -> Scene:
        layout, working = self.layout(), self.operation.working(self.cell)
        is_blank = self.sheet == "questions"
        scene = Scene(self.operation.title, f"{self.operation.title}." + f" {working}" * (not is_blank))
        scene.items += [Group(list(grid.items(body, self.sheet)), grid.title) for grid, body in layout.grids]
        scene.items += layout.signs
        for key, bounds in self._regions(layout).items():
            scene.regions[key] = dotted_box(bounds.grown(4))
        text = typeset(Name(working), size=SIZE, wrap=max(layout.width, _LINE))
        label = Label(0, layout.height + 6 + text.height / 2, text, "mark" if self.sheet else "note")
        scene.items += [label] * (not is_blank)
        scene.canvas, scene.suits_slide = label.bounds, True
        return scene

    def _regions(self, layout: Layout) -> dict[Hashable, Bounds]:
        found: dict[Hashable, list[Bounds]] = {}
        for grid, body in layout.grids:
            found.setdefault(grid.kind, []).append(Bounds.around([body, grid.title_bounds(body)]))
        if "window" not in found and (first := layout.grids[0])[0].framed:
            found["window"] = [first[0].around(first[1], first[0].framed)]
        return {key: Bounds.around(parts) for key, parts in found.items()}

    def select(self, target: object) -> Iterable[Hashable]:
        layout = self.layout()
        kinds = self._regions(layout)
        if isinstance(target, str) and target in kinds:
            return [target]
        for grid, _ in layout.grids:
            cells = [] if grid.is_picture else [(grid.kind, *place) for place in np.ndindex(grid.values.shape)]
            if isinstance(target, tuple) and target in cells:
                return [target]
        raise ArgumentError(
            f"this figure has no {target!r:.60}. Mark one of {', '.join(map(repr, kinds))}, "
            "or a numbered cell as (grid, row, column)"
        )
