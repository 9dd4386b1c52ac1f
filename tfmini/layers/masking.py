"""The layer that finds the padding in sequences of floats."""

import math
from numbers import Real
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.layers.expecting import expect_batch
from tfmini.layers.layer import Layer
from tfmini.layers.masks import as_mask, with_mask


class Masking(Layer):
    """A step whose features all equal `mask_value` is padding. It becomes 0, and later layers and the loss skip it."""

    def __init__(self, mask_value: float = 0.0, **common: Any) -> None:
        super().__init__(**common)
        if not isinstance(mask_value, Real):
            raise ArgumentError(f"mask_value must be a number, not {mask_value!r:.60}")
        self.mask_value: float = float(mask_value)

    def call(self, x: Node, mask: Any = None) -> Node:
        expect_batch(x, 1)
        is_padding = ops.is_nan(x) if math.isnan(self.mask_value) else ops.equal(x, self.mask_value)
        counts = ~ops.reduce_all(is_padding, -1)
        if mask is not None:  # what was padding before stays so, whatever its value
            counts = counts & as_mask(mask, x)
        return with_mask(ops.where(ops.expand_dims(counts, -1), x, 0), counts)
