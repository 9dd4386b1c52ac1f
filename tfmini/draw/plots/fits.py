"""Curves through points with one feature: polynomials for several λ, and any model's predictions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number, whole_number
from tfmini.draw.plots.canvas import Look, literal, next_colour, palette, prepare, with_legend
from tfmini.draw.plots.points import Points, read_labels, read_numbers, read_points, span
from tfmini.draw.plots.predicting import Predictions, predictions_of
from tfmini.draw.plots.quadratic import Bowl
from tfmini.draw.text import number as shown
from tfmini.errors import ArgumentError, DataError
from tfmini.runtime import Session
from tfmini.train import Scaler

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HIGHEST_DEGREE = 15  # beyond it, float64 no longer tells the powers apart


def l2_fits(
    X: Any,
    y: Any,
    l2: float | Iterable[float] = (0, 0.01, 10),
    *,
    degree: int | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the points and, for each λ in `l2`, the polynomial that minimises J = (1/2n) Σ(ŷ − y)² + λ Σw².

    >>> tf.plot.l2_fits([1, 2, 3, 4, 5], [1.0, 3.2, 2.4, 4.6, 4.2])

    The powers are those of x rescaled to [−1, 1], and the bias is not penalised.
    degree: by default just enough to pass through every point, but at most 9.
    """
    points = read_points(X, 1)
    targets = read_numbers(y, points)
    strengths = [number("l2", one) for one in (l2 if isinstance(l2, Iterable) and not isinstance(l2, str) else [l2])]
    degree = min(9, max(1, len(np.unique(points.rows)) - 1)) if degree is None else whole_number("degree", degree)
    if not strengths or degree > _HIGHEST_DEGREE:
        raise ArgumentError(f"give at least one λ in l2, and a degree of at most {_HIGHEST_DEGREE}")
    scaler, xs = Scaler("symmetric").fit(points.rows), np.linspace(*span(points.rows, 0.03), 400)
    bowl = Bowl(np.vander(scaler.transform(points.rows[:, 0]), degree + 1), targets[:, 0])
    ax = _with_points(ax, theme, points, targets, y)
    for strength in strengths:
        curve = np.polyval(bowl.bottom(strength), scaler.transform(xs))
        ax.plot(xs, curve, color=next_colour(ax), linewidth=2, label=f"λ = {shown(strength)}")
    room = 0.6 * np.ptp(targets) or 1  # a wild polynomial leaves the page, and does not flatten the rest
    ax.set_ylim(*np.clip(ax.get_ylim(), targets.min() - room, targets.max() + room))
    return with_legend(ax)


def fitted_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the points, and what a model with one input predicts along them.

    model: as for `decision_regions`; a node goes with its `session` and `feed_dict`.
    X, y:  one feature, and the number or the label of each row.
    """
    predict = predictions_of(model, session, feed_dict)
    points = predict.read(X)
    if points.rows.shape[1] > 1:
        raise DataError(f"a curve shows one feature, and X has {points.rows.shape[1]}; try tf.plot.decision_regions")
    xs = np.linspace(*span(points.rows, 0.03), 400)
    curves = predict(xs[:, None])
    ax = _with_points(ax, theme, points, read_heights(predict, y, points, curves.shape[1]), y)
    for at, curve in enumerate(curves.T, 1):
        label = r"$\hat y$" if curves.shape[1] == 1 else rf"$\hat y_{{{at}}}$"
        ax.plot(xs, curve, color=next_colour(ax), linewidth=2, label=label)
    return with_legend(ax)


def read_heights(predict: Predictions, y: Any, points: Points, outputs: int) -> Array:
    """What each output should be for each row: y itself, or 1 for a row's class and 0 for the others."""
    if predict.classes is None:
        return read_numbers(y, points, outputs)
    _, codes = read_labels(y, points, predict.classes, max(2, outputs))
    return np.eye(max(2, outputs))[codes, -outputs:]


def _with_points(ax: Axes | None, theme: Look, points: Points, targets: Array, y: Any) -> Axes:
    ax = prepare(ax, theme, points.label(0), "$y$" if getattr(y, "name", None) is None else literal(y.name))
    xs = np.broadcast_to(points.rows, targets.shape)
    ax.scatter(xs, targets, c=palette(ax).ink, **palette(ax).dots(len(xs)))
    ax.margins(x=0)
    return ax
