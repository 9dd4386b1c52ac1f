"""Finding where infinity or NaN first arises in a run."""

import math

import numpy as np

from tfmini.errors import NonFiniteError
from tfmini.graph import Node
from tfmini.graph.origin import located
from tfmini.ops.loops import StepValues, is_output, run_steps
from tfmini.runtime.interpreter import Values
from tfmini.runtime.plan import Plan
from tfmini.runtime.safeguards import interpret_checked


def first_non_finite(plan: Plan, values: Values) -> Node | None:
    """The first node with an inf or NaN that reaches a result or a variable; one that a `where` drops is harmless."""
    tainted = {node for node in (*plan.results, *plan.writes.values()) if not is_finite(values[node])}
    for node, inputs in reversed(plan.steps.items()):
        if node in tainted:
            tainted.update(source for source in inputs if is_output(node) or not is_finite(values[source]))
    order = (*plan.feeds, *plan.reads, *plan.steps)
    return next((node for node in order if node in tainted and node.dtype.kind == "f"), None)


def require_finite(plan: Plan, values: Values) -> None:
    node = first_non_finite(plan, values)
    if node is None:
        return
    inputs = plan.steps.get(node, ())
    if is_output(node) and inputs and inputs[0].op.pure:
        _require_finite_steps(inputs[0], [values[source] for source in plan.steps[inputs[0]]])
    ranges = [
        f"{source.name!r}, from {values[source].min():g} to {values[source].max():g}"
        for source in inputs
        if values[source].size and values[source].dtype != object
    ]
    what = "NaN" if np.isnan(values[node]).any() else "infinity"
    subject = repr(node) if node.forward is None else f"the gradient of {node.forward}"
    raise located(NonFiniteError(f"this is where {what} first arises"), subject, node.origin, ranges)


def _require_finite_steps(loop: Node, arrays: list[np.ndarray]) -> None:
    """Run a loop again, to name the step and the op."""
    body, (steps, results, kept) = loop.attrs["body"], loop.attrs["plan"]
    plan = Plan(body.inputs, [], steps, {}, [*results, *kept.values()])

    def step(given: list[np.ndarray]) -> tuple[list[np.ndarray], StepValues]:
        values = interpret_checked(plan.steps, dict(zip(body.inputs, given, strict=True)))
        require_finite(plan, values)
        return [values[result] for result in results], {}

    run_steps(step, arrays, body, loop.attrs["reverse"])


def is_finite(array: np.ndarray) -> bool:
    """The sum of squares is quicker to find, and settles it unless it overflows."""
    return array.dtype.kind != "f" or math.isfinite(np.vdot(array, array)) or bool(np.isfinite(array).all())
