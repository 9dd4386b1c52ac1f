"""Telling a − b from b − a: the arrows into an op are numbered wherever the picture would not show their order."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from tfmini import ops
from tfmini.draw.opview.diagram import Diagram, Link, Vertex
from tfmini.draw.scene import Arrow, Bounds, Note, Point
from tfmini.draw.scene.placement import along, cuts
from tfmini.draw.text import Name, Text, typeset
from tfmini.graph import OPS, Node
from tfmini.ops.loops import loop

_BEFORE_THE_HEAD = (16, 22, 12, 30, 40, 52)  # where a label may stand, in points
_MOST_AROUND = 3


def input_ordinals(vertex: Vertex, diagram: Diagram) -> dict[Link, str]:
    """The labels 1st, 2nd and so on for the links into `vertex`, with ᵀ on a factor that a product transposes."""
    if not isinstance(vertex, Node) or vertex.op.commutative or len(vertex.inputs) < 2:
        return {}
    links = [link for link in diagram.into[vertex] if not (link.is_control or link.is_shape_only)]
    if vertex.op is loop:  # by what the step calls them; the rest keep their names in there
        body = vertex.attrs["body"]
        return {link: own.label for link in links if (own := body.inputs[link.position]) not in body.captured}
    if "strides" in vertex.attrs and vertex.inputs[1].is_variable:
        return {}  # those are the kernels
    transposed = [vertex.op is ops.matmul and vertex.attrs[f"transpose_{side}"] for side in "ab"]
    if len({link.node for link in links}) < 2 and not any(transposed):
        return {}
    if vertex.op.writes and sum(link.node.is_variable for link in links) == 1:
        return {}  # only the variable can be what is written to
    if vertex.op is ops.matmul and _is_weighted_sum(vertex, transposed):
        return {}
    return {link: _ordinal(link.position + 1) + "ᵀ" * (any(transposed) and transposed[link.position]) for link in links}


def ordinal_notes(vertex: Vertex, diagram: Diagram, arrows: dict[Link, Arrow]) -> Iterator[Note]:
    """Each label touches the end of its own arrow, and keeps clear of the others. It has the colour of titles."""
    ordinals = input_ordinals(vertex, diagram)
    links = sorted(ordinals, key=lambda link: arrows[link].points[-1][1])  # from the top down
    # Many labels do not fit around one op, so there they stand at the start of any arrow that has that to itself.
    at_start = {link for link in links if len(links) > _MOST_AROUND and _starts_alone(link, diagram, arrows)}
    heads = [Arrow(arrows[link].path()[5::-1] if link in at_start else arrows[link].path()[-6:]) for link in links]
    for at, (link, head) in enumerate(zip(links, heads, strict=True)):
        text, length = typeset(Name(ordinals[link]), size=12), head.length
        fractions = [max(0.2, 1 - distance / length) for distance in _BEFORE_THE_HEAD]
        spots = islice(along(head, text, fractions, below=at >= len(heads) / 2), 4 * len(fractions))
        yield Note(text, _clear_first(spots, text, heads[max(0, at - 1) : at] + heads[at + 1 : at + 2]), "scope")


def _clear_first(spots: Iterable[Point], text: Text, neighbours: list[Arrow]) -> Iterator[Point]:
    """The spots, with those that are near a neighbouring arrow last."""
    lines, near = [line for arrow in neighbours for line in pairwise(arrow.points)], []
    for spot in spots:
        bounds = Bounds.at(*spot, text.width, text.height)
        if any(cuts(line, 5, bounds) for line in lines):
            near.append(spot)
        else:
            yield spot
    yield from near


def _starts_alone(link: Link, diagram: Diagram, arrows: dict[Link, Arrow]) -> bool:
    """Arrows that share a lane start at one point."""
    return [arrows[other].points[0] for other in diagram.out_of[link.start]].count(arrows[link].points[0]) == 1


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
