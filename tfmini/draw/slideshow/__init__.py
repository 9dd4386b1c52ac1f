"""`draw.slides`: figures, players and plots as a presentation. In reading order:

slide, plots              one slide, and a matplotlib plot as its picture
matching                  which figures form a build-up, and how they line up
files                     PDF, GIF and numbered pictures
powerpoint, shapes, runs  the PowerPoint writer: the presentation, a scene's shapes, and its words
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfmini.arguments import number
from tfmini.draw.figure import Figure
from tfmini.draw.player import Frame, Player
from tfmini.draw.scene import Label, Scene
from tfmini.draw.slideshow.files import ENDINGS, write_slides
from tfmini.draw.slideshow.matching import continues, lined_up
from tfmini.draw.slideshow.plots import plot_frame
from tfmini.draw.slideshow.slide import Slide, Step, build_up, headline
from tfmini.draw.text import Name, typeset
from tfmini.draw.themes import THEMES, Theme, theme_named
from tfmini.errors import ArgumentError
from tfmini.io.atomic import FilePath

Part = list[Step] | str  # a build-up, or a headline


class Entry(NamedTuple):
    """One of the things to show. Those that were given in one inner list have the same object `within`."""

    title: str | None
    shown: Figure | Player | Frame | str
    within: object

    def follows(self, before: "Entry") -> bool:
        """Whether it is the next step of a build-up."""
        if not (isinstance(before.shown, Figure) and isinstance(self.shown, Figure) and before.within is self.within):
            return False
        return self.within is not None or continues(before.shown, self.shown)


def slides(
    items: Any,
    titles: Sequence[str | None] | None = None,
    *,
    title: str | None = None,
    theme: str | Theme | None = None,
    seconds: float | None = None,
) -> "Slides":
    """Slides of 16:9, to `save` as .pptx, .pdf, .html or .gif.

    >>> tf.draw.slides(["Week 4", ("One neuron", figure), ("Backpropagation", player)]).save("week4.pptx")

    items:   figures, players (a slide for each frame), equations, summaries and matplotlib plots; each alone, or
             as (title, item), or in a dict by title. A string alone is a headline. A list inside the list is a
             build-up, as are neighbouring figures of the same thing: one canvas, one scale, and nothing jumps
    titles:  instead of pairs, a title or None for each item. Titles may hold mathematics between dollar signs
    title:   of the file and the web page; by default that of the first slide
    theme:   for all the slides; by default each figure keeps its own
    seconds: for which a GIF or a web page shows each slide; by default 3, or a player's own
    """
    items = _listed(items)
    if titles is not None:
        titles = list(titles) if isinstance(titles, Iterable) and not isinstance(titles, str) else [titles]
        if len(titles) != len(items):
            raise ArgumentError(f"there are {len(items)} items, but {len(titles)} titles; None leaves one out")
        items = [item if words is None else (str(words), item) for words, item in zip(titles, items, strict=True)]
    seconds = None if seconds is None else number("seconds", seconds, below=600, positive=True)
    look = None if theme is None else theme_named(theme)
    parts = [_part(group, look) for group in _build_ups(entry for item in items for entry in _read(item))]
    if not parts:
        raise ArgumentError("slides needs at least one figure, player or plot")
    return Slides(parts, title, look, seconds)


class Slides:
    """A presentation. It shows itself in Jupyter as a player, and `save` writes it."""

    def __init__(self, parts: list[Part], title: str | None, theme: Theme | None, seconds: float | None) -> None:
        themes = (part[0].frame.theme for part in parts if isinstance(part, list))
        self.parts, self.theme, self.seconds = parts, theme or next(themes, THEMES["lecture"]), seconds
        self.slides = self._laid_out(with_captions=True)
        self.title = str(title or next(filter(None, (slide.page.title for slide in self.slides)), "Slides"))

    def save(self, path: FilePath) -> None:
        """Write PowerPoint shapes (.pptx), a page for each slide (.pdf), a player (.html) or an animation (.gif).

        "step.svg" or "step.png" gives a file for each slide: step-01.svg, step-02.svg and so on.
        """
        path = Path(path)
        if path.suffix.lower() == ".html":
            self.steps().save(path)
        elif path.suffix.lower() in ENDINGS:
            write_slides(self.slides, self.title, path)
        else:
            raise ArgumentError(f"slides are saved as {', '.join(ENDINGS)} or .html; not as {path.name!r}")

    def steps(self) -> Player:
        """The slides as a player, which writes their captions itself."""
        frames = map(self._frame, self._laid_out(with_captions=False))
        return Player(frames, self.title, float(np.median([slide.seconds for slide in self.slides])), self.theme)

    def _laid_out(self, with_captions: bool) -> list[Slide]:
        laid = []
        for part in self.parts:
            laid += [headline(part, self.theme)] if isinstance(part, str) else build_up(part, with_captions)
        return [replace(slide, seconds=self.seconds or slide.seconds) for slide in laid]

    def _frame(self, slide: Slide) -> Frame:
        """On a narrow screen, the title and the picture are shown without the slide's margins."""
        whole = Frame(lambda theme: replace(slide.page, theme=theme).svg, theme=slide.theme)
        if slide.frame is None:
            return whole
        parts = [replace(part, theme=slide.theme) for part in slide.frame.parts or [slide.frame]]
        if slide.title:
            pieces = [piece for line in slide.title.text.lines for piece in (*line.pieces, (" ", False))]
            words = (rf"\({source}\)" if is_formula else Name(source) for source, is_formula in pieces)
            heading = Label(0, 0, typeset(*words, size=16, bold=True, wrap=320))
            parts.insert(0, Frame(Scene(slide.page.title, "", [heading]), theme=slide.theme))
        focus = tuple(map(slide.fit.bounds, slide.frame.focus))
        return replace(self._kept(whole), caption=slide.frame.caption, focus=focus, parts=(*map(self._kept, parts),))

    def _kept(self, frame: Frame) -> Frame:
        """A player paints all frames in one theme, but a slide with another keeps it."""
        return frame if frame.theme is self.theme else replace(frame, picture=lambda _: frame.svg)

    def __len__(self) -> int:
        return len(self.slides)

    def _repr_html_(self) -> str:
        return self.steps()._repr_html_()

    def __repr__(self) -> str:
        return f"<Slides: {self.title}, {len(self)} in all>"


def _listed(items: Any) -> list[Any]:
    if isinstance(items, Mapping):
        return [(str(title), item) for title, item in items.items()]
    is_one = isinstance(items, str | np.ndarray) or not isinstance(items, Iterable) or _is_titled(items)
    return [items] if is_one else list(items)


def _is_titled(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and sum(isinstance(one, str) for one in item) == 1


def _read(item: Any, title: str | None = None, within: object = None) -> Iterator[Entry]:
    if _is_titled(item):
        title, item = item if isinstance(item[0], str) else item[::-1]
    if isinstance(item, Figure | Player | Frame) or (isinstance(item, str) and item.strip() and title is None):
        yield Entry(title, item, within)
    elif isinstance(item, list | tuple | Mapping | Iterator):
        own = object()
        yield from (entry for one in _listed(item) for entry in _read(one, title, own))
    elif frame := plot_frame(item):
        yield Entry(title, frame, within)
    elif callable(getattr(type(item), "figure", None)):  # equations, or a summary
        yield Entry(title, item.figure(), within)
    else:
        raise ArgumentError(
            f"a slide shows a figure, a player, a plot, equations or a summary, not {item!r:.60}. "
            "A network has to be drawn first, as by tf.draw.neurons"
        )


def _build_ups(entries: Iterable[Entry]) -> list[list[Entry]]:
    groups: list[list[Entry]] = []
    for entry in entries:
        if groups and entry.follows(groups[-1][-1]):
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return groups


def _part(group: list[Entry], theme: Theme | None) -> Part:
    title, first, _ = group[0]
    if isinstance(first, str):
        return first
    if isinstance(first, Player):
        steps = [Step(frame, Name(first.title) if title is None else title, first.seconds) for frame in first.frames]
    elif isinstance(first, Frame):
        steps = [Step(first, title or "")]
    else:
        figures, steps = [shown for _, shown, _ in group if isinstance(shown, Figure)], []
        for (own, _, _), figure, (scene, shift) in zip(group, figures, lined_up(figures), strict=True):
            title = title if own is None else own  # a build-up keeps its title until it is given another
            steps.append(Step(Frame(scene, theme=theme_named(figure.theme)), title or "", shift=shift))
    return [step._replace(frame=replace(step.frame, theme=theme or step.frame.theme)) for step in steps]
