import math
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import compare
from benchmarks.__main__ import main
from benchmarks.cases import Case, catalogue
from benchmarks.measuring import Bench, Result, check
from benchmarks.targets import TARGETS
from tfmini.ops.choosing import ACTIVATIONS


def test_the_command_prints_tables_and_targets_without_peers(capsys):
    words = "-w step forward fit import -e tfmini numpy -s 2-2-1/ process --rounds 1"
    assert main(words.split()) == 0
    printed = capsys.readouterr().out
    assert printed.count("| 2-2-1/4 |") == 3
    assert "| import: within 1.5× of NumPy's | tfmini |" in printed


@pytest.mark.slow
def test_a_comparison_runs_the_tfmini_of_each_checkout(tmp_path, capsys):
    words = "-w expression -e tfmini --rounds 1".split()  # noqa: SIM905
    here = str(Path(__file__).parents[2])
    assert compare.main([here, here, *words]) == 0
    assert "geometric means: expression" in capsys.readouterr().out
    (tmp_path / "tfmini").mkdir()
    (tmp_path / "tfmini" / "__init__.py").write_text("raise ImportError('the other checkout')")
    assert compare.main([str(tmp_path), here, *words]) == 1
    assert "the other checkout" in capsys.readouterr().out


def test_other_work_is_caught_and_a_failure_is_reported():
    case, bench = Case("step", (3, 4, 3), 16), Bench(rounds=1)
    cases = {"first": case, "other": replace(case, l2=0.01), "broken": replace(case, activation="?"), "same": case}
    results = {name: bench.measure(each, ["tfmini"])["tfmini"] for name, each in cases.items()}
    bench.close()
    results["nan"] = Result(answer=[math.nan] * 4)
    check(case, results)
    assert [name for name, result in results.items() if not result.problem] == ["first", "same"]
    assert "there is no activation" in results["broken"].problem


@pytest.mark.parametrize(
    ("ours", "mean", "met"),
    [
        ([Result(hot=1), Result(hot=4)], 12, True),
        ([Result(hot=4), Result(hot=6.25)], 4.8, False),
        ([Result(hot=0.3), Result(hot=30)], 8, False),
        ([Result(hot=1), Result(hot=1, problem="wrong")], 0, False),
    ],
)
def test_six_times_jax_needs_the_mean_and_no_case_behind(ours, mean, met):
    results = {Case("step", batch=n): {"tfmini": own, "jax": Result(hot=24)} for n, own in enumerate(ours)}
    score = TARGETS[0].score(results, "tfmini")
    assert (score.mean, score.met, score.worst_case.batch) == (pytest.approx(mean), met, 1)


def test_the_cases_cover_every_activation_and_follow_the_seed():
    assert {case.activation for case in catalogue(0, quick=False)} == set(ACTIVATIONS)
    shapes = [[case.sizes for case in catalogue(seed, quick=False)] for seed in (1, 1, 2)]
    assert shapes[0] == shapes[1] != shapes[2]
