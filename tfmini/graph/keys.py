"""Index keys, as in `x[1:, rows]`: the fixed part is an attribute, and the nodes and arrays in it are inputs."""

import operator
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from tfmini.errors import DTypeError

INPUT = "input"  # marks the place of an input in a pattern
Pattern = tuple[Any, ...]


def as_call(key: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """x[key] as a call: the name of the op, its inputs after x, and its attributes."""
    pattern, inputs = split(key)
    if pattern == (*[slice(None)] * (len(pattern) - 1), INPUT) and _is_mask(inputs[0]):
        return "boolean_mask", inputs, {"axis": len(pattern) - 1}
    if any(map(_is_mask, inputs)):
        raise DTypeError("only `:` may stand before a mask, and nothing after it; index in two steps: x[mask][:, 0]")
    return "slice", inputs, {"key": pattern}


def _is_mask(index: Any) -> bool:
    while isinstance(index, list) and index:
        index = index[0]
    dtype = getattr(getattr(index, "__node__", index), "dtype", None)
    return (dtype if isinstance(dtype, np.dtype) else np.asarray(index).dtype).kind == "b"


def split(key: Any) -> tuple[Pattern, list[Any]]:
    inputs: list[Any] = []

    def fixed(part: Any) -> Any:
        if part is None or part is Ellipsis:
            return part
        if not isinstance(part, bool):  # NumPy does not read x[True] as x[1]
            with suppress(TypeError):
                return operator.index(part)
        inputs.append(part)
        return INPUT

    return _each(key if isinstance(key, tuple) else (key,), fixed), inputs


def join(pattern: Pattern, inputs: Iterable[Any]) -> Pattern:
    remaining = iter(inputs)
    return _each(pattern, lambda part: next(remaining) if part == INPUT else part)


def _each(key: Pattern, change: Any) -> Pattern:
    return tuple(
        slice(change(part.start), change(part.stop), change(part.step)) if isinstance(part, slice) else change(part)
        for part in key
    )
