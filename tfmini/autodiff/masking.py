"""What was not selected adds nothing to a gradient.

An element that `where` passed over gets a gradient of 0, but the ops that computed it may multiply that by an infinity
or a NaN of their own. So in those ops, a term that is not finite becomes 0 wherever the incoming gradient is 0.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from tfmini import ops
from tfmini.autodiff.rewrites import stabilise
from tfmini.graph import Node, building, topological_order
from tfmini.ops.broadcasting import sum_like
from tfmini.ops.loops import body_node, is_output
from tfmini.ops.reductions import kept
from tfmini.ops.shaping import as_axes


def needing_masks(nodes: Sequence[Node], rewrites: Mapping[Node, Node]) -> set[Node]:
    """The nodes whose gradient rules could turn the 0 of an unselected element into NaN.

    A mask is the way to leave out NaN, so all its ancestors count. Of those of a slice or a maximum, only the ones
    with a pole count, which costs an ordinary network nothing, and those of stable rewrites, which stand in for poles.
    """
    if not any(node.op.selects or is_output(node) for node in nodes):
        return set()
    sources = _sources(nodes, rewrites)

    def before(ends: list[Node]) -> list[Node]:
        return topological_order([source for end in ends for source in sources[end]], sources.__getitem__)

    masked = set(before([node for node in sources if node.op.masks]))
    selecting = [node for node in sources if node.op.selects and not node.op.masks and node not in masked]
    selected_by_user = before([node for node in selecting if node.context.listed])
    masked |= {node for node in selected_by_user if not node.context.listed}  # the nodes of rewrites are unlisted
    return {node for node in masked if not node.op.linear} | {node for node in before(selecting) if node.op.pole}


def _sources(nodes: Sequence[Node], rewrites: Mapping[Node, Node]) -> dict[Node, Sequence[Node]]:
    """What each node's value is made from, also within loops, where a state is made from the step before."""
    sources: dict[Node, Sequence[Node]] = defaultdict(tuple)
    sources |= {node: (rewrites[node],) if node in rewrites else node.inputs for node in nodes}
    waiting = [node for node in nodes if is_output(node)]
    entered = set[Node]()
    for output in waiting:
        (source,), body = output.inputs, output.inputs[0].attrs["body"]
        sources[output] = (body_node(output),)
        if source not in entered:
            entered.add(source)
            stable = stabilise(body.nodes)
            for node in topological_order([*body.nodes, *stable.values()]):
                if node not in sources:
                    sources[node] = (stable[node],) if node in stable else node.inputs
                    waiting += [node] if is_output(node) else []
            for own, given in zip([*body.inputs, *body.states], [*source.inputs, *body.results], strict=True):
                sources[own] = (*sources[own], given)
    return sources


def masked_vjps(vjps: Callable[..., list], node: Node, grad: Node, wanted: Collection[Node]) -> list[Node | None]:
    """What `vjps` gives, but with nothing from the elements whose gradient is 0."""
    if node.op is ops.matmul:  # its rules add up many elements, so those at fault must go beforehand
        operands = _without_unused_rows(node, abs(grad))
        with building(listed=False):
            cleared = Node(node.graph, node.op, operands, node.attrs, node.shape, node.dtype)
        return vjps(cleared, grad, [new for new, old in zip(operands, node.inputs, strict=True) if old in wanted])
    return [vjp if vjp is None else _cleared(vjp, _incoming(node, grad, vjp)) for vjp in vjps(node, grad, wanted)]


def _without_unused_rows(product: Node, grad_size: Node) -> tuple[Node, ...]:
    """The operands of a matmul, cleared in the rows of the first and columns of the second that get no gradient."""
    operands = []
    for operand, axis, flag in zip(product.inputs, (-1, -2), ("transpose_a", "transpose_b"), strict=True):
        incoming = ops.reduce_sum(grad_size, axis, keepdims=True)
        if product.attrs[flag]:
            incoming, axis = ops.matrix_transpose(incoming), -3 - axis
        # One matrix may serve a whole batch, and a row of it is unused only if no product of the batch uses it.
        operands.append(_cleared(operand, sum_like(incoming, ops.reduce_sum(operand, axis, keepdims=True))))
    return tuple(operands)


def _incoming(node: Node, grad: Node, vjp: Node) -> Node:
    """An array that broadcasts to the shape of `vjp`, and is 0 where no gradient comes in."""
    op, attrs = node.op, node.attrs
    if op.elementwise:
        return grad if op.built_in else sum_like(abs(grad), vjp)  # a user's rule may have summed over copies itself
    if op.reduces and "axis" in attrs and (op.built_in or len(node.inputs) == 1):
        return kept(grad, as_axes(attrs["axis"]), attrs.get("keepdims", False))
    if op.activation and "axis" in attrs:
        return ops.reduce_sum(abs(grad), attrs["axis"], keepdims=True)
    if op.core_ranks:
        of_input, of_result = (range(-rank, 0) for rank in op.core_ranks)
        return ops.expand_dims(ops.reduce_sum(abs(grad), of_result), of_input)
    return ops.reduce_sum(abs(grad))


def _cleared(value: Node, incoming: Node) -> Node:
    # A finite value stays, even where it does not count now: a second derivative may need it.
    return ops.where(ops.is_finite(value) | ops.not_equal(incoming, 0), value, 0)
