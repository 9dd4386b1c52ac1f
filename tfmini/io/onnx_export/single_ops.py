"""From one node to ONNX operators, by what its op declares."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.graph import Graph, Node, building_apart, topological_order
from tfmini.graph.dtypes import float32, int32, int64, uint64
from tfmini.io.onnx_export.builder import OnnxBuilder, OnnxValue
from tfmini.io.onnx_export.following import followed
from tfmini.ops import placeholder


def translated(g: OnnxBuilder, node: Node, inputs: list[OnnxValue]) -> OnnxValue:
    """The node's value, from the values of its inputs."""
    op, form = node.op, node.op.onnx
    if op.writes or (op.built_in and not op.pure):
        raise UnsupportedError(f"its op, {op.name}, has an effect, and an ONNX model only computes")
    if form is None:
        result = expanded(g, partial(followed, node), *inputs)
    elif callable(form):
        result = form(g, *map(_widened, inputs), **node.attrs)
    else:
        if op.elementwise and node.dtype.kind == "f":  # 7 / 2 is 3.5
            inputs = [one.to(node.dtype) if one.dtype.kind in "iu" else one for one in inputs]
        result = getattr(g, form)(*map(_widened, inputs), **node.attrs)
    return replace(result.to(node.dtype), shape=node.shape)


def expanded(g: OnnxBuilder, function: Callable[..., Node], *inputs: OnnxValue) -> OnnxValue:
    """What a function of nodes makes of these values."""
    with building_apart(Graph()):
        values = {placeholder(one.dtype, one.shape): one for one in inputs}
        for node in values:
            node.graph.refuses_vector_against_column = False  # NumPy does not
        result = function(*values)
    for node in topological_order(result):
        if node.is_constant:
            values[node] = g.constant(node.attrs["value"])
        elif node not in values:
            values[node] = translated(g, node, [values[source] for source in node.inputs])
    return values[result]


def _widened(x: OnnxValue) -> OnnxValue:
    """ONNX Runtime has most operators only for floats and signed integers of 32 and 64 bits."""
    if x.dtype.kind == "f":
        return x.to(np.promote_types(x.dtype, float32))
    return x.to(int64) if x.dtype.kind in "iu" and x.dtype not in (int32, uint64) else x
