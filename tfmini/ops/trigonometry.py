"""Circular and hyperbolic functions. Angles are in radians; tanh is among the activations."""

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import op
from tfmini.ops.arithmetic import sqrt


@op(notation=r"\sin(#1)", onnx="Sin", gradient=lambda grad, out, x: grad * cos(x))
def sin(x: Array) -> Array:
    """The sine of each element of x, in radians."""
    return np.sin(x)


@op(notation=r"\cos(#1)", onnx="Cos", gradient=lambda grad, out, x: -grad * sin(x))
def cos(x: Array) -> Array:
    """The cosine of each element of x, in radians."""
    return np.cos(x)


@op(notation=r"\tan(#1)", onnx="Tan", gradient=lambda grad, out, x: grad * (1 + out * out))
def tan(x: Array) -> Array:
    """The tangent of each element of x, in radians."""
    return np.tan(x)


@op(notation=r"\arcsin(#1)", pole=True, onnx="Asin", gradient=lambda grad, out, x: grad / sqrt((1 - x) * (1 + x)))
def asin(x: Array) -> Array:
    """The angle from −π/2 to π/2 whose sine is x, for each element."""
    return np.arcsin(x)


@op(notation=r"\arccos(#1)", pole=True, onnx="Acos", gradient=lambda grad, out, x: -grad / sqrt((1 - x) * (1 + x)))
def acos(x: Array) -> Array:
    """The angle from 0 to π whose cosine is x, for each element."""
    return np.arccos(x)


@op(notation=r"\arctan(#1)", onnx="Atan", gradient=lambda grad, out, x: grad / (1 + x * x))
def atan(x: Array) -> Array:
    """The angle from −π/2 to π/2 whose tangent is x, for each element."""
    return np.arctan(x)


@op(notation=r"\sinh(#1)", onnx="Sinh", gradient=lambda grad, out, x: grad * cosh(x))
def sinh(x: Array) -> Array:
    """The hyperbolic sine of each element of x."""
    return np.sinh(x)


@op(notation=r"\cosh(#1)", onnx="Cosh", gradient=lambda grad, out, x: grad * sinh(x))
def cosh(x: Array) -> Array:
    """The hyperbolic cosine of each element of x."""
    return np.cosh(x)
