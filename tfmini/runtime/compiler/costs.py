"""What a run costs, and when native code repays its compile. Counts decide, never a clock, so that a seed repeats."""

import math

from tfmini.runtime.compiler.ir import LEAVES, VIEWS, IRValue
from tfmini.runtime.compiler.tracing import IRFunction

SMALL = 40_000  # elements: several such arrays fit in a core's cache together

# Rough microseconds: of compiling, and of what native code saves in one run.
_COMPILE_BASE, _COMPILE_PER_VALUE, _COMPILE_MORE = 70_000, 1_200, {"dot": 7_000, "nest": 25_000}
_SAVED_PER_VALUE, _SAVED_PER_ELEMENT, _SAVED_PER_WINDOW_ELEMENT, _SAVED_PER_MULTIPLY_ADD = 0.5, 4e-4, 1.5e-3, 3e-6
_SAVED_PER_NEST = 40


def runs_that_repay_native(function: IRFunction) -> float:
    work = [(value, 1) for value in function.ir.needed_for(function.roots)]  # each with how often a run does it
    for value, times in work:
        if value.op == "loop":
            work += [(inner, times * value.detail.count) for inner in value.detail.values.values()]
    work = [(value, times) for value, times in work if value.op not in (*LEAVES, *VIEWS, "call", "loop_output")]
    compiling = _COMPILE_BASE + sum(_COMPILE_PER_VALUE + _COMPILE_MORE.get(value.op, 0) for value, _ in work)
    saved = sum(times * (_SAVED_PER_VALUE + _saved_by_size(value)) for value, times in work)
    return compiling / saved if saved else math.inf


def _saved_by_size(value: IRValue) -> float:
    if value.op == "nest":  # NumPy writes the windows out
        return _SAVED_PER_NEST + max(one.size for one in (value, *value.args)) * _SAVED_PER_WINDOW_ELEMENT
    if value.op == "dot":
        return value.size * (_SAVED_PER_ELEMENT + value.args[0].shape[-1] * _SAVED_PER_MULTIPLY_ADD)
    return (value.args[0] if value.op == "reduce" else value).size * _SAVED_PER_ELEMENT
