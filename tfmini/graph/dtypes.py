"""Dtypes, and turning what users hold into arrays without silent loss."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import DTypeError, ShapeError

float32, float64 = np.dtype("float32"), np.dtype("float64")
int32, int64, uint64 = np.dtype("int32"), np.dtype("int64"), np.dtype("uint64")
bool_, text = np.dtype("bool"), np.dtype("object")


class Kind(NamedTuple):
    """What an op takes as one input. The `shared` inputs of one node must all have the same dtype."""

    words: str
    codes: str
    shared: bool = True


FLOAT = Kind("floats", "f")
NUMBER = Kind("numbers", "fiu")
ANY = Kind("values", "fiubO")
CONDITION = Kind("booleans", "b", shared=False)
INDEX = Kind("integers", "iu", shared=False)
OTHER = Kind("values", "fiubO", shared=False)


class IdentityTest(int):
    """What `==` or `!=` gives for a node: false or true, in a form that `to_array` knows to be a mistake."""

    def __repr__(self) -> str:
        return repr(bool(self))


def kinds_for(takes: Kind | Sequence[Kind], count: int) -> Sequence[Kind]:
    """The kind of each of `count` inputs: the last that the op declares repeats."""
    return [takes] * count if isinstance(takes, Kind) else [*takes, *[takes[-1]] * count][:count]


def quotient_dtype(dtype: np.dtype) -> np.dtype:
    """Dividing integers gives floats that are wide enough to hold them."""
    return dtype if dtype.kind == "f" else float32 if dtype.itemsize < 4 else float64


def as_dtype(dtype: Any) -> np.dtype:
    """A NumPy dtype from any of its spellings. Python's `float` and `int` mean float32 and int32."""
    if dtype is float or dtype is int:
        return float32 if dtype is float else int32
    try:
        if dtype is not None and (result := np.dtype(dtype)).kind in ANY.codes:
            return _native(result)
    except (TypeError, ValueError):
        pass
    raise DTypeError(f"{dtype!r} is not a dtype that tfmini has; use one such as tf.float32, tf.int32 or tf.bool")


@cache  # NumPy is slow to work out a name
def _native(dtype: np.dtype) -> np.dtype:
    """The same dtype in this machine's byte order."""
    return np.dtype(dtype.name)


def to_array(value: Any, dtype: np.dtype | None = None) -> np.ndarray:
    """`value` as an array, which may share its memory. Arrays keep their dtype; Python's numbers take 32 bits."""
    if type(value) is float and dtype is not None and dtype.kind == "f":
        return np.array(value, dtype)
    if type(value) is IdentityTest:
        raise DTypeError("== and != ask whether two nodes are the same one; tf.equal and tf.not_equal compare values")
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value):
        raise DTypeError("some elements of this array are masked; say what they stand for, with array.filled(value)")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ShapeError("the rows of this value have different lengths") from None
    if dtype is not None and dtype.kind == "f" and array.dtype.kind in "fiub":
        return array if array.dtype == dtype else array.astype(dtype)
    if array.dtype.kind == "O" and all(isinstance(item, int | float | np.number | np.bool_) for item in array.flat):
        array = np.array(array.tolist())
    if dtype is None:
        dtype = _default_dtype(value, array)
    if array.dtype == dtype and dtype != text:
        return array
    if dtype == text and all(isinstance(item, str | bytes) for item in array.flat):
        return array.astype(text)
    if array.dtype.kind not in "fiub" or dtype == text:
        stranger = next((item for item in array.astype(object).flat if not isinstance(item, int | float)), value)
        raise DTypeError(f"expected {'text' if dtype == text else 'numbers'}, but found {stranger!r:.60}")
    if dtype.kind == "f":
        return array.astype(dtype)
    converted = _quietly_as(array, dtype) if array.dtype.kind == "f" else array.astype(dtype)
    if np.count_nonzero(lost := converted != array):
        raise DTypeError(f"{array[lost][0]} does not fit in {dtype}")
    return converted


@np.errstate(invalid="ignore")
def _quietly_as(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return array.astype(dtype)


def _default_dtype(value: Any, array: np.ndarray) -> np.dtype:
    if array.dtype.kind not in "fiub":
        return text if array.size and isinstance(array.flat[0], str | bytes) else float32
    while isinstance(value, list | tuple | range) and len(value):
        value = value[0]
    if hasattr(value, "__array__") or array.dtype.kind == "b":
        return _native(array.dtype)
    if array.dtype.kind == "f":
        return float32
    return int32 if np.abs(array).max(initial=0) < 2**31 else array.dtype
