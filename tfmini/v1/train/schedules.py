"""The count of training steps, and learning rates that depend on it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini import ops, train
from tfmini.errors import GraphError
from tfmini.graph import Node
from tfmini.graph.dtypes import float32, float64
from tfmini.v1.framework.graph import GraphKeys, get_default_graph
from tfmini.v1.framework.namespaces import refuse_options
from tfmini.v1.framework.variables import Variable
from tfmini.v1.framework.wrapping import fixed, node_of, tensor_op


def get_global_step(graph: Any = None) -> Variable | None:
    """The variable that counts training steps, if there is one."""
    graph = graph or get_default_graph()
    named = [graph.view(graph["global_step"])] if "global_step" in graph.nodes else []
    return next(iter(graph.get_collection(GraphKeys.GLOBAL_STEP) or named), None)


def create_global_step(graph: Any = None) -> Variable:
    """A new variable to count training steps."""
    if get_global_step(graph) is not None:
        raise GraphError('"global_step" already exists')
    with (graph or get_default_graph()).as_default() as graph, graph.name_scope(None):
        return Variable(np.int64(0), False, [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP], name="global_step")


def get_or_create_global_step(graph: Any = None) -> Variable:
    """The variable that counts training steps, made if need be."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The number of steps so far."""
    return int(sess.run(global_step_tensor))


def _scaled(learning_rate: Any, schedule: Callable[[Node], Node], step: Any) -> Node:
    """The rate times a schedule that starts at 1, so that the rate may be a tensor."""
    rate = node_of(learning_rate)
    rate = rate if rate.dtype.kind == "f" and isinstance(learning_rate, Node) else ops.cast(rate, float32)
    return rate * ops.cast(schedule(ops.cast(step, float64)), rate.dtype)


def _periodic(kind: str, doc: str, schedule: Callable[[Any, Any, bool], Any]) -> Callable[..., Any]:
    def decay(learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False) -> Node:
        settings = fixed(decay_steps, "decay_steps"), fixed(decay_rate, "decay_rate"), staircase
        return _scaled(learning_rate, schedule(*settings), global_step)

    decay.__doc__ = f"{doc}, where p = global_step / decay_steps, rounded down with `staircase`."
    return tensor_op(kind)(decay)


exponential_decay = _periodic(
    "ExponentialDecay", "learning_rate × decay_rate^p", lambda *s: train.ExponentialDecay(1, *s)
)
inverse_time_decay = _periodic(
    "InverseTimeDecay", "learning_rate / (1 + decay_rate × p)", lambda *s: train.InverseTimeDecay(1, *s)
)
natural_exp_decay = _periodic(
    "NaturalExpDecay",
    "learning_rate × e^(−decay_rate × p)",
    lambda steps, rate, staircase: train.ExponentialDecay(1, steps, np.exp(-rate), staircase),
)


@tensor_op("CosineDecay")
def cosine_decay(learning_rate: Any, global_step: Any, decay_steps: Any, alpha: float = 0.0) -> Node:
    """Half a cosine wave from learning_rate down to alpha × learning_rate."""
    return _scaled(learning_rate, train.CosineDecay(1, fixed(decay_steps, "decay_steps"), alpha), global_step)


@tensor_op("PolynomialDecay")
def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 1e-4,
    power: Any = 1.0,
    cycle: bool = False,
) -> Node:
    """From learning_rate to end_learning_rate in `decay_steps`: a straight line, raised to `power`."""
    refuse_options("polynomial_decay", cycle=cycle or None)
    steps = fixed(decay_steps, "decay_steps")
    left = _scaled(learning_rate - end_learning_rate, lambda step: ops.relu(1 - step / steps) ** power, global_step)
    return left + end_learning_rate


@tensor_op("PiecewiseConstant")
def piecewise_constant(x: Any, boundaries: Any, values: Any) -> Node:
    """values[0] up to and including step boundaries[0], then values[1], and so on."""
    return _scaled(1.0, train.PiecewiseConstant(fixed(boundaries, "boundaries"), fixed(values, "values")), x)


piecewise_constant_decay = piecewise_constant


__all__ = [
    "cosine_decay", "create_global_step", "exponential_decay", "get_global_step", "get_or_create_global_step",
    "global_step", "inverse_time_decay", "natural_exp_decay", "piecewise_constant", "piecewise_constant_decay",
    "polynomial_decay",
]  # fmt: skip
