"""Layout, step 1: the blocks as vertices in columns, with a dot wherever a path forks, and the breaks between rows."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal

from tfmini.draw.blockview.folding import Folded, common_depth
from tfmini.draw.scene import Bounds, Circle, Group
from tfmini.io.architecture.description import Block, Module

POINT = Bounds(0, 0, 0, 0)
# What a break between rows costs, as the square of a row's width does.
_CUT_EDGE, _CUT_FRAME, _TOO_WIDE = 600_000, 450_000, 20_000
_LEEWAY = 12  # columns by which a break may miss the place that makes the rows even


@dataclass
class Glyph:
    """A picture around (0, 0), which lies on its arrows. They stop at `core`. Captions in one line are set level."""

    body: Group
    core: Bounds = POINT
    caption: Group | None = None
    takes_upright: bool = False  # whether an arrow may come from above or below
    middle: float = 0  # the x of the picture itself, if it has words beside it

    def __post_init__(self) -> None:
        self.bounds = self.body.bounds if self.body.items else POINT
        self.caption_bounds = self.caption.bounds if self.caption else POINT
        self.width = 2 * max(-self.bounds.left, self.bounds.right, self.caption_bounds.right)


@dataclass(eq=False)
class Vertex:
    """`name` is that of the block whose value it gives or passes on. A port is where a line leaves its row."""

    kind: Literal["block", "fork", "port", "connector"]
    name: str
    glyph: Glyph
    within: tuple[Module, ...] = ()
    sources: list["Vertex"] = field(default_factory=list)
    column: int = 0
    is_input: bool = False


def port(name: str, column: int, *sources: Vertex) -> Vertex:
    return Vertex("port", name, Glyph(Group([])), (), list(sources), column)


def vertices_of(folded: Folded, glyph_of: Callable[[Block], Glyph], exits: bool) -> list[Vertex]:
    """In topological order, each with its column. With `exits`, an arrow leaves each output."""
    users, order = folded.users(), list[Vertex]()
    given: dict[str, Vertex] = {}  # where each block's value is taken from

    def add_fork(name: str, within: tuple[Module, ...]) -> None:
        dot = Glyph(Group([Circle(0, 0, 2.5, "weight", line=3)]), takes_upright=True)
        given[name] = Vertex("fork", name, dot, within, [given[name]])
        order.append(given[name])

    waiting = set[str]()  # forks whose branches all lie in a module, and which are drawn inside it
    for block, after in zip(folded.blocks, [*folded.blocks[1:], None], strict=True):
        for source in block.sources:
            if source in waiting:
                waiting.remove(source)
                depth = max(_depth_of(users[source]), common_depth(order[-1].within, block.within))
                add_fork(source, block.within[:depth])
        sources = [given[source] for source in block.sources]
        given[block.name] = Vertex("block", block.name, glyph_of(block), block.within, sources)
        given[block.name].is_input = block.family == "input"
        order.append(given[block.name])
        own = users[block.name]
        if len(own) > 1:
            if _depth_of(own) > _depth_of([block, *own]):
                waiting.add(block.name)
            else:
                add_fork(block.name, block.within[: _depth_of([block, after])])
    for name in folded.outputs:
        if exits or len(users[name]) > 1 or given[name].glyph.caption is None:
            order.append(port(name, 0, given[name]))
    _assign_columns(order)
    return order


def _depth_of(blocks: list[Block | None]) -> int:
    """How many modules hold them all."""
    withins = [block.within if block else () for block in blocks]
    return min(common_depth(withins[0], within) for within in withins)


def _assign_columns(order: list[Vertex]) -> None:
    """Each vertex stands just after its sources. A frame has its columns to itself, so it holds nothing else."""
    first = end = 0
    for before, vertex in pairwise([order[0], *order]):
        first = end if vertex.within != before.within else first
        vertex.column = max([first * (vertex.kind != "port"), *(source.column + 1 for source in vertex.sources)])
        end = max(end, vertex.column + 1)
    frames = {vertex.column: vertex.within for vertex in order if vertex.kind != "port"}
    first_use: dict[Vertex, int] = {}
    for vertex in reversed(order):
        if vertex.kind == "port":
            vertex.column = next(at for at in range(vertex.column, end + 1) if not frames.get(at))
        if not vertex.sources and vertex in first_use:  # it waits until it is needed
            vertex.column = max(at for at in range(first_use[vertex]) if frames.get(at, ()) == vertex.within)
        for source in vertex.sources:
            first_use[source] = min(first_use.get(source, vertex.column), vertex.column)


def row_breaks(vertices: list[Vertex], rows: int, gap: float, widest: float) -> list[int] | None:
    """The first column of each row, and the end. Rows come out even, and cut few skips and frames."""
    columns: dict[int, list[Vertex]] = defaultdict(list)
    for vertex in vertices:
        columns[vertex.column].append(vertex)
    count = max(columns) + 1
    widths = [max((vertex.glyph.width for vertex in columns[at]), default=0) + gap for at in range(count)]
    lefts, costs = [0, *accumulate(widths)], [-_CUT_EDGE] * count
    for vertex in vertices:
        for source in vertex.sources:
            for at in range(source.column + 1, vertex.column + 1):
                costs[at] += _CUT_EDGE
    withins = [max((vertex.within for vertex in columns[at]), key=len, default=()) for at in range(count)]
    starts = [at for at in range(1, count) if any(vertex.kind != "port" for vertex in columns[at])]
    for at in starts:
        costs[at] += _CUT_FRAME * common_depth(withins[at - 1], withins[at])

    def cost(start: int, end: int) -> float:
        width = lefts[end] - lefts[start]
        return width**2 + _TOO_WIDE * max(0, width - widest) + (costs[start] if start else 0)

    best = {0: (0.0, [0])}
    for row in range(rows):
        even = bisect([lefts[at] for at in starts], lefts[-1] * (row + 1) / rows)
        near = starts[max(0, even - _LEEWAY) : even + _LEEWAY] if row < rows - 1 else [count]
        ends = [end for end in near if end > min(best, default=count)]
        best = {
            end: min(
                (total + cost(start, end), [*breaks, end]) for start, (total, breaks) in best.items() if start < end
            )
            for end in ends
        }
    return best[count][1] if best else None
