"""A Plan says what one run computes: which nodes, in which order, from which values, and what it writes."""

from collections.abc import Sequence
from typing import NamedTuple

from tfmini.autodiff.rewrites import stabilise
from tfmini.errors import FeedError
from tfmini.graph import Node, Variable, topological_order
from tfmini.graph.checks import leaked
from tfmini.ops.loops import every_step, loop
from tfmini.runtime.interpreter import Steps
from tfmini.runtime.loops import StepPlan, planned_loop
from tfmini.runtime.writes import order_writes


class Plan(NamedTuple):
    feeds: Sequence[Node]  # the caller gives their values
    reads: list[Variable]  # the session gives theirs
    steps: Steps  # the others are computed
    writes: dict[Variable, Node]  # when the run ends, each of these variables takes that node's value
    results: list[Node]  # one for each fetch


def make_plan(fetches: Sequence[Node], feeds: Sequence[Node]) -> Plan:
    """Keep only what the fetches need. Where a formula has a stable rewrite, compute that in its place."""
    fed = set(feeds)
    rewrites = {node: rewrite for node, rewrite in stabilise(fetches, keep=fed).items() if node not in fed}

    def needs(node: Node) -> Sequence[Node]:
        if node in fed:
            return ()
        return [rewrites[node]] if node in rewrites else node.needs

    def computed(node: Node) -> Node:
        while node in rewrites:
            node = rewrites[node]
        return node

    order = [node for node in topological_order(fetches, needs) if node not in fed and node not in rewrites]
    _refuse_missing_values(order)
    loops = _planned_loops(order)
    if loops:
        order, rewrites = [loops.get(node, node) for node in order], rewrites | loops
    steps = {node: node.inputs for node in order if not isinstance(node, Variable)}
    if rewrites:
        steps = {node: tuple(map(computed, inputs)) for node, inputs in steps.items()}
    steps, writes = order_writes(steps, computed)

    # A variable that is fetched itself gives its value at the end of the run.
    results = [writes.get(node, node) if isinstance(node, Variable) else computed(node) for node in fetches]
    used = {*results, *(source for inputs in steps.values() for source in inputs)}
    reads = [node for node in order if isinstance(node, Variable) and node in used]
    return Plan(feeds, reads, steps, writes, results)


def _planned_loops(order: list[Node]) -> dict[Node, Node]:
    """For each loop, one that has a plan for its step, and keeps only the values that this run reads."""
    kept: dict[Node, dict[int, None]] = {}
    for node in order:
        if node.op is loop:
            kept[node] = {}
        elif node.op is every_step:
            kept[node.inputs[0]][node.attrs["position"]] = None
    loops = {}
    for node, positions in kept.items():
        body = node.attrs["body"]
        plan = make_plan([*body.results, *(body.nodes[position] for position in positions)], body.inputs)
        nexts, others = plan.results[: len(body.results)], plan.results[len(body.results) :]
        loops[node] = planned_loop(node, StepPlan(plan.steps, nexts, dict(zip(positions, others, strict=True))))
    return loops


def _refuse_missing_values(unfed: list[Node]) -> None:
    if unfed and unfed[0].graph.inside_loops and (inner := [n for n in unfed if n in n.graph.inside_loops]):
        raise leaked(inner[-1])
    if lines := [f"{node}, from {node.origin}" for node in unfed if node.is_placeholder]:
        raise FeedError("\n  ".join([f"this run needs {'a feed' if len(lines) == 1 else 'feeds'} for", *lines]))
