"""When native code repays its compile. It is judged from counts, never from a clock, so that a seed repeats exactly."""

import math

from tfmini.runtime.compiler.ir import LEAVES, VIEWS, IRValue
from tfmini.runtime.compiler.tracing import IRFunction

# Rough microseconds: of compiling, and of what native code saves in one run.
_COMPILE_BASE, _COMPILE_PER_VALUE = 100_000, 1_500
_SAVED_PER_VALUE, _SAVED_PER_ELEMENT, _SAVED_PER_MULTIPLY_ADD = 0.5, 4e-4, 5e-6
_EAGERNESS = 2  # moving a little early costs at most one compile, and moving late has no such bound


def runs_that_repay_native(function: IRFunction) -> float:
    results = [result for result in function.results if isinstance(result, IRValue)]
    needed = function.ir.needed_for([*function.stores.values(), *results])
    work = [(value, 1) for value in needed]  # each with how often a run does it
    for value, times in work:
        if value.op == "loop":
            work += [(inner, times * value.detail.count) for inner in value.detail.values.values()]
    values = {value: times for value, times in work if value.op not in (*LEAVES, *VIEWS, "call", "loop_output")}
    saved = sum(times * _saved(value) for value, times in values.items())
    return (_COMPILE_BASE + _COMPILE_PER_VALUE * len(values)) / saved / _EAGERNESS if saved else math.inf


def _saved(value: IRValue) -> float:
    elements = value.args[0].size if value.op == "reduce" else value.size
    multiply_adds = value.size * value.args[0].shape[-1] if value.op == "dot" else 0
    return _SAVED_PER_VALUE + elements * _SAVED_PER_ELEMENT + multiply_adds * _SAVED_PER_MULTIPLY_ADD
