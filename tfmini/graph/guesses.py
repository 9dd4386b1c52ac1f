"""Where a shape is a guess: matmul takes an operand without a shape for a matrix, but that may be fed a batch."""

from tfmini.graph.node import OPS, Node
from tfmini.graph.order import topological_order


def has_guessed_rank(node: Node) -> bool:
    """Whether `node` may have more axes in a run than its shape says."""
    known = node.graph.guessed_ranks
    if node not in known:
        for one in topological_order(node, lambda one: () if one in known else one.inputs):
            guesses = one.op is OPS["matmul"] and any(source.shape is None for source in one.inputs)
            reduces_all = one.op.reduces and one.attrs.get("axis") is None and one.shape == ()
            known[one] = guesses or (not reduces_all and any(map(known.get, one.inputs)))
    return known[node]
