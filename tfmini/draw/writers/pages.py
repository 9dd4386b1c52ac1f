"""Pages that hold several pictures, for slides and sheets of paper."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tfmini.draw.scene import Bounds, Item, Label, Scene
from tfmini.draw.text import Text, typeset
from tfmini.draw.themes import Theme
from tfmini.draw.writers.export import through_typst
from tfmini.draw.writers.svg import Picture, painted, to_svg
from tfmini.errors import ArgumentError

_ROOT = re.compile(r'<svg\b[^>]*?\bviewBox="([^"]*)"[^>]*>')
_MARGIN = 10  # which a scene adds to its canvas
_SMALLEST_TEXT, _MOST_CHARACTERS = 9, 2000


def extent(picture: Picture, theme: Theme) -> Bounds:
    """What a picture covers, in its own units."""
    if isinstance(picture, Scene):
        return picture.page
    root = _ROOT.search(picture(theme))
    assert root is not None
    left, top, width, height = map(float, root[1].split())
    return Bounds(left, top, left + width, top + height)


class Fit(NamedTuple):
    """From a picture's units to a page's: times `zoom`, and then moved."""

    zoom: float = 1
    dx: float = 0
    dy: float = 0

    @classmethod
    def of(cls, bounds: Bounds, room: Bounds, most: float) -> "Fit":
        """`bounds` in the middle of `room`, as large as they can be, up to `most` times their size."""
        zoom = min(room.width / bounds.width, room.height / bounds.height, most)
        return cls(zoom, *(to - zoom * at for at, to in zip(bounds.centre, room.centre, strict=True)))

    def point(self, x: float, y: float) -> tuple[float, float]:
        return self.zoom * x + self.dx, self.zoom * y + self.dy

    def bounds(self, bounds: Bounds) -> Bounds:
        return Bounds(*self.point(*bounds[:2]), *self.point(*bounds[2:]))


UNMOVED = Fit()


@dataclass(frozen=True)
class Page:
    """Some `items` in the page's own units, and a `picture` over them. The `title` is for bookmarks."""

    size: tuple[int, int]
    theme: Theme
    title: str
    items: list[Item]
    picture: Picture | None = None
    fit: Fit = UNMOVED

    @property
    def svg(self) -> str:
        sheet = Scene(self.title, "", self.items, canvas=Bounds(0, 0, *self.size).grown(-_MARGIN))
        svg = to_svg(sheet, self.theme)
        if self.picture is None:
            return svg
        content = painted(self.picture, self.theme).partition(">")[2].rpartition("</svg>")[0]
        zoom, dx, dy = self.fit
        moved = f'<g transform="translate({dx:.3f} {dy:.3f}) scale({zoom:.5f})">\n{content}</g>\n'
        return svg.rpartition("</svg>")[0] + moved + "</svg>\n"


def to_pdf(pages: Sequence[Page], title: str) -> bytes:
    """With a bookmark wherever the title changes."""
    earlier = ["", *(page.title for page in pages)]
    marked = [(page.svg, page.size[0], page.title * (page.title != earlier[at])) for at, page in enumerate(pages)]
    return through_typst(marked, ".pdf", title)[0]


def fitting(words: str, room: Bounds, size: float, bold: bool = False) -> Text:
    """`words` at the largest size, up to `size`, at which they fit."""
    while size >= _SMALLEST_TEXT and len(words) <= _MOST_CHARACTERS:
        text = typeset(words, size=size, bold=bold, wrap=room.width)
        if text.width <= room.width + 1 and text.height <= room.height:
            return text
        size -= 1
    raise ArgumentError(f"{words[:40] + '…'!r} is too long for its place on the page")


def within(room: Bounds, text: Text, align: Literal["left", "centre"] = "left") -> Label:
    """A label halfway down `room`."""
    return Label(room.left + text.width / 2 if align == "left" else room.centre[0], room.centre[1], text, align=align)
