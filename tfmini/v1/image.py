"""`tf.image`: decoding, resizing, and the changes by which courses make more training pictures of few.

A picture is [height, width, channels], and a batch of them has one more axis in front.
"""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError, ShapeError
from tfmini.extras import require
from tfmini.graph import Node, is_node
from tfmini.graph.dtypes import float32, int32
from tfmini.ops.shaping import length
from tfmini.v1.framework.dtypes import numpy_dtype
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.wrapping import Function, cast_to, fixed, node_of, sizes_of, tensor_op
from tfmini.v1.ops.checks import checked, ensure_shape
from tfmini.v1.ops.effects import call_python
from tfmini.v1.ops.random import random_crop as random_crop
from tfmini.v1.ops.resampling import ResizeMethod, resized


def _decode_image(contents: Any, channels: int | None = 0, *, dtype: Any = "uint8") -> Node:
    """The bytes of a picture's file, as a picture."""
    pillow = require("PIL.Image", "v1", "Decoding a picture")

    def decode(data: Array) -> list[Array]:
        picture = pillow.open(io.BytesIO(data.item()))
        mode = picture.mode if picture.mode in ("L", "LA", "RGBA") else "RGB"
        return [np.atleast_3d(picture.convert([mode, "L", "LA", "RGB", "RGBA"][channels or 0]))]

    return _converted(call_python(decode, [contents], [(np.dtype("uint8"), (None, None, channels or None))])[0], dtype)


def _pictures(images: Any, usual_rank: int = 3) -> Node:
    x = node_of(images)
    x = ensure_shape(x, shape=(None,) * usual_rank) if x.shape is None else x
    if len(x.shape or ()) not in (3, 4):
        raise ShapeError(f"expected [height, width, channels] or a batch of such pictures, not {x}")
    return x


def _converted(x: Node, dtype: Any, saturate: bool = True) -> Node:
    """Floats run from 0 to 1, and integers from 0 to their largest."""
    old, new = x.dtype, numpy_dtype(dtype)
    if old == new or old.kind == new.kind == "f":
        return cast_to(x, new)
    if new.kind == "f":
        return ops.cast(x, new) * (1 / np.iinfo(old).max)
    low, high = np.iinfo(new).min, np.iinfo(new).max
    if old.kind == "f":
        return ops.cast(ops.clip_by_value(x * (high + 0.5), low, high) if saturate else x * (high + 0.5), new)
    finer, coarser = sorted([np.iinfo(old).max + 1, high + 1], reverse=True)
    return ops.cast(x // (finer // coarser), new) if high < finer - 1 else ops.cast(x, new) * (finer // coarser)


@tensor_op("convert_image")
def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False) -> Node:
    """The picture in another dtype: floats run from 0 to 1, and uint8 from 0 to 255."""
    return _converted(node_of(image), dtype, saturate)


# Resizing


@tensor_op("resize")
def resize_images(
    images: Any, size: Any, method: int = 0, align_corners: bool = False, preserve_aspect_ratio: bool = False
) -> Node:
    """The pictures at a new [height, width], by one of `ResizeMethod`. Only the nearest neighbour keeps the dtype."""
    x = _pictures(images)
    if method not in range(4):
        raise ArgumentError(f"there is no method {method!r}; see tf.image.ResizeMethod")
    if preserve_aspect_ratio:
        old = cast_to([length(x, -3), length(x, -2)], float32)
        size = ops.cast(ops.round(ops.reduce_min(cast_to(size, float32) / old) * old), int32)
    is_unchanged = isinstance(sizes := sizes_of(size), list) and tuple(sizes) == (x.shape or ())[-3:-1]
    return x if is_unchanged else resized(x, sizes, method, align_corners)


def _resizing(kind: str, method: int) -> Function:
    def resize(
        images: Any, size: Any, align_corners: bool = False, name: Any = None, half_pixel_centers: bool = False
    ) -> Node:
        """`resize_images` by one method."""
        if half_pixel_centers:
            refuse_options(kind, half_pixel_centers=True if align_corners or method >= ResizeMethod.BICUBIC else None)
        return resized(_pictures(images, usual_rank=4), size, method, align_corners, half_pixel_centers)

    return tensor_op(kind)(resize)


_KINDS = ["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"]
resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area = map(_resizing, _KINDS, range(4))


# Cutting, padding and turning


def _window(x: Node, corner: Any, size: Any) -> Node:
    """So many rows and columns from a corner, which may lie outside the picture. There it is black."""
    for axis, start, count in zip((-3, -2), corner, size, strict=True):
        places, end = ops.range(count) + start, length(x, axis)
        is_inside = ops.reshape((places >= 0) & (places < end), [length(places, 0), 1, 1][:-axis])
        x = ops.where(is_inside, ops.gather(x, ops.clip_by_value(places, 0, end - 1), axis=axis), 0)
    return x


def _inside(x: Node, corner: Any, inner: Any, outer: Any) -> Node:
    fits = ops.minimum(corner, ops.subtract(outer, ops.add(corner, inner))) >= 0
    return checked(x, fits, message="the smaller of a picture and its bounding box must lie inside the larger")


@tensor_op("crop_to_bounding_box")
def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Any:
    """A part of the picture."""
    x, corner, size = _pictures(image), [offset_height, offset_width], [target_height, target_width]
    return _window(_inside(x, corner, size, ops.shape(x)[-3:-1]), corner, size)


@tensor_op("pad_to_bounding_box")
def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Any:
    """The picture on a larger, black ground."""
    x, corner, size = _pictures(image), [offset_height, offset_width], [target_height, target_width]
    return _window(_inside(x, corner, ops.shape(x)[-3:-1], size), [-offset_height, -offset_width], size)


@tensor_op("resize_image_with_crop_or_pad")
def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Node:
    """The middle of the picture, or the picture in the middle of a black ground."""
    x, size = _pictures(image), [target_height, target_width]
    spare = ops.shape(x)[-3:-1] - size
    return _window(x, ops.unstack(ops.maximum(spare // 2, 0) - ops.maximum(-spare // 2, 0)), size)


@tensor_op("central_crop")
def central_crop(image: Any, central_fraction: float) -> Node:
    """The middle of the picture, with about this share of its height and of its width."""
    x, share = _pictures(image), fixed(central_fraction, "fraction")
    if not 0 < share <= 1:
        raise ArgumentError(f"central_fraction must be above 0 and at most 1, not {share}")
    sizes = [length(x, -3), length(x, -2)]
    halves = [(ops.cast(n, "float64") if is_node(n) else n) * 0.5 for n in sizes]
    corner = [ops.cast(n - n * share, int32) if is_node(n) else int(n - n * share) for n in halves]
    return _window(x, corner, [size - 2 * start for size, start in zip(sizes, corner, strict=True)])


def _flips(kind: str, axis: int) -> tuple[Function, Function]:
    def flip(image: Any) -> Node:
        """The picture's mirror image."""
        return ops.reverse(_pictures(image), axis)

    def random_flip(image: Any, seed: int | None = None) -> Node:
        """Each picture, or with an even chance its mirror image."""
        x = _pictures(image)
        coins = ops.random_uniform([length(x, 0), 1, 1, 1] if len(x.shape or ()) == 4 else [], seed=seed)
        return ops.where(coins < 0.5, flip(x), x)

    return tensor_op(kind)(flip), tensor_op(f"random_{kind}")(random_flip)


flip_left_right, random_flip_left_right = _flips("flip_left_right", -2)
flip_up_down, random_flip_up_down = _flips("flip_up_down", -3)


@tensor_op("transpose")
def transpose_image(image: Any) -> Node:
    """The picture with its rows as columns."""
    return ops.transpose(x := _pictures(image), [1, 0, 2] if len(x.shape or ()) == 3 else [0, 2, 1, 3])


@tensor_op("rot90")
def rot90(image: Any, k: int = 1) -> Node:
    """The picture turned k quarters to the left."""
    x = _pictures(image)
    for _ in range(fixed(k, "number of turns") % 4):
        x = ops.reverse(transpose_image(x), -3)
    return x


# Colours


def _on_floats(change: Callable[[Node], Node], image: Any) -> Node:
    x = node_of(image)
    return _converted(change(_converted(x, x.dtype if x.dtype.kind == "f" else float32)), x.dtype)


@tensor_op("adjust_brightness")
def adjust_brightness(image: Any, delta: Any) -> Node:
    """The picture with `delta` added, on the scale from 0 to 1."""
    return _on_floats(lambda x: x + cast_to(delta, x.dtype), image)


@tensor_op("adjust_contrast")
def adjust_contrast(images: Any, contrast_factor: Any) -> Node:
    """Each channel of each picture, so many times as far from its mean."""
    return _on_floats(lambda x: (x - (mean := ops.reduce_mean(x, [-3, -2], True))) * contrast_factor + mean, images)


@tensor_op("random_brightness")
def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Node:
    """`adjust_brightness` by a random delta, of at most `max_delta` either way."""
    return adjust_brightness(image, ops.random_uniform([], -max_delta, max_delta, seed=seed))


@tensor_op("random_contrast")
def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Node:
    """`adjust_contrast` by a random factor from `lower` to `upper`."""
    return adjust_contrast(image, ops.random_uniform([], lower, upper, seed=seed))


@tensor_op("rgb_to_grayscale")
def rgb_to_grayscale(images: Any) -> Node:
    """One channel, of how bright each pixel looks."""
    return _on_floats(lambda x: ops.reduce_sum(x * [0.2989, 0.587, 0.114], -1, keepdims=True), images)


@tensor_op("grayscale_to_rgb")
def grayscale_to_rgb(images: Any) -> Node:
    """The one channel three times."""
    return ops.concat([ops.joining.with_length(node_of(images), 1, -1)] * 3, -1)


@tensor_op("per_image_standardization")
def per_image_standardization(image: Any) -> Node:
    """Each picture with a mean of 0 and a deviation of 1, unless it is nearly all one colour."""
    x = cast_to(_pictures(image), float32)
    mean, variance = ops.moments(x, [-3, -2, -1], True)
    return (x - mean) * ops.rsqrt(ops.maximum(variance, 1 / ops.cast(ops.reduce_prod(ops.shape(x)[-3:]), float32)))


decode_png = decode_image = tensor_op("DecodeImage", then="dtype")(_decode_image)
decode_jpeg = tensor_op(
    "DecodeJpeg", then="ratio fancy_upscaling try_recover_truncated acceptable_fraction dct_method"
)(_decode_image)
per_image_whitening = per_image_standardization  # its name before TensorFlow 0.12
resize, resize_with_crop_or_pad, transpose = resize_images, resize_image_with_crop_or_pad, transpose_image

__getattr__ = missing("tf.image")
