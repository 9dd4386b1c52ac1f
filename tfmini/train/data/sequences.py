"""Sequences of unequal lengths, which are padded at their ends to make one array."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DataError
from tfmini.graph.shapes import show


def unpacked(data: Any) -> Any:
    """A series or an array that holds a whole observation in each place, as a list. Other data stays as it is."""
    is_packed = getattr(data, "ndim", None) == 1 and getattr(data, "dtype", None) == np.dtype(object)
    return data.tolist() if is_packed else data


def lengths_of(data: Any) -> Array | None:
    """The length of each sequence, if `data` is a list of sequences."""
    if not isinstance(data, list | tuple) or not data:
        return None
    if not all(isinstance(row, Sized) and not isinstance(row, str | Mapping) for row in data):
        return None
    return np.array([len(row) if getattr(row, "ndim", 1) else 1 for row in data])


def unequal_lengths(data: Any) -> Array | None:
    lengths = lengths_of(data)
    return None if lengths is None or (lengths == lengths[0]).all() else lengths


def real_steps(lengths: Array, steps: int) -> Array:
    """[n × steps], true where a step is no padding."""
    return np.arange(steps) < lengths[:, None]


def padded(sequences: Any, lengths: Array, title: str, steps: int = 0, value: Any = 0) -> Array:
    """The sequences as one array, of at least so many steps."""
    arrays = {}
    for row in np.flatnonzero(lengths):
        try:
            arrays[row] = np.asarray(sequences[row])
        except ValueError:
            raise DataError(f"the steps in row {row} of {title} differ in their number of values") from None
        first = next(iter(arrays))
        if arrays[row].shape[1:] != arrays[first].shape[1:]:
            raise DataError(
                f"the rows of {title} may differ only in length, but row {first} has the shape "
                f"{show(arrays[first].shape)} and row {row} has {show(arrays[row].shape)}"
            )
    joined = np.concatenate([*arrays.values()] or [np.empty(0)])
    if joined.dtype.kind in "fiub" and not isinstance(value, str) and value != 0:
        needed = np.min_scalar_type(value)
        joined = joined.astype(np.result_type(joined, np.float32 if needed == np.float16 else needed), copy=False)
    real = real_steps(lengths, max(steps, lengths.max()))
    result = np.full((*real.shape, *joined.shape[1:]), value, object if joined.dtype.kind in "US" else joined.dtype)
    result[real] = joined
    return result
