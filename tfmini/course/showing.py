"""Showing errors and warnings without stopping the notebook, and showing the engine's own source."""

import ast
import inspect
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tfmini as tf


@contextmanager
def show_error() -> Iterator[None]:
    """Print the error that a `with` block is meant to make, and carry on."""
    try:
        yield
    except tf.Error as error:
        print(f"{type(error).__name__}: {error}")
    else:
        print("No error this time.")


@contextmanager
def show_warnings() -> Iterator[None]:
    """Print what `fit` warns of in a `with` block, as part of the cell's output."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        print(f"{warning.category.__name__}: {warning.message}")


def show_source(*things: Any) -> Any:
    """The source of functions, classes or ops, from the installed tfmini. Long docstrings keep their first line."""
    from IPython.display import Markdown

    objects = [thing.forward if isinstance(thing, tf.Op) else inspect.unwrap(thing) for thing in things]
    modules = ", ".join(dict.fromkeys(f"`{one.__module__}`" for one in objects))
    code = "\n\n\n".join(_shortened(textwrap.dedent(inspect.getsource(one))) for one in objects)
    return Markdown(f"From {modules}:\n\n```python\n{code}\n```")


def _shortened(source: str) -> str:
    definition: Any = ast.parse(source).body[0]
    if "\n" in (docstring := ast.get_docstring(definition) or ""):
        whole = ast.get_source_segment(source, definition.body[0]) or ""
        source = source.replace(whole, f'"""{docstring.splitlines()[0]}"""')
    return source.rstrip()
