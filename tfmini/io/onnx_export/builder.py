"""An ONNX graph under construction, with values that take Python's operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.extras import require
from tfmini.graph import Graph
from tfmini.graph.dtypes import bool_, int64
from tfmini.graph.shapes import Shape

onnx = require("onnx", "onnx", "Exporting to ONNX")

OPSET, IR_VERSION = 18, 8
# Every other operator gives the dtype of its first operand.
_RESULT_DTYPES = {
    **dict.fromkeys(["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "IsNaN", "IsInf"], bool_),
    **dict.fromkeys(["Shape", "Size", "ArgMax", "ArgMin", "NonZero", "TopK"], int64),
}

# What to write for an ONNX operator that ONNX Runtime lacks for some dtypes, or computes unlike NumPy.
WORKAROUNDS: dict[str, Callable[..., OnnxValue]] = {}


@dataclass(frozen=True, eq=False)
class OnnxValue:
    """A named array in an ONNX graph. Only the values of tfmini's own nodes know their `shape`."""

    g: OnnxBuilder
    name: str
    dtype: np.dtype
    shape: Shape = None

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise UnsupportedError("the number of its input's dimensions must be known")
        return len(self.shape)

    def to(self, dtype: np.dtype) -> OnnxValue:
        if dtype == self.dtype:
            return self
        cast = self.g.Cast(self, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        return replace(cast, dtype=np.dtype(dtype), shape=self.shape)

    # fmt: off
    def __neg__(self) -> OnnxValue: return self.g.Neg(self)
    def __abs__(self) -> OnnxValue: return self.g.Abs(self)
    def __invert__(self) -> OnnxValue: return self.g.Not(self)
    def __add__(self, other: Any) -> OnnxValue: return self.g.Add(self, other)
    def __radd__(self, other: Any) -> OnnxValue: return self.g.Add(other, self)
    def __sub__(self, other: Any) -> OnnxValue: return self.g.Sub(self, other)
    def __rsub__(self, other: Any) -> OnnxValue: return self.g.Sub(other, self)
    def __mul__(self, other: Any) -> OnnxValue: return self.g.Mul(self, other)
    def __rmul__(self, other: Any) -> OnnxValue: return self.g.Mul(other, self)
    def __truediv__(self, other: Any) -> OnnxValue: return self.g.Div(self, other)
    def __rtruediv__(self, other: Any) -> OnnxValue: return self.g.Div(other, self)
    def __and__(self, other: Any) -> OnnxValue: return self.g.And(self, other)
    def __or__(self, other: Any) -> OnnxValue: return self.g.Or(self, other)
    def __lt__(self, other: Any) -> OnnxValue: return self.g.Less(self, other)
    def __le__(self, other: Any) -> OnnxValue: return self.g.LessOrEqual(self, other)
    def __gt__(self, other: Any) -> OnnxValue: return self.g.Greater(self, other)
    def __ge__(self, other: Any) -> OnnxValue: return self.g.GreaterOrEqual(self, other)
    def equals(self, other: Any) -> OnnxValue: return self.g.Equal(self, other)
    # fmt: on


class OnnxBuilder:
    """`g.Relu(x)` adds that ONNX operator, or its workaround.

    Among its inputs, a Python number takes the dtype of the values beside it, and a list or a tuple is int64.
    """

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.unique_name = Graph().unique_name
        self.subject = "node"  # the name of the node that is being written

    def __getattr__(self, operator: str) -> Callable[..., OnnxValue]:
        def add(*inputs: Any, **attributes: Any) -> OnnxValue:
            form = partial(WORKAROUNDS[operator], self) if operator in WORKAROUNDS else partial(self.plain, operator)
            return form(*self._values(operator, inputs), **attributes)

        return add

    def inner(self) -> OnnxBuilder:
        """A builder for the body of a loop. Its names and its constants belong to the whole model."""
        inner = OnnxBuilder()
        inner.unique_name, inner.initializers, inner.subject = self.unique_name, self.initializers, self.subject
        return inner

    def plain(self, operator: str, *inputs: Any, **attributes: Any) -> OnnxValue:
        """Add the operator itself."""
        values, name = self._values(operator, inputs), self.unique_name(f"{self.subject}/{operator}")
        outputs = [self.unique_name(f"{name}/values"), name] if operator == "TopK" else [name]  # its indices
        self.nodes.append(onnx.helper.make_node(operator, [one.name for one in values], outputs, name, **attributes))
        return OnnxValue(self, name, _RESULT_DTYPES.get(operator, operands(operator, values)[0].dtype))

    def constant(self, array: np.ndarray, name: str | None = None) -> OnnxValue:
        value = OnnxValue(self, self.unique_name(name or f"{self.subject}/constant"), array.dtype, array.shape)
        self.initializers.append(onnx.numpy_helper.from_array(array, value.name))
        return value

    def input(self, name: str, dtype: np.dtype, shape: Shape) -> OnnxValue:
        """Declare an input, under a name from `unique_name`."""
        dims = shape and tuple(f"{name}_{axis}" if dim is None else dim for axis, dim in enumerate(shape))
        self.inputs.append(_declared(name, dtype, dims))
        return OnnxValue(self, name, dtype, shape)

    def output(self, name: str, value: OnnxValue) -> None:
        """Declare an output, under a name from `unique_name`."""
        self.nodes.append(onnx.helper.make_node("Identity", [value.name], [name], name))
        self.outputs.append(_declared(name, value.dtype, value.shape))

    def checked(self, x: OnnxValue, mistakes: OnnxValue, message: str) -> OnnxValue:
        """x, in a run without mistakes. ONNX has no assert, so others fail at a Gather whose name is the message."""
        count = self.plain("ReduceSum", mistakes.to(int64), keepdims=0)
        subject, self.subject = self.subject, f"{self.subject}: {message}"
        zero = self.Gather(np.zeros(1, int64), count)
        self.subject = subject
        return replace(self.Gather(self.Unsqueeze(x, [0]), zero), shape=x.shape)

    def model(self) -> Any:
        """The finished model, which ONNX's checker accepts."""
        graph = onnx.helper.make_graph(self.nodes, "tfmini", self.inputs, self.outputs, self.initializers)
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="tfmini")
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise UnsupportedError(f"ONNX does not accept this graph: {error}") from None
        return model

    def _values(self, operator: str, inputs: tuple[Any, ...]) -> list[OnnxValue]:
        dtype = next((one.dtype for one in operands(operator, inputs) if isinstance(one, OnnxValue)), None)

        def array(item: Any) -> np.ndarray:
            if isinstance(item, np.ndarray):
                return item
            return np.asarray(item, int64 if isinstance(item, list | tuple) else dtype)

        return [one if isinstance(one, OnnxValue) else self.constant(array(one)) for one in inputs]


def operands(operator: str, inputs: Sequence[Any]) -> Sequence[Any]:
    """The inputs that settle the dtype in which an operator works: all but a condition."""
    return inputs[1:] if operator == "Where" else inputs


def _declared(name: str, dtype: np.dtype, shape: Shape) -> Any:
    if shape is None:
        raise UnsupportedError(
            f"ONNX must know how many dimensions {name!r} has; give the placeholders shapes, such as [None, 3]"
        )
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(dtype), shape)
