"""The compiler needs a run as an example, for its shapes. In a sketch of one, long loops take only their first step.

So compiling takes no longer for a long sequence. The values that follow from such a loop are of no other use.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tfmini.errors import Error
from tfmini.graph import Node
from tfmini.ops.loops import LoopValue
from tfmini.runtime.interpreter import Values
from tfmini.runtime.loops import StepPlan, pure_loop
from tfmini.runtime.plan import Plan
from tfmini.runtime.safeguards import interpret_checked

_LONG = 5000  # ops in all steps. Interpreting so many takes as long as compiling to NumPy.


def sketch(plan: Plan, values: Values, on_outer_product: Callable[[Error], None]) -> Values | None:
    """`interpret_checked` for a plan without impure ops. An error may be due to the sketch, so it gives None."""
    try:
        for node, inputs in plan.steps.items():
            arrays = [values[source] for source in inputs]
            if node.op is pure_loop and node.context.guard is None and _is_long(node, arrays):
                values[node] = np.asarray(_first_step(node, arrays))
            else:
                interpret_checked(StepPlan({node: inputs}, [], {}), values, on_outer_product)
    except Error:
        return None
    return values


def is_sketched(value: np.ndarray) -> bool:
    """Whether this is the value of a loop that has taken only its first step."""
    return value.shape == () and isinstance(value[()], LoopValue) and value[()].is_sketch


def _is_long(loop: Node, arrays: list[np.ndarray]) -> bool:
    loop.op.shape(*(array.shape for array in arrays), **loop.attrs)  # it refuses items of different lengths
    count = len(loop.attrs["body"].split(arrays)[1][0])
    return count > 1 and count * len(loop.attrs["plan"].steps) >= _LONG


@np.errstate(all="ignore")
def _first_step(loop: Node, arrays: list[np.ndarray]) -> LoopValue:
    states, sequences, captured = loop.attrs["body"].split(arrays)
    firsts = [sequence[-1:] if loop.attrs["reverse"] else sequence[:1] for sequence in sequences]
    done: LoopValue = loop.op.forward(*states, *firsts, *captured, **loop.attrs)
    return replace(done, steps=done.steps * len(sequences[0]), is_sketch=True)
