"""`tfmini run`, in processes of its own."""

import json
import os
import subprocess
import sys

import pytest

MAIN = "import sys; from tfmini.cli import main; sys.exit(main())"
MODEL = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
W = tf.Variable(tf.truncated_normal([2, 3]), name="Hidden")
y = tf.layers.dense(tf.sigmoid(tf.matmul(x, W)), 1, kernel_initializer=tf.constant_initializer(0.75))
train = tf.train.AdamOptimizer().minimize(tf.reduce_mean(y, name="Cost"))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(600):
        tf.argmax(y)
tf.reset_default_graph()
"""


@pytest.fixture
def run(tmp_path):
    def run(name, text, *arguments, before=()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        command = [sys.executable, "-c", MAIN, "run", *before, name, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def notebook(*sources):
    code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{"cell_type": "markdown", "metadata": {}, "source": "# Title"}, *({**code, "source": s} for s in sources)]
    return json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells})


def test_imports_arguments_flags_and_exit_status(run, tmp_path, digits):
    (tmp_path / "course").mkdir()
    (tmp_path / "course" / "sibling.py").write_text("import tensorflow.compat.v1 as tf\nseven = tf.constant(7)")
    program = """
import os, sys, sibling, tensorflow as tf
from tensorflow.python.framework import ops
from tensorflow.examples.tutorials.mnist import input_data
from tensorflow.contrib.layers import fully_connected
tf.app.flags.DEFINE_integer("steps", 1, "100% of them")
tf.app.flags.DEFINE_bool("loud", True, "")
tf.app.flags.DEFINE_float("rate", 2, "")
FLAGS = tf.app.flags.FLAGS
def main(rest):
    print(sys.argv[0], os.path.isabs(__file__), rest[1:], FLAGS.steps, FLAGS.loud, FLAGS.rate)
    print(tf.Session().run(sibling.seven), input_data.read_data_sets("digits", validation_size=5).train.num_examples)
    ops.reset_default_graph()
    print(tf.get_default_graph().get_operations())
    return 3
if __name__ == "__main__":
    tf.app.run()
"""
    result = run("course/main.py", program, "--steps", "5", "--noloud", "extra")
    assert result.stdout.splitlines() == ["course/main.py True ['extra'] 5 False 2.0", "7 25", "[]"], result.stderr
    assert result.returncode == 3


def test_parts_load_on_first_use_however_they_are_reached(run):
    program = """
import builtins, sys, tensorflow as tf
print([name for name in ("tfmini.cli.draw", "tfmini.io.foreign", "tfmini.v1.image") if name in sys.modules])
import tensorflow.compat.v1 as old, tensorflow.io
from tensorflow import *
builtins.print(old.layers.dense is layers.dense, tf.io.gfile is gfile, {"data", "gfile"} <= {*dir(tf)})
"""
    result = run("p.py", program)
    assert result.stdout == "[]\nTrue True True\n", result.stderr


USES_OF_IMPORTS = [
    "from tensorflow.contrib import factorization; factorization.KMeans(3)",
    "from tensorflow.keras.layers import Dense; Dense(3)",
]


def test_what_is_imported_and_never_used_does_no_harm(run):
    program = """
from tensorflow.contrib import rnn, layers
from tensorflow.python import debug
from tensorflow.keras.layers import Dense
import tensorflow.contrib.eager as tfe
print(layers.fully_connected.__name__)
class Mine(Dense): pass
"""
    result = run("p.py", program)
    assert result.stdout == "fully_connected\n" and result.stderr.startswith("p.py, line 7: ")


@pytest.mark.parametrize("line", ["tf.FIFOQueue(1, 2)", *USES_OF_IMPORTS])
def test_a_name_out_of_scope_is_one_line(run, line):
    result = run("p.py", f"import tensorflow as tf\n{line}")
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert result.stderr.startswith("p.py, line 2: ") and "out of scope" in result.stderr


def test_a_traceback_shows_the_program_alone(run):
    result = run("p.py", "import tensorflow as tf\ndef f():\n    tf.matmul([[1.0]], [[1.0], [2.0]])\nf()")
    frames = [line for line in result.stderr.splitlines() if line.startswith("  File")]
    assert result.returncode == 1 and len(frames) == 2 and all("p.py" in frame for frame in frames)


def test_draw_shows_the_model_without_its_machinery(run, tmp_path):
    assert run("p.py", MODEL, before=["--draw", "out"]).returncode == 0
    assert sorted(os.listdir(tmp_path / "out")) == ["p-neurons.svg", "p.svg"]
    svg = (tmp_path / "out" / "p.svg").read_text("utf-8")
    assert all(name in svg for name in ("Inputs", "Hidden", "Cost"))
    assert not any(name in svg for name in ("Adam", "gradients", "truncated", "assign"))
    assert "0.75" in (tmp_path / "out" / "p-neurons.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (
            "w = tf.Variable(tf.zeros([3, 3, 1, 4]))\n"
            "h = tf.nn.relu(tf.nn.conv2d(x[..., None], w, [1, 1, 1, 1], 'SAME') + tf.Variable(tf.zeros(4)))\n"
            "h = tf.contrib.slim.batch_norm(tf.nn.max_pool(h, 2, 2, 'VALID'), updates_collections=None)",
            ["Conv2D", "4 filters 3 × 3", "40 params", "MaxPool2D", "BatchNorm", "3 × 3 × 4"],
        ),
        (
            "cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.LSTMCell(5) for _ in range(2)])\n"
            "h = tf.nn.static_rnn(cell, tf.unstack(tf.map_fn(tf.abs, x), axis=1), dtype=tf.float32)[1][-1].h",
            ["LSTM", "2 layers", "5 units", "460 params"],
        ),
    ],
)
def test_draw_gives_a_block_diagram_without_the_loss(run, tmp_path, network, words):
    program = f"import tensorflow as tf\nx = tf.placeholder(tf.float32, [None, 6, 6])\n{network}\n"
    program += "tf.train.AdamOptimizer().minimize(tf.reduce_sum(tf.square(tf.layers.dense(tf.layers.flatten(h), 2))))"
    assert run("p.py", program, before=["--draw", "out"]).returncode == 0
    svg = (tmp_path / "out" / "p-layers.svg").read_text("utf-8")
    assert [word for word in [*words, "Dense"] if word not in svg] == [] and "square" not in svg


@pytest.mark.slow
def test_a_notebook_runs_with_magics_in_its_folder_until_a_cell_fails(run, tmp_path):
    cells = [
        "%tensorflow_version 1.x\n%matplotlib inline\nimport os, matplotlib.pyplot as plt" + MODEL,
        "%%time\nplt.plot([1]); plt.show(); print(os.path.basename(os.getcwd()))",
        "tf.Session().run(tf.add(20, 22))",
        "1 / 0",
        "print('never')",
    ]
    result = run("week1/n.ipynb", notebook(*cells), "--draw", "out")
    assert result.returncode == 1 and "ZeroDivisionError" in result.stderr and "code cell 4" in result.stderr
    assert all(text in result.stdout for text in ("week1", "Wall time", "42")) and "never" not in result.stdout
    assert (tmp_path / "out" / "n-2.svg").exists()


@pytest.mark.slow
def test_an_error_in_a_notebook_quotes_its_line(run):
    cells = ["import tensorflow as tf\nx = tf.placeholder(tf.float32)", "tf.Session().run(x)"]
    result = run("n.ipynb", notebook(*cells))
    assert "needs a feed" in result.stderr and "line 2: x = tf.placeholder(tf.float32)" in result.stderr


def test_a_file_that_is_no_notebook_is_one_line(run):
    result = run("n.ipynb", "[1, 2")
    assert result.returncode == 1 and result.stderr.startswith("tfmini run: n.ipynb is not a notebook")


def test_one_import_makes_tensorflow_stand_for_the_layer():
    code = "import tfmini.v1.as_tensorflow, tensorflow, tfmini.v1; assert tensorflow.Session is tfmini.v1.Session"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
