"""Telling a − b from b − a: the arrows into an op are numbered wherever the picture would not show their order."""

from tfmini import ops
from tfmini.draw.opview.diagram import Diagram, Link, Vertex
from tfmini.graph import OPS, Node


def input_ordinals(vertex: Vertex, diagram: Diagram) -> dict[Link, str]:
    """The labels 1st, 2nd and so on for the links into `vertex`, with ᵀ on a factor that a product transposes."""
    if not isinstance(vertex, Node) or vertex.op.commutative or len(vertex.inputs) < 2:
        return {}
    links = [link for link in diagram.into[vertex] if not (link.is_control or link.is_shape_only)]
    transposed = [vertex.op is ops.matmul and vertex.attrs[f"transpose_{side}"] for side in "ab"]
    if len({link.node for link in links}) < 2 and not any(transposed):
        return {}
    if vertex.op.writes and sum(link.node.is_variable for link in links) == 1:
        return {}  # only the variable can be what is written to
    if vertex.op is ops.matmul and _is_weighted_sum(vertex, transposed):
        return {}
    return {link: _ordinal(link.position + 1) + "ᵀ" * (any(transposed) and transposed[link.position]) for link in links}


def _is_weighted_sum(product: Node, transposed: list[bool]) -> bool:
    """Whether a product is XW or WᵀX, which is what the lecture means by arrows with no numbers."""
    first, second = product.inputs
    if first.op is OPS["transpose"] and not any(transposed):
        first, transposed = first.inputs[0], [True, False]
    a, b = ((node.is_variable, node.is_constant) for node in (first, second))  # the greater is the weights
    return transposed == [False, False] if a < b else transposed == [True, False] and a > b


def _ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"
