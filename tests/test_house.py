"""The package's layout: imports run one way, and heavy libraries load only when used."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx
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
    {"train"},
    {"io"},
    {"network", "datasets"},
    {"draw"},
    {"__init__"},
    {"course"},  # it uses tfmini as a student does
    {"v1", "cli", "__main__"},
]
ROW_OF = {name: row for row, names in enumerate(ROWS) for name in names}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imported_modules(tree):
    """The package's modules that a file imports, anywhere in it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in SOURCES)
        elif isinstance(node, ast.ImportFrom) and node.module in SOURCES:
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in SOURCES else node.module


IMPORTS = nx.DiGraph((name, other) for name, tree in SOURCES.items() for other in imported_modules(tree))


def row(module):
    return ROW_OF[[*module.split("."), "__init__"][1]]


def test_each_part_imports_only_from_the_rows_above_it():
    assert [(name, other) for name, other in IMPORTS.edges if row(other) > row(name)] == []


def test_no_files_import_each_other_in_a_circle():
    in_annotations = [("tfmini.graph.node", "tfmini.graph.op"), ("tfmini.graph.graph", "tfmini.graph.node")]
    imports = nx.restricted_view(IMPORTS, [], in_annotations)
    assert [part for part in nx.strongly_connected_components(imports) if len(part) > 1] == []


def test_no_part_tells_ops_apart_by_their_names():
    def is_name_of_op(node):
        owner = node.value if isinstance(node, ast.Attribute) and node.attr in ("key", "name", "family") else None
        return getattr(owner, "attr", getattr(owner, "id", None)) == "op"

    comparisons = [
        f"{name}: {ast.unparse(node)}"
        for name, tree in SOURCES.items()
        for node in ast.walk(tree)
        if (isinstance(node, ast.Match) and is_name_of_op(node.subject))
        or (isinstance(node, ast.Compare) and is_name_of_op(node.left))
    ]
    assert comparisons == []


def test_importing_loads_no_heavy_library():
    code = "import sys, tfmini; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "numpy" in loaded
    assert not loaded & {"networkx", "graphviz", "llvmlite", "matplotlib", "onnx", "tqdm", "tfmini.v1", "tfmini.train"}


@pytest.mark.parametrize("name", [name for name in dir(tf) if not name.startswith("_")])
def test_public_names_have_help(name):
    assert getattr(tf, name).__doc__
