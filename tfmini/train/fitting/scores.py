"""The loss and the metrics of one output: which ones users can ask for, and their nodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.formula import Formula, built_by
from tfmini.graph import OPS, Node, name_scope, topological_order
from tfmini.graph.dtypes import float64
from tfmini.ops.entropies import residual
from tfmini.runtime import Session
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.data.weighting import weighted
from tfmini.train.fitting.feeding import Feeding
from tfmini.train.losses import (
    mean_squared_error,
    one_node,
    sigmoid_cross_entropy,
    softmax_cross_entropy,
    squared_error,
)

Measure = str | Formula  # a loss or a metric: one of the names below, or a user's function of (labels, outputs)
SMALL_TABLE = 1 << 20  # numbers


@one_node
def mean_absolute_error(labels: Node, predictions: Node) -> Node:
    return ops.reduce_mean(abs(residual(labels, predictions)))


# Each error with the power of y's unit that it has.
ERRORS: dict[str, tuple[Callable[[Node, Node], Node], int]] = {
    "squared_error": (squared_error, 2),
    "mean_squared_error": (mean_squared_error, 2),
    "mse": (mean_squared_error, 2),
    "mean_absolute_error": (mean_absolute_error, 1),
    "mae": (mean_absolute_error, 1),
}
ENTROPIES = {"sigmoid_cross_entropy": sigmoid_cross_entropy, "softmax_cross_entropy": softmax_cross_entropy}


class Score(NamedTuple):
    """The number that users see is node × unit."""

    node: Node
    unit: float = 1.0


class Scoring(NamedTuple):
    """How one output is measured."""

    head: Head
    prefix: str  # of the names of its scores
    loss: Measure
    weight: float
    metrics: tuple[tuple[str, Measure], ...]
    multilabel: bool
    has_class_numbers: bool  # y holds those, and not rows in the head's shape
    offset: tuple[float, ...] = ()  # of the scaler of y; both are empty if there is none
    spread: tuple[float, ...] = ()
    feeding: Feeding = Feeding()
    loss_rank: int = 0  # how many axes the weights of the loss have: 1 for rows, 2 for steps, and 0 without any
    metrics_rank: int = 0

    def for_batches(self, y: Array) -> "Scoring":
        """How the steps of training measure it."""
        # A metric that is no mean over rows must wait for the end of the epoch, to see all of them at once.
        metrics = tuple(metric for metric in self.metrics if is_mean_of_rows(metric[1]))
        # A small one-hot table is made once, which is quicker than making it for each batch.
        is_large = y.size * self.head.units > SMALL_TABLE
        return self._replace(metrics=metrics, has_class_numbers=self.has_class_numbers and is_large)

    def fed(self, y: Array) -> Array:
        """y as the placeholder takes it."""
        if y.dtype.kind != "i" or self.has_class_numbers:
            return y
        return (y[..., None] == np.arange(self.head.units)).astype(self.head.dtype)

    def placeholder(self) -> Node:
        if self.has_class_numbers:
            return ops.placeholder(np.int64, self.head.shape[:-1], "y")
        return self.feeding.placeholder(self.head.dtype, self.head.shape, "y")

    def nodes(self, y: Node, output: Node, logits: Node, weights: dict[Any, Node]) -> tuple[Node, dict[str, Score]]:
        """What descent minimises, and the loss and the metrics by name. `weights` gains the placeholders for those."""
        y = self.feeding.converted(y, self.head.dtype)
        labels = ops.one_hot(y, self.head.units, self.head.dtype) if self.has_class_numbers else y

        def weigh(node: Node, name: str) -> Node:
            use, rank = ("loss", self.loss_rank) if name == "loss" else ("metrics", self.metrics_rank)
            dtype = self.head.dtype if name == "loss" else float64  # in which a perfect accuracy stays 1

            def factors(kind: str) -> Node:
                if (key := (self.prefix, use, kind)) not in weights:
                    weights[key] = ops.placeholder(dtype, self.head.shape[:rank], "weights")
                return weights[key]

            return weighted(node, [y, labels, output, logits], rank, factors, f"the {name}") if rank else node

        with name_scope("loss"):
            if isinstance(self.loss, Formula):
                unit = self._cost_of_one_spread(self.loss) if self.spread else 1.0
                minimized = _times(self._own(self.loss, labels, output, logits).node, 1 / unit)
                score = Score(minimized, unit)
            elif self.loss in ENTROPIES:
                minimized = ENTROPIES[self.loss](labels, logits)
                score = Score(minimized)
            else:  # descent works in scaled units, where each column counts the same
                score = self._error(self.loss, labels, output)
                minimized = score.node if len(set(self.spread)) < 2 else ERRORS[self.loss][0](labels, output)
            is_one = minimized is score.node
            score = score._replace(node=weigh(score.node, "loss"))
            minimized = score.node if is_one else weigh(minimized, "loss")
        scores = {f"{self.prefix}loss": score}
        for name, metric in self.metrics:
            with name_scope(name):
                if isinstance(metric, Formula):
                    scores[name] = self._own(metric, labels, output, logits)
                elif metric == "accuracy":  # in float64, so that 97 of 100 is 0.97
                    scores[name] = Score(ops.reduce_mean(ops.cast(self._hits(y, labels, output), float64)))
                else:
                    scores[name] = self._error(metric, labels, output)
                scores[name] = scores[name]._replace(node=weigh(scores[name].node, f"metric {name!r}"))
        return _times(minimized, self.weight), scores

    def _hits(self, y: Node, labels: Node, output: Node) -> Node:
        if self.head.units == 1 or self.multilabel:
            return ops.equal(output > self.head.threshold, labels > 0.5)
        return ops.equal(ops.argmax(output, -1), y if self.has_class_numbers else ops.argmax(y, -1))

    def _error(self, name: str, labels: Node, output: Node) -> Score:
        """An error in the user's units. The offset cancels, and the largest spread is left for `Score.unit`."""
        (function, power), largest = ERRORS[name], max(self.spread, default=1.0)
        if len(set(self.spread)) > 1:
            labels, output = (node * (np.array(self.spread) / largest).astype(node.dtype) for node in (labels, output))
        return Score(function(labels, output), largest**power)

    def _own(self, formula: Formula, labels: Node, output: Node, logits: Node) -> Score:
        """A user's function sees the user's units."""
        nodes = [labels, logits if logits_wanted(formula) else output]
        if self.spread:
            dtype = formula.arguments[0].dtype
            spread, offset = np.array([self.spread, self.offset], dtype)
            nodes = [(node if node.dtype == dtype else ops.cast(node, dtype)) * spread + offset for node in nodes]
        result = formula(*nodes)
        return Score(result if result.dtype == self.head.dtype else ops.cast(result, self.head.dtype))

    def _cost_of_one_spread(self, formula: Formula) -> float:
        """How much a user's loss grows if each prediction is off by y's spread. Descent takes that as its unit, so
        that one learning rate suits targets of any size."""
        shape = [dim if isinstance(dim, int) else 1 for dim in self.head.shape[1:]]
        y = np.stack([np.resize(np.add(self.offset, steps * np.array(self.spread)), shape) for steps in (0, 1)])
        growth = value_of(formula, y, y + self.spread) - value_of(formula, y, y)
        return growth if 0 < growth < np.inf else 1.0


def _times(node: Node, factor: float) -> Node:
    return node if factor == 1 else node * factor


def as_formula(function: Callable[..., Any], title: str, shape: Any, dtype: np.dtype) -> Formula:
    """A user's loss or metric as it is now, averaged to one number."""

    def averaged(labels: Node, outputs: Node) -> Node:
        result = built_by(function, title, labels, outputs)
        result = result if result.dtype == dtype else ops.cast(result, dtype)
        return result if result.shape == () else ops.reduce_mean(result)

    averaged.__name__ = getattr(function, "__name__", "function")
    return Formula.of(averaged, (dtype, shape), (dtype, shape))


def value_of(formula: Formula, labels: Any, outputs: Any) -> float:
    feeds = dict(zip(formula.arguments, (labels, outputs), strict=True))
    return float(Session(formula.result.graph, "interpreter").run(formula.result, feeds))


def logits_wanted(loss: Measure | None) -> str | None:
    """Which of sigmoid and softmax the loss applies itself, if any. It then must not be given probabilities."""
    if not isinstance(loss, Formula):
        return loss.partition("_")[0] if loss in ENTROPIES else None
    outputs = loss.arguments[1]
    raw = {outputs}  # all that follows from the outputs by no logarithm, which would turn probabilities into logits
    for node in topological_order(loss.result):
        if node.op is not ops.log and raw.intersection(node.value_inputs):
            raw.add(node)
        for kind in PROBABILITIES:
            if node.op in (OPS[kind], OPS[f"log_{kind}"]) and node.inputs[0] is outputs:
                return kind
            if node.op is OPS[f"{kind}_cross_entropy"]:
                if node.inputs[1] in raw:
                    return kind
                if node.inputs[0] in raw and node.inputs[1] is loss.arguments[0]:
                    raise ArgumentError("a loss or a metric gets the labels first and the outputs second; swap them")
    return None


def is_mean_of_rows(measure: Measure) -> bool:
    """Whether its mean over blocks of rows is surely its value on all of them. That of R², or of a root, is not."""
    if not isinstance(measure, Formula):
        return True
    *inner, last = topological_order(measure.result)

    def keeps_rows_apart(node: Node) -> bool:
        if node.op.reduces:
            axes, rank = node.attrs["axis"], len(node.inputs[0].shape or ())
            return axes is not None and rank > 0 and all(np.atleast_1d(axes) % rank)
        return not node.inputs or (node.op.elementwise and node.op.built_in) or node.op is residual

    return last.op is OPS["reduce_mean"] and all(map(keeps_rows_apart, inner))
