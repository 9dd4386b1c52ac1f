"""What calling an op checks about its inputs, apart from the op's own shape rule."""

from collections.abc import Sequence

import numpy as np

from tfmini.errors import DTypeError, GraphError
from tfmini.graph.dtypes import Kind, float32
from tfmini.graph.graph import current_context
from tfmini.graph.node import Node, Variable
from tfmini.graph.shapes import refuse_vector_against_column


def check_inputs(inputs: Sequence[Node], kinds: Sequence[Kind], *, writes: bool, elementwise: bool) -> np.dtype:
    """Refuse inputs that do not go together. Returns the dtype that they have in common."""
    if writes and not isinstance(inputs[0], Variable):
        raise GraphError(f"{inputs[0].name!r} is not a variable; tf.var makes one")
    common, ranks = None, []
    for node, kind in zip(inputs, kinds, strict=True):
        if node in node.graph.inside_loops:
            raise leaked(node)
        if node.graph is not inputs[0].graph:
            raise GraphError("its inputs belong to different graphs")
        if node.dtype.kind not in kind.codes:
            raise DTypeError(f"it takes {kind.words}, but {node.name!r} is {node.dtype}; convert it with tf.cast")
        if kind.shared:
            if common is not None and node.dtype != common:
                raise DTypeError(f"cannot mix {common} and {node.dtype}; convert one of them with tf.cast")
            common = node.dtype
        if node.shape:
            ranks.append(len(node.shape))
    if elementwise and 1 in ranks and 2 in ranks:
        _lint(inputs)
    if common is None:  # it takes only booleans or indices, or nothing
        return inputs[0].dtype if inputs else float32
    return common


def leaked(node: Node) -> GraphError:
    return GraphError(
        f"{node}, from {node.origin}, lies inside a scan, and has a value only within one step. "
        "To use it outside, make it a part of the state that the step returns"
    )


def _lint(inputs: Sequence[Node]) -> None:
    is_gradient = current_context().forward is not None  # gradient rules broadcast on purpose
    if inputs[0].graph.refuses_vector_against_column and not is_gradient:
        refuse_vector_against_column(*[node.shape for node in inputs])
