"""One slide of 16:9: a title, a picture, and a caption under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfmini.draw.player.frame import Frame
from tfmini.draw.scene import Bounds, Label, Point
from tfmini.draw.text import Name, typeset
from tfmini.draw.themes import Theme
from tfmini.draw.writers.pages import UNMOVED, Fit, Page, extent, fitting, within
from tfmini.draw.writers.svg import Picture

SIZE = 960, 540  # points, as PowerPoint's own
TITLE, TITLE_SIZE = Bounds(32, 12, 928, 60), 28
HEADLINE, HEADLINE_SIZE = Bounds(80, 150, 880, 360), 40  # of a slide that has nothing else
_ROOM = Bounds(12, 6, 948, 534)
_CAPTION_SIZE, _MOST_CAPTION, _MOST_ZOOM = 16, 76, 2
_SECONDS = 3


class Step(NamedTuple):
    """What goes on one slide. Moved by `shift`, the picture lines up with the others of its build-up."""

    frame: Frame
    title: str = ""
    seconds: float = _SECONDS
    shift: Point = (0, 0)


@dataclass(frozen=True)
class Slide:
    """A slide with no `frame` is a headline."""

    theme: Theme
    title: Label | None
    caption: Label | None = None
    frame: Frame | None = None
    fit: Fit = UNMOVED
    seconds: float = _SECONDS

    @property
    def picture(self) -> Picture | None:
        return self.frame.picture if self.frame else None

    @property
    def page(self) -> Page:
        title = str(self.title.text).replace("\n", " ") if self.title else ""
        return Page(SIZE, self.theme, title, [*filter(None, [self.title, self.caption])], self.picture, self.fit)

    @property
    def description(self) -> str:
        """For the speaker, and for those who cannot see the picture."""
        scene = self.frame and self.frame.scene
        return (self.frame.caption if self.frame else "") or (scene.description if scene else "")


def headline(title: str, theme: Theme) -> Slide:
    return Slide(theme, within(HEADLINE, fitting(title, HEADLINE, HEADLINE_SIZE, bold=True), "centre"))


def build_up(steps: Sequence[Step], with_captions: bool = True) -> list[Slide]:
    """Slides that share one canvas and one scale."""
    captions = [Name(step.frame.caption * with_captions) for step in steps]
    heights = (typeset(words, size=_CAPTION_SIZE, wrap=TITLE.width).height + 14 for words in captions if words)
    strip = TITLE._replace(top=_ROOM.bottom - min(_MOST_CAPTION, max(heights, default=0)), bottom=_ROOM.bottom - 6)
    room = _ROOM._replace(top=TITLE.bottom if any(step.title for step in steps) else _ROOM.top, bottom=strip.top)
    canvas = Bounds.around(Fit(1, *step.shift).bounds(extent(step.frame.picture, step.frame.theme)) for step in steps)
    fit, slides = Fit.of(canvas, room, _MOST_ZOOM), []
    for (frame, words, seconds, shift), said in zip(steps, captions, strict=True):
        title = within(TITLE, fitting(words, TITLE, TITLE_SIZE, bold=True)) if words else None
        text = fitting(said, strip, _CAPTION_SIZE) if said else None
        caption = within(strip._replace(bottom=strip.top + text.height), text, "centre") if text else None
        slides.append(Slide(frame.theme, title, caption, frame, Fit(fit.zoom, *fit.point(*shift)), seconds))
    return slides
