"""Sheets and keys on paper: a heading, the figure, and squared paper for the working."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tfmini.draw.figure import Figure
from tfmini.draw.scene import Arrow, Bounds, Item, Label
from tfmini.draw.text import Name, typeset
from tfmini.draw.themes import theme_named
from tfmini.draw.writers.pages import Fit, Page, fitting, within

PAPERS = {"a4": (595, 842), "letter": (612, 792)}  # points
_MARGIN, _HEADING, _SQUARE = 36, 34, 18
_MOST_ZOOM, _LEAST_UPRIGHT_ZOOM = 1.1, 0.7
_LEAST_WORKING = 130  # with less room than this, the working gets a page of its own


class Problem(NamedTuple):
    instructions: str
    questions: Figure
    key: Figure
    answers: dict[str, str]


class Sheet(NamedTuple):
    """One student's homework. Sheets are numbered from 1, and `name` may be empty."""

    number: int
    name: str
    problems: Sequence[Problem]

    @property
    def answers(self) -> dict[str, str]:
        are_several = len(self.problems) > 1
        return {
            f"{at}. " * are_several + name: value
            for at, problem in enumerate(self.problems, 1)
            for name, value in problem.answers.items()
        }


@dataclass(frozen=True)
class Form:
    """What the pages of a set share. The `code` tells which keys go with which sheets."""

    title: str
    paper: tuple[int, int]
    code: str
    seed: int
    sheets: Sequence[Sheet]

    @cached_property
    def _largest(self) -> list[Bounds]:
        """For each exercise, room for any of its figures: all students get the same pages, at the same scale."""
        columns = zip(*([one.questions.scene.page for one in sheet.problems] for sheet in self.sheets), strict=True)
        return [Bounds.around(Bounds(0, 0, page.width, page.height) for page in pages) for pages in columns]

    def pages(self, sheet: Sheet, is_key: bool) -> list[Page]:
        pages = []
        for at, (problem, largest) in enumerate(zip(sheet.problems, self._largest, strict=True), 1):
            upright, turned = (
                Fit.of(largest, _body(size).grown(1)._replace(top=120), _MOST_ZOOM).zoom
                for size in (self.paper, self.paper[::-1])
            )
            size = self.paper[::-1] if upright < _LEAST_UPRIGHT_ZOOM and turned > upright else self.paper
            figure, room = problem.key if is_key else problem.questions, _body(size)
            words = f"{at}. " * (len(sheet.problems) > 1) + problem.instructions
            task = fitting(words, room._replace(bottom=room.top + 160), 11)
            items = [*self._heading(sheet, size, is_key), within(room._replace(bottom=room.top + task.height), task)]
            room = room._replace(top=room.top + task.height + 4)
            zoom = Fit.of(largest, room, _MOST_ZOOM).zoom
            rest = room._replace(top=room.top + zoom * largest.height)
            fit = Fit.of(figure.scene.page, room._replace(bottom=rest.top), zoom)
            theme, bookmark = theme_named(figure.theme), f"Sheet {sheet.number} {sheet.name}".strip()
            pages.append(Page(size, theme, bookmark, items, figure.scene, fit))
            if not is_key and rest.height >= _LEAST_WORKING:
                items += _squares(rest)
            elif not is_key:
                pages.append(Page(size, theme, bookmark, self._heading(sheet, size, is_key) + _squares(_body(size))))
        return pages

    def _heading(self, sheet: Sheet, size: tuple[int, int], is_key: bool) -> list[Item]:
        left, _, right, _ = _body(size)
        top, middle = _MARGIN - 8, right - 250
        number = typeset(f"{'Key to sheet' if is_key else 'Sheet'} {sheet.number}", size=16, bold=True)
        heading, below = Bounds(left, top, right - number.width - 20, top + 26), top + 26 + _HEADING
        line = Bounds(middle + 36, below - 26, right, below - 4)
        origin = typeset(f"Set {self.code}" + f", from seed {self.seed}" * is_key, size=9)
        items: list[Item] = [
            within(heading, fitting(self.title, heading, 16, bold=True)),
            Label(right - number.width / 2, heading.centre[1], number, "mark" if is_key else "note"),
            within(line._replace(left=left), origin),
        ]
        if sheet.name or not is_key:
            items.append(within(line._replace(left=middle), typeset("Name", size=11)))
            items.append(Arrow([(line.left, line.bottom), (right, line.bottom)], "note", 0.6, head=0))
        return [*items, within(line, fitting(Name(sheet.name), line, 12))] if sheet.name else items


def _body(size: tuple[int, int]) -> Bounds:
    return Bounds(_MARGIN, _MARGIN + 22 + _HEADING, size[0] - _MARGIN, size[1] - _MARGIN)


def _squares(room: Bounds) -> list[Item]:
    top = room.top + _SQUARE
    xs = [room.left + at * _SQUARE for at in range(int(room.width // _SQUARE) + 1)]
    ys = [top + at * _SQUARE for at in range(int((room.bottom - top) // _SQUARE) + 1)]
    lines = [[(x, top), (x, ys[-1])] for x in xs] + [[(room.left, y), (xs[-1], y)] for y in ys]
    label = within(room._replace(bottom=top), typeset("Working", size=11))
    return [label, *(Arrow(ends, "note", 0.4, head=0, opacity=0.25) for ends in lines)]
