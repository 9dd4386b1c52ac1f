"""The cost seen from above, with the path that gradient descent takes across it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import whole_number
from tfmini.draw.plots.canvas import INK, MARK, PAINTS, faded, literal, prepare, with_legend
from tfmini.draw.plots.points import read_numbers, read_points
from tfmini.draw.plots.quadratic import Bowl
from tfmini.draw.text import number
from tfmini.errors import ArgumentError, DataError
from tfmini.train import SGD, Optimizer, Scaler

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {
    None: "Raw inputs",
    "standard": "Normalized inputs",
    "unit": "Inputs in [0, 1]",
    "symmetric": "Inputs in [−1, 1]",
}


def cost_contours(
    X: Any,
    y: Any,
    *,
    scale: str | None = None,
    optimizer: Optimizer | None = None,
    steps: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Plot the cost J = (1/2n) Σ(ŷ − y)² of a linear neuron from above, and the steps of descent from weights of 0.

    >>> _, (left, right) = plt.subplots(1, 2)
    >>> tf.plot.cost_contours(X, y, ax=left)
    >>> tf.plot.cost_contours(X, y, scale="standard", ax=right)

    X:         two columns, for the axes w₁ and w₂, with the bias held at its best value; or one, for w and b.
    scale:     None, or the kind of `tf.Scaler` that the inputs go through first.
    optimizer: by default plain descent, at nine tenths of the learning rate that is best for this very cost.
    """
    points = read_points(X)
    if (width := points.rows.shape[1]) > 2:
        raise DataError(f"X has {width} columns, and a page has room for the weights of one or two: pick them first")
    if not isinstance(optimizer, Optimizer | None):
        raise ArgumentError(f"optimizer must be one such as tf.SGD(0.1), not {optimizer!r:.60}")
    targets = read_numbers(y, points)[:, 0]
    rows = points.rows if scale is None else Scaler(scale).fit(points.rows).transform(points.rows)
    bowl = Bowl(np.column_stack([rows, np.ones(len(rows))]), targets)
    if width == 2:
        bowl = Bowl(rows, targets - bowl.bottom()[2])
    bottom, curvature = bowl.bottom(), bowl.curvature()
    # The best rate is 2 / (least + greatest curvature), and those two add up to the trace.
    optimizer = optimizer or SGD(0.9 * 2 / (np.trace(curvature) or 1))
    path = bowl.descend(np.zeros(2), optimizer, whole_number("steps", steps, 0))

    names = [f"weight of {literal(name)}" for name in points.names or ()] or ["$w_1$", "$w_2$"]
    ax = prepare(ax, names[0], names[1] if width == 2 else "$b$", _TITLES[scale])
    _draw_contours(ax, bottom, curvature, path)
    first = bowl.cost(path[0])
    last, least = (0 if cost < 1e-12 * first else cost for cost in map(bowl.cost, (path[-1], bottom)))  # mere rounding
    outcome = f"J = {number(last)}" if last <= first * (1 + 1e-9) else "the cost has grown"
    reach = 1e3 * (np.abs(bottom).max() or 1)  # far off the page: larger numbers would overflow the renderer
    seen = path[: 1 + np.argmax(np.r_[np.abs(path[:-1]).max(1) > reach, True])]
    ax.plot(*seen.T, "o-", color=MARK, linewidth=1.3, markersize=3, label=f"after {steps} steps, {outcome}")
    ax.plot(*bottom, "+", color=INK, markersize=11, markeredgewidth=1.8, label=f"the minimum, J = {number(least)}")
    return with_legend(ax)


def _draw_contours(ax: Axes, bottom: Array, curvature: Array, path: Array) -> None:
    """Both axes have one scale, or ellipses could pass for circles."""
    distance = np.linalg.norm(bottom) or 1
    halves = 1.15 * np.clip(np.abs(path - bottom).max(0), 0, 1.5 * distance)
    half = max(halves[0] / 4, halves[1] / 3, distance / 5) * np.array([4, 3])
    offsets = np.stack(np.meshgrid(*(np.linspace(-one, one, 241) for one in half)), -1)
    # The root of the cost above the minimum grows evenly along any ray, which spaces the contours evenly.
    heights = np.sqrt(np.abs(((offsets @ curvature) * offsets).sum(-1)))
    if heights.max():
        xs, ys = np.moveaxis(bottom + offsets, -1, 0)
        levels, fill = np.linspace(0, heights.max(), 13), PAINTS["input"]
        shades = [faded(fill.fill or INK, strength) for strength in np.linspace(0.75, 0.05, 12)]
        ax.contourf(xs, ys, heights, levels, colors=shades)
        ax.contour(xs, ys, heights, levels[1:-1], colors=fill.stroke, linewidths=0.6)
    ax.set(xlim=bottom[0] + [-half[0], half[0]], ylim=bottom[1] + [-half[1], half[1]], aspect="equal")
