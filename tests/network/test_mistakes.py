import copy

import numpy as np
import pytest

import tfmini as tf

X, y = tf.datasets.blobs(12)


def network(**settings):
    return tf.Network([2, 4, 3], output="softmax", seed=0, **settings)


@pytest.mark.parametrize(
    ("activation", "words"),
    [
        (np.tanh, "'tanh' fails .* given nodes"),
        (lambda z: np.maximum(z, 0), "given nodes"),
        (lambda z: 3, "gives 3"),
        (lambda z: z[:, :1], "one value for each unit"),
        (lambda z: tf.var(0.5) * z, r"makes with tf\.var"),
        (lambda z: tf.dropout(z, 0.5), "use a Dropout layer"),
    ],
)
def test_an_activation_that_a_network_cannot_train_is_refused(activation, words):
    with pytest.raises(tf.Error, match=words):
        network(activation=activation)


@pytest.mark.parametrize("metric", [lambda y, p: np.mean(y == p), lambda y, p: np.abs(y - p).mean()])
def test_a_metric_for_arrays_is_refused(metric):
    with pytest.raises(tf.Error, match="given nodes"):
        network().fit(X, y, metrics=[metric], verbose=False)


def test_nan_is_no_class():
    net = network()
    net.biases = [np.zeros(4), np.full(3, np.nan)]
    with pytest.raises(FloatingPointError, match="row 0 of X has no class"):
        net.classify(X)


def test_weights_of_the_wrong_shape_change_nothing():
    net = network()
    with pytest.raises(tf.Error, match=r"output/W has the shape \[4, 3\], not \[3, 4\]; its transpose"):
        net.weights = [np.zeros((2, 4)), np.zeros((3, 4))]
    np.testing.assert_array_equal(net.predict(X), network().predict(X))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, tf.Network.from_model])
def test_training_a_copy_leaves_the_original_alone(duplicate):
    net = network()
    net.fit(X, y, epochs=2, verbose=False)
    before, other = net.predict(X), duplicate(net)
    other.fit(X, y, epochs=3, verbose=False)
    assert (net.history.epochs, other.history.epochs) == (2, 5)
    np.testing.assert_array_equal(net.predict(X), before)


def test_a_history_tells_which_series_it_has():
    history = network(tier="numpy").fit(
        X, y, epochs=10**30, optimizer=tf.SGD(0), patience=1, record=None, verbose=False
    )
    assert list(history) == ["loss"] and "val_loss" not in history


def test_nodes_in_place_of_sizes_are_sent_to_from_nodes():
    x = tf.placeholder(tf.float32, [None, 2])
    with pytest.raises(tf.Error, match="from_nodes"):
        tf.Network(x, tf.dense(x, 1))
