"""Abstract evaluation: tracing a run without making it. A node's example then has its shape, but no elements."""

from typing import Any

import numpy as np

from tfmini.graph import Node
from tfmini.graph.shapes import compatible, is_known
from tfmini.runtime.compiler.symbols import Symbol, attempt
from tfmini.runtime.safeguards import checked_value, outer_product_error


class NeedsExample(Exception):
    """Shapes are not enough, as for a mistake, a branch, an impure op or a size that depends on values."""


def abstract_example(node: Node, arguments: list[Any]) -> np.ndarray:
    """What tracing needs of a node's value: all of a constant, and else the shape. Arguments are symbols or arrays."""
    if not node.op.pure or node.context.guard is not None or outer_product_error(node, arguments):
        raise NeedsExample
    try:
        if not any(isinstance(argument, Symbol) for argument in arguments):
            return checked_value(node, arguments, {})
        shape: Any = node.op.shape(*(argument.shape for argument in arguments), **node.attrs)
    except Exception:  # the interpreter will say what is wrong
        raise NeedsExample from None
    if not is_known(shape) and (result := attempt(node, arguments)) is not None and compatible(result.shape, shape):
        shape = result.shape
    if not is_known(shape) or 0 in shape or node.dtype.hasobject or (node.op.writes and shape != node.inputs[0].shape):
        raise NeedsExample
    return np.broadcast_to(np.zeros((), node.dtype), shape)
