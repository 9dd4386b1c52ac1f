"""Convolution: at each place, multiply a window of the input by the kernels, and add up.

    y[n, r, s, o] = Σ x[n, r + i, s + j, c] × kernels[i, j, c, o], over the window's cells i, j and the channels c

That is linear in x and in the kernels, and its two gradients are sums of the same products over other letters. So the
three ops here are each other's gradients. With groups, the channels are split, and each part has kernels of its own.
"""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, op
from tfmini.graph.shapes import Dim, Shape, compatible, differ, is_known, show
from tfmini.ops.sliding import LAYOUTS, Sizes, Window, batch_shape, per_axis, sliding
from tfmini.ops.windows import contract, in_small_batches

# The letters of the windows, the kernels and the result, for sequences and for images. g counts the groups.
LETTERS = {1: ("nrigc", "icgo", "nrgo"), 2: ("nrsijgc", "ijcgo", "nrsgo")}


def _grouped(x: Array, groups: int) -> Array:
    return np.reshape(x, (*x.shape[:-1], groups, x.shape[-1] // groups))


def _ungrouped(x: Array) -> Array:
    return np.reshape(x, (*x.shape[:-2], x.shape[-2] * x.shape[-1]))


@op(
    family="product",
    notation=r"#1 \ast #2",
    shape=lambda x, kernels, **attrs: _convolved(x, kernels, **attrs),
    gradient=[
        lambda grad, out, x, kernels, **attrs: transposed_convolution(grad, kernels, x, **attrs),
        lambda grad, out, x, kernels, **attrs: kernel_gradient(x, grad, kernels, **attrs),
    ],
)
def convolution(x: Array, kernels: Array, *, strides: Sizes, padding: Any, dilation: Sizes, groups: int) -> Array:
    """Each window of x times the kernels, summed over the window's cells and the channels."""
    windows = Window(kernels.shape[:-2], strides, padding, dilation).cut(x)
    of_x, of_kernels, of_y = LETTERS[len(strides)]
    return _ungrouped(contract(f"{of_x},{of_kernels}->{of_y}", _grouped(windows, groups), _grouped(kernels, groups)))


@op(
    family="product",
    notation=r"#1 \ast^T #2",
    shape=lambda y, kernels, *like, **attrs: like[0] if like else _spread(y, kernels, **attrs),
    shape_inputs=[2],
    gradient=[
        lambda grad, out, y, kernels, *_, output_padding, **attrs: convolution(grad, kernels, **attrs),
        lambda grad, out, y, kernels, *_, output_padding, **attrs: kernel_gradient(grad, y, kernels, **attrs),
        None,
    ],
)
@in_small_batches(1)
def transposed_convolution(
    y: Array,
    kernels: Array,
    *like: Array,
    strides: Sizes,
    padding: Any,
    dilation: Sizes,
    groups: int,
    output_padding: Sizes | None = None,
) -> Array:
    """Each value of y stamps the kernels on its window. Inputs of several sizes give one y, so `like` may say which."""
    window = Window(kernels.shape[:-2], strides, padding, dilation)
    of_x, of_kernels, of_y = LETTERS[len(strides)]
    stamps = _ungrouped(contract(f"{of_y},{of_kernels}->{of_x}", _grouped(y, groups), _grouped(kernels, groups)))
    return window.paste(stamps, like[0].shape[1:-1] if like else spread_lengths(y.shape[1:-1], window, output_padding))


@op(
    family="product",
    notation=r"#1 \star #2",
    shape=lambda x, y, like, **_: like,
    shape_inputs=[2],
    gradient=[
        lambda grad, out, x, y, like, **attrs: transposed_convolution(y, grad, x, **attrs),
        lambda grad, out, x, y, like, **attrs: convolution(x, grad, **attrs),
        None,
    ],
)
def kernel_gradient(
    x: Array, y: Array, like: Array, *, strides: Sizes, padding: Any, dilation: Sizes, groups: int
) -> Array:
    """Each window of x times its values of y, summed over the places and the batch. `like` is the kernels."""
    windows = Window(like.shape[:-2], strides, padding, dilation).cut(x)
    of_x, of_kernels, of_y = LETTERS[len(strides)]
    return _ungrouped(contract(f"{of_x},{of_y}->{of_kernels}", _grouped(windows, groups), _grouped(y, groups)))


def conv1d(
    sequences: Any,
    kernels: Any,
    strides: Any = 1,
    padding: Any = "valid",
    dilation: Any = 1,
    groups: int = 1,
    name: str | None = None,
) -> Node:
    """Slide kernels [width, in / groups, out] along sequences [n, steps, in], which gives [n, places, out].

    `strides`, `padding`, `dilation` and `groups` are as in `conv2d`. With padding="causal", no step of the result sees
    a later step of the input.
    """
    return convolution(sequences, kernels, **_settings(1, strides, padding, dilation, groups), name=name)


def conv2d(
    images: Any,
    kernels: Any,
    strides: Any = 1,
    padding: Any = "valid",
    dilation: Any = 1,
    groups: int = 1,
    name: str | None = None,
) -> Node:
    """Slide kernels [height, width, in / groups, out] over images [n, height, width, in]. They are not flipped.

    The result is [n, rows, columns, out], with a row and a column for each place at which the window stops.

    strides:  how far the window moves: one number, or one for each axis.
    padding:  the zeros around each image. "valid" is none, and "same" enough for ⌈length / stride⌉ places.
              Or give the cells: 1, (1, 2), or [[top, bottom], [left, right]].
    dilation: how far apart the window's cells lie.
    groups:   into how many parts the channels are split. Each part of the output sees one part of the input.
    """
    return convolution(images, kernels, **_settings(2, strides, padding, dilation, groups), name=name)


def conv2d_transpose(
    images: Any,
    kernels: Any,
    strides: Any = 1,
    padding: Any = "valid",
    dilation: Any = 1,
    groups: int = 1,
    output_padding: Any = None,
    name: str | None = None,
) -> Node:
    """The transpose of `conv2d`, for images [n, height, width, in] and kernels [height, width, out / groups, in].

    It makes images larger: with padding="same", by the factor `strides`. `dilation` and `groups` are as in `conv2d`.

    output_padding: rows and columns to add to the smallest result. With strides above 1, `conv2d` gives one size for
                    several, and this chooses among those.
    """
    extra = None if output_padding is None else per_axis("output_padding", output_padding, 2, least=0)
    settings = _settings(2, strides, padding, dilation, groups)
    if extra and any(cells >= stride for cells, stride in zip(extra, settings["strides"], strict=True)):
        raise ArgumentError(f"output_padding must be less than the strides {settings['strides']}, not {extra}")
    return transposed_convolution(images, kernels, **settings, output_padding=extra, name=name)


def _settings(rank: int, strides: Any, padding: Any, dilation: Any, groups: Any) -> dict[str, Any]:
    return sliding(rank, strides, padding, dilation) | {"groups": per_axis("groups", groups, 1)[0]}


# Shapes


def _convolved(x: Shape, kernels: Shape, groups: int, **slide: Any) -> Shape:
    rank = len(slide["strides"])
    n, *lengths, _ = batch_shape(x, rank)
    *size, per_group, filters = _kernel_shape(kernels, rank, groups)
    _check_channels(batch_shape(x, rank), _all_groups(per_group, groups), kernels)
    places = Window(tuple(size), **slide).places(lengths) if is_known(tuple(size)) else [None] * rank
    return n, *places, filters


def _spread(y: Shape, kernels: Shape, groups: int, output_padding: Sizes | None, **slide: Any) -> Shape:
    rank = len(slide["strides"])
    n, *places, _ = batch_shape(y, rank)
    *size, per_group, channels = _kernel_shape(kernels, rank, groups)
    _check_channels(batch_shape(y, rank), channels, kernels)
    if not is_known(tuple(size)):
        return n, *[None] * rank, _all_groups(per_group, groups)
    window = Window(tuple(size), **slide)
    lengths = spread_lengths(places, window, output_padding)
    if any(length is not None and length < 1 for length in lengths):
        raise ShapeError(f"nothing is left of {show(y)} once the padding {window.padding} is taken off")
    if not compatible(window.places(lengths), tuple(count if isinstance(count, int) else None for count in places)):
        raise ShapeError('with "same" and a kernel of even size, output_padding must be at least 1, or None')
    return n, *lengths, _all_groups(per_group, groups)


def spread_lengths(places: Any, window: Window, output_padding: Sizes | None) -> Any:
    """The lengths of a transposed convolution's result, by Keras's rules, and for given margins by PyTorch's."""
    lengths = []
    for axis, (count, span, stride) in enumerate(zip(places, window.spans, window.strides, strict=True)):
        if not isinstance(window.padding, str):
            last = span - sum(window.padding[axis]) + (output_padding[axis] if output_padding else 0)
        elif output_padding is None:
            last = stride if window.padding == "same" else max(span, stride)
        else:
            last = (span % 2 if window.padding == "same" else span) + output_padding[axis]
        lengths.append((count - 1) * stride + last if isinstance(count, int) else None)
    return tuple(lengths)


def _kernel_shape(kernels: Shape, rank: int, groups: int) -> tuple[Any, ...]:
    shape = (None,) * (rank + 2) if kernels is None else kernels
    if len(shape) != rank + 2 or 0 in shape:
        raise ShapeError(f"kernels are [{'height, ' * (rank - 1)}width, channels, filters], not {show(kernels)}")
    if isinstance(shape[-1], int) and shape[-1] % groups:
        raise ShapeError(f"the last axis of the kernels {show(kernels)} cannot be split into {groups} groups")
    return shape


def _all_groups(channels: Dim, groups: int) -> Dim:
    return channels * groups if isinstance(channels, int) else channels if groups == 1 else None


def _check_channels(x: tuple[Dim, ...], wanted: Dim, kernels: Shape) -> None:
    if differ(x[-1], wanted):
        cure = f"; it takes {LAYOUTS[len(x) - 2]}, so move the channels to the end" * (x[1] == wanted)
        raise ShapeError(f"{show(x)} has {x[-1]} channels, and the kernels {show(kernels)} take {wanted}{cure}")
