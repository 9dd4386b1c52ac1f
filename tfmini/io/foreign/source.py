"""What all readers need of another library's model: to know its classes, to run it, and to leave it as it was."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import UnsupportedError


class SourceValues(NamedTuple):
    """What the source computed from some rows. Each array has a row for each of them."""

    rows: Array  # as it took them, in its own dtype
    dense_inputs: list[Array]  # what went into each dense layer
    outputs: Array
    labels: Array | None = None
    eps: float = 0.0  # the precision of its floats, if that is less than float32's


Run = Callable[[Array], SourceValues]
HALF_PRECISION = {"float16": 2**-10, "bfloat16": 2**-7}  # their eps


def in_shape(rows: Array, shape: Sequence[Any]) -> Array:
    """Flat rows as observations of this shape. Its first open size takes what is left, and the others are 1."""
    return rows.reshape(len(rows), *(size or (1 if None in shape[:at] else -1) for at, size in enumerate(shape)))


def refusal(part: str, reason: str = "it is not a dense layer, an activation or a scaler") -> UnsupportedError:
    """The error for a part of another library's model."""
    return UnsupportedError(f"tfmini cannot represent {part}: {reason}")


def library_class(item: Any, package: str, *methods: str) -> str | None:
    """The name of the library's class that `item` behaves as; None if a user's subclass replaces one of `methods`."""
    for kind in type(item).__mro__:
        if kind.__module__.partition(".")[0] == package:
            return kind.__name__
        if any(method in vars(kind) for method in methods):
            break
    return None


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """Put back the global generators of Python and NumPy."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def keeping_attributes(objects: Iterable[Any]) -> Iterator[None]:
    """Put back the attributes of these objects, and the items of those that are lists or dicts.

    Running a model changes more than it seems to: `self.calls += 1` and `self.seen.append(x)` are common in a forward.
    """
    containers = [each for one in objects for each in (vars(one), *vars(one).values()) if isinstance(each, list | dict)]
    saved = [[*each.items()] if isinstance(each, dict) else [*each] for each in containers]
    try:
        yield
    finally:
        for container, items in zip(containers, saved, strict=True):
            if isinstance(container, list):
                if [*map(id, container)] != [*map(id, items)]:
                    container[:] = items
            elif [(key, id(value)) for key, value in container.items()] != [(key, id(value)) for key, value in items]:
                container.clear()
                container.update(items)
