"""Weights, kernels and feature maps as small images, side by side on one pair of Axes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import whole_number
from tfmini.draw.arguments import index
from tfmini.draw.plots.canvas import Look, literal, palette, prepare
from tfmini.draw.scene.raster import limits
from tfmini.draw.themes import Scale
from tfmini.draw.values.source import Source
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.layers.call import Call
from tfmini.runtime import Session

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMES = 20  # of features, down the side of a matrix


def weights(
    model: Any,
    layer: Any = None,
    *,
    shape: Sequence[int] | None = None,
    most: int = 64,
    session: Session | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Show the weights into each unit of a dense layer as an image, or each kernel of a convolution.

    >>> tf.plot.weights(net)

    model: a network, whose `layer` is by default the first with weights; or a variable with its `session`.
    shape: of the image that a dense layer reads. By default that before a Flatten, or a square of at least 4 × 4;
           if there is neither, or a few named features, the matrix is shown whole.
    most:  how many units or kernels to show.
    """
    source, features = Source(model, session, None, None), None
    if source.predictor or not source.outputs[0].is_variable:
        call = _call(source, layer, [call for call in source.calls if _weights_of(call)], "weights")
        node, name = _weights_of(call)[0], call.name
        if source.predictor and list(source.predictor.model.inputs) == [call.input]:
            features = source.predictor.feature_names
        before = call.input.graph.layer_calls.get(call.input)
        if shape is None and before and before.inputs and len(before.input.shape or ()) == 4:
            shape = before.input.shape[1:] if math.prod(before.input.shape[1:]) == node.shape[0] else None  # type: ignore[index]
    else:
        node, name = source.outputs[0], source.outputs[0].name
    (values,) = source.run([node])
    if values.ndim > 2:
        return _kernels(values, name, most, theme, ax)
    values = values.reshape(len(np.atleast_1d(values)), -1)
    side, features = math.isqrt(len(values)), features if len(values) <= _MOST_NAMES else None
    if shape is None and (features or side < 4 or side * side != len(values)):
        ax = prepare(ax, theme, "unit", "input", f"Weights of {literal(name)}")
        ax.locator_params(integer=True, min_n_ticks=1)
        if features and len(features) == len(values):
            ax.set_yticks(range(len(features)), map(literal, features))
        return show(ax, values, "signed", aspect="auto")
    shape = [whole_number("shape", one) for one in np.ravel((side, side) if shape is None else shape)]
    if len(shape) not in (2, 3) or math.prod(shape) != len(values):
        raise ArgumentError(
            f"shape is the [height, width] or [height, width, channels] of {len(values)} inputs, not {shape}"
        )
    return _kernels(values.reshape(*shape[:2], -1, values.shape[1]), name, most, theme, ax, "Weights into", "units")


def kernels(
    model: Any,
    layer: Any = None,
    *,
    most: int = 64,
    session: Session | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Show the kernels of a convolution, by default the first. Those that read three channels are in colour.

    With other numbers of channels, each kernel is a column, with a row for each channel.

    model: a network, or a variable with its `session`.
    layer: a name, a kind, a place in `layers`, or the layer itself.
    most:  how many kernels to show.
    """
    source = Source(model, session, None, None)
    if source.predictor:
        convolutions = [call for call in source.calls if any(len(one.shape or ()) > 2 for one in _weights_of(call))]
        model, layer = source.predictor, _call(source, layer, convolutions, "kernels").name
    return weights(model, layer, most=most, session=session, theme=theme, ax=ax)


def feature_maps(
    model: Any,
    inputs: Any = None,
    layer: Any = None,
    *,
    observation: int = 0,
    most: int = 64,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Show each channel of a layer's output for one image, all on one scale.

    >>> tf.plot.feature_maps(net, images[0], "conv2d_1")

    model:  a network, or a node with its `session` and `feed_dict`.
    inputs: one image; or several, of which `observation` is shown.
    layer:  a name, a kind, a place in `layers`, or the layer itself. By default the first that gives images.
    most:   how many maps to show.
    """
    source = Source(model, session, feed_dict, inputs)
    node, name = source.outputs[0], source.outputs[0].name
    if source.predictor or layer is not None:
        giving = [call for call in source.calls if len(call.output.shape or ()) == 4]
        call = _call(source, layer, sorted(giving, key=lambda call: not call.parameters), "feature maps")
        node, name = call.output, call.name
    source.keep_one(observation)
    (values,) = source.run([node])
    if values.ndim != 4:
        raise ArgumentError(f"{name} gives {list(values.shape)}, and feature maps are [n, height, width, channels]")
    maps = np.moveaxis(values[0 if source.predictor else index("observation", observation, len(values))], -1, 0)
    shown = maps[: whole_number("most", most)]
    title = f"{_some(len(shown), len(maps))} feature maps of {literal(name)}, {maps.shape[1]} × {maps.shape[2]}"
    return _mosaic(prepare(ax, theme, "", "", title), shown, "signed" if (shown < 0).any() else "grey")


def show(ax: Axes, values: Array, scale: Scale, ends: tuple[float, float] | None = None, **options: Any) -> Axes:
    """An image with sharp pixels, and a bar that says what its colours mean."""
    look, (low, high) = palette(ax), ends or limits(values, scale)
    picture = ax.imshow(values, look.colour_map(scale), vmin=low, vmax=high, interpolation="nearest", **options)
    tallness = 1 if options.get("aspect") == "auto" else values.shape[0] / values.shape[1]
    bar = ax.figure.colorbar(picture, ax=ax, shrink=float(np.clip(1.2 * tallness, 0.4, 0.75)))
    bar.outline.set_edgecolor(look.rule)
    bar.ax.tick_params(color=look.rule, labelcolor=look.ink, labelfontfamily=look.family.get("fontfamily"))
    bar.ax.yaxis.offsetText.set_color(look.ink)
    return ax


def _weights_of(call: Call) -> list[Node]:
    return [node for key, node in call.parameters.items() if call.layer.parameters[key].is_weight]


def _call(source: Source, layer: Any, suitable: list[Call], what: str) -> Call:
    call = source.call(layer) if layer is not None else suitable[0] if suitable else None
    if call is None or call not in suitable:
        others = f"; these have: {', '.join(one.name for one in suitable)}" * bool(suitable)
        raise ArgumentError(f"{call.name if call else 'this model'} has no {what}{others}")
    return call


def _some(shown: int, count: int) -> str:
    return f"{shown} of {count}" if shown < count else str(count)


def _kernels(
    values: Array, name: str, most: int, theme: Look, ax: Axes | None, opening: str = "", what: str = "kernels"
) -> Axes:
    """`values` are [height, width, channels, kernels], or without the height."""
    values = np.moveaxis(values[None] if values.ndim == 3 else values, -1, 0)
    count, depth = len(values), values.shape[-1]
    values = values[: min(whole_number("most", most), count if depth in (1, 3) else 16), ..., :8]
    title = f"{opening} {_some(len(values), count)} {what} of {literal(name)}".strip()
    if depth in (1, 3):
        return _mosaic(prepare(ax, theme, "", "", title), values[..., 0] if depth == 1 else values, "signed")
    ax = prepare(ax, theme, what, f"{_some(values.shape[-1], depth)} channels", title)
    return _mosaic(ax, np.moveaxis(values, -1, 0).reshape(-1, *values.shape[1:3]), "signed", len(values))


def _mosaic(ax: Axes, tiles: Array, scale: Scale, columns: int = 0) -> Axes:
    """Tiles are [count, height, width], or [count, height, width, 3] for colours, in which 0 is mid-grey."""
    count, height, width = tiles.shape[:3]
    if not columns:  # as large as can be, in a space half as wide again as it is high
        columns = min(range(1, count + 1), key=lambda n: max(n * width / 1.5, -(-count // n) * height))
    gap, ends = 1 + max(height, width) // 20, limits(tiles, scale)
    sheet = np.full(
        (-(-count // columns) * (height + gap) - gap, columns * (width + gap) - gap, *tiles.shape[3:]), np.nan
    )
    for at, tile in enumerate(tiles):
        top, left = at // columns * (height + gap), at % columns * (width + gap)
        sheet[top : top + height, left : left + width] = tile
        xs, ys = np.array([[0, width, width, 0], [0, 0, height, height]]) - 0.5
        ax.fill(left + xs, top + ys, fill=False, edgecolor=palette(ax).rule, linewidth=0.6, clip_on=False)
    if tiles.ndim == 4:
        colours = np.nan_to_num(0.5 + 0.5 * sheet / ends[1]).clip(0, 1)
        ax.imshow(np.dstack([colours, ~np.isnan(sheet[..., 0])]), interpolation="nearest")
    else:
        show(ax, sheet, scale, ends)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax
