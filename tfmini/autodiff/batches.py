"""The gradients of products over a batch of matrices: a shortcut, and a precaution."""

from collections.abc import Collection

from tfmini.autodiff.reverse import Terms, vjps
from tfmini.graph import Node
from tfmini.graph.guesses import has_guessed_rank
from tfmini.ops import matmul, reshape
from tfmini.ops.broadcasting import sum_like


def stacked_vjps(node: Node, grad: Node, wanted: Collection[Node]) -> list[Node | None]:
    """The `vjps` of a matmul. For `batch @ W`, the sum over the batch is one product, of its matrices stacked."""
    if node.inputs[1] in wanted and not node.attrs["transpose_a"]:
        a, b = node.inputs
        sizes = [size for size in b.shape or () if isinstance(size, int) and size]
        if len(a.shape or ()) > 2 and len(b.shape or ()) == len(sizes) == 2:
            for_a, _ = vjps(node, grad, [a] if a in wanted else [])
            left, right = (grad, a) if node.attrs["transpose_b"] else (a, grad)
            return [for_a, matmul(reshape(left, [-1, sizes[0]]), reshape(right, [-1, sizes[1]]), transpose_a=True)]
    return vjps(node, grad, wanted)


def summed_to_inputs(node: Node, terms: Terms) -> Terms:
    """For a node whose rank is a guess: undo any broadcasting, whatever the shapes say."""

    def summed(term: Node, source: Node) -> Node:
        meets_array = any(other.shape != () or has_guessed_rank(other) for other in node.inputs if other is not source)
        return sum_like(term, source) if meets_array and (term.op, term.inputs[1:]) != (sum_like, (source,)) else term

    broadcasts = node.op.elementwise or node.op is matmul
    return [(source, summed(term, source)) for source, term in terms] if broadcasts else terms
