"""A dense layer is three ops and two variables: a = f(xW + b)."""

from collections.abc import Callable
from typing import Any

from tfmini.arguments import whole_number
from tfmini.errors import ShapeError
from tfmini.graph import Node, building, is_node, name_scope
from tfmini.graph.dtypes import float32
from tfmini.graph.origin import caller, located
from tfmini.layers.initializers import initial_value, initializer_for
from tfmini.ops import activations, add, matmul, var, zeros
from tfmini.ops.sources import convert

Activation = str | Callable[[Node], Node] | None


def dense(
    x: Any,
    units: int,
    activation: Activation = None,
    name: str | None = None,
    *,
    weights: Any = None,
    biases: Any = zeros,
) -> Node:
    """A layer of `units` neurons on the rows of x: [n × m] gives [n × units]. Returns its output node.

    Its variables are `name/W`, [m × units], and `name/b`, [units]. They start at `weights` and `biases`: an array,
    a number, or a function of (shape, dtype) such as `tf.he_normal`. The default weights suit the activation.
    """
    name = "dense" if name is None else name
    x, units = convert(x, None if is_node(x) or hasattr(x, "dtype") else float32), whole_number("units", units)
    if x.dtype.kind != "f" or x.shape is None or len(x.shape) != 2 or not isinstance(x.shape[1], int):
        problem = ShapeError("it takes rows of floats of a known width, such as tf.placeholder(tf.float32, [None, 3])")
        raise located(problem, f"dense {name!r}", caller(), [x])
    weights = initializer_for(activation) if weights is None else weights

    with building(graph=x.graph), name_scope(name):
        W = var(initial_value(weights, (x.shape[1], units), x.dtype), name="W")
        b = var(initial_value(biases, (units,), x.dtype), name="b")
        z = add(matmul(x, W), b)
        return z if activation in (None, "linear") else activations.activation(z, activation)
