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
from tfmini.runtime.cache import RUNS_TO_REPLACE, ProgramCache
from tfmini.runtime.calls import CheckFailed, Outcomes, ShapeChanged
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.finite import require_finite
from tfmini.runtime.interpreter import Values
from tfmini.runtime.plan import Plan
from tfmini.runtime.request import Request, Shapes
from tfmini.runtime.safeguards import interpret_checked
from tfmini.runtime.sketching import is_sketched, sketch
from tfmini.runtime.store import Store
from tfmini.runtime.tiers import has_native_tier

if TYPE_CHECKING:
    from tfmini.runtime.compiler.program import CompiledPlan

# Compiling costs about ten interpreted runs. That is felt only on a large plan, or with many small ones.
_LARGE_PLAN, _MANY_PROGRAMS = 1000, 32
_FEW_RUNS = 100  # what has come twice is taken to come so often
_LARGE_EXAMPLE, _LARGE_RUN = 2**19, 2**25  # bytes: of feeds and variables, and of feeds times ops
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
        return interpret_checked(plan, self._given(plan, arrays), self._on_outer_product, outcomes)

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
        """Interpret a run, and compile it if its time has come."""
        arrays = checked_feeds(request.plan.feeds, values)
        self.initialise(request.plan.reads)
        computed = self._example(request, arrays) if request.can_be_sketched and self.tier != "interpreter" else {}
        is_long = any(map(is_sketched, computed.values()))
        tier = self._tier_due(request, _shapes(arrays), is_long)
        if not computed and (tier or self._may_repay_at_once(request, arrays)):
            hollow, runs_that_repay = self._hollow_run(request.plan, arrays)
            if hollow and (tier or runs_that_repay < 1):
                return self._run_again(request, arrays, self._compile(request, hollow, tier or "native", _FEW_RUNS), {})
        computed = computed or self.interpret(request.plan, arrays)
        if tier:
            program = self._compile(request, computed, tier, 1 if is_long else _FEW_RUNS)
            if self.tier != "auto" or is_long:
                return self._run_again(request, arrays, program, computed)
        return self._finish(request.plan, self.interpret(request.plan, arrays) if is_long else computed)

    def _may_repay_at_once(self, request: Request, arrays: Sequence[ndarray]) -> bool:
        """Whether a run is so large, as on a whole test set, that compiling it may be quicker than interpreting it."""
        is_large = sum(array.nbytes for array in arrays) * min(len(request.plan.steps), 32) >= _LARGE_RUN
        is_free = self.tier == "auto" and not self._cache.is_full and _shapes(arrays) not in request.programs
        return is_large and is_free and request.plan.writes.keys() <= self.store.arrays.keys() and has_native_tier()

    def _hollow_run(self, plan: Plan, arrays: Sequence[ndarray]) -> tuple[Values, float]:
        """An example that has only shapes, if a real one would take much time or memory; else an empty one."""
        given = self._given(plan, arrays)
        if sum(array.nbytes for array in given.values()) < _LARGE_EXAMPLE:
            return {}, math.inf
        from tfmini.runtime.compiler.hollow import hollow_run

        return hollow_run(plan, given) or ({}, math.inf)

    def _example(self, request: Request, arrays: Sequence[ndarray]) -> Values:
        """A run to compile from. If it has long loops it is only a sketch, and if it is large it may be hollow."""
        plan = request.plan
        if request.can_be_sketched:
            values = sketch(plan, self._given(plan, arrays), self._on_outer_product)
        else:
            values, _ = self._hollow_run(plan, arrays)
        return values or self.interpret(plan, arrays)

    def _tier_due(self, request: Request, shapes: Shapes, is_long: bool) -> str | None:
        """The tier to compile this run for, if it should be compiled now."""
        if self.tier == "interpreter" or not request.plan.writes.keys() <= self.store.arrays.keys():
            return None
        if program := request.programs.get(shapes):
            if program.runs_until_native <= 0 and not has_native_tier():
                program.runs_until_native = math.inf
            return "native" if program.runs_until_native <= 0 else None
        if self.tier != "auto" or is_long:
            return self.tier if self._cache.admits(request, shapes, after=1) else None
        runs = 2 if len(request.plan.steps) < _LARGE_PLAN and len(self._cache) < _MANY_PROGRAMS else 10
        return "auto" if self._cache.admits(request, shapes, after=runs) else None

    def _finish(self, plan: Plan, computed: Values) -> list[Any]:
        results = [None if node.is_group else computed[node].copy()[()] for node in plan.results]
        self.store.write({variable: computed[node].copy() for variable, node in plan.writes.items()})
        self.last_tier = "interpreter"
        return results

    def switch_to(self, program: CompiledPlan) -> None:
        """Called before a program runs, unless it was also the last thing that touched the variables."""
        program.refresh()
        self.store.reader, self.last_tier, program.last_used = program, program.tier, self._cache.clock

    def _run_again(self, request: Request, arrays: Sequence[ndarray], program: CompiledPlan, example: Values) -> Any:
        """Make the run that was interpreted as an example, in the program that was compiled from it."""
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
                return self._run_again(request, arrays, programs[0], *examples.values())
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
                examples[shapes] = self._example(request, arrays)
                program = self._compile(request, examples[shapes], self.tier, runs)
            programs.append(program)
            runs = math.inf if program.tier == "native" else 0  # the last batch goes where the full ones do
        return programs, examples

    def build(self, plan: Plan, example: Values, tier: str, runs: float = 0) -> CompiledPlan:
        from tfmini.runtime.compiler.program import CompiledPlan  # a graph that runs once never loads the compiler

        moves = self.store.moves
        try:
            return CompiledPlan(plan, example, self.store, tier, runs)
        finally:
            if self.store.moves != moves:
                self.forget_programs()

    def _compile(self, request: Request, example: Values, tier: str, runs: float = 0) -> CompiledPlan:
        program = self.build(request.plan, example, tier, runs)
        self._cache.add(request, _shapes([example[node] for node in request.plan.feeds]), program)
        return program

    def forget_programs(self) -> None:
        self._cache.clear()
        self.store.reader = None


def as_crash(error: Exception) -> Exception:
    """An error that compiled code did not mean to raise. It may have left variables half written, so it must show."""
    error.add_note('This happened in code that tfmini compiled. tier="interpreter" runs the graph without compiling.')
    return error


def _shapes(arrays: Sequence[ndarray]) -> Shapes:
    return tuple(array.shape for array in arrays)
