import numpy as np
import pytest

import tfmini as tf
from tests.tiers import on_each_tier
from tfmini import layers as L
from tfmini.layers.model import Model

rng = np.random.default_rng(0)
X = rng.normal(5, 3, (6, 4, 3))
GAMMA, BETA = rng.normal(size=(2, 3))


def averages(session, layer):
    return session.run([layer.parameters[name].variable() for name in ("moving_mean", "moving_variance")])


def test_by_hand():
    y = L.BatchNormalization(epsilon=1e-12, gamma_initializer=2, beta_initializer=10)([[1, 0], [3, 0]], training=True)
    np.testing.assert_allclose(tf.Session().run(y), [[8, 10], [12, 10]])


@on_each_tier
def test_training_uses_the_batch_and_prediction_the_averages(tier):
    x, training = tf.placeholder(tf.float64, [None, 4, 3]), tf.placeholder(tf.bool, [])
    layer = L.BatchNormalization(gamma_initializer=GAMMA, beta_initializer=BETA)
    y, session = layer(x, training=training), tf.Session(tier=tier)
    mean, variance = X.mean((0, 1)), X.var((0, 1))
    for rows, mode in [(X, True), (X, True), (X[:2] + 1, False), (X[:2] + 1, False)]:
        want = GAMMA * (rows - mean) / np.sqrt(variance + 1e-3) + BETA
        np.testing.assert_allclose(session.run(y, {x: rows, training: mode}), want)
        np.testing.assert_allclose(averages(session, layer), [mean, variance])


def test_after_many_steps_the_averages_follow_the_momentum():
    x, layer = tf.placeholder(tf.float64, [None, 1]), L.BatchNormalization(momentum=0.9)
    y, session = layer(x, training=True), tf.Session()
    for rows in [[[-1], [1]]] * 40 + [[[7], [13]]]:
        session.run(y, {x: rows})
    np.testing.assert_allclose(averages(session, layer), [[0.1 * 10], [0.9 * 1 + 0.1 * 9]])


def test_a_batch_of_one_row_and_a_frozen_layer_leave_the_averages_alone():
    x, layer = tf.placeholder(tf.float64, [None, 3]), L.BatchNormalization()
    session = tf.Session()
    session.run(layer(x, training=True), {x: X[0, :1]})
    layer.trainable = False
    np.testing.assert_allclose(session.run(layer(x, training=True), {x: X[0]}), X[0] / np.sqrt(1.001))
    np.testing.assert_array_equal(averages(session, layer), [[0] * 3, [1] * 3])


def test_gradients_twice():
    x = tf.var(X)
    y = L.BatchNormalization(axis=1)(x, training=True)
    tf.check_gradients(tf.sin(y), order=2)


def test_a_layer_shared_by_two_branches_takes_their_batches_in_turn():
    inputs, layer = [L.Input([3], dtype=tf.float64) for _ in range(2)], L.BatchNormalization()
    model = Model(inputs, layer(inputs[0]) - layer(inputs[1]))
    with tf.Graph().as_default():
        session = tf.Session()
        session.run(model.apply([tf.constant(X[0]), tf.constant(X[1])], training=True))
        np.testing.assert_allclose(averages(session, layer)[0], X[1].mean(0))


def test_the_axis_of_observations_is_refused():
    with pytest.raises(tf.errors.ShapeError, match="along axis 0"):
        L.BatchNormalization(0)(X)


@pytest.mark.peers
@pytest.mark.parametrize("axis", [1, -1])
def test_values_gradients_and_layout_agree_with_keras(axis):
    import keras
    import tensorflow

    theirs, ours = keras.layers.BatchNormalization(axis, dtype="float64"), L.BatchNormalization(axis)
    theirs.build(X.shape)
    x = L.Input(X.shape[1:], dtype=tf.float64)
    Model(x, ours(x))
    weights = [rng.uniform(0.5, 2, value.shape) for value in theirs.get_weights()]
    for layer in (theirs, ours):
        layer.set_weights(weights)
    for training in (False, True):
        given = tensorflow.Variable(X)
        with tensorflow.GradientTape() as tape:
            total = tensorflow.reduce_sum(tensorflow.sin(theirs(given, training=training)))
        with tf.Graph().as_default():
            y = tf.reduce_sum(tf.sin(ours(x := tf.constant(X), training=training)))
            got = tf.Session().run([y, *tf.gradients(y, [x, *tf.trainable_variables(y)])])
        for one, other in zip(got, [total, *tape.gradient(total, [given, *theirs.trainable_weights])], strict=True):
            np.testing.assert_allclose(one, other, 1e-5, 1e-6)
