"""Losses that score a few classes drawn at random, where there are too many to score them all."""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import FLOAT, INDEX, float64, int64
from tfmini.v1.framework.wrapping import cast_to


@op(takes=[FLOAT, INDEX], family="random", random=True, shape=lambda uniform, labels, count, classes: (None,))
def _draw_classes(uniform: Array, labels: Array, *, count: int, classes: int) -> Array:
    """Draw until `count` distinct classes have come up. Gives those, the expected count of each, and of each label."""
    span, draws = math.log(classes + 1), list[int]()
    while len(distinct := list(dict.fromkeys(draws))) < count:
        if draws:  # the random numbers were too few, so they seed more
            uniform = np.random.default_rng(int(uniform[0] * 2**53)).random(len(draws))
        draws += (np.expm1(span * uniform).astype(int) % classes).tolist()
    tries = draws.index(distinct[count - 1]) + 1
    ids = np.concatenate([distinct[:count], labels.ravel()])
    chance = np.log1p(1 / (ids + 1)) / span
    # As in TensorFlow: the mean count if no class came up twice, and else the chance of coming up at all.
    expected = chance * tries if tries == count else -np.expm1(tries * np.log1p(-chance))
    return np.concatenate([ids[:count], expected])


def log_uniform_sample(labels: Node, count: int, classes: int, seed: Any) -> tuple[Node, Node, Node]:
    """Distinct classes drawn for a whole batch, and how often the labels and those classes are expected among them.

    Class k is drawn with a chance that falls like 1 / (k + 1), as a word's does with its rank.
    """
    if not 0 < count <= classes:
        raise ArgumentError(f"cannot draw {count} distinct classes from {classes}")
    sample = _draw_classes(ops.random_uniform([2 * count], 0, 1, float64, seed), labels, count=count, classes=classes)
    drawn, of_drawn = (ops.reshape(sample[start : start + count], [count]) for start in (0, count))
    return ops.cast(drawn, int64), ops.reshape(sample[2 * count :], ops.shape(labels)), of_drawn


def sampled_logits(
    weights: Node, biases: Node, labels: Node, inputs: Node, sample: Any, removes_hits: bool
) -> tuple[Node, Node]:
    """The logits of each row's true classes, and those of the sample's, less the log of how often each is expected.

    With `removes_hits`, a row ignores its own classes in the sample.
    """
    drawn = cast_to(sample[0], int64)
    true_bias, false_bias = (
        ops.gather(biases, ids) - cast_to(ops.log(ops.stop_gradient(expected)), biases.dtype)
        for ids, expected in zip((labels, drawn), sample[1:], strict=True)
    )
    true = ops.reduce_sum(ops.expand_dims(inputs, 1) * ops.gather(weights, labels), 2) + true_bias
    false = ops.matmul(inputs, ops.gather(weights, drawn), transpose_b=True) + ops.expand_dims(false_bias, 0)
    if removes_hits:
        false = ops.where(ops.reduce_any(ops.equal(ops.expand_dims(labels, 2), drawn), 1), -math.inf, false)
    return true, false


def noise_contrastive(true: Node, false: Node) -> Node:
    """For each row, the loss of telling its true classes from classes drawn at random."""
    targets = ops.ones_like(true) / ops.cast(ops.shape(true)[1], true.dtype)
    missed = ops.sigmoid_cross_entropy_with_logits(labels=targets, logits=true)
    return ops.reduce_sum(missed, 1) + ops.reduce_sum(ops.softplus(false), 1)


def sampled_softmax(true: Node, false: Node) -> Node:
    """For each row, the softmax cross-entropy among its true classes and others drawn at random."""
    return ops.reduce_logsumexp(ops.concat([true, false], 1), 1) - ops.reduce_mean(true, 1)
