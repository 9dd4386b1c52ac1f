"""Which runs are too heavy to interpret even once. It is judged from sizes alone, without loading the compiler."""

from tfmini.graph import Node
from tfmini.graph.shapes import Shape, is_known
from tfmini.ops.convolution import kernel_gradient
from tfmini.ops.loops import common_length
from tfmini.runtime.interpreter import Values
from tfmini.runtime.loops import pure_loop
from tfmini.runtime.plan import Plan

_LARGE, _HUGE = 2**19, 2**25  # bytes: of feeds and variables, and of feeds times ops
_LONG = 5000  # ops in all the steps of a run's loops. Interpreting so many takes as long as compiling to NumPy.


def is_large(given: Values) -> bool:
    return sum(array.nbytes for array in given.values()) >= _LARGE


def is_huge(plan: Plan, given: Values) -> bool:
    """Such as a run on a whole test set, which may be over sooner if it is compiled first."""
    return sum(given[node].nbytes for node in plan.feeds) * min(len(plan.steps), 32) >= _HUGE


def trains_convolutions(plan: Plan, given: Values) -> bool:
    """Such a step will come again, and the interpreter would write out all its windows."""
    return bool(plan.writes) and is_large(given) and any(node.op is kernel_gradient for node in plan.steps)


def has_long_loops(plan: Plan, given: Values) -> bool:
    """The ops' shape rules give the length of one loop. The others, such as its gradient, are taken to match."""
    ops_in_a_step = sum(len(node.attrs["plan"].steps) for node in plan.steps if node.op is pure_loop)
    if not ops_in_a_step:
        return False
    shapes: dict[Node, Shape] = {node: array.shape for node, array in given.items()}
    try:
        for node, inputs in plan.steps.items():
            known = [shapes[source] for source in inputs]
            count = common_length(node.attrs["body"].split(known)[1]) if node.op is pure_loop else None
            if isinstance(count, int):
                return count > 1 and count * ops_in_a_step >= _LONG
            shapes[node] = node.shape if is_known(node.shape) else node.op.shape(*known, **node.attrs)
    except Exception:  # the interpreter will say what is wrong
        pass
    return False
