"""Scaled dot-product attention: each query takes a mean of the values, weighted by how well their keys match it."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DTypeError, Error, ShapeError
from tfmini.graph import Node, building, name_scope, op
from tfmini.graph.dtypes import CONDITION, FLOAT
from tfmini.graph.operands import as_inputs
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import Shape, broadcast, differ, show
from tfmini.ops import ranges
from tfmini.ops.activations import softmax
from tfmini.ops.arithmetic import multiply
from tfmini.ops.logic import cast, not_equal
from tfmini.ops.matrices import matmul
from tfmini.ops.powers import rsqrt
from tfmini.ops.reductions import reduce_sum
from tfmini.ops.shaping import length
from tfmini.ops.sources import convert
from tfmini.ops.summing import row_sums


def attention(
    queries: Any, keys: Any, values: Any, mask: Any = None, *, causal: bool = False, name: str = "attention"
) -> Node:
    """softmax(Q Kᵀ / √d) V: [..., m, d] queries, [..., n, d] keys and [..., n, v] values give [..., m, v].

    mask:   true where a query may look at a key. It broadcasts to [..., m, n], so one for padded keys is [batch, 1, n].
    causal: query i looks only at the keys up to i.

    A query that may look at no key gives zeros. The result's first input holds the weights, [..., m, n].
    """
    queries, keys, values = as_inputs((queries, keys, values), [FLOAT] * 3)
    with building(graph=queries.graph), name_scope(name):
        try:
            _check(queries, keys, values)
        except Error as error:
            raise located(error, f"attention {name!r}", caller(), (queries, keys, values)) from None
        return matmul(attention_weights(queries, keys, mask, causal), values, name="output")


def attention_weights(queries: Node, keys: Node, mask: Any, causal: bool) -> Node:
    """How much each query takes from each key. Each row sums to 1."""
    width = length(queries, -1)
    scale = width**-0.5 if isinstance(width, int) else rsqrt(cast(width, queries.dtype))
    scores = multiply(matmul(queries, keys, transpose_b=True), scale, name="scores")
    allowed = None if mask is None else as_booleans(mask)
    if causal:
        earlier = ranges.range(length(keys, -2))[None, :] <= ranges.range(length(queries, -2))[:, None]
        allowed = earlier if allowed is None else allowed & earlier
    return softmax(scores, name="weights") if allowed is None else masked_softmax(scores, allowed, name="weights")


def as_booleans(mask: Any) -> Node:
    """Booleans, from booleans or from integers such as 0 and 1."""
    mask = convert(mask)
    if mask.dtype.kind == "f":  # elsewhere a mask of floats is added to the scores, so that 0 means the opposite
        raise DTypeError(
            "a mask holds booleans, true where a query may look: write `mask > 0` for one of 1.0 and 0.0, "
            "and `mask > -1` for one of 0 and −inf"
        )
    return mask if mask.dtype.kind == "b" else not_equal(mask, 0)


def _masked_shape(scores: Shape, allowed: Shape) -> Shape:
    if scores is None or allowed is None:
        return scores
    pairs = list(zip(reversed(allowed), reversed(scores), strict=False))
    fits = len(allowed) <= len(scores) and not any(own != 1 and differ(own, dim) for own, dim in pairs)
    # A row for each observation would broadcast as a row for each query, whenever a batch happens to be that long.
    is_by_observation = 1 < len(allowed) < len(scores) and isinstance(scores[0], str) and allowed[0] == scores[0]
    if not fits or is_by_observation:
        raise ShapeError(
            f"a mask of {show(allowed)} does not fit the scores {show(scores)}, which are [..., queries, keys]; "
            "for a mask of padded keys, add the missing axes, as in mask[:, None, :]"
        )
    return broadcast(scores, allowed)


def _onnx_masked_softmax(g: Any, z: Any, allowed: Any) -> Any:
    return g.Where(allowed, g.Softmax(g.Where(allowed, z, -np.inf), axis=-1), 0.0)


@op(
    takes=[FLOAT, CONDITION],
    shape=_masked_shape,
    family="activation",
    notation=r"\mathrm{softmax}_{#2}(#1)",
    onnx=_onnx_masked_softmax,
    gradient=[lambda grad, a, z, allowed: a * (grad - reduce_sum(grad * a, -1, keepdims=True)), None],
)
def masked_softmax(z: Array, allowed: Array) -> Array:
    """The softmax of the allowed elements of each row, and 0 for the others."""
    z = np.where(np.broadcast_to(allowed, z.shape), z, -np.inf)
    largest = np.max(z, -1, keepdims=True, initial=-np.inf)
    powers = np.exp(z - np.maximum(largest, np.finfo(z.dtype).min))
    return powers / np.maximum(row_sums(powers, -1), 1)  # the largest power is 1, unless none is allowed


def _check(queries: Node, keys: Node, values: Node) -> None:
    for node in (queries, keys, values):
        if node.dtype.kind != "f":
            raise DTypeError("it takes vectors of floats; an Embedding layer turns token ids into those")
        if node.shape is None or len(node.shape) < 2:
            raise ShapeError("queries, keys and values are each [..., tokens, features]")
    q, k, v = (node.shape or () for node in (queries, keys, values))
    if differ(q[-1], k[-1]):
        raise ShapeError(f"a query has {q[-1]} features and a key {k[-1]}; to be compared they need as many")
    if differ(k[-2], v[-2]):
        raise ShapeError(f"there are {k[-2]} keys and {v[-2]} values; each key needs its value")
