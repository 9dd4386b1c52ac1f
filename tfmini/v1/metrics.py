"""`tf.metrics`: each gives (value, update). Running `update` adds a batch to totals that are local variables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.graph import Node
from tfmini.graph.dtypes import float32
from tfmini.ops.broadcasting import broadcast_like
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.scopes import variable_scope
from tfmini.v1.framework.tensor import Tensor, compared
from tfmini.v1.framework.variables import Variable
from tfmini.v1.framework.wrapping import cast_to, node_of
from tfmini.v1.ops.arithmetic import ratio_or_zero
from tfmini.v1.ops.checks import as_labels_for, as_weights_for, checked, with_rank_of

Metric = tuple[Tensor, Tensor]
_TOTALS = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]


def _mean(total: Node, count: Node) -> Node:
    return ratio_or_zero(total, ops.maximum(count, 0))


def _streaming(
    kind: str, terms: Callable[..., tuple[Node, Any]], finish: Callable[[Node, Node], Node], inputs: list[Any],
    weights: Any, collections: tuple[Any, Any], name: str | None, width: tuple[int, ...] = (),
) -> Metric:  # fmt: skip
    """`terms` gives what each element adds to a total and to a count, and `finish` makes the metric of those two."""

    def update(total: Node, count: Node, weights: Any, *values: Any) -> Node:
        nodes = list(map(node_of, values))
        amount, tally = (cast_to(term, float32) for term in terms(*nodes))
        tally = broadcast_like(tally, amount)
        if weights is not None:
            weights = as_weights_for(cast_to(weights, float32), nodes[-1], spare=(-1, 1))
            amount, tally = (term * with_rank_of(weights, amount) for term in (amount, tally))
        sums = [ops.reduce_sum(ops.reshape(term, [-1, *width]), 0) for term in (amount, tally)]
        return finish(ops.assign_add(total, sums[0]), ops.assign_add(count, sums[1]))

    graph = graph_of(inputs)
    with graph.as_default(), variable_scope(name, kind):
        totals = [Variable(np.zeros(width, float32), False, _TOTALS, name=key) for key in ("total", "count")]
        value = graph.apply("value", None, finish, *totals)
        step = graph.apply("update_op", None, update, *totals, weights, *inputs)
    graph.add_to_collections(collections[0], value)
    graph.add_to_collections(collections[1], step)
    return value, step


def _metric(kind: str, doc: str, terms: Any, dtype: Any = None, finish: Any = _mean) -> Callable[..., Metric]:
    """A metric of labels and predictions, which `terms` gets in one shape, and in `dtype` or else the labels'."""

    def paired(y: Node, p: Node) -> Any:
        common = dtype or (y.dtype if kind == "accuracy" else np.result_type(y.dtype, p.dtype))
        return terms(as_labels_for(cast_to(y, common), p), cast_to(p, common))

    def metric(
        labels: Any, predictions: Any, weights: Any = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: Any = None,
    ) -> Metric:  # fmt: skip
        collections = metrics_collections, updates_collections
        return _streaming(kind, paired, finish, [labels, predictions], weights, collections, name)

    metric.__name__, metric.__doc__ = kind, doc
    return metric


def mean(
    values: Any, weights: Any = None, metrics_collections: Any = None, updates_collections: Any = None, name: Any = None
) -> Metric:
    """The mean of all values so far."""
    collections = metrics_collections, updates_collections
    return _streaming("mean", lambda x: (x, 1), _mean, [values], weights, collections, name)


def _counter(kind: str, test: Callable[[Node, Node], Node]) -> Callable[..., Metric]:
    doc = f"The number of {kind.replace('_', ' ')} so far."
    return _metric(kind, doc, lambda y, p: (test(y, p), 0), "bool", ops.add)


def _squares(y: Node, p: Node) -> tuple[Node, int]:
    return ops.square(p - y), 1


accuracy = _metric("accuracy", "The fraction of right predictions.", lambda y, p: (compared(ops.equal, y, p), 1))
precision = _metric("precision", "The fraction of predicted positives that are true.", lambda y, p: (y & p, p), "bool")
recall = _metric("recall", "The fraction of positives that were found.", lambda y, p: (y & p, y), "bool")
mean_absolute_error = _metric("mean_absolute_error", "The mean of |ŷ − y|.", lambda y, p: (abs(p - y), 1))
mean_squared_error = _metric("mean_squared_error", "The mean of (ŷ − y)².", _squares)
root_mean_squared_error = _metric(
    "root_mean_squared_error", "The root of the mean of (ŷ − y)².", _squares, None, lambda *sums: ops.sqrt(_mean(*sums))
)
true_positives = _counter("true_positives", lambda y, p: y & p)
true_negatives = _counter("true_negatives", lambda y, p: ~y & ~p)
false_positives = _counter("false_positives", lambda y, p: ~y & p)
false_negatives = _counter("false_negatives", lambda y, p: y & ~p)


def auc(
    labels: Any, predictions: Any, weights: Any = None, num_thresholds: int = 200,
    metrics_collections: Any = None, updates_collections: Any = None, curve: str = "ROC", name: Any = None,
) -> Metric:  # fmt: skip
    """The area under the ROC curve of probabilities, which is sampled at `num_thresholds` evenly spaced cuts."""
    refuse_options("auc", curve=None if curve == "ROC" else True)
    cuts = np.r_[-1e-7, np.linspace(0, 1, num_thresholds)[1:-1], 1 + 1e-7]

    def terms(y: Node, p: Node) -> tuple[Node, Node]:
        p = checked(p, (p >= 0) & (p <= 1), message="auc's predictions must be from 0 to 1; for logits, use tf.sigmoid")
        y = ops.cast(as_labels_for(cast_to(y, "bool"), p), float32)[..., None]
        is_above = ops.cast(ops.greater(cast_to(p, float32)[..., None], cuts[None]), float32)
        return is_above * y, is_above * (1 - y)

    collections = metrics_collections, updates_collections
    return _streaming("auc", terms, _area, [labels, predictions], weights, collections, name, cuts.shape)


def _area(true: Node, false: Node) -> Node:
    """From the counts of positives above each cut, of which the first lets all through."""
    hits, alarms = (true + 1e-6) / (true[0] + 1e-6), false / (false[0] + 1e-6)
    return ops.reduce_sum((alarms[:-1] - alarms[1:]) * (hits[:-1] + hits[1:]) / 2)


__getattr__ = missing("tf.metrics")
