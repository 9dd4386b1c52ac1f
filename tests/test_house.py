"""The package's layout: imports run one way, and heavy libraries load only when used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tfmini as tf

PACKAGE = Path(tf.__file__).parent
ROWS = [
    {"errors"},
    {"extras"},
    {"graph"},
    {"ops"},
    {"arguments", "formula"},
    {"autodiff"},
    {"runtime"},
    {"layers"},
    {"train", "datasets"},
    {"io"},
    {"network"},
    {"draw"},
    {"v1", "cli", "__init__", "__main__"},
]
ROW_OF = {name: row for row, names in enumerate(ROWS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, part, *_ = [*(prefix + alias.name).split("."), "__init__"]
                if top == "tfmini":
                    yield part if part in ROW_OF else "__init__"


def test_each_part_imports_only_from_the_rows_above_it():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
        if ROW_OF[part] > ROW_OF[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert not upward


def test_importing_loads_no_heavy_library():
    code = "import sys, tfmini; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "numpy" in loaded
    assert not loaded & {"networkx", "graphviz", "pygraphviz", "numba", "matplotlib", "onnx", "tqdm", "tfmini.v1"}


@pytest.mark.parametrize("name", [name for name in dir(tf) if not name.startswith("_")])
def test_public_names_have_help(name):
    assert getattr(tf, name).__doc__
