"""A user's op is called exactly once in every run, on every tier, unless it is declared pure."""

import contextvars

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tfmini as tf
from tests.tiers import run


def recording(**declaration):
    """An op that doubles its input, and the list of the inputs that it has been given."""
    seen = []

    @tf.op(**declaration)
    def double(x):
        seen.append(x)
        return 2 * x

    return double, seen


def assert_ran_on(session, tier):
    assert session.last_tier == tier.replace("auto", "numpy")


def test_it_sees_its_closure_and_its_context(tier):
    temperature, offset = 1.0, contextvars.ContextVar("offset", default=0)

    @tf.op()
    def cooled(x):
        return x / temperature + offset.get()

    x, session = tf.placeholder(shape=[]), tf.Session(tier=tier)
    fetches = [cooled(x), cooled(8.0) * 1]
    for temperature in (1.0, 2.0, 4.0, 8.0, 0.5):
        offset.set(temperature)
        assert session.run(fetches, {x: 8}) == [8 / temperature + temperature] * 2
    assert_ran_on(session, tier)


def test_each_node_draws_its_own_random_numbers_in_the_same_order(tier):
    rng = np.random.default_rng(0)

    @tf.op()
    def noisy(x):
        return x + rng.random()

    @tf.op(shape=lambda: (), returns=tf.float64)
    def noise():
        return rng.random()

    zero, session = tf.var(np.float64(0)), tf.Session(tier=tier)
    fetches = [noisy(zero), noisy(zero), noisy(np.float64(0)), noise()]
    assert_allclose([session.run(fetches) for _ in range(6)], np.random.default_rng(0).random((6, 4)))
    assert_ran_on(session, tier)


def test_it_is_called_though_its_result_is_unused_and_may_keep_its_input(tier):
    (double, seen), count, session = recording(), tf.var([0.0, 0.0]), tf.Session(tier=tier)
    fetches = [tf.group(double(count), tf.shape(double(count + 10))), tf.assign_add(count, [1, 1])]
    for _ in range(5):
        session.run(fetches)
    assert [x[0] for x in seen] == [0, 10, 1, 11, 2, 12, 3, 13, 4, 14]
    assert_ran_on(session, tier)


def test_it_may_reuse_the_array_that_it_returns(tier):
    buffer = np.zeros(2, "f")

    @tf.op()
    def double(x):
        return np.multiply(x, 2, buffer)

    x = tf.placeholder(shape=[2])
    assert run(tier, double(x) + double(x + 1), {x: [1, 2]}).tolist() == [6, 10]


def test_a_run_that_fails_later_has_called_it_once(tier):
    (double, seen), session = recording(), tf.Session(tier=tier)
    x, index = tf.placeholder(shape=[2]), tf.placeholder(tf.int32, [1])
    picked = tf.gather(double(x), index)
    for number in range(4):
        session.run(picked, {x: [number, 0], index: [0]})
    with pytest.raises(IndexError, match="5"):
        session.run(picked, {x: [4, 0], index: [5]})
    assert session.run(picked, {x: [5, 0], index: [0]}) == 10
    assert [x[0] for x in seen] == [0, 1, 2, 3, 4, 5]


def test_its_own_error_is_raised_and_not_tried_again(tier):
    answers = iter([1, 1, 1, 0, 1])

    @tf.op()
    def flaky(x):
        return x * (1 // next(answers))

    y, session = flaky(3.0, name="unlucky"), tf.Session(tier=tier)
    assert [session.run(y) for _ in range(3)] == [3, 3, 3]
    with pytest.raises(tf.Error, match=r"(?s)'unlucky'.*ZeroDivisionError"):
        session.run(y)
    assert session.run(y) == 3


@pytest.mark.filterwarnings("error")
def test_its_shape_may_change_from_run_to_run(tier):
    lengths = [2, 2, 2, 3, 2, 1]
    waiting = iter(lengths)

    @tf.op(shape=lambda x: (None,))
    def some(x):
        return np.full(next(waiting), x)

    total, session = tf.reduce_sum(some(1.0)), tf.Session(tier=tier)
    assert [session.run(total) for _ in lengths] == lengths


def test_it_may_run_the_session_itself(tier):
    x, b, session = tf.placeholder(shape=[2, 2]), tf.var([0.0, 0.0]), tf.Session(tier=tier)
    inner, zeros = x + b, {x: np.zeros((2, 2))}

    @tf.op()
    def plus_b(value):
        return value + session.run(inner, zeros)[0]

    step = tf.assign(b, plus_b([1.0, 1.0]))
    for count in range(1, 6):
        assert session.run(step)[0] == session.run(inner, zeros)[1, 1] == count


def test_batches_call_it_once_a_step_and_in_order(tier):
    (double, seen), x, session = recording(), tf.placeholder(shape=[None]), tf.Session(tier=tier)
    order = [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0]]
    for _ in range(2):
        seen.clear()
        (totals,) = session.run_batches([tf.reduce_sum(double(x))], {x: np.arange(5)}, order, 2)
        assert totals.tolist() == [[2, 10, 8], [14, 6, 0]]
        assert [batch.tolist() for batch in seen] == [[0, 1], [2, 3], [4], [4, 3], [2, 1], [0]]
        assert_ran_on(session, tier)


def test_a_pure_op_is_traced_and_merged(compiled):
    (double, seen), x, session = recording(pure=True), tf.placeholder(shape=[]), tf.Session(tier=compiled)
    y = double(x) + double(x)
    session.run(y, {x: 1})
    seen.clear()
    assert session.run(y, {x: 3}) == 12
    assert not seen
    assert session.source(y, {x: 1}).count(" * ") == 1
