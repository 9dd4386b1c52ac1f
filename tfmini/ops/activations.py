"""The functions that a neuron applies to its net input z."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, Op, op
from tfmini.ops.arithmetic import exp
from tfmini.ops.broadcasting import total_along
from tfmini.ops.guards import step
from tfmini.ops.logic import identity
from tfmini.ops.rectifiers import elu, leaky_slope, relu6, selu, softsign
from tfmini.ops.reductions import reduce_sum, unchanged_shape


@op(
    family="activation",
    notation=r"\sigma(#1)",
    activation=True,
    onnx="Sigmoid",
    gradient=lambda grad, a, z: grad * a * (1 - a),
)
def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e^−z), between 0 and 1."""
    return 1 / (1 + np.exp(-z))


@op(
    family="activation",
    notation=r"\tanh(#1)",
    activation=True,
    onnx="Tanh",
    gradient=lambda grad, a, z: grad * (1 - a * a),
)
def tanh(z: Array) -> Array:
    """The hyperbolic tangent, between −1 and 1."""
    return np.tanh(z)


@op(family="activation", activation=True, onnx="Relu", gradient=lambda grad, a, z: grad * step(z))
def relu(z: Array) -> Array:
    """max(0, z), with slope 0 at 0."""
    return np.maximum(z, 0)


@op(
    family="activation",
    activation=True,
    onnx="LeakyRelu",
    gradient=lambda grad, a, z, alpha: grad * leaky_slope(z, alpha),
)
def leaky_relu(z: Array, *, alpha: float = 0.2) -> Array:
    """z where it is positive, and alpha × z elsewhere."""
    return np.maximum(z, alpha * z) if 0 < alpha <= 1 else np.where(z > 0, z, alpha * z)


@op(family="activation", activation=True, onnx="Softplus", gradient=lambda grad, a, z: grad * sigmoid(z))
def softplus(z: Array) -> Array:
    """log(1 + e^z), a smooth relu."""
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


@op(
    family="activation",
    shape=unchanged_shape,
    activation=True,
    onnx="Softmax",
    gradient=lambda grad, p, z, axis: p * (grad - reduce_sum(grad * p, axis, keepdims=True)),
)
def softmax(z: Array, *, axis: int = -1) -> Array:
    """e^z scaled to sum to 1 along `axis`: the last one by default, and 0 for observations in columns."""
    powers = np.exp(z - np.max(z, axis, keepdims=True))
    return powers / total_along(powers, axis)


@op(
    family="activation",
    shape=unchanged_shape,
    activation=True,
    onnx="LogSoftmax",
    gradient=lambda grad, log_p, z, axis: grad - exp(log_p) * reduce_sum(grad, axis, keepdims=True),
)
def log_softmax(z: Array, *, axis: int = -1) -> Array:
    """log(softmax(z)), finite also where softmax rounds to 0."""
    shifted = z - np.max(z, axis, keepdims=True)
    return shifted - np.log(total_along(np.exp(shifted), axis))


ACTIVATIONS: dict[str, Callable[..., Node]] = {"linear": identity} | {
    f.name: f for f in (sigmoid, tanh, relu, leaky_relu, softplus, softmax, elu, selu, relu6, softsign)
}


def activation(z: Any, function: str | Callable[..., Node] = "sigmoid", name: str = "activation") -> Node:
    """a = f(z), where f is an op or the name of one, such as "sigmoid", "tanh", "relu", "softmax" or "linear"."""
    if callable(function):
        return function(z, name=name) if isinstance(function, Op) else function(z)
    if not isinstance(function, str) or function not in ACTIVATIONS:
        raise ArgumentError.unknown("activation", function, ACTIVATIONS)
    return ACTIVATIONS[function](z, name=name)
