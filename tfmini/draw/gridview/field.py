"""The receptive field: which cells of each earlier layer can change one cell of a later one."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.gridview.cells import Grid
from tfmini.draw.gridview.finding import window_of
from tfmini.draw.gridview.operation import Cell, Detail, Operation, Progress, Stack
from tfmini.draw.text import times
from tfmini.errors import ArgumentError
from tfmini.graph import Node, topological_order
from tfmini.ops import matmul
from tfmini.ops.convolution import transposed_convolution

_MOST_LAYERS = 8
Shapes = Mapping[Node, tuple[int, ...]]


def maps_before(output: Node) -> list[Node]:
    """The feature maps that lead to `output`, in order: the nodes of its rank, without the kernels."""

    def sources(node: Node) -> list[Node]:
        inputs = node.inputs[:1] if window_of(node) else node.inputs
        return [one for one in inputs if len(one.shape or ()) == len(output.shape or ())]

    return list(topological_order([output], sources))


class ReceptiveField(Operation):
    def __init__(self, maps: list[Node], shapes: Shapes, names: Mapping[Node, str]) -> None:
        self.maps, self.lengths, self.names = maps, {node: shapes[node][1:-1] for node in maps}, names
        layers = [node for node in maps if window_of(node)]
        if not layers:
            raise ArgumentError(f"no convolution or pooling leads to {maps[-1].name!r}, so it has no receptive field")
        self.shape, self.channels, self.results = (*(1, *self.lengths[maps[-1]])[-2:], 1), [0], {}
        reached = self.paths((0, 0, 0))
        self.layers = [next(node for node in maps if node in reached), *(one for one in layers if one in reached)]
        if len(self.layers) > _MOST_LAYERS:
            self.facts = (f"{_MOST_LAYERS} of the {len(self.layers)} layers are drawn.",)
            self.layers = [self.layers[round(at)] for at in np.linspace(0, len(self.layers) - 1, _MOST_LAYERS)]
        self.title, self.obstacle = "The receptive field of one cell", "a receptive field has no numbers to fill in"

    def paths(self, cell: Cell) -> dict[Node, Array]:
        """For each cell of each map, by how many paths it reaches `cell`, as [1, *lengths, 1]."""
        start = np.zeros(self.shape)
        start[cell] = 1
        counts = {self.maps[-1]: start.reshape(1, *self.lengths[self.maps[-1]], 1)}
        for node in reversed(self.maps):
            window = window_of(node)
            for source in node.inputs[:1] if window else node.inputs:
                if node not in counts or source not in self.lengths:
                    continue
                if window and node.op is transposed_convolution:
                    rank = len(window.size)
                    more = window.cut(counts[node]).sum(tuple(range(1 + rank, 1 + 2 * rank)))
                elif window:
                    patches = np.multiply.outer(counts[node][..., 0], np.ones((*window.size, 1)))
                    more = window.paste(patches, self.lengths[source])
                elif self.lengths[source] == self.lengths[node] and _keeps_places(node):
                    more = counts[node]
                elif any(one.is_placeholder for one in topological_order([source])):
                    raise ArgumentError(
                        f"the receptive field cannot be followed through {node.name!r}, a {node.op.name}"
                    )
                else:
                    continue
                counts[source] = counts.get(source, 0) + more
        return counts

    def stacks(self, progress: Progress, detail: Detail) -> list[Stack]:
        counts, stacks = self.paths(progress.cell), []
        for at, node in enumerate(self.layers):
            paths = np.atleast_2d(counts[node][0, ..., 0])
            shades = np.where(paths > 0, 0.3 + 0.7 * paths / (paths.max() or 1), 0)
            name = self.names.get(node, node.name.removesuffix(f"/{node.op.name}")) if at else "Input"
            title = f"{name}\n{times(_extent(counts[node]))} of {times(self.lengths[node])}"
            grid = Grid("input" if at == 0 else name, title, shades, is_picture=True, is_heat_map=True)
            grid.framed = [(row, column) for row, column in np.argwhere(paths).tolist()]
            grid.longest = max(max(self.lengths[one]) for one in self.layers)
            stacks.append(Stack("→" * bool(at), [grid], may_start_line=at == (len(self.layers) + 1) // 2))
        return stacks

    def working(self, cell: Cell) -> str:
        extent = times(_extent(self.paths(cell)[self.layers[0]]))
        return f"This cell sees {extent} cells of the input. The stronger a cell's colour, the more paths lead from it."


def _extent(counts: Array) -> list[int]:
    return [int(np.ptp(axis)) + 1 if len(axis) else 0 for axis in np.nonzero(counts[0, ..., 0])]


def _keeps_places(node: Node) -> bool:
    """Whether each cell of the result comes from the same cell of the inputs, in whichever channels."""
    is_along_channels = np.ravel(node.attrs.get("axis", 0)).tolist() in ([-1], [len(node.shape or ()) - 1])
    return node.op.elementwise or node.op.reshapes or is_along_channels or node.op is matmul
