"""Further losses, each as one number for every element or row, before any mean is taken."""

import math
from typing import Any

from tfmini import ops
from tfmini.graph import Node
from tfmini.graph.dtypes import float64, int64
from tfmini.ops.entropies import residual


def huber(labels: Node, predictions: Node, delta: Any) -> Node:
    """½e² for an error e of at most `delta`, and a straight line beyond."""
    error = ops.abs(residual(labels, predictions))
    inner = ops.minimum(error, delta)
    return 0.5 * ops.square(inner) + delta * (error - inner)


def hinge(labels: Node, logits: Node) -> Node:
    """max(0, 1 − s × logits), where s is −1 for the label 0 and +1 for the label 1."""
    signs = 2 * labels - 1
    return ops.relu(-signs * residual(signs, logits))


def log_loss(labels: Node, probabilities: Node, epsilon: float) -> Node:
    """−y log(p + epsilon) − (1 − y) log(1 − p + epsilon)"""
    hit, miss = ops.log(probabilities + epsilon), ops.log(1 - probabilities + epsilon)
    labels = -residual(labels, ops.zeros_like(probabilities))  # which refuses labels of another shape
    return -labels * hit - (1 - labels) * miss


def weighted_cross_entropy(labels: Node, logits: Node, positive_weight: Any) -> Node:
    """The sigmoid cross-entropy, with the term for label 1 counted `positive_weight` times."""
    plain = ops.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)
    return plain - (positive_weight - 1) * labels * ops.log_sigmoid(logits)


def sampled_logits(
    weights: Node, biases: Node, labels: Node, inputs: Node, samples: int, classes: int, distinct: bool, seed: Any
) -> tuple[Node, Node]:
    """The logits of each row's true classes, and those of a few classes drawn for the whole batch.

    Class k is drawn with a chance that falls like 1 / (k + 1), as a word's does with its rank. Each logit is lowered
    by the log of how often its class is expected in the draw. With `distinct`, a row ignores draws of its own classes.
    """
    span = math.log(classes + 1)
    drawn = ops.cast(ops.expm1(ops.random_uniform([samples], 0, span, float64, seed)), int64)
    drawn, labels = ops.minimum(drawn, classes - 1), ops.cast(labels, int64)

    def offset(ids: Node) -> Node:
        expected = ops.log1p(1 / (ops.cast(ids, float64) + 1)) * (samples / span)
        return ops.gather(biases, ids) - ops.cast(ops.log(expected), biases.dtype)

    true = ops.reduce_sum(ops.expand_dims(inputs, 1) * ops.gather(weights, labels), 2) + offset(labels)
    false = ops.matmul(inputs, ops.gather(weights, drawn), transpose_b=True) + ops.expand_dims(offset(drawn), 0)
    if distinct:
        false = ops.where(ops.reduce_any(ops.equal(ops.expand_dims(labels, 2), drawn), 1), -math.inf, false)
    return true, false


def noise_contrastive(true: Node, false: Node) -> Node:
    """For each row, the loss of telling its true classes from classes drawn at random."""
    shares = ops.ones_like(true) / ops.cast(ops.shape(true)[1], true.dtype)
    missed = ops.sigmoid_cross_entropy_with_logits(labels=shares, logits=true)
    return ops.reduce_sum(missed, 1) + ops.reduce_sum(ops.softplus(false), 1)


def sampled_softmax(true: Node, false: Node) -> Node:
    """For each row, the softmax cross-entropy among its true classes and others drawn at random."""
    return ops.reduce_logsumexp(ops.concat([true, false], 1), 1) - ops.reduce_mean(true, 1)
