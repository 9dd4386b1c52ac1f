"""Evenly spaced numbers, and the identity matrix."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.graph import Node, is_node, op
from tfmini.graph.dtypes import NUMBER, float32, int32
from tfmini.graph.shapes import as_shape, broadcast, same
from tfmini.ops.arithmetic import add
from tfmini.ops.logic import cast, equal
from tfmini.ops.piecewise import maximum
from tfmini.ops.shaping import whole_number
from tfmini.ops.sources import constant, convert


@op(takes=NUMBER, family="shape", shape=lambda *ends: same(broadcast(*ends), ()) or (None,), onnx="Range")
def _range(start: Array, limit: Array, delta: Array) -> Array:
    if delta == 0:
        raise ArgumentError("a range cannot have a step of 0")
    return np.arange(start.item(), limit.item(), delta.item())


def range(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = None) -> Node:
    """The numbers from `start` up to, but without, `limit`, in steps of `delta`. `range(n)` is 0 to n − 1."""
    ends = (0, start, delta) if limit is None else (start, limit, delta)
    if any(map(is_node, ends)):
        numbers = _range(*ends, name=name)
        return numbers if dtype is None else cast(numbers, dtype)
    values = _range.forward(*map(np.asarray, ends))
    return constant(values, (float32 if values.dtype.kind == "f" else int32) if dtype is None else dtype, name)


def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Node:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    if not is_node(num) and whole_number(num, "num") < 1:
        raise ArgumentError(f"linspace needs at least one number, not {num}")
    if not any(map(is_node, (start, stop, num))):
        return constant(np.linspace(start, stop, num), np.result_type(start, stop, float32), name)
    dtype = next((convert(end).dtype for end in (start, stop) if is_node(end)), float32)
    fraction = cast(range(num), dtype) / cast(maximum(num - 1, 1), dtype)
    return add((1 - fraction) * start, fraction * stop, name=name)


def eye(num_rows: Any, num_columns: Any = None, dtype: Any = float32, name: str | None = None) -> Node:
    """The identity matrix."""
    num_columns = num_rows if num_columns is None else num_columns
    if is_node(num_rows) or is_node(num_columns):
        return cast(equal(range(num_rows)[:, None], range(num_columns)[None]), dtype, name)
    sizes: Any = as_shape([num_rows, num_columns])
    return constant(np.eye(sizes[0], sizes[1]), dtype, name)
