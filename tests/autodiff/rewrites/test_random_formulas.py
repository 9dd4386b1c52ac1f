"""Whatever the identities find in a random formula, its value and slope stay those of the formula as written."""

import random

import numpy as np
import pytest

import tfmini as tf
from tfmini.autodiff.rewrites import matching, stabilise

AT = np.array([[0.3, -0.7, 1.1], [-0.4, 0.9, 0.6], [1.3, 0.2, -1.2]])
ONE = [
    *[tf.exp] * 5,
    *[tf.log, tf.sqrt, tf.square] * 2,
    *[tf.sigmoid, tf.tanh, tf.softplus, tf.softmax, tf.cosh, tf.expm1, tf.negative, tf.identity, tf.transpose],
    *[lambda a: 1 + a, lambda a: 1 - a, lambda a: a - 2, lambda a: 3 + a, lambda a: 1 / a, lambda a: a * 0.5],
    *[lambda a: a**3, lambda a: a**-1, lambda a: 2**a, lambda a: -3 * a, lambda a: 0 + a],
    *[lambda a: tf.reduce_sum(a, 1, keepdims=True), lambda a: tf.reduce_mean(a, 0)[None]],
]
TWO = [
    *[tf.add, tf.divide] * 3,
    *[tf.subtract, tf.multiply],
    lambda a, b: tf.add_n([a, b, a]) if a.shape == b.shape else a + b,
    lambda a, b: a @ b if a.shape[1] == b.shape[0] else a * b,
]


def formula(rng, x, depth):
    if depth == 0:
        return rng.choice([x, x.T, x[:1], x[:, 1:2]])
    if rng.random() < 0.55:
        return rng.choice(ONE)(formula(rng, x, depth - 1))
    return rng.choice(TWO)(formula(rng, x, depth - 1), formula(rng, x, max(depth - rng.choice([1, 2]), 0)))


def _is_ordinary(node, value):
    return np.all(np.abs(value) < 1e4) and (node.op.key == "constant" or np.all(value))


def as_written(y, x, at):
    values = {x: at}
    with np.errstate(all="ignore"):
        for node in tf.topological_order(y):
            if node is not x:
                values[node] = node.op.forward(*[values[source] for source in node.inputs], **node.attrs)
    return values[y] if all(_is_ordinary(node, value) for node, value in values.items()) else None


def formulas(seed):
    rng = random.Random(seed)
    for _ in range(400):
        x = tf.placeholder(tf.float64, AT.shape)
        yield x, formula(rng, x, rng.choice([3, 4]))


@pytest.mark.parametrize("seed", range(3))
def test_twins_change_no_ordinary_answer(seed):
    direction, compared = np.random.default_rng(seed).normal(size=AT.shape), 0
    for x, y in formulas(seed):
        at, up, down = (as_written(y, x, AT + step * direction) for step in (0, 1e-7, -1e-7))
        if all(value is not None for value in (at, up, down)) and stabilise([y]):
            value, (slope,) = tf.Session().run([y, tf.gradients(y, x)], {x: AT})
            np.testing.assert_allclose(value, at, rtol=1e-8, atol=1e-9, strict=True)
            np.testing.assert_allclose(np.sum(slope * direction), np.sum(up - down) / 2e-7, rtol=1e-4, atol=1e-4)
            compared += 1
    assert compared > 10


def test_outlines_rule_out_nothing_that_fits(monkeypatch):
    def found():
        return [len(stabilise([y])) for _, y in formulas(0)]

    quickly = found()
    monkeypatch.setattr(matching, "rules_for", lambda form, top: form.rules)
    assert found() == quickly
