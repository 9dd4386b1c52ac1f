"""Activations beyond the lectures: relatives of relu, and softsign."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node, op
from tfmini.ops.activations import ACTIVATION, sigmoid
from tfmini.ops.corners import step
from tfmini.ops.normal import normal_cdf, normal_density
from tfmini.ops.piecewise import abs, maximum, minimum

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772  # from Klambauer et al., 2017
_SATURATED = 1000.0  # from here on a gate is exactly 0 or 1; holding z there keeps 0 × ∞ out of gelu and silu


def _leaky_slope(z: Node, alpha: float) -> Node:
    """1 where z is positive, and alpha elsewhere."""
    return maximum(step(z), alpha) if np.ndim(alpha) == 0 and 0 <= alpha <= 1 else alpha + (1 - alpha) * step(z)


@op(
    **ACTIVATION,
    onnx="LeakyRelu",
    gradient=lambda grad, a, z, alpha: grad * _leaky_slope(z, alpha),
)
def leaky_relu(z: Array, *, alpha: float = 0.2) -> Array:
    """z where it is positive, and `alpha` × z elsewhere."""
    return np.where(z > 0, z, alpha * z)


@op(**ACTIVATION, onnx="Elu", gradient=lambda grad, a, z: grad * (minimum(a, 0) + 1))
def elu(z: Array) -> Array:
    """z where it is positive, and e^z − 1 elsewhere."""
    return np.maximum(z, 0) + np.expm1(np.minimum(z, 0))


def _selu_gradient(grad: Node, a: Node, z: Node) -> Node:
    return grad * (minimum(a, 0) + _SELU_SCALE + _SELU_SCALE * (_SELU_ALPHA - 1) * step(-z))


@op(**ACTIVATION, onnx="Selu", gradient=_selu_gradient)
def selu(z: Array) -> Array:
    """An elu scaled so that activations keep a mean of 0 and a variance of 1 from layer to layer."""
    return _SELU_SCALE * (np.maximum(z, 0) + _SELU_ALPHA * np.expm1(np.minimum(z, 0)))


@op(**ACTIVATION, gradient=lambda grad, a, z: grad * step(a * (6 - a)))
def relu6(z: Array) -> Array:
    """A relu that stops at 6, with slope 0 at both corners."""
    return np.minimum(np.maximum(z, 0), 6)


@op(
    **ACTIVATION,
    onnx="Softsign",
    gradient=lambda grad, a, z: grad / (1 + abs(z)) / (1 + abs(z)),
)
def softsign(z: Array) -> Array:
    """z / (1 + |z|), between −1 and 1."""
    return z / (1 + np.abs(z))


def _held(z: Node) -> Node:
    return minimum(maximum(z, -_SATURATED), _SATURATED)


@op(
    **ACTIVATION,
    onnx=lambda g, z: g.Max(z, -_SATURATED) * (0.5 * (1 + g.Erf(z * 0.5**0.5))),
    gradient=lambda grad, a, z: grad * (normal_cdf(z) + _held(z) * normal_density(z)),
)
def gelu(z: Array) -> Array:
    """z Φ(z), where Φ is the normal distribution function: the smooth relu of transformers."""
    return np.maximum(z, -_SATURATED) * normal_cdf.forward(z)


def _silu_gradient(grad: Node, a: Node, z: Node) -> Node:
    gate = sigmoid(z)
    return grad * gate * (1 + _held(z) * (1 - gate))


@op(
    **ACTIVATION,
    onnx=lambda g, z: g.Max(z, -_SATURATED) * g.Sigmoid(z),
    gradient=_silu_gradient,
)
def silu(z: Array) -> Array:
    """z σ(z), also called swish."""
    return np.maximum(z, -_SATURATED) * (1 / (1 + np.exp(-z)))
