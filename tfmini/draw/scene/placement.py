"""Finding places for labels where they touch no node and no other label, and if possible no line."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Item, Label, Leaf, Note, Point, Scene, Side, leaves
from tfmini.draw.text import Text

SIDES: tuple[Side, ...] = ("above", "below", "right", "left")
_CELL = 80
_CLEARANCE = 1.0
_SEARCH = 5000  # spots, shared among the labels of a figure
Segment = tuple[Point, Point]
Cell = tuple[int, int]


def beside(bounds: Bounds, text: Text, sides: Sequence[Side] = SIDES, gap: float = 4) -> Iterator[Point]:
    """Spots for `text` around `bounds`: centred on each of `sides`, then slid along them, then a little further out."""
    x, y = bounds.centre
    for further in (0, 10, 22):
        dx, dy = (bounds.width + text.width) / 2 + gap + further, (bounds.height + text.height) / 2 + gap + further
        for slide in (0, 0.35, -0.35, 0.7, -0.7):
            for side in sides:
                sign = -1 if side in ("above", "left") else 1
                yield (x + slide * dx, y + sign * dy) if side in ("above", "below") else (x + sign * dx, y + slide * dy)


def along(
    arrow: Arrow,
    text: Text,
    fractions: Sequence[float] = (0.5, 0.35, 0.65, 0.2, 0.8),
    below: bool = False,
    gap: float = 2,
) -> Iterator[Point]:
    """Spots for `text` next to `arrow`, at `fractions` of its length: above it first, unless `below`."""
    places: dict[float, tuple[Point, Point]] = {}
    for further in (0, 8, 18, 30):
        for sign in (-1, 1) if below else (1, -1):
            for fraction in fractions:
                (x, y), (dx, dy) = places.get(fraction) or places.setdefault(fraction, arrow.at(fraction))
                nx, ny = (dy, -dx) if dx >= 0 else (-dy, dx)
                reach = (abs(nx) * text.width + abs(ny) * text.height + arrow.width) / 2 + gap + further
                yield x + sign * nx * reach, y + sign * ny * reach


def place_notes(scene: Scene) -> int:
    """Turn the scene's notes into labels. Returns a measure of crowding, which is 0 if each found a clear spot."""
    if not scene.notes:
        return 0
    obstacles, crowding = _Obstacles(scene.items), 0
    patience = max(9, _SEARCH // len(scene.notes))
    for note in scene.notes:
        (x, y), trouble, strayed_from = obstacles.choose(note, patience)
        label = Label(x, y, note.text, note.role, note.align, trouble > 0, note.prompt, note.key, note.asks)
        placed: list[Leaf] = [label]
        if note.on_lines:
            placed = [Box(x, y, note.text.width, note.text.height, note.role, note.text, line=1, corner=6)]
        if note.leader:
            placed.append(_leader(label.bounds, note.leader, note.role))
        elif strayed_from:
            placed.append(Arrow([label.bounds.nearest(*strayed_from), strayed_from], note.role, 0.5, head=0))
        for item in placed:
            scene.items.append(item)
            obstacles.add(item)
        crowding += trouble
    scene.notes = []
    return crowding


class _Obstacles:
    """Everything drawn so far, filed by grid cell so that a query looks only nearby."""

    def __init__(self, items: list[Item]) -> None:
        self.solids: dict[Cell, list[tuple[Bounds, Leaf]]] = defaultdict(list)
        self.lines: dict[Cell, dict[Cell, list[tuple[Segment, float]]]] = {}  # by the size of the cells
        for item in leaves(items):
            self.add(item)

    def add(self, item: Leaf) -> None:
        if isinstance(item, Arrow):
            self.add_line(item.path(), item.width)
        elif isinstance(item, Box) and item.frame:
            self.add_line(_outline(item), item.line)
        else:
            bounds = item.bounds
            for cell in _cells(bounds.grown(1)):
                self.solids[cell].append((bounds, item))

    def add_line(self, path: list[Point], width: float) -> None:
        """A long line goes in a grid of longer cells, so that it too lies in only a few."""
        for a, b in pairwise(path):
            left, right = (a[0], b[0]) if a[0] < b[0] else (b[0], a[0])
            top, bottom = (a[1], b[1]) if a[1] < b[1] else (b[1], a[1])
            size = _cell_for(right - left), _cell_for(bottom - top)
            grid = self.lines.get(size) or self.lines.setdefault(size, defaultdict(list))
            for cell in _cells((left, top, right, bottom), size):
                grid[cell].append(((a, b), width / 2))

    def choose(self, note: Note, patience: int) -> tuple[Point, int, Point | None]:
        """A spot, how bad it is, and the spot that was wanted if this one is far from it.

        After `patience` spots, one that a line crosses is good enough.
        """
        width, height = note.text.width + 2 * _CLEARANCE, note.text.height + 2 * _CLEARANCE
        wanted = crossed = None
        for tried, spot in enumerate(note.spots):
            if crossed and tried >= patience:
                break
            wanted = wanted or spot
            bounds = Bounds.at(*spot, width, height)
            if not self.blocked(bounds):
                is_in_view = note.leader is None or self.passable(_leader(bounds, note.leader, note.role))
                if is_in_view and (note.on_lines or not self.crossed(bounds.grown(-_CLEARANCE))):
                    return spot, 0, None
                crossed = crossed or spot
        if crossed:
            return crossed, 1, None
        assert wanted is not None
        spot = next(spot for spot in _spiral(*wanted) if not self.blocked(Bounds.at(*spot, width, height)))
        return spot, 10, wanted

    def blocked(self, bounds: Bounds) -> bool:
        for cell in _cells(bounds):
            for other, item in self.solids.get(cell, ()):
                if not isinstance(item, Circle):
                    if bounds.meets(other):
                        return True
                elif math.dist(bounds.nearest(item.x, item.y), (item.x, item.y)) < item.radius + item.line / 2:
                    return True
        return False

    def passable(self, arrow: Arrow) -> bool:
        return not any(self.blocked(Bounds.at(*arrow.at(step / 16)[0], 4, 4)) for step in range(15))

    def crossed(self, bounds: Bounds) -> bool:
        near = (grid.get(cell, ()) for size, grid in self.lines.items() for cell in _cells(bounds, size))
        return any(cuts(line, reach, bounds) for lines in near for line, reach in lines)


def _leader(label: Bounds, target: Circle | Box, role: str) -> Arrow:
    start = label.grown(3).nearest(target.x, target.y)
    return Arrow([start, target.towards(*start, gap=3)], role, 1.5)


def _cell_for(length: float) -> int:
    size = _CELL
    while length > 4 * size:
        size *= 8
    return size


def _cells(bounds: tuple[float, float, float, float], size: Cell = (_CELL, _CELL)) -> list[Cell]:
    (left, top, right, bottom), (width, height) = bounds, size
    rows = range(int(top // height), int(bottom // height) + 1)
    return [(column, row) for column in range(int(left // width), int(right // width) + 1) for row in rows]


def cuts(line: Segment, reach: float, bounds: Bounds) -> bool:
    """Whether a line of half-width `reach` meets `bounds`: it does unless they are apart along x, y or across it."""
    ((ax, ay), (bx, by)), (left, top, right, bottom) = line, bounds
    if (ax > right + reach and bx > right + reach) or (ax < left - reach and bx < left - reach):
        return False
    if (ay > bottom + reach and by > bottom + reach) or (ay < top - reach and by < top - reach):
        return False
    dx, dy = bx - ax, by - ay
    across = abs(dx * (top + bottom - 2 * ay) - dy * (left + right - 2 * ax))
    return across < abs(dx) * (bottom - top) + abs(dy) * (right - left) + 2 * reach * math.hypot(dx, dy)


def _outline(box: Box) -> list[Point]:
    left, top, right, bottom = box.bounds.grown(-box.corner)
    corners = [(right, bottom), (left, bottom), (left, top), (right, top)]
    path = [
        (x + box.corner * math.cos(angle), y + box.corner * math.sin(angle))
        for quarter, (x, y) in enumerate(corners)
        for angle in ((quarter + step / 2) * math.pi / 2 for step in range(3))
    ]
    return [*path, path[0]]


def _spiral(x: float, y: float) -> Iterator[Point]:
    for ring in count(1):
        for step in range(12):
            yield x + 12 * ring * math.sin(step * math.pi / 6), y - 12 * ring * math.cos(step * math.pi / 6)
