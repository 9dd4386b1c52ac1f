"""`tf.nest`: lists, tuples and dicts of tensors, to any depth. A dict's items come in the order of their keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping, ValuesView
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph.nests import describe
from tfmini.v1.framework.namespaces import namespace


def is_nested(structure: Any) -> bool:
    """Whether it is a list, a tuple or a dict."""
    return isinstance(structure, list | tuple | Mapping)


def map_structure(func: Callable[..., Any], first: Any, *others: Any) -> Any:
    """A nest like the first, of `func` of each of its leaves and of what stands in that place in the others."""
    if not is_nested(first):
        return func(first, *others)
    for other in others:
        if not is_nested(other) or set(_keys(other)) != set(_keys(first)):
            raise ArgumentError(f"expected {describe(first)}, but got {describe(other)}")
    parts = {key: map_structure(func, first[key], *(other[key] for other in others)) for key in _keys(first)}
    if isinstance(first, Mapping):
        return {key: parts[key] for key in first}
    return getattr(type(first), "_make", type(first))(parts.values())


def _keys(structure: Any) -> Iterable[Any]:
    return sorted(structure) if isinstance(structure, Mapping) else range(len(structure))


def flatten(structure: Any) -> list[Any]:
    """The leaves of a nest."""
    return flatten_up_to(structure, structure)


def flatten_up_to(shallow_tree: Any, input_tree: Any) -> list[Any]:
    """What the second nest has in the place of each leaf of the first."""
    found: list[Any] = []
    map_structure(lambda _, leaf: found.append(leaf), shallow_tree, input_tree)
    return found


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any]) -> Any:
    """The opposite of `flatten`."""
    leaves = list(flat_sequence)[::-1]
    if len(leaves) != (count := len(flatten(structure))):
        raise ArgumentError(f"expected {count} tensors, but got {len(leaves)}")
    return map_structure(lambda _: leaves.pop(), structure)


def as_list(items: Any) -> list[Any]:
    """One thing or several, as a flat list. Unlike a nest, they may also come in a set, a view or an iterator."""
    if isinstance(items, dict):
        items = items.values()
    are_several = isinstance(items, list | tuple | set | ValuesView | Iterator)
    return [item for part in items for item in as_list(part)] if are_several else [items]


nest = namespace("tf.nest", flatten, is_nested, map_structure, pack_sequence_as, is_sequence=is_nested)
