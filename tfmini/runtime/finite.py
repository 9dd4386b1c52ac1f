"""Finding where infinity or NaN first arises in a run."""

import math

import numpy as np

from tfmini.errors import NonFiniteError
from tfmini.graph import Node
from tfmini.graph.origin import located
from tfmini.runtime.interpreter import Values
from tfmini.runtime.plan import Plan


def first_non_finite(plan: Plan, values: Values) -> Node | None:
    """The first node with an inf or NaN that reaches a result or a variable; one that a `where` drops is harmless."""
    tainted = {node for node in (*plan.results, *plan.writes.values()) if not is_finite(values[node])}
    for node, inputs in reversed(plan.steps.items()):
        if node in tainted:
            tainted.update(source for source in inputs if not is_finite(values[source]))
    return next((node for node in (*plan.feeds, *plan.reads, *plan.steps) if node in tainted), None)


def require_finite(plan: Plan, values: Values) -> None:
    node = first_non_finite(plan, values)
    if node is None:
        return
    inputs = plan.steps.get(node, ())
    ranges = [
        f"{source.name!r}, from {values[source].min():g} to {values[source].max():g}"
        for source in inputs
        if values[source].size
    ]
    what = "NaN" if np.isnan(values[node]).any() else "infinity"
    subject = repr(node) if node.forward is None else f"the gradient of {node.forward}"
    raise located(NonFiniteError(f"this is where {what} first arises"), subject, node.origin, ranges)


def is_finite(array: np.ndarray) -> bool:
    """The sum of squares is quicker to find, and settles it unless it overflows."""
    return array.dtype.kind != "f" or math.isfinite(np.vdot(array, array)) or bool(np.isfinite(array).all())
