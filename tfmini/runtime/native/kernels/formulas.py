"""Each elementwise primitive as a formula on vectors."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.native.kernels import series
from tfmini.runtime.native.llvm.values import Value, intrinsic, maximum, minimum, select

Formulas = dict[str, Callable[..., Value]]
_ON_ANYTHING: Formulas = {
    "where": select,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "maximum": maximum,
    "minimum": minimum,
    "isnan": lambda x: x != x,
    "logical_not": lambda x: x == 0,
    "logical_and": lambda a, b: a.astype(bool) & b.astype(bool),
    "logical_or": lambda a, b: a.astype(bool) | b.astype(bool),
    "logical_xor": lambda a, b: a.astype(bool) ^ b.astype(bool),
}
_ON_BITS: Formulas = {
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
}
_ON_NUMBERS: Formulas = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "absolute": abs,
}
_SERIES: Formulas = {name: getattr(series, name) for name in ("exp", "expm1", "logistic", "tanh", "log", "log1p")}
# LLVM calls the C library for these, one lane at a time.
_BY_LANE: Formulas = {name: partial(intrinsic, name) for name in ("sin", "cos", "tan", "sinh", "cosh")}
_BY_LANE |= {f"arc{name}": partial(intrinsic, f"a{name}") for name in ("sin", "cos", "tan")}
_BY_LANE |= {"power": partial(intrinsic, "pow")}
_ON_FLOATS: Formulas = {name: partial(intrinsic, name) for name in ("sqrt", "floor", "ceil", "rint", "copysign")} | {
    "divide": operator.truediv,
    "isfinite": lambda x: abs(x) < np.inf,
    "isinf": lambda x: abs(x) == np.inf,
    "sign": lambda x: select(x > 0, 1, select(x < 0, -1, x + 0)),  # NumPy's is +0 for −0
}
_ON_INTEGERS = _ON_ANYTHING | _ON_NUMBERS | _ON_BITS | {"right_shift": operator.rshift}
_FORMULAS: dict[str, Formulas] = {
    "f": _ON_ANYTHING | _ON_NUMBERS | _ON_FLOATS | _SERIES | _BY_LANE,
    "i": _ON_INTEGERS,
    "u": _ON_INTEGERS,
    "b": _ON_ANYTHING | _ON_BITS,
}
# Rough cycles for one element.
_CYCLES = dict.fromkeys(_BY_LANE, 30.0) | dict.fromkeys(_SERIES, 1.5) | {"divide": 0.5, "sqrt": 0.7}
CHEAP = 0.1


def has_formula(value: IRValue) -> bool:
    """Corners where a formula would differ from NumPy, such as `%` or a float cast to a byte, are left to it."""
    last = value.args[-1]
    if value.op == "copy":
        return last.dtype.kind != "f" or value.dtype.kind in "fb" or value.dtype in (np.int32, np.int64)
    if value.op == "right_shift":
        return last.op == "constant" and 0 <= last.detail.min() <= last.detail.max() < 8 * value.dtype.itemsize
    is_mixed = value.op != "where" and value.args[0].dtype != last.dtype  # as when int64 is compared with uint64
    return value.op in _FORMULAS[last.dtype.kind] and not is_mixed


def can_fold(reduction: IRValue) -> bool:
    source, kind = reduction.args[0].dtype.kind, reduction.dtype.kind
    return reduction.detail in _FORMULAS[kind] and (source != "f" or kind in "fb")


def formula(op: str, args: Sequence[Value], dtype: np.dtype) -> Value:
    return _cast(args[0], dtype) if op == "copy" else _FORMULAS[args[-1].dtype.kind][op](*args)


def _cast(x: Value, dtype: np.dtype) -> Value:
    """What NumPy makes of a float that no integer can hold depends on the processor, so NumPy is asked."""
    if x.dtype.kind != "f" or dtype.kind != "i":
        return x.astype(dtype)
    with np.errstate(invalid="ignore"):
        above, below, nan = np.array([np.inf, -np.inf, np.nan], x.dtype).astype(dtype)
    limit = 2.0 ** (8 * dtype.itemsize - 1)
    return select(x != x, nan, select(x >= limit, above, select(x < -limit, below, x.astype(dtype))))


def cycles(value: IRValue) -> float:
    return _CYCLES.get(value.op, CHEAP)


def identity(op: str, dtype: np.dtype) -> Any:
    """The number that a reduction starts from."""
    if op not in ("maximum", "minimum"):
        return getattr(np, op).identity
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if op == "maximum" else np.iinfo(dtype).max
    return op == "minimum" if dtype.kind == "b" else -np.inf if op == "maximum" else np.inf
