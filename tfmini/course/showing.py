"""Showing errors and warnings without stopping the notebook, and showing the engine's own source.

Jupyter breaks a long line at any letter, so these break theirs between words.
"""

import ast
import inspect
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any

import tfmini as tf
from tfmini.extras import require

_COLUMNS = 88


@contextmanager
def show_error() -> Iterator[None]:
    """Print the error that a `with` block is meant to make, and carry on."""
    try:
        yield
    except tf.Error as error:
        _print_wrapped(f"{type(error).__name__}: {error}")
    else:
        print("No error this time.")


@contextmanager
def show_warnings() -> Iterator[None]:
    """Print what `fit` warns of in a `with` block, as part of the cell's output."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        _print_wrapped(f"{warning.category.__name__}: {warning.message}")


def _print_wrapped(text: str) -> None:
    for line in text.splitlines():
        print(textwrap.fill(line, _COLUMNS, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False))


@dataclass(frozen=True)
class Listing:
    """Python code, in colour. A line that is too long for the window goes on below, further in."""

    code: str
    heading: str = ""

    def __repr__(self) -> str:
        return f"{self.heading}\n\n{self.code}".lstrip()

    def _repr_html_(self) -> str:
        pygments = require("pygments", "notebooks", "A listing in colour")
        from pygments.formatters import HtmlFormatter
        from pygments.lexers import PythonLexer

        coloured = pygments.highlight(self.code, PythonLexer(), HtmlFormatter(nowrap=True, noclasses=True))
        rows = []
        for line, html in zip(self.code.split("\n"), coloured.split("\n"), strict=False):
            hang = f"{0.6 * (len(line) - len(line.lstrip()) + 6):.1f}em"  # a letter is 0.6 em wide
            rows.append(f'<div style="padding-left:{hang};text-indent:-{hang}">{html or " "}</div>')
        style = "font-family:monospace;white-space:pre-wrap;background-color:#F8F8F8;color:#000;padding:8px"
        return f'<div>{escape(self.heading)}</div><div style="{style}">{"".join(rows)}</div>'


def show_source(*things: Any) -> Listing:
    """The source of functions, classes or ops, from the installed tfmini, or code that is given as text.

    Long docstrings keep their first line.
    """
    objects = [thing.forward if isinstance(thing, tf.Op) else inspect.unwrap(thing) for thing in things]
    modules = ", ".join(dict.fromkeys(one.__module__ for one in objects if not isinstance(one, str)))
    parts = [one if isinstance(one, str) else _shortened(textwrap.dedent(inspect.getsource(one))) for one in objects]
    return Listing("\n\n\n".join(part.strip() for part in parts), modules and f"From {modules}:")


def _shortened(source: str) -> str:
    definition: Any = ast.parse(source).body[0]
    if "\n" in (docstring := ast.get_docstring(definition) or ""):
        whole = ast.get_source_segment(source, definition.body[0]) or ""
        source = source.replace(whole, f'"""{docstring.splitlines()[0]}"""')
    return source
