"""A built wheel, and a git URL, each install into an empty environment and run away from the checkout."""

import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
DRAW_ANY_GRAPH = """
import importlib.resources, importlib.util, tfmini as tf
assert (importlib.resources.files(tf) / "py.typed").is_file() and "site-packages" in tf.__file__
assert importlib.util.find_spec("pygraphviz") is None
x = tf.constant(2.0)
assert tf.Session(tier="native").run(x * tf.var(3.0)) == 6
assert "sin" in tf.to_graphviz(tf.sin(x)).source
print(tf.draw.graph(tf.sin(x) * x + x).svg)
"""


@pytest.mark.parametrize(
    ("system", "machine", "python", "wanted"),
    [
        ("linux", "x86_64", "3.11", [">=0.45"]),
        ("linux", "aarch64", "3.15", [">=0.45"]),
        ("darwin", "arm64", "3.13", [">=0.45"]),
        ("win32", "AMD64", "3.12", [">=0.45"]),
        ("darwin", "x86_64", "3.13", ["==0.45.*"]),
        ("darwin", "x86_64", "3.14", []),
        ("win32", "ARM64", "3.11", []),
        ("linux", "armv7l", "3.11", []),
        ("emscripten", "wasm32", "3.13", []),
    ],
)
def test_llvmlite_is_asked_for_only_where_it_has_a_wheel(system, machine, python, wanted):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    place = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    needs = [need for need in map(Requirement, project["dependencies"]) if need.name == "llvmlite"]
    assert [str(need.specifier) for need in needs if need.marker.evaluate(place)] == wanted


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install_and_run(source, tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", **options)
        assert done.returncode == 0, done.stderr
        return done

    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(scripts / "pip", "install", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}")

    bare = {"PATH": str(scripts), "PYTHONUTF8": "1"}  # no system Graphviz
    lecture = run(scripts / "tfmini", "lecture", "out", env=bare)
    assert "4.5398e" in lecture.stdout
    assert (tmp_path / "out" / "index.html").is_file()
    run(scripts / "tfmini", "course", "lessons", env=bare)
    assert {path.name for path in (tmp_path / "lessons").iterdir()} == {
        one.name for one in ROOT.glob("notebooks/*.ipynb")
    }
    assert not list((tmp_path / "env").rglob("tfmini/**/solutions"))
    run(scripts / "tfmini", "playground", "site", env=bare)
    assert (tmp_path / "site" / "playground" / "view.js").is_file()
    drawn = run(scripts / "python", "-c", DRAW_ANY_GRAPH, env=bare)
    assert drawn.stdout.count("<circle") >= 3
    assert drawn.stderr == ""
