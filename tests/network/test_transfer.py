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


def test_a_network_brings_its_scalers_into_the_middle_of_another(tmp_path):
    prices = 1000 + 3 * X[:, 0]
    a, b = (tf.Network([2, 3, 1], scale="standard", seed=seed) for seed in (0, 1))
    for net in (a, b):
        net.fit(X, prices, 1, verbose=False)
    x = L.Input([2])
    tf.Network.from_nodes(x, (a(x) + b(2 * x)) / 2).save(tmp_path / "mean.npz")
    want = (a.predict(X) + b.predict(2 * X)) / 2
    np.testing.assert_allclose(tf.load(tmp_path / "mean.npz").predict(X), want, rtol=1e-5)

    flattened = tf.Network.from_layers([L.Input([2, 1]), L.Flatten(), a])
    np.testing.assert_allclose(flattened.predict(X[..., None]), a.predict(X), rtol=1e-5)
    assert flattened.target_scaler is a.target_scaler
    with pytest.raises(tf.errors.GraphError, match="would get no scaler"):
        tf.Network.from_layers([L.Input([2, 1]), L.Flatten(), *a.layers])


def test_ops_beside_a_network_get_the_input_in_the_users_units_and_by_its_names():
    columns = {"a": X[:, 0], "b": X[:, 1]}
    net = tf.Network([2, 2], scale="standard", seed=0)
    net.fit(columns, X, 1, verbose=False)
    x = L.Input([2], name="rows")
    output, want = net(x), net.predict(X)
    np.testing.assert_allclose(tf.Session().run(output, {x: X}), want, rtol=1e-5)
    errors, same = tf.Network.from_nodes(x, output - x), tf.Network.from_nodes(x, output)
    np.testing.assert_allclose(errors.predict(dict(reversed(columns.items()))), want - X, atol=1e-3)
    assert (same.scaler, same.input_names) == (net.scaler, ["rows"]) and np.array_equal(same.predict(X), want)


def test_a_network_inside_a_layer_is_scaled_once():
    class Wrapper(L.Layer):
        inner = tf.Network([2, 1], seed=0)

        def call(self, x):
            return self.inner(x)

    nets = [tf.Network.from_layers([L.Input([2]), Wrapper()], scale="unit"), tf.Network([2, 1], scale="unit", seed=0)]
    for net in nets * 2:
        net.fit((X // 4).astype(np.uint8), X[:, 0], 1, shuffle=False, verbose=False)
    np.testing.assert_allclose(nets[0].predict(X), nets[1].predict(X), rtol=1e-5)


def test_a_cut_before_all_weights_keeps_the_scaler():
    net = tf.Network.from_layers([L.Input([2, 1]), L.Flatten(), L.Dense(1, "sigmoid")], scale="unit", seed=0)
    net.fit(X, y, 1, verbose=False)
    base = net.up_to("flatten")
    for cut in (base, tf.Network.from_layers([base])):
        np.testing.assert_allclose(cut.predict(X), (X - X.min()) / np.ptp(X), atol=1e-6)


def test_a_network_inside_a_layer_drops_out_in_training_and_is_copied_with_it():
    class Nested(L.Layer):
        def __init__(self, rate):
            self.inner = tf.Network.from_layers([L.Input([2]), L.Dense(4), L.Dropout(rate)], seed=0)

        def call(self, x):
            return self.inner(x)

    plain, dropping = (tf.Network.from_layers([L.Input([2]), Nested(rate), L.Dense(1)], seed=0) for rate in (0, 0.5))
    losses = [net.fit(X / 500, y, 1, optimizer=tf.SGD(0), verbose=False).loss for net in (plain, dropping)]
    assert losses[0] != pytest.approx(losses[1]) and np.array_equal(plain.predict(X), dropping.predict(X))
    cut = dropping.up_to(0)
    assert np.array_equal(cut.predict(X), dropping.predict(X, layer=0))
    assert cut.layers[0].inner.layers[0] is not dropping.layers[0].inner.layers[0]
