"""What was not chosen adds nothing to a gradient.

An element that `where` passed over gets a gradient of 0, but the ops behind it may multiply that by an infinity or a
NaN of their own. So behind a choice, a share that is not finite becomes 0 wherever the incoming gradient is 0.
"""

from collections.abc import Callable, Sequence

from tfmini import ops
from tfmini.graph import Node
from tfmini.ops.broadcasting import sum_like
from tfmini.ops.reductions import kept


def behind_choices(order: Sequence[Node], sources: Callable[[Node], Sequence[Node]]) -> set[Node]:
    """The nodes of `order` whose shares of the gradient need a guard."""
    masked, picked = set[Node](), set[Node]()
    for node in reversed(order):
        if node.op.masks or node in masked:
            masked.update(sources(node))
        elif node.op.selects or node in picked:
            picked.update(sources(node))
    return {node for node in masked if not node.op.linear} | {node for node in picked if node.op.pole}


def guarded_shares(node: Node, grad: Node, shares: Callable[..., list[Node | None]]) -> list[Node | None]:
    """What `shares(*node.inputs)` gives, but with nothing from the elements whose gradient is 0."""
    if node.op.key == "matmul":  # its shares are sums, so the rows and columns at fault must go before they are added
        (a, b), size = node.inputs, abs(grad)
        rows, columns = (ops.reduce_sum(size, axis, keepdims=True) for axis in (-1, -2))
        rows = ops.matrix_transpose(rows) if node.attrs["transpose_a"] else rows
        columns = ops.matrix_transpose(columns) if node.attrs["transpose_b"] else columns
        return shares(_silenced(a, rows), _silenced(b, columns))
    return [None if share is None else _silenced(share, _reaching(share, node, grad)) for share in shares(*node.inputs)]


def _reaching(share: Node, node: Node, grad: Node) -> Node:
    """An array that broadcasts against `share`, and is 0 where no gradient reaches it."""
    if node.op.elementwise:
        return grad if node.op.built_in else sum_like(abs(grad), share)
    if node.op.key in ("softmax", "log_softmax", "sigmoid_cross_entropy"):
        return grad
    if node.op.key in ("softmax_cross_entropy", "sparse_softmax_cross_entropy"):
        return ops.expand_dims(grad, node.attrs.get("axis", -1))
    if node.op.built_in and "keepdims" in node.attrs:
        return kept(grad, **node.attrs)
    return ops.reduce_sum(abs(grad))


def _silenced(value: Node, grad: Node) -> Node:
    # A finite value stays, even where it does not count now: a second derivative may need it.
    return ops.where(ops.is_finite(value) | ops.not_equal(grad, 0), value, 0)
