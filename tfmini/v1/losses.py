"""`tf.losses`: each gives one weighted mean, and adds it to the collection LOSSES."""

from collections.abc import Callable
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node, is_node
from tfmini.graph.dtypes import float32
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.entropies import residual
from tfmini.v1 import loss_formulas
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.scopes import add_to_collection, get_collection
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import cast_like, node_of
from tfmini.v1.ops.arithmetic import add_n


class Reduction:
    """How the weighted losses become one number."""

    NONE, SUM, MEAN = "none", "weighted_sum", "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def _as_float(value: Any) -> Node:
    node = node_of(value)
    return node if node.dtype == float32 else ops.cast(node, float32)


def _reduced(losses: Node, weights: Any, reduction: str) -> Node:
    if reduction not in vars(Reduction).values():
        raise ArgumentError(f"there is no reduction {reduction!r}; see tf.losses.Reduction")
    is_plain = isinstance(weights, int | float) and weights == 1
    weights = None if is_plain else broadcast_like(ops.cast(weights, losses.dtype), losses)
    weighted = losses if is_plain else losses * weights
    if reduction in (Reduction.NONE, Reduction.SUM):
        return weighted if reduction == Reduction.NONE else ops.reduce_sum(weighted)
    if is_plain or reduction == Reduction.SUM_OVER_BATCH_SIZE:
        return ops.reduce_mean(weighted)
    counted = weights if reduction == Reduction.MEAN else ops.cast(ops.not_equal(weights, 0), losses.dtype)
    return ops.guards.ratio(ops.reduce_sum(weighted), ops.reduce_sum(counted))


def _loss(
    kind: str,
    terms: Callable[..., Node],
    *inputs: Any,
    weights: Any,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    graph = graph_of(inputs)
    with graph.name_scope(scope or kind):
        loss = graph.apply("value", None, lambda w, *nodes: _reduced(terms(*nodes), w, reduction), weights, *inputs)
    graph.add_to_collections(loss_collection, loss)
    return loss


def _on_floats(terms: Callable[..., Node], *settings: Any) -> Callable[..., Node]:
    return lambda labels, predictions: terms(_as_float(labels), _as_float(predictions), *settings)


def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: Any = None, **options: Any) -> Tensor:
    """The mean of losses × weights over the elements whose weight is not 0, or another `reduction`."""
    return _loss("weighted_loss", node_of, losses, weights=weights, scope=scope, **options)


def mean_squared_error(labels: Any, predictions: Any, weights: Any = 1.0, scope: Any = None, **options: Any) -> Tensor:
    """The mean of (ŷ − y)²."""
    terms = _on_floats(lambda y, p: ops.square(residual(y, p)))
    return _loss("mean_squared_error", terms, labels, predictions, weights=weights, scope=scope, **options)


def absolute_difference(labels: Any, predictions: Any, weights: Any = 1.0, scope: Any = None, **options: Any) -> Tensor:
    """The mean of |ŷ − y|."""
    terms = _on_floats(lambda y, p: ops.abs(residual(y, p)))
    return _loss("absolute_difference", terms, labels, predictions, weights=weights, scope=scope, **options)


def huber_loss(labels: Any, predictions: Any, weights: Any = 1.0, delta: Any = 1.0, **options: Any) -> Tensor:
    """The mean of ½e² for errors of at most `delta`, and of a straight line beyond."""
    return _loss("huber_loss", _on_floats(loss_formulas.huber, delta), labels, predictions, weights=weights, **options)


def hinge_loss(labels: Any, logits: Any, weights: Any = 1.0, **options: Any) -> Tensor:
    """The mean of max(0, 1 − s × logits), where s is −1 for the label 0 and +1 for the label 1."""
    return _loss("hinge_loss", _on_floats(loss_formulas.hinge), labels, logits, weights=weights, **options)


def log_loss(labels: Any, predictions: Any, weights: Any = 1.0, epsilon: float = 1e-7, **options: Any) -> Tensor:
    """The mean cross-entropy of predicted probabilities."""
    return _loss(
        "log_loss", _on_floats(loss_formulas.log_loss, epsilon), labels, predictions, weights=weights, **options
    )


def _smoothed(labels: Any, logits: Node, smoothing: Any, classes: Any) -> Node:
    labels = cast_like(labels, logits)
    return labels * (1 - smoothing) + smoothing / classes() if is_node(smoothing) or smoothing else labels


def sigmoid_cross_entropy(
    multi_class_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: Any = 0, **options: Any
) -> Tensor:
    """The mean sigmoid cross-entropy of logits."""

    def terms(labels: Any, logits: Any) -> Node:
        z = node_of(logits)
        return ops.sigmoid_cross_entropy_with_logits(labels=_smoothed(labels, z, label_smoothing, lambda: 2), logits=z)

    return _loss("sigmoid_cross_entropy_loss", terms, multi_class_labels, logits, weights=weights, **options)


def softmax_cross_entropy(
    onehot_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: Any = 0, **options: Any
) -> Tensor:
    """The mean softmax cross-entropy of logits, against one-hot labels."""

    def terms(labels: Any, logits: Any) -> Node:
        z = node_of(logits)
        y = _smoothed(labels, z, label_smoothing, lambda: ops.cast(ops.shape(z)[-1], z.dtype))
        return ops.softmax_cross_entropy_with_logits(labels=ops.stop_gradient(y), logits=z)

    return _loss("softmax_cross_entropy_loss", terms, onehot_labels, logits, weights=weights, **options)


def sparse_softmax_cross_entropy(labels: Any, logits: Any, weights: Any = 1.0, **options: Any) -> Tensor:
    """The mean softmax cross-entropy of logits, against class numbers in a vector or a column."""

    def terms(labels: Any, logits: Any) -> Node:
        y, z = node_of(labels), node_of(logits)
        if y.shape is None or z.shape is None or len(y.shape) == len(z.shape):
            y = ops.reshape(y, ops.shape(z)[:-1])
        return ops.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z)

    return _loss("sparse_softmax_cross_entropy_loss", terms, labels, logits, weights=weights, **options)


def add_loss(loss: Any, loss_collection: str = GraphKeys.LOSSES) -> None:
    """Count a loss of your own in `get_total_loss`."""
    add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses made so far."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The penalties that regularisers have made so far."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of all loss_formulas."""
    return add_n(get_regularization_losses(scope) or [0.0], name=name)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss") -> Tensor:
    """The sum of all losses, and by default of all loss_formulas."""
    return add_n(get_losses() + (get_regularization_losses() if add_regularization_losses else []), name=name)


__getattr__ = missing("tf.losses")
