"""`tf.nn`: activations, cross-entropies and the other parts of a network."""

from collections.abc import Callable
from typing import Any

from tfmini import ops, train
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph import Node
from tfmini.layers import normalization
from tfmini.ops import grouping
from tfmini.v1 import sampling
from tfmini.v1.framework.layer import outline
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.wrapping import cast_to, fixed, node_of, same_as, tensor_op
from tfmini.v1.ops.arithmetic import sigmoid as sigmoid
from tfmini.v1.ops.arithmetic import tanh as tanh
from tfmini.v1.ops.checks import as_rows_of
from tfmini.v1.ops.convolutions import *  # noqa: F403
from tfmini.v1.ops.convolutions import bias_add
from tfmini.v1.ops.random import dropped
from tfmini.v1.recurrent import legacy_seq2seq
from tfmini.v1.recurrent import rnn_cell as rnn_cell
from tfmini.v1.recurrent.unrolling import *  # noqa: F403

elu, selu = same_as("Elu", ops.elu, "features"), same_as("Selu", ops.selu, "features")
swish = silu = same_as("swish", ops.silu, "features", then="beta")
softplus, softsign = same_as("Softplus", ops.softplus, "features"), same_as("Softsign", ops.softsign, "features")


@tensor_op("Relu")
def relu(features: Any) -> Node:
    """max(0, features), also of integers."""
    z = node_of(features)
    return ops.relu(z) if z.dtype.kind == "f" else ops.maximum(z, 0)


@tensor_op("Relu6")
def relu6(features: Any) -> Node:
    """The features cut to between 0 and 6, also integers."""
    return ops.relu6(z) if (z := node_of(features)).dtype.kind == "f" else ops.clip_by_value(z, 0, 6)


@tensor_op("CRelu")
def crelu(features: Any, name: Any = None, axis: Any = -1) -> Node:
    """relu(z) and relu(−z), side by side."""
    return ops.relu(ops.concat([features, ops.negative(features)], fixed(axis)))


@tensor_op("LeakyRelu")
def leaky_relu(features: Any, alpha: Any = 0.2) -> Node:
    """The features where they are positive, and `alpha` times them elsewhere."""
    return ops.leaky_relu(features, alpha=float(fixed(alpha, "slope")))


@tensor_op("Softmax")
def softmax(logits: Any, axis: Any = None) -> Node:
    """e^z scaled to sum to 1 along `axis`, by default the last."""
    return ops.softmax(logits, axis=-1 if axis is None else fixed(axis))


@tensor_op("LogSoftmax")
def log_softmax(logits: Any, axis: Any = None) -> Node:
    """log(softmax(z)), finite also where softmax rounds to 0."""
    return ops.log_softmax(logits, axis=-1 if axis is None else fixed(axis))


@tensor_op("xw_plus_b")
def xw_plus_b(x: Any, weights: Any, biases: Any) -> Node:
    """x @ weights + biases"""
    return bias_add.__wrapped__(ops.matmul(x, weights), biases)  # type: ignore[attr-defined]


@tensor_op("relu_layer")
def relu_layer(x: Any, weights: Any, biases: Any) -> Node:
    """relu(x @ weights + biases)"""
    return ops.relu(ops.matmul(x, weights) + biases)


def _by_keyword(unnamed: tuple[Any, ...], labels: Any, logits: Any) -> tuple[Node, Node]:
    """Before TensorFlow 1.0 the order was (logits, labels). That is taken only where the graph leaves no doubt."""
    if len(unnamed) == 2 and [bool(train.trainable_variables(node_of(item))) for item in unnamed] == [True, False]:
        logits, labels = unnamed
    elif unnamed or labels is None or logits is None:
        raise ArgumentError("name the arguments of a cross-entropy, as (labels=..., logits=...): their order matters")
    return node_of(labels), node_of(logits)


@tensor_op("logistic_loss")
def sigmoid_cross_entropy_with_logits(*unnamed: Any, labels: Any = None, logits: Any = None) -> Node:
    """−y log σ(z) − (1 − y) log(1 − σ(z)) for each element."""
    labels, logits = _by_keyword(unnamed, labels, logits)
    return ops.sigmoid_cross_entropy_with_logits(labels=cast_to(labels, logits.dtype), logits=logits)


def cross_entropy_of_rows(labels: Any, logits: Any, axis: Any = None) -> Node:
    """−Σ y log softmax(z) for each row."""
    labels, logits = node_of(labels), node_of(logits)
    axis = -1 if axis is None else fixed(axis)
    if axis == -1 and (labels.shape is None or logits.shape is None or len(labels.shape) != len(logits.shape)):
        labels = as_rows_of(labels, logits)  # such as [labels], or what one_hot makes of a column of classes
    return ops.softmax_cross_entropy_with_logits(labels=cast_to(labels, logits.dtype), logits=logits, axis=axis)


softmax_cross_entropy_with_logits_v2 = tensor_op("softmax_cross_entropy_with_logits")(cross_entropy_of_rows)


@tensor_op("softmax_cross_entropy_with_logits_sg")
def softmax_cross_entropy_with_logits(*unnamed: Any, labels: Any = None, logits: Any = None, axis: Any = None) -> Node:
    """−Σ y log softmax(z) for each row. No gradient passes to the labels."""
    labels, logits = _by_keyword(unnamed, labels, logits)
    labels = labels if labels.is_placeholder or labels.is_constant else ops.stop_gradient(labels)
    return cross_entropy_of_rows(labels, logits, axis)


@tensor_op("SparseSoftmaxCrossEntropyWithLogits")
def sparse_softmax_cross_entropy_with_logits(*unnamed: Any, labels: Any = None, logits: Any = None) -> Node:
    """−log softmax(z)[y] for each row, where the labels are class numbers."""
    labels, logits = _by_keyword(unnamed, labels, logits)
    return ops.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


@tensor_op("logistic_loss")
def weighted_cross_entropy_with_logits(labels: Any, logits: Any, pos_weight: Any) -> Node:
    """The sigmoid cross-entropy, with the term for label 1 counted `pos_weight` times."""
    logits = node_of(logits)
    labels = cast_to(labels, logits.dtype)
    plain = ops.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)
    return plain - (pos_weight - 1) * labels * ops.log_sigmoid(logits)


@tensor_op("L2Loss")
def l2_loss(t: Any) -> Node:
    """½ Σt²"""
    return ops.reduce_sum(ops.square(t)) / 2


@tensor_op("l2_normalize")
def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12) -> Node:
    """x scaled to length 1 over `axis`."""
    return normalization.unit_length(node_of(x), fixed(axis), epsilon)


@tensor_op("moments")
def moments(x: Any, axes: Any, shift: Any = None, name: Any = None, keepdims: bool = False) -> tuple[Node, Node]:
    """The mean and the variance over `axes`."""
    return ops.moments(x, fixed(axes), bool(keepdims))


@tensor_op("batchnorm")
def batch_normalization(x: Any, mean: Any, variance: Any, offset: Any, scale: Any, variance_epsilon: Any) -> Node:
    """scale × (x − mean) / √(variance + variance_epsilon) + offset"""
    x = node_of(x)
    y = normalization.standardize(x, mean, node_of(variance, x.dtype), offset, scale, variance_epsilon)
    outline("BatchNormalization", x, y)
    return y


@tensor_op("batchnorm")
def batch_norm_with_global_normalization(
    t: Any, m: Any, v: Any, beta: Any, gamma: Any, variance_epsilon: Any, scale_after_normalization: bool
) -> Node:
    """An older form of `batch_normalization`."""
    return batch_normalization(t, m, v, beta, gamma if scale_after_normalization else None, variance_epsilon)


def dropout(
    x: Any, keep_prob: Any = None, noise_shape: Any = None, seed: Any = None, name: Any = None, rate: Any = None
) -> Any:
    """x with each element kept with probability `keep_prob` (or dropped with `rate`), and scaled to keep the mean."""
    if (keep_prob is None) == (rate is None):
        raise ArgumentError("dropout takes either keep_prob or rate")
    return dropped(x, rate, keep_prob, noise_shape, True, seed, name)


@tensor_op("embedding_lookup")
def embedding_lookup(params: Any, ids: Any, partition_strategy: Any = None) -> Node:
    """The rows of `params` at `ids`."""
    if isinstance(params, list) and isinstance(params[0], Node):  # of shards, and not of rows
        if len(params) > 1:
            raise UnsupportedError("tfmini.v1's embedding_lookup takes one table, not a list of shards")
        params = params[0]
    return ops.gather(params, ids)


@tensor_op("TopKV2")
def top_k(input: Any, k: Any = 1, sorted: bool = True) -> Any:
    """The k largest elements along the last axis, and their positions."""
    return ops.top_k(input, fixed(k, "k"))


@tensor_op("in_top_k")
def in_top_k(predictions: Any, targets: Any, k: Any) -> Node:
    """For each row, whether fewer than k classes are rated above its target."""
    return grouping.in_top_k(predictions, targets, k=fixed(k, "k"))


@tensor_op("zero_fraction")
def zero_fraction(value: Any) -> Node:
    """The fraction of the elements that are 0."""
    return ops.reduce_mean(ops.cast(ops.equal(value, 0), "float32"))


def _sampled(kind: str, loss: Callable[[Node, Node], Node], removes_hits: bool) -> Callable[..., Any]:
    def sampled(
        weights: Any,
        biases: Any,
        labels: Any,
        inputs: Any,
        num_sampled: int,
        num_classes: int,
        num_true: int = 1,
        sampled_values: Any = None,
        remove_accidental_hits: bool = removes_hits,
        *,
        seed: Any = None,
    ) -> Node:
        labels, inputs = node_of(labels), node_of(inputs)
        if inputs.dtype.kind in "iu":  # the order before TensorFlow 1.0
            labels, inputs = inputs, labels
        labels = ops.reshape(cast_to(labels, "int64"), [-1, num_true])
        drawn = sampled_values or sampling.log_uniform_sample(labels, num_sampled, num_classes, seed)
        tables = node_of(weights), node_of(biases)
        return loss(*sampling.sampled_logits(*tables, labels, inputs, drawn, remove_accidental_hits))

    sampled.__name__, sampled.__doc__ = kind, loss.__doc__
    return tensor_op(kind, then="partition_strategy")(sampled)


nce_loss = _sampled("nce_loss", sampling.noise_contrastive, removes_hits=False)
sampled_softmax_loss = _sampled("sampled_softmax_loss", sampling.sampled_softmax, removes_hits=True)
seq2seq = legacy_seq2seq  # its place before TensorFlow 1.0

__getattr__ = missing("tf.nn")
