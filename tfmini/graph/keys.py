"""Index keys, as in `x[1:, rows]`: the fixed part is an attribute, and the nodes and arrays in it are inputs."""

import operator
from collections.abc import Iterable
from typing import Any

INPUT = "input"  # marks the place of an input in a pattern
Pattern = tuple[Any, ...]


def split(key: Any) -> tuple[Pattern, list[Any]]:
    inputs: list[Any] = []

    def fixed(part: Any) -> Any:
        if part is None or part is Ellipsis:
            return part
        try:
            return operator.index(part)
        except TypeError:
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
