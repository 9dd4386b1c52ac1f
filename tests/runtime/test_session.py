"""A run's semantics, which are the same on every tier. Runs are repeated, so that "auto" compiles them."""

import gc
import tracemalloc
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tfmini as tf


def test_the_worked_neuron(tier):
    x = tf.placeholder(tf.float32, [None, 2])
    z = x @ tf.var([[-40.0], [5.0]]) + tf.var(5.0)
    session, a = tf.Session(tier=tier), tf.activation(z, "sigmoid")
    for _ in range(4):
        assert_allclose(session.run([z, a], {x: [[0.5, 1.0]]}), [[[-10]], [[4.5398e-5]]], rtol=1e-4)
    assert session.last_tier == tier.replace("auto", "numpy")


def test_fetches_nest(tier):
    Pair = namedtuple("Pair", "a b")
    x, session = tf.constant(1.0, name="x"), tf.Session(tier=tier)
    y = x + 1
    for _ in range(3):
        assert session.run({"k": [x, (y, {0: y})], "empty": []}) == {"k": [1, (2, {0: 2})], "empty": []}
        assert session.run((x, y)) == (1, 2)
        assert session.run(Pair(x, y)).b == 2
        assert session.run([x, y]) == [1, 2]
        assert session.run("x") == 1


def test_any_node_can_be_fed(tier):
    x, v = tf.placeholder(shape=[]), tf.var(3.0)
    h = x * 2
    y, session = h * v, tf.Session(tier=tier)
    for _ in range(3):
        assert [session.run(y, feeds) for feeds in ({h: 5}, {x: 1, v: 7}, {x: 1})] == [15, 14, 6]


def test_feeds_as_people_hold_them(tier):
    x = tf.placeholder(shape=[None, 2])
    y, session = tf.reshape(x, [-1]) * 2, tf.Session(tier=tier)
    rows = np.array([[1, 2], [3, 4]])
    frozen = np.broadcast_to(rows.astype("f"), (2, 2))
    for value in [rows, rows.tolist(), rows.astype("u1"), np.asfortranarray(rows, "f"), frozen, pd.DataFrame(rows)] * 2:
        assert_array_equal(session.run(y, {x: value}), np.float32([2, 4, 6, 8]), strict=True)


def test_reads_see_the_start_and_fetched_variables_the_end(tier):
    a, b = tf.var([1.0, 2.0]), tf.var([10.0, 20.0])
    fetches, session = [a + 0, tf.identity(a), tf.group(tf.assign(a, b), tf.assign(b, a)), a, b], tf.Session(tier=tier)
    for first, second in [(1, 10), (10, 1)] * 3:
        before, same, nothing, new_a, new_b = session.run(fetches)
        assert (before[0], same[0], nothing, new_a[0], new_b[0]) == (first, first, None, second, first)


def test_a_control_dependency_orders_reads_and_writes(tier):
    n = tf.var(0.0)
    tick = tf.assign_add(n, 1)
    with tf.control_dependencies([tick]):
        seen, doubled = n * 10, tf.assign(n, n * 2)
    fetches, session, expected = [tick + n, seen, doubled, n], tf.Session(tier=tier), 0
    for _ in range(4):
        assert session.run(fetches) == [2 * expected + 1, 10 * (expected + 1), 2 * expected + 2, 2 * expected + 2]
        expected = 2 * expected + 2


def test_unordered_writes_are_refused():
    v = tf.var(0.0, name="v")
    with pytest.raises(tf.Error, match=r"'v'.* twice"):
        tf.Session().run([tf.assign(v, 1), tf.assign_add(v, 2)])


def test_a_failed_run_writes_nothing_and_names_the_line(tier):
    v, index = tf.var([1.0, 2.0]), tf.placeholder(tf.int32, [1])
    fetches = [tf.assign_add(v, [1, 1]), tf.group(tf.gather(v, index, name="pick"))]
    session = tf.Session(tier=tier)
    for _ in range(4):
        session.run(fetches, {index: [0]})
    for bad in (-1, 2):
        with pytest.raises(IndexError, match=r"(?s)'pick'.*test_session.py"):
            session.run(fetches, {index: [bad]})
    assert session.run(v).tolist() == [5, 6]


def test_nothing_shares_memory_with_the_engine(tier):
    start, fed = np.float32([1, 2]), np.float32([5, 6])
    v, x, session = tf.var(start), tf.placeholder(shape=[2]), tf.Session(tier=tier)
    fetches = [v, x, tf.reshape(v, [2, 1]), tf.constant(start), x * 2, tf.assign(v, x)]
    start[:] = -1
    runs = [session.run(fetches, {x: fed}) for _ in range(4)]
    arrays = [fed, *(array for results in runs for array in results)]
    assert not any(np.shares_memory(a, b) for at, a in enumerate(arrays) for b in arrays[:at])
    assert runs[0][2].tolist() == [[1], [2]]
    for array in arrays:
        array[...] = -1
    assert session.run(v).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.ones((3, 5)), "transpose would fit"),
        ([0.5, 1, 2], r"feed \[value\]"),
        ([0, 2, 1, 1], r"one-hot with np.eye\(3\)"),
        ([["a", "b", "c"]], "expected numbers"),
        (np.ones((2, 3)), "n is 1 in 'first'"),
    ],
)
def test_a_bad_feed_says_what_would_mend_it(value, words):
    first, x = tf.placeholder(shape=["n"], name="first"), tf.placeholder(shape=["n", 3], name="x")
    session = tf.Session()
    for _ in range(3):
        session.run([first, x], {first: [1], x: [[1, 2, 3]]})
    with pytest.raises(tf.Error, match=rf"(?s)'x'.*{words}.*test_session.py"):
        session.run([first, x], {first: [1], x: value})


def test_a_fraction_is_not_fed_to_an_integer():
    count, session = tf.placeholder(tf.int32, []), tf.Session()
    assert session.run(count, {count: 2.0}) == 2
    with pytest.raises(TypeError, match=r"2\.75"):
        session.run(count, {count: 2.75})


def test_all_missing_feeds_are_named():
    with pytest.raises(tf.Error, match=r"(?s)'a'.*'b'"):
        tf.Session().run(tf.placeholder(name="a") + tf.placeholder(name="b"))


def test_a_vector_against_a_column_is_caught_at_run_time(tier):
    p, y = tf.placeholder(shape=[None, 1]), tf.placeholder(shape=[None])
    gap, session = p - y, tf.Session(tier=tier)
    for _ in range(3):
        assert session.run(gap, {p: [[3]], y: [1]}) == 2
        with pytest.raises(ValueError, match="reshape"):
            session.run(gap, {p: [[0], [1]], y: [0, 1]})


def test_a_variable_made_from_another_starts_from_its_initial_value():
    w = tf.var(tf.random_normal([3]))
    copy, session = tf.var(w), tf.Session()
    start = session.run(w)
    session.run(tf.assign_add(w, [1, 1, 1]))
    assert_array_equal(session.run(copy), start)


def test_a_snapshot_includes_random_state(tier):
    noise, session = tf.random_uniform([4]), tf.Session(tier=tier)
    session.run(noise)
    snapshot = session.snapshot()
    first = [session.run(noise) for _ in range(4)]
    session.restore(snapshot)
    assert_array_equal([session.run(noise) for _ in range(4)], first)
    assert len(np.unique(first)) == 16


def test_evaluate_gives_every_node_and_writes_nothing():
    v = tf.var(2.0)
    square = v * v
    update, session = tf.assign(v, square), tf.Session()
    assert session.evaluate(update) == {v: 2, square: 4, update: 4}
    assert session.run(v) == 2


def test_the_first_non_finite_value_is_found():
    x, v = tf.placeholder(shape=[]), tf.var(0.0)
    harmless = tf.where(x > 0, tf.sqrt(x), 0)
    root = tf.sqrt(x, name="root")
    update, session = tf.assign(v, harmless + root * 2), tf.Session()
    assert session.first_non_finite(update, {x: 4}) is None
    assert session.first_non_finite(update, {x: -4}) is root
    with pytest.raises(FloatingPointError, match=r"(?s)'root'.*NaN.*-4"):
        session.run(update, {x: -4}, check_finite=True)
    assert session.run(v) == 0


def test_misuse_is_explained():
    x, session = tf.constant(1.0), tf.Session()
    with pytest.raises(tf.Error, match="another graph"):
        tf.Session(tf.Graph()).run(x)
    with pytest.raises(tf.Error, match="expected a node"):
        session.run([x, np.ones(2)])
    with pytest.raises(tf.Error, match="feeds are a dict"):
        session.run(x, [1.0])
    with pytest.raises(tf.Error, match="no tier"):
        tf.Session(tier="gpu")


def test_a_closed_session_refuses_everything_and_overwrites_no_file(tmp_path):
    v, session, path = tf.var(1.0, name="v"), tf.Session(), tmp_path / "trained.npz"
    for _ in range(3):
        session.run([tf.assign(v, 5.0), v])
    tf.save(path, session)
    session.close()
    session.close()
    for use in [
        *(partial(method, v) for method in (session.run, session.evaluate, session.source, session.first_non_finite)),
        partial(session.run_batches, [v], {}, [[0]], 1),
        session.snapshot,
        partial(session.restore, {v: 2.0}),
        partial(setattr, session, "tier", "numpy"),
        session.__enter__,
        partial(tf.save, path, session),
    ]:
        with pytest.raises(tf.Error, match="closed"):
            use()
    assert tf.load(path).run("v") == 5


@pytest.mark.parametrize("shared", [False, True])
def test_threads(tier, shared):
    x, count = tf.placeholder(shape=[40, 40]), tf.var(0)
    fetches, common = [tf.reduce_mean(x @ x), tf.assign_add(count, 1)], tf.Session(tier=tier)

    def work(number):
        session = common if shared else tf.Session(tier=tier)
        means = {session.run(fetches, {x: np.full((40, 40), number)})[0] for _ in range(100)}
        return means, session

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(4)))
    assert [means for means, _ in results] == [{40 * number**2} for number in range(4)]
    assert {session.run(count) for _, session in results} == {400 if shared else 100}


def test_close_frees_the_variables_of_a_trained_session():
    step = tf.Adam().minimize(tf.reduce_sum(tf.dense(tf.ones([1, 500]), 500)))
    session = tf.Session(tier="numpy")
    tracemalloc.start()
    try:
        session.run(step)
        session.close()
        gc.collect()
        arrays = tracemalloc.take_snapshot().filter_traces([tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)])
    finally:
        tracemalloc.stop()
    assert sum(trace.size for trace in arrays.traces) < 500 * 500 * 4
