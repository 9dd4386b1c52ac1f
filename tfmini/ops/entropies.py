"""Labels against predictions. Cross-entropies take logits, so that no probability is rounded to 0 or 1 on the way."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import FLOAT, INDEX
from tfmini.graph.shapes import Shape, compatible, same, show
from tfmini.ops.activations import log_softmax, sigmoid, softmax, softplus
from tfmini.ops.indexing import in_range, one_hot_like
from tfmini.ops.reductions import reduce_sum, reduced_shape
from tfmini.ops.shaping import as_int, expand_dims
from tfmini.ops.summing import row_sums, total


@op(family="activation", notation=r"\log\sigma(#1)", activation=True, gradient=lambda grad, out, z: grad * sigmoid(-z))
def log_sigmoid(z: Array) -> Array:
    """log(σ(z)) for each element, finite also where σ(z) rounds to 0."""
    return -softplus.forward(-z)


def _paired(labels: Shape, logits: Shape, what: str = "logits") -> Shape:
    if not compatible(labels, logits):
        assert labels is not None and logits is not None
        mend = f"give the labels the shape of the {what}"
        if labels == logits[::-1]:
            mend = "transposing one of them would fit"
        elif (*labels, 1) == logits or labels == (*logits, 1):
            mend = f"use tf.reshape(labels, {show((-1, *logits[1:]))})"
        elif len(logits) == 2 and labels[1:] in ((), (1,)):
            mend = f"if the labels are class numbers, use tf.one_hot(labels, {logits[1]})"
        raise ShapeError(f"labels {show(labels)} and {what} {show(logits)} must have the same shape; {mend}")
    return same(labels, logits)


@op(
    family="sum",
    notation="#2 - #1",
    shape=lambda labels, predictions: _paired(labels, predictions, "predictions"),
    linear=True,
    gradient=[lambda grad, *_: -grad, lambda grad, *_: grad],
)
def residual(labels: Array, predictions: Array) -> Array:
    """predictions − labels, which must have the same shape: nothing is broadcast."""
    return predictions - labels


@op(
    family="reduction",
    shape=_paired,
    core_ranks=(0, 0),
    gradient=[lambda grad, out, y, z: -grad * z, lambda grad, out, y, z: grad * (sigmoid(z) - y)],
)
def _sigmoid_cross_entropy(labels: Array, logits: Array) -> Array:
    bend = np.log1p(np.exp(-np.abs(logits)))
    slope = (logits > 0) - labels
    # Where the slope is 0, anything finite must stand in for a logit that may be infinite.
    return slope * np.where(slope == 0, bend, logits) + bend


@op(
    family="reduction",
    shape=lambda labels, logits, axis: reduced_shape(_paired(labels, logits), (axis,), False),
    reduces=True,
    gradient=[
        lambda grad, out, y, z, axis: -expand_dims(grad, axis) * log_softmax(z, axis=axis),
        lambda grad, out, y, z, axis: expand_dims(grad, axis) * (softmax(z, axis=axis) * reduce_sum(y, axis, True) - y),
    ],
)
def _softmax_cross_entropy(labels: Array, logits: Array, *, axis: int) -> Array:
    shifted = logits - np.max(logits, axis, keepdims=True)
    sums = row_sums(np.exp(shifted), axis)
    # Where a label is 0, anything finite must stand in for a −log p that may be infinite.
    return total(labels * np.where(labels == 0, sums, np.log(sums) - shifted), (axis,), False)


def _one_class_a_row(labels: Shape, logits: Shape) -> Shape:
    rows = reduced_shape(logits, (-1,), False)
    if not compatible(labels, rows):
        raise ShapeError(f"logits {show(logits)} need one class number a row, {show(rows)}, not labels {show(labels)}")
    return same(labels, rows)


@op(
    takes=[INDEX, FLOAT],
    family="reduction",
    shape=_one_class_a_row,
    core_ranks=(1, 0),
    gradient=[None, lambda grad, out, classes, z: expand_dims(grad, -1) * (softmax(z) - one_hot_like(classes, z))],
)
def _sparse_softmax_cross_entropy(labels: Array, logits: Array) -> Array:
    chosen = one_hot_like.forward(in_range(labels, logits.shape[-1], "class"), logits)
    return -total(np.where(chosen, log_softmax.forward(logits), 0), (-1,), False)


def sigmoid_cross_entropy_with_logits(*, labels: Any, logits: Any, name: str | None = None) -> Node:
    """−y log σ(z) − (1 − y) log(1 − σ(z)) for each element: the loss for a question of yes or no.

    labels: y, from 0 to 1, in the shape of the logits. The result has that shape too.
    logits: z, the net inputs before the sigmoid.
    """
    return _sigmoid_cross_entropy(labels, logits, name=name)


def softmax_cross_entropy_with_logits(*, labels: Any, logits: Any, axis: int = -1, name: str | None = None) -> Node:
    """−Σ y log softmax(z): the loss for a choice among classes. [n, classes] gives [n].

    labels: y, as one-hot rows or probabilities, in the shape of the logits.
    logits: z, the net inputs before the softmax.
    axis:   that of the classes.
    """
    return _softmax_cross_entropy(labels, logits, axis=as_int(axis), name=name)


def sparse_softmax_cross_entropy_with_logits(*, labels: Any, logits: Any, name: str | None = None) -> Node:
    """−log softmax(z)[y]: the loss for a choice among classes, without one-hot rows. It has the shape of the labels.

    labels: y, [n], class numbers from 0.
    logits: z, [n, classes], the net inputs before the softmax.
    """
    return _sparse_softmax_cross_entropy(labels, logits, name=name)
