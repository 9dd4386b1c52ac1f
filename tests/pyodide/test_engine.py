"""The engine under Pyodide, where an index has 32 bits and there are no threads. These tests need Node and npm."""

import importlib.metadata
import re
import shutil

import pytest

from tests.pyodide import both_sides
from tests.pyodide.running import ROOT, run_in_pyodide

pytestmark = pytest.mark.browser

PARTS = ["graph", "ops", "autodiff", "runtime", "layers", "train", "network", "loops"]
PARTS += ["io/test_archive.py", "io/test_saving.py"]
PARTS += [f"draw/test_{name}.py" for name in ("neurons", "backpropagation", "any_network", "text", "themes")]
PURE_PYTHON = ["pytest", "pluggy", "iniconfig", "packaging", "pygments", "mpmath", "networkx", "tqdm", "graphviz"]


def test_the_quick_tests_pass(tmp_path):
    for library in PURE_PYTHON:
        files = importlib.metadata.distribution(library)
        for name in {file.parts[0] for file in files.files} - {"..", "__pycache__"}:
            source = files.locate_file(name)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / name)
    options = ["-q", "-rsfE", "--tb=short", "--capture=sys", "--assert=plain", "-p", "tests.pyodide.skipping"]
    options += ["-p", "no:cacheprovider", "-p", "no:faulthandler", *(str(ROOT / "tests" / part) for part in PARTS)]
    printed = run_in_pyodide(f"import pytest; int(pytest.main({options}))", tmp_path)
    print(printed)
    passed, skipped = map(int, re.search(r"(\d+) passed, (\d+) skipped", printed).groups())
    assert skipped < passed / 20


def test_seeds_and_files_mean_the_same_there_as_here(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir()
    there.mkdir()
    both_sides.write(here)
    script = f"""
import numpy
from tests.pyodide import both_sides
assert numpy.intp == numpy.int32
both_sides.write({str(there)!r})
both_sides.check({str(here)!r})
"""
    run_in_pyodide(script, tmp_path)
    both_sides.check(there)
