"""The faces that figures use, and how wide text is in them, with no font library.

Arial, Helvetica and Liberation Sans share their advance widths, as do Times New Roman, Times and Liberation Serif.
Every common platform has one of each, so one table (widths.json, in thousandths of the size) serves them all.
"""

import json
import os
import unicodedata
from functools import cache
from typing import Literal

Face = Literal["sans", "bold", "serif", "italic", "heavy"]

SANS = "Arial, Helvetica, 'Liberation Sans', sans-serif"
SERIF = "'Times New Roman', Times, 'Liberation Serif', STIXGeneral, serif"
ASCENT, DESCENT = 0.91, 0.22

# These come from whichever symbol font the viewer has; the widths are the usual ones, rounded up.
BORROWED = {"∈": 0.8, "ℝ": 0.8, "⋅": 0.33, "∇": 0.72, "⊙": 0.85, "⊤": 0.85, "≪": 1.05, "≫": 1.05}


@cache
def _table(face: Face) -> dict[str, float]:
    with open(os.path.join(os.path.dirname(__file__), "widths.json"), encoding="utf-8") as file:  # pathlib loads slowly
        groups = json.load(file)[face]
    return BORROWED | {character: int(width) / 1000 for width, group in groups.items() for character in group}


def advance(text: str, face: Face) -> float:
    """The width of `text` at size 1. Characters outside the table are overestimated, so that labels keep clear."""
    table = _table(face)
    return sum(table.get(character) or _estimate(character, table) for character in text)


def is_in_every_font(text: str) -> bool:
    """Whether `text` has only the letters and signs that the usual faces hold."""
    return all(character.isascii() or character in _table("sans") for character in set(text))


def _estimate(character: str, table: dict[str, float]) -> float:
    if unicodedata.combining(character) or unicodedata.category(character) == "Cf":
        return 0.0
    unaccented = unicodedata.normalize("NFD", character)[0]
    return table.get(unaccented, 1.3 if unicodedata.category(character) == "So" else 1.05)
