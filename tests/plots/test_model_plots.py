"""Plots of a model: what they show is what the model predicts."""

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tests.plots.colours import pale


def painted(ax, points):
    """The number of the class whose region's colour lies under each point."""
    for dots in [*ax.collections, ax.get_legend()]:
        dots.set_visible(bool(getattr(dots, "filled", False)))
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    colours = ["#{:02X}{:02X}{:02X}".format(*pixels[y, x]) for x, y in ax.transData.transform(points).astype(int)]
    return np.array([[pale(at) for at in range(10)].index(one) for one in colours])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.fixture(scope="module")
def blobs():
    X, y = tf.datasets.blobs(60, noise=0.2)
    frame, labels = pd.DataFrame(X * [1, 100], columns=["a", "b"]), np.array(["_x", r"$\y$", "z"])[y]
    net = tf.Network([2, 3], output="softmax", scale="standard", seed=0)
    history = net.fit(frame, labels, 30, optimizer=tf.Adam(0.1), validation_data=(frame, labels), verbose=False)
    return net, frame, labels, history


def test_regions_agree_with_classify_for_frames_and_text_labels(blobs):
    net, frame, labels, _ = blobs
    ax = tf.plot.decision_regions(net, frame[["b", "a"]], labels)
    assert (ax.get_xlabel(), ax.get_ylabel(), len(legend(ax))) == ("a", "b", 3)
    assert (net.classes[painted(ax, frame.values)] == labels).all()


def test_one_hot_labels_give_the_same_points(blobs):
    net, frame, labels, _ = blobs
    plain, hot = (tf.plot.decision_regions(net, frame, y) for y in (labels, pd.get_dummies(labels).iloc[:, ::-1]))
    for one, other in zip(plain.collections[-3:], hot.collections[-3:], strict=True):
        np.testing.assert_array_equal(one.get_offsets(), other.get_offsets())


@pytest.mark.parametrize("shape", [[None, 2], [4, 2], [2, None], [2, 1], [2]])
def test_a_graph_written_by_hand_in_rows_or_columns(shape):
    x, W = tf.placeholder(tf.float32, shape), tf.var([[10.0], [-10.0]])
    if shape == [2]:
        a = tf.sigmoid(tf.reduce_sum(tf.var([10.0, -10.0]) * x) - 5.0)
    else:
        a = tf.sigmoid((x @ W if shape[-1] == 2 else tf.transpose(W) @ x) - 5.0)
    X, _ = tf.datasets.logic_gate()
    assert painted(tf.plot.decision_regions(a, X, [0, 0, 1, 0], session=tf.Session()), X).tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("function", "y"),
    [
        (lambda rows: np.where(rows[:, 0] > 0.5, "yes", "no"), ["no", "no", "yes", "yes"]),
        (lambda rows: rows[:, 0] > 0.5, [False, False, True, True]),
        (lambda rows: rows[:, 0], [3, 3, 7, 7]),
        (lambda rows: np.c_[1 - rows[:, 0], rows[:, 0]], [0, 0, 1, 1]),
    ],
)
def test_a_function_of_rows(function, y):
    X, _ = tf.datasets.logic_gate()
    assert painted(tf.plot.decision_regions(function, X, y), X).tolist() == [0, 0, 1, 1]


def test_other_columns_are_held_at_their_means():
    net = tf.Network([3, 1], output="sigmoid")
    net.weights = [[[1], [0], [-1]]]
    ax = tf.plot.decision_regions(net, [[0, 0, 2], [10, 1, 4]], [0, 1], columns=(1, 0))
    assert painted(ax, [[0.5, 2.8], [0.5, 3.2]]).tolist() == [0, 1]


def test_a_network_with_no_opinion_is_one_region():
    assert set(painted(tf.plot.decision_regions([2, 3], np.eye(3, 2), [0, 1, 2]), np.eye(3, 2))) == {0}


def test_a_fitted_curve_is_the_prediction():
    X, y = tf.datasets.noisy_curve()
    net = tf.Network([1, 4, 1], "tanh", scale="unit", seed=0)
    net.fit(X, y, 2, verbose=False)
    xs, ys = tf.plot.fitted_curve(net, X[:, 0].tolist(), y).lines[0].get_xydata().T
    np.testing.assert_allclose(ys, net.predict(xs)[:, 0], atol=1e-6)


def test_learning_curves(blobs):
    net, *_, history = blobs
    for run in (history, net):
        training, validation = tf.plot.learning_curves(run).lines
        assert training.get_xydata().tolist() == [[*pair] for pair in enumerate(history.loss, 1)]
        assert validation.get_ydata().tolist() == history.val_loss
    ax = tf.plot.learning_curves({"fit": history, 0.1: [1000, 1]})
    assert (legend(ax), ax.get_yscale()) == (["fit, training", "fit, validation", "0.1"], "log")


def test_mistakes_are_named(blobs):
    net, frame, labels, history = blobs
    for mistake, words in [
        (lambda: tf.plot.decision_regions(net, frame, ["new"] * 60), "'new'"),
        (lambda: tf.plot.decision_regions(net, frame, [None] * 60), "row 0"),
        (lambda: tf.plot.decision_regions(net, frame, labels[1:]), "60 rows, but y has 59"),
        (lambda: tf.plot.decision_regions(net, frame, labels, columns=("a", "c")), "'a', 'b'"),
        (lambda: tf.plot.decision_regions([3, 2], np.eye(3), [0, 1, 1]), "columns="),
        (lambda: tf.plot.decision_regions(tf.Network([2, 1]), np.eye(2), [0, 1]), "one number"),
        (lambda: tf.plot.fitted_curve(tf.placeholder(tf.float32, [None, 1]) ** 2, [1], [1]), "give a function"),
        (lambda: tf.plot.fitted_curve(net, frame, labels), "one feature"),
        (lambda: tf.plot.learning_curves(history, "accuracy"), "metrics="),
        (lambda: tf.plot.learning_curves(tf.Network([2, 1])), "call fit"),
    ]:
        with pytest.raises(tf.Error, match=words):
            mistake()


def test_scores_are_not_taken_for_probabilities():
    with pytest.raises(tf.Error, match="neither labels nor probabilities"):
        tf.plot.decision_regions(lambda rows: 4 * rows[:, 0] - 2, *tf.datasets.logic_gate())


def test_where_a_model_gives_nan_no_class_is_painted():
    ax = tf.plot.decision_regions(lambda rows: np.where(rows[:, 0] > 0.5, 0.9, np.nan), *tf.datasets.logic_gate())
    filled = [path.vertices for area in ax.collections if getattr(area, "filled", False) for path in area.get_paths()]
    assert np.concatenate(filled)[:, 0].min() == pytest.approx(0.5, abs=0.02)
