"""A Program is a plan compiled for one set of feed shapes."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tfmini.runtime.compiler.idioms import SMALL, for_loops, for_numpy, respell
from tfmini.runtime.compiler.packing import pack_updates
from tfmini.runtime.compiler.rows import update_by_rows
from tfmini.runtime.compiler.schedule import Group, is_flat, schedule
from tfmini.runtime.compiler.tape import Value
from tfmini.runtime.compiler.tracing import trace
from tfmini.runtime.compiler.writer import Writer
from tfmini.runtime.interpreter import Values
from tfmini.runtime.interrupts import uninterrupted
from tfmini.runtime.plan import Plan
from tfmini.runtime.store import Store, aligned

# Rough costs in microseconds. Tiers are chosen from these counts, never from a clock, so that a seed repeats exactly.
_SAVED_PER_CALL, _SAVED_PER_ELEMENT = 0.35, 1e-4
_COMPILE_BASE, _COMPILE_PER_CALL = 900_000, 15_000


class Program:
    """`run(*feeds)` writes the variables and returns the results. `example` is an interpreted run of the plan."""

    def __init__(self, plan: Plan, example: Values, store: Store, tier: str) -> None:
        traced = pack_updates(update_by_rows(trace(plan, example)), store)
        if tier == "numba":
            from tfmini.runtime import fused  # it loads Numba

            traced = respell(traced, for_loops)
            groups = schedule(traced, fused.loop_of)
            writer = Writer(traced, groups, store, fused.can_fuse)
        else:
            traced = respell(traced, for_numpy)
            groups = schedule(traced, _loop_of)
            writer = Writer(traced, groups, store, None)

        self.tier, self.source, self.bytes = tier, writer.source(), writer.memory.bytes
        self.runs_until_fusing = _runs_that_repay_fusing(groups) if tier == "numpy" else float("inf")
        names = self._execute(writer.memory.given)
        self.refresh: Callable[[], None] = names.get("refresh", lambda: None)
        self.run: Callable[..., list[Any]] = uninterrupted(names["run"]) if writer.splits_stores else names["run"]

        def array_of(value: Value) -> np.ndarray:
            return names[writer.memory.names[value]]

        kernels = {name: fused.Kernel(members, array_of) for name, members in writer.kernels.items()}
        names |= {name: kernel.call for name, kernel in kernels.items()}
        # A program that is one kernel can be repeated without coming back to Python.
        self.whole = None
        if len(kernels) == 1 and not writer.numpy_calls and not writer.memory.passed:
            results = [array_of(result) if result else None for result in writer.results]
            if all(result is None or result.flags.c_contiguous for result in results):
                self.whole = fused.Whole(
                    next(iter(kernels.values())), [array_of(feed) for feed in traced.feeds], results
                )
                if self.whole.gains_in_place:
                    self.run = self.whole.run_in_place()

    def _execute(self, given: dict[str, Any]) -> dict[str, Any]:
        names: dict[str, Any] = {}
        imports, _, rest = self.source.partition("\n")
        exec(imports, names)
        names |= given | {"empty": lambda shape, dtype: aligned(shape, np.dtype(dtype))}
        exec(compile("\n" + rest, "<compiled graph>", "exec"), names)
        return names


def _loop_of(value: Value) -> Hashable:
    """NumPy gains from grouping at the two extremes: scalars, and arrays too long for the cache."""
    if value.op == "power" and value.dtype.kind != "f":  # it can fail, so it must come before any store
        return None
    if value.op == "copy" and value.shape == ():  # a scalar is slower to convert than an array
        return None
    return value.size if value.shape == () or (value.size > SMALL and is_flat(value)) else None


def _runs_that_repay_fusing(groups: list[Group]) -> float:
    values = [value for group in groups for value in group.values if value.op != "call"]
    saved = sum(_SAVED_PER_CALL + value.elementwise * value.size * _SAVED_PER_ELEMENT for value in values)
    return (_COMPILE_BASE + _COMPILE_PER_CALL * len(values)) / saved if saved else float("inf")
