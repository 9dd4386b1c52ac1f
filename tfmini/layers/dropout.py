"""Dropout: leaving out units at random, so that none can rely on another."""

from typing import Any

from tfmini.arguments import as_scalar, number
from tfmini.errors import ArgumentError
from tfmini.graph import Node, is_node
from tfmini.layers.layer import Layer
from tfmini.ops import cast, multiply, random_uniform
from tfmini.ops.shaping import shape_of
from tfmini.ops.sources import convert


class Dropout(Layer):
    """In training, sets each value to 0 with probability `rate`, and scales the rest to keep the mean."""

    def __init__(self, rate: Any, *, seed: int | None = None, **common: Any) -> None:
        super().__init__(**common)
        self.rate, self.seed = rate if is_node(rate) else number("the dropout rate", rate, below=1), seed

    def call(self, x: Node, training: Any) -> Node:
        if not is_node(training) and not training:
            return x
        chance = as_scalar(self.rate, x.dtype)
        if is_node(training):
            chance = chance * cast(training, x.dtype)
        kept = random_uniform(shape_of(x), dtype=x.dtype, seed=self.seed) >= chance
        return multiply(x, cast(kept, x.dtype) / (1 - chance), name="dropout")

    def fix_settings(self, output: Node) -> None:
        if is_node(self.rate):
            raise ArgumentError(f"in a Network, the rate of {self.name!r} is a number, not {self.rate}")


def dropout(x: Any, rate: float | Node, training: Any = True, seed: int | None = None, name: str = "dropout") -> Node:
    """x with each element set to 0 with probability `rate`, and the rest scaled by 1 / (1 − rate) to keep the mean.

    Each run draws anew. Where `training`, a bool or a boolean node, is false, x passes unchanged.
    In a Network it is a `Dropout` layer, which works in `fit` alone.
    """
    layer, x = Dropout(rate, seed=seed, name=name), convert(x)
    return layer.add_to_graph((x,), {}, training) if is_node(training) or training else x
