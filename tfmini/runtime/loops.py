"""A loop as a session runs it: its step has a plan of its own, with stable rewrites and checks like any other."""

from typing import Any, NamedTuple

from numpy import ndarray as Array

from tfmini.errors import Error
from tfmini.graph import Node, Op, building
from tfmini.graph.body import Body
from tfmini.ops.loops import LOOP, LoopValue, StepValues, run_steps
from tfmini.runtime.interpreter import Steps, Values, interpret
from tfmini.runtime.safeguards import interpret_checked


class StepPlan(NamedTuple):
    """The plan of one step of a loop."""

    steps: Steps
    results: list[Node]  # the next states
    kept: dict[int, Node]  # for each position in the body that the run reads, the node that gives its value


def _loop(*inputs: Array, body: Body, reverse: bool, plan: StepPlan) -> LoopValue:
    first: Values = {}
    # Later steps have the shapes of the first, so they need checking only if they fail.
    is_plain = all(node.op.pure and node.context.guard is None for node in plan.steps)

    def computed(given: Values) -> Values:
        if first and is_plain:
            try:
                return interpret(plan.steps, given)
            except Exception:
                pass
        values = interpret_checked(plan.steps, given, _refuse if body.graph.refuses_vector_against_column else None)
        if not first:
            first.update(values)
        return values

    def step(given: list[Array]) -> tuple[list[Array], StepValues]:
        values = computed(dict(zip(body.inputs, given, strict=True)))
        return [values[node] for node in plan.results], {at: values[node] for at, node in plan.kept.items()}

    value = run_steps(step, inputs, body, reverse)
    value.example = first
    return value


def _refuse(error: Error) -> None:
    raise error


def _impure_loop(*inputs: Array, body: Body, reverse: bool, plan: StepPlan) -> LoopValue:
    """A loop that calls a user's impure op in each step. So it is one itself: called once in a run, and not traced."""
    return _loop(*inputs, body=body, reverse=reverse, plan=plan)


pure_loop, impure_loop = Op(_loop, **LOOP), Op(_impure_loop, **LOOP, pure=False)


def planned_loop(node: Node, plan: StepPlan) -> Node:
    """The node that a run computes in place of a loop's."""
    kind = pure_loop if all(step.op.pure for step in plan.steps) else impure_loop
    attrs: dict[str, Any] = node.attrs | {"plan": plan}
    with building(**node.context._replace(listed=False)._asdict()):
        planned = Node(node.graph, kind, node.inputs, attrs, node.shape, node.dtype)
    planned.name, planned.origin = node.name, node.origin
    return planned
