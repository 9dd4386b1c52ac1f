"""PyTorch has channels first and often time first; tfmini's layers have the batch first and channels last.

So a tensor of the source may stand in a node whose axes are in another order. A transposition only notes the new
order, and a real one is made when some layer needs it. Between convolutions none ever does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import Node
from tfmini.io.foreign.trace import BATCH


@dataclass
class Placed:
    node: Node
    order: tuple[int, ...]  # the node's axis i is the source's axis order[i]
    columns: Array | None = None  # after flattening: the node's column j is the source's column columns[j]
    shape: tuple[Any, ...] = ()  # the source's
    _turned: dict[tuple[int, ...], Node] = field(default_factory=dict)

    @classmethod
    def plainly(cls, node: Node) -> "Placed":
        return cls(node, tuple(range(len(node.shape or ()))), shape=node.shape or ())

    @property
    def rank(self) -> int:
        return len(self.order)

    def in_order(self, order: Sequence[int] | None = None) -> Node:
        """The node that has the source's axes in this order; by default, as the source has them."""
        order = tuple(range(self.rank) if order is None else order)
        if order not in self._turned:
            node = self.node if self.columns is None else ops.gather(self.node, np.argsort(self.columns), axis=1)
            self._turned[order] = node if order == self.order else ops.transpose(node, [*map(self.order.index, order)])
        return self._turned[order]

    @property
    def whole(self) -> Node:
        """The node with its axes as they are, and its columns as the source has them."""
        return self.in_order(self.order)

    def axis(self, axis: int) -> int:
        """Where the node has this axis of the source."""
        return self.order.index(axis % self.rank)

    def batch_first(self, last: int | None = None) -> tuple[int, ...]:
        """An order in which layers can take it. With `last`, that axis goes to the end."""
        if last is None:
            return tuple(sorted(range(self.rank), key=lambda axis: self.shape[axis] != BATCH))
        return tuple(sorted(self.order, key=lambda axis: (axis == last % self.rank, self.shape[axis] != BATCH)))

    def without(self, axes: Sequence[int]) -> tuple[int, ...]:
        """The order that is left when these axes of the source are taken away."""
        left = [axis for axis in range(self.rank) if axis not in [one % self.rank for one in axes]]
        return tuple(left.index(axis) for axis in self.order if axis in left)

    def like_node(self, array: Array) -> Array:
        """The source's value, as the node holds it."""
        if array.ndim < self.rank:  # a single observation
            array = array[None]
        array = array.transpose(self.order)
        return array if self.columns is None else array[:, self.columns]
