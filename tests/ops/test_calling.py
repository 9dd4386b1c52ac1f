"""The ways in which users pass arguments to ops."""

import inspect

import numpy as np
import pytest

import tfmini as tf

ROWS = np.array([[1.0, -2, 3], [4, 5, -6]], np.float32)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: tf.add(a=1, b=2), 3),
        (lambda x: tf.exp(x=0.0), 1.0),
        (lambda x: tf.where(b=0, a=x, condition=x > 0), [[1.0, 0, 3], [4, 5, 0]]),
        (lambda x: tf.gather(x, indices=[2], axis=1), [[3.0], [-6]]),
        (lambda x: tf.gradients(tf.maximum(0, b=x), x)[0], [[1.0, 0, 1], [1, 1, 0]]),
        (lambda x: tf.gradients(tf.leaky_relu(x, np.array([0.5, 2, 3])), x)[0], [[1.0, 2, 1], [1, 1, 3]]),
        (lambda x: tf.gradients(tf.transpose(x, [-1, 0]) * ROWS.T, x)[0], ROWS),
        (lambda x: tf.ones_like(x, tf.int32), [[1, 1, 1], [1, 1, 1]]),
        (lambda x: tf.unstack(x, np.int64(2))[1], [4.0, 5, -6]),
        (lambda x: tf.tensordot(x, [1, 2, 3], 1), [6.0, -4]),
        (lambda x: tf.stack(tf.moments([1, 2], axis=0)), [1.5, 0.25]),
        (lambda x: tf.clip_by_norm([3, 4], 1, axis=0), [0.6, 0.8]),
        (lambda x: tf.norm([3, 4, 5], 3), 6.0),
    ],
)
def test_arguments_as_users_write_them(call, expected):
    value = tf.Session().run(call(tf.constant(ROWS)))
    assert value.dtype.kind == np.asarray(expected).dtype.kind
    np.testing.assert_allclose(value, expected, rtol=1e-6)


def test_a_users_op_takes_nodes_by_keyword_and_keeps_plain_values_as_attributes():
    @tf.op(gradient=lambda grad, out, x, factor: grad * factor)
    def scaled(x, factor):
        return factor * x

    x = tf.constant(2.0)
    y = scaled(x=x, factor=3)
    assert (y.inputs, y.attrs) == ((x,), {"factor": 3})
    assert tf.Session().run([y, *tf.gradients(y, x), scaled(x, factor=x), scaled(x=0.5, factor=3)]) == [6, 3, 4, 1.5]


def test_a_users_op_without_inputs_gives_floats():
    @tf.op()
    def reading():
        return 0.25

    assert tf.Session().run(reading()) == 0.25


def test_random_integers_may_span_their_whole_dtype():
    numbers = tf.Session().run(tf.random_uniform([4000], -(2**31), 2**31, tf.int32, seed=0))
    assert np.abs(np.histogram(numbers, 4, (-(2.0**31), 2.0**31))[0] - 1000).max() < 100


@pytest.mark.parametrize("name", sorted(set(tf.ops.__all__) - {"set_random_seed"}))
def test_every_op_takes_a_name_and_tells_its_arguments(name):
    function = getattr(tf, name)
    arguments = set(inspect.signature(function).parameters)
    assert "name" in arguments
    assert [one for one in arguments - {"name"} if len(one) > 1 and one not in function.__doc__] == []


def test_pieces_are_named():
    x = tf.constant(ROWS)
    nodes = [*tf.split(x, 2, name="half"), *tf.unstack(x, name="row"), *tf.moments(x, name="x")]
    assert [node.name for node in nodes] == ["half", "half_1", "row", "row_1", "x_mean", "x_variance"]
