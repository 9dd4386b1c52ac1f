"""The corners of `tf.contrib` that courses on dense networks use: its layers, initialisers and regularisers."""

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
from tfmini.v1.framework.namespaces import missing, namespace
from tfmini.v1.framework.scopes import add_to_collections, control_dependencies, get_collection
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.inner_modules import learn as learn
from tfmini.v1.inner_modules import tensorboard as tensorboard
from tfmini.v1.ops.arithmetic import add_n
from tfmini.v1.ops.arrays import identity, one_hot
from tfmini.v1.ops.sources import convert_to_tensor
from tfmini.v1.train import get_or_create_global_step

_MODEL = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]  # the collections of its layers' variables
_defaults: list[dict[Any, dict[str, Any]]] = [{}]


@contextmanager
def _arg_scope(list_ops_or_scope: Any, **keywords: Any) -> Iterator[dict[Any, dict[str, Any]]]:
    """Inside, these keywords are the defaults of the functions listed."""
    outer, given = _defaults[-1], list_ops_or_scope
    _defaults.append(given if isinstance(given, dict) else outer | {f: outer.get(f, {}) | keywords for f in given})
    try:
        yield _defaults[-1]
    finally:
        _defaults.pop()


def _add_arg_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function take its defaults from `arg_scope`."""

    @functools.wraps(function)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **_defaults[-1].get(scoped, {}) | kwargs)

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

    def penalty(weights: Any) -> Any:
        sizes = (scale_l1, lambda w: ops.reduce_sum(ops.abs(w))), (scale_l2, nn.l2_loss.__wrapped__)  # type: ignore[attr-defined]
        terms = [(scale, size) for scale, size in sizes if isinstance(scale, Tensor) or scale]

        def build(w: Any) -> Any:
            return functools.reduce(ops.add, [size(w) * scale for scale, size in terms])

        return graph_of([weights]).apply("regularizer", None, build, weights) if terms else None

    return penalty


def l1_regularizer(scale: Any, scope: Any = None) -> Callable[[Any], Any]:
    """A function of weights that gives scale × Σ|w|."""
    return l1_l2_regularizer(scale, 0)


def l2_regularizer(scale: Any, scope: Any = None) -> Callable[[Any], Any]:
    """A function of weights that gives scale × ½Σw²."""
    return l1_l2_regularizer(0, scale)


def apply_regularization(regularizer: Callable[[Any], Any], weights_list: Iterable[Any] | None = None) -> Tensor:
    """The sum of the penalties of some weights, which also joins REGULARIZATION_LOSSES."""
    penalties = map(regularizer, weights_list or get_collection(GraphKeys.WEIGHTS))
    total = add_n([0.0 if penalty is None else penalty for penalty in penalties])
    add_to_collections(GraphKeys.REGULARIZATION_LOSSES, total)
    return total


@_add_arg_scope
def fully_connected(
    inputs: Any,
    num_outputs: int,
    activation_fn: Any = nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = initializers.glorot_uniform,
    weights_regularizer: Any = None,
    biases_initializer: Any = initializers.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: list[str] | None = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """A dense layer, by default with relu, whose variables are "weights" and "biases"."""
    weight = functools.partial(core.weight, trainable=trainable, collections=[*_MODEL, *(variables_collections or ())])
    kernel = weight("weights", weights_initializer, weights_regularizer)
    bias = weight("biases", biases_initializer, biases_regularizer)
    with core.layer_scope(scope, "fully_connected", reuse):
        z = core.affine(inputs, num_outputs, kernel, bias if biases_initializer and not normalizer_fn else None)
        outputs = core.activated(normalizer_fn(z, **normalizer_params or {}) if normalizer_fn else z, activation_fn)
    add_to_collections(outputs_collections, outputs)
    return outputs


@_add_arg_scope
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    *,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    trainable: bool = True,
    fused: Any = None,
    scope: Any = None,
) -> Tensor:
    """Batch normalisation. With `updates_collections=None`, its moving averages move whenever it runs."""
    inputs, is_usual = convert_to_tensor(inputs), updates_collections == GraphKeys.UPDATE_OPS
    is_fused = (fused is None or fused) and inputs.shape.rank in ((2, 4, 5) if is_usual else (2, 4))
    weight = functools.partial(core.weight, regularizer=None, trainable=False, collections=_MODEL)
    gamma = scale and weight("gamma", initializers.ones, trainable=trainable)
    beta = center and weight("beta", initializers.zeros, trainable=trainable)
    weights = [gamma, beta, weight("moving_mean", initializers.zeros), weight("moving_variance", initializers.ones)]
    with inputs.graph.as_default(), core.layer_scope(scope, "BatchNorm", reuse):
        outputs, steps = core.normalized(inputs, -1, decay, epsilon, is_training, is_fused, weights)
    if not trainable and is_usual and not (is_fused and inputs.shape.rank == 2):
        steps = []  # only here does TensorFlow hand over to tf.layers, whose frozen layers also freeze their averages
    for step in steps:
        add_to_collections(updates_collections, step)
    if updates_collections is None:
        with control_dependencies(steps):
            outputs = identity(outputs)
    return core.activated(outputs, activation_fn)


@_add_arg_scope
def dropout(
    inputs: Any, keep_prob: Any = 0.5, noise_shape: Any = None, is_training: Any = True,
    *, scope: Any = None, seed: Any = None,
) -> Tensor:  # fmt: skip
    """The inputs with each element kept with probability `keep_prob`, where `is_training` is true."""
    return core.dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training, scope or "Dropout")


def flatten(inputs: Any, *, scope: Any = None) -> Tensor:
    """Each observation as one row."""
    return core.flatten(inputs, scope)


def one_hot_encoding(labels: Any, num_classes: int, on_value: Any = 1.0, off_value: Any = 0.0) -> Tensor:
    """An older name for `tf.one_hot`."""
    return one_hot(labels, num_classes, on_value, off_value)


_LAYERS: list[Any] = [fully_connected, batch_norm, dropout, flatten, one_hot_encoding, apply_regularization]
_LAYERS += [xavier_initializer, variance_scaling_initializer, l1_regularizer, l2_regularizer, l1_l2_regularizer]
_SCOPES = {"arg_scope": _arg_scope, "add_arg_scope": _add_arg_scope}
layers = namespace("tf.contrib.layers", *_LAYERS, linear=functools.partial(fully_connected, activation_fn=None))
framework = namespace("tf.contrib.framework", get_or_create_global_step, **_SCOPES)
slim = namespace("tf.contrib.slim", *_LAYERS, **_SCOPES)

__getattr__ = missing("tf.contrib")
