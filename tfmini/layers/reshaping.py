"""Layers that give each observation another shape, and keep its values in their order."""

import math
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node
from tfmini.graph.shapes import is_known, show
from tfmini.layers.expecting import checked_format, expect_one
from tfmini.layers.layer import Layer
from tfmini.ops.shaping import as_axes, length


class Flatten(Layer):
    """Each observation as one row: [n, 5, 5, 16] gives [n, 400]. It goes between convolutions and dense layers."""

    def __init__(self, data_format: str | None = None, **common: Any) -> None:
        super().__init__(**common)
        self.data_format = checked_format(data_format)

    def call(self, x: Node) -> Node:
        return _reshape_each(x, (-1,))


class Reshape(Layer):
    """Each observation in the shape `target_shape`, of which one size may be -1: [n, 784] can give [n, 28, 28, 1]."""

    def __init__(self, target_shape: Any, **common: Any) -> None:
        super().__init__(**common)
        self.target_shape = as_axes(target_shape, "each size of target_shape") or ()
        if self.target_shape.count(-1) > 1 or any(size < 1 and size != -1 for size in self.target_shape):
            raise ArgumentError(f"target_shape has sizes of at least 1, and at most one -1, not {target_shape}")

    def call(self, x: Node) -> Node:
        return _reshape_each(x, self.target_shape)


def _reshape_each(x: Node, target: tuple[int, ...]) -> Node:
    expect_one(x)
    if not x.shape:
        raise ShapeError(f"it takes a batch of observations of a known rank, not {show(x.shape)}")
    have = math.prod(length(x, axis) for axis in range(1, len(x.shape)))  # a node, if some size is not known yet
    want = math.prod(size for size in target if size != -1)
    sizes = [have // want if size == -1 else size for size in target]
    if not is_known(x.shape[1:]):
        return ops.reshape(x, [length(x, 0), *sizes])
    if math.prod(sizes) != have:
        raise ShapeError(
            f"each observation {show(x.shape[1:])} has {have} values, which do not fill {show(target)}; "
            "target_shape leaves out the batch"
        )
    return ops.reshape(x, [-1, *sizes])
