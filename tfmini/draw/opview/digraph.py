"""`to_graphviz`: the op view as a Graphviz graph with no positions, for the user's own `dot` to lay out."""

from typing import Any, Literal

import graphviz

from tfmini.draw.arguments import check_shapes
from tfmini.draw.opview.annotations import annotate
from tfmini.draw.opview.diagram import Collapse, Diagram, Link, Scope, Vertex, minimised_losses
from tfmini.draw.opview.glyphs import LONGEST_NAME, glyph, words_for
from tfmini.draw.opview.layout import title_of
from tfmini.draw.opview.numbers import NO_NUMBERS
from tfmini.draw.opview.ordinals import input_ordinals
from tfmini.draw.opview.scenario import read_scenario
from tfmini.draw.scene import Circle
from tfmini.draw.text import shortened
from tfmini.draw.themes import Theme, theme_named
from tfmini.draw.writers.dot import node_style, plain_label
from tfmini.runtime import Session

# `dot` makes a node for each rank that an edge passes, and can then take hours. Past the first of these totals it is
# told to search less and to draw straight lines. Past the second, each long edge starts from the name of its source.
_MANY_RANKS, _TOO_MANY_RANKS, _LONG = 600, 10_000, 12
_QUICK = {"nslimit": "1", "nslimit1": "1", "mclimit": "0.1", "remincross": "false", "splines": "line"}


def to_graphviz(
    model: Any,
    session: Session | None = None,
    *,
    shapes: bool | Literal["numbers", "letters"] = True,
    collapse: Collapse = False,
    theme: str | Theme = "lecture",
) -> graphviz.Digraph:
    """The picture of `draw.graph` as a `graphviz.Digraph` of any size, with a cluster for each name scope.

    >>> tf.to_graphviz(loss).render("loss", format="pdf")

    Rendering needs Graphviz's `dot` program; `.source` and `.save()` do not. The arguments are those of `draw.graph`,
    but by default each edge shows its shape, and no scope is collapsed. In a graph with hundreds of long edges, such as
    a long unrolled recurrence, each of those starts from a label that names its source, or `dot` would take hours.
    """
    check_shapes(shapes)
    paints = theme_named(theme)
    nodes = read_scenario(model, session, None, None).outputs
    diagram = Diagram(nodes, collapse, minimised_losses(nodes), any_size=True)
    annotations = annotate(diagram, shapes, NO_NUMBERS)
    spans = _spans(diagram)
    is_large = sum(spans.values()) > _MANY_RANKS
    long_links = {link for link, span in spans.items() if span > _LONG}
    cut = long_links if sum(map(spans.__getitem__, long_links)) > _TOO_MANY_RANKS else set()

    page = "transparent" if paints.transparent else paints.page
    font = {"fontname": "Helvetica", "fontsize": "12", "fontcolor": paints["note"].text}
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "newrank": "true", "bgcolor": page, **font, **(_QUICK if is_large else {})},
        node_attr={"fontname": "Helvetica-Bold"},
        edge_attr={"color": paints["edge"].stroke, "penwidth": "2.3", "arrowsize": "0.7", **font},
    )
    # Nodes and clusters go by number, so a user's names appear only in labels.
    ids = {vertex: f"n{index}" for index, vertex in enumerate(diagram.members)}
    scopes = dict.fromkeys(scope for frames in diagram.frames.values() for scope in frames)
    clusters = {scope: _cluster(f"cluster{index}", scope, paints) for index, scope in enumerate(scopes)} | {(): graph}
    for vertex, frames in diagram.frames.items():
        clusters[frames[-1] if frames else ()].node(ids[vertex], **_vertex_style(vertex, diagram, paints))
    for scope in sorted(scopes, key=len, reverse=True):  # a cluster is copied into its parent, so inner ones go first
        clusters[scope[:-1]].subgraph(clusters[scope])

    ordinals = {link: words for vertex in ids for link, words in input_ordinals(vertex, diagram).items()}
    for index, link in enumerate(diagram.links):
        start, end = ids[link.start], f"exit{index}" if link.end is None else ids[link.end]
        if link.end is None:
            graph.node(end, plain_label(str(annotations.exits.get(link, ""))), shape="plaintext", width="0", **font)
        elif link in cut:
            start = f"stub{index}"
            graph.node(start, plain_label(f"from {shortened(link.node.name, LONGEST_NAME)}"), shape="plain", **font)
        label = plain_label(": ".join(str(words[link]) for words in (ordinals, annotations.over) if link in words))
        graph.edge(start, end, label or None, **_link_style(link, diagram, paints))
    return graph


def _spans(diagram: Diagram) -> dict[Link, int]:
    """About how many ranks each link will advance, if each vertex stands just before its first use."""
    steps_to_end: dict[Vertex | None, int] = {}
    for vertex in reversed(diagram.members):
        steps_to_end[vertex] = 1 + max((steps_to_end.get(link.end, 0) for link in diagram.out_of[vertex]), default=0)
    return {link: abs(steps_to_end[link.start] - steps_to_end.get(link.end, 0)) for link in diagram.links}


def _cluster(name: str, scope: Scope, paints: Theme) -> graphviz.Digraph:
    fill, stroke, text = paints["scope"]
    style = {"style": "rounded,filled", "fillcolor": fill, "color": stroke, "fontcolor": text, "labeljust": "l"}
    return graphviz.Digraph(name, graph_attr={"label": plain_label(str(title_of(scope))), **style})


def _vertex_style(vertex: Vertex, diagram: Diagram, paints: Theme) -> dict[str, str]:
    """A long name stays on one line, so that it can be searched for, and its shape grows."""
    shape = glyph(vertex, diagram, with_op=False)
    words = "\n".join(filter(None, words_for(vertex, diagram, with_op=False)))
    style = node_style(shape, paints) | {"label": plain_label(words)}
    if not isinstance(shape, Circle):
        return style
    return style | ({"fixedsize": "shape"} if str(shape.text) == words else {"shape": "ellipse"})


def _link_style(link: Link, diagram: Diagram, paints: Theme) -> dict[str, str]:
    if link.is_control:
        return {"color": paints["note"].stroke, "penwidth": "1.2", "style": "dashed"}
    if link.is_shape_only:
        return {"color": paints["unused"].stroke, "penwidth": "1.2"}
    if link.end is None or link.node.is_variable or link.node.is_constant:
        return {}
    # Data runs level. Into a layer's cluster it is longer, so that the cluster, with W, starts after what feeds it.
    meets_weights = any(other.node.is_variable for other in diagram.into[link.end])
    enters = not set(diagram.frames[link.end]) <= set(diagram.frames[link.start])
    return {"weight": "8", "minlen": "2"} if meets_weights and enters else {"weight": "8"}
