"""Exponentials and logarithms as branch-free series. The C library's own take one number at a time, and stop a
loop from being vectorised. These agree with NumPy's to a few units in the last place, NaN and infinities included."""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from tfmini.runtime.fused.machine import fma, recast, select

NAMES = ("exp", "expm1", "tanh", "log", "log1p")
_inlined = numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@cache
def functions(dtype: np.dtype) -> dict[str, Any]:
    """The functions for one float dtype. Every constant has that dtype, or Numba would widen the arithmetic."""
    real, limits = dtype.type, np.finfo(dtype)
    whole = np.dtype(f"i{dtype.itemsize}").type
    is_narrow = dtype == np.float32
    digits, bias = limits.nmant, limits.maxexp - 1
    zero, one, two, infinity, nan, tiny = real(0), real(1), real(2), real(np.inf), real(np.nan), limits.tiny
    # log 2 in two parts, of which the first multiplies any exponent exactly.
    log2_high, log2_low = real(355 / 512), real(-2.12194440054690582768e-4)
    per_log2, root_half = real(1 / math.log(2)), real(math.sqrt(0.5))
    rounder = real(1.5 * 2**digits)  # adding it rounds to a whole number, which lands in the low bits
    # Beyond `exp_limit`, e^x is 0 or infinite; beyond `reach`, it and 1 no longer count beside each other.
    exp_limit, reach, lift = real((bias + digits + 2) * math.log(2)), real(40), real(2.0 ** (digits + 1))
    exp_series = tuple(real(1 / math.factorial(n)) for n in range(7 if is_narrow else 13, 1, -1))
    log_series = tuple(real(2 / n) for n in range(9 if is_narrow else 21, 1, -2))

    @_inlined
    def polynomial(x: Any, coefficients: Any) -> Any:
        """Odd and even powers are summed apart, so that the processor can work on both at once."""
        odd, even = coefficients[0], coefficients[1]
        for at in range(2, len(coefficients), 2):
            odd, even = fma(odd, x * x, coefficients[at]), fma(even, x * x, coefficients[at + 1])
        return fma(odd, x, even)

    @_inlined
    def split(x: Any) -> Any:
        """n and p such that e^x = 2^n (1 + p)."""
        shifted = fma(x, per_log2, rounder)
        n = shifted - rounder
        rest = fma(-n, log2_low, fma(-n, log2_high, x))
        return whole(recast(shifted) - recast(rounder)), fma(rest * rest, polynomial(rest, exp_series), rest)

    @_inlined
    def power_of_two(n: Any) -> Any:
        return recast(whole((n + bias) << digits))

    @_inlined
    def exp(x: Any) -> Any:
        n, p = split(select(x > exp_limit, exp_limit, select(x < -exp_limit, -exp_limit, x)))
        return (one + p) * power_of_two(n >> 1) * power_of_two(n - (n >> 1))  # 2^n itself may be out of range

    @_inlined
    def expm1(x: Any) -> Any:
        n, p = split(select(x > exp_limit, exp_limit, select(x < -reach, -reach, x)))
        low, high = power_of_two(n >> 1), power_of_two(n - (n >> 1))
        return math.copysign(select(x > reach, (one + p) * low * high, fma(low * high, p, low * high - one)), x)

    @_inlined
    def tanh(x: Any) -> Any:
        n, p = split(select(two * abs(x) > reach, reach, two * abs(x)))
        grown = fma(power_of_two(n), p, power_of_two(n) - one)  # e^2|x| − 1, without cancellation near 0
        return math.copysign(grown / (grown + two), x)

    @_inlined
    def log(x: Any) -> Any:
        bits = recast(select(x < tiny, x * lift, x))
        n = whole(bits - recast(root_half)) >> digits
        rest = recast(whole(bits - (n << digits))) - one  # x = 2^n (1 + rest), with rest near 0
        s = rest / (rest + two)
        near = fma(s * s * s, polynomial(s * s, log_series), fma(-s, rest, rest))
        power = real(np.int32(n)) - select(x < tiny, real(digits + 1), zero)
        result = fma(power, log2_high, fma(power, log2_low, near))
        return select(x > zero, select(x < infinity, result, x), select(x == zero, -infinity, nan))

    @_inlined
    def log1p(x: Any) -> Any:
        rounded = one + x
        lost = (x - (rounded - one)) / rounded
        return math.copysign(log(rounded) + select(lost == lost, lost, zero), x)

    return {"exp": exp, "expm1": expm1, "tanh": tanh, "log": log, "log1p": log1p}
