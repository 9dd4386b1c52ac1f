"""Decision regions: which class a model gives to each point of the plane."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.plots.canvas import Look, literal, palette, prepare, with_legend
from tfmini.draw.plots.points import in_order, read_labels
from tfmini.draw.plots.predicting import GraphPredictions, Predictions, predictions_of
from tfmini.errors import ArgumentError, DataError
from tfmini.runtime import Session
from tfmini.train.data.tables import as_array, is_missing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Where a single output changes its mind, by its activation.
THRESHOLDS = {"sigmoid": 0.5, "step": 0.5, "tanh": 0.0, "softsign": 0.0, "logit": 0.0}
_MARKERS = "os^Dv<>"


def decision_regions(
    model: Any,
    X: Any,
    y: Any,
    *,
    columns: Any = None,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane by the class that `model` predicts, under the points X in the colours of their labels y.

    >>> tf.plot.decision_regions(net, X, y)
    >>> tf.plot.decision_regions(a, X, y, session=session)

    model:   whatever `draw.neurons` takes: a Network, an output node with its `session`, another library's model.
             Or a function from an array of rows to their labels, or to their probabilities.
    X:       observations in rows, also for a graph that takes them in columns.
    columns: if X has more than two, the names or numbers of the two to show. The others are held at their means.
    """
    predict = predictions_of(model, session, feed_dict)
    points = predict.read(X, columns)
    if (width := points.rows.shape[1]) != 2 and columns is None:
        advice = "use tf.plot.fitted_curve" if width == 1 else "choose them, as in columns=(0, 1)"
        raise DataError(f"regions show two features, and X has {width}; {advice}")
    xs, ys, rows = points.grid(200 if isinstance(predict, GraphPredictions) else 300)
    scores, known = _scores(predict, predict(rows), y)
    classes, codes = read_labels(y, points, known, scores.shape[1])

    ax = prepare(
        ax, theme, points.label(0), points.label(1), "The other features at their means" if width > 2 else None
    )
    look = palette(ax)
    for at, lead in enumerate(leads(scores).reshape(-1, len(ys), len(xs))):
        if lead.max() > 0:
            ax.contourf(xs, ys, lead, [0, np.inf], colors=[look.pale(at)])
        if lead.min() < 0 < lead.max():
            ax.contour(xs, ys, lead, [0], colors=look.ink, linewidths=0.7)
    style, (across, up) = look.dots(len(codes)), points.shown.T
    for at, label in enumerate(classes):
        marker = _MARKERS[at % len(_MARKERS)]
        ax.scatter(
            across[codes == at], up[codes == at], c=look.colour(at), marker=marker, label=literal(label), **style
        )
    ax.set(xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]))
    return with_legend(ax)


def class_scores(outputs: Array, activation: str) -> Array:
    """A column for each class, the largest of which wins."""
    if outputs.shape[1] > 1:
        return outputs
    if activation not in THRESHOLDS:
        raise ArgumentError(
            'this model gives one number, not a class: give it output="sigmoid", or for a logit z plot tf.sigmoid(z)'
        )
    return np.column_stack([np.full(len(outputs), THRESHOLDS[activation]), outputs])


def leads(scores: Array) -> Array:
    """For each class, by how much it beats its best rival at each row. Its region ends where that is 0."""
    has_class = ~np.isnan(scores).any(1)  # the rest of the plane stays white
    handicaps = 1e-12 * np.arange(scores.shape[1])  # a tie goes to the first
    scores = np.nan_to_num(scores.astype(float)).clip(-1e300, 1e300) - handicaps
    second, first = np.sort(np.column_stack([scores, scores.min(1) - 1]), 1)[:, -2:].T
    return np.where(has_class, scores.T - np.where(first == scores.T, second, first), -1)


def _scores(predict: Predictions, outputs: Array, y: Any) -> tuple[Array, list[Any] | None]:
    """Each class's score for each row, and the classes, if the model knows them."""
    if isinstance(predict, GraphPredictions):
        return class_scores(outputs, predict.activation), predict.classes
    labels = [label for label in as_array(y, "y").ravel().tolist() if not is_missing(label)]
    if outputs.shape[1] > 1 or (outputs.dtype.kind == "f" and not set(outputs[:, 0].tolist()) <= set(labels)):
        if outputs.shape[1] == 1 and (abs(outputs - 0.5) > 1).any():  # well outside [0, 1]
            raise ArgumentError(
                "the function gives numbers that are neither labels nor probabilities, so the border between classes "
                "is not known: give one that returns labels, such as lambda rows: score(rows) > 0"
            )
        return class_scores(outputs, "sigmoid"), None
    classes = in_order(labels + outputs[:, 0].tolist())
    return np.column_stack([outputs[:, 0] == label for label in classes]), classes
