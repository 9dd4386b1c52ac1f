"""From what a user gives (nodes, a Graph, a network; feeds or one input) to output nodes and their values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfmini.draw.arguments import read_model
from tfmini.draw.opview.diagram import drawn_needs, is_drawn
from tfmini.draw.opview.wording import inline
from tfmini.errors import ArgumentError, GraphError, ShapeError
from tfmini.graph import Graph, Node, as_node, is_node, topological_order
from tfmini.graph.dtypes import to_array
from tfmini.graph.shapes import show
from tfmini.runtime import Session
from tfmini.train.data.encodings import OutputEncoding
from tfmini.train.data.examples import one_for_each
from tfmini.train.data.tables import as_observations


@dataclass
class Scenario:
    """What a picture shows: some outputs, and the values that they are run with."""

    outputs: list[Node]
    session: Session
    feeds: dict[Node, Any] = field(default_factory=dict)
    encodings: list[OutputEncoding] = field(default_factory=list)  # of a network's outputs
    model: Any = None  # the network, other model or file that the outputs belong to
    fixed: list[Node] = field(default_factory=list)  # what the picture has added, and nobody wants the gradient of
    unscaled: dict[Node, np.ndarray] = field(default_factory=dict)  # the user's numbers, where scaled ones are fed
    scaling_back: list[Node] = field(default_factory=list)  # what brings the outputs to the user's units
    footnotes: list[str] = field(default_factory=list)

    @property
    def needed(self) -> list[Node]:
        """The nodes that a run computes or is fed."""
        return topological_order(self.outputs, lambda node: () if node in self.feeds else drawn_needs(node))

    @property
    def unfed(self) -> list[Node]:
        return [node for node in self.needed if node.is_placeholder and node not in self.feeds]

    def evaluate(self) -> dict[Node, np.ndarray]:
        values = self.session.evaluate(self.outputs, self.feeds)
        return {node: np.asarray(values[node]) for node in self.needed if node in values and not node.is_group}


def read_scenario(given: Any, session: Session | None, feed_dict: Mapping[Any, Any] | None, inputs: Any) -> Scenario:
    given, inputs, feed_dict = read_model(given, session, inputs, feed_dict)
    if (outputs := _outputs(given, session)) is None:
        return _read_network(given, session, feed_dict, inputs)
    if isinstance(inputs, Mapping):  # by the names of placeholders
        feed_dict, inputs = {**(feed_dict or {}), **inputs}, None
    if not outputs:
        raise GraphError("there is nothing to draw: no node was given, or the graph is empty")
    if len({node.graph for node in outputs}) > 1:
        raise GraphError("the nodes of one picture must belong to one graph")
    session = session or Session(outputs[0].graph, tier="interpreter")
    scenario = Scenario(outputs, session, {session.resolve(key): value for key, value in (feed_dict or {}).items()})
    if inputs is not None:
        if len(unfed := scenario.unfed) != 1:
            names = ", ".join(repr(node.name) for node in unfed) or "none"
            raise ArgumentError(f"`inputs` feeds one placeholder, and this graph needs {names}; use feed_dict")
        scenario.feeds[unfed[0]] = _one_observation(inputs, unfed[0])
    return scenario


def _read_network(given: Any, session: Session | None, feed_dict: Mapping[Any, Any] | None, inputs: Any) -> Scenario:
    from tfmini.io.subject import as_subject  # the lecture's first pictures do not wait for these
    from tfmini.network import Network

    network = as_subject(given, session, feed_dict)
    if not network.inputs:  # the file of a graph that was written by hand
        return read_scenario(network.outputs, network.session, None, inputs)
    scenario = Scenario(list(network.outputs), network.session, encodings=list(network.output_encodings), model=given)
    if inputs is None:
        return scenario
    names = given.input_names if isinstance(given, Network) else [node.name for node in network.inputs]
    observations = one_for_each(inputs, names, "`inputs`", "input")
    for node, data, (scaler, features) in zip(network.inputs, observations, network.input_encodings, strict=True):
        table = as_observations(*data, node.shape, features)
        rows = table.values if scaler is None else scaler.scaled(table.values)
        scenario.feeds[node] = rows.reshape(table.shape)
        if scaler:
            scenario.unscaled[node] = table.values
            scenario.footnotes.append(f"Scaling makes {inline(table.values)} into {inline(rows)} at {node.label}.")
    return scenario


def _outputs(given: Any, session: Session | None) -> list[Node] | None:
    """The nodes in `given`, which may nest as fetches do. None if it is some kind of network."""
    if is_node(given):
        return [as_node(given)]
    if isinstance(given, Graph):
        nodes = [node for node in given.nodes.values() if is_drawn(node)]
        used = {needed for node in nodes for needed in node.needs}
        return [node for node in nodes if node not in used]
    if isinstance(given, str) and session is not None:
        return [session.resolve(given)]
    if not isinstance(given, Mapping | list | tuple | set):
        return None
    # `gradients` gives None for a variable that no gradient reaches.
    items = [item for item in (given.values() if isinstance(given, Mapping) else given) if item is not None]
    parts = [_outputs(item, session) for item in items]
    if parts and all(part is None for part in parts):
        return None
    found = [node for item, part in zip(items, parts, strict=True) for node in part or [as_node(item)]]
    return sorted(found, key=lambda node: node.name) if isinstance(given, set) else found


def _one_observation(inputs: Any, placeholder: Node) -> np.ndarray:
    array, shape = to_array(inputs, placeholder.dtype), placeholder.shape
    if shape is None or array.ndim == len(shape):
        return array
    dims = [dim if isinstance(dim, int) else 1 for dim in shape]
    if math.prod(dims) == array.size:
        return array.reshape(dims)
    if array.ndim + 1 == len(shape) and not isinstance(shape[-1], int) and dims[0] == 1:
        return array[None]
    raise ShapeError(f"`inputs` has {array.size} numbers, which is not one observation of {show(shape)}")
