"""A plan, compiled for one set of feed shapes: this runs the compiler's passes, and then what a tier prints."""

from __future__ import annotations

import contextvars
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.compiler.costs import runs_that_repay_native
from tfmini.runtime.compiler.ir import ASSUMPTION, IRValue
from tfmini.runtime.compiler.loops.stepping import with_bodies
from tfmini.runtime.compiler.packing import pack_updates
from tfmini.runtime.compiler.rows import update_by_rows
from tfmini.runtime.compiler.tracing import IRFunction
from tfmini.runtime.interpreter import Values
from tfmini.runtime.interrupts import uninterrupted
from tfmini.runtime.numpy import tier as numpy_tier
from tfmini.runtime.numpy.blas import without_needless_threads
from tfmini.runtime.numpy.printer import NumPyPrinter
from tfmini.runtime.plan import Plan
from tfmini.runtime.store import Store, aligned
from tfmini.runtime.tiers import has_native_tier

if TYPE_CHECKING:
    from tfmini.runtime.native.dispatch.linking import Linked
    from tfmini.runtime.native.whole import WholeProgram


class CompiledPlan:
    """`run(*feeds)` writes the variables and returns the results. `traced` is the plan's trace.

    The tier "auto" is native if that repays within so many `runs`, and else NumPy.
    """

    def __init__(self, plan: Plan, traced: IRFunction, store: Store, tier: str, runs: float = 0) -> None:
        function = pack_updates(update_by_rows(traced), store)
        self._choose_tier(function, tier, runs)
        target = _native_tier().TARGET if self.tier == "native" else numpy_tier.TARGET
        function, groups = target.prepare(function)

        # On either tier, the program is a Python function. On the native one, that calls kernels where it can.
        printer = NumPyPrinter(function, groups, store, _native_tier().can_fuse if self.tier == "native" else None)
        self.source, self.bytes = printer.source(), printer.memory.bytes
        names = self._execute(printer.memory.given)
        run = uninterrupted(names["run"]) if printer.splits_stores else names["run"]
        if self.runs_that_repay < math.inf:  # it is on NumPy only until native code repays
            run = without_needless_threads(run, (value for group in with_bodies(groups) for value in group.values))

        self._impure = [node for node in plan.steps if not node.op.pure]
        self._store, self._outcomes = store, printer.outcomes
        self.run: Callable[..., list[Any]] = partial(self._run_impure, run) if self._impure else _quiet(run)
        self.refresh: Callable[[], None] = _quiet(names.get("refresh", lambda: None))
        self.last_used = 0  # by the cache's clock
        # Whether it may stop in a run that has nothing wrong: outside a shortcut's limits, or in a branch not taken.
        self.makes_assumptions = any(node.context.guard is not None for node in plan.steps) or any(
            value.op == "check" and value.detail == ASSUMPTION for value in function.ir.values.values()
        )

        self.native: dict[str, Linked] = {}
        self.whole: WholeProgram | None = None  # if there is no NumPy in it
        if printer.kernels:
            self._link_kernels(printer, function.feeds, names)

    def _choose_tier(self, function: IRFunction, tier: str, runs: float) -> None:
        self.tier, self.runs_that_repay = "numpy", runs_that_repay_native(function) if tier == "auto" else math.inf
        if tier == "native" or (runs > self.runs_that_repay and has_native_tier()):
            self.tier, self.runs_that_repay = "native", math.inf
        # A loop of unknown length moves when it has lost half a compile. So it never loses much more than one.
        self.runs_until_native = self.runs_that_repay / 2

    def _link_kernels(self, printer: NumPyPrinter, feeds: list[IRValue], names: dict[str, Any]) -> None:
        """Give the source's `names` the kernels that it calls. If they are all that it does, `run` bypasses it."""

        def array_of(value: IRValue) -> np.ndarray:
            return names[printer.memory.names[value]]

        linked, temporary_bytes = _native_tier().link([*printer.kernels.values()], array_of)
        self.native, self.bytes = dict(zip(printer.kernels, linked, strict=True)), self.bytes + temporary_bytes
        names |= {name: steps.call for name, steps in self.native.items()}
        if len(linked) > 1 or printer.numpy_calls or printer.memory.passed:
            return
        results = [array_of(result) if result else None for result in printer.results]
        if all(result is None or result.flags.c_contiguous for result in results):
            self.whole = whole = _native_tier().WholeProgram(linked[0], [array_of(feed) for feed in feeds], results)
            if not any(result and result.base in feeds for result in printer.results):
                self.run = whole.run_in_place(_movable(printer))

    def listing(self) -> str:
        """The program, for people to read."""
        if not self.native:
            return self.source
        from tfmini.runtime.native.listing import listing

        return listing(self.native, None if self.whole else self.source)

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


def _native_tier() -> Any:
    from tfmini.runtime.native import tier  # it loads LLVM

    return tier


def _movable(printer: NumPyPrinter) -> list[int]:
    """Which results each fill a buffer of their own, in which nothing is kept from one run to the next."""
    bases = Counter(result.base for result in printer.results if result)
    return [
        at
        for at, result in enumerate(printer.results)
        if result
        and bases[result.base] == 1
        and result.size == result.base.size
        and printer.memory.is_lent(result.base)
    ]


def _quiet(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, without NumPy's warnings. Entering a context where they are off is far quicker than np.errstate."""
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    return partial(context.run, function)
