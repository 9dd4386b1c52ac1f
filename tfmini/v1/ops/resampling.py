"""Resizing pictures. Along each axis, the new rows are weighted sums of the old ones."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import Node, op
from tfmini.graph.dtypes import INDEX, float32, int32
from tfmini.graph.shapes import same
from tfmini.ops.shaping import length, sized
from tfmini.v1.framework.layer import outline
from tfmini.v1.framework.wrapping import cast_to, sizes_of


class ResizeMethod:
    """How the new pixels follow from the old ones."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


@op(takes=INDEX, returns=float32, family="constant", shape=lambda *_, **__: (None, None))
def _resampling(old: Array, new: Array, *, method: int, align_corners: bool, half_pixel: bool) -> Array:
    """[new, old]: how much each old row of a picture counts in each new one. Beyond an edge, its row repeats."""
    old, new = old.item(), new.item()
    scale = np.float32(old - 1) / (new - 1) if align_corners and new > 1 else np.float32(old) / new
    centre = np.float32(0.5 * half_pixel)
    places = (np.arange(new, dtype=float32)[:, None] + centre) * scale
    reach = int(scale) + 3
    rows = np.floor(places) + np.arange(-1, reach)
    gaps = np.abs(places - centre - rows)
    if method == ResizeMethod.NEAREST_NEIGHBOR:
        weights = rows == np.floor(places + 0.5 * align_corners)
    elif method == ResizeMethod.AREA:
        weights = np.maximum(np.minimum(rows + 1, places + scale) - np.maximum(rows, places), 0) / scale
    elif method == ResizeMethod.BICUBIC:  # Keys's, with a = −0.75, from a table of 1024 steps
        gaps = np.rint(gaps * 1024) / 1024
        far = ((-0.75 * gaps + 3.75) * gaps - 6) * gaps + 3
        weights = np.where(gaps <= 1, (1.25 * gaps - 2.25) * gaps**2 + 1, far * (gaps < 2))
    else:
        weights = np.maximum(1 - gaps, 0)
    matrix = np.zeros((new, old), float32)
    np.add.at(matrix, (np.arange(new)[:, None], np.clip(rows, 0, old - 1).astype(int)), weights)
    return matrix


def resized(x: Node, size: Any, method: int, align_corners: bool, half_pixel: bool = False) -> Node:
    """The pictures at a new [height, width]."""
    sizes, y = sizes_of(size), x if method == ResizeMethod.NEAREST_NEIGHBOR else cast_to(x, float32)
    known: Any = same(sized(sizes)[1], (None, None))
    how: dict[str, Any] = {"method": method, "align_corners": bool(align_corners), "half_pixel": bool(half_pixel)}
    for axis in (-3, -2):
        matrix = _resampling(length(x, axis), known[axis + 3] or cast_to(sizes[axis + 3], int32), **how)
        matrix.shape = known[axis + 3], None
        if method == ResizeMethod.NEAREST_NEIGHBOR:
            y = ops.gather(y, ops.argmax(matrix, 1), axis=axis)
        else:
            order = list(range(len(x.shape or ())))
            order.insert(len(order) + axis, order.pop())
            y = ops.transpose(ops.tensordot(y, matrix, [[axis], [1]]), order)
    outline("Resize", x, y)
    return y
