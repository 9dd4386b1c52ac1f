"""Activations and gradients layer by layer, where a poor start or a vanishing gradient shows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini import autodiff, ops
from tfmini.draw.plots.canvas import Look, literal, next_colour, one_or_all, palette, panels, prepare, with_legend
from tfmini.draw.text import number
from tfmini.draw.values.costs import network_of
from tfmini.draw.values.source import Source
from tfmini.errors import ArgumentError
from tfmini.graph import Graph, Node, building, building_apart, is_node, topological_order
from tfmini.layers.call import Call, steps_to
from tfmini.layers.masks import mask_of
from tfmini.runtime import Session
from tfmini.train.fitting.feeding import fed_inputs
from tfmini.train.fitting.task import task_of
from tfmini.train.predictor import Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _BINS = 500, 41
_LABEL_WIDTH = 28  # points, for a standard deviation


def activations(
    model: Any,
    X: Any = None,
    *,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    theme: Look = None,
    ax: Any = None,
) -> Any:
    """Plot an upright histogram of each hidden layer's activations, with their standard deviation above it.

    >>> tf.plot.activations({"small weights": one, "Glorot": another}, X)

    model: a network, or an output node with its `session`; or a dict of these by name, for plots side by side.
    A network runs as in a step of training, on at most 500 of the rows. Masked steps are left out.
    """
    models = _by_name(model)
    measured = [_activations(Source(one, session, feed_dict, X)) for one in models.values()]
    axes = panels(ax, len(models), theme)
    for ax, name, layers in zip(axes, models, measured, strict=True):
        prepare(ax, theme, "hidden layer", "activation", name and literal(name))
        _histograms(ax, layers)
    return one_or_all(axes)


def gradients(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    loss: Any = None,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    theme: Look = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the size of the loss's gradient for each layer's weights, as a root mean square, on a logarithmic scale.

    >>> tf.plot.gradients({"sigmoid": one, "relu": another}, X, y)

    model: a Network, or a loss node with its `session`; or a dict of these by name.
    A network runs as in a step of training, on at most 500 of the rows, with the loss of its last `fit` or `loss`.
    """
    measured = {
        name: _of_loss(Source(one, session, feed_dict, X)) if is_node(one) else _of_network(one, X, y, loss)
        for name, one in _by_name(model).items()
    }
    ax = prepare(ax, theme, "layer, from the input", r"size of $\partial J / \partial W$")
    for name, layers in measured.items():
        sizes = np.array([np.sqrt(np.mean(np.square(one, dtype=float))) for one in layers])
        if not len(sizes):
            raise ArgumentError("this model has no weights for the loss to have a gradient in")
        is_shown = np.isfinite(sizes) & (sizes > 0)  # a logarithmic scale has no place for the others
        note = (
            f"first ÷ last = {number(sizes[0] / sizes[-1], 2)}" if is_shown.all() else f"{(~is_shown).sum()} at 0 or ∞"
        )
        label = note if name is None else f"{literal(name)}: {note}"
        places = 1 + np.arange(len(sizes))
        ax.plot(places, np.where(is_shown, sizes, np.nan), "o-", color=next_colour(ax), linewidth=2, label=label)
    ax.set_yscale("log")
    low, high = ax.get_ylim()
    ax.set_ylim(low / (spare := max(1, 100 * low / high) ** 0.5), high * spare)  # so that level looks level
    _number_layers(ax, max(map(len, measured.values())))
    return with_legend(ax, below=len(measured) > 1)


def _by_name(model: Any) -> Mapping[Any, Any]:
    if isinstance(model, Mapping) and not model:
        raise ArgumentError("there is no model to plot in an empty dict")
    return model if isinstance(model, Mapping) else {None: model}


def _in_training(net: Predictor, outputs: Sequence[Node], wanted: list[Node], feeds: dict[Node, Array]) -> list[Array]:
    """Values in a graph of their own, with the network's weights, which thus stay as they are."""
    graph = outputs[0].graph
    session, rows = Session(graph, tier="interpreter"), len(next(iter(feeds.values())))
    session.restore(
        {one.variable(graph): v for one, v in zip(net.model.parameters, net.model.get_values(), strict=True)}
    )
    some = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    return session.run(wanted, {node: values[some] for node, values in feeds.items()})


def _activations(source: Source) -> list[Array]:
    if not (net := source.predictor):
        hidden = [node for node in topological_order(source.outputs) if node.op.activation]
        layers = source.run(_without_padding([node for node in hidden if node not in source.outputs] or hidden))
    elif not source.feeds:
        raise ArgumentError("activations need rows to run the network on: give X")
    else:
        with building_apart(Graph(net.graph.seed)):
            feeds = {ops.placeholder(x.dtype, x.shape): source.feeds[x] for x in net.model.inputs}
            outputs = net.model.apply(list(feeds), True)
        calls = [step for step in steps_to(outputs) if isinstance(step, Call)]
        active = [call for call in calls if getattr(call.layer, "activation", None) not in (None, "linear")]
        hidden = [call.output for call in active if call.output not in outputs]
        hidden = hidden or [call.output for call in calls if call.parameters]
        layers = _in_training(net, outputs, _without_padding(hidden), feeds)
    if not layers:
        raise ArgumentError("this model has no layer with an activation or with weights")
    return layers


def _without_padding(nodes: list[Node]) -> list[Node]:
    kept = []
    for node in nodes:
        with building(graph=node.graph, listed=False):
            kept.append(node if (mask := mask_of(node)) is None else ops.boolean_mask(node, mask))
    return kept


def _of_network(model: Any, X: Any, y: Any, loss: Any) -> list[Array]:
    if not (net := network_of(model)) or X is None or y is None:
        raise ArgumentError("give a Network with X and y, or a loss node; tf.Network.from_model reads other models")
    task = task_of(net, loss, None, net.progress).reading(net, X, y, None, scale=net.scale)
    scorings, weights = task.scorings(net, []), dict[Any, Node]()
    with building_apart(graph := Graph(net.graph.seed)):
        fed, inputs = fed_inputs(net.model, task.feedings)
        outputs, targets = net.model.apply(inputs, True), [one.placeholder() for one in scorings]
        ends = zip(scorings, targets, outputs, strict=True)
        cost = reduce(ops.add, [one.nodes(target, end, one.head.logits(end), weights)[0] for one, target, end in ends])
        layers = [[one for one in layer.parameters.values() if one.is_weight] for layer in net.layers]
        variables = [one.variable(graph) for layer in layers for one in layer]
        found = zip(variables, autodiff.gradients(cost, variables), strict=True)
        slopes = [ops.zeros_like(variable) if slope is None else slope for variable, slope in found]
    feeds = dict(zip([*fed, *targets], [*task.examples.inputs, *task.examples.y], strict=True))
    feeds |= {node: task.examples.weights[key].astype(node.dtype) for key, node in weights.items()}
    values = iter(_in_training(net, outputs, slopes, feeds))
    return [np.concatenate([next(values).ravel() for _ in layer]) for layer in layers if layer]


def _of_loss(source: Source) -> list[Array]:
    loss = source.outputs[0]
    variables = [node for node in topological_order([loss]) if node.is_variable and node.dtype.kind == "f"]
    weights = [node for node in variables if len(node.shape or ()) > 1] or variables
    made = {name: at for at, name in enumerate(loss.graph.nodes)}
    slopes = autodiff.gradients(loss, sorted(weights, key=lambda node: made[node.name]))
    return source.run([slope for slope in slopes if slope is not None])


def _histograms(ax: Axes, layers: list[Array]) -> None:
    """Each is as wide as can be at its fullest, and all share one scale of values."""
    look, finite = palette(ax), [np.asarray(one, float)[np.isfinite(one)] for one in layers]
    ends = np.array([np.quantile(one, [0.002, 0.998]) for one in finite if one.size] or [np.arange(2)])
    edges = np.histogram_bin_edges(ends, _BINS)
    for place, values in enumerate(finite, 1):
        counts, _ = np.histogram(values.clip(edges[0], edges[-1]), edges)
        widths = 0.9 * counts / max(1, counts.max())
        ax.barh(edges[:-1], widths, np.diff(edges), place - widths / 2, align="edge", color=look.colour(1), linewidth=0)
    ax.use_sticky_edges = False
    ax.set_xlim(0.4, len(layers) + 0.6)
    _number_layers(ax, len(layers))
    points = ax.get_position().width * ax.figure.bbox.width * 72 / ax.figure.dpi
    shown = np.arange(0, len(layers), math.ceil(len(layers) / max(6, points // _LABEL_WIDTH)))
    above = ax.secondary_xaxis("top")
    above.set_ticks(shown + 1, [number(finite[at].std(), 2) if finite[at].size else "∞" for at in shown], **look.words)
    above.tick_params(length=0, labelsize="small")
    above.set_xlabel("standard deviation", size="small", **look.words)
    above.spines["top"].set_visible(False)


def _number_layers(ax: Axes, count: int) -> None:
    ax.set_xticks(range(1, count + 1, -(-count // 12)))
