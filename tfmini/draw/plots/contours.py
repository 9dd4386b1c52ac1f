"""The cost seen from above, with the path that gradient descent takes across it."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import whole_number
from tfmini.draw.plots.canvas import Look, literal, one_or_all, palette, panels, prepare, with_legend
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
    theme: Look = None,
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
    landscape = _Landscape(X, y, scale)
    title = _TITLES[scale] if _checked(optimizer) is None else f"{_TITLES[scale]}: {_described(optimizer)}"
    optimizer = optimizer or SGD(0.9 * landscape.best_rate)
    path = landscape.bowl.descend(np.zeros(2), optimizer, whole_number("steps", steps, 0))
    return landscape.draw(ax, theme, title, path, path)


def paths(
    X: Any,
    y: Any,
    optimizers: Any = None,
    *,
    batch_sizes: Any = None,
    scale: str | None = None,
    steps: int = 30,
    seed: int = 0,
    theme: Look = None,
    ax: Any = None,
) -> Any:
    """Plot the paths of several optimisers, or batch sizes, side by side on the contours of `cost_contours`.

    >>> tf.plot.paths(X, y, [tf.SGD(0.02), tf.Momentum(0.02), tf.Adam(0.2)])
    >>> tf.plot.paths(X, y, batch_sizes=[1, 16, None])

    optimizers:  one, a list, or a dict by name. By default plain descent, at a rate that single rows can bear.
    batch_sizes: how many rows each step sees, where None is all. `seed` shuffles them.
    """
    landscape, steps = _Landscape(X, y, scale), whole_number("steps", steps, 0)
    listed = list(optimizers) if isinstance(optimizers, list | tuple) else [optimizers]
    named = optimizers.items() if isinstance(optimizers, Mapping) else [(None, one) for one in listed]
    sizes = [
        None if one is None else whole_number("a batch size", one) for one in np.ravel(np.array(batch_sizes, object))
    ]
    titles, found, seed = [], [], whole_number("seed", seed, 0)
    for (name, optimizer), size in product(named, sizes):
        optimizer = _checked(optimizer) or SGD(float(f"{landscape.best_rate / 8:.2g}"))
        name = _described(optimizer) if name is None else literal(name)
        lines = [name] if optimizers is not None or batch_sizes is None else []
        if batch_sizes is not None:
            is_all = size is None or size >= len(landscape.bowl.y)
            lines.append("All rows a step" if is_all else "One row a step" if size == 1 else f"{size} rows a step")
        titles.append("\n".join(lines))
        found.append(landscape.bowl.descend(np.zeros(2), optimizer, steps, size, seed))
    axes = panels(ax, len(found), theme)
    for ax, title, path in zip(axes, titles, found, strict=True):
        landscape.draw(ax, theme, title, path, np.concatenate(found), is_square=len(found) > 2)
    return one_or_all(axes)


def _checked(optimizer: Any) -> Optimizer | None:
    if not isinstance(optimizer, Optimizer | None):
        raise ArgumentError(f"optimizer must be one such as tf.SGD(0.1), not {optimizer!r:.60}")
    return optimizer


def _described(optimizer: Any) -> str:
    rate = optimizer.learning_rate
    return f"{type(optimizer).__name__}, rate {number(rate) if isinstance(rate, int | float) else 'on a schedule'}"


class _Landscape:
    """The cost of a linear neuron over two of its parameters."""

    def __init__(self, X: Any, y: Any, scale: str | None) -> None:
        points = read_points(X)
        if (width := points.rows.shape[1]) > 2:
            raise DataError(
                f"X has {width} columns, and a page has room for the weights of one or two: pick them first"
            )
        targets = read_numbers(y, points)[:, 0]
        rows = points.rows if scale is None else Scaler(scale).fit(points.rows).transform(points.rows)
        self.bowl = Bowl(np.column_stack([rows, np.ones(len(rows))]), targets)
        if width == 2:
            self.bowl = Bowl(rows, targets - self.bowl.bottom()[2])
        self.bottom, self.curvature = self.bowl.bottom(), self.bowl.curvature()
        # The best rate is 2 / (least + greatest curvature), and those two add up to the trace.
        self.best_rate = 2 / (np.trace(self.curvature) or 1)
        names = [f"weight of {literal(name)}" for name in points.names or ()] or ["$w_1$", "$w_2$"]
        self.labels = names[0], names[1] if width == 2 else "$b$"

    def draw(
        self, ax: Axes | None, theme: Look, title: str, path: Array, in_view: Array, is_square: bool = False
    ) -> Axes:
        ax, bottom, cost = prepare(ax, theme, *self.labels, title), self.bottom, self.bowl.cost
        _draw_contours(ax, bottom, self.curvature, in_view, np.array([4, 4 if is_square else 3]))
        first, look = cost(path[0]), palette(ax)
        last, least = (0 if one < 1e-12 * first else one for one in map(cost, (path[-1], bottom)))  # mere rounding
        outcome = f"J = {number(last)}" if last <= first * (1 + 1e-9) else "the cost has grown"
        reach = 1e3 * (np.abs(bottom).max() or 1)  # far off the page: larger numbers would overflow the renderer
        seen = path[: 1 + np.argmax(np.r_[np.abs(path[:-1]).max(1) > reach, True])]
        ax.plot(
            *seen.T, "o-", color=look.mark, linewidth=1.3, markersize=3, label=f"after {len(path) - 1} steps, {outcome}"
        )
        ax.plot(
            *bottom, "+", color=look.ink, markersize=11, markeredgewidth=1.8, label=f"the minimum, J = {number(least)}"
        )
        return with_legend(ax, below=True)


def _draw_contours(ax: Axes, bottom: Array, curvature: Array, path: Array, shape: Array) -> None:
    """Both axes have one scale, or ellipses could pass for circles."""
    distance = np.linalg.norm(bottom) or 1
    halves = 1.15 * np.clip(np.abs(path - bottom).max(0), 0, 1.5 * distance)
    half = max(*halves / shape, distance / 5) * shape
    offsets = np.stack(np.meshgrid(*(np.linspace(-one, one, 241) for one in half)), -1)
    # The root of the cost above the minimum grows evenly along any ray, which spaces the contours evenly.
    heights = np.sqrt(np.abs(((offsets @ curvature) * offsets).sum(-1)))
    if heights.max():
        xs, ys = np.moveaxis(bottom + offsets, -1, 0)
        levels, fill = np.linspace(0, heights.max(), 13), palette(ax).theme["input"]
        shades = [palette(ax).faded(fill.fill or fill.stroke, strength) for strength in np.linspace(0.75, 0.05, 12)]
        ax.contourf(xs, ys, heights, levels, colors=shades)
        ax.contour(xs, ys, heights, levels[1:-1], colors=fill.stroke, linewidths=0.6)
    ax.set(xlim=bottom[0] + [-half[0], half[0]], ylim=bottom[1] + [-half[1], half[1]], aspect="equal")
