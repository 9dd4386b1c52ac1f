"""The gallery's scripts, cell by cell. Each figure is made by a whole program, which is the code shown under it.

A script's docstring is its heading. A cell starts at `# %% name: Title`, and the value of its last line is its figure.
A bare `# %%` starts a cell of setup. A figure's program is the setup that it needs, and then its own cell.
"""

import ast
import io
import re
from collections.abc import Container, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from tfmini.graph import Graph

SCRIPTS = sorted(Path(__file__).with_name("gallery").glob("*.py"))
_CELL = re.compile(r"^# %%(?: ([\w-]+): (.+))?\n", re.MULTILINE)


class Cell(NamedTuple):
    """A figure; or, without a name, setup that prints something."""

    name: str | None
    title: str | None
    code: str
    printed: str
    result: Any


class _Statement(NamedTuple):
    source: str  # with the comments and blank lines before it
    reads: set[str]
    binds: set[str]
    is_import: bool


def heading(script: Path) -> str:
    return (ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))) or script.stem).rstrip(".")


def run_cells(script: Path, only: Container[str] | None = None) -> Iterator[Cell]:
    _, *parts = _CELL.split(script.read_text(encoding="utf-8"))
    setup: list[_Statement] = []
    for name, title, code in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        own = list(_statements("\n" + code))  # a blank line sets it off from what comes before
        if (name in only) if only is not None else (name or any("print" in one.reads for one in own)):
            yield _run(name, title, [*_needed(setup, own), *own])
        if not name:
            setup += [one for one in own if "print" not in one.reads]


def _statements(code: str) -> Iterator[_Statement]:
    lines, start = code.splitlines(), 0
    for statement in ast.parse(code).body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        reads = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        binds = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if is_import := isinstance(statement, ast.Import | ast.ImportFrom):
            binds = {alias.asname or alias.name for alias in ast.walk(statement) if isinstance(alias, ast.alias)}
        elif isinstance(statement, ast.FunctionDef):
            binds = {statement.name}
        yield _Statement("\n".join(lines[start : statement.end_lineno]), reads, binds, is_import)
        start = statement.end_lineno or start


def _needed(setup: list[_Statement], own: list[_Statement]) -> list[_Statement]:
    """The statements that make what `own` reads, and those that change it: `net.fit(...)` or `net.weights = ...`."""
    modules = {name for one in setup if one.is_import for name in one.binds}
    wanted, needed = set[str](), []
    for one in reversed(own):
        wanted = wanted - one.binds | one.reads
    for one in reversed(setup):
        changed = set(re.findall(r"^(?:\w+ = )?(\w+)\.(?:fit\(|\w+ = )", one.source, re.MULTILINE)) - modules
        if wanted & (one.binds | changed):
            wanted = wanted - one.binds | one.reads
            needed.append(one)
    return needed[::-1]


def _run(name: str | None, title: str | None, statements: list[_Statement]) -> Cell:
    imports = "\n".join(one.source for one in statements if one.is_import).strip()
    *body, last = [one.source for one in statements if not one.is_import]
    namespace: dict[str, Any] = {}
    with Graph().as_default(), redirect_stdout(io.StringIO()) as printed:
        exec("\n".join([imports, *body, "" if name else last]), namespace)
        result = eval(last, namespace) if name else None
    if name and not hasattr(result, "save"):
        imports, last = f"import matplotlib.pyplot as plt\n{imports}", f'{last}\nplt.savefig("{name}.svg")'
    elif name:
        kind, ending = ("player", "html") if hasattr(result, "frames") else ("figure", "svg")
        last = re.sub(r"^(?=\w)", f"{kind} = ", last, count=1, flags=re.MULTILINE) + f'\n{kind}.save("{name}.{ending}")'
    return Cell(name, title, imports + "\n\n" + "\n".join([*body, last]).strip(), printed.getvalue(), result)
