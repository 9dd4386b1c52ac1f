"""Finding, behind a node or in a layer, the op that a grid figure shows."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tfmini import ops
from tfmini.graph import OPS, Node, topological_order
from tfmini.ops.attention import masked_softmax
from tfmini.ops.convolution import convolution, transposed_convolution
from tfmini.ops.pooling import pool_window
from tfmini.ops.sliding import Window

CONVOLUTIONS = (convolution, transposed_convolution)
POOLS, GLOBAL_POOLS = (OPS["max_pool"], OPS["avg_pool"]), (OPS["reduce_max"], OPS["reduce_mean"])
MAXIMA = (POOLS[0], GLOBAL_POOLS[0])


class AttentionNodes(NamedTuple):
    product: Node  # of the queries and the keys
    scores: Node
    weights: Node
    output: Node


class Found(NamedTuple):
    """The op itself, and what follows it. `last` is the last node that the figure accounts for."""

    node: Node
    bias: Node | None
    activation: Node | None
    last: Node


def window_of(node: Node) -> Window | None:
    if node.op in POOLS:
        return pool_window(**node.attrs)
    if node.op in CONVOLUTIONS:
        size = tuple(map(int, (node.inputs[1].shape or ())[:-2]))  # type: ignore[arg-type]
        return Window(size, node.attrs["strides"], node.attrs["padding"], node.attrs["dilation"])
    return None


def attention_at(output: Node) -> AttentionNodes | None:
    """softmax(Q Kᵀ × scale) V, from `tf.attention` or written by hand."""
    if output.op is not ops.matmul or any(output.attrs.values()):
        return None
    weights = output.inputs[0]
    while weights.op is ops.identity:
        weights = weights.inputs[0]
    is_by_row = weights.attrs.get("axis", -1) in (-1, len(weights.shape or ()) - 1)
    if weights.op not in (OPS["softmax"], masked_softmax) or not is_by_row:
        return None
    product = scores = weights.inputs[0]
    if scores.op in (ops.multiply, ops.divide):
        product, scale = scores.inputs[:: -1 if scores.op is ops.multiply and scores.inputs[0].shape == () else 1]
        if scale.shape != ():
            return None
    return AttentionNodes(product, scores, weights, output) if product.op is ops.matmul else None


def find(output: Node, within: Collection[Node] | None = None) -> Found | None:
    """The nearest op that has a grid, looking back through ops that work cell by cell; in a layer, through any."""

    def sources(node: Node) -> Sequence[Node]:
        if within is not None:
            return [one for one in node.inputs if one in within]
        is_transparent = node.op.elementwise or node.op.reshapes or node.op.activation
        return node.inputs if is_transparent and not _has_grid(node) else ()

    nodes = list(topological_order([output], sources))
    candidates = [node for node in nodes if attention_at(node)] or [node for node in nodes if _has_grid(node)]
    if not candidates or (within is not None and len(candidates) > 1 and candidates[0].op is ops.matmul):
        return None  # a layer of several products, such as a recurrent one, is none of them
    node = last = candidates[0]
    bias = activation = None
    if node.op in (*CONVOLUTIONS, ops.matmul) and not attention_at(node):
        for one in nodes:
            if one.op is ops.add and last is node and node in one.inputs:
                other = one.inputs[one.inputs[0] is node]
                if other.shape is not None and all(length == 1 for length in other.shape[:-1]):
                    bias, last = other, one
            elif one.op.activation and one.inputs == (last,) and activation is None and _is_by_channel(one):
                activation = last = one
    return Found(node, bias, activation, last)


def _is_by_channel(node: Node) -> bool:
    return node.attrs.get("axis", -1) == -1


def _has_grid(node: Node) -> bool:
    if node.op in GLOBAL_POOLS:
        rank = len(node.inputs[0].shape or ())
        return rank in (3, 4) and {axis % rank for axis in node.attrs["axis"] or ()} == set(range(1, rank - 1))
    return node.op in (*CONVOLUTIONS, *POOLS, ops.matmul)
