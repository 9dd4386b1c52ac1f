"""tensorflow.json holds what TensorFlow itself gives. To record it anew: python -m tests.v1.test_against_tensorflow"""

import inspect
import json
import subprocess
import sys
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import tfmini.v1
from tests.v1 import expressions, programs

RECORD = Path(__file__).with_name("tensorflow.json")
CASES = {
    **{text: partial(expressions.value_of, expression=text) for text in expressions.VALUES},
    **{f"refused: {text}": partial(expressions.is_refused, expression=text) for text in expressions.REFUSED},
    **{f"print({text})": partial(expressions.text_of, expression=text) for text in expressions.TEXTS},
    **{program.__name__: partial(programs.results_of, program=program) for program in programs.PROGRAMS},
}


def tensorflow():
    import tensorflow.compat.v1 as tf

    tf.disable_v2_behavior()
    return tf


def assert_agree(got, expected):
    if isinstance(expected, dict):
        got, expected = [got[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        assert isinstance(got, list) and len(got) == len(expected), (got, expected)
        for pair in zip(got, expected, strict=True):
            assert_agree(*pair)
    elif isinstance(expected, float):
        np.testing.assert_allclose(got, expected, rtol=2e-5, atol=2e-6)
    else:
        assert got == expected


@pytest.fixture(scope="module")
def recorded():
    return json.loads(RECORD.read_text("utf-8"))


@pytest.mark.parametrize("case", CASES)
def test_gives_what_tensorflow_gave(case, recorded):
    assert_agree(CASES[case](tfmini.v1), recorded[case])


def test_tensorflow_refused_all_that_is_listed_so(recorded):
    assert [text for text in expressions.REFUSED if not recorded[f"refused: {text}"]] == []


@pytest.mark.peers
def test_the_record_is_what_tensorflow_gives():
    # In a process of its own, since disable_v2_behavior cannot be undone.
    command = [sys.executable, "-m", "tests.v1.test_against_tensorflow", "-"]
    fresh = subprocess.run(command, capture_output=True, check=True, cwd=RECORD.parents[2]).stdout
    assert_agree(json.loads(fresh), json.loads(RECORD.read_text("utf-8")))


@pytest.mark.peers
def test_arguments_stand_where_tensorflow_has_them():
    import tensorflow.compat.v1 as real

    tf = tfmini.v1
    names = ["get_variable", "variable_scope", "gradients", "clip_by_global_norm", "get_collection", "metrics.mean"]
    names += ["metrics.accuracy", "metrics.auc", "train.Optimizer.minimize", "train.Optimizer.compute_gradients"]
    names += [f"train.{name}" for name in dir(tf.train) if name.endswith("Optimizer") and name != "Optimizer"]
    names += [f"losses.{name}" for name in vars(real.losses) if name[0] > "_" and hasattr(tf.losses, name)]
    for name in names:
        ours, theirs = ([*inspect.signature(attrgetter(name)(module)).parameters] for module in (tf, real))
        assert ours == theirs[: len(ours)], name


if __name__ == "__main__":
    tf = tensorflow()
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(case(tf))}" for name, case in CASES.items())
    if sys.argv[1:] == ["-"]:
        print(f"{{{lines}}}")
    else:
        RECORD.write_text(f"{{\n{lines}\n}}\n", "utf-8")
