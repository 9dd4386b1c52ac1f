"""Networks that share layers share the scalers, names and classes that those were trained with."""

import copy

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.network.networks import flat, saved_and_loaded
from tfmini import layers as L

RANDOM = np.random.default_rng(0)
X, OTHER = RANDOM.normal(500, 80, (30, 3)), RANDOM.normal(-7, 0.1, (30, 3))
FRAME, PRICES, KINDS = pd.DataFrame(X, columns=list("abc")), 2e5 + X @ [30, 20, 10], np.array(list("xyz"))[X.argmax(1)]


def standard(values):
    return (values - values.mean(0)) / values.std(0)


def fitted(net, x=FRAME, y=PRICES):
    net.fit(x, y, 2, verbose=False)
    return net


def trained(x=FRAME, y=PRICES, units=1, scale="standard"):
    return fitted(tf.Network([3, 4, units], "tanh", scale=scale, seed=0), x, y)


def chain(*layers, inputs=3, **settings):
    return tf.Network.from_layers([L.Input([inputs]), *layers], **settings)


def hidden(net):
    return np.tanh(standard(X) @ net.weights[0] + net.biases[0])


@pytest.mark.parametrize("source", [lambda net: net, saved_and_loaded, copy.copy])
def test_trained_layers_predict_the_same_in_any_network(source):
    net = source(trained())
    for same in (
        chain(*net.layers),
        chain(*net.layers, seed=0),
        chain(*net.layers, seed=0, scale="unit"),
        chain(L.Dropout(0.5), *copy.deepcopy(net.layers)),
        tf.Network.from_nodes(net.inputs, net.outputs),
    ):
        np.testing.assert_allclose(same.predict(FRAME[list("cab")]), net.predict(X))
    encoder, decoder = chain(net.layers[0]), chain(net.layers[1], inputs=4)
    np.testing.assert_allclose(encoder.predict(X), hidden(net), atol=1e-5)
    np.testing.assert_allclose(decoder.predict(hidden(net)), net.predict(X), rtol=1e-6)


def test_a_shared_head_keeps_its_classes():
    net = trained(y=KINDS, units=3)
    assert chain(*net.layers).classify(X).tolist() == net.classify(X).tolist()


def test_an_encoder_that_was_made_before_the_fit_gets_the_scaler():
    x = L.Input([3])
    code = tf.tanh(x @ tf.var(tf.random_normal([3, 4])) + tf.var(tf.zeros([4])))
    encoder, whole = tf.Network.from_nodes(x, code), tf.Network.from_nodes(x, L.Dense(3)(code), scale="standard")
    fitted(whole, X, X)
    np.testing.assert_allclose(saved_and_loaded(encoder).predict(X), hidden(whole), atol=1e-5)


@pytest.mark.parametrize("scale", [None, "standard"])
def test_new_ends_get_new_scalers_and_the_old_network_stays_as_it_was(scale):
    old = trained(X, KINDS, 3, scale)
    old.trainable, before = False, old.predict(X)
    x, side = L.Input([3]), L.Input([3])
    new = tf.Network.from_nodes([x, side], L.Dense(1)(L.Concatenate()([old.layers[0](x), side])), scale="unit")
    for net in (saved_and_loaded(new), new):
        fitted(net, [X[:9], OTHER[:9]], PRICES[:9])
        assert net.scaler[0].offset == pytest.approx(X.mean(0)) if scale else net.scaler[0] is None
        assert net.scaler[1].offset == pytest.approx(OTHER[:9].min(0))
        assert net.target_scaler.offset == pytest.approx(PRICES[:9].min())
    np.testing.assert_array_equal(old.predict(X), before)


def test_each_use_of_a_shared_layer_has_its_own_encoding_or_else_the_first_ones():
    a, b, old = L.Input([3]), L.Input([3]), trained()
    pair = tf.Network.from_nodes([a, b], old.layers[0](a) - old.layers[0](b))
    np.testing.assert_allclose(pair.predict([X, X[::-1]]), hidden(old) - hidden(old)[::-1], atol=1e-5)
    head = L.Dense(1)
    both = fitted(tf.Network.from_nodes([a, b], [head(a), head(b)], scale="standard"), [X, OTHER], [PRICES, X[:, 0]])
    assert [one.offset[0] for one in both.scaler] == pytest.approx([X[:, 0].mean(), OTHER[:, 0].mean()])
    assert [one.offset[0] for one in both.target_scaler] == pytest.approx([PRICES.mean(), X[:, 0].mean()])


def test_ops_of_ones_own_at_an_end_take_the_scalers_place():
    net = trained()
    by_hand = chain(net.scaler.transform, *net.layers, net.target_scaler.inverse_transform)
    np.testing.assert_allclose(by_hand.predict(X), net.predict(X), rtol=1e-6)


def test_a_seed_starts_the_same_layers_again_without_their_scalers():
    layers = [L.Dense(4), L.Dense(1)]
    fitted(chain(*layers, scale="standard", seed=0))
    again = fitted(chain(*layers, scale="standard", seed=0), OTHER)
    assert again.scaler.offset == pytest.approx(OTHER.mean(0))


def test_scalings_that_cannot_both_hold_are_refused():
    x = L.Input([3])
    with pytest.raises(tf.Error, match="differently scaled"):
        tf.Network.from_nodes(x, trained(X).layers[0](x) + trained(OTHER).layers[0](x))
    with pytest.raises(tf.Error, match="trained on unscaled data"):
        chain(*trained(scale=None).layers, scale="standard")


def test_what_is_set_in_a_networks_session_is_its_weights():
    net = tf.Network([3, 1], seed=0)
    closed, other = chain(*net.layers), chain(*net.layers)
    closed.session.close()
    net.session.restore({"output/W": [[1], [2], [3]]})
    net.session.run(tf.assign(net.graph["output/b"], [4.0]))
    assert flat(saved_and_loaded(net)) == flat(net) == [1, 2, 3, 4]
    assert other.predict([1, 1, 1]) == 10


def test_a_chain_takes_a_dtype():
    assert chain(L.Dense(1), dtype=tf.float64).weights[0].dtype == np.float64
    with pytest.raises(tf.Error, match="Input of floats"):
        tf.Network.from_layers([L.Input([3], dtype=tf.int32), L.Dense(1)], dtype=tf.float64)
