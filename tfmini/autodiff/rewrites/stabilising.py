"""Choosing the stable rewrites for a run or a gradient. The graph as written stays as it is."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tfmini.autodiff.rewrites.matching import matching_rules
from tfmini.autodiff.rewrites.rules import TRIGGERS
from tfmini.autodiff.rewrites.terms import Term, build
from tfmini.graph import Node, building, current_context, topological_order
from tfmini.ops import identity, zeros_like

REACH = 6  # how many steps the top of a pattern may lie from its nearest trigger
Rewrites = dict[Node, Node]  # for a node as written, the node to compute in its place
Gradients = list[Node | None]


@dataclass
class Rewrite:
    """A stable form of a `written` node. It holds only while no `bypassed` node is fed, or is an x of `gradients`."""

    written: Node
    term: Term | Node
    bypassed: frozenset[Node]

    @cached_property
    def stable(self) -> Node:
        """The node for `term`, built on first use. It is unlisted, so it has no name in the graph and is not drawn."""
        written = self.written
        with building(**written.context._replace(graph=written.graph, listed=False)._asdict()):
            stable, context = build(self.term, {}), current_context()
            if stable.context is not context and stable.forward is None:
                stable = identity(stable)  # log(exp(v)) must not become the variable itself, which is read later
        for node in topological_order(stable, lambda node: node.inputs if node.context is context else ()):
            if node.context is context:  # errors must point at what the user wrote
                node.origin, node.name = written.origin, written.name if node is stable else node.name
        return stable


def stabilise(outputs: Iterable[Node], keep: Collection[Node] = ()) -> Rewrites:
    """The stable rewrites of the outputs and their ancestors. None of them bypasses a node in `keep`."""
    return {node: rewrite.stable for node, rewrite in _choose(list(outputs), keep).items()}


def stabilise_gradients(
    ys: Sequence[Node],
    xs: Sequence[Node],
    written: Gradients,
    differentiate: Callable[[list[Node], Rewrites], Gradients],
) -> None:
    """Give each gradient of the graph as written a rewrite: the same gradient of the stabilised graph.

    That cannot wait for the run, since a gradient has no log(σ(z)) left in it to find.
    """
    if not (best := _choose(ys, ())):
        return
    bypassed_by_best = {node for rewrite in best.values() for node in rewrite.bypassed}
    gradients = {x: gradient for x, gradient in zip(xs, written, strict=True) if gradient is not None}
    backward = topological_order(
        gradients.values(), lambda node: [source for source in node.inputs if source.forward is not None]
    )
    # The gradient by p of log(p) needs p, which the rewrite bypasses. Such xs get a pass with fewer rewrites.
    for is_bypassed in (False, True):
        group = [x for x in gradients if (x in bypassed_by_best) == is_bypassed]
        if not group or not (chosen := _choose(ys, group) if is_bypassed else best):
            continue
        bypassed = frozenset(backward).union(*(rewrite.bypassed for rewrite in chosen.values()))
        with building(listed=False):
            stable = differentiate(group, {node: rewrite.stable for node, rewrite in chosen.items()})
        for x, result in zip(group, stable, strict=True):
            if (gradient := gradients[x]).forward is not None:
                term = Term(zeros_like, (x,)) if result is None else result
                x.graph.rewrites.setdefault(gradient, []).append(Rewrite(gradient, term, bypassed))


def _choose(outputs: Sequence[Node], keep: Collection[Node]) -> dict[Node, Rewrite]:
    """For each node that the outputs still need, its first rewrite that bypasses nothing in `keep`."""
    find_rewrites(order := topological_order(outputs))
    if not outputs or not any(map((known := outputs[0].graph.rewrites).get, order)):
        return {}
    kept, chosen = set(keep), {}

    def needs(node: Node) -> Sequence[Node]:
        for rewrite in known.get(node, ()):
            if kept.isdisjoint(rewrite.bypassed):
                chosen[node] = rewrite
                return (rewrite.stable,)
        return node.needs

    topological_order(outputs, needs)
    return chosen


def find_rewrites(order: Sequence[Node]) -> None:
    """Note in their graph the rewrites of these nodes. Each is matched once, so all runs and gradients share them."""
    reach: dict[Node, int] = {}
    for node in order:
        if node.context.forward is not None:
            continue
        if node.op in TRIGGERS:
            reach[node] = REACH
        elif reach and (nearest := max([reach.get(source, 0) for source in node.inputs], default=0)) > 1:
            reach[node] = nearest - 1
        else:
            continue
        if node.dtype.kind == "f" and node not in node.graph.rewrites:
            node.graph.rewrites[node] = [
                Rewrite(node, term, bypassed)
                for term, bypassed in matching_rules(node)
                if all(_runs_with(node, other) for other in bypassed)
            ]


def _runs_with(node: Node, other: Node) -> bool:
    """Whether `other` reads variables at the same moment as `node`, so that one rewrite may do the work of both."""
    ours, theirs = node.context, other.context
    same_moment = theirs.controls == ours.controls or not other.needs
    return same_moment and (theirs.guard is None or theirs.guard is ours.guard)
