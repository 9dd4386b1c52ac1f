"""Where values enter a graph: constants, placeholders and variables."""

from typing import Any

import numpy as np

from tfmini.errors import DTypeError, Error, FeedError, RunError, ShapeError
from tfmini.graph import OPS, Node, Op, Variable, as_node, building, get_default_graph, is_node, op
from tfmini.graph.dtypes import FLOAT, as_dtype, float32
from tfmini.graph.operands import as_inputs, constant_node, holds_nodes
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import as_shape, is_known, show


@op(family="constant")
def _constant(*, value: np.ndarray) -> np.ndarray:
    return value


@op(family="placeholder")
def _placeholder() -> np.ndarray:
    raise FeedError("a placeholder has no value but its feed")


@op(family="variable")
def _var() -> np.ndarray:
    raise RunError("a variable has no value but the one in a session")


def constant(value: Any, dtype: Any = None, name: str | None = None) -> Node:
    """A node with a fixed value.

    value: a number, nested lists or an array, which is copied.
    dtype: by default an array keeps its own, and Python's numbers become float32 and int32.
    """
    try:
        return constant_node(get_default_graph(), value, None if dtype is None else as_dtype(dtype), name)
    except Error as error:
        raise located(error, "constant" if name is None else repr(name), caller()) from None


def placeholder(dtype: Any = float32, shape: Any = None, name: str | None = None) -> Node:
    """A node whose value is fed to each run, as in `session.run(y, {x: rows})`.

    dtype: feeds are converted to it.
    shape: for each axis a size, None for any size, or a letter for one size throughout a run: ["n", 2]. By default,
           any shape may be fed.
    """
    with building(controls=(), guard=None):
        return Node(get_default_graph(), _placeholder, (), {}, as_shape(shape), as_dtype(dtype), name)


def var(initial: Any, dtype: Any = None, name: str | None = None, trainable: bool = True) -> Variable:
    """A variable: a node whose value lives in a session, and changes by assignment or training.

    initial:   its first value: numbers, an array, or a node of known shape such as `tf.random_normal([2, 3])`.
    dtype:     by default that of `initial`. Only floats have gradients, so write 0.0 and not 0.
    trainable: whether optimisers change it.
    """
    with building(controls=(), guard=None, listed=False):
        start = convert(initial, dtype)
    return variable_node(_var, start, name, trainable)


def variable_node(kind: Op, initial: Node, name: str | None, trainable: bool) -> Variable:
    if not is_known(initial.shape):
        raise located(ShapeError(f"its shape must be fully known, not {show(initial.shape)}"), "var", caller())
    with building(controls=(), guard=None):
        variable = Variable(initial.graph, kind, (), {}, initial.shape, initial.dtype, name)
    variable.initial, variable.trainable = initial, trainable
    if variable.context.listed:
        variable.graph.variables.append(variable)
    return variable


def convert(value: Any, dtype: Any = None) -> Node:
    """`value` as a node: itself if it is one, a stack if it is a list with nodes in it, and else a constant."""
    if not holds_nodes(value):
        return constant(value, dtype)
    node = as_node(value) if is_node(value) else OPS["stack"](*value)
    if dtype is not None and node.dtype != as_dtype(dtype):
        raise DTypeError(f"{node} is not {as_dtype(dtype)}; convert it with tf.cast")
    return node


def as_float(value: Any) -> Node:
    """`convert`, for a function of floats: plain integers become floats, and a node of integers is refused."""
    (node,) = as_inputs([value], [FLOAT])
    if node.dtype.kind != "f":
        raise DTypeError(f"{node} does not hold floats; convert it with tf.cast")
    return node
