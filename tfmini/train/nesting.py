"""A trained network as a part of a new one. Its layers must get, and give, values in the units that they know.

So `net(x)` builds the scalers as ops around the layers. A new network that merely begins or ends with `net` leaves
those ops out, and takes over the scaler there, which works in float64 and lets training see scaled targets.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import Graph, Node, topological_order
from tfmini.layers.model import Model
from tfmini.train.data.encodings import End, InputEncoding, OutputEncoding


class Scaling(NamedTuple):
    """The nodes at the two ends of a scaler's ops. They go by name, since a node would keep its graph alive."""

    raw: str
    scaled: str
    encoding: InputEncoding | None = None


_scalings: WeakKeyDictionary[Graph, list[Scaling]] = WeakKeyDictionary()


def scaled_input(x: Node, encoding: InputEncoding) -> Node:
    if encoding.scaler is None:
        return x
    scaled = ops.identity(encoding.scaler.transform(x), name=x.label)
    _scalings.setdefault(x.graph, []).append(Scaling(x.name, scaled.name, encoding))
    return scaled


def unscaled_output(output: Node, encoding: OutputEncoding) -> Node:
    if encoding.scaler is None:
        return output
    raw = encoding.scaler.inverse_transform(output)
    _scalings.setdefault(output.graph, []).append(Scaling(raw.name, output.name))
    return raw


def within_scalers(inputs: list[Node], outputs: list[Node]) -> tuple[list[Node], list[Node]]:
    """The ends for a new network. An input stays as it is if the outputs also need it unscaled."""
    outputs = [next((one for one in _scaled(raw) if one in topological_order(raw)), raw) for raw in outputs]

    def replaces(scaled: Node, raw: Node) -> bool:
        needed = topological_order(outputs, lambda node: () if node is scaled else node.needs)
        return scaled in needed and raw not in needed

    return [next((one for one in _scaled(raw) if replaces(one, raw)), raw) for raw in inputs], outputs


def take_over_encoding(end: End, start: Node) -> None:
    """For an input that a network was called on: its columns' names, and its scaler if `start` lies after that."""
    for one in _scalings.get(start.graph, ()):
        if one.encoding and one.scaled == start.name:
            end.encoding = one.encoding
        elif one.encoding and one.raw == start.name and not end.encoding.feature_names:
            end.encoding = end.encoding._replace(feature_names=one.encoding.feature_names)


def _scaled(raw: Node) -> list[Node]:
    return [raw.graph[one.scaled] for one in _scalings.get(raw.graph, ()) if one.raw == raw.name]


def refuse_lost_scalers(model: Model, inputs: Sequence[End]) -> None:
    """New layers in front of trained ones, such as a Reshape, would hand them data without their scaler.

    A user's own ops or layers may do the scaling themselves, so those are let through.
    """
    if any(isinstance(step, Node) or step.layer.key.startswith("user.") for step in model.steps):
        return
    for end in inputs:
        direct = {one for call in model.calls if end.node in call.inputs for one in call.layer.parameters.values()}
        known = [old for one, _ in end.contacts if one not in direct for old in one.encodings.values()]
        if not end.encoding.scaler and any(isinstance(old, InputEncoding) and old.scaler for old in known):
            raise GraphError(
                f"{end.node} goes through new layers to ones that were trained on scaled data, and would get no "
                "scaler; in place of the trained layers, give their network, or a part of it from net.up_to(layer)"
            )
