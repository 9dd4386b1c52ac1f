"""The numbers in the lecture's plots, against closed forms."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tfmini as tf

FIVE = [1, 2, 3, 4, 5], [1.0, 3.2, 2.4, 4.6, 4.2]


def curves(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines if not line.get_label().startswith("_")}


def uneven(seed=0):
    X = np.random.default_rng(seed).normal(size=(300, 2)) * [1, 4]
    return X, X @ [3, 1] + 2


@pytest.mark.parametrize("seed", range(3))
def test_the_path_is_that_of_gradient_descent_and_the_cross_is_least_squares(seed):
    X, y = uneven(seed)
    y = y + np.random.default_rng(seed).normal(size=len(y))
    path, (bottom,) = curves(tf.plot.cost_contours(X, y, optimizer=tf.SGD(0.05), steps=7)).values()
    *best, b = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]
    expected = [np.zeros(2)]
    for _ in range(7):
        expected.append(expected[-1] - 0.05 * X.T @ (X @ expected[-1] + b - y) / len(X))
    np.testing.assert_allclose(path, expected, atol=1e-7)
    np.testing.assert_allclose(bottom, best)


def test_raw_inputs_zigzag_in_ellipses_and_normalized_ones_go_straight_in_circles():
    def measured(scale):
        ax = tf.plot.cost_contours(*uneven(), scale=scale, steps=5)
        path, (bottom,) = curves(ax).values()
        radii = np.linalg.norm(ax.collections[1].get_paths()[0].vertices - bottom, axis=1)
        assert ax.get_aspect() == 1
        return radii.max() / radii.min(), np.linalg.norm(np.diff(path, axis=0), axis=1).sum() / np.linalg.norm(path[-1])

    assert measured(None)[0] == pytest.approx(4, rel=0.1) and measured(None)[1] > 2
    assert measured("standard") == pytest.approx((1, 1), rel=0.1)


def test_one_feature_shows_weight_and_bias():
    ax = tf.plot.cost_contours([1, 2, 3], [5, 7, 9])
    np.testing.assert_allclose(list(curves(ax).values())[1], [[2, 3]])
    assert ax.get_ylabel() == "$b$"


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize("rate", [0.2, 1e30])
def test_divergence_is_shown_and_keeps_the_minimum_in_view(rate):
    ax = tf.plot.cost_contours(*uneven(), optimizer=tf.SGD(rate), steps=60)
    ax.figure.canvas.draw()
    assert "grown" in next(iter(curves(ax))) and np.ptp(ax.get_xlim()) < 30


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize("X", [[[1, 5], [2, 5], [3, 5]], [[0, 0]] * 3, [[1, 2], [2, 4], [3, 6]]])
def test_degenerate_columns_still_give_a_picture(X):
    ax = tf.plot.cost_contours(X, [1, 2, 3], scale="standard")
    assert np.isfinite([*ax.get_xlim(), *np.concatenate([*curves(ax).values()]).ravel()]).all()


@pytest.mark.parametrize("l2", [0, 0.003, 1, 10])
def test_fits_are_ridge_regression_with_a_free_bias(l2):
    ((xs, fitted),) = (curve.T for curve in curves(tf.plot.l2_fits(*FIVE, l2)).values())
    powers = np.vander((np.array(FIVE[0]) - 3) / 2, 5)
    w = np.linalg.solve(powers.T @ powers + 2 * 5 * l2 * np.diag([1, 1, 1, 1, 0]), powers.T @ FIVE[1])
    np.testing.assert_allclose(fitted, np.polyval(w, (xs - 3) / 2), atol=1e-9)


def test_the_default_fits_go_through_all_then_smoother_then_nearly_flat():
    wild, smooth, flat = curves(tf.plot.l2_fits(*FIVE)).values()
    np.testing.assert_allclose(np.interp(FIVE[0], *wild.T), FIVE[1], atol=1e-3)
    assert np.abs(np.diff(smooth[:, 1], 2)).sum() < np.abs(np.diff(wild[:, 1], 2)).sum() / 2
    assert np.ptp(flat[:, 1]) < 0.2


def test_a_high_degree_at_a_large_offset_still_passes_through_the_points():
    x, y = 1.7e9 + np.arange(14.0), np.random.default_rng(0).normal(size=14)
    (curve,) = curves(tf.plot.l2_fits(x, y, 0, degree=13)).values()
    np.testing.assert_allclose(curve[:, 1], np.polynomial.Chebyshev.fit(x, y, 13)(curve[:, 0]), atol=1e-3, rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "value", "slope"),
    [
        ("sigmoid", lambda z: 1 / (1 + np.exp(-z)), lambda z: np.exp(-z) / (1 + np.exp(-z)) ** 2),
        (tf.tanh, np.tanh, lambda z: np.cosh(z) ** -2),
        ("relu", lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
        (lambda z: z * z * z, lambda z: z**3, lambda z: 3 * z * z),
        (lambda z: tf.cast(z > 0, tf.float32), lambda z: 1.0 * (z > 0), np.zeros_like),
    ],
)
def test_an_activation_and_its_slope(function, value, slope):
    values, slopes = curves(tf.plot.activation(function)).values()
    np.testing.assert_allclose(values[:, 1], value(values[:, 0]), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(slopes[:, 1], slope(slopes[:, 0]), rtol=1e-5, atol=1e-6)
    assert not tf.get_default_graph().nodes


def test_plots_laid_over_each_other_differ_in_colour():
    ax = tf.plot.activation("tanh")
    assert tf.plot.activation("relu", ax=ax) is ax
    assert len({line.get_color() for line in ax.get_legend().get_lines()}) == 2


def test_matplotlibs_settings_are_left_alone_and_a_dark_style_stays_legible():
    with plt.style.context("dark_background"):
        before = dict(plt.rcParams)
        own, users = tf.plot.activation(), tf.plot.activation(ax=plt.subplots()[1])
        assert dict(plt.rcParams) == before
    assert own.figure.get_facecolor() == (1, 1, 1, 1) and own.xaxis.label.get_color() == "#344C5E"
    assert users.xaxis.label.get_color() == "#FFFFFF"


def test_names_are_not_read_as_mathematics():
    frame = pd.DataFrame({r"$\nonsense$": [1, 2, 3, 4], "_b": [2, 1, 5, 3], r"$\y$": [1, 2, 3, 5]})
    tf.plot.cost_contours(frame.iloc[:, :2], frame.iloc[:, 2]).figure.canvas.draw()
    ax = tf.plot.l2_fits(frame.iloc[:, 0], frame.iloc[:, 2])
    ax.figure.canvas.draw()
    assert "nonsense" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: tf.plot.cost_contours(np.eye(3), [1, 2, 3]), "3 columns"),
        (lambda: tf.plot.cost_contours([1, 2], [1, 2, 3]), "2 rows, but y has 3"),
        (lambda: tf.plot.cost_contours([1, np.nan], [1, 2]), "row 1"),
        (lambda: tf.plot.cost_contours(*FIVE, scale="normal"), "standard"),
        (lambda: tf.plot.cost_contours(*FIVE, optimizer=0.1), "tf.SGD"),
        (lambda: tf.plot.l2_fits(*FIVE, [-1]), "l2"),
        (lambda: tf.plot.l2_fits(*FIVE, degree=40), "at most 15"),
        (lambda: tf.plot.activation("softmax"), "mixes its inputs"),
        (lambda: tf.plot.activation(np.tanh), "tf.tanh"),
        (lambda: tf.plot.activation(lambda z: 3), "node"),
        (lambda: tf.plot.activation(ax=plt.subplots(2)[1]), "one matplotlib Axes"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(tf.Error, match=words):
        mistake()
