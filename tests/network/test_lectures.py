"""Each fact that the lectures teach, against a value worked out independently."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import tfmini as tf


def run(fetches, feeds=None):
    return tf.Session().run(fetches, feeds)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def test_rescaling():
    assert tf.Scaler("unit").fit([2, 4, 10]).transform([2, 4, 10]).tolist() == [0, 0.25, 1]
    assert tf.Scaler("symmetric").fit([2, 4, 10]).transform([2, 4, 10]).tolist() == [-1, -0.5, 1]


def test_normalizing_divides_by_n():
    scaler = tf.Scaler("standard").fit([2, 4, 4, 4, 5, 5, 7, 9])
    np.testing.assert_allclose(scaler.transform([5, 9, 2]), [0, 2, -1.5], atol=1e-15)


def test_descent_zigzags_on_raw_features_and_goes_straight_on_normalized_ones():
    X = np.array([[-1, -10], [-1, 10], [1, -10], [1, 10]])

    def moves(scale, rate):
        net = tf.Network([2, 1], scale=scale, dtype=tf.float64)
        net.weights = [np.zeros((2, 1))]
        history = net.fit(X, X @ [1, 0.1], epochs=6, optimizer=tf.SGD(rate), record=7, verbose=False)
        steps = np.diff([weights[0].ravel() for weights, _ in history.snapshots.values()], axis=0)
        return steps / np.linalg.norm(steps, axis=1, keepdims=True)

    raw = moves(None, 0.019)
    assert ((raw[1:] * raw[:-1]).sum(1) < -0.9).all()
    np.testing.assert_allclose(moves("standard", 0.5), np.sqrt(0.5))


def test_l2_reaches_the_closed_form_of_ridge_regression_with_a_free_bias():
    rng, strength = np.random.default_rng(0), 0.3
    X = rng.normal(0.5, 1, (40, 3))
    y = X @ [1, -2, 3] + 10 + rng.normal(size=40)
    centred = X - X.mean(0)
    w = np.linalg.solve(centred.T @ centred + 2 * 40 * strength * np.eye(3), centred.T @ y)
    b = y.mean() - X.mean(0) @ w

    net = tf.Network([3, 1], seed=0, dtype=tf.float64)
    history = net.fit(X, y, epochs=400, batch_size=None, optimizer=tf.SGD(0.3), l2=strength, verbose=False)
    np.testing.assert_allclose([*net.weights[0].ravel(), *net.biases[0]], [*w, b])
    assert history.loss[-1] == pytest.approx(((X @ w + b - y) ** 2).sum() / 80 + strength * w @ w)


@pytest.mark.filterwarnings("ignore:(?s).*l2=100 may hold all weights near 0")
def test_a_growing_lambda_takes_five_points_from_an_exact_fit_to_a_flat_line():
    x, y = np.linspace(-1, 1, 5), np.array([0.0, 1.0, 0.2, 0.9, 0.4])
    powers = x[:, None] ** np.arange(1, 5)

    def curve(strength, rate):
        net = tf.Network([4, 1], seed=0, dtype=tf.float64)
        net.fit(powers, y, epochs=1500, optimizer=tf.Momentum(rate, 0.95), l2=strength, verbose=False)
        return net.predict(powers).ravel()

    np.testing.assert_allclose(curve(0, 0.5), y, atol=1e-6)
    assert 0.05 < curve(0.01, 0.5).std() < 0.7 * y.std()
    np.testing.assert_allclose(curve(100, 0.005), y.mean(), atol=2e-3)


def test_dropout_acts_in_training_only():
    net = tf.Network([1, 1, 1], "linear", seed=0)
    net.weights = [[[1]], [[1]]]
    ones = np.ones(10_000)
    history = net.fit(ones, ones, 2, None, tf.SGD(0), dropout=0.2, validation_data=(ones, ones), verbose=False)
    assert history.loss == pytest.approx([0.2 / 0.8 / 2] * 2, rel=0.05)  # half the variance of the scaled mask
    assert history.val_loss == [0, 0]
    assert (net.predict(ones) == 1).all()


def test_the_worked_neuron_and_the_one_that_it_feeds():
    x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
    z = tf.add(tf.matmul(x, tf.var([[-40.0], [5.0]], name="W")), tf.var(5.0, name="b"))
    a = tf.activation(z, "sigmoid")
    values = run([z, a, 10 * a], {x: [[0.5, 1.0]]})
    np.testing.assert_allclose(np.ravel(values), [-10, 4.5398e-5, 4.5398e-4], rtol=1e-4)
    assert {node.name for node in tf.topological_order(a)} == {"Inputs", "W", "matmul", "b", "add", "activation"}


def test_shapes_of_an_example_a_batch_and_a_layer():
    W, batch = tf.var(np.ones((3, 1), np.float32)), tf.placeholder(shape=["n", 3])
    assert (W.T @ tf.placeholder(shape=[3, 1]) + 1).shape == (1, 1)
    assert (batch @ W + 1).shape == ("n", 1)
    layer = tf.dense(batch, 4)
    assert [layer.shape, *(variable.shape for variable in tf.trainable_variables(layer))] == [("n", 4), (3, 4), (4,)]


def test_activations_and_the_slope_of_the_sigmoid():
    values = np.array([-3, -0.5, 0, 2.0])
    z = tf.constant(values)
    np.testing.assert_allclose(run(tf.sigmoid(z)), sigmoid(values))
    np.testing.assert_allclose(run(tf.gradients(tf.sigmoid(z), z))[0], sigmoid(values) * (1 - sigmoid(values)))
    np.testing.assert_allclose(run(tf.tanh(z)), (np.exp(2 * values) - 1) / (np.exp(2 * values) + 1))
    assert run(tf.relu(z)).tolist() == [0, 0, 0, 2]


def test_the_tanh_formula_as_printed_survives_a_large_input():
    z = tf.constant(45.0)
    assert run((tf.exp(2 * z) - 1) / (tf.exp(2 * z) + 1)) == 1


def test_the_3_4_4_3_network_and_its_collapse_without_activations():
    X = np.random.default_rng(0).normal(size=(4, 3))
    net = tf.Network([3, 4, 4, 3], "sigmoid", "sigmoid", seed=0)
    net.biases = [np.linspace(-1, 1, units) for units in (4, 4, 3)]
    a = X
    for W, b in zip(net.weights, net.biases, strict=True):
        a = sigmoid(a @ W + b)
    np.testing.assert_allclose(net.predict(X), a, rtol=1e-5)
    linear = tf.Network([3, 4, 4, 3], "linear", seed=0)
    np.testing.assert_allclose(linear.predict(X), X @ np.linalg.multi_dot(linear.weights), atol=1e-6)


def test_multinomial_logistic_regression_in_rows_and_in_columns():
    X, y = load_iris(return_X_y=True)
    X, strength, optimizer = (X - X.mean(0)) / X.std(0), 0.05, tf.Momentum(0.5, 0.8)
    expected = LogisticRegression(C=1 / (2 * len(X) * strength), tol=1e-10).fit(X, y).predict_proba(X)

    net = tf.Network([4, 3], output="softmax", seed=0)
    net.fit(X, y, 200, None, optimizer, l2=strength, verbose=False)
    np.testing.assert_allclose(net.predict(X), expected, atol=1e-5)

    Z = tf.var(np.zeros((3, 1))) + tf.var(np.zeros((4, 3))).T @ X.T
    loss = tf.softmax_cross_entropy(np.eye(3)[y].T, Z, axis=0)
    train, session = optimizer.minimize(loss + tf.l2_penalty(loss, strength)), tf.Session()
    for _ in range(200):
        session.run(train)
    np.testing.assert_allclose(session.run(tf.softmax(Z, axis=0)), expected.T, atol=1e-5)


def test_the_2_2_1_network_learns_xor():
    X, y = tf.datasets.logic_gate("xor")
    net = tf.Network([2, 2, 1], "tanh", "sigmoid", seed=0)
    net.fit(X, y, epochs=1000, optimizer=tf.Adam(0.05), verbose=False)
    (W1, W2), (b1, b2) = net.weights, net.biases
    np.testing.assert_allclose(sigmoid(W2.T @ np.tanh(W1.T @ X.T + b1[:, None]) + b2), [[0, 1, 1, 0]], atol=0.01)
    assert net.classify(X).tolist() == [0, 1, 1, 0]
