"""Tensors and Operations: two views of one engine node, with the attributes that TensorFlow gives them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError, DTypeError
from tfmini.graph import Node, shapes
from tfmini.graph.dtypes import text
from tfmini.ops.text import join
from tfmini.v1.framework.dtypes import DType, as_dtype
from tfmini.v1.framework.messages import NodeDef
from tfmini.v1.framework.shapes import TensorShape, static_shape

__all__ = ["Operation", "Tensor", "get_default_session"]
default_sessions: list[Any] = []


def get_default_session() -> Any:
    """The session of the innermost `with` block, or the open InteractiveSession, or None."""
    return default_sessions[-1] if default_sessions else None


def session_for(method: str) -> Any:
    if not default_sessions:
        raise ArgumentError(f"{method}() needs a session: call it inside `with tf.Session():`, or pass session=")
    return default_sessions[-1]


class View:
    """What a program holds in place of one of the engine's nodes."""

    __slots__ = ("__dict__", "__node__", "__weakref__")
    device = ""

    def __init__(self, node: Node) -> None:
        self.__node__ = node
        self.graph: Any = node.graph

    def __deepcopy__(self, memo: Any) -> View:
        return self  # a copy of a cell uses the same placeholders


def _is_text(item: Any) -> bool:
    return isinstance(item, str | bytes) or (isinstance(item, Node) and item.dtype == text)


def add_or_join(a: Any, b: Any) -> Node:
    """TensorFlow's `add` also joins text."""
    return join(a, b) if _is_text(a) or _is_text(b) else ops.add(a, b)


def compared(test: Callable[..., Node], a: Any, b: Any) -> Node:
    """`equal` or `not_equal`. Joining makes bytes of text, whether it was written or fed as str or as bytes."""
    return test(join(a, b""), join(b, b"")) if _is_text(a) or _is_text(b) else test(a, b)


def _operator(kind: str, function: Callable[..., Node], reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tensor, *other: Any) -> Any:
        return self.graph.apply(kind, None, function, *((*other, self) if reflected else (self, *other)))

    return method


def _both_ways(kind: str, function: Callable[..., Node]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(kind, function), _operator(kind, function, reflected=True)


class Tensor(View):
    """The value that a node will have in a run."""

    __array_ufunc__ = None  # so that `array * tensor` comes to __rmul__
    __array_priority__ = 100
    __pandas_priority__ = 5000

    @property
    def name(self) -> str:
        """The name of the operation, and ":0" for its first output."""
        return f"{self.__node__.name}:0"

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return as_dtype(self.__node__.dtype)

    def get_shape(self) -> TensorShape:
        """What is known of the shape before the run."""
        return TensorShape(self.__node__.shape)

    shape = property(get_shape)

    def set_shape(self, shape: Any) -> None:
        """Add to what is known of the shape."""
        self.__node__.shape = shapes.same(self.__node__.shape, static_shape(shape))

    @cached_property
    def op(self) -> Operation:
        """The operation that gives this tensor."""
        return Operation(self.__node__)

    def consumers(self) -> list[Operation]:
        """The operations that take this tensor."""
        return [self.graph.operation(node) for node in self.graph if self.__node__ in node.inputs]

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """The value, from `session` or the default one."""
        return (session or session_for("eval")).run(self, feed_dict)

    def __str__(self) -> str:
        shape = f"shape={self.shape}, " if self.shape else ""
        return f'Tensor("{self.name}", {shape}dtype={self.dtype.name})'

    def __repr__(self) -> str:
        return f"<tf.Tensor {self.name!r} shape={self.shape} dtype={self.dtype.name}>"

    def __bool__(self) -> bool:
        raise DTypeError(f"{self!r} has no value until a session runs it; to choose inside the graph, use tf.cond")

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise DTypeError(f"{self!r} is not an array: use tf's ops on it, or get its value with session.run")

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.graph.view, self.__node__)

    __add__, __radd__ = _both_ways("add", add_or_join)
    __sub__, __rsub__ = _both_ways("sub", ops.subtract)
    __mul__, __rmul__ = _both_ways("mul", ops.multiply)
    __truediv__, __rtruediv__ = _both_ways("truediv", ops.divide)
    __floordiv__, __rfloordiv__ = _both_ways("floordiv", ops.floordiv)
    __mod__, __rmod__ = _both_ways("mod", ops.mod)
    __pow__, __rpow__ = _both_ways("pow", ops.pow)
    __matmul__, __rmatmul__ = _both_ways("matmul", ops.matmul)
    __and__, __rand__ = _both_ways("and", ops.logical_and)
    __or__, __ror__ = _both_ways("or", ops.logical_or)
    __xor__, __rxor__ = _both_ways("xor", ops.not_equal)
    __lt__, __le__ = _operator("Less", ops.less), _operator("LessEqual", ops.less_equal)
    __gt__, __ge__ = _operator("Greater", ops.greater), _operator("GreaterEqual", ops.greater_equal)
    __neg__, __abs__ = _operator("Neg", ops.negative), _operator("Abs", ops.abs)
    __invert__ = _operator("LogicalNot", ops.logical_not)
    # Unlike NumPy, TensorFlow reads x[[0, 1]] as x[0, 1].
    __getitem__ = _operator("strided_slice", lambda x, key: x[tuple(key) if isinstance(key, list) else key])


# What TensorFlow calls an op, where that is not simply its name with capitals.
_TYPES = {"constant": "Const", "var": "VariableV2", "group": "NoOp", "matmul": "MatMul", "argmax": "ArgMax"}
_TYPES |= {"subtract": "Sub", "multiply": "Mul", "divide": "RealDiv", "negative": "Neg", "where": "Select"}


class Operation(View):
    """A node as a step to be run. Fetching it gives None."""

    @property
    def name(self) -> str:
        """The name, unique in the graph."""
        return self.__node__.name

    @property
    def type(self) -> str:
        """The kind of step, such as "MatMul"."""
        kind = self.__node__.op.name
        return _TYPES.get(kind) or kind.removeprefix("reduce_").title().replace("_", "")

    @property
    def inputs(self) -> list[Tensor]:
        """The tensors that it takes."""
        return [self.graph.view(node) for node in self.__node__.inputs]

    @property
    def control_inputs(self) -> list[Operation]:
        """The operations that must run before it."""
        return [self.graph.operation(node) for node in self.__node__.context.controls]

    def values(self) -> list[Tensor]:
        """The tensors that it gives: one, or none."""
        return [] if self.__node__.is_group else [self.graph.view(self.__node__)]

    outputs = property(values)

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Run it, in `session` or the default one."""
        (session or session_for("run")).run(self, feed_dict)

    @property
    def node_def(self) -> NodeDef:
        """The name, the type and the names of the inputs."""
        node = self.__node__
        inputs = [source.name for source in node.inputs if source.context.listed]
        return NodeDef(self.name, self.type, inputs + [f"^{control.name}" for control in node.context.controls])

    def __str__(self) -> str:
        return str(self.node_def)

    def __repr__(self) -> str:
        return f"<tf.Operation {self.name!r} type={self.type}>"
