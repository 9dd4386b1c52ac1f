"""Layers that make images and sequences smaller, one channel at a time. They have no parameters."""

import math
from typing import Any, ClassVar

from tfmini import ops
from tfmini.graph import Node
from tfmini.layers.expecting import checked_format, expect_batch, expect_channels_last, expect_room
from tfmini.layers.layer import Layer
from tfmini.layers.masks import as_mask, mask_of_places, with_mask
from tfmini.ops.pooling import pool_settings, pool_window
from tfmini.ops.sliding import Window


class Pooling(Layer):
    """The base of the layers that keep one value of each window."""

    rank: ClassVar[int]  # along how many axes the window slides
    takes_maximum: ClassVar[bool]  # or else the mean

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = "valid",
        data_format: str | None = None,
        **common: Any,
    ) -> None:
        """A size is one number, or one for each axis that the window slides along.

        pool_size: the size of a window.
        strides:   how far the window moves at a time; by default its own size, so that windows do not overlap.
        padding:   "valid" leaves out a last window that does not fit, and "same" keeps it.
        """
        super().__init__(**common)
        self.pool_size, self.strides, self.padding = pool_settings(self.rank, pool_size, strides, padding).values()
        self.data_format = checked_format(data_format)

    @property
    def window(self) -> Window:
        return pool_window(self.pool_size, self.strides, self.padding)

    def call(self, x: Node) -> Node:
        expect_batch(x, self.rank)
        expect_channels_last(x, self.data_format)
        expect_room(x, self.window)
        pool = ops.max_pool if self.takes_maximum else ops.avg_pool
        return pool(x, self.pool_size, self.strides, self.padding)


class Pooling1D(Pooling):
    """The base of those for sequences, in which padded steps do not count."""

    rank = 1

    def call(self, x: Node, mask: Any = None) -> Node:
        pool = super().call
        if mask is None:
            return pool(x)
        expect_batch(x, 1)
        mask = as_mask(mask, x)
        counts, places = mask[..., None], mask_of_places(mask, self.window)
        if self.takes_maximum:
            y = pool(ops.where(counts, x, -math.inf))
        else:
            share = pool(ops.cast(counts, x.dtype))
            y = pool(ops.where(counts, x, 0)) / ops.where(share > 0, share, 1)
        return with_mask(ops.where(places[..., None], y, 0), places)


class MaxPool1D(Pooling1D):
    """The largest value in each window of `pool_size` steps. See `tf.max_pool`."""

    takes_maximum = True


class MaxPool2D(Pooling):
    """The largest value in each window of an image: by default, [n, 28, 28, c] gives [n, 14, 14, c]."""

    rank, takes_maximum = 2, True


class AveragePooling1D(Pooling1D):
    """The mean of each window of `pool_size` steps. See `tf.avg_pool`."""

    takes_maximum = False


class AveragePooling2D(Pooling):
    """The mean of each window of an image. Padding does not count towards it."""

    rank, takes_maximum = 2, False


class GlobalPooling(Layer):
    """The base of the layers that keep one value of each channel. Padded steps do not count, and alone give 0."""

    rank: ClassVar[int]
    takes_maximum: ClassVar[bool]

    def __init__(self, data_format: str | None = None, keepdims: bool = False, **common: Any) -> None:
        """With `keepdims`, the axes that were pooled stay, with the size 1."""
        super().__init__(**common)
        self.data_format, self.keepdims = checked_format(data_format), bool(keepdims)

    def call(self, x: Node, mask: Any = None) -> Node:
        expect_batch(x, self.rank)
        expect_channels_last(x, self.data_format)
        over: dict[str, Any] = {"axis": range(1, self.rank + 1), "keepdims": self.keepdims}
        if mask is None:
            return ops.reduce_max(x, **over) if self.takes_maximum else ops.reduce_mean(x, **over)
        counts = ops.expand_dims(as_mask(mask, x), range(2, self.rank + 2))
        if self.takes_maximum:
            return ops.where(ops.reduce_any(counts, **over), ops.reduce_max(ops.where(counts, x, -math.inf), **over), 0)
        count = ops.reduce_sum(ops.where(counts, ops.ones_like(x[..., :1]), 0), **over)
        return ops.reduce_sum(ops.where(counts, x, 0), **over) / ops.maximum(count, 1)


class GlobalAveragePooling1D(GlobalPooling):
    """The mean over the steps that are not padding: [n, steps, features] gives [n, features]."""

    rank, takes_maximum = 1, False


class GlobalAveragePooling2D(GlobalPooling):
    """The mean of each channel: [n, height, width, channels] gives [n, channels], for images of any size."""

    rank, takes_maximum = 2, False


class GlobalMaxPooling1D(GlobalPooling):
    """The maximum over the steps that are not padding: [n, steps, features] gives [n, features]."""

    rank, takes_maximum = 1, True


class GlobalMaxPooling2D(GlobalPooling):
    """The maximum of each channel: [n, height, width, channels] gives [n, channels], for images of any size."""

    rank, takes_maximum = 2, True
