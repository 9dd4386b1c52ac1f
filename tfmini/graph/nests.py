"""Nests: lists, tuples, namedtuples and dicts of values, to any depth."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError
from tfmini.graph.operands import is_node


def map_nest(function: Callable[..., Any], path: str, nest: Any, *others: Any) -> Any:
    """A nest like the first, of `function(path, leaf, *others' leaves)`. A path reads like state['h'][0]."""
    if isinstance(nest, Mapping):
        _check_match(path, nest, others, lambda other: isinstance(other, Mapping) and other.keys() == nest.keys())
        return {key: map_nest(function, f"{path}[{key!r}]", nest[key], *(one[key] for one in others)) for key in nest}
    if not isinstance(nest, list | tuple) or _is_numbers(nest):
        return function(path, nest, *others)
    _check_match(path, nest, others, lambda other: isinstance(other, list | tuple) and len(other) == len(nest))
    fields = getattr(nest, "_fields", None)
    paths = [f"{path}.{field}" for field in fields] if fields else [f"{path}[{at}]" for at in range(len(nest))]
    parts = [map_nest(function, *row) for row in zip(paths, nest, *others, strict=True)]
    return type(nest)(*parts) if fields else type(nest)(parts)


def leaves(nest: Any) -> list[Any]:
    found: list[Any] = []
    map_nest(lambda _, leaf: found.append(leaf), "", nest)
    return found


def _is_numbers(value: Any) -> bool:
    """A list of plain numbers, or of such lists, is one array. A tuple is always a nest."""
    plain = int | float | str | bytes | np.generic
    return isinstance(value, list) and all(isinstance(item, plain) or _is_numbers(item) for item in value)


def _check_match(path: str, nest: Any, others: tuple[Any, ...], matches: Callable[[Any], bool]) -> None:
    for other in others:
        if not matches(other):
            raise ArgumentError(f"{path} is {describe(nest)}, but the step gives {describe(other)} for it")


def describe(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys {list(value)}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    return "one node" if is_node(value) else f"{value!r:.40}"
