"""`tf.layers`: functions that make a layer's variables with `get_variable`, and apply them; and each as a class."""

import inspect
import math
from functools import partial
from typing import Any

from tfmini import ops
from tfmini.graph import Node, is_node
from tfmini.layers import normalization
from tfmini.ops.sliding import per_axis
from tfmini.v1 import initializers
from tfmini.v1.framework.graph import GraphKeys, graph_of, lowered
from tfmini.v1.framework.keywords import followed_by, refuse_options, with_all_keywords
from tfmini.v1.framework.layer import Layer as Layer
from tfmini.v1.framework.layer import Weight, activated, layer_scope, outline, weight, width_of
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.scopes import get_variable_scope
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import Function, scalar
from tfmini.v1.ops import convolutions
from tfmini.v1.ops.convolutions import bias_add, channel_axis
from tfmini.v1.ops.matrices import matmul
from tfmini.v1.ops.random import dropped
from tfmini.v1.ops.sources import convert_to_tensor


def _with_weights(
    weighted_sum: partial[Tensor], kind: str, activation: Any = None, use_bias: bool = True,
    kernel_initializer: Any = None, bias_initializer: Any = initializers.zeros,
    kernel_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
    kernel_constraint: Any = None, bias_constraint: Any = None,
    trainable: bool = True, name: Any = None, reuse: Any = None,
) -> Tensor:  # fmt: skip
    """The arguments that all layers with a kernel and a bias end with."""
    refuse_options(kind, activity_regularizer=activity_regularizer)
    kernel = weight("kernel", kernel_initializer, kernel_regularizer, trainable, constraint=kernel_constraint)
    bias = weight("bias", bias_initializer, bias_regularizer, trainable, constraint=bias_constraint)
    with graph_of(weighted_sum.keywords.values()).as_default(), layer_scope(name, kind, reuse):
        return activated(weighted_sum(kernel=kernel, bias=bias if use_bias else None), activation)


def affine(inputs: Any, units: int, *, kernel: Weight, bias: Weight | None) -> Tensor:
    """activation(inputs @ kernel + bias), with the variables "dense/kernel" and "dense/bias"."""
    inputs = convert_to_tensor(inputs)
    product = matmul(inputs, kernel([width_of(inputs, "a dense layer"), int(units)], inputs.dtype))
    return product if bias is None else bias_add(product, bias([int(units)], inputs.dtype))


def convolved(
    inputs: Any, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: Any = "channels_last", dilation_rate: Any = 1,
    *, kernel: Weight, bias: Weight | None, rank: int, is_transposed: bool = False,
) -> Tensor:  # fmt: skip
    """activation(inputs ∗ kernel + bias), with `filters` kernels that slide over the inputs."""
    x, size, filters = convert_to_tensor(inputs), per_axis("kernel_size", lowered(kernel_size), rank), int(filters)
    channels = width_of(x, "a convolutional layer", channel_axis(data_format))
    slide = {"strides": strides, "padding": padding, "data_format": data_format, "dilations": dilation_rate}
    if is_transposed:
        y = convolutions.conv2d_transpose(x, kernel([*size, filters, channels], x.dtype), None, **slide)
    else:
        convolve = convolutions.conv1d if rank == 1 else convolutions.conv2d
        y = convolve(x, kernel([*size, channels, filters], x.dtype), **slide)
    return y if bias is None else bias_add(y, bias([filters], x.dtype), data_format)


def _transposed(
    inputs: Any, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: Any = "channels_last", **weights: Any,
) -> Tensor:  # fmt: skip
    """The transpose of `conv2d`, which makes images larger: with padding="same", by the factor `strides`."""
    return convolved(inputs, filters, kernel_size, strides, padding, data_format, rank=2, is_transposed=True, **weights)


dense = followed_by(_with_weights, "dense")(affine)
conv1d = convolution1d = followed_by(_with_weights, "conv1d", rank=1)(convolved)
conv2d = convolution2d = followed_by(_with_weights, "conv2d", rank=2)(convolved)
conv2d_transpose = followed_by(_with_weights, "conv2d_transpose")(_transposed)


def _pooling(kind: str, pool: Function) -> Function:
    def pooling(
        inputs: Any, pool_size: Any, strides: Any, padding: str = "valid", data_format: Any = "channels_last",
        name: Any = None,
    ) -> Tensor:  # fmt: skip
        with graph_of([inputs]).name_scope(name or kind):
            return pool(inputs, pool_size, pool_size if strides is None else strides, padding, data_format)

    pooling.__name__, pooling.__doc__ = kind, pool.__doc__
    return pooling


max_pooling1d = _pooling("max_pooling1d", convolutions.max_pool1d)
max_pooling2d = _pooling("max_pooling2d", convolutions.max_pool2d)
average_pooling1d = _pooling("average_pooling1d", convolutions.avg_pool1d)
average_pooling2d = _pooling("average_pooling2d", convolutions.avg_pool2d)


def dropout(
    inputs: Any, rate: Any = 0.5, noise_shape: Any = None, seed: Any = None, training: Any = False, name: Any = None
) -> Tensor:
    """The inputs with elements dropped at `rate` where `training` is true, and unchanged otherwise."""
    return dropped(inputs, rate, None, noise_shape, training, seed, name)


def flatten(inputs: Any, name: str | None = None, data_format: str = "channels_last") -> Tensor:
    """Each observation as one row, in which the channels of a pixel lie together."""

    def build(x: Node) -> Node:
        rest: Any = (None,) if x.shape is None else x.shape[1:]
        moved = ops.transpose(x, [0, *range(2, len(rest) + 1), 1]) if channel_axis(data_format) == 1 else x
        rows = ops.reshape(moved, [ops.shape(x)[0], -1] if None in rest else [-1, math.prod(rest)])
        outline("Flatten", x, rows)
        return rows

    return graph_of([inputs]).apply("flatten", name, build, convert_to_tensor(inputs))


def normalized(
    inputs: Tensor, axis: int, momentum: Any, epsilon: float, training: Any, is_fused: bool, weights: list[Any]
) -> tuple[Tensor, list[Any]]:
    """Batch normalisation, and the steps of its moving averages. `weights` makes gamma, beta and those two.

    TensorFlow's fused kernel normalises alike, but moves the variance towards the sample's, with divisor n − 1.
    """
    width, rank = width_of(inputs, "batch normalisation", axis), len(inputs.shape)
    others = [place for place in range(rank) if place != axis % rank]

    def build(x: Node, training: Any, momentum: Any, gamma: Any, beta: Any, *averages: Node) -> list[Node]:
        used, steps, training = list(averages), [], scalar(training)
        if is_node(training) or training:
            used = batch = list(ops.moments(x, others))
            if is_node(training):
                used = [ops.where(training, *pair) for pair in zip(batch, averages, strict=True)]
                momentum = ops.where(training, ops.cast(momentum, x.dtype), 1)
            with inputs.graph.backstage():
                if is_fused:
                    n = ops.cast(ops.size(x) // width, x.dtype)
                    batch = [batch[0], batch[1] * (n / ops.maximum(n - 1, 1))]
                steps = [normalization.follow(*pair, momentum) for pair in zip(averages, batch, strict=True)]
        terms = [*used, beta, gamma]
        if others[-1] == rank - 1:
            terms = [None if term is None else ops.expand_dims(term, others) for term in terms]
        return [normalization.standardize(x, *terms, epsilon), *steps]  # type: ignore[call-arg]

    variables = [make([width], inputs.dtype) if make else None for make in weights]
    outputs, *steps = inputs.graph.apply("batchnorm", None, build, inputs, training, momentum, *variables)
    outline("BatchNormalization", inputs, outputs, steps)
    return outputs, steps


@with_all_keywords
def batch_normalization(
    inputs: Any, axis: int = -1, momentum: Any = 0.99, epsilon: float = 1e-3, center: bool = True, scale: bool = True,
    beta_initializer: Any = initializers.zeros, gamma_initializer: Any = initializers.ones,
    moving_mean_initializer: Any = initializers.zeros, moving_variance_initializer: Any = initializers.ones,
    beta_regularizer: Any = None, gamma_regularizer: Any = None, beta_constraint: Any = None,
    gamma_constraint: Any = None, training: Any = False, trainable: bool = True, name: Any = None, reuse: Any = None,
    *, fused: Any = None,
) -> Tensor:  # fmt: skip
    """The inputs standardised by the batch's statistics where `training` is true, and else by their moving averages.

    The operations that move those averages are in the collection UPDATE_OPS; run them with each training step.
    """
    weights = [
        scale and weight("gamma", gamma_initializer, gamma_regularizer, trainable, constraint=gamma_constraint),
        center and weight("beta", beta_initializer, beta_regularizer, trainable, constraint=beta_constraint),
        weight("moving_mean", moving_mean_initializer, None, False),
        weight("moving_variance", moving_variance_initializer, None, False),
    ]
    with graph_of([inputs]).as_default() as graph, layer_scope(name, "batch_normalization", reuse):
        inputs = convert_to_tensor(inputs)
        rank = inputs.shape.rank
        is_fused = (fused is None or fused) and rank in (4, 5) and axis % rank in (1, rank - 1)
        outputs, steps = normalized(inputs, axis, momentum, epsilon, training, is_fused, weights)
    graph.get_collection_ref(GraphKeys.UPDATE_OPS).extend(steps if trainable else [])
    return outputs


class _FunctionLayer(Layer):
    """A layer's function as an object. Its settings and its variables are attributes, such as `units` and `kernel`."""

    _function: Any
    _settings: dict[str, Any] = {}  # noqa: RUF012 (each object gets its own)
    _opens_name_scope = False  # the function does that

    def __init__(self, *args: Any, name: str | None = None, dtype: Any = None, _reuse: Any = None, **settings: Any):
        (bound := inspect.signature(type(self)).bind(*args, **settings)).apply_defaults()
        self._settings = {key: value for key, value in bound.arguments.items() if key != "name"}
        super().__init__(self._settings.get("trainable", True), name, dtype, _reuse=_reuse)

    def call(self, inputs: Any, *training: Any, **options: Any) -> Any:
        has_variables = "reuse" in inspect.signature(self._function).parameters
        options |= zip(["training"], training, strict=False)
        return self._function(
            inputs, **self._settings, **options, name=get_variable_scope() if has_variables else self.name
        )

    def __getattr__(self, name: str) -> Any:
        own = {variable.op.name.rpartition("/")[2]: variable for variable in self.variables}
        if name not in (known := {"bias": None} | self._settings | own):
            raise AttributeError(f"{type(self).__name__} has no {name!r}; its variables are made by its first call")
        return known[name]


def _as_class(title: str, function: Function) -> Any:
    """It takes the function's arguments after `inputs`, but for `training`, which goes with each call."""
    _, *parameters = inspect.signature(function).parameters.values()
    first = next(at for at, one in enumerate(parameters) if one.name in ("training", "name"))
    later = [one.replace(kind=one.KEYWORD_ONLY) for one in parameters[first:] if one.name not in ("training", "reuse")]
    members = {"__signature__": inspect.Signature([*parameters[:first], *later]), "__doc__": function.__doc__}
    return type(title, (_FunctionLayer,), members | {"_function": staticmethod(function)})


Dense, Dropout, Flatten = _as_class("Dense", dense), _as_class("Dropout", dropout), _as_class("Flatten", flatten)
Conv1D, Conv2D = _as_class("Conv1D", conv1d), _as_class("Conv2D", conv2d)
Conv2DTranspose = _as_class("Conv2DTranspose", conv2d_transpose)
MaxPooling1D, MaxPooling2D = _as_class("MaxPooling1D", max_pooling1d), _as_class("MaxPooling2D", max_pooling2d)
AveragePooling1D = _as_class("AveragePooling1D", average_pooling1d)
AveragePooling2D = _as_class("AveragePooling2D", average_pooling2d)
BatchNormalization = _as_class("BatchNormalization", batch_normalization)

__getattr__ = missing("tf.layers")
