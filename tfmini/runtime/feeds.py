"""Checking what is fed to a run."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfmini.errors import Error, ShapeError
from tfmini.graph import Node
from tfmini.graph.dtypes import to_array
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import compatible, show


def checked_feeds(nodes: Sequence[Node], values: Iterable[Any]) -> list[np.ndarray]:
    """Each value as an array of its node's dtype and shape."""
    arrays = []
    letters: dict[str, tuple[int, Node]] = {}
    for node, value in zip(nodes, values, strict=True):
        try:
            array = to_array(value, node.dtype)
            if not compatible(array.shape, node.shape):
                raise ShapeError(f"it has shape {show(array.shape)}{_advice(array, node)}")
            for dim, size in zip(node.shape or (), array.shape, strict=False):
                if isinstance(dim, str) and (first := letters.setdefault(dim, (size, node)))[0] != size:
                    raise ShapeError(f"it has shape {show(array.shape)}, but {dim} is {first[0]} in {first[1].name!r}")
        except Error as error:
            raise located(type(error)(f"{error}\n  made at {node.origin}"), f"the feed for {node}", caller()) from None
        arrays.append(array)
    return arrays


def _advice(array: np.ndarray, node: Node) -> str:
    """How a feed of the wrong shape could be made to fit, if that can be guessed."""
    wanted = node.shape or ()
    width = wanted[-1] if len(wanted) == 2 else None
    if compatible(array.shape[::-1], wanted):
        return "; its transpose would fit"
    if array.ndim == 1 and compatible((*array.shape, 1), wanted) and width == 1:
        return "; make it a column with np.reshape(value, [-1, 1])"
    if array.ndim == 1 and compatible((1, *array.shape), wanted):
        return "; for a single row, feed [value]"
    is_column = array.ndim > 0 and array.size > 0 and array.shape[1:] in ((), (1,))
    if is_column and isinstance(width, int) and np.isin(array, range(width)).all():
        return f"; if these are class numbers, make them one-hot with np.eye({width})[np.ravel(value)]"
    if array.shape[1:] == (1,) and len(wanted) == 1:
        return "; flatten it with np.ravel(value)"
    return ""
