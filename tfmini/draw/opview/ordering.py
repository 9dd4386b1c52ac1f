"""Layered layout, step 3: one order of all the pieces, from top to bottom, in which few edges cross.

Finding the best order is NP-hard. The search here is called sifting: lift a few pieces out, and put them back where
they cross the least. Its effort is counted in moves and not in seconds, so a graph always gives the same picture.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tfmini.draw.opview.diagram import Scope
from tfmini.draw.opview.layered import PAGE, Edge, LayeredGraph, Piece

# A block moves up and down among the others in its frame. It is a piece, or an inner frame with all that it holds.
Block = Piece | Scope
BlockGroup = tuple[int, ...]  # the numbers of blocks that move together

_CROSSING, _UNTIDY = 100, 1  # what each flaw costs
_SIDE = 0.6  # the weight of a crossing with a frame's top or bottom
_MAIN_LINE = 1.3  # and with the main line, which cannot stay level where something changes sides
_MOST_MOVES, _MOST_RESTARTS = 700, 4
_FEW_MOVES = 300  # after so many, none is spent on tidying or on a restart
_RULES_PER_MOVE = 2000  # a move that weighs so many rules counts as one more
_LARGEST_GROUP = 8


def order_pieces(graph: LayeredGraph) -> list[Piece]:
    """The contents of a frame stay together, between its top and its bottom."""
    numbers = {block: number for number, block in enumerate(_first_order(graph))}
    search, rng = _Search(graph, numbers), random.Random(0)
    best, least = search.heights, search.cost()
    stages = _groups(graph, numbers) if least else []
    for _ in range(1 + _MOST_RESTARTS):
        search.descend(stages)
        if search.cost() < least:
            best, least = search.heights, search.cost()
        if least < _CROSSING or search.moves >= _FEW_MOVES:
            break
        search.restart(best, rng)
    heights = {block: (best.item(number), number) for block, number in numbers.items()}  # no two are equal
    return sorted(graph.pieces, key=lambda piece: [heights[block] for block in _nesting(piece)])


def _first_order(graph: LayeredGraph) -> list[Block]:
    """Each piece beside its main user, with first inputs above second ones. A tree then has no crossings."""
    branches: dict[Piece, list[Edge]] = defaultdict(list)
    roots = dict.fromkeys(piece for piece in graph.pieces if piece.kind in ("vertex", "lane"))
    for edge in graph.edges:
        if edge.left in roots and edge.right.first == edge.left.last + 1:
            del roots[edge.left]
            branches[edge.right].append(edge)
    order: list[Block] = list(roots)
    for piece in sorted(branches, key=lambda piece: -piece.last):
        inputs = [edge.left for edge in sorted(branches[piece], key=graph.position)]
        inputs.insert(inputs.index(branches[piece][0].left), piece)
        at = order.index(piece)
        order[at : at + 1] = inputs
    for frame, inside in graph.contents.items():  # a frame starts from the place of its last vertex
        order.insert(order.index(inside[-1]), frame)
    tops, bottoms = zip(*graph.sides.values(), strict=True)
    return [*tops, *order, *bottoms]


def _nesting(piece: Piece) -> list[Block]:
    return [*piece.frames, piece]


def _siblings(edge: Edge) -> tuple[Block, Block]:
    """The two blocks that an edge joins, in the innermost frame that holds both its ends."""
    left, right = edge
    if left.frames == right.frames:
        return edge
    return next((a, b) for a, b in zip(_nesting(left), _nesting(right), strict=False) if a != b)


def _groups(graph: LayeredGraph, numbers: dict[Block, int]) -> list[list[BlockGroup]]:
    """What to move, in stages: each lane; each block with the few that lead only to it; each vertex or frame."""
    users: dict[Block, list[Block]] = defaultdict(list)
    for left, right in dict.fromkeys(map(_siblings, graph.edges)):
        users[left].append(right)
    feeders: dict[Block, list[Block]] = defaultdict(list)
    for block, (user, *others) in users.items():
        feeders[user] += [] if others else [block]
    lanes: list[BlockGroup] = []
    singles: list[BlockGroup] = []
    trees: list[BlockGroup] = []
    for block in list(numbers)[len(graph.sides) : -len(graph.sides)]:
        (lanes if isinstance(block, Piece) and block.kind == "lane" else singles).append((numbers[block],))
        tree = [block]
        for member in tree:
            tree += [feeder for feeder in feeders[member] if feeder not in tree]
            if len(tree) > _LARGEST_GROUP:
                break
        if 1 < len(tree) <= _LARGEST_GROUP:
            trees.append(tuple(map(numbers.__getitem__, tree)))
    return [lanes, trees, singles]


def _crossing_rules(graph: LayeredGraph, numbers: dict[Block, int]) -> np.ndarray:
    """A rule for each edge with each other edge, lane or side of a frame in its gap. See `_Search` for rules."""
    lines = []  # (left, right, first gap, last gap, weight)
    for edge, links in graph.edges.items():
        arrows = len(links) if edge.left.kind == edge.right.kind == "vertex" else 1  # x * x has two
        weight = arrows * (_MAIN_LINE if edge in graph.main_line else 1)
        lines.append((numbers[edge.left], numbers[edge.right], edge.right.first, edge.right.first, weight))
    for piece in graph.pieces:
        if piece.first < piece.last and piece not in graph.sides[PAGE]:
            weight = 1 if piece.kind == "lane" else _SIDE
            lines.append((numbers[piece], numbers[piece], piece.first + 1, piece.last, weight))
    table = np.array(lines).reshape(-1, 5).T
    (left, right, first, last), weights = table[:4].astype(np.int16), table[4]
    gaps = first[: len(graph.edges), None]
    one, other = np.nonzero(np.triu((first <= gaps) & (gaps <= last), 1))
    costs = (_CROSSING * weights[one] * weights[other]).clip(max=30_000).round().astype(np.int16)
    rules = np.array([left[one], left[other], right[one], right[other], costs])
    return rules[:, (rules[0] != rules[1]) & (rules[2] != rules[3])]  # edges that meet do not cross


def _tidy_rules(graph: LayeredGraph) -> Iterator[tuple[Piece, Piece, Piece, Piece]]:
    """Where two inputs meet, the first should be on top; but a long lane should pass outside a side branch."""
    users: dict[Piece, list[Piece]] = defaultdict(list)
    for left, right in graph.edges:
        users[left].append(right)
    # The inside of a lane is the side on which its source's main user lies.
    inside = {lane: main for main, *others in users.values() for lane in others if lane.first < lane.last}
    inputs: dict[Piece, list[Edge]] = defaultdict(list)
    for edge in sorted(graph.edges, key=graph.position):
        inputs[edge.right].append(edge)
    for first, second in (pair for edges in inputs.values() for pair in pairwise(edges)):
        if first.left in inside and second not in graph.main_line:
            yield first.left, second.left, first.left, inside[first.left]
        elif second.left in inside and first not in graph.main_line:
            yield first.left, second.left, inside[second.left], second.left
        else:
            yield first.left, second.left, *graph.sides[PAGE]


def _is_broken(rules: np.ndarray, heights: np.ndarray) -> np.ndarray:
    a, b, c, d = heights.take(rules)
    return (a < b) != (c < d)


class _Search:
    """A height for each block, and rules to judge them by. Blocks go by number, for NumPy.

    A rule (a, b, c, d) says that a should be above b just when c is above d. Edges a-c and b-d cross if it is broken.
    """

    def __init__(self, graph: LayeredGraph, numbers: dict[Block, int]) -> None:
        self.heights = np.arange(len(numbers), dtype=float)
        self.moves = 0.0
        self.fixed = len(graph.sides)  # so many tops stay first, and so many bottoms last
        tidy = np.array([[*map(numbers.__getitem__, rule), _UNTIDY] for rule in _tidy_rules(graph)], np.int16)
        table = np.hstack([_crossing_rules(graph, numbers), tidy.reshape(-1, 5).T])
        self.rules, self.costs = table[:4], table[4].astype(float)
        # Pieces in different frames are in the order of the outermost frames that part them.
        for depth in range(max(len(piece.frames) for piece in graph.pieces) - 1, 0, -1):
            around = np.arange(len(numbers), dtype=np.int16)
            for piece in (piece for piece in graph.pieces if depth < len(piece.frames)):
                around[numbers[piece]] = numbers[piece.frames[depth]]
            outer = around.take(table[:4])
            self.rules = np.where((outer[::2] != outer[1::2]).repeat(2, axis=0), outer, self.rules)
        # Each rule is filed under each of its four blocks, turned so that this block is its a.
        turned = np.hstack([self.rules[turn,] for turn in ([0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0])])
        by_block = turned[0].argsort(kind="stable")
        self.filed = np.vstack([turned, np.tile(table[4], 4)]).take(by_block, axis=1)
        self.starts = self.filed[0].searchsorted(np.arange(len(numbers) + 1, dtype=np.int16)).tolist()
        self.neighbours: list[list[int]] = [[] for _ in numbers]
        for left, right in map(_siblings, graph.edges):
            self.neighbours[numbers[left]].append(numbers[right])
            self.neighbours[numbers[right]].append(numbers[left])

    def cost(self) -> float:
        return self.costs @ _is_broken(self.rules, self.heights)

    def blame(self) -> np.ndarray:
        """For each block, the cost of the broken rules that it is in."""
        broken = _is_broken(self.rules, self.heights)
        return np.bincount(self.rules[:, broken].ravel(), np.tile(self.costs[broken], 4), len(self.heights))

    def descend(self, stages: list[list[BlockGroup]]) -> None:
        """Sift the groups that break rules, the worst first, until that no longer helps."""
        previous = math.inf
        while (cost := self.cost()) < previous and self.moves < _MOST_MOVES:
            previous = cost
            for groups in stages:
                blame = self.blame().tolist()
                blamed = {group: sum(map(blame.__getitem__, group)) for group in groups}
                for group in sorted(groups, key=blamed.__getitem__, reverse=True):
                    worth_a_move = _UNTIDY if self.moves < _FEW_MOVES else _CROSSING / 2
                    if blamed[group] >= worth_a_move and self.moves < _MOST_MOVES:
                        self.sift(group)

    def restart(self, heights: np.ndarray, rng: random.Random) -> None:
        """Go back to `heights`, with the blocks whose edges cross put anywhere, to leave a local minimum."""
        self.heights = heights.copy()
        crossed = self.blame() >= _CROSSING
        for block in range(self.fixed, len(heights) - self.fixed):
            if crossed[block]:
                self.heights[block] = rng.uniform(self.fixed - 1, len(heights) - self.fixed)

    def sift(self, group: BlockGroup) -> None:
        """Move `group` to its cheapest place; among equal places, to the one nearest its neighbours."""
        heights, count = self.heights, len(self.heights)
        parts = [self.filed[:, self.starts[block] : self.starts[block + 1]] for block in group]
        filed = np.concatenate(parts, axis=1, dtype=np.intp)
        rules, costs = filed[:4], filed[4]
        self.moves += 1 + len(costs) / _RULES_PER_MOVE
        in_group = np.zeros(count, bool)
        in_group.put(group, True)
        moving, at = in_group.take(rules), heights.take(rules)
        b_moves, c_moves, d_moves, at_b, now_c, now_d = moving[1], moving[2], moving[3], at[1], at[2], at[3]
        # As the group sinks past b, each rule breaks or mends. Just then, a c or d that moves alone is level with b.
        at_c = np.where(c_moves > d_moves, at_b, now_c)
        at_d = np.where(d_moves > c_moves, at_b, now_d)
        changes = np.sign(at_d - at_c) * costs * ~b_moves
        order = heights.argsort(kind="stable")
        levels = heights.take(order)
        cost_below = np.bincount(rules[1], changes, count).take(order).cumsum()
        near = [other for block in group for other in self.neighbours[block] if other not in group] or list(group)
        choices = cost_below + abs(levels - sum(map(heights.item, near)) / len(near)) / (2 * count)
        best = choices[self.fixed - 1 : -self.fixed].argmin() + self.fixed - 1
        moved = heights.copy()
        for place, block in enumerate(sorted(group, key=heights.item), 1):
            moved[block] = levels[best] + (levels[best + 1] - levels[best]) * place / (len(group) + 1)
        # A group that was spread out can be better as it was. A rule with two moving blocks is filed twice.
        if len(group) > 1:
            once = costs / moving.sum(axis=0)
            if once @ _is_broken(rules, moved) > once @ _is_broken(rules, heights) + 0.01:
                return
        self.heights = moved
