"""Threads. Their number is fixed in a process, so each program here has a process of its own."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("llvmlite")
from tfmini.runtime.native.dispatch import cores

TRAINING = """
import os, sys, threading, numpy as np, tfmini as tf
from tfmini.runtime.native.dispatch import cores
cores.thread_count = lambda: int(sys.argv[1])  # whatever the machine has

def training():
    with tf.Graph(seed=0).as_default() as graph:
        x, y = tf.placeholder(shape=[None, 70]), tf.placeholder(tf.int32, [None])
        logits = tf.dense(tf.dense(x, 90, "tanh"), 10)
        loss = tf.reduce_mean(tf.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))
        fetches = [loss, tf.Adam().minimize(loss)]
    session, rng = tf.Session(graph, "native"), np.random.default_rng(0)
    data = {x: rng.normal(size=(1000, 70)), y: rng.integers(10, size=1000)}
    return session, lambda epochs=20: session.run_batches(fetches, data, [range(1000)] * epochs, 500)[0].tobytes().hex()
"""


def output_of(program, threads):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", TRAINING + program, str(threads)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.slow
def test_every_number_of_threads_gives_the_same_bits():
    outputs = [output_of("print(training()[1](), threading.active_count())", threads) for threads in (1, 2, 5)]
    assert [int(count) for _, count in outputs] == [1, 2, 5]
    assert len({bits for bits, _ in outputs}) == 1


@pytest.mark.slow
def test_sessions_in_several_python_threads():
    program = """
from concurrent.futures import ThreadPoolExecutor
print(training()[1](), *ThreadPoolExecutor(3).map(lambda train: train(), [training()[1] for _ in range(3)]))
"""
    alone, *together = output_of(program, 3)
    assert together == [alone] * 3


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_of_fork_has_threads_of_its_own():
    program = """
threading.Thread(target=training()[1], args=[2000], daemon=True).start()  # it is at work during the fork and the exit
session, train = training()
train()
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
    print(train())
else:
    print(train(), threading.active_count(), flush=True)
    os._exit(0)
"""
    in_child, threads, in_parent = output_of(program, 3)
    assert (in_child, threads) == (in_parent, "3")


@pytest.mark.slow
def test_a_check_that_fails_in_any_thread_stops_the_run():
    program = """
table, rows, count = tf.var(np.ones((9, 256), "f")), tf.placeholder(tf.int32, [4000]), tf.var(0)
session, fetches = tf.Session(tier="native"), [tf.gather(table, rows), tf.assign_add(count, 1)]
for place in range(0, 4000, 250):
    session.run(fetches, {rows: np.zeros(4000)})
    try:
        session.run(fetches, {rows: 9 * (np.arange(4000) == place)})
    except IndexError:
        print("refused")
print(session.run(count), threading.active_count())
"""
    assert output_of(program, 4) == [*["refused"] * 16, "16", "4"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_ctrl_c_ends_a_long_call_of_run_batches():
    program = """
import signal
w, x = tf.var(np.eye(300, dtype="f")), tf.placeholder(shape=[None, 1])
count, session = tf.var(0), tf.Session(tier="native")
fetches, data = [tf.assign(w, w @ w * x[0]), tf.assign_add(count, 1)], {x: [[1]]}
session.run_batches([tf.group(*fetches)], data, [[0]], 1)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
try:
    session.run_batches([tf.group(*fetches)], data, np.zeros((1, 10**6), int), 1)
except KeyboardInterrupt:
    print(session.run(count))
"""
    assert int(*output_of(program, 2)) < 10**5


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize(
    "work", ["for _ in range(40): y = y @ x", "y = tf.scan(lambda y, _: y @ x, np.zeros(40), x)[-1]"]
)
def test_ctrl_c_ends_one_long_run_with_nothing_written(work):
    program = f"""
import signal
y = x = tf.placeholder(shape=[700, 700])
{work}
count, session = tf.var(0), tf.Session(tier="native")
fetches, feeds = [y, tf.assign_add(count, 1)], {{x: np.eye(700, dtype="f")}}
session.run(fetches, feeds)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.005)
try:
    session.run(fetches, feeds)
except KeyboardInterrupt:
    print(session.run(count), session.run(fetches, feeds)[0].sum())
"""
    assert output_of(program, 2) == ["1", "700.0"]


@pytest.mark.parametrize(
    ("settings", "threads"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2", "OPENBLAS_NUM_THREADS": "1"}, 4),
        ({"OMP_NUM_THREADS": "many", "MKL_NUM_THREADS": "2"}, 2),
        ({"OMP_NUM_THREADS": "0"}, 8),
        ({"OMP_NUM_THREADS": "100"}, 8),
    ],
)
def test_the_usual_settings_and_the_affinity_limit_the_threads(monkeypatch, settings, threads):
    monkeypatch.setattr(os, "environ", settings)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cores, "_QUOTAS", ())
    assert cores.thread_count() == threads


@pytest.mark.parametrize(("text", "most"), [("150000 100000\n", 2), ("max 100000\n", 32), ("-1 100000", 32)])
def test_a_containers_quota_limits_the_threads(monkeypatch, tmp_path, text, most):
    (tmp_path / "cpu.max").write_text(text)
    monkeypatch.setattr(cores, "_QUOTAS", [[str(tmp_path / "cpu.max")]])
    assert cores._container_quota() == most
