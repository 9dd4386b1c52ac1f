"""A window that slides over sequences or images: the geometry that convolution and pooling share.

Arrays are [n, *lengths, channels]: one length for a sequence, and two for an image.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph.shapes import Dim, Shape, show
from tfmini.ops.windows import overlap_add, windows

Sizes = tuple[int, ...]  # one for each axis along which the window slides
Margins = tuple[tuple[int, int], ...]  # the cells added before and after, along each of those axes
Padding = str | Margins

LAYOUTS = {1: "[n, steps, channels]", 2: "[n, height, width, channels]"}


class Window(NamedTuple):
    """It has `size` cells that lie `dilation` apart, and moves by `strides` over an array that has `padding`."""

    size: Sizes
    strides: Sizes
    padding: Padding
    dilation: Sizes

    @property
    def spans(self) -> Sizes:
        """How far it reaches along each axis, with the gaps between its cells."""
        return tuple((cells - 1) * gap + 1 for cells, gap in zip(self.size, self.dilation, strict=True))

    def is_padded(self, x: Array) -> bool:
        return any(map(any, self.margins(x.shape[1:-1])))

    def margins(self, lengths: Sequence[Any]) -> Margins:
        """The padding, in cells. It depends on the lengths only where "same" has a stride above 1."""
        if not isinstance(self.padding, str):
            return self.padding
        if self.padding != "same":
            return tuple((span - 1 if self.padding == "causal" else 0, 0) for span in self.spans)
        # Just enough for ⌈length / stride⌉ places. As in TensorFlow, an odd cell goes at the end.
        axes = zip(lengths, self.spans, self.strides, strict=True)
        totals = [max(span - 1 - (length - 1) % stride, 0) for length, span, stride in axes]
        return tuple((total // 2, total - total // 2) for total in totals)

    def places(self, lengths: Sequence[Dim]) -> tuple[Dim, ...]:
        """In how many places it stops along each axis: ⌊(length + padding − span) / stride⌋ + 1."""
        margins = self.margins([length if isinstance(length, int) else 1 for length in lengths])
        counts: list[Dim] = []
        for length, span, stride, margin in zip(lengths, self.spans, self.strides, margins, strict=True):
            if not isinstance(length, int):
                counts.append(length if stride == 1 and sum(margin) == span - 1 else None)
            elif length and length + sum(margin) >= span:
                counts.append((length + sum(margin) - span) // stride + 1)
            else:
                raise ShapeError(
                    f"a window that spans {_times(self.spans)} does not fit in an input of {_times(lengths)}; "
                    'use padding="same", a smaller window, or fewer strides and poolings before it'
                )
        return tuple(counts)

    def cut(self, x: Array, fill: float = 0) -> Array:
        """What it covers at each place, once x is padded with `fill`: [n, *places, *size, channels]."""
        if self.is_padded(x):
            x = np.pad(x, ((0, 0), *self.margins(x.shape[1:-1]), (0, 0)), constant_values=fill)
        return windows(x, self.size, self.strides, self.dilation)

    def paste(self, patches: Array, lengths: Sizes) -> Array:
        """The transpose of `cut`: patches add up where they overlap, and what falls on the padding is dropped."""
        axes = list(zip(lengths, self.margins(lengths), strict=True))
        padded = overlap_add(patches, [length + sum(margin) for length, margin in axes], self.strides, self.dilation)
        return padded[:, *(slice(before, before + length) for length, (before, _) in axes)]


def _times(sizes: Sequence[Dim]) -> str:
    return " × ".join(map(str, sizes))


def batch_shape(x: Shape, rank: int) -> tuple[Dim, ...]:
    """x, if it is the shape of a batch with `rank` lengths."""
    if x is not None and len(x) != rank + 2:
        missing = {1: "; add the missing axis, such as x[..., None] for one channel", 2: "; use x[None, ..., None]"}
        cure = missing.get(rank + 2 - len(x), "")
        raise ShapeError(f"it takes {LAYOUTS[rank]}, not {show(x)}{cure}")
    return x or (None,) * (rank + 2)


# The settings as users write them


def per_axis(name: str, value: Any, rank: int, least: int = 1) -> Sizes:
    """One whole number for each axis, from that or from one for all."""
    sizes = _without_ends(list(value), rank, least) if np.iterable(value) else [value] * rank
    if len(sizes) != rank or any(
        isinstance(one, bool) or not isinstance(one, Integral) or one < least for one in sizes
    ):
        several = f", or {rank} of those" * (rank > 1)
        raise ArgumentError(f"{name} must be a whole number of at least {least}{several}, not {value!r:.60}")
    return tuple(map(int, sizes))


def as_padding(padding: Any, rank: int) -> Padding:
    """A name, or the margins: from one number for all, or for each axis a number or a pair [before, after]."""
    if isinstance(padding, str):
        names = ["valid", "same", "causal"] if rank == 1 else ["valid", "same"]
        if padding.lower() not in names:
            raise ArgumentError.unknown("padding", padding, [*names, "or give the number of cells"])
        return padding.lower()
    axes = _without_ends(list(padding), rank, 0) if np.iterable(padding) else [padding] * rank
    if rank == 1 and len(axes) == 2:
        axes = [axes]
    if len(axes) != rank:
        raise ArgumentError(f"padding needs a number or a pair [before, after] for each of {rank} axes, not {padding}")
    return tuple(per_axis("padding", margin, 2, least=0) for margin in axes)  # type: ignore[misc]


def _without_ends(values: list[Any], rank: int, neutral: int) -> list[Any]:
    """TensorFlow also lists the batch and the channels, as in strides=[1, 2, 2, 1]."""
    has_ends = len(values) == rank + 2 and all(set(np.ravel(end)) == {neutral} for end in (values[0], values[-1]))
    return values[1:-1] if has_ends else values


def sliding(rank: int, strides: Any, padding: Any, dilation: Any) -> dict[str, Any]:
    """The attributes that say how a window slides, checked."""
    return {
        "strides": per_axis("strides", strides, rank),
        "padding": as_padding(padding, rank),
        "dilation": per_axis("the dilation", dilation, rank),
    }
