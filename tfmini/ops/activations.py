"""The functions that a neuron applies to its net input z. In a gradient rule, `a` is the output f(z)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, Op, op
from tfmini.ops.arithmetic import exp
from tfmini.ops.corners import step
from tfmini.ops.logic import identity
from tfmini.ops.rectifiers import elu, gelu, leaky_relu, relu6, selu, silu, softsign
from tfmini.ops.reductions import reduce_sum, unchanged_shape
from tfmini.ops.summing import accumulator

ACTIVATION: dict[str, Any] = {"activation": True, "family": "activation"}


@op(**ACTIVATION, notation=r"\sigma(#1)", onnx="Sigmoid", gradient=lambda grad, a, z: grad * a * (1 - a))
def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e^−z), between 0 and 1."""
    return 1 / (1 + np.exp(-z))


@op(**ACTIVATION, notation=r"\tanh(#1)", onnx="Tanh", gradient=lambda grad, a, z: grad * (1 - a * a))
def tanh(z: Array) -> Array:
    """The hyperbolic tangent, between −1 and 1."""
    return np.tanh(z)


@op(**ACTIVATION, onnx="Relu", gradient=lambda grad, a, z: grad * step(a))  # step: is the output positive?
def relu(z: Array) -> Array:
    """max(0, z), with slope 0 at 0."""
    return np.maximum(z, 0)


@op(**ACTIVATION, onnx="Softplus", gradient=lambda grad, a, z: grad * sigmoid(z))
def softplus(z: Array) -> Array:
    """log(1 + e^z), a smooth relu."""
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))  # the same, but no power overflows


@op(
    **ACTIVATION,
    shape=unchanged_shape,
    onnx="Softmax",
    gradient=lambda grad, a, z, axis: a * (grad - reduce_sum(grad * a, axis, keepdims=True)),
)
def softmax(z: Array, *, axis: int = -1) -> Array:
    """e^z scaled to sum to 1 along `axis`: the last one by default, and 0 for observations in columns."""
    powers = np.exp(z - np.max(z, axis, keepdims=True))  # the shift cancels, and no power overflows
    return powers / np.sum(powers, axis, accumulator(z, axis), keepdims=True).astype(z.dtype)


@op(
    **ACTIVATION,
    shape=unchanged_shape,
    onnx="LogSoftmax",
    gradient=lambda grad, a, z, axis: grad - exp(a) * reduce_sum(grad, axis, keepdims=True),
)
def log_softmax(z: Array, *, axis: int = -1) -> Array:
    """log(softmax(z)), finite also where softmax rounds to 0."""
    shifted = z - np.max(z, axis, keepdims=True)
    return shifted - np.log(np.sum(np.exp(shifted), axis, accumulator(z, axis), keepdims=True).astype(z.dtype))


ACTIVATIONS: dict[str, Callable[..., Node]] = {"linear": identity} | {
    f.name: f for f in (sigmoid, tanh, relu, leaky_relu, softplus, softmax, elu, selu, relu6, softsign, gelu, silu)
}


def activation(z: Any, function: str | Callable[..., Node] = "sigmoid", name: str = "activation") -> Node:
    """a = f(z), where f is an op or the name of one, such as "sigmoid", "tanh", "relu", "softmax" or "linear"."""
    if callable(function):
        return function(z, name=name) if isinstance(function, Op) else function(z)
    if not isinstance(function, str) or function not in ACTIVATIONS:
        raise ArgumentError.unknown("activation", function, ACTIVATIONS)
    return ACTIVATIONS[function](z, name=name)
