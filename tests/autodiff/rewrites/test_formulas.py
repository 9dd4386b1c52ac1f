"""Formulas typed as they are printed, in float32, against their values worked out in 60-digit decimals."""

import math
from decimal import Decimal, localcontext
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import assert_close, derivatives, on_each_tier

LOGITS = (-500.0, -100.0, -20.0, -1.5, 0.0, 0.25, 20.0, 100.0, 500.0)
EXACT = SimpleNamespace(exp=Decimal.exp, log=Decimal.ln)


def sigmoid(z):
    return 1 / (1 + EXACT.exp(-z))


def tanh(z):
    return 2 * sigmoid(2 * z) - 1


def log_sigmoid(z):
    return -softplus(-z)


def softplus(z):
    return EXACT.log(1 + EXACT.exp(z))


def surprise(z):
    """The binary cross-entropy for a label of 1/4."""
    return (softplus(-z) + 3 * softplus(z)) / 4


def surprise_at_0(z):
    return softplus(z)


def log_softplus(z):
    with localcontext(prec=300):
        return EXACT.log(softplus(z))


def sech(z):
    return 2 / (EXACT.exp(z) + EXACT.exp(-z))


def bell(z):
    return sigmoid(z) * sigmoid(-z)


@cache
def exact(function):
    """The value and two derivatives at each logit."""
    with localcontext(prec=60):
        step, rows = Decimal("1e-15"), []
        for z in map(Decimal, LOGITS):
            down, at, up = (function(z + side * step) for side in (-1, 0, 1))
            rows.append([at, (up - down) / (2 * step), (up - 2 * at + down) / step**2])
    return np.array(rows, float).T


def labels(z, value):
    return tf.zeros_like(z) + value


def cross_entropy(p, y):
    return -(y * tf.log(p) + (1 - y) * tf.log(1 - p))


exp, log = tf.exp, tf.log
ONES = np.ones(len(LOGITS), np.float32)
SPELLINGS = {
    sigmoid: [
        tf.sigmoid,
        lambda z: 1 / (1 + exp(-z)),
        lambda z: 1.0 / (exp(-1.0 * z) + 1.0),
        lambda z: tf.divide(tf.constant(1.0), tf.add(tf.constant(1.0), exp(tf.negative(z)))),
        lambda z: (1 + exp(-z)) ** -1,
        lambda z: tf.reciprocal(1 + exp(0 - z)),
        lambda z: exp(z) / (1 + exp(z)),
        lambda z: exp(z * 1.0) / (exp(1.0 * z) + 1),
        lambda z: exp(z) * (1 / (1 + exp(z))),
        lambda z: 1 - 1 / (1 + exp(z)),
        lambda z: 1 / (1 + 1 / exp(z)),
        lambda z: 1 / (1 + math.e**-z),
        lambda z: 1 / (1 + 2.718282 ** (-z)),
        lambda z: ONES / (ONES + exp(-z)),
        lambda z: tf.ones_like(z) / tf.identity(tf.ones_like(z) + tf.identity(exp(-z))),
        lambda z: exp(z / 2) / (exp(z / 2) + exp(-z / 2)),
        lambda z: 3 * exp(z) / (1 + exp(z)) / 3,
        lambda z: 2 / (1 + exp(-z)) - tf.sigmoid(z),
        lambda z: 2 / (2 + 2 * exp(-z)),
        lambda z: exp(z) / (1 + exp(2 * z / 2)),
        lambda z: 2 * exp(z) / tf.add_n([exp(z), exp(z), 2 * exp(0 * z)]),
        lambda z: exp(z) / (1 + tf.reduce_sum(exp(z[:, None]), 1)),
    ],
    tanh: [
        tf.tanh,
        lambda z: (exp(2 * z) - 1) / (exp(2 * z) + 1),
        lambda z: (exp(z * 2) - 1) / (1 + exp(2 * z)),
        lambda z: (-1 + exp(z) ** 2) / (1 + tf.square(exp(z))),
        lambda z: tf.expm1(2 * z) / (exp(2 * z) + 1),
        lambda z: (1 - exp(-2 * z)) / (1 + exp(-2 * z)),
        lambda z: (exp(z) - exp(-z)) / (exp(z) + exp(-z)),
        lambda z: (exp(z) - 1 / exp(z)) / (1 / exp(z) + exp(z)),
        lambda z: 2 / (1 + exp(-2 * z)) - 1,
        lambda z: 1 - 2 / (exp(2 * z) + 1),
        lambda z: tf.sinh(z) / tf.cosh(z),
        lambda z: (exp(2 * z) - 1) / (exp(z + z) + 1),
        lambda z: (1 - exp(-z * 2)) / (1 + exp(-(2 * z))),
        lambda z: 4 * (exp(z) - exp(-z)) / (exp(z) + exp(-z)) / 4,
        lambda z: (3 * exp(2 * z) - 3) / (3 * exp(2 * z) + 3),
        lambda z: ((exp(z) - exp(-z)) / 2) / (0.5 * (exp(z) + exp(-z))),
        lambda z: tf.reduce_sum([[1], [-1]] * (e := exp(tf.stack([z, -z]))), 0) / tf.reduce_sum(e, 0),
    ],
    softplus: [
        tf.softplus,
        lambda z: log(1 + exp(z)),
        lambda z: log(exp(z) + ONES),
        lambda z: tf.log1p(exp(z)),
        lambda z: log(2 + exp(z + math.log(2))) - math.log(2),
        lambda z: -log((1 - tf.tanh(z / 2)) / 2),
        lambda z: math.log(2) - log(1 - tf.tanh(z / 2)),
        lambda z: -log(1 - tf.sigmoid(z)),
        lambda z: -log(-tf.sigmoid(z) + 1),
        lambda z: -tf.log1p(-tf.sigmoid(z)),
        lambda z: log(exp(0 * z) + exp(z)),
        lambda z: log(1 / tf.sigmoid(-z)),
        lambda z: log(labels(z, 1) / -(tf.sigmoid(z) - 1)),
        lambda z: -log(tf.stack([tf.sigmoid(z), 1 - tf.sigmoid(z)]))[1],
        lambda z: (z - log((1 - tf.tanh(z / 2) ** 2) / 4)) / 2,
        lambda z: tf.relu(z) + log(1 + exp(-abs(z))),
        lambda z: log(tf.cosh(z / 2)) + z / 2 + math.log(2),
    ],
    log_sigmoid: [
        tf.log_sigmoid,
        lambda z: log(tf.sigmoid(z)),
        lambda z: log(tf.activation(z, "sigmoid")),
        lambda z: log(1 / (1 + exp(-z))),
        lambda z: log(exp(z) / (1 + exp(z))),
        lambda z: log(1 - 1 / (1 + exp(z))),
        lambda z: log(0.5 * (tf.tanh(z / 2) + 1)),
        lambda z: log(tf.transpose(tf.sigmoid(z[:, None])))[0],
        lambda z: log(tf.reshape(tf.identity(tf.sigmoid(z[None])), [-1])),
        lambda z: log(tf.gather(tf.sigmoid(z), np.arange(len(LOGITS)))),
        lambda z: log(tf.where(tf.is_finite(z), tf.sigmoid(z), 1 - tf.sigmoid(z))),
        lambda z: log(tf.sigmoid(z) / (1 - tf.sigmoid(z))) - tf.softplus(z),
        lambda z: log(tf.reduce_prod(tf.sigmoid(z[:, None]), 1)),
    ],
    surprise: [
        lambda z: tf.sigmoid_cross_entropy_with_logits(labels=labels(z, 0.25), logits=z),
        lambda z: cross_entropy(tf.sigmoid(z), labels(z, 0.25)),
        lambda z: cross_entropy(1 / (1 + exp(-z)), 0.25),
        lambda z: cross_entropy(tf.where(z >= 0, 1 / (1 + exp(-z)), exp(z) / (1 + exp(z))), 0.25),
        lambda z: cross_entropy(tf.squeeze(tf.sigmoid(z[:, None])), labels(z, 0.25)),
        lambda z: -log(tf.sigmoid(z)) * 0.25 - log(tf.ones_like(z) - tf.sigmoid(z)) * 0.75,
        lambda z: -log(tf.sigmoid(z) ** 0.25 * (1 - tf.sigmoid(z)) ** 0.75),
        lambda z: tf.maximum(z, 0) - z * 0.25 + log(1 + exp(-abs(z))),
        lambda z: tf.relu(z) - z * 0.25 + tf.log1p(exp(-abs(z))),
        lambda z: cross_entropy(tf.softmax(tf.stack([z, 0 * z], 1)), labels(z, 0.25)[:, None])[:, 0],
    ],
    surprise_at_0: [
        lambda z: cross_entropy(tf.sigmoid(z), labels(z, 0)),
        lambda z: -log(labels(z, 0) * tf.sigmoid(z) + labels(z, 1) * (1 - tf.sigmoid(z))),
    ],
    log_softplus: [lambda z: log(tf.softplus(z)), lambda z: log(log(1 + exp(z)))],
    sech: [lambda z: 1 / tf.cosh(z), lambda z: tf.cosh(z) ** -1, lambda z: 2 / (exp(z) + exp(-z))],
    bell: [
        lambda z: exp(-z) / (1 + exp(-z)) ** 2,
        lambda z: exp(z) / tf.square(exp(z) + 1),
        lambda z: 0.25 / tf.cosh(z / 2) ** 2,
        lambda z: 1 / (exp(z / 2) + exp(-z / 2)) ** 2,
    ],
}


@on_each_tier
@pytest.mark.parametrize(
    ("function", "spelling"),
    [
        pytest.param(function, spelling, id=f"{function.__name__} {place}")
        for function, spellings in SPELLINGS.items()
        for place, spelling in enumerate(spellings)
    ],
)
def test_value_and_two_derivatives_at_any_logit(function, spelling, tier):
    assert_close(derivatives(tier, spelling, LOGITS, order=2), exact(function), atol=2e-6)


@on_each_tier
def test_a_slope_that_is_constant_only_in_the_stable_form(tier):
    assert_close(derivatives(tier, lambda z: log(exp(z)), LOGITS, order=2), [LOGITS, 1, 0])


@on_each_tier
def test_the_inverse_of_softplus_at_both_ends(tier):
    got = derivatives(tier, lambda z: log(tf.expm1(z)), [1e-10, 500])
    assert_close(got, [[math.log(1e-10), 500], [1e10, 1]])


@on_each_tier
def test_small_tails_keep_their_digits(tier):
    got = derivatives(tier, lambda z: cross_entropy(tf.sigmoid(z), tf.constant([1.0, 0.0])), [30.0, -60.0])
    assert_close(got, [np.exp([-30.0, -60.0]), np.exp([-30.0, -60.0]) * [-1, 1]], atol=0)


@on_each_tier
@pytest.mark.parametrize("dtype", [tf.float32, tf.float64])
def test_the_ends_of_the_range(tier, dtype):
    big = np.finfo(dtype).max / 4
    got = derivatives(tier, lambda z: cross_entropy(1 / (1 + exp(-z)), labels(z, 1)), [-big, big], dtype=dtype)
    assert_close(got, [[big, 0], [-1, 0]])


ROWS = np.array([[1e4, 1e4, 0], [-1e4, -1e4 + 1, -1e4 + 2], [200, -200, 0], [1, 2, -np.inf]], np.float32)
HOT = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0], [1, 0, 0]], np.float32)
LOG_P = ROWS - ROWS.max(1, keepdims=True).astype(float)
LOG_P -= np.logaddexp.reduce(LOG_P, 1, keepdims=True)
SOFTMAXES = [
    tf.softmax,
    lambda z: tf.softmax(z.T, 0).T,
    lambda z: exp(z) / tf.reduce_sum(exp(z), 1, keepdims=True),
    lambda z: (exp(z.T) / tf.reduce_sum(exp(z.T), 0)).T,
    lambda z: (exp(z).T / tf.reduce_sum(exp(z), 1)).T,
    lambda z: exp(z) / tf.expand_dims(tf.reduce_sum(exp(z), -1), -1),
    lambda z: exp(z) / tf.reshape(tf.reduce_sum(exp(z), [1]), [-1, 1]),
    lambda z: exp(z) * (1 / tf.reduce_sum(exp(z), 1)[:, None]),
    lambda z: exp(z) / tf.tile(tf.reduce_sum(exp(z), 1, True), [1, 3]),
    lambda z: exp(z) / (exp(z) @ np.ones((3, 1), np.float32)),
    lambda z: exp(z) / (exp(z[:, :1]) + exp(z[:, 1:2]) + exp(z[:, 2:])),
    lambda z: (e := exp(z - tf.reduce_max(z, 1, True))) / tf.reduce_sum(e, 1, True),
]
LOSSES = [
    lambda p: -tf.reduce_sum(HOT * log(p), 1),
    lambda p: tf.reduce_sum(-log(p) * HOT, 1),
    lambda p: -log(tf.reduce_sum(p * HOT, 1)),
    lambda p: -log(tf.gather_nd(p, np.argwhere(HOT))),
]


@on_each_tier
@pytest.mark.parametrize("softmax", [*SOFTMAXES, lambda z: tf.stack([exp(r) / tf.reduce_sum(exp(r)) for r in z])])
def test_softmax(softmax, tier):
    value, slope = derivatives(tier, lambda z: softmax(z) * HOT, ROWS)
    p = np.exp(LOG_P)
    assert_close([value, slope], [p * HOT, p * (HOT - np.sum(p * HOT, 1, keepdims=True))])


@on_each_tier
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("softmax", SOFTMAXES)
def test_cross_entropy_of_a_softmax(softmax, loss, tier):
    got = derivatives(tier, lambda z: loss(softmax(z)), ROWS)
    assert_close(got, [-LOG_P[HOT == 1], np.exp(LOG_P) - HOT])


@on_each_tier
@pytest.mark.parametrize(
    "loss",
    [
        lambda z: tf.softmax_cross_entropy_with_logits(labels=HOT, logits=z),
        lambda z: tf.sparse_softmax_cross_entropy_with_logits(labels=HOT.argmax(1), logits=z),
        lambda z: -tf.reduce_sum(HOT * tf.log_softmax(z), 1),
    ],
)
def test_cross_entropy_from_logits(loss, tier):
    assert_close(derivatives(tier, loss, ROWS), [-LOG_P[HOT == 1], np.exp(LOG_P) - HOT])


@on_each_tier
@pytest.mark.parametrize(
    "spelling",
    [
        lambda z: tf.reduce_logsumexp(z, 1),
        lambda z: log(tf.reduce_sum(exp(z), 1)),
        lambda z: log(3 * tf.reduce_mean(exp(z), 1)),
        lambda z: log(exp(z[:, 0]) + exp(z[:, 1]) + exp(z[:, 2])),
    ],
)
def test_log_sum_exp(spelling, tier):
    assert_close(derivatives(tier, spelling, ROWS), [ROWS[:, 0] - LOG_P[:, 0], np.exp(LOG_P)], atol=1e-4)


@on_each_tier
@pytest.mark.parametrize(
    "term", [lambda y, p: y * log(p), lambda y, p: -(-log(p) * y), lambda y, p: y * (log(p) / 2) * 2, tf.xlogy]
)
def test_a_label_of_0_cancels_a_probability_of_0_but_not_a_nan(term, tier):
    got = derivatives(tier, lambda p: term(tf.constant([0.0, 1, 1, 0]), p), [0, 0.5, 0, np.nan])
    assert_close(got, [[0, math.log(0.5), -np.inf, np.nan], [0, 2, np.inf, np.nan]])


@on_each_tier
def test_a_softmax_with_a_mask(tier):
    mask = tf.constant([1.0, 0, 1])
    got = derivatives(tier, lambda z: (mask * exp(z) / tf.reduce_sum(mask * exp(z)))[0], [300, 900, 300])
    assert_close(got, [0.5, [0.25, 0, -0.25]])
