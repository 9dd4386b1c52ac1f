"""Small ops that keep gradient rules right at corners: at kinks, at 0 × ∞, and with NaN, which they never hide."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import RunError
from tfmini.graph import op
from tfmini.graph.dtypes import NUMBER


@op(takes=NUMBER, onnx="Sign", gradient=lambda grad, out, x: grad * 0)
def sign(x: Array) -> Array:
    """−1, 0 or 1, for each element of x that is negative, zero or positive."""
    return np.sign(x)


@op(notation="[#1 > 0]", gradient=lambda grad, out, x: grad * 0)
def step(x: Array) -> Array:
    """1 where x is positive, and 0 elsewhere."""
    return np.heaviside(x, 0)  # unlike x > 0, this keeps a NaN


@op(
    family="logic",
    linear=True,
    selects=True,
    gradient=[lambda grad, out, x, a, b, tie: if_larger(grad, a, b, tie=tie), None, None],
)
def if_larger(x: Array, a: Array, b: Array, *, tie: bool) -> Array:
    """`x` where a > b, and also where a = b if `tie`; 0 elsewhere."""
    wins, loses = (a >= b, a < b) if tie else (a > b, a <= b)
    return np.where(loses, 0, np.where(wins, x, np.nan))


@op(
    family="product",
    notation=r"#1 \times #2",
    selects=True,
    gradient=[
        lambda grad, out, weight, x: weighted(grad, x),
        lambda grad, out, weight, x: weighted(weight, grad) + 0 * sign(x),  # a NaN in x must show
    ],
)
def weighted(weight: Array, x: Array) -> Array:
    """weight × x, where a weight of 0 cancels even an infinite x."""
    return weight * np.where(weight == 0, np.sign(x), x)


@op(
    family="product",
    notation=r"\frac{#1}{#2}",
    gradient=[lambda grad, out, a, b: ratio(grad, b), lambda grad, out, a, b: -ratio(weighted(grad, out), b)],
)
def ratio(a: Array, b: Array) -> Array:
    """a / b, where 0 / 0 is 0."""
    return a / np.where((a == 0) & (b == 0), 1, b)


@op(notation=r"\sqrt{#1}", onnx="Sqrt", gradient=lambda grad, out, x: weighted(ratio(step(out), 2 * out), grad))
def root(x: Array) -> Array:
    """√x, with slope 0 at 0."""
    return np.sqrt(x)


@op(notation="#1", gradient=lambda grad, out, x: grad * step(out + 1))
def non_negative(x: Array) -> Array:
    """(√x)²: x itself, but NaN where it is negative."""
    return np.where(x < 0, np.nan, x)


@op()
def shift_for(largest: Array) -> Array:
    """What to take from exponents so that none overflows. It cancels in the end, so it has no gradient."""
    return np.where(np.isfinite(largest), largest, 0)


def any_mistake(mistakes: Any) -> bool:
    """Whether a forward must refuse its inputs. Compiled code tests this in each run, and lets the interpreter tell."""
    return bool(mistakes.assume_none() if hasattr(mistakes, "assume_none") else np.any(mistakes))


def divisor(b: Array) -> Array:
    """b, for whole-number division: integers have no infinity to give."""
    if b.dtype.kind != "f" and any_mistake(b == 0):
        raise RunError("an integer cannot be divided by zero")
    return b
