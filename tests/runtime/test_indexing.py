"""Compiled indexing, its gradients, and updates of a few rows of a table, against NumPy's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tfmini as tf
from tests.tiers import agree, run

ALL = slice(None)


def random_key(rng, shape):
    """Slices, whole numbers, new axes and arrays of indices, with negative and repeated ones."""
    key, picks = [], tuple(rng.integers(1, 4, rng.integers(3)))
    for size in shape[: rng.integers(1, len(shape) + 1)]:
        start, step = int(rng.integers(size)), int(rng.choice([1, 2, -1]))
        indices = np.asarray(rng.integers(-size, size, picks[rng.integers(2) :]))
        key += [[ALL], [ALL], [slice(start, None, step)], [start - size], [None, ALL], [indices], [indices]][
            rng.integers(7)
        ]
    if sum(part is not None for part in key) == len(shape) and rng.random() < 0.3:
        key.insert(rng.integers(len(key)), ...)
    return tuple(key)


@pytest.mark.parametrize("seed", range(8))
def test_random_keys_and_their_gradients(compiled, seed):
    rng, feeds, fetches, wanted = np.random.default_rng(seed), {}, [], []

    def fed(array):
        feeds[node := tf.placeholder(array.dtype, array.shape)] = array
        return node

    for _ in range(4):
        values = rng.integers(-9, 9, rng.integers(1, 6, rng.integers(1, 5))).astype("f")
        x, total, slope = fed(values), 0, np.zeros_like(values)
        for key in [random_key(rng, values.shape) for _ in range(3)]:
            weights = np.asarray(rng.integers(-9, 9, np.shape(values[key])), "f")
            part = x[tuple(fed(item) if isinstance(item, np.ndarray) and rng.random() < 0.7 else item for item in key)]
            total += tf.reduce_sum(part * fed(weights))
            np.add.at(slope, key, weights)
            fetches.append(part)
            wanted.append(values[key])
        fetches += tf.gradients(total, x)
        wanted.append(slope)
    session = tf.Session(tier=compiled)
    for _ in range(2):  # the second run finds the buffers as the first left them
        for got, want in zip(session.run(fetches, feeds), wanted, strict=True):
            assert_array_equal(got, want, strict=True)
        assert session.last_tier == compiled


@pytest.mark.parametrize(("dtype", "count"), [(np.float16, 500), (np.float32, 100_000)])
def test_the_gradient_of_a_row_that_is_looked_up_often_keeps_its_small_terms(tier, dtype, count):
    table, terms = tf.var(np.zeros(2, dtype)), tf.placeholder(dtype, [count])
    (slope,) = run(tier, tf.gradients(tf.gather(table, [0] * count), table, terms), {terms: np.full(count, 0.1, dtype)})
    assert slope.tolist() == [dtype(count * float(dtype(0.1))), 0]


def test_the_usual_lookups_compile_whole(compiled):
    table, rows = tf.var(np.arange(24.0).reshape(4, 6)), tf.placeholder(tf.int32, [3])
    left, right = tf.split(tf.gather(table, rows), 2, 1)
    picks = [left * right, table[rows, rows], tf.gather(table, rows, 1), tf.gather(np.eye(4), rows), table[:, ::-2]]
    picks += [tf.pad(left, [[1, 0], [2, 1]]), tf.tile(right, [2, 3]), tf.gather_nd(table, tf.stack([rows, rows], 1))]
    fetches = [*picks, tf.SGD(1e-4).minimize(sum(tf.reduce_sum(tf.square(pick)) for pick in picks))]
    assert "called as it is" not in tf.Session().source(fetches, {rows: [3, 0, 3]})
    agree(compiled, fetches, {rows: [3, 0, 3]}, rtol=1e-12)


@pytest.mark.parametrize("bad", [[4, 0], [-5, 0], [0, 3], [1, -4], [2**40, 0]])
def test_an_index_out_of_range_stops_a_compiled_run(compiled, bad):
    x, count, at = tf.var(np.ones((4, 3))), tf.var(0), tf.placeholder(tf.int64, [2])
    step, session = tf.group(x[at[:1], at[1:]], tf.assign_add(count, 1)), tf.Session(tier=compiled)
    for good in ([3, 2], [-4, -3]):
        session.run(step, {at: good})
    with pytest.raises(IndexError, match="out of bounds"):
        session.run(step, {at: bad})
    assert session.run(count) == 2


@pytest.mark.parametrize("tier", ["interpreter", "numpy"])
def test_an_index_that_numpy_cannot_hold_does_not_wrap_round(tier):
    x, at = tf.var(np.arange(4.0)), tf.placeholder(np.uint64, [1])
    for node in (x[at], tf.gradients(x[at], x)[0]):
        session = tf.Session(tier=tier)
        for _ in range(2):
            session.run(node, {at: np.uint64([3])})
        with pytest.raises(IndexError, match=f"{2**64 - 1} is out of bounds"):
            session.run(node, {at: np.uint64([2**64 - 1])})


def test_zeros_that_a_users_op_writes_twice_or_through_a_view(compiled):
    @tf.op(pure=True)
    def ends(x):
        out = np.zeros(x.shape, x.dtype, like=x)
        out[0] = x[0]
        out[-1] = x[-1]
        return out

    @tf.op(pure=True)
    def middle(x):
        out = np.zeros(x.shape, x.dtype, like=x)
        view = out[:]
        out[1] = x[1]
        return view

    x = tf.placeholder(shape=[3])
    assert np.array(run(compiled, [ends(x), middle(x)], {x: [1, 2, 3]})).tolist() == [[1, 0, 3], [0, 2, 0]]


def lookups(shape, count):
    """A table with two sets of rows looked up. The loss's gradient is 1 for the first, and 2 w for the second."""
    start = np.random.default_rng(0).normal(size=shape).astype("f")
    table, rate = tf.var(start), tf.placeholder(shape=[])
    first, second = tf.placeholder(tf.int32, [count]), tf.placeholder(tf.int64, [2, 3])
    loss = tf.reduce_sum(tf.gather(table, first)) + tf.reduce_sum(tf.square(table[second]))
    return start, table, tf.SGD(rate).minimize(loss), (rate, first, second)


@pytest.mark.parametrize(("shape", "count"), [((3000, 16), 20), ((50_000,), 1), ((5000, 3, 3), 600)])
def test_descent_touches_only_the_rows_that_were_looked_up(compiled, shape, count):
    want, table, step, inputs = lookups(shape, count)
    rng, session, plain = np.random.default_rng(1), tf.Session(tier=compiled), tf.Session(tier="interpreter")
    for _ in range(4):
        rate, first, second = values = 0.1, rng.integers(9, size=count), rng.integers(-4, 6, (2, 3))
        slope, feeds = np.zeros(shape), dict(zip(inputs, values, strict=True))
        np.add.at(slope, first, 1)
        np.add.at(slope, second, 2 * want[second])
        want = want - rate * slope
        got = session.run([step, table], feeds)[1]
        assert session.last_tier == compiled
        assert_allclose(got, want, 1e-5, 1e-5)
        assert_allclose(got, plain.run([step, table], feeds)[1], 0, 0 if compiled == "numpy" else 1e-5)
    assert "for start in" not in session.source(step, feeds)


def test_a_rate_that_is_not_finite_reaches_every_row(compiled):
    _, table, step, (rate, first, second) = lookups((3000, 16), 2)
    session = tf.Session(tier=compiled)
    for value in (0.1, 0.1, np.inf):
        session.run(step, {rate: value, first: [0, 1], second: np.zeros((2, 3), int)})
    assert np.isnan(session.run(table)[2:]).all()


@pytest.mark.parametrize("optimizer", [tf.SGD(0.1), tf.SGD(0.1, clip_norm=1), tf.Adagrad(0.1), tf.Momentum(0.1)])
@pytest.mark.parametrize("l2", [0, 0.01])
def test_other_updates_of_a_table_and_reads_of_it_in_the_same_run(compiled, optimizer, l2):
    table, copy = (tf.var(np.random.default_rng(0).normal(size=(3000, 16))) for _ in range(2))
    cursor = tf.var(np.array([5, 5, 7]))
    loss = tf.reduce_sum(tf.square(tf.gather(table, cursor)))
    step = optimizer.minimize(loss + tf.l2_penalty([table], l2) if l2 else loss)
    others = [tf.assign(copy, copy * 0.5 + table), tf.assign_add(cursor, [1, 1, 0])]
    agree(compiled, [*others, step, loss, table * 2], rtol=1e-10)
