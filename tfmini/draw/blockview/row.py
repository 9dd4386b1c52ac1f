"""Layout, step 2: one row. Its longest path runs level, and other paths and skips are stacked above and below that."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from tfmini.draw.blockview.flow import Vertex
from tfmini.draw.blockview.folding import common_depth
from tfmini.draw.scene import Bounds, Point
from tfmini.draw.text import Name, Text, typeset
from tfmini.io.architecture.description import Module

Edge = tuple[Vertex, Vertex]
_FRAME_MARGIN, _TITLE_HEIGHT, _ABOVE_CAPTION, _TIP_GAP = 10, 20, 8, 2
_LENGTHS = {"block": 1, "fork": 0.1, "port": 0.1, "connector": 0}


@dataclass(eq=False)
class Strand:
    """What lies at one height: a path of vertices with the edges into and out of it, or one edge alone."""

    vertices: list[Vertex]
    edges: list[Edge] = field(default_factory=list)
    y: float = 0

    @property
    def columns(self) -> range:
        columns = [vertex.column for vertex in (*self.vertices, *(end for edge in self.edges for end in edge))]
        return range(min(columns), max(columns) + 1)

    @property
    def depth(self) -> int:
        """Inside how many frames it must lie."""
        if self.vertices:
            return max(len(vertex.within) for vertex in self.vertices)
        return min(common_depth(start.within, end.within) for start, end in self.edges)


class Row:
    """Lengths are from the row's own left side and main line. `gap` parts its columns, and `between` its strands."""

    def __init__(self, vertices: list[Vertex], edges: list[Edge], gap: float, between: float = 0) -> None:
        self.vertices, self.edges, self._between = vertices, edges, between
        self.columns: dict[int, list[Vertex]] = defaultdict(list)
        self.members: dict[Module, list[Vertex]] = defaultdict(list)
        for vertex in vertices:
            self.columns[vertex.column].append(vertex)
            for module in vertex.within:
                self.members[module].append(vertex)
        self.x: dict[Vertex, float] = {}
        self.y: dict[Vertex, float] = {}
        self.caption_y: dict[Vertex, float] = {}
        self.spans: dict[Vertex, tuple[float, float]] = {}  # from the top of each to its bottom
        self.frames: dict[Module, Bounds] = {}
        self._gap_starts: dict[int, float] = {}  # after each column
        self._turns: dict[int, list[Vertex]] = defaultdict(list)  # whose lines turn in that gap
        self._lanes: dict[Edge, Strand] = {}
        self._place_columns(gap)
        self._stack(self._strands())

    def _place_columns(self, gap: float) -> None:
        x, lefts = 0.0, {}
        for at in range(min(self.columns), max(self.columns) + 1):
            column = self.columns[at]
            within = max((vertex.within for vertex in column), key=len, default=())
            for module in within:
                if module not in lefts:
                    lefts[module], x = x, x + _FRAME_MARGIN
            width = max((vertex.glyph.width for vertex in column), default=0)
            self.x |= dict.fromkeys(column, x + width / 2)
            x += width
            for module in reversed(within):
                if max(vertex.column for vertex in self.members[module]) == at:
                    title = max(frame_title(module, again).width for again in (False, True))
                    x = max(x + _FRAME_MARGIN, lefts[module] + title + 2 * _FRAME_MARGIN)
                    self.frames[module] = Bounds(lefts[module], 0, x, 0)
            self._gap_starts[at] = x
            is_headless = all(vertex.kind == "fork" for vertex in self.columns.get(at + 1, ()))
            x += gap / 2 if is_headless else gap
        self.width = self._gap_starts[max(self.columns)]

    def _strands(self) -> list[Strand]:
        sources: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in sorted(self.vertices, key=lambda v: v.column)}
        for start, end in self.edges:
            sources[end].append(start)
        strands, left = list[Strand](), dict(sources)
        while left:
            longest: dict[Vertex, tuple[float, list[Vertex]]] = {}
            for vertex, before in left.items():
                paths = [longest[source] for source in before if source in longest]
                length, path = max(paths, key=lambda one: one[0], default=(0, []))
                leads = vertex.is_input or (vertex.kind == "port" and not before)  # data leads, and weights join it
                longest[vertex] = length + _LENGTHS[vertex.kind] + leads, [*path, vertex]
            path = max(longest.values(), key=lambda one: one[0])[1]
            path = path if strands else self._trunk(path, sources)
            strands.append(Strand(path, list(pairwise(path))))
            left = {vertex: before for vertex, before in left.items() if vertex not in path}

        strand_of = {vertex: strand for strand in strands for vertex in strand.vertices}
        self._lanes = {edge: strand for strand in strands for edge in strand.edges}
        heads, tails = ({strand.vertices[end] for strand in strands} for end in (0, -1))
        skips: dict[Vertex, Strand] = defaultdict(lambda: Strand([]))  # those from one vertex share their lane
        for edge in self.edges:
            start, end = edge
            if edge not in self._lanes:
                if start in tails or end in heads:
                    is_entry = end in heads and (start not in tails or start.kind == "fork")
                    ends, owner = (heads, end) if is_entry else (tails, start)
                    ends.remove(owner)
                    self._lanes[edge] = strand_of[owner]
                elif end.column == start.column + 1:
                    self._lanes[edge] = strand_of[start]
                else:
                    self._lanes[edge] = skips[start]
                self._lanes[edge].edges.append(edge)
        return [*strands, *skips.values()]

    def _trunk(self, path: list[Vertex], sources: dict[Vertex, list[Vertex]]) -> list[Vertex]:
        """The main path without its share of two heads or two towers, so that those part evenly."""
        joins = [vertex for vertex, before in sources.items() if len(before) > 1]
        forks = [vertex for vertex in sources if vertex.kind == "fork"]
        if forks and forks[-1] in path[:-1] and all(join.column < forks[-1].column for join in joins):
            heads = [end for start, end in self.edges if start is forks[-1]]
            if len(heads) == 2 and all(head.kind == "block" for head in heads):
                path = path[: path.index(forks[-1]) + 1]
        if joins and joins[0] in path and all(fork.column > joins[0].column for fork in forks):
            inputs = [vertex for vertex in sources if vertex.is_input and vertex.column < joins[0].column]
            if len(inputs) == len(sources[joins[0]]) == 2:
                path = path[path.index(joins[0]) :]
        return path

    def _stack(self, strands: list[Strand]) -> None:
        """From the inside out: what a frame holds, then that frame, then what passes it."""
        tops: dict[int, float] = defaultdict(float)
        bottoms: dict[int, float] = defaultdict(float)
        main, *others = strands
        self._put(main, tops, bottoms, is_main=True)
        for depth in range(max(len(vertex.within) for vertex in self.vertices), -1, -1):
            for strand in sorted((s for s in others if s.depth == depth), key=lambda s: len(s.columns)):
                self._put(strand, tops, bottoms)
            for module, members in self.members.items():
                if members[0].within.index(module) == depth - 1:
                    columns = range(min(v.column for v in members), max(v.column for v in members) + 1)
                    top = min(tops[at] for at in columns) - _FRAME_MARGIN - _TITLE_HEIGHT
                    bottom = max(bottoms[at] for at in columns) + _FRAME_MARGIN
                    self.frames[module] = self.frames[module]._replace(top=top, bottom=bottom)
                    tops |= dict.fromkeys(columns, top)
                    bottoms |= dict.fromkeys(columns, bottom)
        self.top, self.bottom = min(tops.values()), max(bottoms.values())

    def _put(self, strand: Strand, tops: dict[int, float], bottoms: dict[int, float], is_main: bool = False) -> None:
        """As near to the main line as what is there already allows."""
        drop = max((v.glyph.bounds.bottom for v in strand.vertices if v.glyph.caption), default=0) + _ABOVE_CAPTION
        spans = dict.fromkeys(strand.columns, (0.0, 0.0))
        for vertex in strand.vertices:
            glyph = vertex.glyph
            bottom = drop + glyph.caption_bounds.bottom if glyph.caption else glyph.bounds.bottom
            spans[vertex.column] = (glyph.bounds.top, bottom)
        if not is_main:
            above = min(tops[at] - bottom for at, (_, bottom) in spans.items()) - self._between
            below = max(bottoms[at] - top for at, (top, _) in spans.items()) + self._between
            is_first = all(tops[vertex.column] == 0 for vertex in strand.vertices)
            strand.y = above if (is_first and strand.vertices) or -above <= below + self._between else below
        for at, (top, bottom) in spans.items():
            tops[at], bottoms[at] = min(tops[at], strand.y + top), max(bottoms[at], strand.y + bottom)
        for vertex in strand.vertices:
            top, bottom = spans[vertex.column]
            self.y[vertex], self.caption_y[vertex] = strand.y, strand.y + drop
            self.spans[vertex] = strand.y + top, strand.y + bottom

    def route(self, edge: Edge) -> list[Point]:
        """Level along its lane, and upright only at a dot, into a glyph that allows it, or between columns."""
        (start, end), lane = edge, self._lanes[edge].y
        (x, y), (to_x, to_y) = ((self.x[vertex], self.y[vertex]) for vertex in edge)
        points = [(x + start.glyph.core.right, y)]
        if lane != y:
            turn = x if start.kind == "fork" and self._is_clear(start, lane) else self._turn(start.column, start)
            points += [(turn, y), (turn, lane)]
        gap = _TIP_GAP * (end.kind in ("block", "connector"))
        if lane != to_y and end.glyph.takes_upright and self._is_clear(end, lane):
            side = end.glyph.core.top - gap if lane < to_y else end.glyph.core.bottom + gap
            points += [(to_x, lane), (to_x, to_y + side)]
        else:
            if lane != to_y:
                turn = self._turn(end.column - 1, end)
                points += [(turn, lane), (turn, to_y)]
            points.append((to_x + end.glyph.core.left - gap, to_y))
        return list(dict.fromkeys(points))

    def _is_clear(self, vertex: Vertex, lane: float) -> bool:
        """Whether a line can go straight up or down from `vertex` to `lane`."""
        (low, high), (top, bottom) = sorted((self.y[vertex], lane)), self.spans[vertex]
        others = [self.spans[other] for other in self.columns[vertex.column] if other is not vertex]
        return not top - 12 < lane < bottom + 12 and not any(top < high and low < bottom for top, bottom in others)

    def _turn(self, column: int, vertex: Vertex) -> float:
        """Lines of different vertices turn at different places in the gap after `column`."""
        turns = self._turns[column]
        turns += [vertex] * (vertex not in turns)
        return self._gap_starts[column] + 6 + 5 * turns.index(vertex)


def frame_title(module: Module, is_continued: bool = False) -> Text:
    words = ["…" * is_continued, module.title[:40], f"× {module.times}" * (module.times > 1)]
    return typeset(Name("  ".join(filter(None, words))), size=15, bold=True)
