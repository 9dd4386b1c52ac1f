"""From a model and its values to the operation that a grid figure shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.arguments import index, token_names
from tfmini.draw.gridview import finding
from tfmini.draw.gridview.field import ReceptiveField, maps_before
from tfmini.draw.gridview.operation import Operation, Tail
from tfmini.draw.gridview.products import Attention, AttentionHead, Product
from tfmini.draw.gridview.sliding import Convolution, Pooling
from tfmini.draw.text import times
from tfmini.draw.values.source import Source
from tfmini.errors import ArgumentError
from tfmini.graph import Node, topological_order
from tfmini.graph.shapes import is_known
from tfmini.ops import divide, matmul
from tfmini.ops.convolution import transposed_convolution
from tfmini.ops.pooling import pool_window


def find_op(source: Source, layer: Any) -> tuple[finding.Found, Node]:
    if layer is None and source.predictor is None:
        places = [(source.outputs[0], None)]
    else:
        calls = source.calls if layer is None else [source.call(layer)]
        places = [(call.output, source.nodes_of(call)) for call in calls]  # type: ignore[misc]
    for output, within in places:
        if found := finding.find(output, within):
            return found, output
    what = f"{places[0][0].name!r} is none" if len(places) == 1 else "this network has none"
    raise ArgumentError(
        f"grids show a convolution, a pooling, a matrix product or attention, and {what} of these; "
        "tf.draw.graph draws any node"
    )


def read_operation(
    source: Source, found: finding.Found, channel: int, head: int, observation: int, tokens: Any, decimals: int | None
) -> Operation:
    node = found.node
    if nodes := finding.attention_at(node):
        arrays = _head(source, nodes, observation, head)
        return Attention(arrays, token_names(tokens, len(arrays.queries), len(arrays.keys)), decimals)
    result, *given = source.run([node, *node.inputs, *([] if found.bias is None else [found.bias])])
    if not result.size:
        raise ArgumentError(f"{node.name!r} is empty, {times(result.shape)}, so there is nothing to draw")
    bias = None if found.bias is None else np.broadcast_to(given[-1].ravel(), result.shape[-1:])
    tail = Tail(bias, found.activation)
    if node.op is matmul:
        a, b = (_matrix(one, result, observation, head) for one in _factors(node, given))
        flags = node.attrs.get("transpose_a"), node.attrs.get("transpose_b")
        names = [
            _name(one, usual) + "ᵀ" * bool(flag) for one, usual, flag in zip(node.inputs, "AB", flags, strict=True)
        ]
        return Product(a, b, names, tail, decimals)
    x, channel = given[0][index("observation", observation, len(result))], index("channel", channel, result.shape[-1])
    if node.op in finding.CONVOLUTIONS:
        if node.op is transposed_convolution and (node.attrs["groups"] > 1 or len(node.inputs) > 2):
            raise ArgumentError("a transposed convolution that has groups, or is a gradient, has no grid")
        return Convolution(node, x, given[1], tail, channel, decimals)
    window = finding.window_of(node) or pool_window(x.shape[:-1], x.shape[:-1], "valid")
    return Pooling(x, window, node.op in finding.MAXIMA, channel, decimals)


def _name(node: Node, otherwise: str) -> str:
    name = node.name.rsplit("/", 1)[-1]
    return (
        otherwise if name.rstrip("_0123456789").lower() in (node.op.name, "const", "var", "activation") else name[:20]
    )


def _factors(product: Node, values: Sequence[Array]) -> list[Array]:
    flags = product.attrs.get("transpose_a"), product.attrs.get("transpose_b")
    return [value.swapaxes(-1, -2) if flag else value for value, flag in zip(values, flags, strict=False)]


def _matrix(values: Array, result: Array, observation: int, head: int) -> Array:
    """One matrix of a batch. The first axis counts the observations, and any others the heads."""
    batch = result.shape[:-2] or (1,)
    values = np.broadcast_to(values, (*batch, *values.shape[-2:]))
    heads = values[index("observation", observation, batch[0])].reshape(-1, *values.shape[-2:])
    return heads[index("head", head, len(heads))]


def _head(source: Source, nodes: finding.AttentionNodes, observation: int, head: int) -> AttentionHead:
    scales = [one for one in nodes.scores.inputs if one is not nodes.product] * (nodes.scores is not nodes.product)
    wanted = [nodes.output, nodes.scores, *nodes.product.inputs, nodes.output.inputs[1]]
    output, scores, q, k, v, *others = source.run([*wanted, *scales, *nodes.weights.inputs[1:]])
    scale = float(others.pop(0)) if scales else 1.0
    allowed = np.broadcast_to(others[0] if others else True, scores.shape)
    q, k, v, allowed = (
        _matrix(one, output, observation, head) for one in (*_factors(nodes.product, [q, k]), v, allowed)
    )
    return AttentionHead(q, k.T, v, 1 / scale if nodes.scores.op is divide else scale, allowed)


def read_receptive_field(source: Source, layer: Any) -> ReceptiveField:
    output = source.outputs[0] if layer is None else source.call(layer).output
    names = {}
    if source.predictor:
        sliding = [(node, call) for call in source.calls for node in source.nodes_of(call) if finding.window_of(node)]
        names = {node: call.name for node, call in sliding}
        output = sliding[-1][0] if layer is None and sliding else output
    elif len(output.shape or ()) < 3:  # such as a classifier's output
        output = next((node for node in reversed(topological_order([output])) if finding.window_of(node)), output)
    maps = maps_before(output)
    if all(node.shape and is_known(node.shape[1:-1]) for node in maps):
        return ReceptiveField(maps, {node: node.shape for node in maps}, names)  # type: ignore[misc]
    return ReceptiveField(maps, {node: value.shape for node, value in zip(maps, source.run(maps), strict=True)}, names)
