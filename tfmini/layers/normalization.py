"""Keeping activations at a steady size, and averages that follow a value through training."""

from typing import Any

from tfmini.graph import Node
from tfmini.ops import assign_sub, maximum, reduce_sum, rsqrt, square


def standardize(x: Node, mean: Any, variance: Any, offset: Any, scale: Any, epsilon: Any) -> Node:
    """scale × (x − mean) / √(variance + epsilon) + offset. `scale` and `offset` may be None."""
    factor = rsqrt(variance + epsilon)
    result = (x - mean) * (factor if scale is None else factor * scale)
    return result if offset is None else result + offset


def unit_length(x: Node, axis: Any, epsilon: float) -> Node:
    """x / √max(Σx², epsilon), over `axis`."""
    return x * rsqrt(maximum(reduce_sum(square(x), axis, keepdims=True), epsilon))


def follow(average: Node, value: Node, decay: Any) -> Node:
    """The step average ← decay × average + (1 − decay) × value."""
    return assign_sub(average, (average - value) * (1 - decay))
