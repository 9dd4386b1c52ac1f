"""A built wheel, and a git URL, each install into an empty environment and run away from the checkout."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DRAW_ANY_GRAPH = """
import importlib.resources, importlib.util, tfmini as tf
assert (importlib.resources.files(tf) / "py.typed").is_file() and "site-packages" in tf.__file__
assert importlib.util.find_spec("pygraphviz") is None
x = tf.constant(2.0)
assert "sin" in tf.to_graphviz(tf.sin(x)).source
print(tf.draw.graph(tf.sin(x) * x + x).svg)
"""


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
    drawn = run(scripts / "python", "-c", DRAW_ANY_GRAPH, env=bare)
    assert drawn.stdout.count("<circle") >= 3
    assert drawn.stderr == ""
