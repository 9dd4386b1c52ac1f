"""Random numbers, as a pure function of a key.

Each random node has a stream: a hidden variable that moves on once in every run that uses it. So random state is
saved, restored and rolled back like any other variable, and every way of running a graph draws the same numbers.
"""

import math
import operator
import os
import zlib
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Graph, Node, building, get_default_graph, op
from tfmini.graph.dtypes import INDEX, as_dtype, float32, uint64
from tfmini.graph.op import constant_node
from tfmini.graph.shapes import as_shape
from tfmini.ops.shaping import sized
from tfmini.ops.sources import variable_node

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@op(family="plumbing")
def _stream() -> Array:
    raise AssertionError("a stream has no value but the one in a session")


@op(family="plumbing", returns=uint64, shape=lambda: ())
def _entropy() -> Array:
    return np.frombuffer(os.urandom(8), uint64)[0]


@op(family="plumbing", takes=INDEX, returns=uint64, writes=True)
def _next_key(stream: Array) -> Array:
    return stream * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's congruence


def _new_key(graph: Graph, seed: int | None) -> Node:
    graph.random_op_count += 1
    with building(graph=graph, listed=False, controls=(), guard=None):
        if seed is None and graph.seed is None:
            start = _entropy()
        else:
            own = ("op", graph.random_op_count) if seed is None else ("seed", operator.index(seed))
            words = repr((None if graph.seed is None else operator.index(graph.seed), own)).encode()
            start = constant_node(graph, np.uint64(zlib.crc32(words) << 32 | zlib.crc32(words[::-1])))
        return _next_key(variable_node(_stream, start, None, trainable=False))


def _unit(key: Array, shape: Any, dtype: np.dtype, draw: int = 0) -> Array:
    """Numbers spread evenly over [0, 1), from SplitMix64. Each `draw` of one key gives new ones."""
    size, digits = math.prod(shape), np.finfo(dtype).nmant + 1
    bits = np.arange(draw * size, (draw + 1) * size, dtype=uint64).reshape(shape) * _GOLDEN + key
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return (bits >> (64 - digits)).astype(dtype) * 2.0**-digits


def _normal(key: Array, shape: Any, dtype: np.dtype, draw: int = 0) -> Array:
    """Box and Muller's transform."""
    radius = np.sqrt(-2 * np.log(1 - _unit(key, shape, dtype, 2 * draw)))
    return radius * np.cos(2 * math.pi * _unit(key, shape, dtype, 2 * draw + 1))


random = {"takes": INDEX, "family": "random", "returns": lambda _, dtype, **__: dtype}


@op(**random, shape=lambda *_, shape, **__: as_shape(shape))
def _random_uniform(key: Array, *sizes: Array, shape: Any, dtype: np.dtype, minval: float, maxval: float) -> Array:
    shape = sizes[0].tolist() if sizes else shape
    if dtype.kind != "f":
        return np.floor(_unit(key, shape, np.dtype("float64")) * (maxval - minval)).astype(dtype) + minval
    unit = _unit(key, shape, dtype)
    return unit if (minval, maxval) == (0, 1) else minval + (maxval - minval) * unit


@op(**random, shape=lambda *_, shape, **__: as_shape(shape))
def _random_normal(key: Array, *sizes: Array, shape: Any, dtype: np.dtype, mean: float, stddev: float) -> Array:
    return mean + stddev * _normal(key, sizes[0].tolist() if sizes else shape, dtype)


@op(**random, shape=lambda *_, shape, **__: as_shape(shape))
def _truncated_normal(key: Array, *sizes: Array, shape: Any, dtype: np.dtype, mean: float, stddev: float) -> Array:
    shape = sizes[0].tolist() if sizes else shape
    numbers, draw = _normal(key, shape, dtype), 0
    while np.any(far := np.abs(numbers) > 2):
        draw += 1
        numbers = np.where(far, _normal(key, shape, dtype, draw), numbers)
    return mean + stddev * numbers


def _draw(kind: Any, shape: Any, dtype: Any, seed: int | None, name: str | None, **attrs: Any) -> Node:
    sizes, known = sized(shape)
    key = _new_key(sizes[0].graph if sizes else get_default_graph(), seed)
    numbers = {key: np.asarray(value).item() for key, value in attrs.items()}
    return kind(key, *sizes, shape=known, dtype=as_dtype(dtype), name=name, **numbers)


def random_uniform(
    shape: Any,
    minval: float = 0,
    maxval: float = 1,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Node:
    """New numbers in each run, spread evenly from `minval` up to, but without, `maxval`."""
    return _draw(_random_uniform, shape, dtype, seed, name, minval=minval, maxval=maxval)


def random_normal(
    shape: Any,
    mean: float = 0,
    stddev: float = 1,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Node:
    """New normally distributed numbers in each run."""
    return _draw(_random_normal, shape, dtype, seed, name, mean=mean, stddev=stddev)


def truncated_normal(
    shape: Any,
    mean: float = 0,
    stddev: float = 1,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Node:
    """As `random_normal`, but a number more than two deviations from the mean is drawn again."""
    return _draw(_truncated_normal, shape, dtype, seed, name, mean=mean, stddev=stddev)


def set_random_seed(seed: int | None) -> None:
    """Make the random ops that are added to the default graph from now on repeat in every session."""
    get_default_graph().seed = seed
