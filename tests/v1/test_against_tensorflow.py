"""tensorflow.json holds what TensorFlow itself gives. To record it anew: python -m tests.v1.test_against_tensorflow"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tfmini.v1
from tests.tiers import NATIVE
from tests.v1 import expressions, networks, programs

RECORD = Path(__file__).with_name("tensorflow.json")
CASES = {
    **{text: partial(expressions.value_of, expression=text) for text in expressions.VALUES},
    **{f"refused: {text}": partial(expressions.is_refused, expression=text) for text in expressions.REFUSED},
    **{f"print({text})": partial(expressions.text_of, expression=text) for text in expressions.TEXTS},
    **{program.__name__: partial(programs.results_of, program=program) for program in programs.PROGRAMS},
}
RANDOM = {case.__name__: partial(networks.results_of, case=case) for case in networks.CASES}
RANDOM["datasets"] = networks.datasets
CASES |= {f"{name} {seed}": partial(case, seed=seed) for name, case in RANDOM.items() for seed in range(5)}
# TensorFlow takes 10 s for each seed, so its record of the later ones is checked only when that is made anew.
LATER_SEEDS = {f"{name} {seed}" for name in RANDOM for seed in range(1, 5)}


def tensorflow():
    os.environ["TF_USE_LEGACY_KERAS"] = "1"  # tf_keras holds its layers and cells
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


@pytest.mark.parametrize(
    "case", [pytest.param(name, marks=[pytest.mark.slow] * (name in LATER_SEEDS)) for name in CASES]
)
def test_gives_what_tensorflow_gave(case, recorded):
    assert_agree(CASES[case](tfmini.v1), recorded[case])


@pytest.mark.parametrize("tier", [pytest.param("numpy", marks=pytest.mark.slow), NATIVE])
@pytest.mark.parametrize("case", ["layers 0", "dynamic_rnn 0", "loops 0", "tensor_arrays 0"])
def test_compiled_runs_give_it_too(case, tier, recorded):
    assert_agree(CASES[case](tfmini.v1, tier=tier), recorded[case])


def test_tensorflow_refused_all_that_is_listed_so(recorded):
    assert [text for text in expressions.REFUSED if not recorded[f"refused: {text}"]] == []


@pytest.mark.peers
def test_the_record_is_what_tensorflow_gives():
    # In a process of its own, since disable_v2_behavior cannot be undone.
    command = [sys.executable, "-m", "tests.v1.test_against_tensorflow", "-"]
    fresh = subprocess.run(command, capture_output=True, check=True, cwd=RECORD.parents[2]).stdout
    recorded = json.loads(RECORD.read_text("utf-8"))
    assert_agree(json.loads(fresh), {name: recorded[name] for name in CASES if name not in LATER_SEEDS})


if __name__ == "__main__":
    tf = tensorflow()
    names = [name for name in CASES if name not in LATER_SEEDS or not sys.argv[1:]]
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(CASES[name](tf))}" for name in names)
    if sys.argv[1:] == ["-"]:
        print(f"{{{lines}}}")
    else:
        RECORD.write_text(f"{{\n{lines}\n}}\n", "utf-8")
