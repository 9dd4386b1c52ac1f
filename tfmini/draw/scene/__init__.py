"""What a figure is made of. Lengths are points, y grows downwards, and (x, y) is always a centre.

A view builds a `Scene` from the shapes in this file, and a writer turns that into a file. In between come:

placement  labels find clear places
marks      frames, callouts, braces and captions
worksheet  answers become boxes to fill in
raster     arrays become images
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from numpy import ndarray as Array

from tfmini.draw.text import Line, Text, typeset
from tfmini.draw.themes import Scale

Point = tuple[float, float]
Side = Literal["above", "below", "left", "right"]
Dash = tuple[float, float]
DOTTED: Dash = (2.28, 2.28)
DASHED: Dash = (6.84, 2.28)
FLATTEST = 2.5  # a figure for a slide is at most so many times as wide as it is high
WIDEST, TALLEST = 1165, 615  # beyond these, text of 13 points comes out under 14 pixels on a slide
# How much each of a Bézier's four points counts, at five places along it.
_BLENDS = [((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3) for t in (0.2, 0.4, 0.6, 0.8, 1.0)]


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, x: float, y: float, width: float, height: float) -> "Bounds":
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @classmethod
    def around(cls, parts: Iterable["Bounds"]) -> "Bounds":
        lefts, tops, rights, bottoms = zip(*parts, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @classmethod
    def of_points(cls, points: Iterable[Point]) -> "Bounds":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, margin: float) -> "Bounds":
        return Bounds(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def meets(self, other: "Bounds") -> bool:
        return self[0] < other[2] and other[0] < self[2] and self[1] < other[3] and other[1] < self[3]

    def nearest(self, x: float, y: float) -> Point:
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)


@dataclass
class Circle:
    """A round node. `strength` thins its fill; `key` is how marks and arrows refer to it."""

    x: float
    y: float
    radius: float
    role: str
    text: Text | None = None
    key: Hashable = None
    line: float = 2
    dash: Dash | None = None
    strength: float | None = None

    @property
    def bounds(self) -> Bounds:
        return Bounds.at(self.x, self.y, 2 * self.radius, 2 * self.radius)

    def towards(self, x: float, y: float, gap: float = 0) -> Point:
        """The point `gap` outside the rim, on the way from the centre to (x, y)."""
        fraction = (self.radius + gap) / (math.hypot(x - self.x, y - self.y) or 1)
        return self.x + (x - self.x) * fraction, self.y + (y - self.y) * fraction


@dataclass
class Box:
    """A rounded box. Labels keep out of it; if it is a `frame` around other things, only off its outline."""

    x: float
    y: float
    width: float
    height: float
    role: str
    text: Text | None = None
    key: Hashable = None
    line: float = 2
    dash: Dash | None = None
    strength: float | None = None
    corner: float = 8
    frame: bool = False

    @classmethod
    def of(cls, bounds: Bounds, role: str, **look: Any) -> "Box":
        """The box that fills `bounds`."""
        return cls(*bounds.centre, bounds.width, bounds.height, role, **look)

    @classmethod
    def unseen(cls, bounds: Bounds, key: Hashable, frame: bool = False) -> "Box":
        """Something for marks and braces to go around. Its blank text keeps the marks of other things off it."""
        return cls.of(bounds, "note", text=typeset(""), key=key, line=0, frame=frame)

    @property
    def bounds(self) -> Bounds:
        return Bounds.at(self.x, self.y, self.width, self.height)

    def towards(self, x: float, y: float, gap: float = 0) -> Point:
        """The point `gap` outside the outline, on the way from the centre to (x, y)."""
        reach = max(abs(x - self.x) / (self.width / 2 + gap), abs(y - self.y) / (self.height / 2 + gap)) or 1
        return self.x + (x - self.x) / reach, self.y + (y - self.y) / reach


@dataclass
class Polygon:
    """A closed shape, such as a face of a volume. `strength` thins its fill; a `line` of 0 is no outline."""

    points: list[Point]
    role: str
    key: Hashable = None
    line: float = 1
    dash: Dash | None = None
    strength: float | None = None
    opacity: float = 1

    @property
    def bounds(self) -> Bounds:
        return Bounds.of_points(self.points)


@dataclass(eq=False)
class Image:
    """Sharp pixels. `levels` run from 0 to 1: [rows, columns] on the theme's `scale`, or [rows, columns, 3]."""

    x: float
    y: float
    width: float
    height: float
    levels: Array
    scale: Scale = "grey"
    key: Hashable = None

    @property
    def bounds(self) -> Bounds:
        return Bounds.at(self.x, self.y, self.width, self.height)


@dataclass
class Arrow:
    """A line through `points`, or cubic Béziers (3n + 1 points) if `curved`. The tip of the head is the last point.

    `ends` holds the keys of the nodes that it joins, for DOT. `head` is the head's length: None to suit the width.
    """

    points: list[Point]
    role: str = "edge"
    width: float = 2.3
    key: Hashable = None
    ends: tuple[Hashable, Hashable] = (None, None)
    head: float | None = None
    dash: Dash | None = None
    curved: bool = False
    opacity: float = 1

    @property
    def head_length(self) -> float:
        return max(5.0, 3 * self.width) if self.head is None else self.head

    @property
    def bounds(self) -> Bounds:
        return Bounds.of_points(self.path()).grown(max(self.width, self.head_length) / 2)

    @property
    def length(self) -> float:
        return sum(math.dist(a, b) for a, b in pairwise(self.path()))

    def path(self) -> list[Point]:
        """The corners of a polyline that follows the arrow."""
        return _flattened(tuple(self.points)) if self.curved else self.points

    def at(self, fraction: float) -> tuple[Point, Point]:
        """The point `fraction` of the way along, and the unit direction there."""
        steps = [(a, b, math.dist(a, b) or 1e-9) for a, b in pairwise(self.path())]
        left = fraction * sum(length for _, _, length in steps)
        while len(steps) > 1 and left > steps[0][2]:
            left -= steps.pop(0)[2]
        (ax, ay), (bx, by), length = steps[0]
        dx, dy = (bx - ax) / length, (by - ay) / length
        return (ax + dx * left, ay + dy * left), (dx, dy)

    def shaft_and_head(self) -> tuple[list[Point], list[Point]]:
        """The line, cut short so that it does not blunt the tip, and the head's corners (none without a head)."""
        size, (x, y) = self.head_length, self.points[-1]
        before = next((point for point in reversed(self.points) if point != (x, y)), None)
        if not size or before is None:
            return self.points, []
        length = math.dist(before, (x, y))
        dx, dy = (x - before[0]) / length * size, (y - before[1]) / length * size
        head = [(x, y), (x - dx - dy / 2, y - dy + dx / 2), (x - dx + dy / 2, y - dy - dx / 2)]
        return [*self.points[:-1], (x - 0.9 * dx, y - 0.9 * dy)], head


def rounded_route(corners: list[Point], radius: float, head: float = 0) -> list[Point]:
    """Béziers along a line through `corners`, with its turns rounded. The last `head` points of it stay straight."""

    def towards(start: Point, end: Point, length: float) -> Point:
        fraction = length / (math.dist(start, end) or 1)
        return start[0] + (end[0] - start[0]) * fraction, start[1] + (end[1] - start[1]) * fraction

    route = corners[:1]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        bend = min(radius, math.dist(before, corner) / 2, math.dist(corner, after) / 2)
        if after is corners[-1]:
            bend = min(bend, max(0, math.dist(corner, after) - head - 1))
        entry = towards(corner, before, bend)
        route += [route[-1], entry, entry, corner, corner, towards(corner, after, bend)]
    return [*route, route[-1], route[-1], corners[-1]]


@lru_cache(maxsize=2048)
def _flattened(curve: tuple[Point, ...]) -> list[Point]:
    """Five straight steps for each cubic Bézier."""
    path = [curve[0]]
    for start in range(0, len(curve) - 3, 3):
        (ax, ay), (bx, by), (cx, cy), (dx, dy) = curve[start : start + 4]
        path += [(a * ax + b * bx + c * cx + d * dx, a * ay + b * by + c * cy + d * dy) for a, b, c, d in _BLENDS]
    return path


@dataclass
class Label:
    """Free text. `backed` puts the page's colour behind it, for where lines pass.

    A `prompt` (it may be empty) makes it an answer: a worksheet shows the prompt and a box to fill in.
    A table of answers calls it by what it `asks` for.
    """

    x: float
    y: float
    text: Text
    role: str = "note"
    align: Literal["left", "centre"] = "centre"
    backed: bool = False
    prompt: str | None = None
    key: Hashable = None
    asks: str = ""

    @property
    def bounds(self) -> Bounds:
        return Bounds.at(self.x, self.y, self.text.width, self.text.height)

    def lines(self) -> Iterator[tuple[Line, float, float]]:
        """Each line, with the point where its baseline starts."""
        text = self.text
        for line in text.lines:
            width = text.width if self.align == "left" else text.size * line.row.width
            yield line, self.x - width / 2, self.y - text.height / 2 + text.size * line.baseline


@dataclass
class Group:
    """Items that belong together, such as a legend. Drawing programs select them as one."""

    items: list["Item"]
    name: str = ""

    @property
    def bounds(self) -> Bounds:
        return Bounds.around(item.bounds for item in self.items)

    def move(self, dx: float, dy: float) -> None:
        for item in leaves(self.items):
            if isinstance(item, Arrow | Polygon):
                item.points = [(x + dx, y + dy) for x, y in item.points]
            else:
                item.x, item.y = item.x + dx, item.y + dy


Leaf = Circle | Box | Polygon | Image | Arrow | Label
Item = Leaf | Group


def leaves(items: Iterable[Item]) -> Iterator[Leaf]:
    for item in items:
        if isinstance(item, Group):
            yield from leaves(item.items)
        else:
            yield item


@dataclass
class Note:
    """A label that has yet to find its place: the first of `spots` that is clear.

    A line joins it to the shape `leader`, if given. `on_lines` makes it a tag, which sits on a line.
    `prompt`, `key` and `asks` are as for a label.
    """

    text: Text
    spots: Iterable[Point]
    role: str = "note"
    leader: Circle | Box | None = None
    on_lines: bool = False
    align: Literal["left", "centre"] = "centre"
    prompt: str | None = None
    key: Hashable = None
    asks: str = ""


@dataclass
class Scene:
    """A picture, painted in the order of `items`.

    `notes` are placed once the marks are on. `panels` are then set beside the whole, wherever they were built.
    A `canvas` is room that the page takes in even if it is empty, so that the frames of a build-up line up.
    With `suits_slide`, the page of a strip or a tower gets margins that give it the shape of a slide.
    `regions` are frames that appear when marked. `title` and `description` are for screen readers.
    `rows` has the keys in each row of a chain that wraps, since a brace spans one row at a time.
    """

    title: str
    description: str
    items: list[Item] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    panels: list[tuple[Side, Group]] = field(default_factory=list)
    regions: dict[Hashable, Box] = field(default_factory=dict)
    canvas: Bounds | None = None
    suits_slide: bool = False
    rows: list[set[str]] = field(default_factory=list)

    @property
    def bounds(self) -> Bounds:
        return Bounds.around([*(item.bounds for item in self.items), *filter(None, [self.canvas])])

    @property
    def page(self) -> Bounds:
        """The content with a margin, in whole points."""
        page = self.bounds.grown(10)
        if self.suits_slide:
            page = Bounds.at(
                *page.centre, max(page.width, page.height + 2), max(page.height, (page.width + 2) / FLATTEST)
            )
        left, top, right, bottom = page
        return Bounds(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))
