"""A finished picture: mark it, caption it, show it, save it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Protocol, Self

from tfmini.draw.arguments import each_target, one_of
from tfmini.draw.scene import Group, Label, Scene, Side
from tfmini.draw.scene.marks import Mark, MarkStyle, attach_panels
from tfmini.draw.scene.placement import SIDES, place_notes
from tfmini.draw.scene.worksheet import Remarks, SheetKind, blank_answers, highlight_answers, widen_answers
from tfmini.draw.text import Name, Text, typeset
from tfmini.draw.themes import Theme, theme_named
from tfmini.draw.writers.svg import as_image, to_svg
from tfmini.errors import ArgumentError

# Each spread with its cost, in labels that a line runs through: a much larger figure must be much clearer.
_SPREADS = {1.0: 0, 1.25: 0.9, 1.6: 2.5, 2.1: 6, 2.8: 12}
_MANY_LABELS, _MANY_ITEMS = 50, 300  # past these, another attempt is slow, and some label is always crossed


class View(Protocol):
    """One way of picturing a graph."""

    def scene(self, spread: float) -> Scene:
        """A new scene, with the nodes `spread` times as far apart as they usually are."""

    def select(self, target: object) -> Iterable[Hashable]:
        """The keys of the items or regions that a user means by one `target`; an error if there are none."""


@dataclass(frozen=True, repr=False, eq=False)
class Figure:
    """A picture of a graph. It shows itself in Jupyter; `save` writes it to a file and `svg` is its source.

    `mark`, `callout` and `caption` each return a new figure, so they chain, and one figure can start many slides.
    Their text may hold mathematics between dollar signs, as in r"$z = W^T x + b$".
    """

    view: View
    theme: str | Theme = "lecture"
    remarks: Remarks = field(default_factory=Remarks)
    marks: tuple[Mark, ...] = ()
    captions: tuple[tuple[Side, Text], ...] = ()
    sheet: SheetKind | None = None
    spread: float | None = None  # by default the least that suits its labels; the figures of a build-up share one

    def __post_init__(self) -> None:
        theme_named(self.theme)

    def mark(self, target: object, caption: str | None = None, side: Side | None = None) -> Self:
        """Point out `target` in red: nodes get a dotted box, layers a capsule, and edges turn red.

        Each function that draws lists its targets, and a list of them is a group.
        `side` is "above", "below", "left" or "right".
        """
        return self._marked(target, caption, side, "mark")

    def callout(self, target: object, caption: str, side: Side | None = None) -> Self:
        """Write `caption` a little way from `target`, with an arrow that points at it."""
        return self._marked(target, caption, side, "callout")

    def brace(self, target: object, caption: str | None = None, side: Side | None = None) -> Self:
        """Span `target` with a curly brace, with `caption` at its tip: below it, or above if another row is there."""
        return self._marked(target, caption, side, "brace")

    def caption(self, caption: str, side: Side = "below") -> Self:
        """Write `caption` "below", "above", "left" or "right" of the whole figure."""
        one_of("side", side, SIDES)
        text = typeset(str(caption), size=16, wrap=560 if side in ("above", "below") else 240)
        return replace(self, captions=(*self.captions, (side, text)))

    def worksheet(self) -> Self:
        """The same figure with an empty box for each computed value, for students to fill in."""
        return self._as_sheet("questions")

    def answer_key(self) -> Self:
        """The worksheet filled in, with the answers in red."""
        return self._as_sheet("answers")

    def _as_sheet(self, sheet: SheetKind) -> Self:
        if self.remarks.obstacle:
            raise ArgumentError(f"nobody could work this worksheet out: {self.remarks.obstacle}")
        return replace(self, sheet=sheet)

    def _marked(self, target: object, caption: str | None, side: Side | None, style: MarkStyle) -> Self:
        one_of("side", side, (*SIDES, None))
        text = None if caption is None else typeset(str(caption), wrap=230)
        return replace(self, marks=(*self.marks, Mark(self._keys(target), text, side, style)))

    def _keys(self, target: object) -> tuple[Hashable, ...]:
        return tuple(dict.fromkeys(key for one in each_target(target) for key in self.view.select(one)))

    @cached_property
    def layout(self) -> tuple[float, Scene]:
        """A spread and its scene. Nodes move apart until each label has a clear place, or that stops being worth it."""
        tried: list[tuple[float, float, Scene]] = []
        effort = 1.0
        for spread, cost in ({self.spread: 0} if self.spread else _SPREADS).items():
            if any(earlier <= cost * effort for earlier, _, _ in tried):
                break
            scene = self.view.scene(spread)
            for mark in self.marks:
                mark.apply(scene)
            if self.sheet:
                widen_answers(scene)
            effort = max(1, len(scene.notes) / _MANY_LABELS, len(scene.items) / _MANY_ITEMS) ** 3
            tried.append((cost * effort + place_notes(scene), spread, scene))
        _, spread, scene = min(tried, key=lambda attempt: attempt[0])
        return spread, self._finished(scene)

    @property
    def scene(self) -> Scene:
        """The laid-out picture: its circles, boxes, arrows and labels, with their places in points."""
        return self.layout[1]

    def _finished(self, scene: Scene) -> Scene:
        lines = [*self.remarks.givens, *([self.remarks.rule] if self.sheet else self.remarks.footnotes)]
        if any(lines):
            small_print = typeset(Name("\n".join(filter(None, lines))), size=14, wrap=max(480, scene.bounds.width))
            scene.panels.append(("below", Group([Label(0, 0, small_print, "remark")], "remarks")))
        for side, text in self.captions:
            label = Label(0, 0, text, align="centre" if side in ("above", "below") else "left")
            scene.panels.append((side, Group([label], "caption")))
        attach_panels(scene)
        if self.sheet:
            (blank_answers if self.sheet == "questions" else highlight_answers)(scene.items)
        said = [mark.text for mark in self.marks if mark.text] + [text for _, text in self.captions]
        scene.description = " ".join([scene.description, *map(str, said)])
        return scene

    @cached_property
    def svg(self) -> str:
        """The figure as SVG source."""
        return to_svg(self.scene, theme_named(self.theme))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the figure in the format that the ending names: .svg, .png, .pdf, .tex (TikZ) or .dot.

        As .pptx, .html or .gif, it is a show of one slide.
        """
        from tfmini.draw.writers.export import write

        if str(path).lower().endswith((".pptx", ".html", ".gif")):
            from tfmini.draw.player import Frame, Player

            Player([Frame(self.scene)], self.scene.title, theme=self.theme).save(path)
        else:
            write(self.scene, theme_named(self.theme), path)

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return as_image(self.svg, self.scene.title)

    def __repr__(self) -> str:
        return f"<Figure: {self.scene.title}>"
