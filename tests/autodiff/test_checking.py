import numpy as np
import pytest

import tfmini as tf
from tfmini.graph import OPS
from tfmini.runtime.gradient_check import gradient_blockers


def cube_with(rule):
    @tf.op(gradient=rule)
    def cube(x):
        return x**3

    return cube


def network(activation, start=0.3):
    random = np.random.default_rng(0)
    x, y = tf.placeholder(shape=[None, 8]), tf.placeholder(shape=[None, 1])
    w, v = tf.var(np.float32(start * random.standard_normal((8, 5)))), tf.var(np.ones((5, 1), np.float32))
    p = tf.sigmoid(activation(x @ w + tf.var(tf.zeros([5]))) @ v)
    loss = -tf.reduce_mean(y * tf.log(p) + (1 - y) * tf.log(1 - p))
    return loss, {x: random.standard_normal((6, 8)), y: random.integers(2, size=(6, 1))}


@pytest.mark.parametrize(
    "activation",
    [
        tf.tanh,
        tf.relu,
        tf.abs,
        cube_with(lambda grad, out, x: grad * 3 * x * x * tf.cast(x < 99, tf.float32)),
        lambda z: z * tf.cast(tf.random_uniform(tf.shape(z)) < 0.5, tf.float32),
        lambda z: z * tf.stop_gradient(z) + tf.round(z),
        lambda z: tf.where(z > 0, tf.log(z + 1), z),
        lambda z: 1000 * z,
    ],
)
@pytest.mark.parametrize("start", [0.3, 0], ids=["anywhere", "on the kinks"])
def test_right_gradients_pass_in_float32(activation, start):
    loss, feeds = network(activation, start)
    assert tf.check_gradients(loss, loss.graph.variables, feeds, order=2).slopes >= 14


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda grad, out, x: grad * 2 * x * x, "gradient rule is wrong"),
        (lambda grad, out, x: grad * 3.003 * x * x, "gradient rule is wrong"),
        (lambda grad, out, x: grad * 3 * x * abs(x), "gradient rule is wrong"),
        (lambda grad, out, x: 3 * x * x, "when `grad` is not 1"),
        (None, "no gradient rule"),
    ],
)
def test_the_wrong_op_is_named(rule, message):
    cube = cube_with(rule)
    loss, feeds = network(lambda z: tf.tanh(cube(z, name="mine")))
    with pytest.raises(tf.Error, match=f"(?s)the op cube in 'mine'.*{message}.*test_checking.py"):
        tf.check_gradients(loss, feed_dict=feeds)


def test_the_message_has_the_numbers_that_a_reader_would_work_out():
    x = tf.var([0.0, 2.0], name="x")
    with pytest.raises(tf.Error, match=r"for 'x' at \[1\], the slope comes out as 8, but finite differences give 12"):
        tf.check_gradients(cube_with(lambda grad, out, x: grad * 2 * x * x)(x))


def test_a_mistake_behind_a_saturated_unit_is_found():
    with pytest.raises(tf.Error, match="cube"):
        tf.check_gradients(tf.sigmoid(cube_with(lambda grad, out, x: grad * x)(tf.var(9.0))))


def test_a_rule_that_gives_nan_at_the_point_is_found():
    with pytest.raises(tf.Error, match=r"cube.*nan"):
        tf.check_gradients(cube_with(lambda grad, out, x: grad * 3 * out / x)(tf.var(0.0)))


def test_a_built_in_op_is_named_too(monkeypatch):
    monkeypatch.setattr(OPS["tanh"], "gradient", lambda grad, a, z: grad * (1 - a))
    loss, feeds = network(tf.tanh)
    with pytest.raises(tf.Error, match="the op tanh"):
        tf.check_gradients(loss, feed_dict=feeds)


def test_second_derivatives_are_checked_on_request():
    y = cube_with(lambda grad, out, x: grad * 3 * x * tf.stop_gradient(x))(tf.var(2.0))
    tf.check_gradients(y)
    with pytest.raises(tf.Error, match=r"cube.*order 2 comes out as 6, but finite differences give 12"):
        tf.check_gradients(y, order=2)


@pytest.mark.parametrize("at", [1e-12, 1e12])
def test_any_scale(at):
    assert tf.check_gradients(tf.log(tf.var(at)), order=2).slopes == 2


def test_the_sessions_values_are_used_and_nothing_changes():
    v, session = tf.var(1.0), tf.Session()
    y = cube_with(lambda grad, out, x: grad * 3 * x * abs(x))(v)
    session.run(v.assign(-1.0))
    names = list(v.graph.nodes)
    tf.check_gradients(y)
    with pytest.raises(tf.Error, match="cube"):
        tf.check_gradients(y, session=session)
    assert session.run(v) == -1 and list(v.graph.nodes) == names


def test_a_check_that_could_not_fail_is_refused():
    v = tf.var(-1.0)
    for y, xs, message in [(v + 1, tf.var(1.0), "nothing to check"), (tf.log(v), v, "not finite")]:
        with pytest.raises(tf.Error, match=message):
            tf.check_gradients(y, xs)
    with pytest.raises(tf.Error, match=r"nothing to check.*argmax"):
        tf.check_gradients(tf.cast(tf.argmax(v[None]), tf.float32))


@pytest.mark.parametrize(
    ("block", "name"),
    [
        (tf.argmax, "argmax"),
        (lambda x: tf.cast(x, tf.int32), "cast"),
        (lambda x: tf.where(x > 0, 1.0, 0.0), "greater"),
        (lambda x: tf.round(x) * tf.ones_like(x), "round"),
        (lambda x: tf.reshape(tf.stop_gradient(x), tf.shape(x)), "stop_gradient"),
        (cube_with(None), "cube"),
    ],
)
def test_blockers(block, name):
    w, unused = tf.var([1.0, 2.0]), tf.var(1.0)
    loss = tf.reduce_mean(tf.cast(block(2 * w), tf.float32))
    assert [node.op.name for node in gradient_blockers(loss, [w])] == [name]
    assert gradient_blockers(loss, [unused]) == gradient_blockers(2 * w, [w]) == []
