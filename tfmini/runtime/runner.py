"""Choosing how to run: interpret what runs once, compile what repeats, and go native when it repeats enough."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from tfmini.errors import Error
from tfmini.graph import Variable
from tfmini.graph.origin import caller
from tfmini.runtime import heavy_runs
from tfmini.runtime.cache import RUNS_TO_REPLACE, ProgramCache
from tfmini.runtime.calls import CheckFailed, Outcomes, ShapeChanged
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.interpreter import Values
from tfmini.runtime.non_finite import require_finite
from tfmini.runtime.plan import Plan
from tfmini.runtime.request import Request, Shapes
from tfmini.runtime.safeguards import interpret_checked
from tfmini.runtime.store import Store
from tfmini.runtime.tiers import has_native_tier

if TYPE_CHECKING:
    from tfmini.runtime.compiler.tracing import IRFunction
    from tfmini.runtime.program import CompiledPlan

# Compiling costs about ten interpreted runs. That is felt only on a large plan, or with many small ones.
_LARGE_PLAN, _MANY_PROGRAMS = 1000, 32
_FEW_RUNS = 100  # what has come twice is taken to come so often
_NEEDLESS_STOP = (
    "compiled code stopped at a check that the interpreter passes, so this result is the interpreter's. "
    "Either rounding decides whether this run fails, or tfmini's compiler has a fault"
)


class Runner:
    """Runs a session's requests against its store, each on the tier that suits it."""

    def __init__(
        self,
        store: Store,
        tier: str,
        on_uninitialised: Callable[[Sequence[Variable]], None],
        on_outer_product: Callable[[Error], None],
    ) -> None:
        self.store, self.tier = store, tier
        self.last_tier: str | None = None
        self._on_uninitialised, self._on_outer_product = on_uninitialised, on_outer_product
        self._cache = ProgramCache()

    def interpret(self, plan: Plan, arrays: Sequence[ndarray], outcomes: Outcomes | None = None) -> Values:
        """Every value of a run, with nothing written."""
        return interpret_checked(plan.steps, self._given(plan, arrays), self._on_outer_product, outcomes)

    def _given(self, plan: Plan, arrays: Sequence[ndarray]) -> Values:
        self.initialise(plan.reads)
        values: Values = {variable: self.store.arrays[variable] for variable in plan.reads}
        values.update(zip(plan.feeds, arrays, strict=True))
        return values

    def initialise(self, variables: Iterable[Variable]) -> None:
        if missing := [variable for variable in variables if variable not in self.store.arrays]:
            self._on_uninitialised(missing)

    def run_checking(self, request: Request, values: Collection[Any]) -> list[Any]:
        computed = self.interpret(request.plan, checked_feeds(request.plan.feeds, values))
        require_finite(request.plan, computed)
        return self._finish(request.plan, computed)

    def run_slowly(self, request: Request, values: Collection[Any]) -> list[Any]:
        """A run that has no program, or whose program is due to go native."""
        plan, arrays = request.plan, checked_feeds(request.plan.feeds, values)
        self.initialise(plan.reads)
        if self.tier != "interpreter" and plan.writes.keys() <= self.store.arrays.keys():
            if tier := self._tier_due(request, _shapes(arrays)):
                program, example = self._compile(request, arrays, tier, _FEW_RUNS)
                if example and self.tier == "auto":
                    return self._finish(plan, example)
                return self._run_new(request, arrays, program, example)
            if at_once := self._compile_if_heavy(request, arrays):
                return self._run_new(request, arrays, at_once, {})
        return self._finish(plan, self.interpret(plan, arrays))

    def _tier_due(self, request: Request, shapes: Shapes) -> str | None:
        """The tier to compile this run for, if it has come often enough."""
        if program := request.programs.get(shapes):
            if program.runs_until_native <= 0 and not has_native_tier():
                program.runs_until_native = math.inf
            return "native" if program.runs_until_native <= 0 else None
        is_cheap = len(request.plan.steps) < _LARGE_PLAN and len(self._cache) < _MANY_PROGRAMS
        runs = 1 if self.tier != "auto" else 2 if is_cheap else 10
        return self.tier if self._cache.admits(request, shapes, after=runs) else None

    def _compile_if_heavy(self, request: Request, arrays: Sequence[ndarray]) -> CompiledPlan | None:
        """A program for a run that has not come often, if that is quicker than interpreting it."""
        plan, given = request.plan, self._given(request.plan, arrays)
        if self._cache.is_full or _shapes(arrays) in request.programs:
            return None
        is_long, runs = (
            heavy_runs.has_long_loops(plan, given),
            _FEW_RUNS if heavy_runs.trains_convolutions(plan, given) else 1,
        )
        may_go_native = (runs > 1 or heavy_runs.is_huge(plan, given)) and has_native_tier()
        if not (is_long or may_go_native) or not (traced := _trace_from_shapes(request, given)):
            return None
        from tfmini.runtime.compiler.costs import runs_that_repay_native

        if not is_long and runs <= runs_that_repay_native(traced):
            return None
        return self._keep(request, arrays, self.build(plan, traced, self.tier, runs))

    def _finish(self, plan: Plan, computed: Values) -> list[Any]:
        results = [None if node.is_group else computed[node].copy()[()] for node in plan.results]
        self.store.write({variable: computed[node].copy() for variable, node in plan.writes.items()})
        self.last_tier = "interpreter"
        return results

    def switch_to(self, program: CompiledPlan) -> None:
        """Called before a program runs, unless it was also the last thing that touched the variables."""
        program.refresh()
        self.store.reader, self.last_tier, program.last_used = program, program.tier, self._cache.clock

    def _run_new(self, request: Request, arrays: Sequence[ndarray], program: CompiledPlan, example: Values) -> Any:
        """Make the run that a program has just been compiled for. `example` is that run, if it was interpreted."""
        self.switch_to(program)
        try:
            return program.repeat(example, arrays)
        except Exception as error:
            failure = error
        return self.explain(request, arrays, program, failure)

    def explain(self, request: Request, values: Collection[Any], program: CompiledPlan, failure: Exception) -> Any:
        """A program has raised. If it meant to, the interpreter takes over the run, and raises an error in words."""
        if not isinstance(failure, CheckFailed):
            raise as_crash(failure)
        computed = self.interpret(request.plan, checked_feeds(request.plan.feeds, values), failure.outcomes)
        if not program.makes_assumptions and not isinstance(failure, ShapeChanged):
            warnings.warn_explicit(_NEEDLESS_STOP, RuntimeWarning, *caller())
        return self._finish(request.plan, computed)

    def programs_for(self, request: Request, samples: Sequence[Sequence[ndarray]], steps: int) -> list[CompiledPlan]:
        """A program for each sample of feeds, all on the tier that suits a loop of so many steps; or none at all."""
        programs, _ = self._prepare_loop(request, samples, steps)
        for program in programs:
            self.switch_to(program)
        return programs

    def run_in_loop(self, request: Request, steps: int, *arrays: ndarray) -> list[Any]:
        """One of so many steps. It is compiled when it is reached, so that no op is called ahead of its turn."""
        if _shapes(arrays) not in request.programs:
            programs, examples = self._prepare_loop(request, [arrays], steps)
            if programs:
                return self._run_new(request, arrays, programs[0], *examples.values())
        return request.run(arrays)

    def _prepare_loop(
        self, request: Request, samples: Sequence[Sequence[ndarray]], steps: int
    ) -> tuple[list[CompiledPlan], dict[Shapes, Values]]:
        """The programs, and the example runs that they were compiled from."""
        examples: dict[Shapes, Values] = {}
        if self.tier == "interpreter":
            return [], examples
        if any(_shapes(arrays) not in request.programs for arrays in samples):
            if self._cache.is_full and steps < RUNS_TO_REPLACE:
                return [], examples
            self._cache.make_room(idle_since=math.inf)
        self.initialise(request.plan.writes)

        runs = steps / len({_shapes(arrays) for arrays in samples})  # each program must repay its own compile
        programs = []
        for arrays in samples:
            program = request.programs.get(shapes := _shapes(arrays))
            if program is None or (runs > program.runs_that_repay and has_native_tier()):
                program, examples[shapes] = self._compile(request, arrays, self.tier, runs)
            programs.append(program)
            runs = math.inf if program.tier == "native" else 0  # the last batch goes where the full ones do
        return programs, examples

    def _compile(
        self, request: Request, arrays: Sequence[ndarray], tier: str, runs: float
    ) -> tuple[CompiledPlan, Values]:
        """A program, and the interpreted run that it was traced from. A heavy run is traced without one, if it can."""
        from tfmini.runtime.compiler.tracing import trace  # a graph that runs once never loads the compiler

        plan, given = request.plan, self._given(request.plan, arrays)
        is_heavy = heavy_runs.is_large(given) or heavy_runs.has_long_loops(plan, given)
        traced = _trace_from_shapes(request, given) if is_heavy else None
        example = {} if traced else self.interpret(plan, arrays)
        return self._keep(request, arrays, self.build(plan, traced or trace(plan, example), tier, runs)), example

    def build(self, plan: Plan, traced: IRFunction, tier: str, runs: float = 0) -> CompiledPlan:
        from tfmini.runtime.program import CompiledPlan

        moves = self.store.moves
        try:
            return CompiledPlan(plan, traced, self.store, tier, runs)
        finally:
            if self.store.moves != moves:
                self.forget_programs()

    def _keep(self, request: Request, arrays: Sequence[ndarray], program: CompiledPlan) -> CompiledPlan:
        self._cache.add(request, _shapes(arrays), program)
        return program

    def forget_programs(self) -> None:
        self._cache.clear()
        self.store.reader = None


def _trace_from_shapes(request: Request, given: Values) -> IRFunction | None:
    from tfmini.runtime.compiler.abstract import NeedsExample
    from tfmini.runtime.compiler.tracing import trace

    try:
        return trace(request.plan, given) if request.is_pure else None
    except NeedsExample:
        return None


def as_crash(error: Exception) -> Exception:
    """An error that compiled code did not mean to raise. It may have left variables half written, so it must show."""
    error.add_note('This happened in code that tfmini compiled. tier="interpreter" runs the graph without compiling.')
    return error


def _shapes(arrays: Sequence[ndarray]) -> Shapes:
    return tuple(array.shape for array in arrays)
