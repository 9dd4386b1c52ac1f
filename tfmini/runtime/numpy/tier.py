"""What the compiler asks of the NumPy tier."""

from collections.abc import Hashable
from functools import partial

from tfmini.runtime.compiler.costs import SMALL
from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.schedule import is_flat, schedule
from tfmini.runtime.compiler.targets import Target
from tfmini.runtime.numpy.lowering import for_numpy


def _loop_of(value: IRValue) -> Hashable:
    """NumPy gains from grouping at the two extremes: scalars, and arrays too long for the cache."""
    if value.op == "power" and value.dtype.kind != "f":  # it can fail, so it must come before any store
        return None
    if value.op == "copy" and value.shape == ():  # a scalar is slower to convert than an array
        return None
    return value.size if value.shape == () or (value.size > SMALL and is_flat(value)) else None


def _gains_by_batching(value: IRValue) -> bool:
    """A call on a small array costs more than its work. Larger ones are better off in the cache, step by step."""
    return value.op == "dot" or value.size <= 1024


TARGET = Target(for_numpy, partial(schedule, loop_of=_loop_of), _gains_by_batching)
