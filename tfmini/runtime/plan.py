"""A Plan says what one run computes: which nodes, in which order, from which values, and what it writes."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from tfmini.autodiff.rewrites import stabilise
from tfmini.errors import FeedError, GraphError
from tfmini.graph import Node, Variable, topological_order

# Each node in turn, with the nodes whose values it takes: not always node.inputs, as a write may come between.
Steps = dict[Node, tuple[Node, ...]]


class Plan(NamedTuple):
    feeds: Sequence[Node]
    reads: list[Variable]
    steps: Steps
    writes: dict[Variable, Node]
    results: list[Node]


def make_plan(fetches: Sequence[Node], feeds: Sequence[Node]) -> Plan:
    fed = set(feeds)
    twins = stabilise(fetches, keep=fed)

    def needs(node: Node) -> Sequence[Node]:
        return () if node in fed else (twins[node],) if node in twins else node.needs

    order = [node for node in topological_order(fetches, needs) if node not in fed]
    if missing := [node for node in order if node.op.key == "placeholder"]:
        lines = [f"{node}, from {node.origin}" for node in missing]
        raise FeedError("\n  ".join([f"this run needs {'a feed' if len(lines) == 1 else 'feeds'} for", *lines]))

    stand_ins: dict[Node, Node] = {}
    steps: Steps = {}
    for node in order:
        if node in twins and node not in fed:
            stand_ins[node] = stand_ins.get(twins[node], twins[node])
        elif not isinstance(node, Variable):
            steps[node] = tuple(map(stand_ins.get, node.inputs, node.inputs)) if stand_ins else node.inputs
    writes = _order_writes(steps, stand_ins) if any(node.op.writes for node in steps) else {}

    results = [writes.get(node, node) if isinstance(node, Variable) else stand_ins.get(node, node) for node in fetches]
    used = {*results, *(source for inputs in steps.values() for source in inputs)}
    reads = [node for node in order if isinstance(node, Variable) and node in used]
    return Plan(feeds, reads, steps, writes, results)


def _order_writes(steps: Steps, stand_ins: dict[Node, Node]) -> dict[Variable, Node]:
    """Point each read of a variable at the write that is ordered before it, if any. Returns the last writes."""
    history: dict[Variable, list[tuple[int, Node]]] = {}
    # Sets of writes, as bit masks: all those behind a node, and those behind it through a control dependency.
    behind: dict[Node, int] = {}
    visible: dict[Node, int] = {}
    bit = 1

    def latest(source: Node, among: int) -> Node:
        earlier = history.get(source, ()) if isinstance(source, Variable) else ()
        return next((write for mask, write in reversed(earlier) if mask & among), source)

    for node, inputs in steps.items():
        before = seen = 0
        for source in inputs:
            before, seen = before | behind.get(source, 0), seen | visible.get(source, 0)
        for control in node.needs[len(inputs) :]:
            ordered = behind.get(stand_ins.get(control, control), 0)
            before, seen = before | ordered, seen | ordered
        if seen:
            inputs = tuple(latest(source, seen) for source in inputs)
        if node.op.writes:
            target = cast(Variable, node.inputs[0])
            earlier = history.setdefault(target, [])
            if earlier and not node.graph.refuses_unordered_writes:
                before |= earlier[-1][0]
            elif earlier and not earlier[-1][0] & before:
                raise GraphError(
                    f"this run writes to {target} twice, in no fixed order; run the writes one after the other, "
                    f"or order them with tf.control_dependencies\n  at {earlier[-1][1].origin}\n  at {node.origin}"
                )
            # A plain assignment never looks at the old value, which is how a variable gets its first.
            overwrites = node.op.key == "assign" and node.context.guard is None
            inputs = (inputs[1] if overwrites else latest(target, before), *inputs[1:])
            earlier.append((bit, node))
            before, bit = before | bit, bit << 1
        behind[node], visible[node] = before, seen
        steps[node] = inputs
    return {variable: earlier[-1][1] for variable, earlier in history.items()}
