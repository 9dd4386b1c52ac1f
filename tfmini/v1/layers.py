"""`tf.layers`: functions that make a layer's variables with `get_variable`, and apply them."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from tfmini import ops
from tfmini.errors import ShapeError
from tfmini.graph import Node, is_node
from tfmini.layers import normalization
from tfmini.v1 import initializers
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.namespaces import missing, refuse_options
from tfmini.v1.framework.scopes import AUTO_REUSE, get_variable_scope, variable_scope
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.variables import Variable, add_penalty, get_variable
from tfmini.v1.framework.wrapping import scalar
from tfmini.v1.nn import bias_add, dropped
from tfmini.v1.ops.matrices import matmul, tensordot
from tfmini.v1.ops.sources import convert_to_tensor

Weight = Callable[[list[int], Any], Variable]


def layer_scope(name: Any, default_name: str, reuse: Any) -> AbstractContextManager[Any]:
    return variable_scope(name or (default_name if reuse else None), default_name, reuse=reuse)


def _width(inputs: Tensor, layer: str, axis: int = -1) -> int:
    if (inputs.shape.rank or 0) < 2 or inputs.shape[axis].value is None:
        raise ShapeError(f"{layer} takes rows of a known width, such as a placeholder [None, 3], not {inputs!r}")
    return inputs.shape[axis].value


def weight(name: str, initializer: Any, regularizer: Any, trainable: bool, **options: Any) -> Weight:
    """How to make or find one of a layer's variables, once its shape and dtype are known."""

    def make(shape: list[int], dtype: Any) -> Variable:
        start = getattr(initializers, initializer) if isinstance(initializer, str) else initializer
        is_new = get_variable_scope().full_name(name) not in graph_of(()).variable_store
        variable = get_variable(name, shape, dtype, start, trainable=trainable, **options)
        add_penalty(variable, regularizer if is_new else None, f"{name}/Regularizer")  # beside that of the scope
        return variable

    return make


def affine(inputs: Any, units: int, kernel: Weight, bias: Weight | None) -> Tensor:
    """inputs @ kernel + bias"""
    inputs = convert_to_tensor(inputs)
    weights = kernel([_width(inputs, "a dense layer"), units], inputs.dtype)
    biases = None if bias is None else bias([units], inputs.dtype)
    product = matmul(inputs, weights) if inputs.shape.rank == 2 else tensordot(inputs, weights, 1)
    return product if biases is None else bias_add(product, biases)


def activated(z: Tensor, activation: Callable[[Tensor], Tensor] | str | None) -> Tensor:
    if isinstance(activation, str):
        return z.graph.apply(activation.title(), None, ops.activation, z, activation, None)
    return z if activation is None else activation(z)


def dense(
    inputs: Any,
    units: int,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = initializers.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    activity_regularizer: Any = None,
    kernel_constraint: Any = None,
    bias_constraint: Any = None,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> Tensor:
    """activation(inputs @ kernel + bias), with the variables "dense/kernel" and "dense/bias"."""
    refuse_options("dense", activity_regularizer=activity_regularizer)
    kernel = weight("kernel", kernel_initializer, kernel_regularizer, trainable, constraint=kernel_constraint)
    bias = weight("bias", bias_initializer, bias_regularizer, trainable, constraint=bias_constraint)
    with graph_of([inputs]).as_default(), layer_scope(name, "dense", reuse):
        return activated(affine(inputs, units, kernel, bias if use_bias else None), activation)


class Dense:
    """`dense` as an object, with the same arguments after `inputs`. Every call uses the same `kernel` and `bias`."""

    def __init__(self, units: int, activation: Any = None, *more: Any, name: Any = None, **options: Any) -> None:
        self.units, self.activation, self.name = units, activation, name
        self._apply = lambda inputs, **scope: dense(inputs, units, activation, *more, **options | scope)
        self._scope: Any = None

    def __call__(self, inputs: Any) -> Tensor:
        if self._scope is None:
            with variable_scope(self.name, "dense", auxiliary_name_scope=False) as self._scope:
                pass
        outputs = self._apply(inputs, name=self._scope, reuse=AUTO_REUSE if hasattr(self, "kernel") else None)
        made = outputs.graph.variable_store
        self.kernel, self.bias = (made.get(self._scope.full_name(name)) for name in ("kernel", "bias"))
        self.weights = self.variables = [variable for variable in (self.kernel, self.bias) if variable is not None]
        self.trainable_variables = self.trainable_weights = [weight for weight in self.weights if weight.trainable]
        return outputs

    apply = __call__


def dropout(
    inputs: Any, rate: Any = 0.5, noise_shape: Any = None, seed: Any = None, training: Any = False, name: Any = None
) -> Tensor:
    """The inputs with elements dropped at `rate` where `training` is true, and unchanged otherwise."""
    return dropped(inputs, rate, None, noise_shape, training, seed, name)


def flatten(inputs: Any, name: str | None = None) -> Tensor:
    """Each observation as one row."""

    def build(x: Node) -> Node:
        rest: Any = (None,) if x.shape is None else x.shape[1:]
        return ops.reshape(x, [ops.shape(x)[0], -1] if None in rest else [-1, math.prod(rest)])

    return graph_of([inputs]).apply("flatten", name, build, convert_to_tensor(inputs))


def normalized(
    inputs: Tensor, axis: int, momentum: Any, epsilon: float, training: Any, is_fused: bool, weights: list[Any]
) -> tuple[Tensor, list[Any]]:
    """Batch normalisation, and the steps of its moving averages. `weights` makes gamma, beta and those two.

    TensorFlow's fused kernel normalises alike, but moves the variance towards the sample's, with divisor n − 1.
    """
    width, rank = _width(inputs, "batch normalisation", axis), len(inputs.shape)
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
    return outputs, steps


def batch_normalization(
    inputs: Any,
    axis: int = -1,
    momentum: Any = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = initializers.zeros,
    gamma_initializer: Any = initializers.ones,
    moving_mean_initializer: Any = initializers.zeros,
    moving_variance_initializer: Any = initializers.ones,
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    *,
    training: Any = False,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
    fused: Any = None,
) -> Tensor:
    """The inputs standardised by the batch's statistics where `training` is true, and else by their moving averages.

    The operations that move those averages are in the collection UPDATE_OPS; run them with each training step.
    """
    weights = [
        scale and weight("gamma", gamma_initializer, gamma_regularizer, trainable),
        center and weight("beta", beta_initializer, beta_regularizer, trainable),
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


__getattr__ = missing("tf.layers")
