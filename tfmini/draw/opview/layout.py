"""What a layout is given, and what it gives."""

from dataclasses import dataclass, field

from tfmini.draw.opview.diagram import APART, Link, Scope, Vertex
from tfmini.draw.opview.glyphs import Glyph
from tfmini.draw.scene import Bounds, Point
from tfmini.draw.text import Name, Text, shortened, typeset

GAP = 5  # between an arrow's tip and its target
EXIT_LENGTH = 42
FRAME_MARGIN = 12


@dataclass
class Room:
    """The space that labels will need: (width, height) beside links, and a height under every vertex."""

    links: dict[Link, tuple[float, float]] = field(default_factory=dict)
    under: float = 0
    apart: bool = False  # whether links that carry the same value differ, and so cannot share a lane


@dataclass
class Layout:
    """Glyphs in their places. A route of two points is straight; a longer one is cubic Béziers."""

    glyphs: dict[Vertex, Glyph]
    routes: dict[Link, list[Point]]
    frames: dict[Scope, Bounds]


def straight(start: Glyph, end: Glyph, gap: float = GAP) -> list[Point]:
    return [start.towards(end.x, end.y), end.towards(start.x, start.y, gap)]


def exit_route(start: Glyph, length: float = EXIT_LENGTH) -> list[Point]:
    return [(start.bounds.right, start.y), (start.bounds.right + length, start.y)]


def title_of(scope: Scope) -> Text:
    return typeset(Name(scope[0] if scope == APART else shortened(scope[-1], 40)), size=12, bold=True)
