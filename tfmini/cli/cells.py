"""The gallery's scripts, cell by cell, so that the code shown under a figure is the code that made it.

A script's docstring is its heading. A cell starts at `# %% name: Title`, or at a bare `# %%` if it makes no figure.
As in a notebook, the value of its last line is what it shows.
"""

import ast
import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from tfmini.graph import Graph

SCRIPTS = sorted(Path(__file__).with_name("gallery").glob("*.py"))
_CELL = re.compile(r"^# %%(?: ([\w-]+): (.+))?\n", re.MULTILINE)


class Cell(NamedTuple):
    name: str | None
    title: str | None
    code: str
    printed: str
    result: Any


def heading(script: Path) -> str:
    return (ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))) or script.stem).rstrip(".")


def run_cells(script: Path) -> Iterator[Cell]:
    _, *parts = _CELL.split(script.read_text(encoding="utf-8"))
    namespace: dict[str, Any] = {}
    graph = Graph()
    for name, title, code in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        tree = ast.parse(code)
        last = tree.body.pop() if name else None
        with graph.as_default(), redirect_stdout(io.StringIO()) as printed:
            exec(compile(tree, script.name, "exec"), namespace)
            result = eval(ast.unparse(last), namespace) if last else None
        yield Cell(name, title, code.strip(), printed.getvalue(), result)
