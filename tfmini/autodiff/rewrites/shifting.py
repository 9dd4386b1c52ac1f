"""Sums of exponentials, computed with the largest exponent taken out so that none of them overflows."""

import math
from typing import Any, NamedTuple

import numpy as np

from tfmini import ops
from tfmini.autodiff.rewrites.terms import again
from tfmini.graph import Node
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.guards import shift_for, weighted


class Sum(NamedTuple):
    """e^shift × rest"""

    shift: Node
    rest: Node


def _counted(z: Node, weight: Any) -> Node:
    """An exponent whose weight is 0 must not decide the shift."""
    return ops.where(ops.equal(weight, 0), -math.inf, z) if isinstance(weight, Node) else z


def _term(z: Node, weight: Any, shift: Node) -> Node:
    if not isinstance(weight, Node):
        return ops.exp(z - shift)
    return weight * ops.exp(ops.minimum(z - shift, math.log(np.finfo(z.dtype).max) - 1))


def shifted_sum(reduction: Node, z: Node, weight: Any = 1) -> Sum:
    """The sum or mean of weight × e^z, over the axes of `reduction`."""
    axis, keepdims = reduction.attrs["axis"], reduction.attrs["keepdims"]
    shift = shift_for(ops.reduce_max(_counted(z, weight), axis, keepdims=True))
    return Sum(shift if keepdims else ops.squeeze(shift, axis), again(reduction, _term(z, weight, shift)))


def shifted_pair(x: Any, a: Node, y: Any, b: Node) -> Sum:
    """x e^a + y e^b"""
    shift = shift_for(ops.maximum(_counted(a, x), _counted(b, y)))
    return Sum(shift, _term(a, x, shift) + _term(b, y, shift))


def moved_sum(move: Node, total: Sum) -> Sum:
    return Sum(again(move, total.shift), again(move, total.rest))


def shifted_difference(a: Any, b: Any) -> Sum:
    """e^a − e^b"""
    shift = shift_for(ops.maximum(a, b))
    return Sum(shift, ops.expm1(a - shift) - ops.expm1(b - shift))


def shifted_product(product: Node, z: Node, weights: Node) -> Sum:
    """The matrix product of e^z and `weights`."""
    shift = shift_for(ops.reduce_max(z, -1, keepdims=True))
    rest = again(product, ops.exp(z - shift), weights)
    return Sum(broadcast_like(shift, rest), rest)


def plus(total: Sum, z: Node) -> Sum:
    """total + e^z"""
    shift = shift_for(ops.maximum(total.shift, z))
    return Sum(shift, total.rest * ops.exp(total.shift - shift) + ops.exp(z - shift))


def times(weight: Any, total: Sum) -> Sum:
    rest = weight * total.rest
    return Sum(broadcast_like(total.shift, rest), rest)


def over(total: Sum, z: Node) -> Node:
    """total / e^z"""
    return total.rest * ops.exp(total.shift - z)


def log_quotient(above: Sum, below: Sum) -> Node:
    return (above.shift - below.shift) + ops.log(above.rest / below.rest)


def quotient(above: Sum, below: Sum) -> Node:
    return above.rest * share(above.shift, below)


def log_sum(total: Sum) -> Node:
    return total.shift + ops.log(total.rest)


def share(z: Node, total: Sum) -> Node:
    """e^z / total"""
    return ops.exp(z - total.shift) / total.rest


def log_share(z: Node, total: Sum) -> Node:
    return (z - total.shift) - ops.log(total.rest)


def log_softplus(z: Node) -> Node:
    """Far to the left, log(1 + e^z) is e^z to the last digit."""
    return ops.where(z < -40, z, ops.log(ops.softplus(ops.maximum(z, -40))))


class Logits(NamedTuple):
    z: Node
    axis: int


def logits_of(node: Node, z: Node) -> Logits:
    """`node` is a softmax, or the sum in its denominator."""
    return Logits(z, int(np.ravel(node.attrs["axis"])[0]))


def probabilities(logits: Logits) -> Node:
    return ops.softmax(logits.z, axis=logits.axis)


def log_probabilities(logits: Logits) -> Node:
    return ops.log_softmax(logits.z, axis=logits.axis)


def log_complements(logits: Logits) -> Node:
    """log(1 − softmax(z)). Only the one probability near 1 needs care: there, the others are added up."""
    p = probabilities(logits)
    top = ops.cast(p > 0.75, p.dtype)
    others = ops.reduce_logsumexp(log_probabilities(logits) + ops.log(1 - top), logits.axis, keepdims=True)
    return ops.log1p(p * (top - 1)) + weighted(top, others)
