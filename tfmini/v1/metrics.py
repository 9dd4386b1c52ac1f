"""`tf.metrics`: each gives (value, update). Running `update` adds a batch to totals that are local variables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.graph import Node
from tfmini.graph.dtypes import float32
from tfmini.graph.shapes import same
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.guards import ratio
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.namespaces import missing, refuse_options
from tfmini.v1.framework.scopes import variable_scope
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.variables import Variable
from tfmini.v1.framework.wrapping import node_of
from tfmini.v1.ops.arrays import reshape

Metric = tuple[Tensor, Tensor]
_TOTALS = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]


def _streaming(
    kind: str,
    parts: Callable[..., tuple[Node, Any]],
    *inputs: Any,
    weights: Any = None,
    finish: Callable[[Node, Node], Node] = ratio,
    width: tuple[int, ...] = (),
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """`parts` gives each element's share of a total and of a count, and `finish` makes the metric of their sums."""

    def update(total: Node, count: Node, weights: Any, *values: Any) -> Node:
        shares = [ops.cast(share, float32) for share in parts(*map(node_of, values))]
        shares[1] = broadcast_like(shares[1], shares[0])
        shares = [share if weights is None else share * ops.cast(weights, float32) for share in shares]
        sums = [ops.reduce_sum(share, 0 if width else None) for share in shares]
        return finish(ops.assign_add(total, sums[0]), ops.assign_add(count, sums[1]))

    graph = graph_of(inputs)
    with graph.as_default(), variable_scope(name, kind):
        totals = [Variable(np.zeros(width, float32), False, _TOTALS, name=key) for key in ("total", "count")]
        value, step = (
            graph.apply("value", None, finish, *totals),
            graph.apply("update_op", None, update, *totals, weights, *inputs),
        )
    graph.add_to_collections(metrics_collections, value)
    graph.add_to_collections(updates_collections, step)
    return value, step


def _paired(labels: Node, predictions: Node, dtype: Any) -> tuple[Node, Node]:
    """Labels and predictions in one dtype and shape. A column pairs with a vector, row by row."""
    if labels.shape is not None and predictions.shape is not None and len(labels.shape) == len(predictions.shape):
        same(labels.shape, predictions.shape)
    return ops.reshape(ops.cast(labels, dtype), ops.shape(predictions)), ops.cast(predictions, dtype)


def _metric(
    kind: str, doc: str, parts: Callable[[Node, Node], Any], dtype: Any, finish: Any = ratio
) -> Callable[..., Metric]:
    def metric(labels: Any, predictions: Any, weights: Any = None, **options: Any) -> Metric:
        def shares(y: Node, p: Node) -> Any:
            return parts(*_paired(y, p, dtype or y.dtype))

        return _streaming(kind, shares, labels, predictions, weights=weights, finish=finish, **options)

    metric.__name__, metric.__doc__ = kind, doc
    return metric


def mean(values: Any, weights: Any = None, **options: Any) -> Metric:
    """The mean of all values so far."""
    return _streaming("mean", lambda x: (x, 1), values, weights=weights, **options)


def _counter(kind: str, test: Callable[[Node, Node], Node]) -> Callable[..., Metric]:
    doc = f"The number of {kind.replace('_', ' ')} so far."
    return _metric(kind, doc, lambda y, p: (test(y, p), 0), "bool", lambda total, count: total + count)


accuracy = _metric("accuracy", "The share of right predictions.", lambda y, p: (ops.equal(y, p), 1), None)
precision = _metric("precision", "The share of predicted positives that are true.", lambda y, p: (y & p, p), "bool")
recall = _metric("recall", "The share of positives that were found.", lambda y, p: (y & p, y), "bool")
mean_absolute_error = _metric("mean_absolute_error", "The mean of |ŷ − y|.", lambda y, p: (abs(p - y), 1), float32)
mean_squared_error = _metric(
    "mean_squared_error", "The mean of (ŷ − y)².", lambda y, p: (ops.square(p - y), 1), float32
)
root_mean_squared_error = _metric(
    "root_mean_squared_error",
    "The root of the mean of (ŷ − y)².",
    lambda y, p: (ops.square(p - y), 1),
    float32,
    lambda total, count: ops.sqrt(ratio(total, count)),
)
true_positives = _counter("true_positives", lambda y, p: y & p)
true_negatives = _counter("true_negatives", lambda y, p: ~y & ~p)
false_positives = _counter("false_positives", lambda y, p: ~y & p)
false_negatives = _counter("false_negatives", lambda y, p: y & ~p)


def auc(labels: Any, predictions: Any, weights: Any = None, num_thresholds: int = 200, **options: Any) -> Metric:
    """The area under the ROC curve of probabilities, which is sampled at `num_thresholds` evenly spaced cuts."""
    refuse_options("auc", curve=None if options.pop("curve", "ROC") == "ROC" else True)
    weights = None if weights is None else reshape(weights, [-1, 1])
    cuts = np.r_[-1e-7, np.linspace(0, 1, num_thresholds)[1:-1], 1 + 1e-7]

    def shares(y: Node, p: Node) -> tuple[Node, Node]:
        y, p = (ops.reshape(item, [-1, 1]) for item in _paired(ops.cast(y, "bool"), p, float32))
        is_above = ops.cast(p > cuts[None], float32)
        return is_above * y, is_above * (1 - y)

    return _streaming("auc", shares, labels, predictions, weights=weights, finish=_area, width=cuts.shape, **options)


def _area(true: Node, false: Node) -> Node:
    """From the counts of positives above each cut, of which the first lets all through."""
    hits, alarms = (true + 1e-6) / (true[0] + 1e-6), false / (false[0] + 1e-6)
    return ops.reduce_sum((alarms[:-1] - alarms[1:]) * (hits[:-1] + hits[1:]) / 2)


__getattr__ = missing("tf.metrics")
