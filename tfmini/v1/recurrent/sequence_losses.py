"""Weighted cross-entropies over the steps of sequences, from `tf.contrib.seq2seq` and `legacy_seq2seq`."""

from typing import Any

from tfmini import ops
from tfmini.errors import ShapeError
from tfmini.graph import Node, as_node
from tfmini.graph.shapes import compatible
from tfmini.ops.shaping import length, shape_of
from tfmini.v1.framework.graph import get_default_graph
from tfmini.v1.framework.wrapping import cast_to, node_of, tensor_op

_TINY = 1e-12  # so that weights of 0 give a loss of 0


def _entropies(logits: Node, targets: Node, loss_function: Any) -> Node:
    if loss_function is None:
        return ops.sparse_softmax_cross_entropy_with_logits(labels=ops.reshape(targets, [-1]), logits=logits)
    view = get_default_graph().view
    return as_node(loss_function(labels=view(targets), logits=view(logits)))


@tensor_op("sequence_loss", then="softmax_loss_function")
def sequence_loss(
    logits: Any, targets: Any, weights: Any, average_across_timesteps: bool = True, average_across_batch: bool = True,
    *, softmax_loss_function: Any = None,
) -> Node:  # fmt: skip
    """The weighted mean cross-entropy of logits [n, steps, classes], with targets and weights [n, steps]."""
    logits, targets = node_of(logits), node_of(targets)
    weights = cast_to(weights, logits.dtype)
    if not compatible(logits.shape, (None,) * 3) or not compatible(weights.shape, (None,) * 2):
        raise ShapeError(f"sequence_loss takes [n, steps, classes] and weights [n, steps], not {logits} and {weights}")
    rows = ops.reshape(logits, [-1, length(logits, 2)])
    losses = _entropies(rows, ops.reshape(targets, [-1]), softmax_loss_function) * ops.reshape(weights, [-1])
    losses = ops.reshape(losses, shape_of(weights))
    axes = [0] * average_across_batch + [1] * average_across_timesteps
    return ops.reduce_sum(losses, axes) / (ops.reduce_sum(weights, axes) + _TINY) if axes else losses


@tensor_op("sequence_loss_by_example")
def sequence_loss_by_example(
    logits: Any, targets: Any, weights: Any, average_across_timesteps: bool = True, softmax_loss_function: Any = None
) -> Node:
    """The loss of each sequence, from lists with the logits, the targets and the weights of each step."""
    if not len(logits) == len(targets) == len(weights):
        raise ShapeError(
            f"there are logits, targets and weights for {len(logits)}, {len(targets)}, {len(weights)} steps"
        )
    losses = [_entropies(node_of(z), node_of(y), softmax_loss_function) for z, y in zip(logits, targets, strict=True)]
    weights = [cast_to(weight, losses[0].dtype) for weight in weights]
    total = ops.add_n(list(map(ops.multiply, losses, weights)))
    return total / (ops.add_n(weights) + _TINY) if average_across_timesteps else total


@tensor_op("sequence_loss")
def listed_sequence_loss(
    logits: Any, targets: Any, weights: Any, average_across_timesteps: bool = True, average_across_batch: bool = True,
    softmax_loss_function: Any = None,
) -> Node:  # fmt: skip
    """The mean or the sum of `sequence_loss_by_example` over the batch."""
    total = ops.reduce_sum(
        sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
    )
    return total / cast_to(length(node_of(targets[0]), 0), total.dtype) if average_across_batch else total
