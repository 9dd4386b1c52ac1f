"""Elementwise arithmetic. Inputs broadcast; a gradient rule may ignore that, since `gradients` undoes it."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import op
from tfmini.graph.dtypes import NUMBER, float32, float64
from tfmini.ops.logic import cast, equal, where


@op(takes=NUMBER, family="sum", notation="#1 + #2", gradient=[lambda grad, *_: grad, lambda grad, *_: grad])
def add(a: Array, b: Array) -> Array:
    """a + b"""
    return a + b


@op(takes=NUMBER, family="sum", notation="#1 - #2", gradient=[lambda grad, *_: grad, lambda grad, *_: -grad])
def subtract(a: Array, b: Array) -> Array:
    """a − b"""
    return a - b


@op(takes=NUMBER, family="sum", notation="-#1", gradient=lambda grad, out, x: -grad)
def negative(x: Array) -> Array:
    """−x"""
    return -x


@op(
    takes=NUMBER,
    family="product",
    notation=r"#1 \times #2",
    gradient=[lambda grad, out, a, b: grad * b, lambda grad, out, a, b: grad * a],
)
def multiply(a: Array, b: Array) -> Array:
    """a × b, element by element."""
    return a * b


@op(
    takes=NUMBER,
    returns=lambda dtype: dtype if dtype.kind == "f" else float32 if dtype.itemsize < 4 else float64,
    family="product",
    notation=r"\frac{#1}{#2}",
    gradient=[lambda grad, out, a, b: grad / b, lambda grad, out, a, b: -grad * (out / b)],
)
def divide(a: Array, b: Array) -> Array:
    """a / b. Integers give floats."""
    return a / b


@op(takes=NUMBER, family="product", notation=r"\lfloor #1 / #2 \rfloor")
def floordiv(a: Array, b: Array) -> Array:
    """a / b, rounded down."""
    return a // b


@op(
    takes=NUMBER,
    family="product",
    notation=r"#1 \bmod #2",
    gradient=[lambda grad, *_: grad, lambda grad, out, a, b: -grad * (a // b)],
)
def mod(a: Array, b: Array) -> Array:
    """The remainder of a // b."""
    return a % b


@op(takes=NUMBER, notation="{#1}^2", gradient=lambda grad, out, x: grad * 2 * x)
def square(x: Array) -> Array:
    """x²"""
    return x * x


@op(notation=r"\sqrt{#1}", gradient=lambda grad, out, x: grad * 0.5 / out)
def sqrt(x: Array) -> Array:
    """√x"""
    return np.sqrt(x)


@op(
    takes=NUMBER,
    notation="{#1}^{#2}",
    gradient=[
        lambda grad, out, x, p: grad * p * x ** where(equal(p, 0), 1, p - 1),
        lambda grad, out, x, p: grad * out * log(where(x > 0, x, 1)),
    ],
)
def pow(x: Array, p: Array) -> Array:
    """x to the power p."""
    return np.power(x, p)


@op(notation="e^{#1}", gradient=lambda grad, out, x: grad * out)
def exp(x: Array) -> Array:
    """e to the power x."""
    return np.exp(x)


@op(notation=r"\log(#1)", gradient=lambda grad, out, x: grad / x)
def log(x: Array) -> Array:
    """The natural logarithm."""
    return np.log(x)


@op(notation=r"\sin(#1)", gradient=lambda grad, out, x: grad * cos(x))
def sin(x: Array) -> Array:
    """The sine of x radians."""
    return np.sin(x)


@op(notation=r"\cos(#1)", gradient=lambda grad, out, x: -grad * sin(x))
def cos(x: Array) -> Array:
    """The cosine of x radians."""
    return np.cos(x)


@op(takes=NUMBER, notation="|#1|", gradient=lambda grad, out, x: grad * sign(x))
def abs(x: Array) -> Array:
    """The absolute value, with slope 0 at 0."""
    return np.abs(x)


@op(takes=NUMBER, gradient=lambda grad, out, x: grad * 0)
def sign(x: Array) -> Array:
    """−1, 0 or 1."""
    return np.sign(x)


@op(
    takes=NUMBER,
    notation=r"\max(#1, #2)",
    gradient=[
        lambda grad, out, a, b: grad * cast(a >= b, a.dtype),
        lambda grad, out, a, b: grad * cast(a < b, a.dtype),
    ],
)
def maximum(a: Array, b: Array) -> Array:
    """The larger of a and b. In a tie, a gets the gradient."""
    return np.maximum(a, b)


@op(
    takes=NUMBER,
    notation=r"\min(#1, #2)",
    gradient=[
        lambda grad, out, a, b: grad * cast(a <= b, a.dtype),
        lambda grad, out, a, b: grad * cast(a > b, a.dtype),
    ],
)
def minimum(a: Array, b: Array) -> Array:
    """The smaller of a and b. In a tie, a gets the gradient."""
    return np.minimum(a, b)
