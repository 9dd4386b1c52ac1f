"""Typesetting of the part of TeX that captions need: scripts, Greek, accents, fractions, roots and matrices."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from tfmini.draw.fonts import BORROWED, Face, advance
from tfmini.errors import ArgumentError

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SIGNS = (
    "times cdot approx neq leq geq ll gg in to leftarrow equiv sim pm div odot mid "
    "partial nabla sum prod int infty top ldots vdots prime ell"
)
SYMBOLS = dict(zip(_GREEK.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True)) | dict(
    zip(_SIGNS.split(), "×·≈≠≤≥≪≫∈→←≡~±÷⊙|∂∇∑∏∫∞⊤…⋮′ℓ", strict=True)
)
_SYNONYMS = {"le": "leq", "ge": "geq", "ne": "neq", "rightarrow": "to", "gets": "leftarrow", "dots": "ldots"}
_SYNONYMS |= {"cdots": "ldots", "varepsilon": "epsilon", "varphi": "phi"}
_FUNCTIONS = {"tanh", "exp", "log", "ln", "max", "min", "sin", "cos", "tan", "arg"}
_FACES: dict[str, Face] = {"mathrm": "serif", "operatorname": "serif", "mathit": "italic", "mathbf": "heavy"}
_ACCENTS = {"hat": ("\u0302", "ˆ"), "tilde": ("\u0303", "˜"), "dot": ("\u0307", "˙")}
_SPACES = {",": " ", ";": " ", " ": " ", "quad": "    ", "!": "", "left": "", "right": ""}
_BLACKBOARD = dict(zip("RNZQC", "ℝℕℤℚℂ", strict=True))
_RELATIONS, _OPERATORS = "=<>≈≠≤≥≪≫∈→←≡~", "+−×·±÷⊙"
TOKEN = re.compile(r"\\text\{[^{}]*\}|\\(?:begin|end)\{[a-z]*\}|\\[A-Za-z]+|\\.|\S")
_CELL_ENDS = ("&", "\\\\", r"\end{bmatrix}")
_SCRIPT = 0.7


class Run(NamedTuple):
    """Characters in one face. Lengths are in units of the text's size; `y` grows downwards from the baseline."""

    text: str
    face: Face
    x: float = 0.0
    y: float = 0.0
    scale: float = 1.0

    @property
    def end(self) -> float:
        return self.x + advance(self.text, self.face) * self.scale


@dataclass
class Row:
    """Runs along one baseline, with the corners of the rules of fractions, roots, bars and matrices."""

    runs: list[Run] = field(default_factory=list)
    rules: list[list[tuple[float, float]]] = field(default_factory=list)
    width: float = 0.0

    def write(self, text: str, face: Face) -> "Row":
        """Add `text`. A symbol from another font ends its run, so that its true width moves nothing after it."""
        last = self.runs[-1] if self.runs and self.runs[-1].text.rstrip()[-1:] not in BORROWED else None
        if last and (last.face, last.y, last.scale) == (face, 0, 1) and abs(last.end - self.width) < 1e-6:
            self.runs[-1] = last._replace(text=last.text + text)
        elif text:
            self.runs.append(Run(text, face, self.width))
        self.width += advance(text, face)
        return self

    def put(self, other: "Row", x: float, y: float = 0.0, scale: float = 1.0) -> None:
        self.runs += [Run(r.text, r.face, x + r.x * scale, y + r.y * scale, r.scale * scale) for r in other.runs]
        self.rules += [[(x + left * scale, y + top * scale) for left, top in rule] for rule in other.rules]
        self.width = max(self.width, x + other.width * scale)


def formula(source: str) -> Row:
    """Typeset `source`, the text between two dollar signs."""
    return _Parser(source).row(None, spaced=True, closed=False)


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = TOKEN.findall(source)[::-1]

    def error(self, problem: str) -> Exception:
        return ArgumentError(f"cannot typeset ${self.source}$: {problem}. Write \\$ for a dollar sign.")

    def until(self, ends: tuple[str, ...], face: Face | None, spaced: bool) -> Row:
        row = Row()
        while self.tokens and self.tokens[-1] not in ends:
            if self.tokens[-1] in "^_":
                self.scripts(row, face)
            else:
                self.atom(row, face, spaced)
        return row

    def row(self, face: Face | None, spaced: bool, closed: bool) -> Row:
        row = self.until(("}",), face, spaced)
        if closed != bool(self.tokens):
            raise self.error("its braces do not match")
        del self.tokens[-1:]
        return row

    def argument(self, face: Face | None, spaced: bool = False) -> Row:
        if not self.tokens or self.tokens[-1] in "}^_":
            raise self.error("an argument is missing")
        if self.tokens[-1][1:] in {*_FUNCTIONS, *_ACCENTS, *_SPACES, "sqrt", "bar", "overline"}:
            raise self.error(f"{self.tokens[-1]} needs braces around it here, as in LaTeX")
        row = Row()
        self.atom(row, face, spaced)
        return row

    def scripts(self, row: Row, face: Face | None) -> None:
        """A subscript and a superscript start at the same x, one above the other."""
        found: dict[str, Row] = {}
        while self.tokens and self.tokens[-1] in "^_":
            sign = self.tokens.pop()
            if sign in found:
                raise self.error(f"two {sign} in a row need braces")
            found[sign] = self.argument(face)
        x, slanted = row.width, bool(row.runs) and row.runs[-1].face == "italic"
        if "_" in found:
            row.put(found["_"], x, 0.3 if "^" in found else 0.2, _SCRIPT)
        if "^" in found:
            row.put(found["^"], x + 0.09 * slanted, -0.42, _SCRIPT)

    def atom(self, row: Row, face: Face | None, spaced: bool) -> None:
        token = self.tokens.pop()
        name = _SYNONYMS.get(token[1:], token[1:])
        if token == "{":
            row.put(self.row(face, spaced, closed=True), row.width)
        elif token in "%#&\\":
            raise self.error(f"{token} needs a backslash before it" if token != "\\" else "it ends in a backslash")
        elif not name:
            _character(row, {"-": "−", "'": "′", "~": " "}.get(token, token), face, spaced)
        elif name in SYMBOLS or name in "{}_%#&$":
            _character(row, SYMBOLS.get(name, name), face, spaced)
        elif name in _FUNCTIONS:
            before = " " * (bool(row.runs) and row.runs[-1].text[-1].isalnum())
            after = " " * (bool(self.tokens) and self.tokens[-1] not in ("(", "_", "^", "'", "}", r"\left"))
            row.write(before + name + after, "serif")
        elif name in _SPACES:
            row.write(_SPACES[name], "serif")
        elif name.startswith("text{"):
            row.write(re.sub(r"\\(.)", r"\1", name[5:-1]), "serif")
        else:
            row.put(self.construct(name, face, spaced), row.width)

    def cells(self, face: Face | None) -> list[list[Row]]:
        """The entries of a matrix, line by line."""
        lines: list[list[Row]] = [[]]
        while True:
            lines[-1].append(self.until(_CELL_ENDS, face, spaced=True))
            if not self.tokens:
                raise self.error(r"\end{bmatrix} is missing")
            if (token := self.tokens.pop()) == _CELL_ENDS[-1]:
                return lines
            lines += [[]] if token != "&" else []

    def construct(self, name: str, face: Face | None, spaced: bool) -> Row:
        """A command that takes arguments."""
        row = Row()
        if name in _FACES:
            return self.argument(_FACES[name], spaced)
        if name == "mathbb":
            letters = "".join(run.text for run in self.argument(face).runs)
            return row.write("".join(_BLACKBOARD.get(letter, letter) for letter in letters), "serif")
        if name in _ACCENTS:
            return _accented(self.argument(face), *_ACCENTS[name])
        if name == "frac":
            over, under = self.argument(face, spaced), self.argument(face, spaced)
            length = 0.85 * max(over.width, under.width) + 0.2
            for part, y in ((over, -0.55), (under, 0.62)):
                row.put(part, 0.05 + (length - 0.85 * part.width) / 2, y, 0.85)
            return Row(row.runs, [*row.rules, [(0.05, -0.27), (0.05 + length, -0.27)]], length + 0.1)
        if name in ("sqrt", "bar", "overline"):
            inner = self.argument(face, spaced)
            x = row.write("√" * (name == "sqrt"), "serif").width
            row.put(inner, x)
            left, top = (x, -0.89) if x else (0.08, -0.6 - _tall(inner))
            row.rules.append([(left, top), (left + inner.width, top)])
            return row
        if name == "begin{bmatrix}":
            return _matrix(self.cells(face))
        raise self.error(f"\\{name} is not among the commands that figures know")


def _character(row: Row, character: str, face: Face | None, spaced: bool) -> None:
    before = row.runs[-1].text.rstrip()[-1:] if row.runs else ""
    binary = character in _OPERATORS and before not in ("", *_RELATIONS, *_OPERATORS, *"([,")
    if spaced and (character in _RELATIONS or binary):
        row.write(" " * bool(row.runs and not row.runs[-1].text.endswith(" ")) + character + " ", "serif")
    elif character.isalpha() and not "Α" <= character <= "Ω" and character not in _BLACKBOARD.values():
        row.write(character, face or "italic")
    else:
        row.write(character + " " * (spaced and character in ",;:"), "heavy" if face == "heavy" else "serif")


def _matrix(lines: list[list[Row]]) -> Row:
    pitch = 1.5 if any(run.y < 0 for line in lines for cell in line for run in cell.runs) else 1.15
    row, x, half = Row(), 0.35, pitch * len(lines) / 2
    for column in zip_longest(*lines, fillvalue=Row()):
        width = max(cell.width for cell in column)
        for at, cell in enumerate(column):
            row.put(cell, x + (width - cell.width) / 2, pitch * (at + 0.5) - half)
        x += width + 0.7
    top, bottom, right = -half - 0.27, half - 0.27, x - 0.45
    for side, end in ((0.1, 0.3), (right, right - 0.2)):
        row.rules.append([(end, top), (side, top), (side, bottom), (end, bottom)])
    row.width = right + 0.15
    return row


def _tall(row: Row) -> float:
    """How much higher than over an x an accent must sit."""
    return (
        0.0 if all(character in "acegmnopqrsuvwxyzαγεημπρστω" for run in row.runs for character in run.text) else 0.22
    )


def _accented(row: Row, combining: str, spacing: str) -> Row:
    """Fonts draw ŷ better than y under a loose hat, so use the single character where there is one."""
    composed = unicodedata.normalize("NFC", "".join(run.text for run in row.runs) + combining)
    if len(composed) == 1 and row.runs and composed < "\u0180":
        return Row().write(composed, row.runs[0].face)
    row.runs.append(Run(spacing, "italic", (row.width - advance(spacing, "italic")) / 2, -_tall(row)))
    return row
