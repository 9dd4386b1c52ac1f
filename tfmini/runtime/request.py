"""A Request is one choice of fetches and of nodes to feed, with the shortest way from its feeds to compiled code."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from tfmini.graph import Node
from tfmini.graph.dtypes import to_array
from tfmini.runtime.plan import Plan

if TYPE_CHECKING:
    from tfmini.runtime.program import CompiledPlan

Shapes = tuple[tuple[int, ...], ...]

# All that a repeated run executes outside its program. It is generated for each number of feeds, since loops over
# them would take twice as long.
_RUN = """
def bind(request, programs, runner, store, {dtypes}):
    def run(values):
        try:
            [{feeds}] = values{conversions}
            program = programs[({shapes})]
        except Exception:  # new shapes, or a bad feed, which `run_slowly` will explain
            program = None
        if program is None or program.runs_until_native <= 0.0:
            return runner.run_slowly(request, values)
        program.runs_until_native -= 1.0
        if store.reader is not program:
            runner.switch_to(program)
        try:
            return program.run({feeds})
        except Exception as error:
            failure = error
        return runner.explain(request, values, program, failure)
    return run
"""
_CONVERSION = """
            if type(x{0}) is not ndarray or x{0}.dtype is not dtype{0}:
                x{0} = to_array(x{0}, dtype{0})"""


class Request:
    """`run(values)` gives the results for these values of the feeds, and makes the writes. `runner` is a Runner."""

    __slots__ = ("dtypes", "fetches", "is_pure", "plan", "programs", "rebuild", "run", "waiting")

    def __init__(self, fetches: list[Node], plan: Plan, rebuild: Callable[[list[Any]], Any], runner: Any) -> None:
        self.fetches, self.plan, self.rebuild = fetches, plan, rebuild
        self.dtypes = [node.dtype for node in plan.feeds]
        self.is_pure = all(node.op.pure for node in plan.steps)
        self.programs: dict[Shapes, CompiledPlan] = {}
        self.waiting: dict[Shapes, tuple[int, int]] = {}  # for shapes without a program: since when, and how many runs
        self.run: Callable[[Collection[Any]], list[Any]] = _binder(len(self.dtypes))(
            self, self.programs, runner, runner.store, *self.dtypes
        )


@cache
def _binder(count: int) -> Callable[..., Any]:
    templates = {"dtypes": "dtype{0}, ", "feeds": "x{0}, ", "shapes": "x{0}.shape, ", "conversions": _CONVERSION}
    names: dict[str, Any] = {"ndarray": ndarray, "to_array": to_array}
    source = _RUN.format(**{key: "".join(map(each.format, range(count))) for key, each in templates.items()})
    exec(compile(source, f"{__file__} (generated)", "exec"), names)  # errors skip tfmini's files, to name the user's
    return names["bind"]
