"""Typesetting of the TeX that lecturers write, as runs of plain text and thin lines."""

from tfmini.draw.mathtext.parser import formula
from tfmini.draw.mathtext.rows import Row
from tfmini.draw.mathtext.symbols import SYMBOLS

__all__ = ["SYMBOLS", "Row", "formula"]
