"""The compiler's own small language: values of known shape, made by a handful of primitives."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from tfmini.graph import Node
from tfmini.graph.shapes import broadcast

Size = tuple[int, ...]

VIEWS: dict[str, Callable[[np.ndarray, Any], np.ndarray]] = {
    "transpose": np.transpose,
    "reshape": np.reshape,
    "broadcast": np.broadcast_to,
    "index": lambda array, key: array[(*(slice(*part) if isinstance(part, tuple) else part for part in key), ...)],
}
LEAVES = {"feed", "state", "constant"}
NOT_ELEMENTWISE = {*VIEWS, *LEAVES, "dot", "reduce", "reduceat", "argmax", "concatenate", "call", "check"}
_UNCHANGED_BY = {"multiply": 1, "divide": 1, "power": 1, "add": 0, "subtract": 0}


class Value:
    """An array that the program will hold. `op` is one of NOT_ELEMENTWISE, a ufunc's name, where, copy or store."""

    __slots__ = ("args", "base", "detail", "dtype", "layout", "node", "op", "shape", "size")

    def __init__(self, op: str, args: tuple["Value", ...], detail: Any, shape: Size, dtype: np.dtype) -> None:
        self.op, self.args, self.detail, self.shape, self.dtype = op, args, detail, shape, dtype
        self.size = math.prod(shape)
        self.base = self  # for a view, the value that owns its memory
        self.layout: np.ndarray | None = None  # for a view, a stand-in array with its strides
        self.node: Node | None = None

    @property
    def elementwise(self) -> bool:
        return self.op not in NOT_ELEMENTWISE

    @property
    def contiguous(self) -> bool:
        return self.layout is None or self.layout.flags.c_contiguous

    def equals(self, number: int) -> bool:
        return self.op == "constant" and self.shape == () and self.detail == number


class Tape:
    """Makes values, in order. Asking twice for the same value gives the same object."""

    def __init__(self) -> None:
        self.values: dict[Any, Value] = {}
        self.node: Node | None = None  # the node being traced, after which new values are named

    def add(self, op: str, args: Iterable[Value], detail: Any, shape: Size, dtype: np.dtype, key: Any = None) -> Value:
        args = tuple(args)
        key = (op, args, detail if key is None else key, shape, dtype)
        if key not in self.values:
            value = self.values[key] = Value(op, args, detail, shape, dtype)
            value.node = self.node
        return self.values[key]

    def constant(self, array: np.ndarray) -> Value:
        """A constant; one that repeats a single number becomes a stretched scalar."""
        if array.ndim and array.size and array.dtype != object:
            first = np.array(array.flat[0])
            if not any(array.strides) or array.tobytes() == first.tobytes() * array.size:
                return self.view("broadcast", self.table(first), array.shape)
        return self.table(array)

    def table(self, array: np.ndarray) -> Value:
        """A constant that is stored element by element."""
        return self.add("constant", (), array, array.shape, array.dtype, key=array.tobytes())

    def view(self, op: str, source: Value, detail: Any) -> Value:
        if op == "reshape" and source.op == "reshape":
            source = source.args[0]
        before = np.empty(source.shape, bool) if source.layout is None else source.layout
        layout = VIEWS[op](before, detail)
        if layout.__array_interface__ == before.__array_interface__:
            return source
        if source.op == "broadcast" and source.args[0].shape == ():
            return self.view("broadcast", source.args[0], layout.shape)
        if not np.may_share_memory(layout, before):
            return self.view(op, self.copy(source), detail)
        value = self.add(
            op, [source], detail if op in ("transpose", "index") else layout.shape, layout.shape, source.dtype
        )
        value.base, value.layout = source.base, layout
        return value

    def copy(self, source: Value) -> Value:
        if source.op == "broadcast" and source.args[0].op == "constant":
            return self.table(np.broadcast_to(source.args[0].detail, source.shape).copy())
        return self.add(
            "copy", [source.args[0] if source.op == "broadcast" else source], None, source.shape, source.dtype
        )

    def cast(self, source: Value, dtype: np.dtype) -> Value:
        if source.dtype == dtype:
            return source
        if source.op == "constant":
            return self.table(source.detail.astype(dtype))
        return self.apply("copy", [source], dtype)

    def apply(self, op: str, args: Sequence[Value], dtype: np.dtype) -> Value:
        """An elementwise primitive. It is computed before any stretching, on as few elements as possible."""
        shape = _common_shape(args)
        args = [arg.args[0] if arg.op == "broadcast" else arg for arg in args]
        if op in ("add", "multiply") and args[0].op == "constant":
            args.reverse()
        if op in _UNCHANGED_BY and args[1].equals(_UNCHANGED_BY[op]):
            result = args[0]
        elif op == "square" or (op == "power" and args[1].equals(2)):
            result = self.apply("multiply", [args[0], args[0]], dtype)
        elif op == "negative" and args[0].op == "negative":
            result = args[0].args[0]
        elif op == "multiply" and args[0].op == "negative" and args[1].op == "constant":
            result = self.apply(op, [args[0].args[0], self.table(np.asarray(-args[1].detail))], dtype)
        else:
            core = _common_shape(args)
            args = [self.view("reshape", arg, ()) if arg.size == 1 else arg for arg in args]
            result = self.add(op, args, None, () if math.prod(core) == 1 else core, dtype)
        return result if result.shape == shape else self.stretch(result, shape)

    def stretch(self, source: Value, shape: Size) -> Value:
        return self.view("reshape" if source.size == math.prod(shape) else "broadcast", source, shape)

    def dot(self, a: Value, b: Value) -> Value:
        """The product of two matrices, each laid out as BLAS wants it."""
        a, b = (x if x.layout is None or x.layout.flags.forc else self.copy(x) for x in (a, b))
        return self.add("dot", [a, b], None, (a.shape[0], b.shape[1]), a.dtype)

    def reduce(self, function: str, source: Value, axes: Sequence[int], dtype: np.dtype) -> Value:
        """A reduction that keeps its axes. The primitive itself takes [outer, n, inner] to [outer, inner]."""
        axes = sorted(axes)
        while axes:
            first = last = axes.pop()
            while axes and axes[-1] == first - 1:
                first = axes.pop()
            before, after = source.shape[:first], source.shape[last + 1 :]
            block = self.blocks(source, first, last)
            if block.shape[1] > 1:
                reduced = self.add("reduce", [block], function, block.shape[::2], dtype)
                source = self.view("reshape", reduced, (*before, *[1] * (last + 1 - first), *after))
        return self.cast(source, dtype)

    def blocks(self, source: Value, first: int, last: int) -> Value:
        """`source` as a contiguous [outer, n, inner], where n covers the axes from `first` to `last`."""
        shape = (math.prod(source.shape[:first]), -1, math.prod(source.shape[last + 1 :]))
        return self.view("reshape", source if source.contiguous else self.copy(source), shape)

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.add("concatenate", parts, axis, tuple(shape), parts[0].dtype)

    def needed_for(self, outputs: Iterable[Value]) -> list[Value]:
        """The outputs and the values behind them, in order. The rest is pruned, but for what may fail."""
        needed = {*outputs, *(value for value in self.values.values() if value.op in ("call", "check"))}
        for value in reversed(self.values.values()):
            if value in needed:
                needed.update(value.args)
        return [value for value in self.values.values() if value in needed]


def _common_shape(values: Sequence[Value]) -> Size:
    return cast(Size, broadcast(*[value.shape for value in values]))
