"""Putting arrays together, and taking them apart."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, op
from tfmini.graph.dtypes import ANY, INDEX, OTHER
from tfmini.graph.guesses import has_guessed_rank
from tfmini.graph.shapes import Shape, axis_of, compatible, is_known, same, show
from tfmini.ops.broadcasting import sum_like, zeros_like
from tfmini.ops.logic import identity
from tfmini.ops.shaping import along, as_axes, as_int, expanded_shape, fixed, length, shape, sized, some_axes
from tfmini.ops.sources import convert
from tfmini.ops.summing import total


def _pieces(x: Node, lengths: Iterable[Any], axis: int) -> list[Node]:
    return [x[along(axis, slice(start, stop))] for start, stop in pairwise([0, *accumulate(lengths)])]


def _named(pieces: list[Node], name: str | None) -> list[Node]:
    return pieces if name is None else [identity(piece, name=name) for piece in pieces]


def _joined(*parts: Shape, axis: int) -> Shape:
    if not parts:
        raise ArgumentError("it needs at least one value")
    known = [part for part in parts if part is not None]
    if not known:
        return None
    at = axis_of(axis, len(known[0]))
    others: list[Shape] = [(*part[:at], None, *part[at + 1 :]) for part in known]
    if any(
        len(part) != len(known[0]) or not compatible(other, others[0])
        for part, other in zip(known, others, strict=True)
    ):
        raise ShapeError(f"{', '.join(map(show, known))} may differ only along axis {axis}")
    rest = reduce(same, others) or ()
    lengths: Any = tuple(None if part is None else part[at] for part in parts)
    return (*rest[:at], sum(lengths) if is_known(lengths) else None, *rest[at + 1 :])


def _concat_gradient(grad: Node, out: Node, *parts: Node, axis: int) -> list[Node]:
    return _pieces(grad, [shape(part)[axis] if has_guessed_rank(part) else length(part, axis) for part in parts], axis)


@op(takes=ANY, family="shape", shape=_joined, rearranges=True, onnx="Concat", gradient=_concat_gradient)
def _concat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


def concat(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Node:
    """A list of `values`, joined end to end along an `axis` that they have: [a, d] and [b, d] give [a + b, d]."""
    return _concat(*values, axis=as_int(axis), name=name)


@op(
    takes=ANY,
    family="shape",
    shape=lambda *parts, axis: _joined(*[expanded_shape(reduce(same, parts, None), (axis,))] * len(parts), axis=axis),
    rearranges=True,
    gradient=lambda grad, out, *parts, axis: [grad[along(axis, place)] for place in range(len(parts))],
)
def _stack(*parts: Array, axis: int = 0) -> Array:
    return np.concatenate([np.expand_dims(part, axis) for part in parts], axis)


def stack(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Node:
    """A list of `values` of one shape, side by side along a new `axis`: three of [n, d] give [3, n, d]."""
    return _stack(*values, axis=as_int(axis), name=name)


def _refuse_other_length(actual: int, wanted: Any, axis: int) -> None:
    if wanted != actual:
        raise ShapeError(f"axis {axis} has {actual} places, but needs exactly {wanted}")


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=lambda x, *_, axis: x,
    reshapes=True,
    shape_inputs=[1],
    gradient=[lambda grad, *_, axis: grad, None],
)
def _check_length(x: Array, wanted: Array, *, axis: int) -> Array:
    _refuse_other_length(x.shape[axis], wanted, axis)
    return x


def with_length(x: Node, wanted: Any, axis: int) -> Node:
    """x, once it is sure to have the `wanted` length along `axis`: now if possible, and else in each run."""
    if is_known((length(x, axis), wanted)):
        _refuse_other_length(length(x, axis), wanted, axis)
        if not has_guessed_rank(x):
            return x
    return _check_length(x, wanted, axis=axis)


def split(x: Any, num_or_size_splits: int | Sequence[int], axis: int = 0, name: str | None = None) -> list[Node]:
    """x cut along `axis`, as a list of nodes.

    num_or_size_splits: a number of equal pieces, or a list of their sizes, of which one may be -1 for the rest.
    """
    x = convert(x)
    whole = length(x, axis := as_int(axis))
    if isinstance(num_or_size_splits, Iterable):
        sizes = list(as_axes(num_or_size_splits, "a size") or ())
        lengths = [whole - (sum(sizes) + 1) if size == -1 else size for size in sizes]
    else:
        pieces = as_int(num_or_size_splits, "the number of pieces")
        lengths = [whole // pieces for _ in range(pieces)]
    if not lengths or any(isinstance(size, int) and size < 0 for size in lengths):
        raise ShapeError(f"axis {axis} of {x} cannot be split into {num_or_size_splits}")
    return _named(_pieces(with_length(x, sum(lengths), axis), lengths, axis), name)


def unstack(x: Any, num: int | None = None, axis: int = 0, name: str | None = None) -> list[Node]:
    """The slices of x along `axis`, as a list of nodes: the opposite of `stack`. [3, n, d] gives three of [n, d].

    num: how many there are, if the shape of x does not say.
    """
    x = convert(x)
    axis = as_int(axis)
    num = length(x, axis) if num is None else as_int(num, "num")
    if not isinstance(num, int):
        raise ShapeError(f"the size of axis {axis} of {x} is not known; give unstack a `num`")
    whole = with_length(x, num, axis)
    return _named([whole[along(axis, place)] for place in range(num)], name)


def reverse(x: Any, axis: int | Sequence[int], name: str | None = None) -> Node:
    """x backwards along `axis`, which is one axis or a list of them."""
    x = convert(x)
    for one in some_axes(axis):
        x = x[along(one, slice(None, None, -1))]
    return identity(x, name=name)


def _tiled(x: Shape, *_: Shape, multiples: Shape) -> Shape:
    if x is None or multiples is None:
        return None
    if len(x) != len(multiples) or any(isinstance(times, int) and times < 0 for times in multiples):
        raise ShapeError(f"{show(x)} needs one count of copies for each dimension, not {show(multiples)}")
    pairs: Any = zip(x, multiples, strict=True)
    return tuple(dim if times == 1 else dim * times if is_known((dim, times)) else None for dim, times in pairs)


@op(
    takes=[ANY, INDEX],
    family="shape",
    shape=_tiled,
    rearranges=True,
    shape_inputs=[1],
    gradient=[lambda grad, out, x, *sizes, multiples: _untile(grad, x, *sizes, multiples=multiples), None],
)
def _tile(x: Array, *sizes: Array, multiples: Any) -> Array:
    return np.tile(x, sizes[0] if sizes else multiples)


@op(
    takes=[ANY, OTHER],
    family="reduction",
    shape=lambda tiles, like, *_, multiples: like,
    linear=True,
    shape_inputs=[1, 2],
    gradient=[lambda grad, out, tiles, like, *sizes, multiples: _tile(grad, *sizes, multiples=multiples), None, None],
)
def _untile(tiles: Array, like: Array, *sizes: Array, multiples: Any) -> Array:
    grid = [size for pair in zip(sizes[0] if sizes else multiples, like.shape, strict=True) for size in pair]
    return total(np.reshape(tiles, grid), tuple(range(0, len(grid), 2)), False)


def tile(x: Any, multiples: Any, name: str | None = None) -> Node:
    """x repeated as a whole, `multiples[i]` times along axis i: [2, 3] with multiples [1, 2] gives [2, 6]."""
    sizes, known = sized(multiples)
    return _tile(x, *sizes, multiples=known, name=name)


Margins = tuple[tuple[int, int], ...]


def _padded(x: Shape, value: Shape, paddings: Margins) -> Shape:
    x = (None,) * len(paddings) if x is None else x
    if len(x) != len(paddings) or any(len(pair) != 2 or min(pair) < 0 for pair in paddings):
        raise ShapeError(f"{show(x)} needs a pair [before, after] of sizes for each dimension, not {paddings}")
    same(value, ())
    pairs = zip(x, map(sum, paddings), strict=True)
    return tuple(dim + extra if isinstance(dim, int) else None if extra else dim for dim, extra in pairs)


def _pad_gradient(grad: Node, out: Node, x: Node, value: Node, paddings: Margins) -> list[Node]:
    inner = grad[tuple(slice(before or None, -after or None) for before, after in paddings)]
    return [inner, sum_like(grad * _pad(zeros_like(x), 1, paddings=paddings), value)]


@op(takes=ANY, family="shape", shape=_padded, rearranges=True, gradient=_pad_gradient)
def _pad(x: Array, value: Array, *, paddings: Margins) -> Array:
    return np.pad(x, paddings, constant_values=value) if paddings else x


def pad(x: Any, paddings: Any, mode: str = "constant", constant_values: Any = 0, name: str | None = None) -> Node:
    """x with margins around it.

    paddings:        for each axis, the sizes of its two margins: [[before, after], ...].
    mode:            "constant", or for the mirror image of x "reflect" (without its edge) or "symmetric" (with it).
    constant_values: the number that fills the margins in mode "constant".
    """
    if not np.iterable(paddings := fixed(paddings)):
        raise ArgumentError(f"pad needs a pair [before, after] for each axis, not {paddings!r}")
    margins: Any = tuple(as_axes(pair, "a padding") for pair in paddings)
    if (mode := str(mode).lower()) == "constant":
        return _pad(x, constant_values, paddings=margins, name=name)
    if mode not in ("reflect", "symmetric"):
        raise ArgumentError(f"pad has the modes constant, reflect and symmetric, not {mode!r}")
    x, edge = convert(x), int(mode == "reflect")
    _padded(x.shape, (), margins)
    for axis, (before, after) in enumerate(margins):
        head = with_length(x[along(axis, slice(edge, before + edge))], before, axis)
        tail = with_length(reverse(x, axis)[along(axis, slice(edge, after + edge))], after, axis)
        x = concat([reverse(head, axis), x, tail], axis)
    return identity(x, name=name)
