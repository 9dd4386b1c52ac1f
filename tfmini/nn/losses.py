"""Losses: one number that says how far predictions are from the truth, as a mean over the observations.

Observations are rows; with `axis=0`, they are columns. Both arguments must have one shape: nothing is broadcast.
"""

from typing import Any

from numpy import ndarray as Array

from tfmini.graph import Node, op
from tfmini.graph.shapes import same
from tfmini.ops import log_softmax, reduce_mean, reduce_sum, softplus, square


@op(shape=same, family="sum", notation="#1 - #2", gradient=[lambda grad, *_: grad, lambda grad, *_: -grad])
def residual(predictions: Array, labels: Array) -> Array:
    """predictions − labels, which must have one shape."""
    return predictions - labels


def squared_error(labels: Any, predictions: Any, axis: int = -1) -> Node:
    """The lecture's J = (1/2n) Σ(ŷ − y)², for n observations."""
    return _per_observation(square(residual(predictions, labels)), axis) / 2


def mean_squared_error(labels: Any, predictions: Any) -> Node:
    """The mean of (ŷ − y)² over all elements, with no ½."""
    return reduce_mean(square(residual(predictions, labels)))


def sigmoid_cross_entropy(labels: Any, logits: Any, axis: int = -1) -> Node:
    """−(1/n) Σ y log a + (1 − y) log(1 − a), where a = σ(logits)."""
    return _per_observation(softplus(logits) - labels * logits, axis)


def softmax_cross_entropy(labels: Any, logits: Any, axis: int = -1) -> Node:
    """−(1/n) Σ y log p, where p = softmax(logits) and each y is one-hot."""
    return -reduce_mean(reduce_sum(labels * log_softmax(logits, axis=axis), axis))


def _per_observation(terms: Node, axis: int) -> Node:
    return reduce_mean(terms if terms.shape is not None and len(terms.shape) < 2 else reduce_sum(terms, axis))
