import numpy as np
import pytest

import tfmini as tf
from tests.tiers import assert_close, on_each_tier, run

N = 20_000
DRAWS = [
    lambda: tf.random_uniform([5]),
    lambda: tf.random_uniform([5], -3, 300, tf.int32),
    lambda: tf.random_normal([5]),
    lambda: tf.truncated_normal([5]),
    lambda: tf.multinomial(tf.zeros([1, 100]), 5),
    lambda: tf.random_shuffle(tf.range(20)),
]


@pytest.mark.parametrize("setting", [float, tf.constant, lambda value: np.full(N, value, np.float32)])
@pytest.mark.parametrize(
    ("draw", "mean", "deviation", "bounds"),
    [
        (tf.random_uniform, 2.5, 12**-0.5, (2, 3)),
        (tf.random_normal, 2, 3, (-15, 19)),
        (tf.truncated_normal, 2, 3 * 0.8796, (-4, 8)),
    ],
)
def test_distributions(draw, mean, deviation, bounds, setting):
    numbers = tf.Session().run(draw([N], setting(2.0), setting(3.0), seed=0))
    assert numbers.dtype == np.float32 and bounds[0] <= numbers.min() and numbers.max() < bounds[1]
    assert_close([numbers.mean(), numbers.std()], [mean, deviation], rtol=0.03)
    assert abs(np.corrcoef(numbers[1:], numbers[:-1])[0, 1]) < 0.03


def test_the_upper_bound_is_never_reached_by_rounding():
    assert tf.Session().run(tf.random_uniform([N], 1e6, 1e6 + 1, seed=0)).max() < 1e6 + 1


@pytest.mark.parametrize("setting", [int, tf.constant])
def test_integers(setting):
    numbers = tf.Session().run(tf.random_uniform([N], setting(-1), setting(3), tf.int32, seed=0))
    assert_close([np.bincount(numbers + 1) / N], [[0.25] * 4], rtol=0.05)


def test_multinomial():
    logits = tf.log([[1.0, 0, 3], [1, 1, 0]]) + 500
    rows = tf.Session().run(tf.multinomial(logits, N, seed=0))
    assert_close([np.bincount(row, minlength=3) / N for row in rows], [[0.25, 0, 0.75], [0.5, 0.5, 0]], rtol=0.05)


def test_a_shuffle_moves_whole_rows_and_their_gradients():
    x = tf.constant(np.arange(20.0).reshape(10, 2))
    shuffled = tf.random_shuffle(x, seed=0)
    rows, slope = tf.Session().run([shuffled, tf.gradients(shuffled[0], x)[0]])
    assert sorted(rows.tolist()) == x.attrs["value"].tolist() != rows.tolist()
    np.testing.assert_array_equal(slope, np.isin(x.attrs["value"], rows[0]))


def test_the_gradient_passes_to_mean_and_deviation():
    mean, deviation = tf.var(1.0), tf.var(2.0)
    numbers = tf.random_normal([4], mean, deviation)
    drawn, slopes = tf.Session().run([numbers, tf.gradients(numbers, [mean, deviation])])
    assert_close(slopes, [4, (drawn - 1).sum() / 2], atol=1e-5)


@on_each_tier
@pytest.mark.parametrize("draw", DRAWS)
def test_a_seed_repeats_on_every_tier_but_runs_and_ops_differ(draw, tier):
    tf.set_random_seed(5)
    nodes = [draw(), draw()]
    first, second = tf.Session().run(nodes), run("interpreter", nodes)
    assert_close(run(tier, nodes), second, atol=1e-5)
    assert not np.array_equal(first[0], second[0]) and not np.array_equal(*first)


def test_without_a_seed_sessions_differ():
    numbers = tf.random_normal([5])
    assert not np.array_equal(tf.Session().run(numbers), tf.Session().run(numbers))


@on_each_tier
def test_a_large_draw_is_the_same_however_it_is_divided_up(tier, monkeypatch):
    in_blocks = run(tier, tf.random_normal([300, 301], seed=1))
    monkeypatch.setattr("tfmini.ops.random._BLOCK", 10**6)
    assert_close([in_blocks], [run(tier, tf.random_normal([300, 301], seed=1))])
