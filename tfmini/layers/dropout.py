"""Dropout: leaving out units at random, so that none can rely on another."""

from typing import Any

from tfmini.arguments import as_scalar, number
from tfmini.graph import Node, building, is_node, name_scope
from tfmini.ops import cast, multiply, random_uniform
from tfmini.ops.shaping import shape_of
from tfmini.ops.sources import convert


def dropout(x: Any, rate: float | Node, training: Any = True, seed: int | None = None, name: str = "dropout") -> Node:
    """x with each element set to 0 with probability `rate`, and the rest scaled by 1 / (1 − rate) to keep the mean.

    Each run draws anew. Where `training`, a bool or a boolean node, is false, x passes unchanged.
    """
    x = convert(x)
    chance: Any = rate if is_node(rate) else number("the dropout rate", rate, below=1)
    if not is_node(training) and not training:
        return x
    with building(graph=x.graph), name_scope(name):
        chance = as_scalar(chance, x.dtype)
        if is_node(training):
            chance = chance * cast(training, x.dtype)
        kept = random_uniform(shape_of(x), dtype=x.dtype, seed=seed) >= chance
        return multiply(x, cast(kept, x.dtype) / (1 - chance), name="dropout")
