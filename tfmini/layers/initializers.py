"""Where weights start: random, so that units differ, and scaled so that signals neither fade nor grow with depth.

An initialiser is a function of (shape, dtype) that gives a node.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, building
from tfmini.graph.dtypes import float32
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import show
from tfmini.ops import ones, random_normal, random_uniform, truncated_normal, zeros
from tfmini.ops.sources import convert
from tfmini.ops.spectra import random_orthogonal

_TRUNCATED_DEVIATION = 0.8796256610342398  # what is left of a deviation of 1 after cutting at ±2


def variance_scaling(
    shape: Sequence[int],
    dtype: Any = float32,
    *,
    scale: float = 1.0,
    mode: str = "fan_in",
    distribution: str = "truncated_normal",
    seed: int | None = None,
) -> Node:
    """Random weights of variance scale / fan, for a shape of [inputs × outputs].

    The fan counts the inputs ("fan_in"), the outputs ("fan_out") or their mean ("fan_avg").
    `distribution` is "truncated_normal", "normal" or "uniform".
    """
    *copies, inputs, outputs = shape if len(shape) > 1 else [math.prod(shape)] * 2
    fans = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}
    if mode not in fans:
        raise ArgumentError.unknown("mode", mode, fans)
    deviation = math.sqrt(scale / max(1, fans[mode] * math.prod(copies)))
    if distribution == "uniform":
        return random_uniform(shape, -math.sqrt(3) * deviation, math.sqrt(3) * deviation, dtype, seed)
    if distribution == "normal":
        return random_normal(shape, 0, deviation, dtype, seed)
    if distribution == "truncated_normal":
        return truncated_normal(shape, 0, deviation / _TRUNCATED_DEVIATION, dtype, seed)
    raise ArgumentError.unknown("distribution", distribution, ["truncated_normal", "normal", "uniform"])


def glorot_uniform(shape: Sequence[int], dtype: Any = float32, *, seed: int | None = None) -> Node:
    """Glorot's (or Xavier's) weights, of variance 2 / (inputs + outputs): for tanh, sigmoid and linear units."""
    return variance_scaling(shape, dtype, mode="fan_avg", distribution="uniform", seed=seed)


def he_normal(shape: Sequence[int], dtype: Any = float32, *, seed: int | None = None) -> Node:
    """He's weights, of variance 2 / inputs: for relu and its kin, which pass on only half of their input."""
    return variance_scaling(shape, dtype, scale=2.0, distribution="normal", seed=seed)


def orthogonal(shape: Sequence[int], dtype: Any = float32, *, seed: int | None = None) -> Node:
    """Random weights with orthonormal rows or columns, so that a state neither fades nor grows from step to step."""
    if len(shape) < 2:
        raise ShapeError(f"orthogonal weights are a matrix, not {show(tuple(shape))}")
    return random_orthogonal(list(shape), dtype, seed)


NAMED: dict[str, Callable[..., Node]] = {
    "zeros": zeros,
    "ones": ones,
    "glorot_uniform": glorot_uniform,
    "glorot_normal": partial(variance_scaling, mode="fan_avg"),
    "he_normal": he_normal,
    "he_uniform": partial(variance_scaling, scale=2.0, distribution="uniform"),
    "lecun_normal": variance_scaling,
    "lecun_uniform": partial(variance_scaling, distribution="uniform"),
    "orthogonal": orthogonal,
    "random_normal": partial(random_normal, stddev=0.05),
    "truncated_normal": partial(truncated_normal, stddev=0.05),
    "random_uniform": partial(random_uniform, minval=-0.05, maxval=0.05),
}
NAMED |= {"uniform": NAMED["random_uniform"], "normal": NAMED["random_normal"]}


def initializer_for(activation: Any) -> str:
    """The initialiser that suits an activation, given as an op or by name."""
    return (
        "he_normal"
        if getattr(activation, "name", activation) in ("relu", "leaky_relu", "relu6", "elu", "softplus", "gelu", "silu")
        else "glorot_uniform"
    )


def initial_value(start: Any, shape: tuple[int, ...], dtype: np.dtype) -> Node:
    """The node at which a variable starts, from an initialiser or a value. It stays out of pictures of the graph."""
    if isinstance(start, str):
        if start not in NAMED:
            raise ArgumentError.unknown("initialiser", start, [*NAMED, "or give an array, a number or a function"])
        start = NAMED[start]
    with building(listed=False, controls=(), guard=None):
        try:
            given = start(shape, dtype=dtype) if callable(start) else start
        except TypeError as error:
            raise ArgumentError(f"an initialiser is called as f(shape, dtype=dtype), which fails: {error}") from error
        value = convert(np.full(shape, given) if isinstance(given, int | float | np.number) else given, dtype)
    if value.shape != shape:
        turn = "; its transpose would fit" if value.shape == shape[::-1] else ""
        problem = ShapeError(f"it has shape {show(value.shape)}, where the layer needs {show(shape)}{turn}")
        raise located(problem, "an initial value", caller())
    return value
