"""How batches enter the graphs that train and score. Bytes stay bytes until then, and padding brings its mask."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import Node
from tfmini.graph.dtypes import bool_, float64
from tfmini.layers.masks import with_mask
from tfmini.layers.model import Model
from tfmini.train.data.examples import BYTE
from tfmini.train.scalers import Scaler


class Feeding(NamedTuple):
    """What is still to be done to the batches of one input or one target."""

    is_bytes: bool = False
    offset: tuple[float, ...] = ()  # of the scaler that bytes go through, if any
    spread: tuple[float, ...] = ()
    has_mask: bool = False

    @classmethod
    def of(cls, array: Array, dtype: np.dtype, scaler: Scaler | None, has_mask: bool = False) -> Self:
        if array.dtype != BYTE or dtype == BYTE:
            return cls(has_mask=has_mask)
        if scaler is None:
            return cls(True, has_mask=has_mask)
        return cls(True, tuple(scaler.offset.tolist()), tuple(scaler.spread.tolist()), has_mask)

    def placeholder(self, dtype: np.dtype, shape: Any, name: str) -> Node:
        return ops.placeholder(BYTE if self.is_bytes else dtype, shape, name)

    def converted(self, batch: Node, dtype: np.dtype) -> Node:
        """The same arithmetic as for data that is converted as a whole, and so the same numbers."""
        if self.spread:
            return ops.cast((ops.cast(batch, float64) - np.array(self.offset)) / np.array(self.spread), dtype)
        return ops.cast(batch, dtype) if self.is_bytes else batch


def fed_inputs(model: Model, feedings: Sequence[Feeding]) -> tuple[list[Node], list[Node]]:
    """A placeholder for each of `Examples.inputs`, and what the model's inputs become."""
    batches, masks, inputs = [], [], []
    for node, feeding in zip(model.inputs, feedings, strict=True):
        batches.append(feeding.placeholder(node.dtype, node.shape, "X"))
        inputs.append(feeding.converted(batches[-1], node.dtype))
        if feeding.has_mask:
            masks.append(ops.placeholder(bool_, (node.shape or ())[:2], "mask"))
            inputs[-1] = with_mask(inputs[-1], masks[-1])
    return [*batches, *masks], inputs
