"""Twins: nodes that have the same mathematical value as a node that was written, and are safer to compute."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tfmini.autodiff.rewrites.identities import IDENTITIES, TRIGGERS
from tfmini.autodiff.rewrites.matching import Matcher
from tfmini.autodiff.rewrites.terms import Term, build
from tfmini.graph import Node, building, current_context, topological_order
from tfmini.ops import identity, zeros_like

REACH = 6  # how many steps a pattern's top can lie from its nearest trigger
TOPS = frozenset(["add", "add_n", "multiply", "divide", "reciprocal", "pow", "square", "sqrt", "log", "log1p"])
Twins = dict[Node, Node]
Gradients = list[Node | None]


@dataclass
class Candidate:
    """One twin for a `written` node. It holds only while no node `inside` is fed or differentiated."""

    written: Node
    term: Any
    inside: frozenset[Node]

    @cached_property
    def twin(self) -> Node:
        with building(**self.written.context._replace(graph=self.written.graph, listed=False)._asdict()):
            twin, context = build(self.term), current_context()
            if twin.context is not context and twin.forward is None:
                twin = identity(twin)  # log(exp(v)) must not become the variable itself, which is read later
        for node in topological_order(twin, lambda node: node.inputs if node.context is context else ()):
            if node.context is context:  # errors must point at what the user wrote
                node.origin, node.name = self.written.origin, self.written.name if node is twin else node.name
        return twin


def stabilise(outputs: Iterable[Node], keep: Collection[Node] = ()) -> Twins:
    """For each node behind `outputs` that has a safer form, a twin with the same mathematical value.

    The graph as written stays as it is: twins are unlisted nodes. No twin bypasses a node in `keep`.
    """
    return {node: candidate.twin for node, candidate in _choose(list(outputs), keep).items()}


def stabilise_gradients(
    ys: Sequence[Node], xs: Sequence[Node], written: Gradients, differentiate: Callable[[list[Node], Twins], Gradients]
) -> None:
    """Give the gradients of the graph as written their own twins: the gradients of the stabilised graph.

    That cannot wait for the run, since a gradient has no log(σ(z)) left in it to find.
    """
    if not (best := _choose(ys, ())):
        return
    bypassed = {node for candidate in best.values() for node in candidate.inside}
    made = {x: gradient for x, gradient in zip(xs, written, strict=True) if gradient is not None}
    steps = topological_order(
        made.values(), lambda node: [source for source in node.inputs if source.forward is not None]
    )
    # An x that twins go round must do without them, but the other xs need not.
    for is_bypassed in (False, True):
        pairs = {x: grad for x, grad in made.items() if (x in bypassed) == is_bypassed}
        if pairs and (chosen := _choose(ys, pairs) if is_bypassed else best):
            inside = frozenset(steps).union(*(candidate.inside for candidate in chosen.values()))
            with building(listed=False):
                stable = differentiate(list(pairs), {node: candidate.twin for node, candidate in chosen.items()})
            for (x, gradient), twin in zip(pairs.items(), stable, strict=True):
                if gradient.forward is not None:
                    term = Term(zeros_like, (x,)) if twin is None else twin
                    gradient.graph.twins.setdefault(gradient, []).append(Candidate(gradient, term, inside))


def _choose(outputs: Sequence[Node], keep: Collection[Node]) -> dict[Node, Candidate]:
    _find_candidates(order := topological_order(outputs))
    if not outputs or not any(map((known := outputs[0].graph.twins).get, order)):
        return {}
    kept, chosen = set(keep), {}

    def needs(node: Node) -> Sequence[Node]:
        for candidate in known.get(node, ()):
            if kept.isdisjoint(candidate.inside):
                chosen[node] = candidate
                return (candidate.twin,)
        return node.needs

    topological_order(outputs, needs)
    return chosen


def _find_candidates(order: Sequence[Node]) -> None:
    """Match each node once in its life, so that all plans and gradients share its twins."""
    reach: dict[Node, int] = {}
    for node in order:
        if node.context.forward is not None:
            continue
        if node.op.key in TRIGGERS:
            reach[node] = REACH
        elif reach and (nearest := max([reach.get(source, 0) for source in node.inputs], default=0)) > 1:
            reach[node] = nearest - 1
        else:
            continue
        if node.op.key in TOPS and node.dtype.kind == "f" and node not in node.graph.twins:
            node.graph.twins[node] = list(_candidates(node))


def _candidates(node: Node) -> Iterator[Candidate]:
    for term, subjects in Matcher().replacements(IDENTITIES, node):
        inside = frozenset(other for other in subjects if isinstance(other, Node) and other is not node)
        if all(_runs_with(node, other) for other in inside):
            yield Candidate(node, term, inside)


def _runs_with(node: Node, other: Node) -> bool:
    """Whether `other` reads variables at the same moment as `node`, so that a twin may do both's work."""
    ours, theirs = node.context, other.context
    same_moment = theirs.controls == ours.controls or not other.needs
    return same_moment and (theirs.guard is None or theirs.guard is ours.guard)
