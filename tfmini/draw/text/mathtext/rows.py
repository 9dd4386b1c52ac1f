"""Laying formulas out. Lengths are in units of the text's size, and `y` grows downwards from the baseline."""

import unicodedata
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from tfmini.draw.text.fonts import Face, advance, is_borrowed

Stroke = list[tuple[float, float]]
SCRIPT = 0.7
AXIS = -0.27  # the height of a minus sign, on which fractions, matrices and tall brackets are centred
_SHORT, _DESCENDING = set("acegmnopqrsuvwxyzαγεηικμνπρστυχω .,·−=+×"), set("fgjpqyQβγζημξρφχψ,;()[]{}|‖∑∏∫")


class Run(NamedTuple):
    """Characters in one face."""

    text: str
    face: Face
    x: float = 0.0
    y: float = 0.0
    scale: float = 1.0
    colour: str | None = None  # by default, that of the label

    @property
    def end(self) -> float:
        return self.x + advance(self.text, self.face) * self.scale


@dataclass
class Row:
    """Runs along one baseline, with the corners of the rules of fractions, roots, bars and tall brackets."""

    runs: list[Run] = field(default_factory=list)
    rules: list[Stroke] = field(default_factory=list)
    width: float = 0.0
    rule_colours: dict[int, str] = field(default_factory=dict)  # by their places in `rules`
    pen: str | None = None  # the colour of what is added next, unless that has its own

    def write(self, text: str, face: Face) -> "Row":
        """Add `text`. A symbol from another font has a run to itself, so that its true width moves nothing else."""
        last = self.runs[-1] if self.runs and not is_borrowed(self.runs[-1].text + text) else None
        if last and last == Run(last.text, face, last.x, colour=self.pen) and abs(last.end - self.width) < 1e-6:
            self.runs[-1] = last._replace(text=last.text + text)
        elif text:
            self.runs.append(Run(text, face, self.width, colour=self.pen))
        self.width += advance(text, face)
        return self

    def put(self, other: "Row", x: float, y: float = 0.0, scale: float = 1.0) -> "Row":
        for text, face, left, top, size, colour in other.runs:
            self.runs.append(Run(text, face, x + left * scale, y + top * scale, size * scale, colour or self.pen))
        for at, rule in enumerate(other.rules):
            if colour := other.rule_colours.get(at, self.pen):
                self.rule_colours[len(self.rules)] = colour
            self.rules.append([(x + left * scale, y + top * scale) for left, top in rule])
        self.width = max(self.width, x + other.width * scale)
        return self

    def then(self, other: "Row") -> "Row":
        return self.put(other, self.width)

    @property
    def top(self) -> float:
        """About where the ink starts."""
        tops = (run.y - run.scale * (0.46 if _SHORT.issuperset(run.text) else 0.68) for run in self.runs)
        return min([0, *tops, *(y for rule in self.rules for _, y in rule)])

    @property
    def bottom(self) -> float:
        bottoms = (run.y + run.scale * 0.21 * (not _DESCENDING.isdisjoint(run.text)) for run in self.runs)
        return max([0, *bottoms, *(y for rule in self.rules for _, y in rule)])

    @property
    def reach(self) -> float:
        """How far above or below the axis the ink goes."""
        return max(AXIS - self.top, self.bottom - AXIS)


def centred(*parts: tuple[Row, float, float], margin: float = 0.0) -> Row:
    """Each (row, y, scale), one above another."""
    row = Row(width=max(part.width * scale for part, _, scale in parts) + 2 * margin)
    for part, y, scale in parts:
        row.put(part, (row.width - part.width * scale) / 2, y, scale)
    return row


def fraction(over: Row, under: Row, scale: float, bar: bool = True) -> Row:
    above, below = min(-0.55, AXIS - 0.09 - scale * over.bottom), max(0.62, AXIS + 0.12 - scale * under.top)
    row = centred((over, above, scale), (under, below, scale), margin=0.15)
    row.rules += [[(0.05, AXIS), (row.width - 0.05, AXIS)]] * bar
    return row


def with_limits(base: Row, over: Row, under: Row) -> Row:
    above, below = base.top - 0.17 - SCRIPT * over.bottom, base.bottom + 0.17 - SCRIPT * under.top
    return centred((base, 0, 1), (over, above, SCRIPT), (under, below, SCRIPT))


def root(inner: Row, degree: Row) -> Row:
    top, bottom = min(inner.top, -0.6) - 0.14, max(inner.bottom, 0.05)
    x, knee = max(0, 0.5 * degree.width - 0.25), bottom - 0.45
    row = Row().put(degree, 0, knee - 0.15, 0.5).put(inner, x + 0.65)
    row.width += 0.1
    row.rules.append([(x + 0.05, knee + 0.08), (x + 0.18, knee), (x + 0.35, bottom), (x + 0.6, top), (row.width, top)])
    return row


def accented(row: Row, combining: str, spacing: str) -> Row:
    """Fonts draw ŷ better than y under a loose hat, so use the single character where there is one."""
    composed = unicodedata.normalize("NFC", "".join(run.text for run in row.runs) + combining)
    if len(composed) == 1 and row.runs and composed < "\u0180":
        return Row(pen=row.runs[0].colour).write(composed, row.runs[0].face)
    row.runs.append(Run(spacing, "italic", (row.width - advance(spacing, "italic")) / 2, min(0, row.top + 0.46)))
    return row


def arrow(left: float, right: float, y: float, head: float = 0.13) -> list[Stroke]:
    return [[(left, y), (right, y)], [(right - head, y - 0.7 * head), (right, y), (right - head, y + 0.7 * head)]]


def _mirrored(half: Stroke) -> Stroke:
    return half + [(x, -y) for x, y in half[-2::-1]]


def _brace(half: float) -> Stroke:
    upper = [(0.42, -half), (0.3, 0.04 - half), (0.25, 0.18 - half), (0.25, -0.18), (0.2, -0.05), (0.08, 0)]
    return _mirrored(upper)


_PARTNERS = dict(zip(")]}⟩⌋⌉", "([{⟨⌊⌈", strict=True))
BRACKETS = {*_PARTNERS, *_PARTNERS.values(), *"|‖."}


def bracket(sign: str, half: float) -> Row:
    """A bracket that reaches `half` above and below the axis. One that is taller than the font's is drawn."""
    if sign == "." or half <= 0.66:
        return Row().write(sign.strip("."), "serif")
    square = [(0.33, -half), (0.13, -half), (0.13, half), (0.33, half)]
    shapes = {
        "(": [[(0.1 + 0.26 * abs(at / 8) ** 2.4, half * at / 8) for at in range(-8, 9)]],
        "[": [square],
        "⌊": [square[1:]],
        "⌈": [square[:-1]],
        "{": [_brace(half)],
        "⟨": [[(0.36, -half), (0.1, 0), (0.36, half)]],
        "|": [[(0.2, -half), (0.2, half)]],
        "‖": [[(x, -half), (x, half)] for x in (0.13, 0.29)],
    }
    width = 0.5 if sign in "{}" else 0.42
    strokes = shapes[_PARTNERS.get(sign, sign)]
    return Row([], [[(width - x if sign in _PARTNERS else x, AXIS + y) for x, y in one] for one in strokes], width)


def bracketed(opening: str, inner: Row, closing: str, least: float = 0.0) -> Row:
    half = max(least, inner.reach + 0.05) if inner.reach > 0.72 or least else 0
    return bracket(opening, half).then(inner).then(bracket(closing, half))


def braced(inner: Row, above: bool) -> Row:
    """With a level brace under it, or over it."""
    start, way, half = (inner.top, -1, inner.width / 2) if above else (inner.bottom, 1, inner.width / 2)
    inner.rules.append([(half + along, start + way * (0.55 - out)) for out, along in _brace(max(half, 0.36))])
    return inner


def table(lines: list[list[Row]], alignments: str, gaps: tuple[float, ...], leading: float) -> Row:
    """Entries in lines and columns, centred on the axis. `alignments` (l, c or r) and `gaps` repeat across it."""
    baselines, y = [], 0.0
    for line in lines:
        baselines.append(y := y - min(-0.68, *(cell.top for cell in line)))
        y += max(0.21, *(cell.bottom for cell in line)) + leading
    row, x = Row(), 0.0
    for at, column in enumerate(zip_longest(*lines, fillvalue=Row())):
        width, share = max(cell.width for cell in column), "lcr".index(alignments[at % len(alignments)]) / 2
        for cell, baseline in zip(column, baselines, strict=True):
            row.put(cell, x + share * (width - cell.width), baseline - (y - leading) / 2 + AXIS)
        x += width + gaps[at % len(gaps)]
    return row
