"""Primitives in the form in which kernels do them fastest."""

import numpy as np

from tfmini.runtime.compiler.idioms import for_loops
from tfmini.runtime.compiler.ir import IR, IRValue
from tfmini.runtime.native.values import BOOL


def for_native(ir: IR, value: IRValue, args: list[IRValue]) -> IRValue | None:
    if value.op == "argmax":
        return _argmax(ir, value, args[0])
    return for_loops(ir, value, args)


def _argmax(ir: IR, value: IRValue, block: IRValue) -> IRValue:
    """The first place that holds the maximum or, as in NumPy, a NaN. Both searches are reductions, and vectorise."""
    n = block.shape[1]
    is_best = ir.apply("equal", [block, ir.reduce("maximum", block, [1], block.dtype)], BOOL)
    is_best = ir.apply("logical_or", [is_best, ir.apply("isnan", [block], BOOL)], BOOL)
    dtype = np.dtype(np.int32 if n < 2**31 else np.int64)
    places = ir.apply("where", [is_best, ir.table(np.arange(n, dtype=dtype)[:, None]), ir.number(n, dtype)], dtype)
    return ir.view("reshape", ir.cast(ir.reduce("minimum", places, [1], dtype), value.dtype), value.shape)
