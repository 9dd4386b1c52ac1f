"""Graphs that run in another direction: laid out to the right with their sizes turned, and then turned themselves."""

from collections.abc import Callable, Iterable

from tfmini.draw.opview.diagram import Vertex
from tfmini.draw.opview.glyphs import Glyph
from tfmini.draw.opview.layout import Layout, Room
from tfmini.draw.scene import Bounds, Box, Point
from tfmini.draw.text import Text

TURNS: dict[str, Callable[[float, float], Point]] = {
    "right": lambda x, y: (x, y),
    "down": lambda x, y: (y, x),
    "up": lambda x, y: (y, -x),
    "left": lambda x, y: (-x, y),
}


def with_turned_boxes(glyphs: dict[Vertex, Glyph], direction: str) -> dict[Vertex, Glyph]:
    for glyph in glyphs.values():
        if isinstance(glyph, Box) and direction in ("down", "up"):
            glyph.width, glyph.height = glyph.height, glyph.width
    return glyphs


def turned_room(room: Room, beside_nodes: Iterable[Text]) -> Room:
    """On an upright arrow, a value and its gradient stand side by side."""
    sides = 2 if room.apart else 1
    links = {link: (height / sides, sides * width) for link, (width, height) in room.links.items()}
    return Room(links, max((text.width + 12 for text in beside_nodes), default=0), room.apart)


def turned(layout: Layout, direction: str) -> Layout:
    turn = TURNS[direction]
    for glyph in layout.glyphs.values():
        glyph.x, glyph.y = turn(glyph.x, glyph.y)
    routes = {link: [turn(*point) for point in route] for link, route in layout.routes.items()}
    frames = {scope: Bounds.of_points([turn(*frame[:2]), turn(*frame[2:])]) for scope, frame in layout.frames.items()}
    return Layout(with_turned_boxes(layout.glyphs, direction), routes, frames)
