"""The gradients of products over a batch of matrices: a shortcut, and a precaution."""

from collections.abc import Collection, Sequence

from tfmini.autodiff.reverse import Inputs, Terms, vjps
from tfmini.graph import Node
from tfmini.ops import matmul, reshape
from tfmini.ops.broadcasting import sum_like


def stacked_vjps(node: Node, grad: Node, wanted: Collection[Node], at: Sequence[Node] = ()) -> list[Node | None]:
    """The `vjps` of a matmul. For `batch @ W`, the sum over the batch is one product, of its matrices stacked."""
    if node.inputs[1] in wanted and not node.attrs["transpose_a"]:
        a, b = at or node.inputs
        sizes = [size for size in b.shape or () if isinstance(size, int) and size]
        if len(a.shape or ()) > 2 and len(b.shape or ()) == len(sizes) == 2:
            for_a, _ = vjps(node, grad, [node.inputs[0]] if node.inputs[0] in wanted else [], at)
            left, right = (grad, a) if node.attrs["transpose_b"] else (a, grad)
            return [for_a, matmul(reshape(left, [-1, sizes[0]]), reshape(right, [-1, sizes[1]]), transpose_a=True)]
    return vjps(node, grad, wanted, at)


def of_unsure_rank(order: Sequence[Node], inputs: Inputs) -> set[Node]:
    """The nodes that may have more axes in a run than their shapes say.

    matmul guesses the rank of an operand without a shape, but what looks like one matrix may be fed a batch.
    """
    unsure = set[Node]()
    for node in order:
        is_guess = node.op is matmul and any(source.shape is None for source in node.inputs)
        if is_guess or (unsure and not unsure.isdisjoint(inputs(node)) and not _reduces_all(node)):
            unsure.add(node)
    return unsure


def _reduces_all(node: Node) -> bool:
    return node.op.reduces and node.attrs.get("axis") is None and node.shape == ()


def summed_to_inputs(node: Node, terms: Terms, unsure: Collection[Node]) -> Terms:
    """Undo any broadcasting, whatever the shapes say."""

    def summed(term: Node, source: Node) -> Node:
        meets_array = any(other.shape != () or other in unsure for other in node.inputs if other is not source)
        return sum_like(term, source) if meets_array and (term.op, term.inputs[1:]) != (sum_like, (source,)) else term

    broadcasts = node.op.elementwise or node.op is matmul
    return [(source, summed(term, source)) for source, term in terms] if broadcasts else terms
