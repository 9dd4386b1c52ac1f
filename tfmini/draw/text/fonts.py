"""The faces that figures use, and how wide text is in them, with no font library.

Arial, Helvetica and Liberation Sans share their advance widths, as do Times New Roman, Times and Liberation Serif.
Every common platform has one of each, so one table (widths.json, in thousandths of the size) serves them all.
A theme's own fonts are measured by Typst, which also sets them in PNG and PDF files.
"""

import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Literal, NamedTuple

from tfmini.errors import ArgumentError
from tfmini.extras import require

Face = Literal["sans", "bold", "serif", "italic", "heavy", "heavy italic"]

SANS = "Arial, Helvetica, 'Liberation Sans', sans-serif"
SERIF = "'Times New Roman', Times, 'Liberation Serif', STIXGeneral, serif"
ASCENT, DESCENT = 0.91, 0.22

# These come from whichever symbol font the viewer has; the widths are the usual ones, rounded up.
_SYMBOLS = {0.33: "⋅", 0.45: "⟨⟩⌊⌋⌈⌉ℓ", 0.52: "‖∥∘∗⋆†∖⋮", 0.72: "∇∀∃∧∨∪∩", 0.8: "∈∉∋ℝ∝⊂⊆⊃⊇≃≅∅∓", 0.85: "⊙⊕⊗⊘⊛⊤⊥"}
_BORROWED = {character: width for width, group in _SYMBOLS.items() for character in group}
_SAMPLE = "the weights of Layer 2, and 0.75"
_MEASURE = b"""
#set text(font: sys.inputs.family, size: 1000pt, weight: sys.inputs.weight, style: sys.inputs.style)
#context [#metadata(sys.inputs.characters.codepoints().map(one => measure(box(one)).width.pt())) <widths>]
"""


class Fonts(NamedTuple):
    """The families of a theme, or None for the usual ones."""

    words: str | None = None
    mathematics: str | None = None

    @property
    def sans(self) -> str:
        return f"'{self.words}', {SANS}" if self.words else SANS

    @property
    def serif(self) -> str:
        return f"'{self.mathematics}', {SERIF}" if self.mathematics else SERIF

    @property
    def shrinkage(self) -> float:
        """The size at which ordinary words take no more room than they do in Arial."""
        usual, own = (sum(map(_table("sans", family).__getitem__, _SAMPLE)) for family in (None, self.words))
        return min(1.0, usual / own)


_current = ContextVar("fonts", default=Fonts())  # noqa: B039 (it is a tuple)


@contextmanager
def measured_in(fonts: Fonts) -> Iterator[None]:
    token = _current.set(fonts)
    try:
        yield
    finally:
        _current.reset(token)


def installed(family: object) -> str:
    """The name of a font on this machine, as the font spells it. Text in any other could not be measured."""
    from difflib import get_close_matches

    typst = require("typst", "export", "A font of your own")
    families = typst.Fonts(include_embedded_fonts=False).families()
    known = {name.lower(): name for name in families if set(name).isdisjoint("'\"<>&\\{}%#")}
    if not isinstance(family, str) or family.lower() not in known:
        nearest = [known[name] for name in get_close_matches(str(family).lower(), known, 5, cutoff=0)]
        raise ArgumentError(f"no font {family!r:.60} is installed on this machine; the nearest names are {nearest}")
    return known[family.lower()]


@cache
def _table(face: Face, family: str | None = None) -> dict[str, float]:
    if family:
        return _measured(face, family)
    with open(os.path.join(os.path.dirname(__file__), "widths.json"), encoding="utf-8") as file:  # pathlib loads slowly
        groups = json.load(file)[face]
    return _BORROWED | {character: int(width) / 1000 for width, group in groups.items() for character in group}


def _measured(face: Face, family: str) -> dict[str, float]:
    characters = "".join(_table(face)).replace(" ", "") + "\N{NO-BREAK SPACE}"
    inputs = {"family": family, "characters": characters, "style": "italic" if "italic" in face else "normal"}
    inputs["weight"] = "bold" if face in ("bold", "heavy", "heavy italic") else "regular"
    found = require("typst", "export", "A font of your own").query(_MEASURE, "<widths>", "value", sys_inputs=inputs)
    widths = [width / 1000 for width in json.loads(found)[0]]
    return dict(zip(characters + " ", [*widths, widths[-1]], strict=True))


def advance(text: str, face: Face) -> float:
    """The width of `text` at size 1. Characters outside the table are overestimated, so that labels keep clear."""
    fonts = _current.get()
    table = _table(face, fonts.words if face in ("sans", "bold") else fonts.mathematics)
    return sum(table.get(character) or _estimate(character, table) for character in text)


def is_borrowed(text: str) -> bool:
    """Whether `text` has a mathematical sign or letter that the usual faces lack."""
    return not text.isascii() and any(
        one in _BORROWED or (_is_symbol(one) and one not in _table("serif")) for one in text
    )


def _is_symbol(character: str) -> bool:
    return "\u2100" <= character < "\u2b00" or "\U0001d400" <= character < "\U0001d800"


def is_in_every_font(text: str) -> bool:
    """Whether `text` has only the letters and signs that the usual faces hold."""
    return all(character.isascii() or character in _table("sans") for character in set(text))


def _estimate(character: str, table: dict[str, float]) -> float:
    if unicodedata.combining(character) or unicodedata.category(character) == "Cf":
        return 0.0
    if _is_symbol(character) and character.isalnum():
        return 0.85 if character.isupper() else 0.58
    unaccented = unicodedata.normalize("NFD", character)[0]
    return table.get(unaccented, 1.3 if unicodedata.category(character) == "So" else 1.05)
