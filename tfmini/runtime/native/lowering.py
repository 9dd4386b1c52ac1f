"""Primitives in the form in which kernels do them fastest."""

import numpy as np

from tfmini.graph.dtypes import float32, float64
from tfmini.runtime.compiler.ir import IR, IRValue
from tfmini.runtime.compiler.lowering import is_long_float32_sum
from tfmini.runtime.native.llvm.values import BOOL


def for_native(ir: IR, value: IRValue, args: list[IRValue]) -> IRValue | None:
    """The same value, in the form in which a loop is fastest and agrees with NumPy."""
    if value.op == "argmax":
        return _argmax(ir, value, args[0])
    if value.op == "divide" and value.dtype in (float32, float64) and (z := _logit(*args)):
        return ir.add("logistic", [z], None, value.shape, value.dtype)
    if is_long_float32_sum(value):  # NumPy adds a long row in pairs, which loses little; a loop adds one by one
        return ir.cast(ir.add("reduce", args, "add", value.shape, float64), value.dtype)
    if value.op == "power" and value.dtype.kind == "f" and args[1].shape == ():
        return _power(ir, value, *args)
    return None


def _power(ir: IR, value: IRValue, base: IRValue, exponent: IRValue) -> IRValue | None:
    """NumPy takes the root for an exponent of 0.5, which differs from the power at −0 and −inf."""
    root = ir.apply("sqrt", [base], value.dtype)
    if exponent.op == "constant":
        return root if exponent.equals(0.5) else None
    is_half = ir.apply("equal", [exponent, ir.number(0.5, value.dtype)], BOOL)
    return ir.apply("where", [is_half, root, ir.apply("power", [base, exponent], value.dtype)], value.dtype)


def _logit(above: IRValue, below: IRValue) -> IRValue | None:
    """z, if this fraction is 1 / (1 + exp(−z))."""
    if above.equals(1) and below.op == "add" and below.args[1].equals(1) and below.args[0].op == "exp":
        (exponent,) = below.args[0].args
        return exponent.args[0] if exponent.op == "negative" else None
    return None


def _argmax(ir: IR, value: IRValue, block: IRValue) -> IRValue:
    """The first place that holds the maximum or, as in NumPy, a NaN. Both searches are reductions, and vectorise."""
    n = block.shape[1]
    is_best = ir.apply("equal", [block, ir.reduce("maximum", block, [1], block.dtype)], BOOL)
    is_best = ir.apply("logical_or", [is_best, ir.apply("isnan", [block], BOOL)], BOOL)
    dtype = np.dtype(np.int32 if n < 2**31 else np.int64)
    places = ir.apply("where", [is_best, ir.table(np.arange(n, dtype=dtype)[:, None]), ir.number(n, dtype)], dtype)
    return ir.view("reshape", ir.cast(ir.reduce("minimum", places, [1], dtype), value.dtype), value.shape)
