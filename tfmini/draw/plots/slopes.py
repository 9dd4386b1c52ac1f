"""An activation and its slope."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tfmini import ops
from tfmini.arguments import number
from tfmini.autodiff import gradients
from tfmini.draw.plots.canvas import Look, literal, next_colour, palette, prepare, with_legend
from tfmini.errors import ArgumentError
from tfmini.graph import Graph, Node, as_node, building_apart, is_node
from tfmini.runtime import Session

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def activation(
    function: str | Callable[..., Node] = "sigmoid", *, reach: float = 6, theme: Look = None, ax: Axes | None = None
) -> Axes:
    """Plot an activation from z = −reach to reach, and dashed, its slope as `tf.gradients` gives it.

    >>> ax = tf.plot.activation("tanh")
    >>> tf.plot.activation(lambda z: z * tf.sigmoid(z), ax=ax)

    function: a name such as "sigmoid", "tanh" or "relu"; an op; or a function from a node to a node.
    """
    if isinstance(function, np.ufunc):
        raise ArgumentError(f"np.{function.__name__} has no gradient; use one of tfmini's ops, such as tf.tanh")
    zs = number("reach", reach, positive=True) * np.arange(-400, 401) / 400
    with building_apart(Graph()):
        z = ops.placeholder(np.float32, [None], "z")
        if not is_node(a := ops.activation(z, function)):
            raise ArgumentError(f"the function must make a node out of tfmini's ops, but it gave {a!r:.60}")
        a = as_node(a)
        slope = gradients(a, [z])[0]
        fetches = [a, ops.zeros_like(z) if slope is None else slope]
    session = Session(z.graph, tier="interpreter")
    values, slopes = (np.asarray(result, float) for result in session.run(fetches, {z: zs}))
    name = function if isinstance(function, str) else getattr(function, "name", getattr(function, "__name__", "f"))
    name = "f" if name == "<lambda>" else literal(name)
    if values.shape != zs.shape or not np.allclose(session.run(a, {z: zs[-9:]}), values[-9:], 1e-4, equal_nan=True):
        raise ArgumentError(f"{name} mixes its inputs, so it has no curve; plot a function of one number, such as tanh")

    slopes[np.isnan(values)] = np.nan  # where there is no function, there is no slope
    ax = prepare(ax, theme, "$z$", "")
    shade = next_colour(ax)
    ax.axhline(0, color=palette(ax).rule, linewidth=0.6, zorder=1)
    ax.axvline(0, color=palette(ax).rule, linewidth=0.6, zorder=1)
    ax.plot(zs, values, color=shade, linewidth=2.3, label=f"{name}(z)")
    ax.plot(zs, slopes, color=shade, linewidth=1.6, linestyle="--", label=f"slope of {name}")
    ax.margins(x=0)
    return with_legend(ax)
