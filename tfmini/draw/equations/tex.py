"""Pieces of LaTeX that pdfLaTeX, MathJax and KaTeX all read alike: names, numbers, and where parentheses are needed."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from tfmini.draw.text.mathtext import SYMBOLS

_GREEK = {name: letter for name, letter in SYMBOLS.items() if "GREEK" in unicodedata.name(letter)}
# MathJax reads no escapes inside \text, so these characters are set as mathematics between the pieces of text.
_OUTSIDE_TEXT = (
    {letter: f"{{\\{name}}}" for name, letter in SYMBOLS.items() if not letter.isascii()}
    | {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "<>|"}
    | {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "−": "{-}"}
)
_SPECIAL = re.compile(f"([{re.escape(''.join(_OUTSIDE_TEXT))}])")
_SYMBOL = re.compile(rf"([A-Za-z]|{'|'.join([*_GREEK, *_GREEK.values()])})(_hat)?_?([0-9]*)")
_TALL = re.compile(r"\\(frac|sum|prod|begin)")


class Binding(IntEnum):
    """How tightly a formula holds together."""

    RELATION = 0
    SUM = 1
    PREFIX = 2  # −x, Σx
    PRODUCT = 3
    FRACTION = 4
    POWER = 5
    ATOM = 6


class Math(NamedTuple):
    tex: str
    binding: Binding = Binding.ATOM
    notation: str = ""  # of its outermost op
    operands: Sequence["Math"] = ()


def text(words: str) -> str:
    """`words` as they are, whatever characters they hold."""
    words = "".join(one if one.isprintable() else " " for one in unicodedata.normalize("NFC", words))
    pieces = [piece for part in _SPECIAL.split(words) for piece in re.split("(?<=[-`'!?])(?=[-`'])", part) if piece]
    return "".join(_OUTSIDE_TEXT.get(piece) or rf"\text{{{piece}}}" for piece in pieces) or r"\text{ }"


def symbol(name: str, qualifier: str = "") -> str:
    """W, x1, alpha and y_hat are mathematics; any other name is text. A `qualifier` goes in the subscript."""
    below = [text(qualifier)] if qualifier else []
    if match := _SYMBOL.fullmatch(name):
        letter, hat, digits = match.groups()
        base = rf"\{letter}" if letter in _GREEK else _OUTSIDE_TEXT.get(letter, letter).strip("{}")
        base, below = rf"\hat{{{base}}}" if hat else base, [digits, *below] if digits else below
    else:
        base = f"{{{text(name)}}}" if below else text(name)
    return f"{base}_{{{','.join(below)}}}" if below else base


def number(value: float, digits: int = 6) -> Math:
    if isinstance(value, bool) or math.isnan(value):
        return Math(text("NaN" if value != value else str(value).lower()))
    plain = str(value) if isinstance(value, int) else f"{value + 0.0:.{digits}g}".replace("inf", r"\infty")
    mantissa, _, exponent = plain.partition("e")
    if exponent:
        return Math(rf"{mantissa} \cdot 10^{{{int(exponent)}}}", Binding.PREFIX)
    return Math(plain, Binding.PREFIX if value < 0 else Binding.ATOM)


def matrix(rows: Iterable[Iterable[str]]) -> str:
    return r"\begin{bmatrix} " + r" \\ ".join(" & ".join(row) for row in rows) + r" \end{bmatrix}"


def is_tall(tex: str) -> bool:
    return bool(_TALL.search(tex))


def parenthesised(tex: str) -> str:
    return rf"\left({tex}\right)" if is_tall(tex) else f"({tex})"


def at_step(term: Math, step: str) -> Math:
    """A plain letter takes the step as its subscript, and anything else in square brackets."""
    if re.fullmatch(r"\\?[A-Za-z]+", term.tex):
        return Math(f"{term.tex}_{{{step}}}")
    return filled(f"#1[{step}]", [term])._replace(binding=Binding.ATOM)


def derivative(of: str, by: str) -> Math:
    return Math(rf"\frac{{\partial {of}}}{{\partial {by}}}", Binding.FRACTION)


_RELATION = r"(?:[=<>]|\\(?:leq?|geq?|neq?|land|lor|leftarrow)(?![a-zA-Z]))"
_GROUP = re.compile(r"\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]|\\l(floor|ceil).*?\\r(floor|ceil)|\\?\|[^|]*\|")
_ASSOCIATIVE = {r"#1 \cdot #2", r"#1 \odot #2", r"#1 \, #2"}
_OPENS, _CLOSES = (
    r"(^|[({\[,;|&]|\\l(floor|ceil)|\\\\|\\begin\{\w+\})$",
    r"($|[)}\],;|&]|\\(\||r(floor|ceil)|right|\\|end))",
)


def filled(notation: str, terms: Sequence[Math]) -> Math:
    """An op's notation with its inputs in the places #1, #2, ..., each in parentheses only where it needs them."""
    shown = notation.replace(r"\bmod", r"\mathbin{\text{mod}}")  # MathJax refuses macros in formulas past 5 kB
    if any(is_tall(term.tex) for term in terms) and r"\left" not in notation:
        shown = re.sub(r"\(([^()]*#[^()]*)\)", r"\\left(\1\\right)", shown)

    def fill(slot: re.Match[str]) -> str:
        if not 0 < int(slot[1]) <= len(terms):
            return rf"\{slot[0]}"
        term, before, after = terms[int(slot[1]) - 1], shown[: slot.start()].rstrip(), shown[slot.end() :].lstrip()
        opens = re.search(_OPENS, before) or re.search(f"{_RELATION}$", before)
        # Products of one kind need none on the left, nor on the right if their grouping does not matter.
        chains = term.notation == notation and (opens or notation in _ASSOCIATIVE)
        needed = _needed(before, after)
        fits = term.binding >= needed or (chains and term.binding == Binding.PRODUCT and needed < Binding.ATOM)
        tex = term.tex if fits and (opens or not term.tex.startswith("-")) else parenthesised(term.tex)
        return f" {tex}" if re.search(r"\\[a-zA-Z]+$", shown[: slot.start()]) else tex

    if notation == "#1":
        return terms[0]
    return Math(re.sub(r"(?<!\\)#(\d+)", fill, shown), _binding(notation), notation, terms)


@cache
def _needed(before: str, after: str) -> Binding:
    """How tightly a formula must hold together to stand between these two pieces of a notation."""
    if re.match(r"}?[\^_!'\[]", after):
        return Binding.ATOM
    sides = []
    if not re.search(_OPENS, before):
        is_loose = re.search(rf"(\+|{_RELATION})$", before)
        is_prefix = re.search(r"(-|\\(sum|prod)(_\{.*\})?)$", before)
        sides.append(Binding.SUM if is_loose else Binding.PRODUCT if is_prefix else Binding.FRACTION)
    if not re.match(_CLOSES, after):
        sides.append(Binding.SUM if re.match(rf"[-+]|{_RELATION}", after) else Binding.FRACTION)
    return max(sides, default=Binding.RELATION)


@cache
def _binding(notation: str) -> Binding:
    if notation.startswith(r"\begin{cases}") or r"\bmod" in notation:
        return Binding.RELATION
    outer = re.sub(r"\\(left|right)(?![a-z])", "", notation)
    while (shorter := _GROUP.sub("@", outer)) != outer:
        outer = shorter
    outer = re.sub(r"#\d+", "@", outer).strip()
    if re.search(_RELATION, outer):
        return Binding.RELATION
    if re.search(".[-+]", outer):
        return Binding.SUM
    if re.search(r"^-|\\(sum|prod|lnot)", outer):
        return Binding.PREFIX
    if outer == r"\frac@@":
        return Binding.FRACTION
    if re.fullmatch(r"[@\w]\^[@\w]", outer):
        return Binding.POWER
    is_call = re.fullmatch(r"(\\(?!frac)[a-zA-Z]+@?|\\_|[a-zA-Z])*(_[@\w])?@", outer) and notation[-1] in ")]}|rl"
    return Binding.ATOM if is_call else Binding.PRODUCT
