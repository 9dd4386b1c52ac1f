"""The functions that a neuron applies to its net input z. In a gradient rule, `a` is the output f(z)."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import op
from tfmini.ops.arithmetic import exp
from tfmini.ops.corners import step
from tfmini.ops.reductions import reduce_sum, unchanged_shape
from tfmini.ops.summing import row_sums

ACTIVATION: dict[str, Any] = {"activation": True, "family": "activation"}


@op(**ACTIVATION, notation=r"\sigma(#1)", onnx="Sigmoid", gradient=lambda grad, a, z: grad * a * (1 - a))
def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e^−z) for each element, between 0 and 1."""
    return 1 / (1 + np.exp(-z))


@op(**ACTIVATION, notation=r"\tanh(#1)", onnx="Tanh", gradient=lambda grad, a, z: grad * (1 - a * a))
def tanh(z: Array) -> Array:
    """The hyperbolic tangent of each element of z, between −1 and 1."""
    return np.tanh(z)


@op(**ACTIVATION, onnx="Relu", gradient=lambda grad, a, z: grad * step(a))  # step: is the output positive?
def relu(z: Array) -> Array:
    """max(0, z) for each element, with slope 0 at 0."""
    return np.maximum(z, 0)


@op(**ACTIVATION, onnx="Softplus", gradient=lambda grad, a, z: grad * sigmoid(z))
def softplus(z: Array) -> Array:
    """log(1 + e^z) for each element: a smooth relu."""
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
    return powers / row_sums(powers, axis)


@op(
    **ACTIVATION,
    shape=unchanged_shape,
    onnx="LogSoftmax",
    gradient=lambda grad, a, z, axis: grad - exp(a) * reduce_sum(grad, axis, keepdims=True),
)
def log_softmax(z: Array, *, axis: int = -1) -> Array:
    """log(softmax(z)) along `axis`, finite also where softmax rounds to 0."""
    shifted = z - np.max(z, axis, keepdims=True)
    return shifted - np.log(row_sums(np.exp(shifted), axis))
