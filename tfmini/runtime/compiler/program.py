"""A CompiledPlan is a plan compiled for one set of feed shapes."""

import contextvars
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.compiler.idioms import SMALL, for_loops, for_numpy, lower
from tfmini.runtime.compiler.ir import ASSUMPTION, IRValue
from tfmini.runtime.compiler.packing import pack_updates
from tfmini.runtime.compiler.printer import NumPyPrinter
from tfmini.runtime.compiler.rows import update_by_rows
from tfmini.runtime.compiler.schedule import Group, is_flat, schedule
from tfmini.runtime.compiler.tracing import trace
from tfmini.runtime.interpreter import Values
from tfmini.runtime.interrupts import uninterrupted
from tfmini.runtime.plan import Plan
from tfmini.runtime.store import Store, aligned

# Rough costs in microseconds. Tiers are chosen from these counts, never from a clock, so that a seed repeats exactly.
_SAVED_PER_CALL, _SAVED_PER_ELEMENT = 0.35, 1e-4
_COMPILE_BASE, _COMPILE_PER_CALL = 900_000, 15_000


class CompiledPlan:
    """`run(*feeds)` writes the variables and returns the results. `example` is an interpreted run of the plan."""

    def __init__(self, plan: Plan, example: Values, store: Store, tier: str) -> None:
        traced = pack_updates(update_by_rows(trace(plan, example)), store)
        if tier == "numba":
            from tfmini.runtime import fused  # it loads Numba

            traced = lower(traced, for_loops)
            groups = schedule(traced, fused.loop_of)
            printer = NumPyPrinter(traced, groups, store, fused.can_fuse)
        else:
            traced = lower(traced, for_numpy)
            groups = schedule(traced, _loop_of)
            printer = NumPyPrinter(traced, groups, store, None)

        self.tier, self.source, self.bytes = tier, printer.source(), printer.memory.bytes
        self.last_used = 0  # by the cache's clock
        # Whether it may stop in a run that has nothing wrong: outside a shortcut's limits, or in a branch not taken.
        self.makes_assumptions = any(node.context.guard is not None for node in plan.steps) or any(
            value.op == "check" and value.detail == ASSUMPTION for value in traced.ir.values.values()
        )
        self.runs_until_fusing = _runs_that_repay_fusing(groups) if tier == "numpy" else float("inf")
        names = self._execute(printer.memory.given)
        run = uninterrupted(names["run"]) if printer.splits_stores else names["run"]

        def array_of(value: IRValue) -> np.ndarray:
            return names[printer.memory.names[value]]

        kernels = {name: fused.Kernel(members, array_of) for name, members in printer.kernels.items()}
        names |= {name: kernel.call for name, kernel in kernels.items()}
        # A program that is one kernel can be repeated without coming back to Python.
        self.single_kernel = None
        if len(kernels) == 1 and not printer.numpy_calls and not printer.memory.passed:
            results = [array_of(result) if result else None for result in printer.results]
            if all(result is None or result.flags.c_contiguous for result in results):
                self.single_kernel = fused.SingleKernel(
                    next(iter(kernels.values())), [array_of(feed) for feed in traced.feeds], results
                )
                if self.single_kernel.gains_in_place:
                    run = self.single_kernel.run_in_place()

        self._impure = [node for node in plan.steps if not node.op.pure]
        self._store, self._outcomes = store, printer.outcomes
        self.run: Callable[..., list[Any]] = partial(self._run_impure, run) if self._impure else _quiet(run)
        self.refresh: Callable[[], None] = _quiet(names.get("refresh", lambda: None))

    def repeat(self, example: Values, feeds: Sequence[np.ndarray]) -> list[Any]:
        """`run`, for a run that has just been interpreted. Its impure ops have been called, and are not again."""
        if not self._impure:
            return self.run(*feeds)
        return self.run(*feeds, known={node: example[node] for node in self._impure})

    @np.errstate(all="ignore")
    def _run_impure(self, run: Callable[..., list[Any]], *feeds: np.ndarray, known: Values | None = None) -> list[Any]:
        try:
            self._outcomes.update(known or ())
            return run(*feeds)
        except CheckFailed as failure:
            failure.outcomes = dict(self._outcomes)
            raise
        finally:
            self._outcomes.clear()
            if self._store.reader is not self:  # an op ran the session itself, before this run's writes
                self._store.reader = None

    def _execute(self, given: dict[str, Any]) -> dict[str, Any]:
        names: dict[str, Any] = {}
        imports, _, rest = self.source.partition("\n")
        exec(imports, names)
        names |= given | {"empty": lambda shape, dtype: aligned(shape, np.dtype(dtype))}
        exec(compile("\n" + rest, "<compiled graph>", "exec"), names)
        return names


def _quiet(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, without NumPy's warnings. Entering a context where they are off is far quicker than np.errstate."""
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    return partial(context.run, function)


def _loop_of(value: IRValue) -> Hashable:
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
