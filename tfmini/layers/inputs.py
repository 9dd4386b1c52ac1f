"""Where data enters a network."""

from collections.abc import Iterable
from typing import Any

from tfmini.arguments import whole_number
from tfmini.graph import Node
from tfmini.graph.dtypes import float32
from tfmini.ops import placeholder


def Input(shape: Any, *, dtype: Any = float32, name: str = "Inputs") -> Node:
    """A placeholder for any number of observations, each of this `shape`: `L.Input([4])` is [n × 4]."""
    sizes = shape if isinstance(shape, Iterable) else [shape]
    dims = [size if size is None or isinstance(size, str) else whole_number("each size", size) for size in sizes]
    return placeholder(dtype, ["n", *dims], name)
