"""Equations as a figure, for slides."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from tfmini.draw.arguments import index
from tfmini.draw.scene import TALLEST, Box, Group, Label, Scene
from tfmini.draw.text import typeset

_SIZE, _LINE_GAP, _PARAGRAPH_GAP, _COLUMN_GAP = 18, 9, 20, 44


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
        return [index("a line's position in `lines`", target, sum(map(len, self.paragraphs)))]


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
