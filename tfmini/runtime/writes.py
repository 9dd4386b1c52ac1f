"""Which value of a variable each step sees, in a run that also writes to it.

A step sees the value from before the run, unless a control dependency orders it after a write. Then it simply takes
that write's result as its input. So no step changes anything, and all writes can wait for the end of the run.
"""

from collections.abc import Callable
from typing import cast

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import Node, Variable
from tfmini.runtime.interpreter import Steps

WriteSet = int  # a set of writes, with one bit for each, so that a union is quick


def order_writes(steps: Steps, computed: Callable[[Node], Node]) -> tuple[Steps, dict[Variable, Node]]:
    """The steps, with writes in place of the variables that they come after, and each variable's last write.

    `computed(node)` is the step that gives a node's value.
    """
    if not any(node.op.writes for node in steps):
        return steps, {}
    ordered: Steps = {}
    history: dict[Variable, list[tuple[WriteSet, Node]]] = {}
    ancestors: dict[Node, WriteSet] = {}  # the writes that must run no later than a node
    visible: dict[Node, WriteSet] = {}  # those of them that it reaches through a control dependency
    next_bit = 1

    def latest(source: Node, among: WriteSet) -> Node:
        earlier = history.get(source, ()) if isinstance(source, Variable) else ()
        return next((write for bit, write in reversed(earlier) if bit & among), source)

    for node, inputs in steps.items():
        before = seen = 0
        for source in inputs:
            before, seen = before | ancestors.get(source, 0), seen | visible.get(source, 0)
        for control in node.needs[len(inputs) :]:
            awaited = ancestors.get(computed(control), 0)
            before, seen = before | awaited, seen | awaited
        if seen:
            inputs = tuple(latest(source, seen) for source in inputs)
        if node.op.writes:
            target = cast(Variable, node.inputs[0])
            earlier = history.setdefault(target, [])
            if earlier and not earlier[-1][0] & before:
                _refuse_unordered(target, earlier[-1][1], node)
                before |= earlier[-1][0]
            # An assignment does not read the old value, which is how a variable can get its first.
            overwrites = node.op is ops.assign and node.context.guard is None
            inputs = (inputs[1] if overwrites else latest(target, before), *inputs[1:])
            earlier.append((next_bit, node))
            before, next_bit = before | next_bit, next_bit << 1
        ancestors[node], visible[node], ordered[node] = before, seen, inputs
    return ordered, {variable: earlier[-1][1] for variable, earlier in history.items()}


def _refuse_unordered(target: Variable, first: Node, second: Node) -> None:
    """A graph of tfmini.v1 allows it, as TensorFlow does, and takes the writes in the plan's order."""
    if target.graph.refuses_unordered_writes:
        raise GraphError(
            f"this run writes to {target} twice, in no fixed order; run the writes one after the other, "
            f"or order them with tf.control_dependencies\n  at {first.origin}\n  at {second.origin}"
        )
