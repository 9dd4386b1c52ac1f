"""Layered layout, step 2: the diagram as level pieces in columns, joined by edges that each span one gap.

This is Sugiyama's method. Where it has a dummy node in every column that a long arrow passes, here there is one
lane, so the arrow runs level and the work does not grow with its length.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from tfmini.draw.opview.diagram import Diagram, Link, Scope, Vertex
from tfmini.draw.opview.ranks import assign_ranks
from tfmini.graph import Node

PAGE: Scope = ()  # the frame around everything
_SHORT = 4  # the most columns that a short arrow advances


@dataclass(eq=False)
class Piece:
    """Something that lies at one height from column `first` to `last`: a vertex, a lane, or a side of a frame."""

    kind: Literal["vertex", "lane", "top", "bottom"]
    first: int
    last: int
    frames: list[Scope]  # those around it, outermost first; for a side, its own frame is the last


class Edge(NamedTuple):
    """The part of an arrow that lies in the gap before the column where `right` starts."""

    left: Piece
    right: Piece


class LayeredGraph:
    """The long links from one vertex share their lanes, unless they must stay `apart`."""

    def __init__(self, diagram: Diagram, apart: bool) -> None:
        self.diagram = diagram
        self.vertices = {
            vertex: Piece("vertex", rank, rank, [PAGE, *diagram.frames[vertex]])
            for vertex, rank in assign_ranks(diagram).items()
        }
        self.sides: dict[Scope, tuple[Piece, Piece]] = {}
        self.contents: dict[Scope, list[Piece]] = defaultdict(list)
        for piece in self.vertices.values():
            for frame in piece.frames:
                self.contents[frame].append(piece)
        for frame, inside in self.contents.items():
            first, last = min(piece.first for piece in inside), max(piece.last for piece in inside) + (frame == PAGE)
            frames = inside[0].frames[: inside[0].frames.index(frame) + 1]
            self.sides[frame] = Piece("top", first, last, frames), Piece("bottom", first, last, frames)
        self.columns = range(self.sides[PAGE][0].last + 1)

        # The links between each two vertices: x * x has two.
        self.parallel: dict[frozenset[Vertex | None], list[Link]] = defaultdict(list)
        for link in diagram.links:
            self.parallel[frozenset(link[:2])].append(link)
        self.importance = self._importance()
        self._longest = max(self.importance.values(), default=0)
        self._lanes: dict[Hashable, Piece] = {}
        self.paths = {link: self._path(link, apart) for link in diagram.links}
        self.pieces = [*self.vertices.values(), *self._lanes.values()]
        self.pieces += [side for sides in self.sides.values() for side in sides]
        # The links that run along each edge. Both the edges and their links are in order of importance.
        self.edges: dict[Edge, list[Link]] = defaultdict(list)
        for link in sorted(diagram.links, key=self.importance.__getitem__, reverse=True):
            for left, right in pairwise(self.paths[link]):
                self.edges[Edge(left, right)].append(link)
        self.main_line = {edge for edge, links in self.edges.items() if self.importance[links[0]] == self._longest}

    def is_short(self, link: Link) -> bool:
        return link.end is None or abs(self.vertices[link.end].first - self.vertices[link.start].first) <= _SHORT

    def position(self, edge: Edge) -> int:
        """Which of its user's inputs an edge leads to."""
        return self.edges[edge][0].position

    def _path(self, link: Link, apart: bool) -> list[Piece]:
        """The pieces along a link, from left to right. One that leaves the picture ends in a lane of one column."""
        start = self.vertices[link.start]
        if link.end is None:
            return [start, *self._lanes_between(start, start, start.last + 2, link)]
        left, right = sorted((start, self.vertices[link.end]), key=lambda piece: piece.first)
        style = link.is_control, link.is_shape_only, self.parallel[frozenset(link[:2])].index(link)
        # An arrow that passes one column may then be straight, and one on the main line level.
        is_alone = apart or left is not start or right.first - left.last == 2 or self.importance[link] == self._longest
        bundle = link if is_alone else style
        return [left, *self._lanes_between(left, right, right.first, bundle), right]

    def _lanes_between(self, left: Piece, right: Piece, end: int, bundle: Hashable) -> list[Piece]:
        """A lane for each frame that the way from `left` to column `end` lies in.

        A short arrow leaves frames on their right and enters them on their left. A long one passes outside, and
        crosses their top or bottom, so that they stay small.
        """
        frames = [frame for frame in left.frames if frame in right.frames]
        if end - left.last <= _SHORT:
            frames = [*left.frames, *right.frames[len(frames) :]]
        candidates = [self.sides[frame][0] for frame in reversed(frames)]  # the innermost first
        path, first = [left], left.last + 1
        while first < end:
            at, side = next((at, side) for at, side in enumerate(candidates) if side.first <= first <= side.last)
            last = min(end - 1, side.last, *(inner.first - 1 for inner in candidates[:at] if inner.first > first))
            lane = self._lanes.setdefault((path[-1], side, first, bundle), Piece("lane", first, last, side.frames))
            lane.last = max(lane.last, last)
            path.append(lane)
            first = last + 1
        return path[1:]

    def _importance(self) -> dict[Link, float]:
        """The length of the longest chain of values through each link. The longest of all is drawn as the main line."""
        links = [link for link in self.diagram.links if not (link.is_control or link.is_shape_only)]
        links.sort(key=lambda link: self.vertices[link.start].first)
        before: dict[Vertex | None, float] = defaultdict(float)
        after: dict[Vertex | None, float] = defaultdict(float)
        for vertex in self.vertices:  # data leads, and weights join it
            before[vertex] = 0.5 * (isinstance(vertex, Node) and vertex.is_placeholder)
        for link in links:
            before[link.end] = max(before[link.end], before[link.start] + 1)
        for link in reversed(links):
            after[link.start] = max(after[link.start], after[link.end] + 1)
        chains = {link: before[link.start] + 1 + after[link.end] for link in links}
        return {link: chains.get(link, 0) for link in self.diagram.links}
