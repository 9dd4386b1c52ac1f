"""The graphs that train and score a network. They stand apart from its own, which stays as the lecture draws it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops, train
from tfmini.errors import ArgumentError
from tfmini.formula import built_by
from tfmini.graph import Graph, Node, Variable, name_scope, topological_order
from tfmini.layers.dropout import dropout as drop
from tfmini.runtime import Session
from tfmini.train.settings import Metric

if TYPE_CHECKING:
    from tfmini.network.network import Network
    from tfmini.train.data import Examples

LOSSES: dict[Any, Callable[[Node, Node], Node]] = {
    "sigmoid": train.sigmoid_cross_entropy,
    "softmax": train.softmax_cross_entropy,
}


class Measures(NamedTuple):
    """What is measured besides the loss."""

    metrics: tuple[Metric, ...]
    multilabel: bool


class Recipe(NamedTuple):
    """All that shapes the graph of a training step. An equal recipe reuses that graph, and its compiled program."""

    optimizer: train.Optimizer
    l2: float
    dropout: tuple[float, ...]
    measures: Measures
    tier: str


class Trainer:
    """The graph of one step: the layers with dropout, the loss with its penalty, the gradients and the update."""

    def __init__(self, net: Network, recipe: Recipe) -> None:
        self.recipe = recipe
        with Graph(net.seed).as_default() as graph:
            self.parameters = [ops.var(ops.zeros(own.shape, own.dtype), name=own.name) for own in net.parameters]
            self.x, self.y, self.scores = _scored(net, self.parameters, recipe.measures, recipe.dropout)
            if recipe.l2:
                self.scores["loss"] += train.l2_penalty(self.parameters[::2], recipe.l2)
            # A copy, so that the recipe's optimiser stays mere settings, with no slots in this graph.
            self.step = replace(recipe.optimizer).minimize(self.scores["loss"], self.parameters, name="optimizer")
        variables = [node for node in topological_order(self.step) if isinstance(node, Variable)]
        self.memory = [variable for variable in variables if variable not in self.parameters]
        self.session = Session(graph, recipe.tier)

    def load(self, parameters: Sequence[Array], memory: dict[str, Array]) -> dict[Variable, Array]:
        """Put these values in the session, with initial ones for all that `memory` lacks. Returns them all."""
        state = dict(zip(self.parameters, parameters, strict=True))
        state |= {variable: memory[variable.name] for variable in self.memory if variable.name in memory}
        state |= self.session.run({variable: variable.initial for variable in self.memory if variable not in state})
        self.session.restore(state)
        return state


class Scorer:
    """Measures the loss and the metrics on given examples, for the weights of many epochs in one call."""

    def __init__(self, net: Network, measures: Measures) -> None:
        self.measures, self.rows = measures, 4 * net.rows_at_a_time
        with Graph().as_default() as graph:
            self.stacks = [ops.placeholder(own.dtype, [None, *(own.shape or ())], own.name) for own in net.parameters]
            self.x, self.y, self.scores = _scored(net, [ops.squeeze(stack, 0) for stack in self.stacks], measures)
        self.session = Session(graph, net.tier)

    def score(self, examples: Examples, stacks: Sequence[Array], expected_epochs: int = 0) -> dict[str, Array]:
        """Each score for each epoch, given each parameter's values stacked by epoch."""
        data, order = dict(zip(self.stacks, stacks, strict=True)), np.arange(len(stacks[0]))[None]
        totals = np.zeros((len(self.scores), order.size))
        for start in range(0, len(examples.x), self.rows):
            x, y = (array[start : start + self.rows] for array in examples)
            feeds = {self.x: x, self.y: y}
            means = self.session.run_batches(list(self.scores.values()), data, order, 1, feeds, expected_epochs)
            totals += np.concatenate(means, dtype=float) * (len(x) / len(examples.x))
        return dict(zip(self.scores, totals, strict=True))


def _scored(
    net: Network, parameters: Sequence[Node], measures: Measures, dropout: Sequence[float] = ()
) -> tuple[Node, Node, dict[str, Node]]:
    """Placeholders for inputs and targets, and the loss and metrics of the network that has these parameters."""
    a = x = ops.placeholder(net.dtype, ["n", net.sizes[0]], "X")
    y = ops.placeholder(net.dtype, ["n", net.sizes[-1]], "y")
    for layer, (W, b, function) in enumerate(zip(parameters[::2], parameters[1::2], net.activations, strict=True)):
        with name_scope(net.parameters[2 * layer].scope[0]):
            z = a @ W + b
            a = z if function == "linear" else ops.activation(z, function)
        if layer < len(dropout) and dropout[layer]:
            a = drop(a, dropout[layer], seed=layer, name=f"dropout_{layer + 1}")
    with name_scope("loss"):
        scores = {"loss": LOSSES[net.output](y, z) if net.output in LOSSES else train.squared_error(y, a)}

    def accuracy(y: Node, a: Node) -> Node:
        if not net.classifies:
            raise ArgumentError('a network that predicts one number has no accuracy; try the metric "mae"')
        if net.sizes[-1] == 1 or measures.multilabel:
            return ops.cast(ops.equal(a > 0.5, y > 0.5), y.dtype)
        return ops.cast(ops.equal(ops.argmax(a, 1), ops.argmax(y, 1)), y.dtype)

    known: dict[Any, Any] = {"accuracy": accuracy, "mse": train.mean_squared_error, "mae": lambda y, a: abs(a - y)}
    for metric in measures.metrics:
        if not callable(metric) and metric not in list(known):
            raise ArgumentError.unknown("metric", metric, [*known, "or give a function"])
        name = metric if isinstance(metric, str) else getattr(metric, "__name__", "metric").strip("<>")
        name = f"{name}_{len(scores)}" if name in scores else name
        with name_scope(name):
            measured = built_by(known.get(metric, metric), f"the metric {name!r}", y, a)
            scores[name] = ops.reduce_mean(ops.cast(measured, y.dtype))
    return x, y, scores
