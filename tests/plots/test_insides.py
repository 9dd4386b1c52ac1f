import numpy as np
import pytest
from matplotlib.colors import to_hex

import tfmini as tf
from tfmini import layers as L

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 2))
Y = X @ [2.0, -1.0]


def test_gradients_by_layer_are_those_worked_by_hand():
    net = tf.Network([2, 3, 1], activation="tanh", output="linear", scale=None, seed=0)
    (first, second), before = net.weights, net.predict(X)
    hidden = np.tanh(X @ first)
    delta = (hidden @ second - Y[:, None]) / len(X)
    slopes = [X.T @ (delta @ second.T * (1 - hidden**2)), hidden.T @ delta]
    ax = tf.plot.gradients(net, X, Y)
    assert ax.lines[0].get_ydata() == pytest.approx([np.sqrt(np.mean(one**2)) for one in slopes], rel=1e-4)
    assert ax.get_yscale() == "log" and (net.predict(X) == before).all()


def test_gradients_of_a_loss_written_by_hand_go_from_the_input():
    first, second = tf.var([[2.0]]), tf.var([[5.0]])
    assert list(tf.plot.gradients(tf.reduce_sum(np.float32([[1]]) @ first @ second)).lines[0].get_ydata()) == [5, 2]


def test_activations_are_those_of_training():
    layers = [L.Input([2]), L.Dense(4), L.BatchNormalization(), L.Activation("tanh"), L.Dense(1)]
    net = tf.Network.from_layers(layers, seed=0)
    z = 100 * X @ net.weights[0]
    (label,) = tf.plot.activations(net, 100 * X).child_axes[0].get_xticklabels()
    assert float(label.get_text()) == pytest.approx(np.tanh((z - z.mean(0)) / z.std(0)).std(), abs=0.006)


def test_images_hold_the_networks_own_numbers():
    net = tf.Network.from_layers([L.Input([6, 5, 1]), L.Conv2D(1, 3), L.Flatten(), L.Dense(1, name="last")], seed=0)
    image = RANDOM.normal(size=(6, 5))
    assert np.allclose(tf.plot.kernels(net).images[0].get_array(), net.weights[0][:, :, 0, 0])
    assert np.allclose(tf.plot.weights(net, "last").images[0].get_array(), net.weights[1].reshape(4, 3))
    assert np.allclose(tf.plot.feature_maps(net, image).images[0].get_array(), net.predict(image, layer=0).squeeze())
    with pytest.raises(tf.Error, match="last has no kernels"):
        tf.plot.kernels(net, "last")


def test_attention_between_named_tokens():
    ax = tf.plot.attention(tf.attention(np.zeros((2, 1)), np.ones((2, 1)), np.ones((2, 1)), causal=True), tokens="a b")
    assert ax.images[0].get_array().tolist() == [[1, 0], [0.5, 0.5]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


def test_a_confusion_matrix_counts_true_classes_in_rows():
    ax = tf.plot.confusion_matrix(["cat", "cat", "dog", "cat"], ["cat", "dog", "dog", "dog"])
    assert [text.get_text() for text in ax.texts] == ["1", "2", "0", "1"] and "2 of 4" in ax.get_title()
    with pytest.raises(tf.Error, match="not classes"):
        tf.plot.confusion_matrix([0, 1], [0.2, 0.7])
    with pytest.raises(tf.Error, match="such as 'cat'"):
        tf.plot.confusion_matrix(["cat", "dog"], [0, 1])


def test_descent_takes_the_steps_worked_by_hand():
    slow, wild = tf.plot.descent(lambda w: w**2, 4, [0.25, 1.5], steps=3)
    _, tangent, steps = slow.lines
    assert steps.get_xydata().tolist() == [[4, 16], [2, 4], [1, 1], [0.5, 0.25]]
    assert np.polyfit(*tangent.get_data(), 1) == pytest.approx([8, -16])
    assert "grown" in wild.lines[2].get_label()


def test_paths_share_their_contours_and_a_step_sees_its_batch():
    one, whole = tf.plot.paths(X, Y, tf.SGD(0.1), batch_sizes=[1, None], steps=1)
    assert whole.lines[0].get_xydata()[1] == pytest.approx(0.1 * X.T @ Y / len(X))
    assert np.isclose(0.1 * X * Y[:, None], one.lines[0].get_xydata()[1]).all(1).any()
    assert one.get_xlim() == whole.get_xlim()


def test_a_theme_reaches_plots_and_replays():
    theme = tf.draw.Theme(page="#002B36", colours={"negative": "#12AB34"})
    ax = tf.plot.activation("tanh", theme=theme)
    assert [to_hex(one) for one in (ax.figure.get_facecolor(), ax.lines[-1].get_color())] == ["#002b36", "#12ab34"]
    assert tf.plot.activation("relu", ax=ax).get_facecolor() == ax.figure.get_facecolor()
    assert tf.plot.activation("tanh", theme="transparent").figure.get_facecolor()[3] == 0
    net = tf.Network([2, 1], output="sigmoid", seed=0)
    history = net.fit(X, Y > 0, epochs=2, record=2, verbose=False)
    svg = tf.plot.replay(net, history, X, Y > 0, theme=theme).frames[0].svg
    assert "#12AB34" in svg and "#344C5E" not in svg


def test_each_layer_has_its_standard_deviation_where_there_is_room():
    ax = tf.plot.activations(tf.Network([2, *[4] * 8, 1], "tanh", seed=0), tf.datasets.moons()[0])
    assert len(ax.child_axes[0].get_xticks()) == 8
