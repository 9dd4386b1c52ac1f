"""Choosing how to run: interpret what runs once, compile what repeats, and fuse what repeats for long enough."""

from __future__ import annotations

import contextvars
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from tfmini.errors import ArgumentError, Error, MissingExtraError
from tfmini.extras import require
from tfmini.graph import Variable
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.finite import require_finite
from tfmini.runtime.interpreter import Values, interpret
from tfmini.runtime.job import Job, Shapes
from tfmini.runtime.plan import Plan
from tfmini.runtime.store import Store

if TYPE_CHECKING:
    from tfmini.runtime.compiler.program import Program

TIERS = ("auto", "interpreter", "numpy", "numba")
MOST_PROGRAMS, MOST_BYTES = 256, 512 * 2**20


class Runner:
    """Runs a session's jobs against its store, and keeps a bounded number of compiled programs."""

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
        self._kept: dict[tuple[Job, Shapes], int] = {}  # bytes, oldest first
        # Entering np.errstate takes as long as two ops; entering a context that has it set takes next to no time.
        self.quietly = contextvars.Context().run
        self.quietly(np.seterr, all="ignore")

    def switch_to(self, program: Program) -> None:
        """Variables may have changed since this program last ran."""
        self.quietly(program.refresh)
        self.store.reader, self.last_tier = program, program.tier

    def run_checking(self, job: Job, values: Collection[Any]) -> list[Any]:
        computed = self.interpret(job.plan, checked_feeds(job.plan.feeds, values))
        require_finite(job.plan, computed)
        return self._finish(job.plan, computed)

    def run_slowly(self, job: Job, values: Collection[Any]) -> list[Any]:
        """Interpret a run, and compile it if its time has come."""
        arrays = checked_feeds(job.plan.feeds, values)
        computed, shapes = self.interpret(job.plan, arrays), _shapes(arrays)
        program = job.programs.get(shapes)
        if self.tier in ("numpy", "numba") and program is None and job.plan.writes.keys() <= self.store.arrays.keys():
            self._compile(job, computed, self.tier)
            return job.run(arrays)
        results = self._finish(job.plan, computed)
        if self.tier == "auto" and program is None and job.has_repeated(shapes):
            self._compile(job, computed, "numpy")
        elif program is not None and program.runs_until_fusing <= 0:
            program.runs_until_fusing = math.inf
            if _can_fuse():
                self._compile(job, computed, "numba")
        return results

    def _finish(self, plan: Plan, computed: Values) -> list[Any]:
        results = [None if node.op.key == "group" else computed[node].copy()[()] for node in plan.results]
        self.store.write({variable: computed[node].copy() for variable, node in plan.writes.items()})
        self.last_tier = "interpreter"
        return results

    def interpret(self, plan: Plan, arrays: Sequence[ndarray]) -> Values:
        """Every value of a run, with nothing written."""
        self.initialise(plan.reads)
        values: Values = {variable: self.store.arrays[variable] for variable in plan.reads}
        return interpret(plan, values | dict(zip(plan.feeds, arrays, strict=True)), self._on_outer_product)

    def initialise(self, variables: Iterable[Variable]) -> None:
        if missing := [variable for variable in variables if variable not in self.store.arrays]:
            self._on_uninitialised(missing)

    def programs_for(self, job: Job, samples: Sequence[Sequence[ndarray]], steps: int) -> list[Program]:
        """A program for each sample of feeds, all on the tier that suits a job of so many steps."""
        if self.tier == "interpreter":
            return []
        self.initialise(job.plan.writes)

        def on(tier: str) -> list[Program]:
            for arrays in samples:
                if (program := job.programs.get(_shapes(arrays))) is None or (tier == "numba" != program.tier):
                    self._compile(job, self.interpret(job.plan, arrays), tier)
            return [job.programs[_shapes(arrays)] for arrays in samples]

        programs = on("numba" if self.tier == "numba" else "numpy")
        if steps >= sum(program.runs_until_fusing for program in set(programs)) and _can_fuse():
            programs = on("numba")
        for program in programs:
            self.switch_to(program)
        return programs

    def build(self, plan: Plan, example: Values, tier: str) -> Program:
        from tfmini.runtime.compiler.program import Program  # a graph that runs once never loads the compiler

        moves = self.store.moves
        try:
            return Program(plan, example, self.store, tier)
        finally:
            if self.store.moves != moves:
                self.forget_all()

    def _compile(self, job: Job, example: Values, tier: str) -> None:
        program = self.build(job.plan, example, tier)
        if self.tier != "auto":
            program.runs_until_fusing = math.inf
        shapes = _shapes([example[node] for node in job.plan.feeds])
        self._kept.pop((job, shapes), None)
        self._kept[job, shapes], job.programs[shapes] = program.bytes, program
        while len(self._kept) > MOST_PROGRAMS or (len(self._kept) > 2 and sum(self._kept.values()) > MOST_BYTES):
            self._forget(*next(iter(self._kept)))

    def forget_all(self) -> None:
        for job, shapes in list(self._kept):
            self._forget(job, shapes)

    def _forget(self, job: Job, shapes: Shapes) -> None:
        job.programs.pop(shapes, None)
        job.sightings.pop(shapes, None)
        del self._kept[job, shapes]
        self.store.reader = None


def checked_tier(tier: str) -> str:
    if tier not in TIERS:
        raise ArgumentError.unknown("tier", tier, TIERS)
    if tier == "numba":
        require("numba", "fast", 'tier="numba"')
    return tier


@cache
def _can_fuse() -> bool:
    try:
        return bool(checked_tier("numba"))
    except MissingExtraError:
        return False


def _shapes(arrays: Sequence[ndarray]) -> Shapes:
    return tuple(array.shape for array in arrays)
