"""Workarounds for the ONNX operators that ONNX Runtime lacks for some dtypes, or computes unlike NumPy."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tfmini.graph.dtypes import float32, float64, int32
from tfmini.io.onnx_export.builder import WORKAROUNDS, OnnxBuilder, OnnxValue, operands
from tfmini.ops.rectifiers import _SELU_ALPHA, _SELU_SCALE

Form = Callable[..., OnnxValue]


def instead_of(operator: str, when: Callable[[np.dtype], bool] = lambda _: True) -> Callable[[Form], Form]:
    """Use the form for the dtypes that need it. For the others, tools that read the file should see the operator."""

    def register(form: Form) -> Form:
        def either(g: OnnxBuilder, *inputs: OnnxValue, **attrs: Any) -> OnnxValue:
            dtype = operands(operator, inputs)[0].dtype
            return form(g, *inputs, **attrs) if when(dtype) else g.plain(operator, *inputs, **attrs)

        WORKAROUNDS[operator] = either
        return form

    return register


def _is_float64(dtype: np.dtype) -> bool:
    return dtype == float64


def _is_whole(dtype: np.dtype) -> bool:
    return dtype.kind != "f"


def expm1(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    t = g.Tanh(x / 2)
    return g.Where(abs(x) < 0.5, 2 * t / (1 - t), g.Exp(x) - 1)


def log1p(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    """log(u), less what rounding added to u = 1 + x."""
    u = 1 + x
    return g.Where(abs(x) < 0.5, g.Log(u) - ((u - 1) - x) / u, g.Log(u))


def _elu(g: OnnxBuilder, z: OnnxValue, alpha: float = 1) -> OnnxValue:
    return g.Where(z > 0, z, alpha * expm1(g, z))


def _selu(g: OnnxBuilder, z: OnnxValue, alpha: float = _SELU_ALPHA, gamma: float = _SELU_SCALE) -> OnnxValue:
    return gamma * _elu(g, z, alpha)


def _leaky_relu(g: OnnxBuilder, z: OnnxValue, alpha: float = 0.01) -> OnnxValue:
    return g.Where(z > 0, z, alpha * z)


def _erf(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    """2/√π ∫ exp(−t²) from 0 to x, by Gauss's quadrature. Beyond 6, it is 1 to the last digit."""
    x = g.Clip(x, -6, 6)
    square, (places, weights) = x * x, np.polynomial.legendre.leggauss(40)
    terms = [g.Exp(square * -(t * t)) * w for t, w in zip(places.tolist(), weights.tolist(), strict=True) if t > 0]
    return g.Clip(x * reduce(g.Add, terms) * (2 / math.sqrt(math.pi)), -1, 1)


def _angle(g: OnnxBuilder, y: OnnxValue, x: OnnxValue) -> OnnxValue:
    """The angle of the point (x ≥ 0, y): found in float32, then corrected by a step of Newton's method."""
    rough = g.Atan((y / x).to(float32)).to(float64)
    cos, sin = g.Cos(rough), g.Sin(rough)
    return rough + (y * cos - x * sin) / (x * cos + y * sin)


def _sinh(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    return (expm1(g, x / 2) - expm1(g, x / -2)) * g.Cosh(x / 2)


def _unchanged(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    return x


def _never(g: OnnxBuilder, x: OnnxValue) -> OnnxValue:
    return x < x


_IN_FLOAT64: dict[str, Form] = {
    "Tan": lambda g, x: g.Sin(x) / g.Cos(x),
    "Atan": lambda g, x: _angle(g, g.Clip(x, -1e30, 1e30), g.constant(np.array(1.0))),
    "Asin": lambda g, x: _angle(g, x, g.Sqrt((1 - x) * (1 + x))),
    "Acos": lambda g, x: 2 * _angle(g, g.Sqrt(1 - x), g.Sqrt(1 + x)),
    "Sinh": _sinh,
    "Cosh": lambda g, x: (root := g.Exp(abs(x) / 2)) / 2 * root + g.Exp(-abs(x)) / 2,
    "Erf": _erf,
    "Softplus": lambda g, z: g.Relu(z) + log1p(g, g.Exp(-abs(z))),
    "LeakyRelu": _leaky_relu,
    "Elu": _elu,
    "Selu": _selu,
    "Softsign": lambda g, z: z / (1 + abs(z)),
}
for _operator, _form in _IN_FLOAT64.items():
    instead_of(_operator, _is_float64)(_form)
for _operator in ("Floor", "Ceil", "Round"):
    instead_of(_operator, _is_whole)(_unchanged)
for _operator in ("IsNaN", "IsInf"):
    instead_of(_operator, _is_whole)(_never)


@instead_of("Where", lambda dtype: dtype.kind == "b")
def _where(g: OnnxBuilder, condition: OnnxValue, a: OnnxValue, b: OnnxValue) -> OnnxValue:
    return g.Where(condition, a.to(int32), b.to(int32)).to(a.dtype)


@instead_of("Reshape")
def _reshape(g: OnnxBuilder, x: OnnxValue, shape: OnnxValue) -> OnnxValue:
    return g.plain("Reshape", x, shape, allowzero=1)  # or else a 0 means "as it was"


@instead_of("LogSoftmax", _is_float64)
def _log_softmax(g: OnnxBuilder, z: OnnxValue, axis: int = -1) -> OnnxValue:
    return g.plain("LogSoftmax", z, axis=axis) + 0 * g.Softmax(z, axis=axis)  # alone, it turns a NaN into a number
