"""Layered layout, step 4: the y of each piece."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from tfmini.draw.opview.diagram import Vertex
from tfmini.draw.opview.glyphs import DIAMETER, Glyph
from tfmini.draw.opview.layered import PAGE, Edge, LayeredGraph, Piece
from tfmini.draw.opview.layout import FRAME_MARGIN, Room, title_of

Spacing = dict[tuple[Piece, Piece], float]  # for a piece and the next one below it, the least difference in y
Pull = tuple[Piece, Piece, float]  # a spring of no length, and its strength

_BETWEEN_GLYPHS, _BETWEEN_LANES = 26, 14
# Strengths of springs, where a short arrow has 1. Gravity draws parts that nothing joins towards the middle.
_LONG_PULL, _FRAME_PULL, _STIFF, _GRAVITY = 0.05, 2, 1e5, 1e-3
_MOST_ROUNDS = 8
_FOR_GRADIENTS = 34  # so that the numbers of neighbouring arrows keep apart


def place_rows(
    graph: LayeredGraph, order: list[Piece], glyphs: dict[Vertex, Glyph], room: Room, spread: float
) -> dict[Piece, float]:
    """Edges along chains are level. The others pull like springs, and those that come out nearly level are made so."""
    rows, pulls = _Rows(order, _spacing(graph, order, glyphs, room, spread)), _pulls(graph)
    chains, others = _level_edges(graph)
    rows.join(chains)
    ys = rows.settle(pulls, dict.fromkeys(order, 0.0))
    pitch = (DIAMETER + _BETWEEN_GLYPHS + room.under) * spread
    rows.join(edge for edge, climb in others.items() if abs(ys[edge.left] - ys[edge.right]) < climb * pitch)
    return rows.settle(pulls, ys)


def _spacing(
    graph: LayeredGraph, order: list[Piece], glyphs: dict[Vertex, Glyph], room: Room, spread: float
) -> Spacing:
    """The least distance between each two pieces that are neighbours in a column, from the top down."""
    heights: dict[Piece, float] = defaultdict(float)  # with the labels that go with each piece
    for vertex, piece in graph.vertices.items():
        heights[piece] = glyphs[vertex].bounds.height + max(room.under, _FOR_GRADIENTS * room.apart) * spread
    for link, (start, lane, *rest) in graph.paths.items():
        # The arrow into a layer's frame keeps W as far off as a vertex would, so that W and b line up.
        enters = len(rest) == 1 and lane.first == lane.last and lane.frames != start.frames
        if enters and any(other.node.is_variable for other in graph.diagram.into[link.end] if other != link):
            heights[lane] = DIAMETER + 2 * (_BETWEEN_GLYPHS - _BETWEEN_LANES)
    for link, (_, height) in room.links.items():
        for piece in graph.paths[link]:
            heights[piece] = max(heights[piece], height)
    page_top, *pieces, _ = order
    lowest = [page_top] * len(graph.columns)  # in each column, so far
    spacing: Spacing = {}
    for piece in pieces:
        for above in dict.fromkeys(lowest[piece.first : piece.last + 1]):
            if above is page_top:
                continue
            if above.kind == "top":
                clear = FRAME_MARGIN + title_of(above.frames[-1]).height
            elif above.kind == piece.kind == "vertex":
                clear = _BETWEEN_GLYPHS * spread
            else:
                clear = FRAME_MARGIN if piece.kind == "bottom" else _BETWEEN_LANES * spread
            spacing[above, piece] = clear + (heights[above] + heights[piece]) / 2
        lowest[piece.first : piece.last + 1] = [piece] * (piece.last + 1 - piece.first)
    return spacing


def _level_edges(graph: LayeredGraph) -> tuple[list[Edge], dict[Edge, float]]:
    """The edges that should be level at any price, and all the others; the most important first.

    Each of the others has the most that it may climb and still be made level, as a part of the pitch of the vertices.
    """
    importance = {edge: graph.importance[links[0]] for edge, links in graph.edges.items()}
    arriving = Counter((right, value) for (_, right), value in importance.items())
    leaving = Counter((left, right.first, value) for (left, right), value in importance.items())
    uses = Counter(left for left, _ in graph.edges)
    main_input = {edge.right: edge for edge in reversed(graph.edges)}
    exits, chains, others = [], [], {}
    for edge, value in importance.items():
        left, right = edge
        is_chain = uses[left] == 1 and left in main_input and main_input[right] == edge
        if graph.edges[edge][0].end is None:
            exits.append(edge)
        elif arriving[right, value] > 1 or leaving[left, right.first, value] > 1:
            others[edge] = 0.3  # a vertex stays centred between equals
        elif edge in graph.main_line or (is_chain and (left.kind, left.frames) == (right.kind, right.frames)):
            chains.append(edge)
        else:  # a lane may move to the height of its source, but should not drag its target far
            others[edge] = 0.33 if (left.kind, right.kind) == ("lane", "vertex") else 0.66
    return exits + chains, others


def _pulls(graph: LayeredGraph) -> list[Pull]:
    pulls: list[Pull] = []
    for edge, links in graph.edges.items():
        pulls.append((*edge, 1 if graph.is_short(links[0]) else _LONG_PULL))
    return pulls + [(*sides, _FRAME_PULL) for frame, sides in graph.sides.items() if frame != PAGE]


class _Rows:
    """Pieces, joined into rows that each lie at one height."""

    def __init__(self, order: list[Piece], spacing: Spacing) -> None:
        self.spacing = spacing
        self.row_of = {piece: row for row, piece in enumerate(order)}
        self.members = {row: [piece] for row, piece in enumerate(order)}
        # For each row, all the rows that must lie below it, as the bits of a number.
        self.below = dict.fromkeys(self.members, 0)
        for upper, lower in reversed(spacing):
            self.below[self.row_of[upper]] |= 1 << self.row_of[lower] | self.below[self.row_of[lower]]

    def join(self, edges: Iterable[Edge]) -> None:
        """Make each edge level, unless one of its ends must lie below the other."""
        below = self.below
        for edge in edges:
            gone, kept = sorted(map(self.row_of.__getitem__, edge), key=lambda row: len(self.members[row]))
            if kept == gone or below[kept] >> gone & 1 or below[gone] >> kept & 1:
                continue
            self.row_of.update(dict.fromkeys(self.members[gone], kept))
            self.members[kept] += self.members.pop(gone)
            below[kept] |= below.pop(gone)
            both = 1 << kept | 1 << gone
            all_below = both | below[kept]
            for row, rows in below.items():
                if rows & both:
                    below[row] = rows | all_below

    def settle(self, pulls: list[Pull], guess: dict[Piece, float]) -> dict[Piece, float]:
        """The heights at which the springs are in balance.

        Two rows that are too close get a very stiff spring, as long as their spacing. Solving for the balance changes
        which rows those are, so it is repeated. In optimisation this is called an active set method.
        """
        rows = sorted(self.members, key=lambda row: -self.below[row].bit_count())  # from the top down
        index = {piece: at for at, row in enumerate(rows) for piece in self.members[row]}
        gaps = sorted({(index[upper], index[lower], least) for (upper, lower), least in self.spacing.items()})
        upper, lower, least = _by_column(gaps)
        one, other, pull = _by_column([(index[one], index[other], pull) for one, other, pull in pulls])
        count, ends, other_ends = len(rows), np.concatenate([one, upper]), np.concatenate([other, lower])
        ys = np.array([guess[self.members[row][0]] for row in rows])
        touching = ys[lower] - ys[upper] < least + 0.5
        for _ in range(_MOST_ROUNDS):
            push = _STIFF * touching
            forces = np.bincount(lower, push * least, count) - np.bincount(upper, push * least, count)
            ys = np.linalg.solve(_stiffness(ends, other_ends, np.concatenate([pull, push]), count), forces)
            touching, before = ys[lower] - ys[upper] < least + 1e-7, touching
            if np.array_equal(touching, before):
                break
        # A large graph runs out of rounds. Pushing its rows down mends the spacing; so does up, and so does the mean.
        down, up = ys.tolist(), ys.tolist()
        for above, below, gap in gaps:
            down[below] = max(down[below], down[above] + gap)
        for above, below, gap in reversed(gaps):
            up[above] = min(up[above], up[below] - gap)
        # The odd offset keeps round numbers off the edge of rounding, where machines would differ.
        return {piece: round((down[at] + up[at] - down[0] - up[0]) / 2 + 0.0123, 1) for piece, at in index.items()}


def _by_column(table: list[tuple[int, int, float]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second, third = np.array(table).reshape(-1, 3).T
    return first.astype(int), second.astype(int), third


def _stiffness(ends: np.ndarray, other_ends: np.ndarray, springs: np.ndarray, count: int) -> np.ndarray:
    """The matrix that turns the heights of rows into the forces that hold them there."""
    matrix = np.zeros((count, count))
    np.subtract.at(matrix, (ends, other_ends), springs)
    np.subtract.at(matrix, (other_ends, ends), springs)
    matrix.flat[:: count + 1] += _GRAVITY - matrix.sum(axis=1)
    return matrix
