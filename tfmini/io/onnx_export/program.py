"""An ONNX graph under construction, with values that take Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.extras import require
from tfmini.graph import Graph
from tfmini.graph.dtypes import bool_, int64
from tfmini.graph.shapes import Shape

onnx = require("onnx", "onnx", "Exporting to ONNX")

_GIVE_BOOLEANS = {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "IsNaN", "IsInf"}
_GIVE_INTEGERS = {"Shape", "Size", "ArgMax", "ArgMin", "NonZero", "TopK"}


@dataclass(frozen=True, eq=False)
class Value:
    """A named array in an ONNX graph. Only the values of tfmini's own nodes know their `shape`."""

    program: Program
    name: str
    dtype: np.dtype
    shape: Shape = None

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise UnsupportedError("the number of its input's dimensions must be known")
        return len(self.shape)

    def to(self, dtype: np.dtype) -> Value:
        if dtype == self.dtype:
            return self
        cast = self.program.Cast(self, to=onnx.helper.np_dtype_to_tensor_dtype(dtype))
        return Value(self.program, cast.name, dtype, self.shape)

    # fmt: off
    def __neg__(self) -> Value: return self.program.Neg(self)
    def __abs__(self) -> Value: return self.program.Abs(self)
    def __invert__(self) -> Value: return self.program.Not(self)
    def __add__(self, other: Any) -> Value: return self.program.Add(self, other)
    def __radd__(self, other: Any) -> Value: return self.program.Add(other, self)
    def __sub__(self, other: Any) -> Value: return self.program.Sub(self, other)
    def __rsub__(self, other: Any) -> Value: return self.program.Sub(other, self)
    def __mul__(self, other: Any) -> Value: return self.program.Mul(self, other)
    def __rmul__(self, other: Any) -> Value: return self.program.Mul(other, self)
    def __truediv__(self, other: Any) -> Value: return self.program.Div(self, other)
    def __rtruediv__(self, other: Any) -> Value: return self.program.Div(other, self)
    def __and__(self, other: Any) -> Value: return self.program.And(self, other)
    def __or__(self, other: Any) -> Value: return self.program.Or(self, other)
    def __lt__(self, other: Any) -> Value: return self.program.Less(self, other)
    def __le__(self, other: Any) -> Value: return self.program.LessOrEqual(self, other)
    def __gt__(self, other: Any) -> Value: return self.program.Greater(self, other)
    def __ge__(self, other: Any) -> Value: return self.program.GreaterOrEqual(self, other)
    def equals(self, other: Any) -> Value: return self.program.Equal(self, other)
    # fmt: on


class Program:
    """`program.Relu(x)` adds that ONNX operator.

    Among its inputs, a Python number takes the dtype of the values beside it, and a list or a tuple is int64.
    """

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.unique_name = Graph().unique_name
        self.subject = ""  # the name of the node that is being written

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return partial(self._apply, operator)

    def constant(self, array: np.ndarray, name: str | None = None) -> Value:
        value = Value(self, self.unique_name(name or f"{self.subject}/constant"), array.dtype, array.shape)
        self.initializers.append(onnx.numpy_helper.from_array(array, value.name))
        return value

    def _apply(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        dtype = next(one.dtype for one in inputs[operator == "Where" :] if isinstance(one, Value))
        names = [self._as_value(one, dtype).name for one in inputs]
        name = self.unique_name(f"{self.subject}/{operator}")
        outputs = [self.unique_name(f"{name}/values"), name] if operator == "TopK" else [name]
        self.nodes.append(onnx.helper.make_node(operator, names, outputs, name, **attributes))
        return Value(
            self, name, bool_ if operator in _GIVE_BOOLEANS else int64 if operator in _GIVE_INTEGERS else dtype
        )

    def _as_value(self, item: Any, dtype: np.dtype) -> Value:
        if isinstance(item, Value):
            return item
        return self.constant(
            item if isinstance(item, np.ndarray) else np.array(item, int64 if isinstance(item, list | tuple) else dtype)
        )
