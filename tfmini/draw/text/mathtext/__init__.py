"""Typesetting of the TeX that lecturers write, as runs of plain text and thin lines.

`tokens` cuts a formula up, `parser` reads it with the names in `symbols`, and `rows` lays it out.
"""

from tfmini.draw.text.mathtext.parser import formula
from tfmini.draw.text.mathtext.rows import Row
from tfmini.draw.text.mathtext.symbols import SYMBOLS

__all__ = ["SYMBOLS", "Row", "formula"]
