"""The normal distribution function Φ, which gelu needs and NumPy lacks."""

import math
from functools import cache

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node, op
from tfmini.ops.arithmetic import exp

_FAR = 37.0  # Φ(−37) is about the smallest float64 with all its digits
_BEND = 5.0


def normal_density(z: Node) -> Node:
    """φ(z), the slope of Φ."""
    return exp(-0.5 * z * z) * (1 / math.sqrt(2 * math.pi))


@op(
    notation=r"\Phi(#1)",
    onnx=lambda g, z: 0.5 * (1 + g.Erf(z * math.sqrt(0.5))),
    gradient=lambda grad, out, z: grad * normal_density(z),
)
def normal_cdf(z: Array) -> Array:
    """Φ(z), the chance that a standard normal number is below z."""
    # The tail Φ(−|z|) is t e^(−z²/2) times a function of t so smooth that a polynomial matches it to rounding.
    t = _BEND / (_BEND + np.abs(z))
    u, (smooth, *lower) = 2 * t - 1, _coefficients(22 if z.dtype.itemsize > 4 else 9)
    for coefficient in lower:  # Horner's rule
        smooth = smooth * u + coefficient
    tail = t * np.exp(-0.5 * z * z) * smooth
    return np.where(z > 0, 1 - tail, tail)


@cache
def _coefficients(degree: int) -> list[float]:
    """Those of the polynomial in u = 2t − 1, highest power first, fitted to the standard library's erfc."""

    def smooth(u: float) -> float:
        t = (u + 1) / 2
        x = (_BEND / t - _BEND) * math.sqrt(0.5)
        return math.erfc(x) / 2 * math.exp(x * x) / t

    lowest = 2 * _BEND / (_BEND + _FAR) - 1
    fitted = np.polynomial.Chebyshev.interpolate(np.vectorize(smooth), degree, domain=[lowest, 1])
    return fitted.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
