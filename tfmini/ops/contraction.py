"""Einstein's notation for products and sums, built from simpler ops so that it needs no gradient of its own."""

import math
import re
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node
from tfmini.ops.joining import with_length
from tfmini.ops.sources import convert


def einsum(equation: str, *inputs: Any) -> Node:
    """The product of the inputs, summed over the letters that the result lacks: "ij,jk->ik" is a matrix product."""
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    terms, letters = given.split(","), given.replace(",", "")
    wanted = wanted if arrow else "".join(sorted(letter for letter in letters if letters.count(letter) == 1))
    is_plain = all(re.fullmatch("[a-zA-Z]*", term) and len(set(term)) == len(term) for term in [*terms, wanted])
    if not is_plain or len(terms) != len(inputs) or not set(wanted) <= set(letters):
        raise ArgumentError(f"einsum takes distinct letters for each input, as in 'ij,jk->ik', not {equation!r}")
    first = next((item for item in inputs if isinstance(item, Node)), None)
    nodes = [convert(item, None if first is None else first.dtype) for item in inputs]
    for node, term in zip(nodes, terms, strict=True):
        if node.shape is not None and len(node.shape) != len(term):
            raise ShapeError(f"{term!r} in {equation!r} needs one letter for each dimension of {node}")
    result, axes = nodes[0], terms[0]
    for at in range(1, len(nodes)):
        result, axes = _product(result, axes, nodes[at], terms[at], "".join(terms[at + 1 :]) + wanted)
    return _arranged(result, axes, wanted)


def _arranged(x: Node, axes: str, wanted: str) -> Node:
    """x with the `wanted` axes in that order, and summed over the others."""
    kept = [letter for letter in axes if letter in wanted]
    if len(kept) < len(axes):
        x = ops.reduce_sum(x, [at for at, letter in enumerate(axes) if letter not in wanted])
    return x if kept == list(wanted) else ops.transpose(x, [kept.index(letter) for letter in wanted])


def _product(a: Node, a_axes: str, b: Node, b_axes: str, needed: str) -> tuple[Node, str]:
    """One batched matrix product, [shared, left, summed] by [shared, summed, right]."""
    shared = "".join(letter for letter in a_axes if letter in b_axes and letter in needed)
    summed = "".join(letter for letter in a_axes if letter in b_axes and letter not in needed)
    left = "".join(letter for letter in a_axes if letter not in b_axes and letter in needed)
    right = "".join(letter for letter in b_axes if letter not in a_axes and letter in needed)
    sizes = _sizes(b, b_axes) | _sizes(a, a_axes)
    for group in (shared, summed):
        for letter in group if len(group) > 1 else ():  # once they are one axis, 2 × 3 would pass for 3 × 2
            b = with_length(b, sizes[letter], b_axes.index(letter))

    def grouped(x: Node, axes: str, *groups: str) -> Node:
        own = _sizes(x, axes)
        return ops.reshape(_arranged(x, axes, "".join(groups)), [math.prod(own[c] for c in group) for group in groups])

    product = ops.matmul(grouped(a, a_axes, shared, left, summed), grouped(b, b_axes, shared, summed, right))
    return ops.reshape(product, [sizes[letter] for letter in shared + left + right]), shared + left + right


def _sizes(x: Node, axes: str) -> dict[str, Any]:
    known = enumerate(x.shape or [None] * len(axes))
    return {axes[at]: size if isinstance(size, int) else ops.shape(x)[at] for at, size in known}
