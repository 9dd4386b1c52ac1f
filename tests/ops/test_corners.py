"""Kinks, zeros, NaN and the ends of the range, against hand-worked values."""

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import assert_close, derivatives, on_each_tier, run

nan, inf = np.nan, np.inf


@on_each_tier
@pytest.mark.parametrize(
    ("function", "slopes"),
    [
        (tf.relu, [0, 0, 1, 1]),
        (tf.abs, [-1, 0, 1, 1]),
        (tf.relu6, [0, 0, 1, 0]),
        (lambda x: tf.leaky_relu(x, 0.1), [0.1, 0.1, 1, 1]),
        (tf.elu, [np.exp(-2), 1, 1, 1]),
        (lambda x: tf.clip_by_value(x, 0, 3), [0, 1, 1, 0]),
        (lambda x: tf.maximum(x, 0), [0, 1, 1, 1]),
        (lambda x: tf.maximum(0, x), [0, 0, 1, 1]),
        (lambda x: tf.minimum(x, 3), [1, 1, 1, 0]),
        (lambda x: tf.reduce_max(tf.minimum(x, 3) + tf.maximum(x, 6)), [0, 0, 0.5, 0.5]),
    ],
)
def test_slopes_on_kinks(function, slopes, tier):
    assert_close(derivatives(tier, function, [-2, 0, 3, 6])[1:], [slopes])


@on_each_tier
def test_every_derivative_of_a_polynomial_at_0(tier):
    got = derivatives(tier, lambda x: x ** np.arange(4, dtype=np.float32), [0] * 4, order=5)
    assert_close(got, [*np.diag([1, 1, 2, 6]), 0, 0])


@on_each_tier
def test_the_mixed_derivative_of_a_power_at_exponent_0(tier):
    x, p = tf.placeholder(shape=[]), tf.placeholder(shape=[])
    assert_close(run(tier, tf.gradients(tf.gradients(x**p, x), p), {x: 4, p: 0}), [0.25])


@on_each_tier
def test_the_slope_in_the_exponent(tier):
    got = derivatives(tier, lambda p: np.array([0, 2, -2], np.float32) ** p, [3, 3, 3])
    assert_close(got, [[0, 8, -8], [0, 8 * np.log(2), 0]])


@on_each_tier
@pytest.mark.parametrize(
    "length",
    [
        tf.norm,
        lambda x: tf.norm(x, 3),
        lambda x: tf.sqrt(tf.reduce_sum(x * x)),
        lambda x: tf.reduce_sum(x**2) ** 0.5,
        lambda x: tf.sqrt(tf.reduce_mean(tf.squared_difference(x, 0))),
        lambda x: tf.sqrt(tf.square(x[0]) + 2 * tf.square(x[1])),
        lambda x: tf.sqrt(tf.moments(x + 0.1)[1]),
        lambda x: tf.sqrt(x[:, None].T @ x[:, None]),
        lambda x: tf.sqrt(tf.relu(x - 1)),
        lambda x: x * tf.sqrt(x),
        lambda x: (x * x) ** 0.75,
        lambda x: tf.sqrt(tf.add_n([tf.square(part) for part in x])),
        lambda x: tf.sqrt(tf.add_n([tf.reduce_sum(part**2) for part in (x, 2 * x, 3 * x)])),
        lambda x: tf.sqrt(sum(tf.reduce_sum(part**2) for part in (x, 2 * x, 3 * x))),
        lambda x: tf.reduce_sum(abs(x) ** 3) ** (1 / 3),
        lambda x: tf.sqrt(tf.reduce_sum(x * x) * tf.reduce_sum(x * x)),
        lambda x: tf.sqrt(x**4),
        lambda x: tf.sqrt(x) ** 3,
        lambda x: tf.sqrt(tf.matmul(x[None], x[None], transpose_b=True)),
    ],
)
def test_lengths_have_slope_0_at_0(length, tier):
    assert_close(derivatives(tier, length, [0, 0, 0]), [0, 0])


@on_each_tier
@pytest.mark.parametrize("length", [tf.abs, tf.norm, lambda x: tf.sqrt(tf.reduce_sum(tf.square(x)))])
def test_a_squared_length_is_smooth_at_0(length, tier):
    assert_close(derivatives(tier, lambda x: length(x) ** 2, [0, 0], order=2), [0, 0, 2])


LENGTHS = [
    tf.norm,
    lambda x: tf.sqrt(tf.reduce_sum(x * x)),
    lambda x: tf.sqrt(x[0] ** 2 + x[1] ** 2),
    lambda x: tf.sqrt(sum(part * part for part in x)),
    lambda x: tf.add_n([tf.square(part) for part in x]) ** 0.5,
    lambda x: tf.sqrt(2 * tf.reduce_mean(tf.squared_difference(x, 0))),
    lambda x: tf.sqrt(tf.reduce_sum(4 * x[None] ** 2, 1, keepdims=True) / 4)[0, 0],
]


@on_each_tier
@pytest.mark.parametrize("length", LENGTHS)
def test_a_length_curves_also_along_a_side_of_0(length, tier):
    assert_close(derivatives(tier, length, [0, 4], order=2), [4, [0, 1], [0.25, 0]])


@on_each_tier
def test_other_norms_at_0_and_out_of_range(tier):
    got = derivatives(tier, lambda x: tf.norm(x, 3, axis=1), [[1e30, 0], [0, -1e-30]])
    assert_close(got, [[1e30, 1e-30], [[1, 0], [0, -1]]], atol=0)
    assert_close(derivatives(tier, lambda x: tf.norm(x) ** 4, [0, 0], order=2), [0, 0, 0])


@on_each_tier
@pytest.mark.parametrize("length", LENGTHS[:2])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_lengths_whose_squares_are_out_of_range(length, scale, tier):
    assert_close(derivatives(tier, length, [3 * scale, 4 * scale]), [5 * scale, [0.6, 0.8]], atol=0)


@on_each_tier
def test_clipping_a_zero_vector_changes_nothing(tier):
    assert_close(derivatives(tier, lambda x: tf.clip_by_norm(x, 2.0), [0, 0]), [0, 1])


@on_each_tier
def test_products_with_zeros(tier):
    got = derivatives(tier, lambda x: tf.reduce_prod(x, 1), [[2, 0, 3], [0, 0, 5]], order=3)
    assert_close(got, [0, [[0, 6, 0], [0, 0, 0]], [[3, 5, 2], [5, 5, 0]], 2])
    got = derivatives(tier, lambda x: tf.reduce_prod(x, 1), [[1e30, 1e30, 0, 0], [1e30, 1e30, 1e-30, 1e-30]])
    assert_close(got, [[0, 1], [[0, 0, 0, 0], [1e-30, 1e-30, 1e30, 1e30]]], atol=0)


@on_each_tier
def test_the_determinant_of_a_singular_matrix(tier):
    assert_close(derivatives(tier, tf.matrix_determinant, [[1, 2], [3, 6]]), [0, [[6, -3], [-2, 1]]])


@on_each_tier
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_quotients_near_the_ends_of_the_range(scale, tier):
    assert_close(derivatives(tier, lambda b: 3 * scale / b, scale), [3, -3 / scale], atol=0)
    assert_close(derivatives(tier, lambda b: tf.log(1 / b), scale), [-np.log(scale), -1 / scale], atol=0)
    assert_close(derivatives(tier, lambda b: 3 * scale * b**-1, scale), [3, -3 / scale], atol=0)
    assert_close(derivatives(tier, lambda b: 0 / b, scale), [0, 0], atol=0)


@on_each_tier
@pytest.mark.parametrize("rows", [500, 300_000])
def test_long_sums(rows, tier):
    x, bias = tf.placeholder(shape=[None, 2]), tf.var([0.0, 0.0])
    fetches = [tf.reduce_mean(x, 0), tf.reduce_sum(x), tf.cumsum(x)[-1], tf.gradients((x + bias) * x, bias)[0]]
    got = run(tier, fetches, {x: np.full((rows, 2), 0.1, np.float32)})
    assert_close(got, [0.1, rows / 5, rows / 10, rows / 10], rtol=1e-5)


@on_each_tier
def test_long_sums_inside_other_ops(tier):
    rows = 100_000
    x, w = tf.placeholder(shape=[None, 2]), tf.var([[1.0], [1.0]])
    picked = tf.gather(w, np.zeros(rows, int)) * x
    fetches = [*tf.gradients(x @ w, w), tf.gradients(picked, w)[0][0], tf.softmax(tf.concat([x, 1 + x[:1]], 0), 0)[0]]
    got = run(tier, fetches, {x: np.full((rows, 2), 0.1, np.float32)})
    assert_close(got, [rows / 10, rows / 5, 1 / (rows + np.e)], rtol=5e-5, atol=0)


def test_a_long_add_n():
    assert_close([run("interpreter", tf.add_n([tf.constant(0.1)] * 20_000))], [2000], rtol=1e-6)


@on_each_tier
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mean_whose_sum_is_out_of_range(dtype, tier):
    x, big = tf.placeholder(dtype, [3, 2, 2]), np.finfo(dtype).max * 0.9
    means = [tf.reduce_mean(x, axis) for axis in (None, 0, 1, 2)]
    assert_close(run(tier, means, {x: np.full((3, 2, 2), big)}), [big] * 4)


@on_each_tier
def test_moments_of_awkward_columns(tier):
    x = tf.placeholder(shape=[None, 2])
    got = run(tier, tf.moments(x, [0]), {x: [[0.1, 1e6 + row] for row in range(7)]})
    assert_close(got, [[0.1, 1e6 + 3], [0, 4]], rtol=1e-7, atol=0)


@on_each_tier
@pytest.mark.parametrize(
    ("function", "values", "slopes"),
    [
        (tf.sigmoid, [0, 0, 1, 1], 0),
        (tf.tanh, [-1, -1, 1, 1], 0),
        (tf.softplus, [0, 0, 50, inf], [0, 0, 1, 1]),
        (tf.log_sigmoid, [-inf, -50, 0, 0], [1, 1, 0, 0]),
        (tf.elu, [-1, -1, 50, inf], [0, 0, 1, 1]),
        (lambda z: tf.sigmoid_cross_entropy_with_logits(labels=[0, 0, 1, 1], logits=z), 0, 0),
        (
            lambda z: tf.sigmoid_cross_entropy_with_logits(labels=[1, 1, 0, 0], logits=z),
            [inf, 50, 50, inf],
            [-1, -1, 1, 1],
        ),
    ],
)
def test_tails(function, values, slopes, tier):
    assert_close(derivatives(tier, function, [-inf, -50, 50, inf]), [values, slopes], atol=1e-12)


@on_each_tier
@pytest.mark.parametrize(
    "function",
    [
        *[tf.relu, tf.relu6, tf.leaky_relu, tf.elu, tf.selu, tf.softplus, tf.sigmoid, tf.tanh, tf.abs, tf.softmax],
        *[tf.reduce_max, tf.reduce_min, tf.reduce_logsumexp, tf.norm],
        lambda x: tf.maximum(x, 0),
        lambda x: tf.minimum(0, x),
        lambda x: tf.clip_by_value(x, 0, 1),
        lambda x: tf.clip_by_norm(x, 1.0),
        lambda x: tf.sqrt(x * x),
        lambda x: x**0,
        lambda x: 1**x,
        lambda x: tf.square(tf.sqrt(x)) * x,
        lambda x: tf.where(x < 0, 0, x * x),
        lambda x: tf.sigmoid_cross_entropy_with_logits(labels=[0, 0], logits=x),
        lambda x: tf.softmax_cross_entropy_with_logits(labels=[0, 0], logits=x),
    ],
)
def test_nan_shows_in_value_and_gradient(function, tier):
    assert all(np.isnan(np.ravel(result)[0]) for result in derivatives(tier, function, [nan, 0.5]))


@on_each_tier
def test_an_empty_batch(tier):
    x = tf.placeholder(shape=[None, 2])
    fetches = [tf.reduce_sum(x), tf.reduce_mean(x), tf.reduce_max(x), tf.reduce_prod(x), tf.norm(x), tf.softmax(x)]
    assert_close(run(tier, fetches, {x: np.zeros((0, 2))}), [0, nan, -inf, 1, 0, np.zeros((0, 2))])


@on_each_tier
@pytest.mark.parametrize(
    ("dtype", "values", "mean"),
    [
        ("int64", [2**63 - 1, 2**63 - 3], 2**63 - 2),
        ("uint64", [2**64 - 1, 2**64 - 2], 2**64 - 2),
        ("int32", [-1, -2], -1),
        ("int8", [100] * 300, 100),
    ],
)
def test_integer_means_are_exact(dtype, values, mean, tier):
    x = tf.placeholder(dtype, [None])
    assert run(tier, tf.reduce_mean(x), {x: np.array(values, dtype)}).item() == mean


@on_each_tier
@pytest.mark.parametrize(
    ("function", "good", "bad", "message"),
    [
        (lambda n: 7 // n, 2, 0, "divided by zero"),
        (lambda n: 7 % n, 2, 0, "divided by zero"),
        (lambda n: 2**n, 2, -1, "negative powers"),
        (lambda n: tf.gather([1, 2], n), 1, -1, "index -1 is not in 0 to 1"),
        (lambda n: tf.gather_nd([[1, 2]], [0, n]), 1, 2, "index 2 is not in 0 to 1"),
        (lambda n: tf.one_hot(n, 3), 1, 3, "class 3 is not in 0 to 2"),
        (lambda n: tf.sparse_softmax_cross_entropy_with_logits(labels=n, logits=[0.0, 1]), 1, -1, "class -1"),
        (lambda n: tf.cast(1 / n, tf.int32), 1, 0, "no NaN or infinity"),
        (lambda n: tf.cast(n / n, tf.bool), 1, 0, "neither true nor false"),
        (lambda n: tf.matrix_inverse(tf.cast([[n]], tf.float32)), 1, 0, "Singular"),
        (lambda n: tf.split(tf.range(n), 2), 4, 5, "has 5 places"),
        (lambda n: tf.range(0, 3, n), 1, 0, "step of 0"),
    ],
)
def test_values_without_an_answer_are_refused_also_once_compiled(function, good, bad, message, tier):
    if tier == "native":
        pytest.importorskip("llvmlite")
    n, session = tf.placeholder(tf.int32, []), tf.Session(tier=tier)
    out = function(n)
    for _ in range(2):
        session.run(out, {n: good})
    with pytest.raises(tf.Error, match=message):
        session.run(out, {n: bad})
