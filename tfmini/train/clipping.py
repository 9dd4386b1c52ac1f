"""Shrinking gradients that are too long, without turning them."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.graph.dtypes import float64
from tfmini.ops import add, cast, maximum, reduce_sum, sqrt, square
from tfmini.ops.sources import convert


def clip_by_global_norm(values: Iterable[Any], clip_norm: Any) -> tuple[list[Any], Node]:
    """The values, all shrunk by one factor so that their joint length is at most `clip_norm`, and that length before.

    A None among them stays None.
    """
    nodes = [None if value is None else convert(value) for value in values]
    present = [node for node in nodes if node is not None]
    if not present:
        raise ArgumentError("clip_by_global_norm needs at least one value that is not None")
    # In float64, since the gradients that need clipping most are those whose squares overflow.
    norm = sqrt(reduce(add, [reduce_sum(square(cast(node, float64))) for node in present]))
    limit = cast(clip_norm, float64)
    factor = limit / maximum(norm, limit)
    return [None if node is None else node * cast(factor, node.dtype) for node in nodes], cast(norm, present[0].dtype)
