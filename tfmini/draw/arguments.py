"""The arguments that pictures share, read and checked in one place so that they mean the same in each."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from tfmini.arguments import whole_number
from tfmini.errors import ArgumentError
from tfmini.graph import is_node
from tfmini.layers.layer import Layer
from tfmini.layers.model import chained
from tfmini.runtime import Session

NOTATIONS = ("round", "square", "ng")


def read_model(
    model: Any, session: Session | None, inputs: Any, feed_dict: Mapping[Any, Any] | None
) -> tuple[Any, Any, Mapping[Any, Any] | None]:
    """`model`, `inputs` and `feed_dict` in their plain forms.

    A node's name or a list of layers becomes a node, and `inputs` that are a dict by nodes join the feeds.
    """
    if not isinstance(session, Session | None):
        raise ArgumentError(f"expected a Session, not {session!r:.60}; values go in inputs= or feed_dict=")
    if not isinstance(feed_dict, Mapping | None):
        raise ArgumentError(f"feed_dict maps nodes to values, but it is {feed_dict!r:.60}; one input goes in inputs=")
    if model is None:
        raise ArgumentError("cannot draw None; give a node, a Network or another model")
    if isinstance(model, str) and session is not None:
        model = session.resolve(model)
    elif isinstance(model, list | tuple) and any(isinstance(one, Layer) for one in model):
        _, model = chained(model)
    if isinstance(inputs, Mapping) and any(map(is_node, inputs)):
        inputs, feed_dict = None, {**(feed_dict or {}), **inputs}
    return model, inputs, feed_dict


def each_target(target: object) -> list[object]:
    """One target of a mark, or all those in a list. An edge (from, to) is one, and so is a cell (grid, row, column)."""
    found: list[object] = []
    waiting = [target]
    while waiting:
        match one := waiting.pop():
            case tuple([_, _]) | tuple([str(), Integral(), Integral()]) | str():
                found.append(one)
            case np.generic() | np.ndarray():
                waiting.append(one.tolist())
            case set():
                waiting += sorted(one, key=str, reverse=True)
            case Iterable() if not is_node(one):
                waiting += reversed(list(one))
            case _:
                found.append(one)
    if not found:
        raise ArgumentError("there is nothing to mark in an empty list")
    return found


def one_of(argument: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ArgumentError(f"{argument} takes {', '.join(repr(one) for one in choices if one)}, not {value!r:.60}")


def any_of(argument: str, given: Iterable[str], choices: Collection[str]) -> frozenset[str]:
    """One of the words, or a list of them."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for value in listed:
        one_of(argument, value, choices)
    return frozenset(map(str, listed))


def check_shapes(shapes: object) -> None:
    if shapes not in (False, True, None, "numbers", "letters"):
        raise ArgumentError(f'shapes must be "numbers", "letters", True or False, not {shapes!r}')


def checked_decimals(decimals: object, most: int = 8) -> int | None:
    """More than `most` count as `most`: the digits after those would be noise."""
    return None if decimals is None else min(most, whole_number("decimals", decimals, 0))


def index(name: str, value: Any, count: int) -> int:
    """A place among `count`, from 0; a negative one counts from the end."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not -count <= int(value) < count:
        raise ArgumentError(f"{name} must be a whole number from 0 to {count - 1}, not {value!r:.60}")
    return int(value) % count


def token_names(tokens: Any, queries: int, keys: int) -> tuple[list[str], list[str]]:
    """Names for the queries and the keys: from a sentence, a list, or a pair of those."""
    if tokens is None:
        return [], []
    if not np.iterable(tokens):
        raise ArgumentError(f"tokens is a list of names, or a sentence, not {tokens!r:.60}")
    tokens = tokens.split() if isinstance(tokens, str) else list(tokens)
    are_lists = all(np.iterable(one) and not isinstance(one, str) for one in tokens)
    pair = tokens if len(tokens) == 2 and (are_lists or (queries, keys) != (2, 2)) else [tokens, tokens]
    rows, columns = ([*map(str, one.split() if isinstance(one, str) else np.ravel(one))] for one in pair)
    if (len(rows), len(columns)) != (queries, keys):
        raise ArgumentError(
            f"there are {queries} queries and {keys} keys, but tokens names {len(rows)} and {len(columns)}; "
            "give a list, or a pair of lists"
        )
    return rows, columns
