"""Networks that are no plain chain, or that scale their targets, in every kind of picture."""

import re

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.draw.pictures import words
from tests.draw.test_answer_keys import assert_follows, read
from tfmini import layers as L

X, Y = tf.datasets.moons(40)


def with_skip(inputs=2, units=1, output="sigmoid"):
    x = L.Input([inputs])
    hidden = L.Add(name="skip")([x, L.Dense(inputs, "tanh")(x)])
    return tf.Network.from_nodes(x, L.Dense(units, output)(hidden), scale="standard", seed=0)


def normalised(inputs=2, units=1, output="sigmoid"):
    layers = [L.Input([inputs]), L.Dense(3, "tanh"), L.BatchNormalization(name="norm"), L.Dense(units, output)]
    return tf.Network.from_layers(layers, scale="standard", seed=0)


def last_value(figure):
    (text,) = (text for link, text in figure.view.annotations.over.items() if link.end is None)
    return float(read(str(text))[0])


@pytest.mark.parametrize(("build", "name"), [(with_skip, "skip"), (normalised, "norm")])
def test_the_replay_names_the_layer_that_it_cannot_draw(build, name):
    history = (net := build()).fit(X, Y, 1, record=2, verbose=False)
    with pytest.raises(tf.Error, match=name):
        tf.plot.replay(net, history, X, Y)


@pytest.mark.parametrize("build", [with_skip, normalised])
def test_a_curve_is_in_the_users_units(build):
    x, y = X[:, :1], 2e5 + 5e4 * X[:, 0]
    (net := build(1, 1, "linear")).fit(x, y, 2, verbose=False)
    xs, ys = tf.plot.fitted_curve(net, x, y).lines[0].get_data()
    np.testing.assert_allclose(ys, net.predict(xs)[:, 0], rtol=1e-5)
    assert last_value(tf.draw.graph(net, inputs=x[0])) == pytest.approx(net.predict(x[:1]).item(), rel=0.01)


@pytest.mark.parametrize("build", [with_skip, normalised])
@pytest.mark.parametrize("units", [1, 2])
def test_regions_of_logits_are_those_of_classify(build, units):
    (net := build(2, units, "linear")).fit(X, Y, 5, loss="cross_entropy", optimizer=tf.Adam(0.1), verbose=False)
    areas = [area for area in tf.plot.decision_regions(net, X, Y).collections if getattr(area, "filled", False)]
    assert areas[1].get_paths()[0].contains_points(X).tolist() == (net.classify(X) == 1).tolist()


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        ("sigmoid", None),
        ("sigmoid", "squared_error"),
        ("linear", "cross_entropy"),
        ("linear", None),
        ("linear", "mae"),
        ("linear", lambda y, a: (a - y) ** 4),
        ("sigmoid", lambda y, z: tf.sigmoid_cross_entropy_with_logits(labels=y, logits=z) * 2),
    ],
)
def test_the_cost_of_a_target_is_the_networks_own(output, loss):
    y = Y if output == "sigmoid" or loss == "cross_entropy" else 100 * X[:, 0]
    (net := with_skip(output=output)).fit(X, y, 1, loss=loss, verbose=False)
    figure = tf.draw.graph(net, inputs=X[0], target=y[0], gradients=True)
    assert last_value(figure) == pytest.approx(net.evaluate(X[:1], y[:1])["loss"], rel=0.05)


def test_several_inputs_and_outputs_go_by_their_names():
    a, b = L.Input([2]), L.Input([1])
    both = L.Concatenate()([a, b])
    net = tf.Network.from_nodes(
        {"a": a, "b": b}, {"kind": L.Dense(2, "softmax")(both), "size": L.Dense(1)(both)}, seed=0
    )
    net.fit([X, X[:, :1]], [np.array(["p", "q"])[Y], X[:, 1]], 1, loss_weights=[1, 3], verbose=False)
    figure = tf.draw.graph(net, inputs={"b": [3], "a": [1, 2]}, target={"size": 0.5, "kind": "q"}, gradients=True)
    assert last_value(figure) == pytest.approx(net.evaluate([[[1, 2]], [[3]]], [["q"], [0.5]])["loss"], rel=0.05)
    with pytest.raises(tf.Error, match="target="):
        tf.draw.steps(net, inputs=[[1, 2], [3]])
    with pytest.raises(tf.Error, match="one input and one output"):
        tf.plot.decision_regions(net, X, Y)
    figure = tf.draw.neurons(net, inputs={"b": [3], "a": [1, 2]}, target={"size": 0.5, "kind": "q"})
    assert {"a", "b", "kind", "size", "p", "q"} <= set(words(figure))
    assert figure.view.diagram.cost == pytest.approx(net.evaluate([[[1, 2]], [[3]]], [["q"], [0.5]])["loss"], rel=0.02)


@pytest.mark.parametrize("size", [1e-3, 1, 2e5])
def test_neurons_show_predictions_in_the_users_units(size):
    frame, y = pd.DataFrame(X, columns=["u", "v"]), size * (2 + X[:, 0])
    (net := tf.Network([2, 2, 1], "tanh", scale="standard", seed=0)).fit(frame, y, 3, verbose=False)
    key = tf.draw.neurons(net, inputs=frame.iloc[0][::-1]).answer_key()
    factor, shift = read(re.search("after layer 3: (.*)", "\n".join(words(key)))[1])
    assert_follows(key, net.activations, {2: lambda _, a: a * factor + shift})
    shown = [float(read(text)[-1]) for text in words(key) if "→" in text][-1]
    assert shown == pytest.approx(net.predict(frame[:1]).item(), rel=0.05)


def test_the_replay_takes_layers_without_biases_and_with_dropout():
    layers = [L.Input([1]), L.Dense(2, "tanh", use_bias=False), L.Dropout(0.2), L.Dense(1)]
    net, x, y = tf.Network.from_layers(layers, scale="standard", seed=0), X[:, :1], 1000 * X[:, 0]
    last = tf.plot.replay(net, net.fit(x, y, 2, record=2, verbose=False), x, y).frames[-1]
    assert float(read(last.caption)[-1]) == pytest.approx(net.evaluate(x, y)["loss"], rel=0.005)
