"""The record that a layer leaves in a graph, each time it is called on nodes."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tfmini.graph import Node, as_node, is_node, topological_order


@dataclass(frozen=True, eq=False)
class Call:
    """`outputs` = layer(*args, **kwargs). `graph.layer_calls` holds it under each of its outputs."""

    kind: str
    layer: Any  # None for a layer that was recognised in a graph written by hand
    scope: tuple[str, ...]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: tuple[Node, ...]
    parameters: dict[str, Node]  # the nodes that stand for the layer's parameters here
    covers: dict[Node, "Call"] = field(default_factory=dict)  # the inner calls that gave these same outputs

    @property
    def name(self) -> str:
        return "/".join(self.scope)

    @cached_property
    def inputs(self) -> tuple[Node, ...]:
        return tuple(nodes_in((self.args, self.kwargs)))

    @property
    def input(self) -> Node:
        return self.inputs[0]

    @property
    def output(self) -> Node:
        return self.outputs[0]


def steps_to(outputs: Sequence[Node], inputs: Collection[Node] = (), calls: Any = None) -> list[Call | Node]:
    """What lies between the inputs and the outputs, in topological order: whole layers, and plain ops."""
    calls = calls or outputs[0].graph.layer_calls

    def sources(node: Node) -> Iterable[Node]:
        return () if node in inputs else calls[node].inputs if node in calls else node.needs

    order = [node for node in topological_order(outputs, sources) if node not in inputs]
    return list(dict.fromkeys(calls.get(node, node) for node in order))


def map_nodes(function: Callable[[Node], Any], value: Any) -> Any:
    """`value`, with the function applied to each node in its lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: map_nodes(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map_nodes(function, item) for item in value)
    return function(as_node(value)) if is_node(value) else value


def nodes_in(value: Any) -> list[Node]:
    found: list[Node] = []
    map_nodes(found.append, value)
    return found
