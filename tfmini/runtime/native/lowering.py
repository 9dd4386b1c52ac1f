"""Primitives in the form in which kernels do them fastest."""

import numpy as np

from tfmini.graph.dtypes import float32, float64
from tfmini.runtime.compiler.idioms import for_loops
from tfmini.runtime.compiler.ir import IR, IRValue
from tfmini.runtime.native.values import BOOL


def for_native(ir: IR, value: IRValue, args: list[IRValue]) -> IRValue | None:
    if value.op == "argmax":
        return _argmax(ir, value, args[0])
    if value.op == "divide" and value.dtype in (float32, float64) and (z := _logit(*args)):
        return ir.add("logistic", [z], None, value.shape, value.dtype)
    return for_loops(ir, value, args)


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
