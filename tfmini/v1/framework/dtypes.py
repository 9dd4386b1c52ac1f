"""TensorFlow's dtypes, and its rules for turning Python values into arrays."""

import builtins
from typing import Any

import numpy as np

from tfmini.errors import DTypeError
from tfmini.graph.dtypes import text, to_array
from tfmini.ops.text import as_bytes


class DType:
    """The type of a tensor's elements. It equals every other name for itself: `tf.float32 == np.float32`."""

    def __init__(self, name: str) -> None:
        self.name, self.base_dtype = name, self
        self.dtype = text if name == "string" else np.dtype(name)  # NumPy looks for this attribute
        self.as_numpy_dtype = object if name == "string" else self.dtype.type
        self.size, kind = self.dtype.itemsize, self.dtype.kind
        self.is_floating, self.is_integer, self.is_unsigned = kind == "f", kind in "iu", kind == "u"
        self.is_bool, self.is_complex = kind == "b", kind == "c"
        if kind in "fiu":
            limits: Any = np.finfo(name) if kind == "f" else np.iinfo(name)
            self.min, self.max = limits.min, limits.max

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return as_dtype(other) is self
        except DTypeError:
            return False

    is_compatible_with = __eq__

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"

    def __repr__(self) -> str:
        return f"tf.{self.name}"


float16, float32, float64 = map(DType, ["float16", "float32", "float64"])
int8, int16, int32, int64 = map(DType, ["int8", "int16", "int32", "int64"])
uint8, uint16, uint32, uint64 = map(DType, ["uint8", "uint16", "uint32", "uint64"])
bool, string, complex64, complex128 = map(DType, ["bool", "string", "complex64", "complex128"])
half, double = float16, float64

_ALIASES: dict[Any, DType] = {name: value for name, value in globals().items() if isinstance(value, DType)}
_ALIASES |= {"float": float32, float: float32, "int": int32, int: int32, "object": string}


def as_dtype(type_value: Any) -> DType:
    """A DType from a name, a NumPy dtype or a Python type."""
    if isinstance(type_value, DType):
        return type_value
    try:
        if isinstance(type_value, str) or (type_value in (None, float, int) and not isinstance(type_value, np.dtype)):
            return _ALIASES[type_value]
        dtype = np.dtype(type_value)
        return string if dtype.kind in "SU" else _ALIASES[dtype.name]
    except (KeyError, TypeError, ValueError):
        raise DTypeError(f"{type_value!r:.60} is not a dtype; use one such as tf.float32 or tf.int32") from None


def numpy_dtype(dtype: Any) -> np.dtype:
    return as_dtype(dtype).dtype


def as_array(value: Any, dtype: Any = None) -> np.ndarray:
    """`value` as TensorFlow converts it: text becomes bytes, and an array is cast to whatever dtype is asked for."""
    wanted = None if dtype is None else numpy_dtype(dtype)
    if wanted is None and isinstance(value, complex):
        wanted = complex128.dtype
    if wanted is not None and (wanted.kind == "c" or (isinstance(value, np.ndarray) and value.dtype.kind in "fiub")):
        return np.asarray(value, wanted)
    array = to_array(value, wanted)
    return np.asarray(np.frompyfunc(as_bytes, 1, 1)(array), text) if array.dtype == text else array


__all__ = [
    "DType", "as_dtype", "bool", "complex64", "complex128", "double", "float16", "float32", "float64", "half", "int8",
    "int16", "int32", "int64", "string", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip
