"""A tensor of the source, in a node whose axes may be in another order.

PyTorch has channels first and often time first; tfmini's layers have the batch first and channels last. So a
transposition only notes the new order, and a real one is made when some layer needs it. Between convolutions none does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import OPS, Node
from tfmini.io.foreign.trace import BATCH


@dataclass
class Permuted:
    node: Node
    order: tuple[int, ...]  # the node's axis i is the source's axis order[i]
    columns: Array | None = None  # after flattening: the node's column j is the source's column columns[j]
    shape: tuple[Any, ...] = ()  # the source's
    _transposed: dict[tuple[int, ...], Node] = field(default_factory=dict)

    @classmethod
    def plain(cls, node: Node) -> "Permuted":
        """A node that has the source's own order."""
        return cls(node, tuple(range(len(node.shape or ()))), shape=node.shape or ())

    @classmethod
    def constant(cls, array: Array) -> "Permuted":
        return cls.plain(ops.constant(array, array.dtype))

    def holding(self, node: Node) -> "Permuted":
        """Another node that is arranged as this one is, such as its relu."""
        return Permuted(node, self.order, self.columns)

    @property
    def rank(self) -> int:
        return len(self.order)

    def in_order(self, order: Sequence[int] | None = None) -> Node:
        """The node that has the source's axes in this order; by default, as the source has them."""
        order = tuple(range(self.rank) if order is None else order)
        if order not in self._transposed:
            node = self.node if self.columns is None else ops.gather(self.node, np.argsort(self.columns), axis=1)
            self._transposed[order] = (
                node if order == self.order else ops.transpose(node, [*map(self.order.index, order)])
            )
        return self._transposed[order]

    @property
    def unshuffled(self) -> Node:
        """The node with its axes as they are, and its columns as the source has them."""
        return self.in_order(self.order)

    def axis(self, axis: int) -> int:
        """Where the node has this axis of the source."""
        return self.order.index(axis % self.rank)

    def with_last(self, last: int) -> tuple[int, ...]:
        """An order in which a layer can work along this axis: the batch comes first, and the axis last."""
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


def batch_first(shape: Sequence[Any]) -> tuple[int, ...]:
    """The order of axes that moves the batch to the front."""
    return tuple(sorted(range(len(shape)), key=lambda axis: shape[axis] != BATCH))


def is_stack(node: Node) -> bool:
    """Whether its items are its inputs, as with the states of several recurrent layers."""
    return node.op is OPS["stack"] and node.attrs["axis"] == 0


def item_of(node: Node, at: int) -> Node:
    """node[at], without an op if it was stacked just now."""
    return node.inputs[at] if is_stack(node) else node[at]


def as_dtype(x: Any, dtype: np.dtype) -> Any:
    """A node, an array or a number in this dtype."""
    if isinstance(x, Node):
        return x if x.dtype == dtype else ops.cast(x, dtype)
    with np.errstate(over="ignore"):  # a huge bound may become infinite
        return np.asarray(x).astype(dtype)
