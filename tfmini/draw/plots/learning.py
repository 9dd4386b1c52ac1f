"""Learning curves: a measure against the epochs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.plots.canvas import Look, library, literal, next_colour, palette, prepare, with_legend
from tfmini.errors import ArgumentError, NotRecordedError
from tfmini.train.data.tables import as_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_curves(history: Any, metric: str = "loss", *, theme: Look = None, ax: Axes | None = None) -> Axes:
    """Plot a measure for each epoch, on the training rows and on any validation rows.

    >>> tf.plot.learning_curves(net.fit(X, y, metrics=["accuracy"]), "accuracy")
    >>> tf.plot.learning_curves({"SGD": one, "Adam": another})

    history: what `fit` returned, a Network, or a list of losses from a loop of your own; or a dict of these by name.
    The scale is logarithmic where the values span more than a factor of 100.
    """
    runs = history if isinstance(history, Mapping) else {None: history}
    if not runs:
        raise ArgumentError("there is no history to plot in an empty dict")
    curves = {name: read_curves(run, metric) for name, run in runs.items()}
    is_recorded = any(hasattr(run, "series") or hasattr(run, "history") for run in runs.values())
    ax = prepare(ax, theme, "epoch" if is_recorded else "step", literal(metric))
    for name, parts in curves.items():
        for part, values in parts.items():
            label = part if name is None else literal(name) + f", {part}" * (len(parts) > 1)
            # One run has a colour for each part. Of several runs each has one colour, and its validation is dashed.
            shade = next_colour(ax) if name is None or part == "training" else ax.lines[-1].get_color()
            style = "o" if len(values) == 1 else "-" if name is None or part == "training" else "--"
            ax.plot(1 + np.arange(len(values)), values, style, color=shade, linewidth=1.8, label=label)
    if best := getattr(getattr(history, "history", history), "best_epoch", None):
        ax.axvline(best, color=palette(ax).mark, linestyle=":", label=f"kept: epoch {best}")
    if spans_decades(np.concatenate([values for parts in curves.values() for values in parts.values()])):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(library("matplotlib.ticker").MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return with_legend(ax)


def read_curves(run: Any, metric: str) -> dict[str, Array]:
    """The values for "training" and, if there are any, for "validation"."""
    series = getattr(getattr(run, "history", run), "series", None)
    if series is None:
        return {"training": as_table(run, "history", 1).values[:, 0].astype(float)}
    if not series["loss"]:
        raise NotRecordedError(
            "this history has no whole epoch yet: call fit first, or after fit(steps=...) plot its batch_loss"
        )
    parts = {"training": getattr(run, "history", run)[metric], "validation": series.get(f"val_{metric}")}
    return {part: np.array(values, float) for part, values in parts.items() if values is not None}


def spans_decades(values: Array) -> bool:
    finite = values[np.isfinite(values)]
    positive = finite[finite > 0]
    return bool(positive.size and finite.min() >= 0 and positive.max() > 100 * positive.min())
