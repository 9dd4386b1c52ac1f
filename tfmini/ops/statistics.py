"""Products, running totals, norms and moments."""

import operator
from collections.abc import Sequence
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import NUMBER, float64
from tfmini.graph.shapes import Shape, same
from tfmini.ops.arithmetic import exp, square
from tfmini.ops.broadcasting import zeros_like
from tfmini.ops.corners import ratio, shift_for, step
from tfmini.ops.logic import cast, equal, identity, stop_gradient, where
from tfmini.ops.piecewise import abs, maximum
from tfmini.ops.reductions import REDUCTION, kept, reduce_max, reduce_mean, reduce_sum, reduced_shape, unchanged_shape
from tfmini.ops.shaping import Axes, along, as_axes, as_int, reshape, shape_of, squeeze
from tfmini.ops.sources import as_float
from tfmini.ops.summing import LONG_SUM, accumulator, total


def _sum_shape(*terms: Shape) -> Shape:
    if not terms:
        raise ArgumentError("it needs at least one value")
    return reduce(same, terms)


@op(
    takes=NUMBER,
    family="sum",
    shape=_sum_shape,
    linear=True,
    commutative=True,
    gradient=lambda grad, out, *terms: [grad] * len(terms),
)
def _add_n(*terms: Array) -> Array:
    long = len(terms) > LONG_SUM and terms[0].dtype.kind == "f"
    return reduce(operator.add, terms[1:], terms[0].astype(np.float64) if long else terms[0])


def add_n(values: Sequence[Any], name: str | None = None) -> Node:
    """The sum of a list of `values` of one shape, element by element."""
    return _add_n(*values, name=name)


def _flipped(x: Any, axis: int, reverse: bool = True) -> Any:
    return x[along(axis, slice(None, None, -1))] if reverse else x


def _delayed(x: Array, axis: int, first: int) -> Array:
    """x moved one place along `axis`."""
    start = np.full_like(x[along(axis, slice(1))], first)
    return np.concatenate([start, x[along(axis, slice(-1))]], axis)


@op(
    takes=NUMBER,
    family="reduction",
    shape=lambda x, axis, **_: unchanged_shape(x, axis),
    linear=True,
    gradient=lambda grad, out, x, axis, exclusive, reverse: cumsum(grad, axis, exclusive, not reverse),
)
def _cumsum(x: Array, *, axis: int, exclusive: bool, reverse: bool) -> Array:
    sums = np.cumsum(_flipped(x, axis, reverse), axis, accumulator(x, (axis,)))
    return _flipped(_delayed(sums, axis, 0) if exclusive else sums, axis, reverse)


def cumsum(x: Any, axis: int = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None) -> Node:
    """The running totals of x along `axis`, in its shape: [1, 2, 3] gives [1, 3, 6].

    exclusive: leave out each element itself, which gives [0, 1, 3].
    reverse:   add from the end, which gives [6, 5, 3].
    """
    return _cumsum(x, axis=as_int(axis), exclusive=exclusive, reverse=reverse, name=name)


def _carry_gradient(grad: Node, out: Node, factors: Node, terms: Node, axis: int, first: int) -> list[Node]:
    back = _flipped(_carry(_flipped(factors, axis), _flipped(grad, axis), axis=axis, first=0), axis)
    return [back * out, back]


@op(family="reduction", shape=lambda factors, terms, **_: factors, gradient=_carry_gradient)
def _carry(factors: Array, terms: Array, *, axis: int, first: int) -> Array:
    """out[0] = first, and out[i + 1] = out[i] × factors[i] + terms[i]. Its gradient is a carry the other way."""
    if not terms.any():
        return first * _delayed(np.cumprod(factors, axis), axis, 1)
    out = np.full_like(factors, first)
    for place in range(factors.shape[axis] - 1):
        here = along(axis, place)
        out[along(axis, place + 1)] = out[here] * factors[here] + terms[here]
    return out


def _product_of_others(x: Node, axis: int) -> Node:
    """All before an element times all after it: dividing the whole product by the element would fail at 0."""
    nothing = zeros_like(x)
    before, after = (_carry(part, nothing, axis=axis, first=1) for part in (x, _flipped(x, axis)))
    return before * _flipped(after, axis)


def _product_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    wide, grad = cast(x, float64), cast(kept(grad, axis, keepdims), float64)  # a part of a product may be huge
    if axis is None:
        grad = grad * reshape(_product_of_others(reshape(wide, [-1]), 0), shape_of(x))
    for one in axis or ():
        grad, wide = grad * _product_of_others(wide, one), reduce_prod(wide, one, keepdims=True)
    return cast(grad, x.dtype)


@op(**REDUCTION, notation=r"\prod #1", gradient=_product_gradient)
def _reduce_prod(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return np.prod(x, axis, np.float64 if x.dtype.kind == "f" else None, keepdims=keepdims)


def reduce_prod(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """The product of the elements of x.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_prod(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def _logsumexp_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    powers = exp(x - shift_for(reduce_max(x, axis, keepdims=True)))
    return kept(grad, axis, keepdims) * ratio(powers, reduce_sum(powers, axis, keepdims=True))


@op(family="reduction", shape=reduced_shape, notation=r"\log \sum e^{#1}", reduces=True, gradient=_logsumexp_gradient)
def _reduce_logsumexp(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    shift = shift_for.forward(np.max(x, axis, keepdims=True, initial=-np.inf))
    result = shift + np.log(total(np.exp(x - shift), axis, True))
    return result if keepdims else np.squeeze(result, axis)


def reduce_logsumexp(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """log Σ e^x, without overflow.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    return _reduce_logsumexp(x, axis=as_axes(axis), keepdims=keepdims, name=name)


def unit_for(largest: Node) -> Node:
    """What to divide by, so that no power overflows or vanishes. It cancels in the end, so it has no gradient."""
    largest = shift_for(largest)
    return where(largest > 0, largest, 1)


def _norm_gradient(grad: Node, out: Node, x: Node, axis: Axes, keepdims: bool) -> Node:
    grad = grad * step(out)  # as for abs, the higher derivatives at 0 are 0 too
    return kept(grad, axis, keepdims) * ratio(x, kept(out, axis, keepdims))


@op(family="reduction", shape=reduced_shape, notation=r"\| #1 \|", reduces=True, gradient=_norm_gradient)
def _norm(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    largest = np.max(np.abs(x), axis, keepdims=True, initial=-np.inf)
    unit = np.where(np.isfinite(largest) & (largest > 0), largest, 1)  # so that no square overflows or vanishes
    result = unit * np.sqrt(total(np.square(x / unit), axis, True))
    return result if keepdims else np.squeeze(result, axis)


def norm(x: Any, ord: Any = 2, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Node:
    """(Σ |x|^ord)^(1/ord): by default the Euclidean length of all elements of x. Its gradient at 0 is 0.

    ord:      a positive number, or np.inf for the largest |x|. A matrix counts as one long vector.
    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    if ord in (None, 2, "euclidean", "fro"):
        return _norm(x, axis=as_axes(axis), keepdims=keepdims, name=name)
    if not isinstance(ord, int | float | np.number) or not ord > 0:
        raise ArgumentError(f"the order of a norm is a positive number, np.inf or 'euclidean', not {ord!r}")
    if ord in (1, np.inf):
        return (reduce_sum if ord == 1 else reduce_max)(abs(x), axis, keepdims, name)
    sizes = abs(as_float(x))
    unit = unit_for(reduce_max(sizes, axis, keepdims=True))
    powers = reduce_sum((sizes / unit) ** ord, axis, keepdims)
    return where(equal(powers, 0), 0, (unit if keepdims else squeeze(unit, axis)) * powers ** (1 / ord), name=name)


def clip_by_norm(x: Any, clip_norm: Any, axis: Any = None, name: str | None = None) -> Node:
    """x, scaled down if need be so that its Euclidean length is at most `clip_norm`.

    axis: the axis or axes along which lengths are measured. By default x has one length, that of all its elements.
    """
    x = as_float(x)
    if isinstance(clip_norm, Real) and not 0 <= float(clip_norm) < np.inf:
        raise ArgumentError(f"clip_norm must be a finite number of at least 0, not {clip_norm}")
    return identity(ratio(x, maximum(clip_norm, norm(x, axis=axis, keepdims=True))) * clip_norm, name=name)


def moments(x: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> tuple[Node, Node]:
    """The mean and the variance (with divisor n) of the floats in x, as a pair of nodes.

    axis:     the axis that goes, or a list of them. By default all go, which leaves one number.
    keepdims: keep those axes at size 1, so that the result broadcasts against x.
    """
    x = as_float(x)
    rough = stop_gradient(reduce_mean(x, axis, keepdims=True))
    mean = rough + reduce_mean(x - rough, axis, keepdims=True)  # so that a constant column has no variance at all
    mean, variance = mean if keepdims else squeeze(mean, axis), reduce_mean(square(x - mean), axis, keepdims)
    if name is None:
        return mean, variance
    return identity(mean, name=f"{name}_mean"), identity(variance, name=f"{name}_variance")
