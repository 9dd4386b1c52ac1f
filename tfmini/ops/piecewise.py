"""Elementwise functions with kinks or jumps."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import op
from tfmini.graph.dtypes import NUMBER
from tfmini.ops.corners import divisor, if_larger, sign


@op(takes=NUMBER, notation="|#1|", onnx="Abs", gradient=lambda grad, out, x: grad * sign(x))
def abs(x: Array) -> Array:
    """The absolute value of each element of x, with slope 0 at 0."""
    return np.abs(x)


@op(
    takes=NUMBER,
    notation=r"\max(#1, #2)",
    selects=True,
    onnx="Max",
    commutative=True,
    gradient=[
        lambda grad, out, a, b: if_larger(grad, a, b, tie=True),
        lambda grad, out, a, b: if_larger(grad, b, a, tie=False),
    ],
)
def maximum(a: Array, b: Array) -> Array:
    """The larger of a and b, element by element. Their shapes broadcast. In a tie, a gets the gradient."""
    return np.maximum(a, b)


@op(
    takes=NUMBER,
    notation=r"\min(#1, #2)",
    selects=True,
    onnx="Min",
    commutative=True,
    gradient=[
        lambda grad, out, a, b: if_larger(grad, b, a, tie=True),
        lambda grad, out, a, b: if_larger(grad, a, b, tie=False),
    ],
)
def minimum(a: Array, b: Array) -> Array:
    """The smaller of a and b, element by element. Their shapes broadcast. In a tie, a gets the gradient."""
    return np.minimum(a, b)


@op(
    takes=NUMBER,
    selects=True,
    gradient=[
        lambda grad, out, x, low, high: if_larger(if_larger(grad, x, low, tie=True), high, x, tie=True),
        lambda grad, out, x, low, high: if_larger(grad, low, minimum(x, high), tie=False),
        lambda grad, out, x, low, high: if_larger(if_larger(grad, high, low, tie=True), x, high, tie=False),
    ],
)
def clip_by_value(x: Array, low: Array, high: Array) -> Array:
    """x, held between `low` and `high`, which broadcast with it. The gradient passes also at the bounds."""
    return np.maximum(np.minimum(x, high), low)


@op(takes=NUMBER, notation=r"\lfloor #1 \rfloor", onnx="Floor")
def floor(x: Array) -> Array:
    """Each element of x rounded down, in the same dtype. No gradient passes."""
    return np.floor(x) if x.dtype.kind == "f" else x


@op(takes=NUMBER, notation=r"\lceil #1 \rceil", onnx="Ceil")
def ceil(x: Array) -> Array:
    """Each element of x rounded up, in the same dtype. No gradient passes."""
    return np.ceil(x) if x.dtype.kind == "f" else x


@op(takes=NUMBER, onnx="Round")
def round(x: Array) -> Array:
    """The nearest whole number to each element of x; from halfway, the even one. No gradient passes."""
    return np.rint(x) if x.dtype.kind == "f" else x


@op(takes=NUMBER, family="product", notation=r"\lfloor #1 / #2 \rfloor")
def floordiv(a: Array, b: Array) -> Array:
    """a / b rounded down, also written `a // b`. The shapes broadcast. No gradient passes."""
    return a // divisor(b)


@op(
    takes=NUMBER,
    family="product",
    notation=r"#1 \bmod #2",
    gradient=[lambda grad, *_: grad, lambda grad, out, a, b: -grad * (a // b)],
)
def mod(a: Array, b: Array) -> Array:
    """The remainder of a // b, also written `a % b`. It has the sign of b. The shapes broadcast."""
    return a % divisor(b)
