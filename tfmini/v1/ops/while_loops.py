"""`while_loop`. The engine's loop takes a given number of steps, so a first pass counts them.

That pass computes only what the condition needs, which is mostly a counter. The loop itself is then compiled and
differentiated like any other. But its states keep their shapes, and an op with an effect must not run twice. Where
either is in the way, the first pass does all the work, and there is no gradient.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node, current_context, op, substitute, topological_order
from tfmini.graph.body import Body
from tfmini.graph.dtypes import OTHER, int32
from tfmini.ops.loops import every_step, is_impure
from tfmini.ops.scanning import step_keys
from tfmini.runtime.plan import Plan, make_plan
from tfmini.runtime.safeguards import interpret_checked
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.nests import flatten, flatten_up_to, pack_sequence_as
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.framework.wrapping import cast_to, scalar
from tfmini.v1.ops.effects import call_python, underivable
from tfmini.v1.ops.loops import cut_off, looped
from tfmini.v1.ops.sources import convert_to_tensor, placeholder_with_default
from tfmini.v1.ops.tensor_array import TensorArray, merged_axes


def while_loop(
    cond: Any, body: Any, loop_vars: Any, shape_invariants: Any = None, parallel_iterations: int = 10,
    back_prop: bool = True, swap_memory: bool = False, name: Any = None, maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:  # fmt: skip
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds."""
    nest = loop_vars if isinstance(loop_vars, list | tuple) else [loop_vars]
    starts, graph = flatten(nest), graph_of(flatten(nest))
    bounds = [None] * len(starts) if shape_invariants is None else flatten_up_to(nest, shape_invariants)

    def step(states: Any, _: Any) -> tuple[Any, Any]:
        arguments = pack_sequence_as(nest, map(_LoopVariable.inside, variables, states))
        holds, results = graph.call(scalar, convert_to_tensor(cond(*arguments))), flatten(body(*arguments))
        if len(results) != len(starts):
            raise ArgumentError(f"a while_loop's body must give its {len(starts)} loop variables, not {len(results)}")
        nexts, outputs = zip(*map(_LoopVariable.handed_on, variables, results), strict=True)
        return nexts, (holds, outputs)

    with graph.as_default(), graph.name_scope(name or "while"):
        variables = list(map(_LoopVariable, starts, bounds))
        uncounted = graph.view(ops.placeholder(int32, [None]))
        states, (tests, outputs) = looped(step, uncounted, tuple(one.start for one in variables), "loop")
        can_grow = any(variable.can_grow for variable in variables)
        ends = graph.call(_until_false, tests, uncounted, flatten((states, outputs)), maximum_iterations, can_grow)
        results = list(
            map(_LoopVariable.after, variables, *pack_sequence_as((states, outputs), cut_off(ends, back_prop)))
        )
    return results[0] if len(results) == 1 and not return_same_structure else pack_sequence_as(nest, results)


class _LoopVariable:
    """A tensor is a state of the engine's loop, and so are the rows of a TensorArray.

    But an array that is empty before the loop has no shape yet. What is written to that is an output of each step.
    """

    def __init__(self, start: Any, bound: Any) -> None:
        self.array = start if isinstance(start, TensorArray) else None
        self.is_output = self.array is not None and not self.array.can_be_read
        self.start: Any = ()
        if not self.is_output:
            self.start = start.stack() if self.array else convert_to_tensor(start)
        self.can_grow = not self.array and bound is not None and TensorShape(bound) != self.start.shape
        if self.can_grow:
            self.start = placeholder_with_default(self.start, bound)

    def inside(self, state: Any) -> Any:
        return state if self.array is None else self.array.holding(None if self.is_output else state)

    def handed_on(self, result: Any) -> tuple[Any, Any]:
        """Its next state, and its outputs."""
        if isinstance(result, TensorArray) != (self.array is not None):
            raise ArgumentError("a while_loop's body must give a TensorArray in the place of each that it takes")
        if self.array is None:
            return convert_to_tensor(result, preferred_dtype=self.start.dtype), ()
        self.can_grow = not self.is_output and result.dynamic_size and bool(result.writes)
        return ((), result.writes) if self.is_output else (result.stack(), ())

    def after(self, state: Any, outputs: Any) -> Any:
        array = self.array
        if array is None or not self.is_output:
            return state if array is None else array.holding(state)
        for indices, rows in outputs:
            array = array.scatter(merged_axes(indices), merged_axes(rows))
        return array


def _until_false(tests: Node, uncounted: Node, ends: list[Node], limit: Any, can_grow: bool) -> list[Node]:
    """The ends of a loop over `uncounted` items, if it stops before the first step whose test is false."""
    (loop,), guard = tests.inputs, current_context().guard
    body, test = loop.attrs["body"], tests.attrs["position"]
    limit = cast_to(np.iinfo(int32).max if limit is None else limit, int32)
    limit = limit if guard is None else ops.where(guard, limit, 0)
    states, (_, *keys), captured = body.split(loop.inputs)
    inputs = [*states, limit, *(one.inputs[0] for one in keys), *captured]
    if can_grow or any(map(is_impure, _needed(body, test))):
        kept = tuple(end.attrs["position"] for end in ends if end.op is every_step)
        shapes = [state.shape for state in states] + [end.shape for end in ends[len(states) :]]
        kinds = zip((end.dtype for end in ends), shapes, strict=True)
        done = call_python(lambda *arrays: _first_pass(arrays, body, test, kept)[1:], inputs, kinds)
        what = "a while_loop whose shapes change (collect results in a TensorArray), or whose condition has an effect"
        results = [underivable(end, *inputs, what=what) for end in done]
    else:
        copies = substitute(ends, {uncounted: ops.range(_count_steps(*inputs, body=body, test=test))})
        results = [copies[end] for end in ends]
    for node in (uncounted, *keys, loop, tests, *ends):
        node.graph.nodes.pop(node.name, None)
    return results


def _needed(body: Body, test: int) -> list[Node]:
    """What the test depends on, through any number of steps."""
    nexts = dict(zip(body.states, body.results, strict=True))
    return topological_order(body.nodes[test], lambda node: [nexts[node]] if node in nexts else node.needs)


@lru_cache(64)
def _plans(body: Body, test: int, kept: tuple[int, ...] | None) -> tuple[Plan, Plan]:
    """For the test, and for a step. With `kept=None`, the states that the test does not need stay as they are."""
    needed = set(body.states if kept is not None else _needed(body, test))
    nexts = [result if state in needed else state for state, result in zip(body.states, body.results, strict=True)]
    outputs = [body.nodes[position] for position in kept or ()]
    return make_plan([body.nodes[test]], body.inputs), make_plan([*nexts, *outputs], body.inputs)


def _first_pass(inputs: Sequence[Array], body: Body, test: int, kept: tuple[int, ...] | None) -> list[Any]:
    """The number of steps, the last states, and the values of the `kept` nodes in every step."""
    states, (limit, *keys), captured = body.split(list(map(np.asarray, inputs)))
    (asking, stepping), steps = _plans(body, test, kept), list[list[Array]]()
    while (count := len(steps)) < limit:
        if count & (count - 1) == 0:  # at 0, 1, 2, 4, ...
            items = [np.arange(2 * count + 1), *(step_keys.forward(key, range(2 * count + 1)) for key in keys)]
        values = dict(zip(body.inputs, [*states, *(item[count, ...] for item in items), *captured], strict=True))
        if not interpret_checked(asking.steps, values)[asking.results[0]]:
            break
        results = list(map(interpret_checked(stepping.steps, values).__getitem__, stepping.results))
        states = results[: len(states)]
        steps.append(results[len(states) :])
    shapes: list[Any] = [body.nodes[position].shape or () for position in kept or ()]
    empty = [np.zeros([0, *(size or 0 for size in shape)]) for shape in shapes]
    return [len(steps), *states, *(map(np.stack, zip(*steps, strict=True)) if steps else empty)]


@op(takes=OTHER, returns=int32, shape=lambda *_, **__: (), family="plumbing", hidden=True)
def _count_steps(*inputs: Array, body: Body, test: int) -> Array:
    """How many steps a loop takes before the node `test` of its body is false."""
    return _first_pass(inputs, body, test, None)[0]
