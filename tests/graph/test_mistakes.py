"""A node taken for its value, and the list of gradients taken for a node."""

import math
import operator

import numpy as np
import pytest

import tfmini as tf
from tfmini.graph.mistakes import COUNTERPARTS

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.matmul]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda v: np.exp(v), r"np\.exp needs numbers.* tf\.exp "),
        (lambda v: np.maximum(0, v), r"tf\.maximum "),
        (lambda v: np.maximum(np.zeros(2), v), r"tf\.maximum "),
        (lambda v: np.power(v, 2), r"tf\.pow "),
        (lambda v: np.sum(v), r"tf\.reduce_sum "),
        (lambda v: np.mean(v, axis=0), r"tf\.reduce_mean "),
        (lambda v: np.concatenate([v, v]), r"tf\.concat "),
        (lambda v: np.linalg.norm(v), r"np\.linalg\.norm .* tf\.norm "),
        (lambda v: np.hypot(v, v), "np.hypot .* tfmini's ops"),
        (lambda v: np.median(v), "session.run"),
        (lambda v: math.sqrt(v[0]), r"not a number.* tf\.sqrt"),
        (lambda v: f"{v[0]:.2f}", "not a number"),
        (lambda v: 1.0 in v, "not a number"),
        (lambda v: tf.cast(v == v + 0, tf.float32), r"tf\.equal"),
        (lambda v: tf.where(v != 1, v, 0), r"tf\.not_equal"),
        (lambda v: (np.ones(2) == v) * v, r"tf\.equal"),
        (lambda v: float(v[0]), "not a number"),
        (lambda v: int(v[0]), "not a number"),
        (lambda v: round(v[0], 2), "not a number"),
        (lambda v: v ^ 2, r"x \*\* 2"),
        (lambda v: operator.iadd(np.ones(2), v), "not a \\+= b"),
    ],
)
def test_a_function_of_numbers_names_its_counterpart(mistake, words):
    with pytest.raises(tf.errors.DTypeError, match=words):
        mistake(tf.var([1.0, 2.0]))


def test_every_counterpart_exists():
    assert [name for name in COUNTERPARTS.values() if not hasattr(tf, name)] == []


@pytest.mark.parametrize(
    "apply", [*ARITHMETIC, operator.floordiv, operator.mod, operator.lt, operator.le, operator.gt, operator.ge]
)
def test_an_array_on_the_left_still_makes_a_node(apply):
    left, right = np.array([[1.0, 5], [3, 2]]), np.array([[2.0, 2], [3, 1]])
    np.testing.assert_allclose(tf.Session().run(apply(left, tf.constant(right))), apply(left, right))
    if apply is not operator.matmul:
        np.testing.assert_allclose(tf.Session().run(apply(left[0, 1], tf.constant(right))), apply(5, right))


def test_a_table_on_the_left_makes_a_node():
    import pandas as pd

    v = tf.constant([1.0, 2.0])
    assert tf.Session().run(pd.Series([3, 4]) - v).tolist() == [2, 2]
    assert tf.Session().run(pd.DataFrame([[1, 2], [3, 4]]) * v).tolist() == [[1, 4], [3, 8]]


def test_what_needs_no_value_is_answered():
    v = tf.var([1.0, 2.0])
    assert np.shape(v) == (2,) and f"{v:>5}" == str(v)
    assert repr([v == v, v != v, v == v + 0, np.ones(2) != v, v == "v"]) == "[True, False, False, True, False]"
    assert v in [1, v + 0, v] and v + 0 not in {v}


@pytest.mark.parametrize("apply", ARITHMETIC)
def test_arithmetic_on_gradients_says_that_they_are_a_list(apply):
    w = tf.var(3.0)
    grads = tf.gradients(w * w, [w])
    for other in (2, 0.1, np.float32(0.1), np.ones(1), w):
        for pair in ((other, grads), (grads, other)):
            with pytest.raises(tf.errors.DTypeError, match="gives a list"):
                apply(*pair)


def test_gradients_are_otherwise_a_list():
    w, session = tf.var(3.0), tf.Session()
    grads = tf.gradients(w * w, [w, w])
    assert session.run(operator.add(grads, [w])) == [6, 6, 3] and session.run(operator.add([w], grads)) == [3, 6, 6]
    assert [type(session.run(grads)) for _ in range(3)] == [list] * 3
    assert session.run(tf.add_n(grads)) == session.run(tf.reduce_sum(grads)) == 12
    assert session.run(tf.stack(grads)).tolist() == [6, 6]
