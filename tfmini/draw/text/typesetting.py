"""Measured text: words in sans-serif, with mathematics between dollar signs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from tfmini.draw.text.fonts import ASCENT, DESCENT, Face, Fonts, advance, measured_in
from tfmini.draw.text.mathtext import Row, formula
from tfmini.errors import ArgumentError

_FORMULA = re.compile(
    r"""(?<!\\)(?:
        (?<!\$)\$\$ (?P<display>(?:\\.|[^$\\])+) \$\$(?![\d$])
      | \\\[ (?P<bracketed>.+?) \\\]
      | (?P<environment>\\begin\{(?P<name>[A-Za-z]+\*?)\} .*? \\end\{(?P=name)\})
      | \\\( (?P<inline>.+?) \\\)
        # As in Pandoc, "$5 or $6" is not mathematics: the dollars must hug a formula, and no digit may follow.
      | \$(?!\s) (?P<hugged>(?:\\.|[^$\\\n])+) (?<!\s)\$(?!\d)
        # With spaces inside the dollars, it must hold a command, and must not end where a hugged one starts.
      | (?<!\w)\$(?![\d.,]+\s)(?=[^$]*\\[A-Za-z]) (?P<loose>(?:\\.|[^$\\])+) \$(?![\w\\])
    )""",
    re.DOTALL | re.VERBOSE,
)
_DISPLAYS = ("display", "bracketed", "environment")
# What Python makes of \alpha, \beta, \frac, \right, \theta, \vec and the like, in a string without an r before it.
_SWALLOWED = re.compile(
    "\\$[^$]*?([\a\b\f\v][a-z]+|\r(?:ight|ho)|\t(?:heta|imes|ext|anh|op|ilde|au)|\nabla\\b)[^$]*\\$(?!\\d)"
)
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
        row = _row(pieces, face)
        rules = [y for rule in row.rules for _, y in rule]
        baseline = top + max([ASCENT, *(ASCENT * run.scale - run.y for run in row.runs), *(-y for y in rules)])
        top = baseline + max([DESCENT, *(DESCENT * run.scale + run.y for run in row.runs), *rules])
        top += (leading := _FORMULA_LEADING if any(is_formula for _, is_formula in pieces) else _LEADING)
        lines.append(Line(row, tuple(pieces), baseline))
    return Text(tuple(lines), size, bold, size * max(line.row.width for line in lines), size * (top - leading))


def _row(pieces: Iterable[tuple[str, bool]], face: Face) -> Row:
    row = Row()
    for source, is_formula in pieces:
        row = row.then(formula(source)) if is_formula else row.write(source, face)
    return row


def in_fonts(text: Text, fonts: Fonts) -> Text:
    """`text` set again in a theme's fonts, in the same room: where they are wider than the usual ones, smaller."""
    if fonts == Fonts():
        return text
    with measured_in(fonts):
        rows = [_row(line.pieces, "bold" if text.bold else "sans") for line in text.lines]
    widest = text.size * max(row.width for row in rows)
    has_words = any(not is_formula for line in text.lines for _, is_formula in line.pieces)
    shrink = min(fonts.shrinkage if has_words else 1, text.width / widest if widest else 1)
    # Each line keeps its middle, which is a third of the size above the baseline.
    baselines = [(line.baseline - 0.35) / shrink + 0.35 for line in text.lines]
    lines = (Line(row, line.pieces, y) for row, line, y in zip(rows, text.lines, baselines, strict=True))
    return replace(text, lines=tuple(lines), size=text.size * shrink)


def fitted(*parts: str, diameter: float, size: float, bold: bool = False, wrap: float = float("inf")) -> Text:
    """As `typeset`, at the largest size up to `size` that stays inside a circle."""
    text = typeset(*parts, size=size, bold=bold, wrap=wrap)
    excess = (text.width**2 + (0.6 * text.height) ** 2) ** 0.5 / (diameter - 6)
    return text if excess <= 1 else typeset(*parts, size=int(10 * size / excess) / 10, bold=bold, wrap=wrap / excess)


def _split(parts: tuple[str, ...]) -> list[tuple[str, bool]]:
    pieces = []
    for part in parts:
        if isinstance(part, Name):
            pieces.append((printable(part), False))
            continue
        if command := _SWALLOWED.search(part):
            raise ArgumentError(
                f'Python has read {command[1]!r} as an escape: put an r before the string, as in r"$x$"'
            )
        part, start = printable(part), 0
        for match in _FORMULA.finditer(part):
            source = match[match.lastgroup or 0].replace("\n", " ")
            if match.lastgroup == "loose" and not _is_formula(source):
                continue
            source = rf"\displaystyle {source}" if match.lastgroup in _DISPLAYS else source
            pieces += [(part[start : match.start()].replace("\\$", "$"), False), (source, True)]
            start = match.end()
        pieces.append((part[start:].replace("\\$", "$"), False))
    return pieces


def _is_formula(source: str) -> bool:
    try:
        formula(source)
    except ArgumentError:
        return False
    return True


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
