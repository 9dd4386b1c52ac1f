"""Elementwise arithmetic. Inputs broadcast; a gradient rule may ignore that, since `gradients` undoes it."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import op
from tfmini.graph.dtypes import NUMBER, quotient_dtype


@op(
    takes=NUMBER,
    family="sum",
    notation="#1 + #2",
    linear=True,
    onnx="Add",
    commutative=True,
    gradient=[lambda grad, *_: grad, lambda grad, *_: grad],
)
def add(a: Array, b: Array) -> Array:
    """a + b, element by element. The shapes of a and b broadcast."""
    return a + b


@op(
    takes=NUMBER,
    family="sum",
    notation="#1 - #2",
    linear=True,
    onnx="Sub",
    gradient=[lambda grad, *_: grad, lambda grad, *_: -grad],
)
def subtract(a: Array, b: Array) -> Array:
    """a − b, element by element. The shapes of a and b broadcast."""
    return a - b


@op(takes=NUMBER, family="sum", notation="-#1", linear=True, onnx="Neg", gradient=lambda grad, out, x: -grad)
def negative(x: Array) -> Array:
    """−x, element by element."""
    return -x


@op(
    takes=NUMBER,
    family="product",
    notation=r"#1 \times #2",
    onnx="Mul",
    commutative=True,
    gradient=[lambda grad, out, a, b: grad * b, lambda grad, out, a, b: grad * a],
)
def multiply(a: Array, b: Array) -> Array:
    """a × b, element by element. The shapes of a and b broadcast. The matrix product is `matmul`."""
    return a * b


@op(
    takes=NUMBER,
    returns=quotient_dtype,
    family="product",
    notation=r"\frac{#1}{#2}",
    pole=True,
    onnx="Div",
    gradient=[lambda grad, out, a, b: grad / b, lambda grad, out, a, b: -grad * out / b],  # b² could overflow
)
def divide(a: Array, b: Array) -> Array:
    """a / b, element by element. The shapes of a and b broadcast. Integers give floats."""
    return a / b


@op(takes=NUMBER, notation="{#1}^2", gradient=lambda grad, out, x: grad * 2 * x)
def square(x: Array) -> Array:
    """x², element by element."""
    return x * x


@op(notation=r"\sqrt{#1}", pole=True, onnx="Sqrt", gradient=lambda grad, out, x: grad * 0.5 / out)
def sqrt(x: Array) -> Array:
    """√x, element by element. It is NaN below 0."""
    return np.sqrt(x)


@op(notation="e^{#1}", pole=True, onnx="Exp", gradient=lambda grad, out, x: grad * out)
def exp(x: Array) -> Array:
    """e to the power x, element by element."""
    return np.exp(x)


@op(notation=r"\log(#1)", pole=True, onnx="Log", gradient=lambda grad, out, x: grad / x)
def log(x: Array) -> Array:
    """The natural logarithm of each element of x. It is −inf at 0, and NaN below."""
    return np.log(x)
