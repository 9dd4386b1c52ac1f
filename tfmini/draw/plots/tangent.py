"""Descent in one dimension: a cost against one weight, with the tangent and the steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.arguments import number, whole_number
from tfmini.autodiff import gradients
from tfmini.draw.plots.canvas import Look, one_or_all, palette, panels, prepare, with_legend
from tfmini.draw.plots.points import read_range
from tfmini.draw.text import number as shown
from tfmini.errors import ArgumentError
from tfmini.graph import Graph, Node, building_apart, is_node
from tfmini.runtime import Session

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curve = Callable[[float], Array]  # from a weight to its cost and slope


def descent(
    cost: Callable[[Node], Node],
    start: float,
    learning_rate: float | Iterable[float] = 0.1,
    *,
    steps: int = 6,
    between: tuple[float, float] | None = None,
    theme: Look = None,
    ax: Any = None,
) -> Any:
    """Plot a cost against one weight, the tangent at `start`, and the steps w ← w − α dJ/dw from there.

    >>> tf.plot.descent(lambda w: (w - 3) ** 2, start=-1, learning_rate=[0.1, 0.9])

    cost:          a function from the weight, a node, to the cost.
    learning_rate: α; or several, for plots side by side.
    between:       the lowest and highest weight to show. By default, the valley that the start lies in.
    """
    if not isinstance(start, int | float | np.number) or not np.isfinite(start):
        raise ArgumentError(f"start is the first weight, a number, not {start!r:.60}")
    rates = [number("learning_rate", one, positive=True) for one in np.ravel(np.array(learning_rate, object))]
    if not rates:
        raise ArgumentError("learning_rate is a number or several, not an empty list")
    curve, steps = _curve(cost), whole_number("steps", steps, 0)
    if not np.isfinite(curve(start)).all():
        raise ArgumentError(f"at the start, {start}, the cost or its slope is not a finite number")
    paths = [_path(curve, float(start), rate, steps) for rate in rates]
    weights = np.linspace(*(_span(curve, float(start), paths) if between is None else read_range(between)), 200)
    costs, axes = np.array([curve(w)[0] for w in weights]), panels(ax, len(rates), theme)
    for ax, rate, path in zip(axes, rates, paths, strict=True):
        prepare(ax, theme, "$w$", "$J$", f"Learning rate {shown(rate)}")
        _draw(ax, curve, weights, costs, path)
    return one_or_all(axes)


def _curve(cost: Callable[[Node], Node]) -> Curve:
    with building_apart(Graph()):
        w = ops.placeholder(np.float64, [], "w")
        if not callable(cost) or not is_node(J := cost(w)) or any(length != 1 for length in J.shape or ()):
            raise ArgumentError("cost is a function from the weight to one number, such as lambda w: (w - 3) ** 2")
        J = ops.reduce_sum(J)
        if (slope := gradients(J, [w])[0]) is None:
            raise ArgumentError("this cost has no gradient in the weight, so there is no way down")
    session = Session(w.graph, tier="interpreter")
    return lambda weight: np.array(session.run([J, slope], {w: weight}), float)


def _path(curve: Curve, start: float, rate: float, steps: int) -> Array:
    """Rows of (weight, cost), which end early if they fly off."""
    path, w = list[tuple[float, float]](), start
    while len(path) <= steps and abs(w) < 1e30 and np.isfinite(here := curve(w)).all():
        path.append((w, here[0]))
        w -= rate * here[1]
    return np.array(path)


def _span(curve: Curve, start: float, paths: list[Array]) -> tuple[float, float]:
    """From the start, across the valley to where the cost is as high again, and as much of the paths as is near."""
    height, slope = curve(start)
    reaches = start - (np.sign(slope) or 1) * max(1, abs(start)) * np.geomspace(1e-3, 20, 120)
    seen = np.concatenate([path[:, 0] for path in paths])
    far = next((w for w in reaches if not curve(w)[0] < height), None) if slope else None
    if far is None:
        far = start - (np.sign(slope) or 1) * max(1, min(np.ptp(seen), 20 * max(1, abs(start))))
    near = [start, far, *seen[abs(seen - (start + far) / 2) < abs(far - start)]]
    return min(near) - 0.12 * np.ptp(near), max(near) + 0.12 * np.ptp(near)


def _draw(ax: Axes, curve: Curve, weights: Array, costs: Array, path: Array) -> None:
    look, (start, height), (last, lowest) = palette(ax), path[0], path[-1]
    ax.plot(weights, costs, color=look.colour(0), linewidth=2.3)
    ax.set(xlim=weights[[0, -1]], ylim=ax.get_ylim())
    slope, along = curve(start)[1], np.ptp(weights) * np.array([-0.2, 0.2])
    ax.plot(
        start + along, height + slope * along, color=look.ink, linewidth=1.5, label=f"tangent: dJ/dw = {shown(slope)}"
    )
    is_seen = (weights[0] <= path[:, 0]) & (path[:, 0] <= weights[-1])
    outcome = f"after {len(path) - 1} steps, " + ("J has grown" if lowest > height else f"w = {shown(last)}")
    ax.plot(*path[is_seen].T, "o", color=look.mark, markersize=5, label=outcome)
    style = {"arrowstyle": "-|>", "color": look.mark, "linewidth": 1.2, "shrinkA": 2, "shrinkB": 2}
    for (here, there), is_shown in zip(pairwise(path), is_seen[:-1], strict=True):
        if is_shown and (length := abs(there[0] - here[0]) / np.ptp(weights)) > 0.025:
            arrow = ax.annotate(
                "", here + (there - here) / max(1, length), here, arrowprops=style, annotation_clip=False
            )
            arrow.arrow_patch.set_clip_box(ax.bbox)  # type: ignore[union-attr]
            arrow.set_in_layout(False)
    with_legend(ax, below=True)
