"""Equations and tables as figures, for slides."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from tfmini.draw.scene import TALLEST, Arrow, Bounds, Box, Group, Item, Label, Scene
from tfmini.draw.text import Name, typeset
from tfmini.errors import ArgumentError

_SIZE, _LINE_GAP, _PARAGRAPH_GAP, _COLUMN_GAP = 18, 9, 20, 44
_ROW_HEIGHT, _CELL_MARGIN = 26, 9


@dataclass(frozen=True)
class EquationsView:
    """Lines are aligned at their first &. Many of them go on in a second column."""

    paragraphs: Sequence[Sequence[str]]

    def scene(self, spread: float) -> Scene:
        groups, tops = list[Group](), [0.0]
        for paragraph in self.paragraphs:
            for at, source in enumerate(paragraph, 1):
                groups.append(_line(source, len(groups)))
                tops.append(
                    tops[-1] + groups[-1].bounds.height + (_LINE_GAP if at < len(paragraph) else _PARAGRAPH_GAP)
                )
        is_tall = tops[-1] > max(TALLEST, 1.2 * Group([*groups]).bounds.width)
        split = next(at for at, top in enumerate(tops) if top >= tops[-1] / 2) if is_tall else len(groups)
        starts = [at for at in accumulate(map(len, self.paragraphs)) if 0.3 < tops[at] / tops[-1] < 0.7]
        split = min(starts, key=lambda at: abs(at - split)) if is_tall and starts else split
        for at, group in enumerate(groups):
            group.move(0, tops[at] - tops[split] * (at >= split) - group.bounds.top)
        first, second = Group([*groups[:split]]), Group([*groups[split:]])
        if second.items:
            second.move(first.bounds.right + _COLUMN_GAP - second.bounds.left, 0)
        return Scene("Equations", f"{len(groups)} lines of mathematics.", [*groups])

    def select(self, target: object) -> Iterable[Hashable]:
        return _positions(target, sum(map(len, self.paragraphs)), "a line by its position in `lines`")


def _line(source: str, key: int) -> Group:
    """Its sign is at x = 0, and its baseline at y = 0."""
    left, right = re.split(r"(?<!\\)&", source, maxsplit=1)
    group = Group([])
    for side, tex in ((-1, left), (1, right)):
        if tex.strip():
            text = typeset(f"$${tex.strip()}$$", size=_SIZE)
            y = text.height / 2 - _SIZE * text.lines[0].baseline
            group.items.append(Label(side * (text.width / 2 + 3), y, text))
    group.items.append(Box.unseen(group.bounds, key, frame=True))
    return group


@dataclass(frozen=True)
class TableView:
    """A row of headings, the body, and then `totals` rows."""

    rows: Sequence[Sequence[str]]
    totals: int

    def scene(self, spread: float) -> Scene:
        body = range(1, len(self.rows) - self.totals)
        texts = [[typeset(Name(cell), bold=at not in body) for cell in row] for at, row in enumerate(self.rows)]
        widths = [max(text.width for text in column) + 2 * _CELL_MARGIN for column in zip(*texts, strict=True)]
        *lefts, width = accumulate(widths, initial=0.0)
        items = list[Item]()
        for at, row in enumerate(texts):
            y = float(at * _ROW_HEIGHT)
            if at == 0 or (at in body and at % 2 == 0):
                items.append(Box(width / 2, y, width, _ROW_HEIGHT, "scope" if at else "cell", line=0, corner=0))
            xs = [left + _CELL_MARGIN + text.width / 2 for left, text in zip(lefts, row, strict=True)]
            xs[-1] = width - _CELL_MARGIN - row[-1].width / 2
            items += [Label(x, y, text) for x, text in zip(xs, row, strict=True) if text.width]
            items += [Box.unseen(Bounds.at(width / 2, y, width - 8, _ROW_HEIGHT - 12), at - 1, frame=True)] * (
                at in body
            )
        for y in (_ROW_HEIGHT / 2, (body.stop - 0.5) * _ROW_HEIGHT):
            items.append(Arrow([(0, y), (width, y)], "note", 1, head=0))
        return Scene("A table of layers", f"{len(body)} layers, with their shapes and parameters.", items)

    def select(self, target: object) -> Iterable[Hashable]:
        names = [row[0].partition(" (")[0] for row in self.rows[1 : len(self.rows) - self.totals]]
        targets = [
            names.index(one) if one in names else one for one in (target if isinstance(target, list) else [target])
        ]
        return _positions(targets, len(names), "a layer by its name, or by its position in `rows`")


def _positions(target: object, count: int, what: str) -> list[int]:
    given: Any = target if isinstance(target, list | range) else [target]
    if not given or not all(isinstance(at, int) and -count <= at < count for at in given):
        raise ArgumentError(f"give {what}, from 0 to {count - 1}, or a list of those; not {target!r:.60}")
    return [at % count for at in given]
