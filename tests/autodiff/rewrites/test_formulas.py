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


def loss_at_a_quarter(z):
    """The binary cross-entropy for a label of 1/4."""
    return (softplus(-z) + 3 * softplus(z)) / 4


def loss_at_label_0(z):
    return softplus(z)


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
        lambda z: 1 / (1 + 3 * exp(-z - math.log(3))),
        lambda z: exp(z / 2) / sum([exp(z / 2), exp(-z / 2)]),
    ],
    tanh: [
        tf.tanh,
        lambda z: (exp(2 * z) - 1) / (exp(2 * z) + 1),
        lambda z: (exp(z * 2) - 1) / (1 + exp(2 * z)),
        lambda z: tf.expm1(2 * z) / (exp(2 * z) + 1),
        lambda z: (1 - exp(-2 * z)) / (1 + exp(-2 * z)),
        lambda z: (exp(z) - exp(-z)) / (exp(z) + exp(-z)),
        lambda z: (exp(z) - 1 / exp(z)) / (1 / exp(z) + exp(z)),
        lambda z: 2 / (1 + exp(-2 * z)) - 1,
        lambda z: 1 - 2 / (exp(2 * z) + 1),
        lambda z: tf.sinh(z) / tf.cosh(z),
        lambda z: (-1 + exp(z) ** 2) / (1 + tf.square(exp(z))),
        lambda z: (-exp(-z) + exp(z)) / (exp(z) + exp(-z)),
        lambda z: 4 * (exp(z) - exp(-z)) / (exp(z) + exp(-z)) / 4,
        lambda z: ((exp(z) - exp(-z)) / 2) / (0.5 * (exp(z) + exp(-z))),
    ],
    softplus: [
        tf.softplus,
        lambda z: log(1 + exp(z)),
        lambda z: log(exp(z) + ONES),
        lambda z: tf.log1p(exp(z)),
        lambda z: -log(1 - tf.sigmoid(z)),
        lambda z: -log(-tf.sigmoid(z) + 1),
        lambda z: -tf.log1p(-tf.sigmoid(z)),
        lambda z: log(exp(0 * z) + exp(z)),
        lambda z: log(1 / tf.sigmoid(-z)),
        lambda z: -log((1 - tf.tanh(z / 2)) / 2),
        lambda z: -log(tf.stack([tf.sigmoid(z), 1 - tf.sigmoid(z)]))[1],
        lambda z: tf.relu(z) + log(1 + exp(-abs(z))),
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
    ],
    loss_at_a_quarter: [
        lambda z: tf.sigmoid_cross_entropy_with_logits(labels=labels(z, 0.25), logits=z),
        lambda z: cross_entropy(tf.sigmoid(z), labels(z, 0.25)),
        lambda z: cross_entropy(1 / (1 + exp(-z)), 0.25),
        lambda z: cross_entropy(tf.where(z >= 0, 1 / (1 + exp(-z)), exp(z) / (1 + exp(z))), 0.25),
        lambda z: cross_entropy(tf.squeeze(tf.sigmoid(z[:, None])), labels(z, 0.25)),
        lambda z: -log(tf.sigmoid(z)) * 0.25 - log(tf.ones_like(z) - tf.sigmoid(z)) * 0.75,
        lambda z: -log(tf.sigmoid(z) ** 0.25 * (1 - tf.sigmoid(z)) ** 0.75),
        lambda z: tf.maximum(z, 0) - z * 0.25 + log(1 + exp(-abs(z))),
        lambda z: tf.relu(z) - z * 0.25 + tf.log1p(exp(-abs(z))),
        lambda z: 0.25 * log(1 / tf.sigmoid(z)) + 0.75 * log(1 / (1 - tf.sigmoid(z))),
        lambda z: cross_entropy(tf.cast(tf.sigmoid(z), tf.float64), 0.25),
        lambda z: cross_entropy(tf.softmax(tf.stack([z, 0 * z], 1)), labels(z, 0.25)[:, None])[:, 0],
    ],
    loss_at_label_0: [
        lambda z: cross_entropy(tf.sigmoid(z), labels(z, 0)),
        lambda z: -log(labels(z, 0) * tf.sigmoid(z) + labels(z, 1) * (1 - tf.sigmoid(z))),
    ],
    bell: [
        lambda z: exp(-z) / (1 + exp(-z)) ** 2,
        lambda z: exp(z) / tf.square(exp(z) + 1),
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
    lambda z: exp(z) / (exp(z[:, :1]) + exp(z[:, 1:2]) + exp(z[:, 2:])),
    lambda z: (e := exp(z - tf.reduce_max(z, 1, True))) / tf.reduce_sum(e, 1, True),
]
LOSSES = [
    lambda p: -tf.reduce_sum(HOT * log(p), 1),
    lambda p: tf.reduce_sum(-log(p) * HOT, 1),
    lambda p: -log(tf.reduce_sum(p * HOT, 1)),
    lambda p: -log(tf.reduce_prod(p**HOT, 1)),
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
        lambda z: log(exp(z[:, 0]) + exp(z[:, 1]) + exp(z[:, 2])),
        lambda z: log(tf.reduce_mean(exp(z), 1)) + math.log(3),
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
def test_the_slopes_of_sigmoid_and_tanh_by_hand_keep_their_digits(tier):
    z = np.array([-30.0, 30.0])
    assert_close(derivatives(tier, lambda z: 1 / (1 + exp(-z)), z)[1:], [np.exp(-30.0)], atol=0)
    assert_close(derivatives(tier, lambda z: (1 - exp(-z)) / (1 + exp(-z)), z)[1:], [2 * np.exp(-30.0)], atol=0)


@on_each_tier
@pytest.mark.parametrize("mask", [-1e9, -np.inf])
@pytest.mark.parametrize(
    "entropy",
    [
        lambda z: -tf.reduce_sum((p := tf.softmax(z)) * log(p)),
        lambda z: tf.reduce_sum(-(p := tf.softmax(z)) * log(p)),
        lambda z: tf.reduce_sum((p := tf.softmax(z)) * log(1 / p)),
        lambda z: -tf.reduce_sum((p := exp(z) / tf.reduce_sum(exp(z))) * log(p)),
        lambda z: -tf.reduce_sum((p := tf.softmax(z)) * (log(p) / log(2.0))) * math.log(2),
        lambda z: -tf.reduce_sum(tf.softmax(z) * tf.log_softmax(z)),
        lambda z: -tf.reduce_sum(exp(log_p := tf.log_softmax(z)) * log_p),
        lambda z: -tf.reduce_sum(tf.xlogy(p := tf.softmax(z), p)),
        lambda z: tf.softmax_cross_entropy_with_logits(labels=tf.softmax(z), logits=z),
    ],
)
def test_the_entropy_of_a_softmax_with_a_masked_class(entropy, mask, tier):
    q = np.exp([1.0, 2.0]) / np.exp([1.0, 2.0]).sum()
    right = -np.sum(q * np.log(q))
    assert_close(derivatives(tier, entropy, [mask, 1, 2]), [right, [0, *(-q * (np.log(q) + right))]])


@on_each_tier
def test_the_divergence_of_a_softmax_with_a_masked_class(tier):
    p = tf.constant([0, 0.25, 0.75])
    got = derivatives(tier, lambda z: tf.reduce_sum(p * (log(p) - log(tf.softmax(z)))), [-np.inf, 3, 3])
    assert_close(got, [0.25 * math.log(0.5) + 0.75 * math.log(1.5), [0, 0.25, -0.25]])


@pytest.mark.parametrize(
    ("formula", "at", "right"),
    [
        (lambda z: 1 / (exp(z) + exp(2.0)), [-1e9, -np.inf, -1e6], math.exp(-2)),
        (lambda z: log(exp(z) @ np.eye(2, dtype=np.float32)), [[60, -50]], [[60, -50]]),
        (lambda z: log(exp(z) - tf.ones_like(z)), [1, 2], np.log(np.expm1([1, 2]))),
        (lambda z: exp(z) * (1 / tf.constant(2, np.int16)), [0, 1], np.exp([0, 1]) / 2),
        (lambda z: log(tf.reduce_sum([1e-30, 1e30] * exp(z))), [20, -80], math.log(1e30) - 80),
        (lambda z: (exp(z) / tf.reduce_sum(exp(z)))[1], [np.inf, 1], 0),
    ],
)
def test_formulas_that_are_right_as_written_stay_right(formula, at, right):
    assert_close(derivatives("interpreter", formula, at, order=0), [right])


@pytest.mark.parametrize(
    ("formula", "slope"),
    [
        (lambda x: x * log(x), math.log(4) + 1),
        (lambda x: tf.square(tf.sqrt(x)), 1),
        (lambda x: 1 / (1 + exp(-log(x))), 1 / 25),
        (lambda x: log(1 + exp(log(x))), 1 / 5),
    ],
)
def test_a_nan_that_a_slice_leaves_out_stays_out_of_the_gradient(formula, slope):
    assert_close(derivatives("interpreter", lambda x: formula(x)[1:], [-1, 4])[1:], [[0, slope]])


@on_each_tier
def test_an_infinite_logit_leaves_the_other_classes_a_probability_of_0(tier):
    def mixture(z):
        return log(0.5 * tf.sigmoid(z) + 0.5 * (exp(z) / tf.reduce_sum(exp(z), 0, keepdims=True)))[0]

    assert_close(derivatives(tier, mixture, [0, np.inf])[:1], [math.log(0.25)])
