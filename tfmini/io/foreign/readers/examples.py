"""Reading the `example=` that a user gives with a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError


def is_by_name(example: Any) -> bool:
    """Whether this is a dict of inputs. A DataFrame has keys too, but is one input."""
    return hasattr(example, "keys") and not hasattr(example, "columns")


def listed(example: Any, names: Sequence[str]) -> list[Any]:
    """An example as one item for each of these inputs."""
    if is_by_name(example):
        if set(example.keys()) != set(names):
            raise ArgumentError(f"example= has the keys {[*example.keys()]}, and the model the inputs {[*names]}")
        return [example[name] for name in names]
    items = [*example] if are_several(example) or (len(names) > 1 and isinstance(example, list | tuple)) else [example]
    if len(items) != len(names):
        raise ArgumentError(f"example= must have an array for each of the inputs {[*names]}, and has {len(items)}")
    return items


def are_several(example: Any) -> bool:
    """Whether this is a list of inputs, and not one input that is written as a list."""
    return isinstance(example, list | tuple) and any(getattr(one, "ndim", 0) for one in example)


def as_numbers(given: Any) -> Array:
    """One input of an example, which may be any library's tensor."""
    if hasattr(given, "detach"):
        given = (given.float() if "bfloat" in str(given.dtype) else given).detach().cpu()
    try:
        array = np.asarray(given)
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype.kind not in "fiub" or not array.size or not array.ndim:
        raise ArgumentError(f"example= takes a batch of inputs, such as np.zeros([1, 3, 32, 32]), not {given!r:.60}")
    return array
