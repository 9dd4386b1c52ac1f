"""The numbers of backpropagation. The engine finds them, in a copy of the graph, so that the user's stays as it is."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tfmini.autodiff import gradients
from tfmini.draw.opview.diagram import DIFFERENTIATED, Diagram, Link
from tfmini.errors import Error
from tfmini.graph import Graph, Node, building
from tfmini.ops import constant
from tfmini.runtime import Session

Values = dict[Node, np.ndarray]
_LARGEST_JACOBIAN = 4


@dataclass(frozen=True)
class Backprop:
    """Derivatives of the sum of the outputs.

    totals: by each node.
    shares: what flows back along each link; a node's total is the sum over the links that leave it.
    local:  the derivative of a link's user by that input: element by element, or else a Jacobian if that is small.
    """

    totals: Values
    shares: dict[Link, np.ndarray]
    local: dict[Link, np.ndarray]


def backpropagate(diagram: Diagram, values: Values) -> Backprop:
    with Graph().as_default() as graph:
        copies = _copy(diagram, values)
        ends = [node for node in diagram.outputs if node in copies and copies[node].inputs and node.dtype.kind == "f"]
        if not ends:
            return Backprop({}, {}, {})
        outputs = [copies[node] for node in ends]
        leaves = [node for node, copy in copies.items() if not copy.inputs]
        sources = [node for node in leaves if node.op.key != "constant" or node.label] or leaves
        varying = set(sources)
        for node, copy in copies.items():
            if copy.inputs and not varying.isdisjoint(node.inputs):
                varying.add(node)
        # Asked for alone, the sources get the engine's stable formulas, which skip some of the nodes between.
        found: dict[Node, Node | None] = {}
        for nodes in ([node for node in copies if node in varying], sources):
            found |= zip(nodes, gradients(outputs, [copies[node] for node in nodes]), strict=True)
        session = _Scratch(graph, tier="interpreter")
        totals = session.run({node: total for node, total in found.items() if total is not None})

        uses = Counter([*ends, *(source for node in totals for source in node.inputs)])
        shares, local = {}, {}
        for link in diagram.links:
            if link.node not in totals or link.is_control or link.position == DIFFERENTIATED:
                continue
            if link.user is None:
                if link.node in ends:
                    shares[link] = np.ones_like(values[link.node])
            elif link.user in totals and copies[link.user].inputs:
                alone = _Alone(link.user, link.position, values, session)
                if (share := alone.pull_back(totals[link.user])) is not None:
                    shares[link] = totals[link.node] if uses[link.node] == 1 else share
                    if (slope := alone.derivative()) is not None:
                        local[link] = slope
    return Backprop(totals, shares, local)


class _Scratch(Session):
    def on_outer_product(self, error: Error) -> None:
        """The user's own session has already let it through."""


def _copy(diagram: Diagram, values: Values) -> dict[Node, Node]:
    """The computation again, in the default graph, with constants for all that was fed, stored or drawn at random."""
    copies: dict[Node, Node] = {}
    for node in diagram.nodes:
        if node not in values or node in diagram.unused:
            continue
        if node.inputs and not node.op.writes and all(source in copies for source in node.inputs):
            with building(guard=copies.get(node.context.guard)):  # type: ignore[arg-type]
                copies[node] = _applied(node, [copies[source] for source in node.inputs], values[node])
        else:
            copies[node] = constant(values[node], node.dtype)
    return copies


def _applied(node: Node, inputs: list[Node], value: np.ndarray) -> Node:
    return Node(inputs[0].graph, node.op, tuple(inputs), node.attrs, np.shape(value), node.dtype)


class _Alone:
    """One node by itself, as a function of one of its inputs."""

    def __init__(self, node: Node, position: int, values: Values, session: Session) -> None:
        self.node, self.position, self.session = node, position, session
        self.arrays, self.value = [values[source] for source in node.inputs], values[node]

    def pull_back(self, gradient: np.ndarray, arrays: list[np.ndarray] | None = None) -> np.ndarray | None:
        inputs = [constant(array, array.dtype) for array in arrays or self.arrays]
        (share,) = gradients(_applied(self.node, inputs, self.value), inputs[self.position], constant(gradient))
        return None if share is None else self.session.run(share)

    def derivative(self) -> np.ndarray | None:
        ones, size = np.ones_like(self.value), self.arrays[self.position].size
        if self.node.op.elementwise:
            return self.pull_back(ones, list(np.broadcast_arrays(*self.arrays)))
        if ones.size == 1:
            return self.pull_back(ones)
        if self.node.op.key == "matmul" or not 0 < max(ones.size, size) <= _LARGEST_JACOBIAN:
            return None
        rows = np.eye(ones.size, dtype=ones.dtype).reshape(ones.size, *ones.shape)
        return np.array([self.pull_back(row) for row in rows]).reshape(ones.size, size)
