"""A line of workings, set again to the width of a phone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfmini.draw.player.frame import Frame
from tfmini.draw.scene import Label, Scene
from tfmini.draw.text import Name, typeset

_WIDTH = 31  # in sizes of the text: at 11 pixels, with its margins, that fits a screen of 390
_BREAK = re.compile(r"[{}]| (?:[+=≈]|\\approx) ")


def narrow(label: Label) -> Frame:
    """A part of a frame that holds only this label."""
    parts: list[str] = []
    for line in label.text.lines:
        for source, is_formula in line.pieces:
            parts += _terms(source) if is_formula else [Name(source)]
        parts.append(" ")
    limit = _WIDTH * label.text.size
    text = label.text if label.text.width <= limit else typeset(*parts[:-1], size=label.text.size, wrap=limit)
    return Frame(Scene(str(text), "", [replace(label, text=text)]))


def _terms(formula: str) -> Iterator[str]:
    """The formula in pieces with spaces between, cut before each + and = that is in no braces."""
    depth = start = 0
    formula = formula.replace(" + ", r" + \, ")  # at the start of a piece, + would hug its term as a sign does
    for match in _BREAK.finditer(formula):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if not depth and match[0] != "}":
            yield from (rf"\({formula[start : match.start()]}\)", " ")
            start = match.start()
    yield rf"\({formula[start:]}\)"
