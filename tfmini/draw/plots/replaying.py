"""The replay of training: the weights, what they predict and the loss, side by side, for each recorded epoch."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview import neurons, shading
from tfmini.draw.neuronview.diagram import BIAS
from tfmini.draw.player import Frame, Player
from tfmini.draw.plots.canvas import INK, MARK, PAINTS, RULE, colour, library
from tfmini.draw.plots.fits import read_heights
from tfmini.draw.plots.learning import read_curves, spans_decades
from tfmini.draw.plots.panel import Panel
from tfmini.draw.plots.points import Points, read_labels, span
from tfmini.draw.plots.predicting import GraphPredictions
from tfmini.draw.plots.regions import THRESHOLDS, class_scores, leads, pale
from tfmini.draw.scene import Arrow, Bounds, Circle, Group, Item, Label, Scene, leaves
from tfmini.draw.svg import to_svg
from tfmini.draw.text import Name, number, typeset
from tfmini.draw.themes import WHITE
from tfmini.errors import ArgumentError, NotRecordedError
from tfmini.graph import Node
from tfmini.io.chain import Chain, as_chain, is_network

Parameters = Mapping[Node, Array]

_SIDE, _GAP = 230, 64  # of a panel, and between two
_GRID = 72  # points along each side of the plane
_MOST_DOTS = 600
_SHADES = 32  # of an edge: so few that frames share them


@dataclass
class Part:
    """A third of the page: what stays, and `at(epoch, parameters)`, the SVG of what moves."""

    at: Callable[[int, Parameters], str]
    items: list[Item]


def replay(net: Any, history: Any, X: Any, y: Any, *, columns: Any = None) -> Player:
    """Training as a film: the weights, the predictions and the loss, with a slider over the recorded epochs.

    >>> history = net.fit(X, y, record=40)
    >>> tf.plot.replay(net, history, X, y).save("training.html")

    It shows itself in Jupyter, and the saved page needs no network. The predictions are decision regions for two
    features and a curve for one. For more features, `columns` chooses two, as in `decision_regions`.
    """
    if not is_network(net) or not hasattr(history, "snapshots"):
        raise ArgumentError("replay takes a Network, the history that its fit returned, and then X and y")
    if not history.snapshots or not history.loss:
        raise NotRecordedError("this history kept no weights; replay the one from history = net.fit(X, y, record=40)")
    model, predict = as_chain(net), GraphPredictions(net)
    points = predict.read(X, columns)
    nodes = [layer.weights for layer in model.layers] + [layer.bias for layer in model.layers if layer.bias is not None]
    if [values.shape for part in history.snapshots[0] for values in part] != [node.shape for node in nodes]:
        raise ArgumentError("this history is that of a network with other sizes")
    recorded = {epoch: dict(zip(nodes, [*W, *b], strict=True)) for epoch, (W, b) in sorted(history.snapshots.items())}

    curves = read_curves(history, "loss")
    parts = [_weights(model, list(recorded.values()))]
    if points.rows.shape[1] == 1:
        parts.append(_curve(_beside(parts), predict, points, y, model.sizes[-1]))
    elif columns is not None or (points.rows.shape[1] == 2 and _has_regions(net, model)):
        parts.append(_regions(_beside(parts), predict, points, y, model))
    parts.append(_losses(_beside(parts), curves))

    title = f"Training a {'-'.join(map(str, model.sizes))} network"
    scene = Scene(title, "Its weights, predictions and loss at one epoch.", [i for part in parts for i in part.items])
    # The frame's opening and white page lie under what moves, and the rest over it.
    opening, page, rest = re.split("(<rect.*?>)", to_svg(scene, PAINTS).replace("\n", ""), maxsplit=1)
    frames = []
    for epoch, values in recorded.items():
        svg = "\n".join([opening + page, *(part.at(epoch, values) for part in parts), rest])
        frames.append(Frame(svg, _caption(epoch, curves, history)))
    return Player(frames, title, seconds=float(np.clip(8 / len(frames), 0.05, 0.5)))


def _has_regions(net: Any, model: Chain) -> bool:
    if model.sizes[-1] == 1:
        return model.layers[-1].activation in THRESHOLDS and model.classes is not None
    return not net.multilabel and (model.classes is not None or model.layers[-1].activation in ("softmax", "sigmoid"))


def _beside(parts: list[Part]) -> Bounds:
    left = Bounds.around(item.bounds for item in parts[-1].items).right + _GAP
    return Bounds(left, 0, left + _SIDE, _SIDE)


def _caption(epoch: int, curves: dict[str, Array], history: Any) -> str:
    if not epoch:
        return "Before training."
    losses = ", ".join(f"{part} loss {number(values[epoch - 1])}" for part, values in curves.items())
    kept = " Early stopping kept these weights." * (epoch == history.best_epoch)
    return f"Epoch {epoch} of {history.epochs}: {losses}.{kept}"


def _weights(model: Chain, recorded: list[Parameters]) -> Part:
    """The neuron view. One scale, that of the largest weight ever, serves all frames, so weights are seen to grow."""
    peaks = {node: np.abs([values[node] for values in recorded]).max(0) for node in recorded[0]}
    peak = Chain(model.output, model.session, peaks, feature_names=model.feature_names, classes=model.classes)
    scene = neurons(peak, weights="lines", style="layers").scene
    drawn = Group([item for item in scene.items if getattr(item, "name", "") != "legend"])
    _shrink(drawn, min(1, (_SIDE + 42) / drawn.bounds.height, 1.7 * _SIDE / drawn.bounds.width))
    drawn.move(-drawn.bounds.centre[0], _SIDE / 2 + 6 - drawn.bounds.centre[1])
    edges = [item for item in leaves(drawn.items) if isinstance(item, Arrow) and item.key]
    still = [item for item in leaves(drawn.items) if not (isinstance(item, Arrow) and item.key)]

    def weight(values: Parameters, edge: Any) -> float:
        source, target = edge.ends
        layer = model.layers[target.column - 1]
        assert layer.bias is not None
        row = values[layer.bias] if source.place == BIAS else values[layer.weights][source.place]
        return float(row[target.place])

    largest = shading.extent(weight(peaks, edge) for edge in edges)
    legend = shading.weight_legend(largest)
    legend.move(-legend.bounds.centre[0], _SIDE + 50)
    # An edge's place and its look are on separate lines, and the player stores each distinct line once.
    places = [f'<path d="M{a[0]:.1f} {a[1]:.1f}L{b[0]:.1f} {b[1]:.1f}"' for a, b in (edge.points for edge in edges)]
    looks = [
        f'stroke="{PAINTS[line.role].stroke}" stroke-width="{line.width:.2f}" opacity="{line.opacity:.2f}"/>'
        for line in (shading.weigh(Arrow([]), shade, _SHADES) for shade in range(-_SHADES, _SHADES + 1))
    ]

    def at(epoch: int, values: Parameters) -> str:
        shades = [round(_SHADES * (1 + weight(values, edge) / largest)) for edge in edges]
        return "\n".join(f"{place}\n{looks[shade]}" for place, shade in zip(places, shades, strict=True))

    return Part(at, [*still, legend, Label(0, -36, typeset("Weights", size=15, bold=True))])


def _shrink(group: Group, zoom: float) -> None:
    for item in leaves(group.items):
        if isinstance(item, Arrow):
            item.points = [(zoom * x, zoom * y) for x, y in item.points]
            continue
        item.x, item.y = zoom * item.x, zoom * item.y
        if isinstance(item, Circle):
            item.radius, item.line = zoom * item.radius, zoom * item.line
        if text := item.text:
            item.text = replace(text, size=zoom * text.size, width=zoom * text.width, height=zoom * text.height)


def _regions(bounds: Bounds, predict: GraphPredictions, points: Points, y: Any, model: Chain) -> Part:
    known = None if model.classes is None else model.classes.tolist()
    classes, codes = read_labels(y, points, known, max(2, model.sizes[-1]))
    panel, (xs, ys, rows) = Panel(bounds, *map(span, points.shown.T)), points.grid(_GRID)
    some, size = _some(len(codes))
    shown, codes = points.shown[some], codes[some]
    dots = [panel.dots(shown, WHITE, size + 1.2)]
    dots += [panel.dots(shown[codes == code], colour(code), size) for code in range(len(classes))]

    def at(epoch: int, values: Parameters) -> str:
        scores, areas = class_scores(predict(rows, values), model.layers[-1].activation), []
        for code, lead in enumerate(leads(scores).reshape(-1, _GRID, _GRID)):
            shapes = library("contourpy").contour_generator(xs, ys, lead, fill_type="OuterOffset").filled(0, np.inf)
            outlines = [ring for corners, cuts in zip(*shapes, strict=True) for ring in np.split(corners, cuts[1:-1])]
            areas.append(panel.area(outlines, pale(code), RULE))
        return "\n".join([*areas, "".join(dots).replace("\n", "")])

    key, dots_of_key = _key(bounds, classes)
    dots.append(dots_of_key)
    return Part(at, [*panel.axes("Decision regions", points.label(0), points.label(1)), *key])


def _curve(bounds: Bounds, predict: GraphPredictions, points: Points, y: Any, outputs: int) -> Part:
    targets = read_heights(predict, y, points, outputs)
    panel = Panel(bounds, span(points.rows, 0.03), span(targets, 0.2))
    xs, (some, size) = np.linspace(*panel.xs, 160), _some(len(targets))
    dots = "".join(panel.dots(np.c_[points.rows, column][some], INK, size) for column in targets.T).replace("\n", "")

    def at(epoch: int, values: Parameters) -> str:
        curves = predict(xs[:, None], values).T
        return "\n".join([dots, *(panel.line(xs, curve, colour(code + 1)) for code, curve in enumerate(curves))])

    return Part(at, panel.axes("Predictions", points.label(0), "$y$"))


def _losses(bounds: Bounds, curves: dict[str, Array]) -> Part:
    every = np.concatenate([*curves.values()])
    if log := spans_decades(every):
        curves = {part: np.log10(np.maximum(values, every[every > 0].min())) for part, values in curves.items()}
        every = np.concatenate([*curves.values()])
    low, high = span(every[np.isfinite(every)], 0.04)
    epochs = 1 + np.arange(len(curves["training"]))
    panel = Panel(bounds, (0, len(epochs)), (low if log else 0, high))
    key, dots = _key(bounds, list(curves))
    lines = "".join(panel.line(epochs, values, colour(code)) for code, values in enumerate(curves.values()))

    def at(epoch: int, values: Parameters) -> str:
        x = panel.place(epoch, 0)[0, 0]  # a veil lies over the epochs to come
        veil = f'<path fill="{WHITE}" opacity=".75" d="M{bounds.right + 1:.0f}-1V{_SIDE - 1}\nH{x + 0.5:.1f}V-1"/>'
        cursor = f'<path stroke="{MARK}" d="M{x:.1f} 0v{_SIDE}"/>'
        return (lines + dots).replace("\n", "") + f"{veil}{cursor}"

    return Part(at, [*panel.axes("Loss", "epoch", "", whole_x=True, log_y=log), *key])


def _some(count: int) -> tuple[Array, float]:
    """The rows to draw as dots, and the size of those."""
    return np.random.default_rng(0).permutation(count)[:_MOST_DOTS], float(np.clip(60 / count**0.5, 3, 7))


def _key(bounds: Bounds, names: list[Any]) -> tuple[list[Item], str]:
    """Under a panel, each name beside a dot of its colour: the words, and the SVG of the dots."""
    words, dots, x, y = list[Item](), "", bounds.left, bounds.bottom + 52
    for code, name in enumerate(names):
        text = typeset(Name(name), size=12, wrap=bounds.width)
        if x > bounds.left and x + 12 + text.width > bounds.right:
            x, y = bounds.left, y + 17
        words.append(Label(x + 12 + text.width / 2, y, text))
        dots += f'<circle cx="{x + 4:.0f}" cy="{y:.0f}" r="4" fill="{colour(code)}"/>'
        x += text.width + 26
    return words, dots
