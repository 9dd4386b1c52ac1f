"""Fetches nest: lists, tuples and dicts of nodes give lists, tuples and dicts of values."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any


def flatten(fetches: Any, leaves: list[Any]) -> Hashable:
    """Append the leaves of `fetches` to `leaves`, and return the outline that `rebuild` follows."""
    if isinstance(fetches, Mapping):
        return type(fetches), tuple(fetches), tuple([flatten(item, leaves) for item in fetches.values()])
    if isinstance(fetches, list | tuple):
        return type(fetches), None, tuple([flatten(item, leaves) for item in fetches])
    leaves.append(fetches)
    return None


def rebuilder(outline: Any) -> Callable[[list[Any]], Any]:
    """The function that puts a list of values into an outline."""
    if outline is None:
        return list.pop
    if outline[0] in (list, tuple) and not any(outline[2]):
        return outline[0]
    return lambda values: _rebuild(outline, iter(values))


def _rebuild(outline: Any, values: Iterator[Any]) -> Any:
    if outline is None:
        return next(values)
    kind, keys, parts = outline
    items = [_rebuild(part, values) for part in parts]
    if keys is not None:
        return dict(zip(keys, items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
