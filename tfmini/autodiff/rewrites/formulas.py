"""The right sides of the rules that take more than a line."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.autodiff.rewrites.terms import reapply
from tfmini.graph import Node, op
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.corners import shift_for, weighted
from tfmini.ops.entropies import residual
from tfmini.ops.summing import row_sums


def _curvature(grad: Node, slope: Node, z: Node) -> Node:
    return grad * slope * precise_tanh(z / -2)


@op(notation=r"\sigma'(#1)", gradient=_curvature)
def sigmoid_slope(z: Array) -> Array:
    """σ′(z) = e^−z σ(z)². Where e^−z overflows, σ(z) is 0."""
    a = precise_sigmoid.forward(z)
    return np.minimum(np.exp(-z), np.finfo(z.dtype).max) * a * a


@op(notation=r"\sigma(#1)", gradient=lambda grad, a, z: grad * sigmoid_slope(z))
def precise_sigmoid(z: Array) -> Array:
    """σ(z), with a slope that keeps its digits where a (1 − a) rounds to 0, as that of 1 / (1 + e^−z) does."""
    return 1 / (1 + np.exp(-z))


@op(notation=r"\tanh(#1)", onnx="Tanh", gradient=lambda grad, a, z: grad * (4 * sigmoid_slope(2 * z)))
def precise_tanh(z: Array) -> Array:
    """tanh z, with a slope that keeps its digits where 1 − a² rounds to 0."""
    return np.tanh(z)


@op(activation=True, onnx="LogSoftmax", shape=ops.log_softmax.shape, gradient=ops.log_softmax.gradient)
def log_exp_fraction(z: Array, *, axis: int) -> Array:
    """log(e^z / Σ e^z). Unlike with `log_softmax`, a logit of +∞ gives the others −∞, as the formula does."""
    shifted = z - shift_for.forward(np.max(z, axis, keepdims=True, initial=-np.inf))
    return shifted - np.log(row_sums(np.exp(shifted), axis))


class ShiftedSum(NamedTuple):
    """A sum of exponentials as e^largest × rest, so that no term overflows. An infinite `largest` is not taken out."""

    largest: Node
    rest: Node


def shifted_sum(reduction: Node, z: Node) -> ShiftedSum:
    """The sum or mean of e^z, over the axes of `reduction`."""
    largest = ops.reduce_max(z, reduction.attrs["axis"], keepdims=True)
    return ShiftedSum(_reduced(reduction, largest), reapply(reduction, ops.exp(z - shift_for(largest))))


def shifted_pair(a: Node, b: Node) -> ShiftedSum:
    """e^a + e^b"""
    shift = shift_for(largest := ops.maximum(a, b))
    return ShiftedSum(largest, ops.exp(a - shift) + ops.exp(b - shift))


def shifted_plus(total: ShiftedSum, z: Node) -> ShiftedSum:
    """total + e^z"""
    shift = shift_for(largest := ops.maximum(total.largest, z))
    factor = ops.stop_gradient(ops.exp(ops.minimum(total.largest - shift, 0)))
    return ShiftedSum(largest, total.rest * factor + ops.exp(z - shift))


def shifted_moved(move: Node, total: ShiftedSum) -> ShiftedSum:
    return ShiftedSum(reapply(move, total.largest), reapply(move, total.rest))


def log_sum(total: ShiftedSum) -> Node:
    return shift_for(total.largest) + ops.log(total.rest)


def log_fraction(z: Node, total: ShiftedSum) -> Node:
    """log(e^z / total). The large numbers cancel first, before they can swallow the small one."""
    return (z - shift_for(total.largest)) - ops.log(total.rest)


def log_row_fraction(reduction: Node, z: Node) -> Node:
    """The same where the total is that of e^z itself, along one axis."""
    return log_exp_fraction(z, axis=reduction.attrs["axis"][0])


def _reduced(reduction: Node, kept: Node) -> Node:
    """`kept`, which has size 1 along the axes of `reduction`, in the shape of its result."""
    return kept if reduction.attrs["keepdims"] else ops.squeeze(kept, reduction.attrs["axis"])


def log_softmax(softmax: Node, z: Node) -> Node:
    return ops.log_softmax(z, **softmax.attrs)


def log_complement(softmax: Node, z: Node) -> Node:
    """log(1 − softmax(z)). Only a probability near 1 needs care: there, the others are added up."""
    p = reapply(softmax, z)
    top = ops.cast(p > 0.75, p.dtype)
    others = ops.reduce_logsumexp(log_softmax(softmax, z) + ops.log(1 - top), softmax.attrs["axis"], keepdims=True)
    return ops.log1p(p * (top - 1)) + weighted(top, others)


def log_power(log_p: Node, y: Node) -> Node:
    """log p^y = y log p, which is 0 for 0⁰ and for 1^∞."""
    return weighted(weighted(_counts(log_p, y), y), log_p)


def log_product(reduction: Node, log_p: Node) -> Node:
    return ops.reduce_sum(log_p, **reduction.attrs)


def log_weighted_sum(reduction: Node, y: Node, log_p: Node) -> Node:
    """log Σ y p, over the axes of `reduction`."""
    counted = _where_weighted(y, log_p)
    shift = _shift_if_tiny(ops.reduce_max(counted, reduction.attrs["axis"], keepdims=True))
    terms = weighted(y, ops.exp(log_p - broadcast_like(shift, counted)))
    return _reduced(reduction, shift) + ops.log(reapply(reduction, terms))


def log_weighted_pair(x: Node, log_p: Node, y: Node, log_q: Node) -> Node:
    """log(x p + y q)"""
    shift = _shift_if_tiny(ops.maximum(_where_weighted(x, log_p), _where_weighted(y, log_q)))
    return shift + ops.log(weighted(x, ops.exp(log_p - shift)) + weighted(y, ops.exp(log_q - shift)))


def _where_weighted(weight: Node, log_p: Node) -> Node:
    """log p, or −∞ where the weight is 0."""
    return log_p + ops.log(ops.cast(ops.not_equal(weight, 0), log_p.dtype))


def _shift_if_tiny(largest: Node) -> Node:
    """A shift that lifts the largest probability to 1e-4 and no further, so that large weights cannot overflow."""
    return shift_for(ops.minimum(largest - math.log(1e-4), 0))


def masked_probability(p: Node, log_q: Node) -> Node:
    """p itself, with no gradient where it is 0 and log q is −∞. The slope of p is 0 there, and 0 × ∞ is NaN."""
    return weighted(_counts(p, log_q), p)


def masked_labels(p: Node, z: Node) -> Node:
    """The same against logits z, which must have the shape of p: `residual` refuses to broadcast them."""
    return broadcast_like(masked_probability(p, residual(p, z)), p)


def divergence(p: Node, log_p: Node, log_q: Node) -> Node:
    """p (log p − log q), which is 0 where p is 0, even if both logarithms are −∞."""
    counts = _counts(p, log_p - log_q)
    return p * (weighted(counts, log_p) - weighted(counts, log_q))


def _counts(x: Node, factor: Node) -> Node:
    """0 where x is 0 and its factor is not finite, and 1 elsewhere."""
    return ops.cast(ops.not_equal(x, 0) | ops.is_finite(factor), x.dtype)


def power_keeping_nan(x: Node, y: Node) -> Node:
    return x**y + weighted(0, x) + weighted(0, y)


def norm(reduction: Node, z: Node) -> Node:
    return ops.norm(z, **reduction.attrs)


def squared_norm(reduction: Node, z: Node) -> Node:
    return ops.reduce_sum(ops.square(z), **reduction.attrs)
