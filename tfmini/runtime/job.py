"""A Job is one set of fetches and feeds, with the shortest way from its feeds to a compiled program."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from tfmini.graph import Node
from tfmini.graph.dtypes import to_array
from tfmini.runtime.plan import Plan

if TYPE_CHECKING:
    from tfmini.runtime.compiler.program import Program
    from tfmini.runtime.runner import Runner

Shapes = tuple[tuple[int, ...], ...]
_LARGE_PLAN = 1000  # steps
_MOST_SIGHTINGS = 4096

# A repeated run goes no further than this. It is spelt out for each number of feeds, as loops would take twice as long.
_RUN = """
def bind(job, programs, runner, store, quietly, {dtypes}):
    def run(values):
        try:
            [{feeds}] = values{conversions}
            program = programs[({shapes})]
            if program.runs_until_fusing > 0.0:
                program.runs_until_fusing -= 1.0
                if store.reader is not program:
                    runner.switch_to(program)
                return quietly(program.run, {feeds})
        except Exception:
            pass  # A program that fails has written nothing. The interpreter will say what is wrong, and where.
        return runner.run_slowly(job, values)
    return run
"""
_CONVERSION = """
            if type(x{0}) is not ndarray or x{0}.dtype is not dtype{0}:
                x{0} = to_array(x{0}, dtype{0})"""


class Job:
    """`run(values)` gives the results for these values of the feeds, and makes the writes."""

    __slots__ = ("dtypes", "fetches", "plan", "programs", "rebuild", "run", "sightings")

    def __init__(self, fetches: list[Node], plan: Plan, rebuild: Callable[[list[Any]], Any], runner: Runner) -> None:
        self.fetches, self.plan, self.rebuild = fetches, plan, rebuild
        self.dtypes = [node.dtype for node in plan.feeds]
        self.programs: dict[Shapes, Program] = {}
        self.sightings: dict[Shapes, int] = {}
        self.run: Callable[[Collection[Any]], list[Any]] = _binder(len(self.dtypes))(
            self, self.programs, runner, runner.store, runner.quietly, *self.dtypes
        )

    def has_repeated(self, shapes: Shapes) -> bool:
        """Count an interpreted run. Compiling costs about ten of them, which is felt only on a large graph."""
        if len(self.sightings) > _MOST_SIGHTINGS:
            self.sightings.clear()
        self.sightings[shapes] = self.sightings.get(shapes, 0) + 1
        return self.sightings[shapes] >= (2 if len(self.plan.steps) < _LARGE_PLAN else 10)


@cache
def _binder(count: int) -> Callable[..., Any]:
    templates = {"dtypes": "dtype{0}, ", "feeds": "x{0}, ", "shapes": "x{0}.shape, ", "conversions": _CONVERSION}
    names: dict[str, Any] = {"ndarray": ndarray, "to_array": to_array}
    source = _RUN.format(**{key: "".join(map(each.format, range(count))) for key, each in templates.items()})
    exec(compile(source, f"{__file__} (spelt out)", "exec"), names)  # named so that errors point past it, at the user
    return names["bind"]
