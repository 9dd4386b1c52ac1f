"""The count of training steps, and learning rates that depend on it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import Node
from tfmini.graph.dtypes import float32, float64
from tfmini.graph.shapes import same
from tfmini.v1.framework.graph import GraphKeys, get_default_graph
from tfmini.v1.framework.variables import Variable
from tfmini.v1.framework.wrapping import cast_to, node_of, tensor_op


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


def _in_dtype_of(learning_rate: Any, *settings: Any) -> list[Node]:
    """The rate as a float, and the settings in its dtype. Any of them may be a tensor."""
    rate = node_of(learning_rate)
    return [cast_to(value, rate.dtype if rate.dtype.kind == "f" else float32) for value in (rate, *settings)]


def _periodic(kind: str, doc: str, factor: Callable[[Node, Node], Node]) -> Callable[..., Any]:
    def decay(learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False) -> Node:
        start, step, steps, rate = _in_dtype_of(learning_rate, global_step, decay_steps, decay_rate)
        return start * factor(rate, ops.floor(step / steps) if staircase else step / steps)

    decay.__doc__ = f"learning_rate {doc}, where p = global_step / decay_steps, rounded down with `staircase`."
    return tensor_op(kind)(decay)


exponential_decay = _periodic("ExponentialDecay", "× decay_rate^p", lambda rate, p: rate**p)
inverse_time_decay = _periodic("InverseTimeDecay", "/ (1 + decay_rate × p)", lambda rate, p: 1 / (1 + rate * p))
natural_exp_decay = _periodic("NaturalExpDecay", "× e^(−decay_rate × p)", lambda rate, p: ops.exp(-rate * p))


@tensor_op("CosineDecay")
def cosine_decay(learning_rate: Any, global_step: Any, decay_steps: Any, alpha: float = 0.0) -> Node:
    """Half a cosine wave from learning_rate down to alpha × learning_rate."""
    start, step, steps = _in_dtype_of(learning_rate, global_step, decay_steps)
    return start * (alpha + (1 - alpha) * (1 + ops.cos(np.pi * ops.minimum(step / steps, 1))) / 2)


@tensor_op("PolynomialDecay")
def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 1e-4,
    power: Any = 1.0,
    cycle: bool = False,
) -> Node:
    """From learning_rate to end_learning_rate in `decay_steps`, or with `cycle` in its next multiple."""
    start, step, steps, end, power = _in_dtype_of(learning_rate, global_step, decay_steps, end_learning_rate, power)
    steps = steps * ops.maximum(ops.ceil(step / steps), 1) if cycle else steps
    return (start - end) * ops.relu(1 - step / steps) ** power + end


@tensor_op("PiecewiseConstant")
def piecewise_constant(x: Any, boundaries: Any, values: Any) -> Node:
    """values[0] up to and including step boundaries[0], then values[1], and so on."""
    ends, values = cast_to(boundaries, float64), node_of(values)
    same(ends.shape, values[1:].shape)
    return values[ops.reduce_sum(ops.cast(cast_to(x, float64) > ends, "int32"))]


piecewise_constant_decay = piecewise_constant


__all__ = [
    "cosine_decay", "create_global_step", "exponential_decay", "get_global_step", "get_or_create_global_step",
    "global_step", "inverse_time_decay", "natural_exp_decay", "piecewise_constant", "piecewise_constant_decay",
    "polynomial_decay",
]  # fmt: skip
