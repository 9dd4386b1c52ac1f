"""Evenly spaced numbers, and the identity matrix."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, as_node, is_node, op
from tfmini.graph.dtypes import NUMBER, float32, int32, to_array
from tfmini.graph.shapes import as_shape, broadcast, same
from tfmini.ops.arithmetic import add
from tfmini.ops.logic import cast, equal
from tfmini.ops.piecewise import maximum
from tfmini.ops.shaping import as_int
from tfmini.ops.sources import as_float, constant


@op(takes=NUMBER, family="shape", shape=lambda *ends: same(broadcast(*ends), ()) or (None,), onnx="Range")
def _range(start: Array, limit: Array, delta: Array) -> Array:
    if delta == 0:
        raise ArgumentError("a range cannot have a step of 0")
    return np.arange(start.item(), limit.item(), delta.item())


def _check_single_numbers(function: str, *ends: Any) -> None:
    for end in ends:
        value = as_node(end) if is_node(end) else to_array(end)
        if value.shape or value.dtype.kind not in "fiu":
            raise ArgumentError(f"{function} takes single numbers, not {end!r:.60}")


def range(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = None) -> Node:
    """A vector of the numbers from `start` up to, but without, `limit`, in steps of `delta`.

    `range(n)` is 0 to n − 1. Each of the three may be a node. The `dtype` is by default int32, or float32 for floats.
    """
    ends = (0, start, delta) if limit is None else (start, limit, delta)
    if any(map(is_node, ends)):
        return _range(*ends, name=name) if dtype is None else cast(_range(*ends), dtype, name)
    _check_single_numbers("range", *ends)
    values = _range.forward(*map(np.asarray, ends))
    return constant(values, (float32 if values.dtype.kind == "f" else int32) if dtype is None else dtype, name)


def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Node:
    """A vector of `num` evenly spaced floats from `start` to `stop`, both included. Each may be a node."""
    if not is_node(num) and as_int(num, "num") < 1:
        raise ArgumentError(f"linspace needs at least one number, not {num}")
    _check_single_numbers("linspace", start, stop)
    if not any(map(is_node, (start, stop, num))):
        return constant(np.linspace(start, stop, num), np.result_type(start, stop, float32), name)
    dtype = next((as_float(end).dtype for end in (start, stop) if is_node(end)), float32)
    fraction = cast(range(num), dtype) / cast(maximum(num - 1, 1), dtype)
    return add((1 - fraction) * start, fraction * stop, name=name)


def eye(num_rows: Any, num_columns: Any = None, dtype: Any = float32, name: str | None = None) -> Node:
    """The identity matrix of this `dtype`, [num_rows, num_columns]. By default it is square."""
    num_columns = num_rows if num_columns is None else num_columns
    if is_node(num_rows) or is_node(num_columns):
        return cast(equal(range(num_rows)[:, None], range(num_columns)[None]), dtype, name)
    sizes: Any = as_shape([num_rows, num_columns])
    return constant(np.eye(sizes[0], sizes[1]), dtype, name)
