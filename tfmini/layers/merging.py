"""Layers that join several nodes into one."""

from functools import reduce
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node
from tfmini.graph.shapes import show
from tfmini.layers.layer import Layer


class Add(Layer):
    """The sum of a list of nodes, as in a skip connection: `L.Add()([x, h])`."""

    def call(self, nodes: list[Node], *more: Node) -> Node:
        _check_list(nodes, more)
        if len({len(node.shape) for node in nodes if node.shape is not None}) > 1:
            raise ShapeError(f"it adds nodes of one rank, not {' and '.join(show(node.shape) for node in nodes)}")
        try:
            return reduce(ops.add, nodes)
        except ShapeError:
            raise ShapeError(
                f"it adds nodes of one shape, not {' and '.join(show(node.shape) for node in nodes)}; in a skip "
                'connection, padding="same" keeps the size, and a Dense layer or a kernel of size 1 changes the width'
            ) from None


class Concatenate(Layer):
    """A list of nodes, side by side along `axis`: [n × 2] and [n × 3] give [n × 5]."""

    def __init__(self, axis: int = -1, **common: Any) -> None:
        super().__init__(**common)
        self.axis = axis

    def call(self, nodes: list[Node], *more: Node) -> Node:
        _check_list(nodes, more)
        return ops.concat(list(nodes), self.axis)


def _check_list(nodes: Any, more: Any) -> None:
    if more or not isinstance(nodes, list | tuple):
        raise ArgumentError("it takes a list of nodes, as in layer([a, b]); a network that branches needs from_nodes")
