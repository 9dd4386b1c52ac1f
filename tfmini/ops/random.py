"""Random numbers, as a pure function of a key.

Each random node has a stream: a hidden variable that moves on once in every run that uses it. So random state is
saved, restored and rolled back like any other variable, and every way of running a graph draws the same numbers.
"""

import math
import os
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DTypeError, NonFiniteError, ShapeError
from tfmini.graph import Graph, Node, Op, building, get_default_graph, op
from tfmini.graph.dtypes import FLOAT, INDEX, OTHER, as_dtype, float32, float64, int64, to_array, uint64
from tfmini.graph.operands import constant_node, holds_nodes
from tfmini.graph.shapes import Shape, as_shape, show
from tfmini.ops.arithmetic import add
from tfmini.ops.indexing import gather
from tfmini.ops.logic import cast
from tfmini.ops.shaping import as_int, sized
from tfmini.ops.sources import convert, variable_node

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 2**16  # numbers made at a time, so that the steps of making them stay in the processor's cache


@op(family="plumbing", hidden=True)
def _stream() -> Array:
    raise AssertionError("a stream has no value but the one in a session")


@op(family="plumbing", returns=uint64, shape=lambda: (), hidden=True, pure=False)
def _entropy() -> Array:
    return np.frombuffer(os.urandom(8), uint64)[0]


@op(family="plumbing", takes=INDEX, returns=uint64, writes=True, hidden=True)
def _next_key(stream: Array) -> Array:
    return stream * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's congruence


def _new_key(graph: Graph, seed: int | None) -> Node:
    graph.random_op_count += 1
    with building(graph=graph, listed=False, controls=(), guard=None):
        if seed is None and graph.seed is None:
            start = _entropy()
        else:
            own = ("op", graph.random_op_count) if seed is None else ("seed", as_int(seed, "a seed"))
            words = repr((None if graph.seed is None else as_int(graph.seed, "a seed"), own)).encode()
            start = constant_node(graph, np.uint64(zlib.crc32(words) << 32 | zlib.crc32(words[::-1])))
        return _next_key(variable_node(_stream, start, None, trainable=False))


def new_keys(nodes: Iterable[Node], graph: Graph) -> dict[Node, Node]:
    """For each key among `nodes`, one that follows from the seed of `graph`, for a copy that is made there."""
    return {node: _new_key(graph, None) for node in nodes if node.op is _next_key}


def _unit(key: Array, shape: Any, dtype: np.dtype, draw: int = 0) -> Array:
    """Numbers spread evenly over [0, 1), from SplitMix64. Each `draw` of one key gives new ones."""
    first, end = draw * math.prod(shape), (draw + 1) * math.prod(shape)
    if end - first <= _BLOCK:
        return _mixed(key, np.arange(first, end, dtype=uint64).reshape(shape), dtype)
    counters = (np.arange(start, min(start + _BLOCK, end), dtype=uint64) for start in range(first, end, _BLOCK))
    return np.concatenate([_mixed(key, block, dtype) for block in counters]).reshape(shape)


def _mixed(key: Array, counters: Array, dtype: np.dtype) -> Array:
    bits, digits = counters * _GOLDEN + key, np.finfo(dtype).nmant + 1
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return (bits >> (64 - digits)).astype(dtype) * 2.0**-digits


def _normal(key: Array, shape: Any, dtype: np.dtype) -> Array:
    return _box_muller(_unit(key, shape, dtype, 0), _unit(key, shape, dtype, 1))


def _box_muller(first: Array, second: Array) -> Array:
    """A normal number from two uniform ones."""
    return np.sqrt(-2 * np.log(1 - first)) * np.cos(2 * math.pi * second)


RANDOM: dict[str, Any] = {
    "takes": INDEX,
    "family": "random",
    "random": True,
    "shape_inputs": [1],
    "returns": lambda _, dtype, **__: dtype,
}


@op(**RANDOM, shape=lambda *_, shape, **__: as_shape(shape))
def _random_uniform(key: Array, *sizes: Array, shape: Any, dtype: np.dtype, minval: float, maxval: float) -> Array:
    shape = sizes[0].tolist() if sizes else shape
    if dtype.kind != "f":
        offsets = np.floor(_unit(key, shape, float64) * (maxval - minval))
        if maxval - minval > np.iinfo(dtype).max:  # the offsets do not fit in dtype, although the results do
            return offsets + minval
        return offsets.astype(dtype) + minval
    unit = _unit(key, shape, dtype)
    if (minval, maxval) == (0, 1):
        return unit
    numbers, inside = minval + (maxval - minval) * unit, np.nextafter(dtype.type(maxval), dtype.type(minval))
    return np.minimum(numbers, inside) if minval < maxval else numbers  # rounding must not reach maxval


@op(**RANDOM, shape=lambda *_, shape, **__: as_shape(shape))
def _random_normal(key: Array, *sizes: Array, shape: Any, dtype: np.dtype, mean: float, stddev: float) -> Array:
    return mean + stddev * _normal(key, sizes[0].tolist() if sizes else shape, dtype)


@op(**RANDOM, shape=lambda *_, shape, **__: as_shape(shape))
def _truncated_normal(key: Array, *sizes: Array, shape: Any, dtype: np.dtype, mean: float, stddev: float) -> Array:
    shape = sizes[0].tolist() if sizes else shape
    numbers, draw = np.ravel(_normal(key, shape, dtype)), 0
    while (far := np.flatnonzero(np.abs(numbers) > 2).astype(uint64)).size:
        draw += 2
        numbers[far] = _box_muller(*(_mixed(key, far + one * numbers.size, dtype) for one in (draw, draw + 1)))
    return mean + stddev * numbers.reshape(shape)


def _draw(kind: Op, shape: Any, dtype: Any, seed: int | None, name: str | None, **settings: Any) -> Node:
    sizes, known = sized(shape)
    key = _new_key(sizes[0].graph if sizes else get_default_graph(), seed)
    numbers = {
        setting: to_array(value, float64 if as_dtype(dtype).kind == "f" else int64).item()
        for setting, value in settings.items()
    }
    return kind(key, *sizes, shape=known, dtype=as_dtype(dtype), name=name, **numbers)


def _are_numbers(*settings: Any) -> bool:
    return not any(holds_nodes(setting) or np.ndim(setting) for setting in settings)


def _draw_normal(kind: Op, shape: Any, mean: Any, stddev: Any, dtype: Any, seed: int | None, name: str | None) -> Node:
    if as_dtype(dtype).kind != "f":
        raise DTypeError(f"{kind.name} gives floats, not {as_dtype(dtype)}")
    if _are_numbers(mean, stddev):
        return _draw(kind, shape, dtype, seed, name, mean=mean, stddev=stddev)
    return add(_draw(kind, shape, dtype, seed, None, mean=0, stddev=1) * stddev, mean, name=name)


def _check_integer_range(minval: Any, maxval: Any, dtype: np.dtype) -> None:
    if dtype.kind not in "iu":
        raise DTypeError(f"random_uniform gives floats or integers, not {dtype}; for booleans, compare with a chance")
    if minval >= maxval:
        raise ArgumentError(f"there is no integer from {minval} up to, but without, {maxval}")
    if minval < np.iinfo(dtype).min or maxval - 1 > np.iinfo(dtype).max:
        raise ArgumentError(f"the integers from {minval} up to {maxval} do not all fit in {dtype}")


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = 1,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Node:
    """New numbers in each run, spread evenly from `minval` up to, but without, `maxval`.

    shape: a list of sizes, which may be nodes.
    dtype: a dtype of floats or of integers.
    seed:  makes every session draw the same sequence, as a seed on the graph does.
    """
    if _are_numbers(minval, maxval):
        if as_dtype(dtype).kind != "f":
            _check_integer_range(minval, maxval, as_dtype(dtype))
        return _draw(_random_uniform, shape, dtype, seed, name, minval=minval, maxval=maxval)
    low, high = convert(minval, dtype), convert(maxval, dtype)
    if low.dtype.kind == "f":
        return add(random_uniform(shape, dtype=dtype, seed=seed) * (high - low), low, name=name)
    return add(cast(random_uniform(shape, dtype=float64, seed=seed) * cast(high - low, float64), dtype), low, name=name)


def random_normal(
    shape: Any,
    mean: Any = 0,
    stddev: Any = 1,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Node:
    """New normally distributed numbers in each run.

    shape:  a list of sizes, which may be nodes.
    mean:   the centre: a number, an array or a node.
    stddev: the standard deviation, likewise.
    dtype:  a dtype of floats.
    seed:   makes every session draw the same sequence, as a seed on the graph does.
    """
    return _draw_normal(_random_normal, shape, mean, stddev, dtype, seed, name)


def truncated_normal(
    shape: Any,
    mean: Any = 0,
    stddev: Any = 1,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Node:
    """New normally distributed numbers in each run. One more than two deviations from the mean is drawn again.

    shape:  a list of sizes, which may be nodes.
    mean:   the centre: a number, an array or a node.
    stddev: the standard deviation, likewise.
    dtype:  a dtype of floats.
    seed:   makes every session draw the same sequence, as a seed on the graph does.
    """
    return _draw_normal(_truncated_normal, shape, mean, stddev, dtype, seed, name)


def _samples_shape(key: Shape, logits: Shape, num_samples: int) -> Shape:
    if num_samples < 0 or (logits is not None and len(logits) != 2):
        raise ShapeError(f"cannot draw {num_samples} samples from {show(logits)}: logits are [rows, classes]")
    return None if logits is None else logits[0], num_samples


@op(takes=[INDEX, FLOAT], returns=int64, family="random", shape=_samples_shape, random=True)
def _multinomial(key: Array, logits: Array, *, num_samples: int) -> Array:
    edges = np.cumsum(np.exp(logits - np.max(logits, 1, keepdims=True)), 1, float64)
    if np.isnan(edges).any():
        raise NonFiniteError("a row of logits gives no probabilities: it has NaN, +inf or only -inf")
    darts = _unit(key, (len(logits), num_samples), float64) * edges[:, -1:]
    return np.reshape([np.searchsorted(*row, side="right") for row in zip(edges, darts, strict=True)], darts.shape)


def multinomial(logits: Any, num_samples: int, seed: int | None = None, name: str | None = None) -> Node:
    """Class numbers, drawn anew in each run: `logits` [n, classes] give [n, num_samples], as int64.

    num_samples: how many to draw for each row, with the probabilities softmax(row).
    seed:        makes every session draw the same sequence, as a seed on the graph does.
    """
    logits = convert(logits)
    return _multinomial(_new_key(logits.graph, seed), logits, num_samples=as_int(num_samples, "num_samples"), name=name)


@op(
    takes=[INDEX, OTHER],
    returns=int64,
    family="random",
    shape=lambda key, x: (x[0] if x else None,),
    random=True,
    shape_inputs=[1],
)
def _permutation(key: Array, x: Array) -> Array:
    return np.argsort(_unit(key, x.shape[:1], float64))


def random_shuffle(x: Any, seed: int | None = None, name: str | None = None) -> Node:
    """The rows of x in a new order in each run.

    seed: makes every session draw the same sequence, as a seed on the graph does.
    """
    x = convert(x)
    return gather(x, _permutation(_new_key(x.graph, seed), x), name=name)


def set_random_seed(seed: int | None) -> None:
    """Give the default graph this `seed`: the random ops added to it from now on repeat in every session."""
    get_default_graph().seed = seed
