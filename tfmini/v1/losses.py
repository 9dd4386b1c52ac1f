"""`tf.losses`: each gives one weighted mean, and adds it to the collection LOSSES."""

from functools import partial
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import OPS, Node, is_node, op
from tfmini.graph.dtypes import float32
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.entropies import residual
from tfmini.ops.reductions import REDUCTION
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.keywords import followed_by
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.scopes import add_to_collections, get_collection
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import cast_to, node_of
from tfmini.v1.nn import cross_entropy_of_rows
from tfmini.v1.ops.arithmetic import add_n, ratio_or_zero
from tfmini.v1.ops.checks import as_labels_for, as_weights_for


class Reduction:
    """How the weighted losses become one number."""

    NONE, SUM, MEAN = "none", "weighted_sum", "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


@op(
    **REDUCTION,
    notation=r"\mathrm{mean}(#1)",
    linear=True,
    gradient=OPS["reduce_mean"].gradient,
    onnx=lambda g, x, **_: g.ReduceSum(x, keepdims=0) / g.Max(g.Size(x), 1).to(x.dtype),
)
def _mean(x: np.ndarray, *, axis: None, keepdims: bool) -> np.ndarray:
    """`reduce_mean`, but 0 for an empty batch."""
    return OPS["reduce_mean" if 0 not in x.shape else "reduce_sum"].forward(x, axis=axis, keepdims=keepdims)


def _reduced(losses: Node, weights: Any, reduction: str) -> Node:
    if reduction not in vars(Reduction).values():
        raise ArgumentError(f"there is no reduction {reduction!r}; see tf.losses.Reduction")
    if losses.dtype.kind != "f":
        return ops.cast(_reduced(ops.cast(losses, float32), weights, reduction), losses.dtype)
    is_plain = isinstance(weights, int | float) and weights == 1
    if not is_plain:
        weights = broadcast_like(as_weights_for(cast_to(weights, losses.dtype), losses), losses)
        losses = losses * weights
    if reduction in (Reduction.NONE, Reduction.SUM):
        return losses if reduction == Reduction.NONE else ops.reduce_sum(losses)
    if is_plain or reduction == Reduction.SUM_OVER_BATCH_SIZE:
        return _mean(losses, axis=None, keepdims=False)
    counted = weights if reduction == Reduction.MEAN else ops.cast(ops.not_equal(weights, 0), losses.dtype)
    return ratio_or_zero(ops.reduce_sum(losses), ops.reduce_sum(counted))


def _loss(
    terms: partial[tuple[Node, Any]], kind: str,
    scope: Any = None, loss_collection: Any = GraphKeys.LOSSES, reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:  # fmt: skip
    """The arguments that all losses end with. `terms` gives the loss of each element, and their weights."""
    graph = graph_of(terms.keywords.values())
    with graph.name_scope(scope or kind):
        loss = graph.apply("value", None, lambda **nodes: _reduced(*terms(**nodes), reduction), **terms.keywords)
    graph.add_to_collections(loss_collection, loss)
    return loss


@followed_by(_loss, "weighted_loss")
def compute_weighted_loss(losses: Any, weights: Any = 1.0) -> Any:
    """The mean of losses × weights over the elements whose weight is not 0, or another `reduction`."""
    return node_of(losses), weights


def _error(labels: Any, predictions: Any) -> Node:
    """ŷ − y in float32. Labels of another shape are refused."""
    return residual(cast_to(labels, float32), cast_to(predictions, float32))


def _checked(labels: Any, predictions: Node) -> Node:
    """The labels in float32, which must have the shape of the predictions."""
    return -_error(labels, ops.zeros_like(predictions))


@followed_by(_loss, "mean_squared_error")
def mean_squared_error(labels: Any, predictions: Any, weights: Any = 1.0) -> Any:
    """The mean of (ŷ − y)²."""
    return ops.square(_error(labels, predictions)), weights


@followed_by(_loss, "absolute_difference")
def absolute_difference(labels: Any, predictions: Any, weights: Any = 1.0) -> Any:
    """The mean of |ŷ − y|."""
    return abs(_error(labels, predictions)), weights


@followed_by(_loss, "huber_loss")
def huber_loss(labels: Any, predictions: Any, weights: Any = 1.0, delta: Any = 1.0) -> Any:
    """The mean of ½e² for errors of at most `delta`, and of a straight line beyond."""
    inner = ops.minimum(error := abs(_error(labels, predictions)), delta)
    return 0.5 * ops.square(inner) + delta * (error - inner), weights


@followed_by(_loss, "hinge_loss")
def hinge_loss(labels: Any, logits: Any, weights: Any = 1.0) -> Any:
    """The mean of max(0, 1 − s × logits), where s is −1 for the label 0 and +1 for the label 1."""
    z = cast_to(logits, float32)
    return ops.relu(1 - (2 * _checked(labels, z) - 1) * z), weights


@followed_by(_loss, "log_loss")
def log_loss(labels: Any, predictions: Any, weights: Any = 1.0, epsilon: float = 1e-7) -> Any:
    """The mean of −y log(p + epsilon) − (1 − y) log(1 − p + epsilon)."""
    y = _checked(labels, p := cast_to(predictions, float32))
    return -y * ops.log(p + epsilon) - (1 - y) * ops.log(1 - p + epsilon), weights


def _smoothed(labels: Any, logits: Node, smoothing: Any, classes: Any) -> Node:
    labels = cast_to(labels, logits.dtype)
    return labels * (1 - smoothing) + smoothing / classes() if is_node(smoothing) or smoothing else labels


@followed_by(_loss, "sigmoid_cross_entropy_loss")
def sigmoid_cross_entropy(multi_class_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: Any = 0) -> Any:
    """The mean sigmoid cross-entropy of logits."""
    y = _smoothed(multi_class_labels, z := node_of(logits), label_smoothing, lambda: 2)
    return ops.sigmoid_cross_entropy_with_logits(labels=y, logits=z), weights


@followed_by(_loss, "softmax_cross_entropy_loss")
def softmax_cross_entropy(onehot_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: Any = 0) -> Any:
    """The mean softmax cross-entropy of logits, against one-hot labels."""
    z = node_of(logits)
    y = _smoothed(onehot_labels, z, label_smoothing, lambda: ops.cast(ops.shape(z)[-1], z.dtype))
    return cross_entropy_of_rows(ops.stop_gradient(y), z), weights


@followed_by(_loss, "sparse_softmax_cross_entropy_loss")
def sparse_softmax_cross_entropy(labels: Any, logits: Any, weights: Any = 1.0) -> Any:
    """The mean softmax cross-entropy of logits, against class numbers in a vector or a column."""
    y, z = node_of(labels), node_of(logits)
    if y.shape is None or z.shape is None or len(y.shape) == len(z.shape):
        y = as_labels_for(y, z[..., 0])
    if not isinstance(weights, int | float):  # they may be a column, like the labels
        weights = as_weights_for(weights, z[..., 0], spare=(1,))
    return ops.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z), weights


def add_loss(loss: Any, loss_collection: str = GraphKeys.LOSSES) -> None:
    """Count a loss of your own in `get_total_loss`."""
    add_to_collections(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses made so far."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The penalties that regularisers have made so far."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of all penalties."""
    return add_n(get_regularization_losses(scope) or [0.0], name=name)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss", scope: Any = None) -> Tensor:
    """The sum of all losses, and by default of all penalties."""
    return add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []), name=name)


__getattr__ = missing("tf.losses")
