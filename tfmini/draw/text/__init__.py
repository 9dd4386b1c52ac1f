"""The words in pictures. In reading order:

wording      how every picture writes numbers, counts, lists, shapes and long names
fonts        how wide a character is
typesetting  measured lines of words and mathematics
mathtext/    the mathematics between dollar signs
"""

from tfmini.draw.text.typesetting import Line, Name, Text, fitted, in_fonts, printable, typeset
from tfmini.draw.text.wording import counted, listed, number, shape_text, shortened, times, with_minus

__all__ = [
    "Line",
    "Name",
    "Text",
    "counted",
    "fitted",
    "in_fonts",
    "listed",
    "number",
    "printable",
    "shape_text",
    "shortened",
    "times",
    "typeset",
    "with_minus",
]
