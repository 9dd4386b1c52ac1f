import random

import numpy as np
import pytest

import tfmini as tf
from tests.loops.cells import (
    CELLS,
    WIDTH,
    attending,
    backwards,
    built,
    data,
    gru,
    joined,
    lstm,
    normalised,
    padded,
    swapping,
    unrolled,
    weights,
)
from tests.tiers import NATIVE, run
from tfmini.errors import OutOfRangeError
from tfmini.ops.scanning import last_state

when_compiled = pytest.mark.parametrize("tier", ["numpy", NATIVE])


def assert_tiers_agree(tier, x, nodes, arrays, tolerance=1e-9):
    plain, fast = tf.Session(x.graph, tier="interpreter"), tf.Session(x.graph, tier=tier)
    for array in arrays:
        for got, wanted in zip(fast.run(nodes, {x: array}), plain.run(nodes, {x: array}), strict=True):
            np.testing.assert_allclose(got, wanted, tolerance, tolerance, strict=True)
    assert fast.last_tier == tier
    return fast


@pytest.mark.parametrize(
    ("tier", "order"),
    [("numpy", 1), pytest.param("numpy", 2, marks=pytest.mark.slow), pytest.param("native", 1, marks=NATIVE.marks)],
)
@pytest.mark.parametrize("cell", CELLS)
def test_tiers_agree(tier, cell, order):
    x, nodes = built(cell, tf.scan, shape=(None, "n", WIDTH), order=order)
    session = assert_tiers_agree(tier, x, nodes, [data(), data()[::-1] * 0.9])
    assert "loop_op" not in session.source(nodes, {x: data()})


@pytest.mark.parametrize("tier", [NATIVE])
@pytest.mark.parametrize("rows", [67])
@pytest.mark.parametrize("cell", [lstm, backwards, gru, joined, padded, swapping, attending, normalised])
def test_rows_go_through_the_steps_in_blocks(tier, cell, rows):
    x, nodes = built(cell, tf.scan, shape=(4, rows, WIDTH))
    session = assert_tiers_agree(tier, x, nodes, [data(x.shape), data(x.shape) + 1])
    (program,) = session._store.reader.native.values()
    assert any(hasattr(step, "parts") for step in program.steps) == (cell is not attending)


def random_cell(seed):
    """A loop of a few states, with a step drawn from many kinds of op."""

    def cell(scan, x):
        draw = random.Random(seed)
        W, b, c = weights(x, (x.shape[2],) * 2, x.shape[2], ())
        forms = [
            lambda p, q: tf.tanh(p @ W),
            lambda p, q: tf.matmul(p, W, transpose_b=True) + b,
            lambda p, q: p * tf.sigmoid(q),
            lambda p, q: p + q,
            lambda p, q: p - c * q,
            lambda p, q: p[:, ::-1],
            lambda p, q: tf.concat([p[:, 1:], q[:, :1]], 1),
            lambda p, q: tf.softmax(p),
            lambda p, q: tf.where(p > q, p, c),
            lambda p, q: p - tf.reduce_mean(q, 0),
            lambda p, q: tf.sin(p @ tf.matmul(p, q, transpose_a=True)),
            lambda p, q: tf.gather(W, tf.argmax(p, 1)),
            lambda p, q: tf.zeros_like(p) + tf.reduce_max(q),
        ]

        def step(states, items):
            draw, made = random.Random(f"step {seed}"), [*states, *items, x[0]]  # the same in every call
            for _ in range(draw.randint(1, 8)):
                made.append(draw.choice(forms)(*draw.choices(made, k=2)))
            return [state + made[-1] if draw.random() < 0.3 else draw.choice(made[-4:] + made) for state in states]

        initial = [draw.choice([x[0], tf.zeros_like(x[0]), x[-1] * b]) for _ in range(draw.randint(1, 3))]
        items = [x, draw.choice([x[::-1], x * c, tf.ones_like(x), tf.zeros_like(x) + b])]
        states = scan(step, items, initial, reverse=(reverse := draw.random() < 0.5))
        last = last_state(states) if scan is tf.scan else [rows[0 if reverse else -1] for rows in states]
        anchor = tf.reduce_sum(W) * tf.reduce_sum(b) * c * tf.reduce_sum(x)  # so that every gradient exists
        return [anchor, *(draw.choice([rows, rows[-1], one]) for rows, one in zip(states, last, strict=True))][:3]

    return cell


@when_compiled
@pytest.mark.parametrize("seed", range(9))
def test_random_loops(tier, seed):
    shape = tuple(map(random.Random(seed).choice, ([1, 2, 5], [1, 2, 8, 11], [1, 2, 3])))
    x, nodes = built(random_cell(seed), tf.scan, shape=shape, order=seed % 3)
    session = assert_tiers_agree(tier, x, nodes, [data(shape), data(shape) + 1], 1e-7)
    other, wanted = built(random_cell(seed), unrolled, shape=shape, order=seed % 3)
    pairs = session.run(nodes, {x: data(shape)}), tf.Session(other.graph).run(wanted, {other: data(shape)})
    for got, expected in zip(*pairs, strict=True):
        np.testing.assert_allclose(got, expected, 1e-7, 1e-7, strict=True)


@when_compiled
def test_infinities_and_nans_land_in_the_same_places(tier):
    x, nodes = built(lstm, tf.scan)
    arrays = [data(), data(), data()]
    arrays[1][2, 1, 0], arrays[2][3, 0, 1] = np.inf, np.nan
    assert_tiers_agree(tier, x, nodes, arrays)


@when_compiled
@pytest.mark.parametrize("step", [lambda s, at: s + tf.gather([1, 2], at), lambda s, at: tf.gather([0, 0], s + at)])
def test_an_error_in_a_step_is_the_interpreters(tier, step):
    places, count = tf.placeholder(tf.int32, [None]), tf.var(0)
    fetches, session = [tf.scan(step, places, 0), tf.assign_add(count, 1)], tf.Session(tier=tier)
    session.run(fetches, {places: [0, 1, 1]})
    with pytest.raises(OutOfRangeError, match="at item 1, gather"):
        session.run(fetches, {places: [0, 5, 1]})
    assert session.run(count) == 1


@when_compiled
def test_tiers_draw_the_same_numbers(tier):
    with tf.Graph(seed=1).as_default():
        x = tf.placeholder(tf.float64, [None, 3, WIDTH])
        states = tf.scan(lambda h, x: tf.dropout(h * x, 0.3) + tf.random_normal([WIDTH], dtype=x.dtype), x, x[0])
    assert_tiers_agree(tier, x, [states, *tf.gradients(states, x)], [data()] * 3)


@when_compiled
def test_a_step_may_hold_an_op_that_cannot_be_traced(tier):
    x = tf.placeholder(tf.float64, [None, WIDTH, WIDTH])
    states = tf.scan(lambda h, x: tf.tanh(tf.matrix_inverse(h + x) @ x), x, np.eye(WIDTH))
    arrays = [data((4, WIDTH, WIDTH)), data((4, WIDTH, WIDTH)) + 1, data((0, WIDTH, WIDTH))]
    assert_tiers_agree(tier, x, [states, *tf.gradients(states, x)], arrays)


def test_only_the_recurrence_stays_in_the_loops():
    sources = []
    for steps in (10, 20):
        x, (h, *_) = built(lstm, tf.scan, shape=(steps, 3, WIDTH), order=0)
        fetches = tf.gradients(h, [x, *x.graph.variables])
        sources.append(tf.Session(x.graph).source(fetches, {x: data((steps, 3, WIDTH))}).splitlines())
    in_loops = [line for line in sources[0] if line.startswith(" " * 8)]
    assert sum(".dot(" in line for line in in_loops) == 2  # h U on the way there, and δ Uᵀ on the way back
    assert len(sources[0]) == len(sources[1])
    assert "loop of 20 steps, from the last item:" in tf.Session(x.graph).source(
        fetches, {x: data((20, 3, 2))}, stage="ir"
    )


def test_a_long_loop_is_compiled_without_being_interpreted():
    x = tf.placeholder(tf.int32, [None])
    totals = tf.scan(tf.add, x, 0)
    fixed = tf.scan(tf.add, tf.range(6000), 0)[-1]  # of constants alone
    start = tf.var(fixed)
    session = tf.Session()
    assert session.run([totals[-1], fixed, start + 0], {x: np.ones(6000, int)}) == [6000, 17997000, 17997000]
    assert session.last_tier != "interpreter"
    assert session.run(1 // (totals[-1] - 1), {x: np.ones(6000, int)}) == 0  # after one step, that would fail
    with pytest.raises(tf.Error, match="keep its shape"):
        session.run(tf.scan(lambda s, at: s + at, rows := tf.placeholder(), 0.0), {rows: np.ones((6000, 2))})
    with pytest.raises(OutOfRangeError, match="at item 5999"):
        session.run(tf.scan(lambda s, at: s + tf.gather([1], at), x, 0), {x: np.arange(6000) // 5999})


@pytest.mark.parametrize("tier", [NATIVE])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_gate_is_right_up_to_the_ends_of_the_floats(tier, dtype):
    end = np.log(np.finfo(dtype).max)
    z = np.array([*np.linspace(-1.1 * end, 50, 999), -end + 0.1, -end - 0.1, 0, np.inf, -np.inf, np.nan], dtype)
    x = tf.placeholder(dtype, z.shape)
    got, wanted = (run(one, tf.sigmoid(x), {x: z}) for one in (tier, "interpreter"))
    np.testing.assert_allclose(got, wanted, 8 * np.finfo(dtype).eps)


@when_compiled
def test_a_masked_step_may_have_weights_that_are_not_finite(tier):
    x, W = tf.placeholder(tf.float32, [3, 1, 2]), tf.var(np.ones((2, 2), np.float32))
    states = tf.scan(lambda h, x: tf.where([True, False], (h + x) @ W, 0), x, tf.zeros([1, 2]))
    session, slopes = tf.Session(tier=tier), tf.gradients(states[-1], x)
    for unused in (1, np.nan):
        session.restore({W: [[2, unused], [1, unused]]})
        assert session.run(slopes, {x: np.ones((3, 1, 2))})[0][:, 0].tolist() == [[8, 4], [4, 2], [2, 1]]
