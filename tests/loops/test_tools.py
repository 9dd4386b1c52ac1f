"""What else works on graphs works on those with loops."""

import numpy as np
import pytest

import tfmini as tf
from tests.loops.cells import CELLS, WIDTH, built, data, descending, lstm, nested, padded
from tfmini import layers as L
from tfmini.errors import GraphError, NonFiniteError, UnsupportedError


@pytest.mark.parametrize("cell", [padded, pytest.param(nested, marks=pytest.mark.slow)])
def test_gradients_agree_with_finite_differences(cell):
    x, (y,) = built(cell, tf.scan, tf.float32, shape=(3, 2, WIDTH), order=0)
    assert tf.check_gradients(y, None, {x: data(x.shape)}, order=2).slopes > 20


def test_the_checker_holds_still_what_has_no_gradient_and_names_a_wrong_rule():
    @tf.op(gradient=lambda grad, out, x: grad * x)
    def wrong_square(x):
        return x * x

    x = tf.var([0.5, 0.8, -0.3])
    tf.check_gradients(tf.scan(lambda s, x: s * x + tf.stop_gradient(s * x) * tf.random_normal([]), x, 1.0))
    with pytest.raises(GraphError, match=r"wrong_square.* its gradient rule is wrong"):
        tf.check_gradients(tf.scan(lambda s, x: wrong_square(s + x), x, 1.0))


def test_the_step_in_which_infinity_arises_is_named():
    x = tf.placeholder(tf.float32, [None], name="x")
    loss = tf.reduce_sum(tf.scan(lambda s, x: s + tf.log(x), x, 0.0))
    with pytest.raises(NonFiniteError, match=r"at item 2, <log .* infinity first arises"):
        tf.Session().run(loss, {x: [1, 2, 0, 4]}, check_finite=True)
    assert tf.Session().first_non_finite(loss, {x: [1, np.nan]}) is x


@pytest.mark.parametrize(
    "cell", [pytest.param(one, marks=[pytest.mark.slow] * (one not in (lstm, nested, descending))) for one in CELLS]
)
def test_onnx_runtime_agrees(cell, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    x, nodes = built(cell, tf.scan, tf.float32, shape=("t", "n", WIDTH))
    session = tf.Session(x.graph)
    tf.to_onnx(nodes, tmp_path / "loop.onnx", session)
    model = onnxruntime.InferenceSession(tmp_path / "loop.onnx")
    for steps in (5, 3, 0) if cell is lstm else (5, 3):
        array = data((steps, steps + 1, WIDTH)).astype(np.float32)
        for got, wanted in zip(model.run(None, {"x": array}), session.run(nodes, {x: array}), strict=True):
            np.testing.assert_allclose(got, wanted, 1e-3, 1e-4, strict=True)


def test_a_loop_that_draws_is_not_exported(tmp_path):
    pytest.importorskip("onnx")
    walk = tf.scan(lambda s, x: s + x * tf.random_normal([]), tf.placeholder(tf.float32, [None]), 0.0)
    with pytest.raises(UnsupportedError, match="draws random numbers"):
        tf.to_onnx(walk, tmp_path / "walk.onnx")


def recurrent_network(cell):
    x = tf.placeholder(tf.float32, ["batch", None, 2])
    states = tf.scan(lambda h, x: cell(tf.concat([h, x], 1)), tf.transpose(x, [1, 0, 2]), tf.zeros([tf.shape(x)[0], 4]))
    return tf.Network.from_nodes(x, L.Dense(1)(states[-1]), seed=0)


def test_a_network_trains_and_saves_the_layers_that_a_step_calls(tmp_path):
    dense, X = L.Dense(4, activation="tanh"), data((64, 3, 2))
    net = recurrent_network(dense)
    before, history = dense.get_weights()[0], net.fit(X, X[:, 0, :1], epochs=10, verbose=False)
    assert history.loss[-1] < history.loss[0] and not np.allclose(dense.get_weights()[0], before)
    net.save(tmp_path / "net.npz")
    np.testing.assert_allclose(tf.load(tmp_path / "net.npz").predict(X[:, :2]), net.predict(X[:, :2]), 1e-5)
    with pytest.raises(GraphError, match="'dropout' may work differently in `fit`"):
        recurrent_network(lambda x: L.Dropout(0.5)(L.Dense(4)(x)))
