"""A summary as a figure, for slides."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from tfmini.draw.arguments import index
from tfmini.draw.scene import Arrow, Bounds, Box, Item, Label, Scene
from tfmini.draw.text import Name, typeset
from tfmini.errors import ArgumentError

_ROW_HEIGHT, _CELL_MARGIN = 26, 9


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
        if isinstance(target, str) and target not in names:
            raise ArgumentError.unknown("layer", target, names)
        return [names.index(target) if isinstance(target, str) else index("a layer's position", target, len(names))]
