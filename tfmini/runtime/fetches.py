"""Fetches nest: lists, tuples and dicts of nodes give lists, tuples and dicts of values."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache
from itertools import count
from operator import itemgetter
from typing import Any

from tfmini.graph.mistakes import GradientList

Rebuild = Callable[[list[Any]], Any]


def flatten(fetches: Any, leaves: list[Any]) -> Hashable:
    """Append the leaves of `fetches` to `leaves`, and return the outline that `rebuild` follows."""
    kind = _container(fetches.__class__)
    if kind is None:
        leaves.append(fetches)
        return None
    keys, items = (tuple(fetches), fetches.values()) if kind is dict else (None, fetches)
    parts = []
    for item in items:  # a comprehension would cost a call
        parts.append(flatten(item, leaves))
    return kind, keys, tuple(parts)


@cache
def _container(kind: type) -> type | None:
    if kind is GradientList:
        return list
    return dict if issubclass(kind, Mapping) else kind if issubclass(kind, list | tuple) else None


def rebuilder(outline: Any) -> Rebuild:
    """The function that puts a list of values into an outline."""
    if outline is not None and outline[0] in (list, tuple) and not any(outline[2]):
        return outline[0]
    return _rebuilder(outline, count())


def _rebuilder(outline: Any, places: Iterator[int]) -> Rebuild:
    if outline is None:
        return itemgetter(next(places))
    kind, keys, parts = outline
    makers = [_rebuilder(part, places) for part in parts]
    if keys is not None:
        named = list(zip(keys, makers, strict=True))
        return lambda values: {key: make(values) for key, make in named}
    container = getattr(kind, "_make", kind)  # a named tuple has its own
    return lambda values: container([make(values) for make in makers])
