"""`tf.contrib.layers`, which is also slim: the same layers with other arguments, whose defaults `arg_scope` can set."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.v1 import initializers, nn
from tfmini.v1 import layers as core
from tfmini.v1.framework.dtypes import float32
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.keywords import followed_by, with_all_keywords
from tfmini.v1.framework.layer import Weight, activated, layer_scope, outline, weight
from tfmini.v1.framework.scopes import add_to_collections, control_dependencies, get_collection, variable_scope
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import Function
from tfmini.v1.ops.arithmetic import add_n
from tfmini.v1.ops.arrays import identity, one_hot
from tfmini.v1.ops.convolutions import channel_axis
from tfmini.v1.ops.sources import convert_to_tensor

_defaults: list[dict[Any, dict[str, Any]]] = [{}]


@contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[dict[Any, dict[str, Any]]]:
    """Inside, these keywords are the defaults of the functions listed."""
    outer, given = _defaults[-1], list_ops_or_scope
    if isinstance(given, dict) and kwargs:
        raise ArgumentError("arg_scope takes either an earlier scope, or a list of functions and their defaults")
    if deaf := [function for function in given if not hasattr(function, "has_arg_scope")]:
        raise ArgumentError(f"{deaf[0]!r} takes no defaults from arg_scope; decorate it with @add_arg_scope")
    _defaults.append(given if isinstance(given, dict) else outer | {f: outer.get(f, {}) | kwargs for f in given})
    try:
        yield _defaults[-1]
    finally:
        _defaults.pop()


def add_arg_scope(func: Function) -> Function:
    """Let a function take its defaults from `arg_scope`."""

    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **_defaults[-1].get(scoped, {}) | kwargs)

    scoped.has_arg_scope = True  # type: ignore[attr-defined]
    return scoped


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: Any = float32) -> Any:
    """Glorot's weights, of variance 2 / (inputs + outputs)."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def variance_scaling_initializer(
    factor: float = 2.0, mode: str = "FAN_IN", uniform: bool = False, seed: int | None = None, dtype: Any = float32
) -> Any:
    """Random weights of variance factor / fan; by default He's."""
    return initializers.variance_scaling(factor, mode.lower(), "uniform" if uniform else "normal", seed, dtype)


def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: Any = None) -> Callable[[Any], Any]:
    """A function of weights that gives scale_l1 × Σ|w| + scale_l2 × ½Σw², or None if both scales are 0."""
    if any(not isinstance(scale, Tensor) and scale < 0 for scale in (scale_l1, scale_l2)):
        raise ArgumentError("the scale of a regulariser cannot be negative")
    sizes = (scale_l1, lambda w: ops.reduce_sum(ops.abs(w))), (scale_l2, nn.l2_loss.__wrapped__)  # type: ignore[attr-defined]
    terms = [(scale, size) for scale, size in sizes if isinstance(scale, Tensor) or scale]

    def build(w: Any) -> Any:
        return functools.reduce(ops.add, [size(w) * scale for scale, size in terms])

    return lambda weights: graph_of([weights]).apply("regularizer", scope, build, weights) if terms else None


def l1_regularizer(scale: Any, scope: Any = None) -> Callable[[Any], Any]:
    """A function of weights that gives scale × Σ|w|."""
    return l1_l2_regularizer(scale, 0, scope)


def l2_regularizer(scale: Any, scope: Any = None) -> Callable[[Any], Any]:
    """A function of weights that gives scale × ½Σw²."""
    return l1_l2_regularizer(0, scale, scope)


def apply_regularization(regularizer: Callable[[Any], Any], weights_list: Iterable[Any] | None = None) -> Tensor:
    """The sum of the penalties of some weights, which also joins REGULARIZATION_LOSSES."""
    penalties = map(regularizer, weights_list or get_collection(GraphKeys.WEIGHTS))
    total = add_n([0.0 if penalty is None else penalty for penalty in penalties])
    return _collected(total, GraphKeys.REGULARIZATION_LOSSES)


def _collected(outputs: Tensor, collections: Any) -> Tensor:
    add_to_collections(collections, outputs)
    return outputs


def _model_weight(name: str, initializer: Any, regularizer: Any, trainable: bool, collections: Any) -> Weight:
    """Its further collections are a list, or a dict with a list for each name."""
    more = (collections.get(name) if isinstance(collections, dict) else collections) or ()
    keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES, *more]
    return weight(name, initializer, regularizer, trainable, collections=keys)


def _with_weights(
    weighted_sum: functools.partial[Tensor], kind: str,
    activation_fn: Any = nn.relu, normalizer_fn: Any = None, normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = initializers.glorot_uniform, weights_regularizer: Any = None,
    biases_initializer: Any = initializers.zeros, biases_regularizer: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Tensor:  # fmt: skip
    """The arguments that all layers with "weights" and "biases" end with."""
    kernel = _model_weight("weights", weights_initializer, weights_regularizer, trainable, variables_collections)
    bias = _model_weight("biases", biases_initializer, biases_regularizer, trainable, variables_collections)
    with graph_of(weighted_sum.keywords.values()).as_default(), layer_scope(scope, kind, reuse):
        z = weighted_sum(kernel=kernel, bias=bias if biases_initializer and not normalizer_fn else None)
        outputs = activated(normalizer_fn(z, **normalizer_params or {}) if normalizer_fn else z, activation_fn)
        return _collected(outputs, outputs_collections)


@add_arg_scope
@followed_by(_with_weights, "fully_connected")
def fully_connected(inputs: Any, num_outputs: int, **weights: Any) -> Tensor:
    """A dense layer, by default with relu."""
    return core.affine(inputs, num_outputs, **weights)


@add_arg_scope
@followed_by(_with_weights, "Conv")
def convolution2d(
    inputs: Any, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME", data_format: Any = None,
    rate: Any = 1, **weights: Any,
) -> Tensor:  # fmt: skip
    """A convolutional layer, by default with relu, for images or for sequences."""
    x = convert_to_tensor(inputs)
    rank = 1 if x.shape.rank == 3 else 2
    return core.convolved(x, num_outputs, kernel_size, stride, padding, data_format, rate, rank=rank, **weights)


@add_arg_scope
@followed_by(_with_weights, "Conv2d_transpose")
def convolution2d_transpose(
    inputs: Any, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME", data_format: str = "NHWC",
    **weights: Any,
) -> Tensor:  # fmt: skip
    """The transpose of `conv2d`, which makes images larger."""
    geometry = kernel_size, stride, padding, data_format
    return core.convolved(inputs, num_outputs, *geometry, rank=2, is_transposed=True, **weights)


def _pooling(kind: str, pool: Function) -> Function:
    def pooling(
        inputs: Any, kernel_size: Any, stride: Any = 2, padding: str = "VALID", data_format: str = "NHWC",
        outputs_collections: Any = None, scope: Any = None,
    ) -> Tensor:  # fmt: skip
        return _collected(pool(inputs, kernel_size, stride, padding, data_format, scope or kind), outputs_collections)

    pooling.__doc__ = pool.__doc__
    return add_arg_scope(pooling)


max_pool2d, avg_pool2d = _pooling("MaxPool2D", core.max_pooling2d), _pooling("AvgPool2D", core.average_pooling2d)


@add_arg_scope
@with_all_keywords
def batch_norm(
    inputs: Any, decay: Any = 0.999, center: bool = True, scale: bool = False, epsilon: float = 0.001,
    activation_fn: Any = None, param_initializers: Any = None, param_regularizers: Any = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS, is_training: Any = True, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    *, fused: Any = None, data_format: str = "NHWC", scope: Any = None,
) -> Tensor:  # fmt: skip
    """Batch normalisation. With `updates_collections=None`, its moving averages move whenever it runs."""

    def parameter(name: str, usual: Any, is_learnt: bool) -> Weight:
        start, penalty = (param_initializers or {}).get(name, usual), (param_regularizers or {}).get(name)
        return _model_weight(name, start, penalty, is_learnt, variables_collections)

    inputs, is_usual = convert_to_tensor(inputs), updates_collections == GraphKeys.UPDATE_OPS
    is_fused = (fused is None or fused) and inputs.shape.rank in ((2, 4, 5) if is_usual else (2, 4))
    weights = [scale and parameter("gamma", "ones", trainable), center and parameter("beta", "zeros", trainable)]
    weights += [parameter("moving_mean", "zeros", False), parameter("moving_variance", "ones", False)]
    with inputs.graph.as_default(), layer_scope(scope, "BatchNorm", reuse):
        axis = channel_axis(data_format)
        outputs, steps = core.normalized(inputs, axis, decay, epsilon, is_training, is_fused, weights)
    if not trainable and is_usual and not (is_fused and inputs.shape.rank == 2):
        steps = []  # only here does TensorFlow hand over to tf.layers, whose frozen layers also freeze their averages
    for step in steps:
        add_to_collections(updates_collections, step)
    if updates_collections is None:
        with control_dependencies(steps):
            outputs = identity(outputs)
    return _collected(activated(outputs, activation_fn), outputs_collections)


@add_arg_scope
def layer_norm(
    inputs: Any, center: bool = True, scale: bool = True, activation_fn: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    begin_norm_axis: int = 1, begin_params_axis: int = -1, scope: Any = None,
) -> Tensor:  # fmt: skip
    """Each observation standardised over its axes from `begin_norm_axis` on."""
    x = convert_to_tensor(inputs)
    with x.graph.as_default(), layer_scope(scope, "LayerNorm", reuse):
        beta, gamma = (
            _model_weight(name, start, None, trainable, variables_collections)(x.shape[begin_params_axis:], x.dtype)
            if is_used
            else None
            for name, start, is_used in (("beta", "zeros", center), ("gamma", "ones", scale))
        )
        moments = nn.moments(x, list(range(len(x.shape)))[begin_norm_axis:], keepdims=True)
        outline("LayerNormalization", x, y := nn.batch_normalization(x, *moments, beta, gamma, 1e-12))
        return _collected(activated(y, activation_fn), outputs_collections)


@add_arg_scope
def dropout(
    inputs: Any, keep_prob: Any = 0.5, noise_shape: Any = None, is_training: Any = True,
    outputs_collections: Any = None, scope: Any = None, seed: Any = None,
) -> Tensor:  # fmt: skip
    """The inputs with each element kept with probability `keep_prob`, where `is_training` is true."""
    outputs = core.dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training, scope or "Dropout")
    return _collected(outputs, outputs_collections)


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: Any = None) -> Tensor:
    """Each observation as one row."""
    return _collected(core.flatten(inputs, scope), outputs_collections)


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> Tensor:
    """`tf.nn.softmax`"""
    return nn.softmax(logits, name=scope)


@add_arg_scope
def one_hot_encoding(
    labels: Any, num_classes: int, on_value: Any = 1.0, off_value: Any = 0.0, outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:  # fmt: skip
    """An older name for `tf.one_hot`."""
    return _collected(one_hot(labels, num_classes, on_value, off_value, name=scope), outputs_collections)


def embed_sequence(
    ids: Any, vocab_size: Any = None, embed_dim: Any = None, unique: bool = False, initializer: Any = None,
    regularizer: Any = None, trainable: bool = True, scope: Any = None, reuse: Any = None,
) -> Tensor:  # fmt: skip
    """For each id, its row of the variable "EmbedSequence/embeddings"."""
    with graph_of([ids]).as_default(), variable_scope(scope, "EmbedSequence", reuse=reuse):
        table = _model_weight("embeddings", initializer, regularizer, trainable, None)
        return nn.embedding_lookup(table([vocab_size, embed_dim], float32), ids)


def _in_turn(kind: str, inputs: Any, layer: Any, arguments: Iterable[Any], scope: Any = None, **kwargs: Any) -> Any:
    with variable_scope(scope, kind):
        prefix = scope or getattr(getattr(layer, "func", layer), "__name__", kind.lower())
        for number, args in enumerate(arguments, 1):
            inputs = layer(inputs, *args, **kwargs, scope=f"{prefix}_{number}")
        return inputs


def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Several layers with the same arguments, in the scopes "scope/scope_1", "scope/scope_2" and so on."""
    return _in_turn("Repeat", inputs, layer, [args] * repetitions, **kwargs)


def stack(inputs: Any, layer: Any, stack_args: Iterable[Any], **kwargs: Any) -> Any:
    """As `repeat`, with a layer for each item of `stack_args`: an argument, or a list of them."""
    arguments = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _in_turn("Stack", inputs, layer, arguments, **kwargs)


conv2d = conv1d = convolution = convolution2d
conv2d_transpose, xavier_initializer_conv2d = convolution2d_transpose, xavier_initializer
linear, relu = functools.partial(fully_connected, activation_fn=None), fully_connected

__all__ = [
    "apply_regularization", "avg_pool2d", "batch_norm", "conv1d", "conv2d", "conv2d_transpose", "convolution",
    "convolution2d", "convolution2d_transpose", "dropout", "embed_sequence", "flatten", "fully_connected",
    "l1_l2_regularizer", "l1_regularizer", "l2_regularizer", "layer_norm", "linear", "max_pool2d", "one_hot_encoding",
    "relu", "repeat", "softmax", "stack", "variance_scaling_initializer", "xavier_initializer",
    "xavier_initializer_conv2d",
]  # fmt: skip
