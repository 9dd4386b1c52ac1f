"""Powers, and the relatives of exp and log."""

import math

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import RunError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import NUMBER
from tfmini.ops.arithmetic import exp, log
from tfmini.ops.corners import any_mistake, ratio, weighted
from tfmini.ops.logic import where


def _exponent_gradient(grad: Node, power: Node, x: Node) -> Node:
    """As in TensorFlow, it is 0 for a base that has no logarithm."""
    return grad * power * log(where(x > 0, x, 1))


@op(
    takes=NUMBER,
    notation="{#1}^{#2}",
    pole=True,
    onnx="Pow",
    gradient=[
        lambda grad, out, x, p: grad * _monomial(p, x, p - 1),
        lambda grad, out, x, p: _exponent_gradient(grad, out, x),
    ],
)
def pow(x: Array, p: Array) -> Array:
    """x to the power p, element by element, also written `x ** p`. The shapes broadcast."""
    if p.dtype.kind == "i" and any_mistake(p < 0):
        raise RunError("an integer has no negative powers; convert it with tf.cast")
    return np.power(x, p)


@op(
    notation="#1 {#2}^{#3}",
    pole=True,
    gradient=[
        lambda grad, out, factor, x, p: grad * x**p,
        lambda grad, out, factor, x, p: grad * _monomial(factor * p, x, p - 1),
        lambda grad, out, factor, x, p: _exponent_gradient(grad, out, x),
    ],
)
def _monomial(factor: Array, x: Array, p: Array) -> Array:
    """factor × x^p. The derivatives of a polynomial end in a factor of 0, which must not meet 0⁻¹."""
    return factor * np.power(x, np.where(factor == 0, 0, p))


@op(notation=r"\frac{1}{#1}", pole=True, onnx="Reciprocal", gradient=lambda grad, out, x: -grad * out * out)
def reciprocal(x: Array) -> Array:
    """1 / x, element by element."""
    return 1 / x


@op(notation=r"\frac{1}{\sqrt{#1}}", pole=True, gradient=lambda grad, out, x: grad * -0.5 * out / x)
def rsqrt(x: Array) -> Array:
    """1 / √x, element by element."""
    return 1 / np.sqrt(x)


@op(
    takes=NUMBER,
    notation="(#1 - #2)^2",
    commutative=True,
    gradient=[lambda grad, out, a, b: grad * 2 * (a - b), lambda grad, out, a, b: grad * 2 * (b - a)],
)
def squared_difference(a: Array, b: Array) -> Array:
    """(a − b)², element by element. The shapes of a and b broadcast."""
    return np.square(a - b)


@op(notation="e^{#1} - 1", pole=True, gradient=lambda grad, out, x: grad * exp(x))
def expm1(x: Array) -> Array:
    """e^x − 1 for each element, exact also for tiny x."""
    return np.expm1(x)


@op(notation=r"\log(1 + #1)", pole=True, gradient=lambda grad, out, x: grad / (1 + x))
def log1p(x: Array) -> Array:
    """log(1 + x) for each element, exact also for tiny x."""
    return np.log1p(x)


@op(
    notation=r"#1 \log(#2)",
    pole=True,
    gradient=[lambda grad, out, x, y: weighted(grad, log(y)), lambda grad, out, x, y: ratio(grad * x, y)],
)
def xlogy(x: Array, y: Array) -> Array:
    """x × log(y) for each element, where 0 × log(0) is 0. The shapes broadcast."""
    return weighted.forward(x, np.log(y))


@op(onnx="Erf", gradient=lambda grad, out, x: grad * (2 / math.sqrt(math.pi)) * exp(-x * x))
def erf(x: Array) -> Array:
    """Gauss's error function of each element of x, between −1 and 1."""
    return np.vectorize(math.erf, otypes=[float])(x)
