"""The replay of training: the weights, what they predict and the loss, side by side, for each recorded epoch."""

import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.neuronview import neurons, shading
from tfmini.draw.player import Frame, Player
from tfmini.draw.plots.canvas import Look, Palette, library
from tfmini.draw.plots.fits import read_heights
from tfmini.draw.plots.learning import spans_decades
from tfmini.draw.plots.panel import Panel, filled, stroked
from tfmini.draw.plots.points import Points, read_labels, span
from tfmini.draw.plots.predicting import GraphPredictions
from tfmini.draw.plots.regions import THRESHOLDS, class_scores, leads
from tfmini.draw.scene import Arrow, Bounds, Circle, Group, Item, Label, Polygon, Scene, leaves
from tfmini.draw.text import Name, counted, number, typeset
from tfmini.draw.themes import Theme, theme_named
from tfmini.draw.values.arithmetic import largest
from tfmini.draw.writers.svg import to_svg
from tfmini.errors import ArgumentError, NotRecordedError
from tfmini.io.chain import Chain, as_chain
from tfmini.network import Network
from tfmini.runtime import Session
from tfmini.train.history import History

_SIDE, _GAP = 230, 64  # of a panel, and between two
_GRID = 72  # points along each side of the plane
_MOST_DOTS, _SMALLEST_TEXT = 600, 12
_SHADES = 32  # of an edge: so few that frames share them


@dataclass(eq=False)
class Snapshot:
    """The network at the end of an epoch. `gaps` holds each layer's weights, with its biases as the last row."""

    epoch: int
    gaps: list[Array]
    loss: float
    outputs: Array  # for the rows that the middle of the page asks for


@dataclass
class _Third:
    """A third of the page: what stays, and `at(snapshot, palette)`, the SVG of what moves."""

    at: Callable[[Snapshot, Palette], str]
    items: list[Item]


def replay(model: Network, history: History, X: Any, y: Any, *, columns: Any = None, theme: Look = None) -> Player:
    """Training as a film: the weights, the predictions and the loss, with a slider over the recorded epochs.

    >>> history = net.fit(X, y, record=40)
    >>> tf.plot.replay(net, history, X, y).save("training.html")

    model:   a Network of dense layers.
    history: what its `fit` returned, with `record=`.
    X, y:    the rows to show. The predictions are decision regions for two features, and a curve for one.
    columns: of more features, the two to show, as in `decision_regions`.

    It shows itself in Jupyter, and the saved page needs no network.
    The training loss is what `evaluate(X, y)` gives for the weights shown. After early stopping, the film ends by
    going back to the weights that were kept.
    """
    if not isinstance(model, Network) or not isinstance(history, History):
        raise ArgumentError("replay takes a Network, the history that its fit returned, and then X and y")
    chain, predict = as_chain(model), GraphPredictions(model)
    if not history.snapshots:
        raise NotRecordedError("this history kept no weights; replay the one from history = net.fit(X, y, record=40)")
    points = predict.read(X, columns)
    is_curve = points.rows.shape[1] == 1
    is_map = not is_curve and (columns is not None or (points.rows.shape[1] == 2 and _has_regions(predict, chain)))
    rows = _along(points)[:, None] if is_curve else points.grid(_GRID)[2] if is_map else None
    snapshots = _snapshots(model, history, X, y, rows)

    scale, start = _scale(snapshots), _start(model, history)
    parts = [_weights(model, scale)]
    if rows is not None:
        parts.append((_curve if is_curve else _regions)(_beside(parts), predict, points, y, chain.sizes[-1]))
    parts.append(_losses(_beside(parts), snapshots, history))

    title = f"Training a {'-'.join(map(str, chain.sizes))} network"
    whole, *thirds = (_painter(title, some) for some in [parts, *([part] for part in parts)])
    kept = [one for one in snapshots[:-1] if one.epoch == history.best_epoch]
    frames = [
        Frame(
            partial(whole, one),
            _caption(one, history, start, scale),
            parts=tuple(Frame(partial(third, one)) for third in thirds),
        )
        for one in [*snapshots, *kept]
    ]
    return Player(frames, title, seconds=float(np.clip(8 / len(frames), 0.05, 0.5)), theme=theme_named(theme))


def _painter(title: str, parts: list[_Third]) -> Callable[[Snapshot, Theme], str]:
    """A function that gives the SVG of these parts side by side."""
    scene = Scene(title, "The network at one epoch.", [item for part in parts for item in part.items])

    @cache
    def still(theme: Theme) -> list[str]:
        return re.split("(<rect.*?>)", to_svg(scene, theme).replace("\n", ""), maxsplit=1)

    def paint(snapshot: Snapshot, theme: Theme) -> str:
        opening, page, rest = still(theme)  # the page lies under what moves, and the rest over it
        return "\n".join([opening + page, *(part.at(snapshot, Palette(theme)) for part in parts), rest])

    return paint


def _snapshots(net: Network, history: History, X: Any, y: Any, rows: Array | None) -> list[Snapshot]:
    """Each recorded epoch, measured on a copy of the network. `history.loss` is a mean over weights that moved."""
    copy, snapshots = deepcopy(net), []
    for epoch, (weights, biases) in sorted(history.snapshots.items()):
        if [W.shape for W in weights] != [W.shape for W in net.weights]:
            raise ArgumentError("this history is that of a network with other sizes")
        copy.weights, copy.biases = weights, biases
        chain = as_chain(copy)
        layers: Any = zip(chain.weights, chain.biases, strict=True)  # layers may share weights, or have no biases
        gaps = [np.vstack([W, np.zeros(W.shape[1]) if b is None else b]) for W, b in layers]
        outputs = np.empty(0) if rows is None else copy.predict(rows)
        snapshots.append(Snapshot(epoch, gaps, copy.evaluate(X, y, metrics=[])["loss"], outputs))
    return snapshots


def _has_regions(predict: GraphPredictions, chain: Chain) -> bool:
    if chain.sizes[-1] == 1:
        return predict.activation in THRESHOLDS and predict.classes is not None
    gives_classes = predict.classes is not None or predict.activation in ("softmax", "sigmoid")
    return gives_classes and not predict.outgoing.multilabel


def _along(points: Points) -> Array:
    return np.linspace(*span(points.rows, 0.03), 160)


def _beside(parts: list[_Third]) -> Bounds:
    left = Bounds.around(item.bounds for item in parts[-1].items).right + _GAP
    return Bounds(left, 0, left + _SIDE, _SIDE)


def _scale(snapshots: list[Snapshot]) -> float:
    """One scale serves all frames, so that weights are seen to grow. Those of a run that has blown up are past it."""
    sound = [one for one in snapshots if one.loss <= 100 * snapshots[0].loss] or snapshots[:1]
    return largest(gap for one in sound for gap in one.gaps) or 1


def _start(net: Network, history: History) -> str:
    """What to call epoch 0. Weights that were imported or set by hand may have been trained elsewhere."""
    if earlier := history.epochs_before:
        return f"After {counted(earlier, 'earlier epoch')}"
    weights, _ = history.snapshots[min(history.snapshots)]
    drawn = Session(net.graph, tier="interpreter").run(net.parameters)
    return "Before training" if any(np.array_equal(weights[0], one) for one in drawn) else "Before this fit"


def _caption(snapshot: Snapshot, history: History, start: str, scale: float) -> str:
    epoch, earlier, losses = snapshot.epoch, history.epochs_before, f"training loss {number(snapshot.loss)}"
    if not epoch:
        return f"{start}: {losses}."
    if "val_loss" in history.series and not np.isnan(history.val_loss[epoch - 1]):
        losses += f", validation loss {number(history.val_loss[epoch - 1])}"
    kept = " Early stopping kept these weights." * (epoch == history.best_epoch)
    past = f" The weights reach {number(reach)}, past the scale." if (reach := largest(snapshot.gaps)) > scale else ""
    return f"Epoch {epoch} of {history.epochs}{f', after {earlier} earlier' * bool(earlier)}: {losses}.{kept}{past}"


def _weights(net: Network, scale: float) -> _Third:
    """The neuron view, in which a weight of `scale` or more gets the widest line."""
    scene = neurons(net, weights="lines", style="layers").scene
    drawn = Group(
        [item for item in scene.items if getattr(item, "name", "") != "legend" and not isinstance(item, Label)]
    )
    _shrink(drawn, min(1, (_SIDE + 42) / drawn.bounds.height, 1.7 * _SIDE / drawn.bounds.width))
    drawn.move(-drawn.bounds.centre[0], _SIDE / 2 + 6 - drawn.bounds.centre[1])
    edges = [item for item in leaves(drawn.items) if isinstance(item, Arrow) and item.key]
    still = [item for item in leaves(drawn.items) if not (isinstance(item, Arrow) and item.key)]

    def weight(snapshot: Snapshot, edge: Any) -> float:
        source, target = edge.ends
        return float(snapshot.gaps[source.column][source.place, target.place])  # the place of a +1 node is −1

    legend = shading.weight_legend(scale)
    legend.move(-legend.bounds.centre[0], _SIDE + 50)
    # An edge's place and its look are on separate lines, and the player stores each distinct line once.
    places = [f'<path d="M{a[0]:.1f} {a[1]:.1f}L{b[0]:.1f} {b[1]:.1f}"' for a, b in (edge.points for edge in edges)]
    lines = [shading.weigh(Arrow([]), shade, _SHADES) for shade in range(-_SHADES, _SHADES + 1)]

    @cache
    def looks(theme: Theme) -> list[str]:
        style = 'stroke="{0}" stroke-width="{1.width:.2f}" opacity="{1.opacity:.2f}"/>'
        return [style.format(theme[line.role].stroke, line) for line in lines]

    def at(snapshot: Snapshot, look: Palette) -> str:
        fractions = np.nan_to_num([weight(snapshot, edge) / scale for edge in edges]).clip(-1, 1)
        shades = np.rint(_SHADES * (1 + fractions)).astype(int)
        return "\n".join(f"{place}\n{looks(look.theme)[shade]}" for place, shade in zip(places, shades, strict=True))

    return _Third(at, [*still, legend, Label(0, -36, typeset("Weights", size=15, bold=True))])


def _shrink(group: Group, zoom: float) -> None:
    for item in leaves(group.items):
        if isinstance(item, Arrow | Polygon):
            item.points = [(zoom * x, zoom * y) for x, y in item.points]
            continue
        item.x, item.y = zoom * item.x, zoom * item.y
        if isinstance(item, Circle):
            item.radius, item.line = zoom * item.radius, zoom * item.line
            if text := item.text:  # it shrinks only while it can be read, and goes if it then does not fit
                less = max(zoom, _SMALLEST_TEXT / text.size)
                text = replace(text, size=less * text.size, width=less * text.width, height=less * text.height)
                item.text = text if max(text.width, text.height) < 2 * item.radius else None


def _regions(bounds: Bounds, predict: GraphPredictions, points: Points, y: Any, outputs: int) -> _Third:
    classes, codes = read_labels(y, points, predict.classes, max(2, outputs))
    panel, (xs, ys, _) = Panel(bounds, *map(span, points.shown.T)), points.grid(_GRID)
    some, size = _some(len(codes))
    shown, codes = points.shown[some], codes[some]
    rims, *dots = map(panel.dots, [shown, *(shown[codes == code] for code in range(len(classes)))])
    key, dots_of_key = _key(bounds, classes)

    @cache
    def borders(snapshot: Snapshot) -> list[str]:
        found = []
        for lead in leads(class_scores(snapshot.outputs, predict.activation)).reshape(-1, _GRID, _GRID):
            shapes = library("contourpy").contour_generator(xs, ys, lead, fill_type="OuterOffset").filled(0, np.inf)
            found.append(
                panel.area(
                    [ring for corners, cuts in zip(*shapes, strict=True) for ring in np.split(corners, cuts[1:-1])]
                )
            )
        return found

    def at(snapshot: Snapshot, look: Palette) -> str:
        areas = [filled(steps, look.pale(code), look.rule) for code, steps in enumerate(borders(snapshot))]
        points = [stroked(steps, look.colour(code), size) for code, steps in enumerate(dots)]
        over = "".join([stroked(rims, look.page, size + 1.2), *points, dots_of_key(look)])
        return "\n".join([*areas, over.replace("\n", "")])

    held = " (other features at their means)" * (points.rows.shape[1] > 2)
    return _Third(at, [*panel.axes("Decision regions", points.label(0) + held, points.label(1)), *key])


def _curve(bounds: Bounds, predict: GraphPredictions, points: Points, y: Any, outputs: int) -> _Third:
    targets = read_heights(predict, y, points, outputs)
    panel = Panel(bounds, span(points.rows, 0.03), span(targets, 0.2))
    xs, (some, size) = _along(points), _some(len(targets))
    dots = "".join(panel.dots(np.c_[points.rows, column][some]) for column in targets.T)

    def at(snapshot: Snapshot, look: Palette) -> str:
        curves = [stroked(panel.line(xs, curve), look.colour(code)) for code, curve in enumerate(snapshot.outputs.T, 1)]
        return "\n".join([stroked(dots, look.ink, size), *curves])

    return _Third(at, panel.axes("Predictions", points.label(0), "$y$"))


def _losses(bounds: Bounds, snapshots: list[Snapshot], history: History) -> _Third:
    curves = {"training": np.array([(one.epoch, one.loss) for one in snapshots]).T}
    if history.series.get("val_loss"):
        curves["validation"] = np.array([*enumerate(history.val_loss, 1)]).T
    every = np.concatenate([losses for _, losses in curves.values()])
    if log := spans_decades(every):
        for _, losses in curves.values():
            losses[:] = np.log10(np.maximum(losses, every[every > 0].min()))
        every = np.concatenate([losses for _, losses in curves.values()])
    low, high = span(every[finite], 0.04) if (finite := np.isfinite(every)).any() else (0, 1)
    panel = Panel(bounds, (0, max(1, history.epochs)), (low if log or (every < 0).any() else 0, high))
    key, dots = _key(bounds, list(curves))
    lines = [panel.line(epochs, losses) for epochs, losses in curves.values()]

    def at(snapshot: Snapshot, look: Palette) -> str:
        x = panel.place(snapshot.epoch, 0)[0, 0]  # a veil lies over the epochs to come
        veil = f'<path fill="{look.page}" opacity=".75" d="M{bounds.right + 1:.0f}-1V{_SIDE - 1}\nH{x + 0.5:.1f}V-1"/>'
        cursor = f'<path stroke="{look.mark}" d="M{x:.1f} 0v{_SIDE}"/>'
        painted = "".join(stroked(steps, look.colour(code)) for code, steps in enumerate(lines))
        return (painted + dots(look)).replace("\n", "") + f"{veil}{cursor}"

    return _Third(at, [*panel.axes("Loss", "epoch", "", whole_x=True, log_y=log), *key])


def _some(count: int) -> tuple[Array, float]:
    """The rows to draw as dots, and the size of those."""
    return np.random.default_rng(0).permutation(count)[:_MOST_DOTS], float(np.clip(60 / count**0.5, 3, 7))


def _key(bounds: Bounds, names: list[Any]) -> tuple[list[Item], Callable[[Palette], str]]:
    """Under a panel, each name beside a dot of its colour: the words, and the SVG of the dots."""
    words, dots, x, y = list[Item](), [], bounds.left, bounds.bottom + 52
    for name in names:
        text = typeset(Name(name), size=12, wrap=bounds.width)
        if x > bounds.left and x + 12 + text.width > bounds.right:
            x, y = bounds.left, y + 17
        words.append(Label(x + 12 + text.width / 2, y, text))
        dots.append(f'<circle cx="{x + 4:.0f}" cy="{y:.0f}" r="4"')
        x += text.width + 26
    return words, lambda look: "".join(f'{dot} fill="{look.colour(code)}"/>' for code, dot in enumerate(dots))
