"""Moving between tiers: what is compiled and kept, and what happens when compiled code stops."""

import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import tfmini as tf
from tests import tiers
from tfmini.runtime import cache
from tfmini.runtime import session as session_module
from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.program import CompiledPlan


@pytest.fixture
def programs(monkeypatch):
    """Every program that is compiled during the test."""
    made, compile_plan = [], CompiledPlan.__init__
    monkeypatch.setattr(CompiledPlan, "__init__", lambda self, *args: (compile_plan(self, *args), made.append(self))[0])
    return made


@pytest.fixture
def small_cache(monkeypatch):
    monkeypatch.setattr(cache, "MOST_PROGRAMS", 4)
    monkeypatch.setattr(session_module, "MOST_REQUESTS", 8)


def make_programs_raise(monkeypatch, kind):
    execute = CompiledPlan._execute

    def fail(*_):
        raise kind

    monkeypatch.setattr(CompiledPlan, "_execute", lambda self, given: execute(self, given) | {"run": fail})


@pytest.mark.parametrize("kind", [ValueError, IndexError, KeyError, NameError])
@pytest.mark.parametrize("tier", ["auto", "numpy"])
def test_a_crash_in_compiled_code_is_raised(monkeypatch, tier, kind):
    make_programs_raise(monkeypatch, kind)
    x, session = tf.placeholder(shape=[None]), tf.Session(tier=tier)
    total = tf.reduce_sum(x)
    with pytest.raises(kind, match="tfmini compiled"):
        for _ in range(3):
            session.run(total, {x: [1, 2]})
    with pytest.raises(kind, match="tfmini compiled"):
        session.run_batches([total], {x: [1, 2]}, [[0, 1]], 1)


def test_a_check_that_the_interpreter_passes_is_reported(monkeypatch):
    make_programs_raise(monkeypatch, CheckFailed)
    count, session = tf.var(0), tf.Session(tier="numpy")
    with pytest.warns(RuntimeWarning, match="the interpreter passes"):
        assert session.run(tf.assign_add(count, 1)) == 1
    assert session.last_tier == "interpreter"


@pytest.mark.parametrize("helper", [tiers.run, tiers.agree])
def test_the_tests_of_a_tier_fail_if_the_interpreter_stands_in(monkeypatch, helper):
    make_programs_raise(monkeypatch, CheckFailed)
    with pytest.warns(RuntimeWarning), pytest.raises(AssertionError):
        helper("numpy", [tf.constant(1.0) + 1])


@pytest.mark.parametrize("tier", ["auto", "numpy"])
@pytest.mark.parametrize("burst", [1, 3])
@pytest.mark.parametrize(("shapes", "fetches"), [(10, 1), (1, 6), (1, 20)])
def test_a_rotation_that_does_not_fit_stops_compiling(small_cache, programs, tier, burst, shapes, fetches):
    x, session = tf.placeholder(shape=[None]), tf.Session(tier=tier)
    totals = [tf.reduce_sum(x) + number for number in range(fetches)]
    for _ in range(2 * cache.RUNS_TO_REPLACE // burst):
        for number, total in enumerate(totals):
            for size in np.repeat(range(1, shapes + 1), burst):
                assert session.run(total, {x: np.ones(size)}) == size + number
    assert len(programs) <= 4


def test_many_shapes_are_compiled_only_once_that_pays(programs):
    x, session = tf.placeholder(shape=[None]), tf.Session()
    total, counts = tf.reduce_sum(x), []
    for _ in range(10):
        for size in range(1, 41):
            session.run(total, {x: np.ones(size)})
        counts.append(len(programs))
    assert counts == [0, *[32] * 8, 40]


def test_a_new_loop_replaces_the_program_that_is_idle(small_cache, programs):
    x, session = tf.placeholder(shape=[None]), tf.Session()
    total = tf.reduce_sum(x)
    for size in [1, 2, 3, 4] * 3 + [1, 2, 4, 5] * cache.RUNS_TO_REPLACE:
        session.run(total, {x: np.ones(size)})
    used = {size: (session.run(total, {x: np.ones(size)}), session.last_tier)[1] for size in range(1, 6)}
    assert used == {1: "numpy", 2: "numpy", 3: "interpreter", 4: "numpy", 5: "numpy"}
    assert len(programs) == 5


def test_fetches_that_come_once_do_not_push_out_a_compiled_step(small_cache, programs):
    count, session = tf.var(0), tf.Session()
    step = tf.assign_add(count, 1)
    for number in range(40):
        session.run(step)
        assert session.run(count - number) == 1
    assert len(programs) == 1
    assert len(session._requests) == 8


def test_the_bytes_of_programs_are_bounded(monkeypatch, programs):
    monkeypatch.setattr(cache, "MOST_BYTES", 20_000)
    x, session = tf.placeholder(shape=[None]), tf.Session(tier="numpy")
    y = tf.exp(x)
    for size in [*range(1000, 1020)] * 3:
        session.run(y, {x: np.zeros(size)})
    assert len(programs) == 5


def test_without_llvmlite_a_long_job_stays_on_numpy():
    program = """
import sys; sys.modules["llvmlite"] = None
import tfmini as tf
x, session = tf.placeholder(shape=[None]), tf.Session()
session.run_batches([tf.reduce_sum(x)], {x: [1]}, [[0]], 1, expected_steps=10**9)
print(session.last_tier)
session.tier = "native"
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "numpy\n"
    assert 'tier="native" needs llvmlite' in done.stderr


def test_the_stages_of_a_run_as_text():
    x = tf.placeholder(shape=[None, 2], name="x")
    a = tf.relu(x @ tf.var(np.ones((2, 3), "f"), name="W") + tf.var(np.zeros(3, "f"), name="b"))
    plan, ir = (tf.Session().source(a, {x: np.ones((4, 2))}, stage=stage).splitlines() for stage in ("plan", "ir"))
    assert plan[:3] == ["feed x", "read W", "read b"]
    assert plan[3:] == ["matmul = matmul(x, W)", "add = add(matmul, b)", "relu = relu(add)", "return relu"]
    assert ir[3] == "%3: float32 [4, 3] = dot(%0, %1)"
    assert ir[-2:] == ["%6: float32 [4, 3] = maximum(%4, %5)", "return %6"]
    with pytest.raises(tf.Error, match="no stage 'llvm'"):
        tf.Session().source(a, stage="llvm")


@pytest.mark.parametrize(("tier", "side", "threads"), [("auto", 100, 1), ("auto", 220, 2), ("numpy", 100, 2)])
def test_blas_has_one_thread_for_small_products_until_native_code_repays(tier, side, threads):
    blas = ThreadpoolController().select(user_api="blas")
    if not blas.info():
        pytest.skip("this BLAS has no setting for its threads")

    def most_threads(*_):
        return np.float32(max(library["num_threads"] for library in blas.info()))

    x, session = tf.placeholder(shape=[side, side]), tf.Session(tier=tier)
    seen = tf.op(shape=lambda _: ())(most_threads)(x @ x)
    with blas.limit(limits=2):
        assert [session.run(seen, {x: np.eye(side)}) for _ in range(3)][-1] == threads
        assert (session.last_tier, most_threads()) == ("numpy", 2)
