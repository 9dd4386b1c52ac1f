"""Layered layout, step 1: the rank of each vertex, which is its column."""

from tfmini.draw.opview.diagram import Diagram, Vertex
from tfmini.graph import topological_order

Distances = dict[Vertex, dict[Vertex, int]]
_FURTHEST = 3  # the most columns that a link is lengthened to, for the sake of a frame


def assign_ranks(diagram: Diagram) -> dict[Vertex, int]:
    """As a rule a vertex stands just before its first use, so that each weight is near its layer."""
    distances = _least_distances(diagram)
    earliest: dict[Vertex, int] = {}
    for vertex, before in distances.items():
        earliest[vertex] = max((earliest[other] + distance for other, distance in before.items()), default=0)
    ranks: dict[Vertex, int] = {}
    for vertex in reversed(distances):
        rank = ranks.setdefault(vertex, earliest[vertex])
        for other, distance in distances[vertex].items():
            ranks[other] = min(ranks.get(other, rank), rank - distance)
    for vertex, before in distances.items():  # what branches off a computation stays near it
        if any(distances[other] and diagram.frames[other] == diagram.frames[vertex] for other in before):
            ranks[vertex] = max(ranks[other] + distance for other, distance in before.items())
    return {vertex: ranks[vertex] for vertex in diagram.members}


def _least_distances(diagram: Diagram) -> Distances:
    """For each vertex in topological order, its earlier neighbours, and how many columns before it each must stand.

    Collapsed scopes can form a cycle, so a neighbour that comes earlier may be a user.
    """
    last, vertex_of = {vertex: nodes[-1] for vertex, nodes in diagram.members.items()}, diagram.vertex_of
    order = topological_order(last.values(), lambda node: [last[link.start] for link in diagram.into[vertex_of[node]]])
    distances: Distances = {}
    depths: dict[Vertex, int] = {}  # the columns that its frame has before a vertex
    for vertex in map(vertex_of.__getitem__, order):
        neighbours = [link.start for link in diagram.into[vertex]] + [link.end for link in diagram.out_of[vertex]]
        frames = diagram.frames[vertex]
        is_inside = {
            other: diagram.frames[other][: len(frames)] == frames
            for other in neighbours
            if other is not None and other in distances
        }
        depths[vertex] = max((depths[other] + 1 for other in is_inside if is_inside[other]), default=0)
        # A frame starts after what feeds it, so that the two can stand level.
        distances[vertex] = {
            other: 1 if is_inside[other] else min(_FURTHEST, 1 + depths[vertex]) for other in is_inside
        }
    return distances
