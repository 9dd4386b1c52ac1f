"""Reading any layer's output, and building on a trained network."""

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L

X, y = tf.datasets.moons(60)
X = 100 * X + 500
OTHER = np.where(X[:, 0] > 550, "right", "left")


def trained(*middle):
    layers = [L.Input([2]), L.Dense(5, "tanh", name="first"), *middle, L.Dense(4, "relu"), L.Dense(1, "sigmoid")]
    net = tf.Network.from_layers(layers, scale="standard", seed=0)
    net.fit(X, y, 2, verbose=False)
    return net


def test_any_layer_can_be_read():
    net = trained()
    net.rows_at_a_time = 16
    first = np.tanh((X - X.mean(0)) / X.std(0) @ net.weights[0] + net.biases[0])
    for layer in ("first", 0, -3, net.layers[0]):
        np.testing.assert_allclose(net.predict(X, layer=layer), first, atol=1e-5)
    outputs = net.layer_outputs(X)
    assert [values.shape for values in outputs.values()] == [(60, 5), (60, 4), (60, 1)]
    np.testing.assert_allclose(outputs["first"], first, atol=1e-5)
    np.testing.assert_allclose(net.session.run(net.outputs, net.feeds(X)), net(X), atol=1e-6)
    assert net.get_layer("first") is net.get_layer(0) is net.layers[0]
    for stranger in ("second", 3, L.Dense(1)):
        with pytest.raises(tf.Error, match="choose from first, dense"):
            net.predict(X, layer=stranger)


def test_a_cut_network_is_a_copy_that_takes_a_new_head(tmp_path):
    net = trained(lambda h: 2 * h, L.BatchNormalization())
    before, features = net.predict(X), net.predict(X, layer=-2)
    base = net.up_to(-2)
    base.trainable = False
    new = tf.Network.from_layers([base, L.Dense(2, "softmax")], seed=0)
    new.fit(X[:40], OTHER[:40], 3, verbose=False)
    np.testing.assert_array_equal(new.predict(X, layer=-2), features)
    assert set(new.classes) == {"left", "right"}

    base.trainable = True
    new.fit(X, OTHER, 3, verbose=False)
    assert not np.array_equal(new.predict(X, layer=-2), features)
    assert all(layer.trainable for layer in net.layers)
    np.testing.assert_array_equal(net.predict(X), before)
    new.save(tmp_path / "new.npz")
    np.testing.assert_array_equal(tf.load(tmp_path / "new.npz").predict(X), new.predict(X))


def test_the_layers_of_a_network_start_a_new_one_as_in_keras():
    net = trained()
    net.trainable, before = False, net.predict(X)
    new = tf.Network.from_layers([*net.layers[:-1], L.Dense(2, "softmax")], seed=0)
    new.fit(X, OTHER, 2, verbose=False)
    assert new.scaler is net.scaler
    np.testing.assert_array_equal(new.predict(X, layer=1), net.predict(X, layer=1))
    np.testing.assert_array_equal(net.predict(X), before)
    with pytest.raises(tf.Error, match=r"plain ops.*up_to"):
        tf.Network.from_layers([*trained(lambda h: 2 * h).layers[:-1], L.Dense(1)])


def test_a_network_called_with_training_false_stays_so():
    base = trained(L.BatchNormalization(name="norm")).up_to("norm")
    x, averages = L.Input([2]), base.layers[-1].get_weights()[2:]
    new = tf.Network.from_nodes(x, L.Dense(2)(base(x, training=False)))
    new.fit(X + 50, OTHER, 2, verbose=False)
    np.testing.assert_array_equal(base.layers[-1].get_weights()[2:], averages)


def test_a_changed_setting_is_still_noticed():
    net = trained()
    net.layers[0].activation = "relu"
    with pytest.raises(tf.Error, match="builds another graph"):
        net.up_to(0)
