"""Convolution and pooling as grids. Arrays are [rows, columns, channels]; a sequence is an image of one row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.gridview.cells import CHOSEN, WINDOW, Grid, Place, Tint
from tfmini.draw.gridview.numbers import (
    MOST_TERMS,
    Numbers,
    comes_to,
    operand,
    products,
    rounded,
    sum_of,
    widest_of,
    written,
)
from tfmini.draw.gridview.operation import Cell, Detail, Operation, Outcome, Progress, Stack, Tail, shown_channels
from tfmini.draw.text import times
from tfmini.graph import Node
from tfmini.ops.convolution import transposed_convolution
from tfmini.ops.sliding import Window

_MOST_CHANNELS = 3
_COLOURS = ("neuron", "activation", "reduction", "update", "function", "input")


class Sliding(Operation):
    """A window over the padded input `x`."""

    def __init__(self, x: Numbers, window: Window, lengths: tuple[int, ...], is_padded: bool = True) -> None:
        self.rank, margins, one = len(window.size), window.margins(lengths), (1,) * (2 - len(window.size))
        margins = ((0, 0),) * len(one) + margins
        self.window = Window(one + window.size, one + window.strides, margins, one + window.dilation)
        self.margins = margins if is_padded else ((0, 0), (0, 0))
        self.x = x._replace(values=np.pad(as_image(x.values), (*self.margins, (0, 0))))
        rows, columns = (range(a, n - b) for n, (a, b) in zip(self.x.values.shape, self.margins, strict=False))
        self.inner, self.widest = (rows, columns), widest_of(self.x.values)
        settings = {"stride": window.strides, "dilation": window.dilation}
        said = [
            f"{name} {times(one) if len(set(one)) > 1 else one[0]}" for name, one in settings.items() if max(one) > 1
        ]
        amounts = np.ravel(margins[-self.rank :])
        if amounts.any():
            sides = zip(amounts, ["above", "below", "left", "right"][-len(amounts) :], strict=True)
            uneven = " and ".join(f"{amount} {side}" for amount, side in sides if amount)
            said.append(f"padding {amounts[0] if len(set(amounts)) == 1 else uneven}")
        self.facts = (", ".join(said).capitalize() + ".",) if said else ()

    def covered(self, row: int, column: int) -> Iterator[tuple[Place, Place]]:
        """Each cell of the input that this output reads, with the cell of the window that lies on it."""
        (down, across), (row_gap, column_gap) = self.window.strides, self.window.dilation
        for i, j in product(*map(range, self.window.size)):
            yield (row * down + i * row_gap, column * across + j * column_gap), (i, j)

    def inputs(self, channels: list[int], progress: Progress, detail: Detail, active: list[int]) -> list[Stack]:
        """The input with its window; and beside a picture of it, the window's numbers."""
        cells, grids, windows = [cell for cell, _ in self.covered(*progress.cell[:2])], [], []
        for channel in channels:
            title = "Input" + f", channel {channel}" * (self.x.values.shape[2] > 1)
            grid = Grid("input", title, self.x.values[..., channel], self.x.places, detail > Detail.NUMBERS, self.inner)
            grid.is_image, grid.alike = True, self.widest
            if channel in active:
                grid.framed, grid.tints = cells, dict.fromkeys(cells, WINDOW)
            grids.append(grid)
            values = np.zeros(self.window.size)
            for cell, place in self.covered(*progress.cell[:2]):
                values[place] = grid.values[cell]
            tints = dict.fromkeys(np.ndindex(values.shape), WINDOW)
            windows.append(Grid("window", "Window", values, self.x.places, tints=tints, alike=self.widest))
        return [Stack("", grids), *[Stack("→", windows)] * (detail == Detail.WINDOW)]

    def outputs(self, kind: str, title: str, result: Numbers, progress: Progress, detail: Detail) -> list[Grid]:
        grids = []
        for channel in self.channels:
            words = title + f", channel {channel}" * (self.shape[2] > 1)
            grid = Grid(kind, words, result.values[..., channel], result.places, known=progress.known[..., channel])
            grid.is_picture, grid.is_image = detail > Detail.NUMBERS and grid.values.size > 9, True
            grid.alike = () if grid.is_picture else widest_of(result.values[..., self.channels])
            if channel == progress.cell[2]:
                grid.framed, grid.tints = [progress.cell[:2]], {progress.cell[:2]: WINDOW}
            grids.append(grid)
        return grids


class Convolution(Sliding):
    def __init__(self, node: Node, x: Array, kernels: Array, tail: Tail, channel: int, decimals: int | None) -> None:
        attrs, self.is_transposed = node.attrs, node.op is transposed_convolution
        given, self.kernels, self.groups = rounded(x, decimals), rounded(kernels, decimals), attrs["groups"]
        sums = node.op.forward(given.values[None], self.kernels.values, **attrs)[0]
        window = Window(kernels.shape[:-2], attrs["strides"], attrs["padding"], attrs["dilation"])
        super().__init__(given, window, (sums if self.is_transposed else x).shape[:-1], not self.is_transposed)
        weights = self.kernels.values.reshape(*self.window.size, *kernels.shape[-2:])
        self.weights = weights.swapaxes(2, 3) if self.is_transposed else weights
        self.outcome = Outcome(as_image(sums), tail, decimals, [given, self.kernels])
        self.shape, self.results, depth = self.outcome.exact.shape, self.outcome.results, self.weights.shape[2]
        self.channels = shown_channels(self.shape[2], channel, min(3, 6 // depth) if self.groups == 1 else 1)
        first = channel // (self.shape[2] // self.groups) * depth
        self.read = list(range(first, first + depth))
        self.title = f"A {'transposed ' * self.is_transposed}convolution with a kernel of {times(window.size)}"
        if self.is_transposed:
            self.facts = ("Transposed: each input adds a multiple of the kernel to the output.", *self.facts)
        if depth > _MOST_CHANNELS:
            self.obstacle = f"it draws only {_MOST_CHANNELS} of the {depth} channels that a kernel reads"
            self.facts += (f"{_MOST_CHANNELS} of the kernel's {depth} channels are drawn.",)

    def covered(self, row: int, column: int) -> Iterator[tuple[Place, Place]]:
        if not self.is_transposed:
            yield from super().covered(row, column)
            return
        # The inputs whose stamp of the kernel reaches this output.
        axes = zip((row, column), self.window.margins(()), self.window.strides, self.window.dilation, strict=True)
        reached = [
            [
                (offset // stride, k)
                for k in range(self.window.size[axis])
                if (offset := at + before - k * gap) % stride == 0 and offset // stride in self.inner[axis]
            ]
            for axis, (at, (before, _), stride, gap) in enumerate(axes)
        ]
        yield from (((r, c), (i, j)) for (r, i), (c, j) in product(*reached))

    def stacks(self, progress: Progress, detail: Detail) -> list[Stack]:
        stacks, used = self.inputs(self.read[:_MOST_CHANNELS], progress, detail, self.read), []
        for channel in self.channels:
            title = "Kernel" + f" {channel}" * (self.shape[2] > 1)
            bias = self.outcome.bias
            title += f", bias {written(bias.values[channel], bias.places)}" if bias else ""
            covered = [place for _, place in self.covered(*progress.cell[:2]) if channel == progress.cell[2]]
            kernel = Grid("kernel", title, self.weights, self.kernels.places, detail == Detail.PICTURES)
            kernel.tints, kernel.alike = dict.fromkeys(covered, WINDOW), widest_of(self.weights[..., self.channels])
            slices = np.moveaxis(self.weights[:, :, :_MOST_CHANNELS, channel], 2, 0)
            used.append([replace(kernel, values=one, title=" " if at else title) for at, one in enumerate(slices)])
        used = [[grids[0] for grids in used]] if len(self.read) == 1 else used
        stacks += [Stack("" if at else "∗", grids) for at, grids in enumerate(used)]
        if (activation := self.outcome.activation) is None:
            return [*stacks, Stack("=", self.outputs("output", "Output", self.outcome.sums, progress, detail), True)]
        stacks.append(Stack("=", self.outputs("sums", "Sums", self.outcome.sums, progress, detail), True))
        return [
            *stacks,
            Stack("→", self.outputs("output", activation.op.name, self.outcome.activated, progress, detail)),
        ]

    def working(self, cell: Cell) -> str:
        pairs = list(self.covered(*cell[:2]))
        shape = len(pairs), len(self.read)
        values = np.reshape([self.x.values[at][self.read] for at, _ in pairs], shape).T
        weights = np.reshape([self.weights[place][:, cell[2]] for _, place in pairs], shape).T
        bias = f" + {operand(self.outcome.bias.values[cell[2]])}" if self.outcome.bias else ""
        if len(self.read) == 1:
            return f"{sum_of(products(values[0], weights[0]))}{bias} {self.outcome.ending(cell)}"
        places, totals = self.x.places + self.kernels.places, (values * weights).sum(1)
        lines = [
            f"Channel {channel}:  {sum_of(products(values[at], weights[at]))} = {written(totals[at], places)}"
            for at, channel in enumerate(self.read[:_MOST_CHANNELS])
            if len(pairs) <= MOST_TERMS // 3
        ]
        terms = [operand(total, places) for total in totals[:_MOST_CHANNELS]]
        if len(totals) > _MOST_CHANNELS:
            terms.append(f"{operand(totals[_MOST_CHANNELS:].sum(), places)} from the others")
        return "\n".join([*lines, f"All channels:  {sum_of(terms)}{bias} {self.outcome.ending(cell)}"])


class Pooling(Sliding):
    """A global pooling has one window, as large as its input."""

    def __init__(self, x: Array, window: Window, takes_maximum: bool, channel: int, decimals: int | None) -> None:
        given, self.takes_maximum = rounded(x, decimals), takes_maximum
        self.is_global = window.size == x.shape[:-1] and not window.is_padded(x[None])
        super().__init__(given, window, x.shape[:-1])
        cells = tuple(range(self.rank, 2 * self.rank))
        if takes_maximum:
            self.exact = as_image(window.cut(given.values[None], -np.inf)[0].max(cells))
        else:
            totals, counts = (window.cut(one[None])[0].sum(cells) for one in (given.values, np.ones(x.shape)))
            self.exact = as_image(totals / counts)
        self.result = rounded(self.exact, decimals, [given])
        self.shape, self.results = self.exact.shape, {"the means": self.result}
        self.channels = shown_channels(self.shape[2], channel, _MOST_CHANNELS)
        self.title = f"{'global ' * self.is_global}{'max' if takes_maximum else 'average'} pooling".capitalize()
        settings = "".join(f", {fact[0].lower()}{fact[1:-1]}" for fact in self.facts)
        self.facts = (f"{self.title}{f', window {times(window.size)}{settings}' * (not self.is_global)}.",)
        self.facts += ("Padding does not count.",) * window.is_padded(x[None])

    def counted(self, row: int, column: int) -> list[Place]:
        return [(r, c) for (r, c), _ in self.covered(row, column) if r in self.inner[0] and c in self.inner[1]]

    def stacks(self, progress: Progress, detail: Detail) -> list[Stack]:
        stacks = self.inputs(self.channels, progress, detail, [progress.cell[2]])
        if len(self.counted(*progress.cell[:2])) < np.prod(self.window.size):
            for grid in (grid for stack in stacks[1:] for grid in stack.grids):
                inside = [
                    place
                    for cell, place in self.covered(*progress.cell[:2])
                    if cell in self.counted(*progress.cell[:2])
                ]
                grid.inner = tuple(range(min(axis), max(axis) + 1) for axis in zip(*inside, strict=True))  # type: ignore[assignment]
        for grid in (grid for stack in stacks for grid in stack.grids):
            grid.pads_with_zeros = False
        outputs = self.outputs("output", "Output", self.result, progress, detail)
        for given, output in zip(stacks[0].grids, outputs, strict=True):
            if detail == Detail.NUMBERS:
                self._colour(given, output, progress)
        return [*stacks, Stack("→", outputs, True)]

    def _colour(self, given: Grid, output: Grid, progress: Progress) -> None:
        """Windows that do not overlap each have a colour, which their output shares. A maximum is stronger."""
        tiles = all(stride >= size for stride, size in zip(self.window.strides, self.window.size, strict=True))
        reads, writes = dict(given.tints), dict(output.tints)
        for row, column in product(*map(range, self.shape[:2])) if tiles else output.framed:
            role = _COLOURS[(2 * row + column) % len(_COLOURS)] if tiles else CHOSEN.role
            cells = self.counted(row, column)
            reads |= dict.fromkeys(cells, Tint(role, 0.3))
            writes[row, column] = Tint(role, 0.3)
            if self.takes_maximum and progress.gives_hints and output.known is not None and output.known[row, column]:
                reads[cells[int(np.argmax([given.values[cell] for cell in cells]))]] = Tint(role, 0.8)
        given.tints, output.tints = reads, writes

    def working(self, cell: Cell) -> str:
        values = [self.x.values[at][cell[2]] for at in self.counted(*cell[:2])]
        result = comes_to(self.exact[cell], self.result, cell)
        if not self.takes_maximum:
            return f"({sum_of([operand(value) for value in values])}) / {len(values)} {result}"
        return f"max({sum_of([written(value, self.x.places) for value in values]).replace(' + ', ', ')}) {result}"


def as_image(values: Array) -> Array:
    return values[None] if values.ndim == 2 else values
