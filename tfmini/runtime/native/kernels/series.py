"""Exponentials and logarithms as branch-free series, since the C library's take one number at a time.

They agree with NumPy's to a few units in the last place, NaN and infinities included.
"""

import math
from collections.abc import Sequence

import numpy as np

from tfmini.runtime.native.llvm.values import Value, fma, intrinsic, select

# log 2 in two parts, of which the first multiplies any exponent exactly.
_LOG2_HIGH, _LOG2_LOW = 355 / 512, -2.12194440054690582768e-4
_REACH = 40  # beyond it, e^x and 1 no longer count beside each other


def exp(x: Value) -> Value:
    vanishes = x < -_exp_limit(x)  # as behind attention's mask; arithmetic that underflows is slow
    p, low, high = _split(select(vanishes, 0, _at_most(x, _exp_limit(x))), factors=2)
    return select(vanishes, 0, fma(p, low, low) * high)


def expm1(x: Value) -> Value:
    p, low, high = _split(_at_most(select(x < -_REACH, -_REACH, x), _exp_limit(x)), factors=2)
    return intrinsic("copysign", select(x > _REACH, fma(p, low, low) * high, fma(low * high, p, low * high - 1)), x)


def logistic(z: Value) -> Value:
    """1 / (1 + e^−z). The 1 hides any underflow, so this is much less work than `exp`."""
    x, limits = -z, np.finfo(z.dtype)
    p, power = _split(_at_most(select(x < -_REACH, -_REACH, x), (limits.maxexp + 0.25) * math.log(2)), factors=1)
    half = (power.view(f"u{x.dtype.itemsize}") - (1 << limits.nmant)).view(x.dtype)  # in range, if 2^n just is not
    return 1 / fma(fma(p, 2, 2), half, 1)


def tanh(x: Value) -> Value:
    p, power = _split(_at_most(2 * abs(x), _REACH), factors=1)
    grown = fma(power, p, power - 1)  # e^2|x| − 1, without cancellation near 0
    return intrinsic("copysign", grown / (grown + 2), x)


def log(x: Value) -> Value:
    limits, whole = np.finfo(x.dtype), np.dtype(f"i{x.dtype.itemsize}")
    is_tiny, lift = x < limits.tiny, limits.nmant + 1
    bits = select(is_tiny, x * 2.0**lift, x).view(whole)
    n = (bits - np.array(math.sqrt(0.5), x.dtype).view(whole)) >> limits.nmant
    rest = (bits - (n << limits.nmant)).view(x.dtype) - 1  # x = 2^n (1 + rest), with rest near 0
    s = rest / (rest + 2)
    square = s * s
    series = _polynomial(square, [2 / k for k in range(9 if x.dtype.itemsize == 4 else 21, 1, -2)])
    near = fma(square * s, series, fma(-s, rest, rest))
    power = n.astype(np.int32).astype(x.dtype) - select(is_tiny, x.like(lift), 0)
    result = fma(power, _LOG2_HIGH, fma(power, _LOG2_LOW, near))
    return select(x > 0, select(x < np.inf, result, x), select(x == 0, x.like(-np.inf), np.nan))


def log1p(x: Value) -> Value:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return intrinsic("copysign", log(rounded) + select(lost == lost, lost, 0), x)


def _split(x: Value, factors: int) -> list[Value]:
    """p and 2^n such that e^x = 2^n (1 + p). Where 2^n itself may be out of range, it comes as two factors."""
    limits = np.finfo(x.dtype)
    # Adding this rounds to a whole number, and leaves n in the low bits, with the bias of each factor's exponent.
    rounder = 1.5 * 2**limits.nmant + factors * (limits.maxexp - 1)
    shifted = fma(x, 1 / math.log(2), rounder)
    n, bits = shifted - rounder, shifted.view(f"u{x.dtype.itemsize}")
    rest = fma(n, -_LOG2_LOW, fma(n, -_LOG2_HIGH, x))
    series = _polynomial(rest, [1 / math.factorial(k) for k in range(7 if x.dtype.itemsize == 4 else 13, 1, -1)])
    exponents = [bits] if factors == 1 else [half := bits >> 1, bits - half]
    return [fma(rest * rest, series, rest), *((exponent << limits.nmant).view(x.dtype) for exponent in exponents)]


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Odd and even powers are summed apart, so that the processor can work on both at once."""
    square, odd, even = x * x, x.like(coefficients[0]), x.like(coefficients[1])
    for at in range(2, len(coefficients), 2):
        odd, even = fma(odd, square, coefficients[at]), fma(even, square, coefficients[at + 1])
    return fma(odd, x, even)


def _at_most(x: Value, high: float) -> Value:
    """NaN stays NaN."""
    return select(x > high, high, x)


def _exp_limit(x: Value) -> float:
    """Beyond it, e^x is 0 or infinite."""
    return (np.finfo(x.dtype).maxexp + np.finfo(x.dtype).nmant + 1) * math.log(2)
