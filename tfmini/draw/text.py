"""Measured text: words in sans-serif, with mathematics between dollar signs."""

import re
from dataclasses import dataclass
from functools import lru_cache

from tfmini.draw.fonts import ASCENT, DESCENT, Face, advance
from tfmini.draw.mathtext import Row, formula

# As in Pandoc, "$5 or $6" is not mathematics: the dollars must hug a formula, and no digit may follow.
_FORMULA = re.compile(r"(?<!\\)\$(?!\s)((?:\\.|[^$\\\n])+)(?<!\s)\$(?!\d)")
_CONTROLS = [*range(10), *range(11, 32), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0xD800, 0xE000), 0xFFFE, 0xFFFF]
_UNPRINTABLE = dict.fromkeys(_CONTROLS, " ")
_LEADING, _FORMULA_LEADING = 0.05, 0.25


class Name(str):
    """Text that is shown exactly as it is, whatever dollar signs and backslashes it holds."""


@dataclass(frozen=True)
class Line:
    """One typeset line. `pieces` is its source, as (text, is it a formula); `baseline` is measured from the top."""

    row: Row
    pieces: tuple[tuple[str, bool], ...]
    baseline: float


@dataclass(frozen=True)
class Text:
    """A block of lines, with its size, width and height in points."""

    lines: tuple[Line, ...]
    size: float
    bold: bool
    width: float
    height: float

    def __str__(self) -> str:
        return "\n".join("".join(run.text for run in line.row.runs) for line in self.lines)


def printable(text: str) -> str:
    """`text` with spaces for the control characters, which XML cannot hold."""
    return text if text.isprintable() else text.translate(_UNPRINTABLE)


@lru_cache(maxsize=4096, typed=True)
def typeset(*parts: str, size: float = 14, bold: bool = False, wrap: float = float("inf")) -> Text:
    """Set `parts` one after another. A `str` may hold `$...$`; a `Name` is literal.

    Lines end at newlines, and between words where they would be wider than `wrap` points.
    """
    face: Face = "bold" if bold else "sans"
    lines, top = [], 0.0
    for pieces in _balanced_lines(_split(parts), face, wrap / size):
        row = Row()
        for source, is_formula in pieces:
            if is_formula:
                row.put(formula(source), row.width)
            else:
                row.write(source, face)
        rules = [y for rule in row.rules for _, y in rule]
        baseline = top + max([ASCENT, *(ASCENT * run.scale - run.y for run in row.runs), *(-y for y in rules)])
        top = baseline + max([DESCENT, *(DESCENT * run.scale + run.y for run in row.runs), *rules])
        top += (leading := _FORMULA_LEADING if any(is_formula for _, is_formula in pieces) else _LEADING)
        lines.append(Line(row, tuple(pieces), baseline))
    return Text(tuple(lines), size, bold, size * max(line.row.width for line in lines), size * (top - leading))


def fitted(*parts: str, diameter: float, size: float, bold: bool = False, wrap: float = float("inf")) -> Text:
    """As `typeset`, at the largest size up to `size` that stays inside a circle."""
    text = typeset(*parts, size=size, bold=bold, wrap=wrap)
    excess = (text.width**2 + (0.6 * text.height) ** 2) ** 0.5 / (diameter - 6)
    return text if excess <= 1 else typeset(*parts, size=int(10 * size / excess) / 10, bold=bold, wrap=wrap / excess)


def number(value: float, digits: int = 3) -> str:
    """A number as a slide shows it: about `digits` significant figures, a true minus, no trailing zeros."""
    whole = 10**digits - 0.5 <= abs(value) < 1e6
    text = f"{value:.0f}" if whole else f"{value + 0.0:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−").replace("inf", "∞").replace("nan", "NaN")


def _split(parts: tuple[str, ...]) -> list[tuple[str, bool]]:
    pieces = []
    for part in parts:
        if isinstance(part, Name):
            pieces.append((printable(part), False))
        else:
            for index, piece in enumerate(_FORMULA.split(printable(part))):
                pieces.append((piece, True) if index % 2 else (piece.replace("\\$", "$"), False))
    return pieces


def _balanced_lines(pieces: list[tuple[str, bool]], face: Face, limit: float) -> list[list[tuple[str, bool]]]:
    """As few lines as `limit` allows, and as short as that many can be, so that no word is left alone."""
    lines = _break_lines(pieces, face, limit)
    if len(lines) > 1 + sum(source.count("\n") for source, _ in pieces):
        for fraction in (0.55, 0.65, 0.75, 0.85):
            if len(narrower := _break_lines(pieces, face, fraction * limit)) == len(lines):
                return narrower
    return lines


def _break_lines(pieces: list[tuple[str, bool]], face: Face, limit: float) -> list[list[tuple[str, bool]]]:
    lines: list[list[tuple[str, bool]]] = [[]]
    used = 0.0
    for source, is_formula in pieces:
        for word in [source] if is_formula else re.findall(r"\n| +|[^ \n]+", source):
            width = formula(word).width if is_formula else advance(word, face)
            after_space = bool(lines[-1]) and lines[-1][-1][0].isspace()
            if word == "\n" or (after_space and not word.isspace() and used + width > limit):
                if after_space:
                    lines[-1].pop()
                lines.append([])
                used = 0.0
            if word != "\n":
                lines[-1].append((word, is_formula))
                used += width
    return lines
