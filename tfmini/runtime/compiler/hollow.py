"""An example run that computes only shapes and constants, which is all that tracing needs of one."""

from typing import Any

import numpy as np

from tfmini.graph import Node
from tfmini.graph.shapes import compatible, is_known
from tfmini.runtime.compiler.costs import runs_that_repay_native
from tfmini.runtime.compiler.ir import IR
from tfmini.runtime.compiler.symbols import Symbol
from tfmini.runtime.compiler.tracing import attempt, trace_node
from tfmini.runtime.interpreter import Values
from tfmini.runtime.plan import Plan
from tfmini.runtime.safeguards import interpret_checked, outer_product_error


@np.errstate(all="ignore")
def hollow_run(plan: Plan, given: Values) -> tuple[Values, float] | None:
    """Every node's value, hollow unless it is constant, and the runs that repay native code.

    It gives None for anything unusual, such as a mistake, a branch, a loop or an op that cannot be traced.
    """
    ir, values = IR(), dict(given)
    known: dict[Node, Any] = {
        node: Symbol(ir, ir.add("feed", (), node, array.shape, array.dtype)) for node, array in given.items()
    }
    for node, inputs in plan.steps.items():
        arrays, arguments = [values[one] for one in inputs], [known[one] for one in inputs]
        if not node.op.pure or node.context.guard is not None or outer_product_error(node, arrays):
            return None
        try:
            if not any(isinstance(argument, Symbol) for argument in arguments):
                known[node] = interpret_checked(plan._replace(steps={node: inputs}), values)[node]
                continue
            shape: Any = node.op.shape(*(array.shape for array in arrays), **node.attrs)
        except Exception:  # the interpreter will say what is wrong
            return None
        if not is_known(shape) and (first := attempt(node, arguments)) is not None and compatible(first.shape, shape):
            shape = first.shape
        if not is_known(shape) or node.dtype.hasobject or (node.op.writes and shape != node.inputs[0].shape):
            return None
        hollow = np.broadcast_to(np.zeros((), node.dtype), shape)
        result = known[node] = trace_node(ir, node, arguments, hollow)
        if isinstance(result, Symbol) and result.value.op == "call":
            return None
        values[node] = hollow if isinstance(result, Symbol) else result
    return values, runs_that_repay_native(ir.values.values())
