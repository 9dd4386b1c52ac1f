"""The compiler's intermediate representation (IR): values of known shape, made by a handful of primitives."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np

from tfmini.graph import Node
from tfmini.graph.shapes import broadcast
from tfmini.ops.windows import windows

Size = tuple[int, ...]
ALL = (None, None, None)  # the slice `:` in a key


class Untraceable(BaseException):
    """A forward needs real numbers. Not an Exception, so that a user's `except Exception` does not swallow it."""


def index_view(array: np.ndarray, key: Iterable[Any]) -> np.ndarray:
    """array[key], where slices are written as (start, stop, step), which can be hashed."""
    return array[(*(slice(*part) if isinstance(part, tuple) else part for part in key), ...)]


VIEWS: dict[str, Callable[[np.ndarray, Any], np.ndarray]] = {
    "transpose": np.transpose,
    "reshape": np.reshape,
    "broadcast": np.broadcast_to,
    "index": index_view,
    "windows": lambda array, geometry: windows(array, *geometry),
}
LEAVES = {"feed", "state", "constant"}
MAY_FAIL = {"call", "check", "take", "loop"}
ASSUMPTION = "assumption"  # marks a check that protects a shortcut, where others find a user's mistake
_NUMPY_ONLY = {"reduceat", "add_at", "putmask", "spread"}  # only after lowering for NumPy
_MAXIMUM_KEEPS_MINUS_ZERO = bool(np.signbit(np.maximum(-0.0, 0.0)))  # as in WebAssembly: NumPy leaves a tie open
# The reverses of `take`. `scatter` adds rows to zeros, and `mark` sets them in a scratch array. `new_rows` is a
# variable with some rows replaced, and `put` writes those rows to it.
_BY_ROWS = {"scatter", "mark", "new_rows", "put"}
_OTHERS = {"dot", "nest", "reduce", "argmax", "assemble", "loop_output"}
NOT_ELEMENTWISE = {*VIEWS, *LEAVES, *MAY_FAIL, *_NUMPY_ONLY, *_BY_ROWS, *_OTHERS}
_SIGN_RULES = {"negative", "absolute", "multiply", "add", "subtract"}
_UNCHANGED_BY = {"multiply": 1, "divide": 1, "power": 1, "add": -0.0, "subtract": 0.0}  # not + 0, as −0 + 0 is +0


class IRValue:
    """An array that the program will hold. `op` is one of NOT_ELEMENTWISE, a ufunc's name, where, copy or store.

    `detail` is what else the primitive needs: a constant's array, a view's key, the name of a reduction.
    """

    __slots__ = ("args", "base", "detail", "dtype", "layout", "node", "op", "shape", "size")

    def __init__(self, op: str, args: tuple["IRValue", ...], detail: Any, shape: Size, dtype: np.dtype) -> None:
        self.op, self.args, self.detail, self.shape, self.dtype = op, args, detail, shape, dtype
        self.size = math.prod(shape)
        self.base = self  # for a view, the value that owns its memory
        self.layout: np.ndarray | None = None  # for a view, a stand-in array with its strides
        self.node: Node | None = None

    @property
    def elementwise(self) -> bool:
        return self.op not in NOT_ELEMENTWISE

    @property
    def writes(self) -> bool:
        """Whether this changes a variable, its first argument: all of it, or some rows."""
        return self.op in ("store", "put")

    @property
    def contiguous(self) -> bool:
        return self.layout is None or self.layout.flags.c_contiguous

    @property
    def is_fraction(self) -> bool:
        """Whether this is a single constant c, with 0 < c ≤ 1."""
        return self.op == "constant" and self.shape == () and 0 < self.detail <= 1

    def equals(self, number: float) -> bool:
        """Whether this is that single constant. Among floats, −0 and +0 are different constants."""
        if self.op != "constant" or self.shape != () or self.detail != number:
            return False
        return self.dtype.kind != "f" or math.copysign(1, self.detail) == math.copysign(1, number)


class IR:
    """A list of values, and the methods that add to it. Asking twice for the same value gives the same object."""

    def __init__(self) -> None:
        self.values: dict[Any, IRValue] = {}
        self.node: Node | None = None  # the node being traced, after which new values are named

    def add(
        self, op: str, args: Iterable[IRValue], detail: Any, shape: Size, dtype: np.dtype, key: Any = None
    ) -> IRValue:
        args = tuple(args)
        key = (op, args, detail if key is None else key, shape, dtype)
        if key not in self.values:
            value = self.values[key] = IRValue(op, args, detail, shape, dtype)
            value.node = self.node
        return self.values[key]

    def constant(self, array: np.ndarray) -> IRValue:
        """A constant; one that repeats a single number becomes a broadcast scalar."""
        if array.ndim and array.size and array.dtype != object:
            first = np.array(array.flat[0])
            if not any(array.strides) or array.tobytes() == first.tobytes() * array.size:
                return self.view("broadcast", self.table(first), array.shape)
        return self.table(array)

    def table(self, array: np.ndarray) -> IRValue:
        """A constant that is stored element by element."""
        return self.add("constant", (), array, array.shape, array.dtype, key=array.tobytes())

    def number(self, number: float, dtype: np.dtype) -> IRValue:
        return self.table(np.array(number, dtype))

    def plus_zero(self, source: IRValue) -> IRValue:
        """What is left of a sum of one term: it turns −0 into +0, which a later division would tell apart."""
        return self.apply("add", [source, self.number(0, source.dtype)], source.dtype)

    def view(self, op: str, source: IRValue, detail: Any) -> IRValue:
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
        if source.layout is not None and layout.flags.c_contiguous and layout.size == source.base.size:
            return self.view("reshape", source.base, layout.shape)  # views that undo each other
        detail = layout.shape if op in ("reshape", "broadcast") else detail
        value = self.add(op, [source], detail, layout.shape, source.dtype)
        value.base, value.layout = source.base, layout
        return value

    def copy(self, source: IRValue) -> IRValue:
        if source.op == "broadcast" and source.args[0].op == "constant":
            return self.table(np.broadcast_to(source.args[0].detail, source.shape).copy())
        return self.add(
            "copy", [source.args[0] if source.op == "broadcast" else source], None, source.shape, source.dtype
        )

    def contiguous(self, source: IRValue) -> IRValue:
        return source if source.contiguous else self.copy(source)

    def cast(self, source: IRValue, dtype: np.dtype) -> IRValue:
        if source.dtype == dtype:
            return source
        if source.op == "constant":
            return self.table(source.detail.astype(dtype))
        return self.apply("copy", [source], dtype)

    def apply(self, op: str, args: Sequence[IRValue], dtype: np.dtype) -> IRValue:
        """An elementwise primitive. It is computed before any broadcasting, on as few elements as possible."""
        shape = _common_shape(args)
        args = [arg.args[0] if arg.op == "broadcast" else arg for arg in args]
        if op in ("add", "multiply") and args[0].op == "constant":
            args.reverse()
        result = self._simplified(op, args, dtype)
        if result is None:
            core = _common_shape(args)
            args = [self.view("reshape", arg, ()) if arg.size == 1 else arg for arg in args]
            result = self.add(op, args, None, () if math.prod(core) == 1 else core, dtype)
        return result if result.shape == shape else self.broadcast(result, shape)

    def _simplified(self, op: str, args: Sequence[IRValue], dtype: np.dtype) -> IRValue | None:
        """A cheaper value that is the same for every input, with ±0, ±inf, NaN and integers that wrap."""
        a, b = args[0], args[-1]
        if op in _UNCHANGED_BY and b.equals(_UNCHANGED_BY[op]):
            return a
        if op == "add" and b.equals(0) and (a.op == "multiply" and a.args[0] is a.args[1]):
            return a  # a square is never −0
        if op == "square" or (op == "power" and b.equals(2)):
            return self.apply("multiply", [a, a], dtype)
        if op == "maximum" and a.op == "maximum" and a.args[1] is b:
            return a
        if op == "heaviside" and b.equals(0):  # relu's slope, by three calls that take a fraction of this one's time
            positive = self.apply("maximum", [a, b], dtype)
            if _MAXIMUM_KEEPS_MINUS_ZERO:
                return self.apply("sign", [positive], dtype)
            between = self.apply("minimum", [positive, self.number(1, dtype)], dtype)
            return self.apply("ceil", [between], dtype)
        if op == "where" and _is_leaky_relu(*args):
            return self.apply("maximum", args[1:], dtype)
        if op == "add" and _fit_together(first := _before_plus_zero(a), second := _before_plus_zero(b)):
            return self.plus_zero(self.assemble(first.args + second.args, first.detail + second.detail, a.shape))
        return self._without_negation(op, args, dtype) if op in _SIGN_RULES else None

    def _without_negation(self, op: str, args: Sequence[IRValue], dtype: np.dtype) -> IRValue | None:
        """The same bits with one negation fewer, if there is one that can go."""
        first, last = (
            arg.args[0] if arg.op == "negative" and dtype.kind == "f" else None for arg in (args[0], args[-1])
        )
        if op == "negative":
            return first  # −(−a) = a
        if op == "absolute":
            return first and self.apply(op, [first], dtype)  # |−a| = |a|
        if op == "multiply":  # (−a) c = a (−c)
            opposite = self.table(np.asarray(-args[1].detail)) if first and args[1].op == "constant" else None
            return first and opposite and self.apply(op, [first, opposite], dtype)
        if last:  # a ± (−b) = a ∓ b
            return self.apply("subtract" if op == "add" else "add", [args[0], last], dtype)
        return self.apply("subtract", [args[1], first], dtype) if first and op == "add" else None  # −a + b = b − a

    def broadcast(self, source: IRValue, shape: Size) -> IRValue:
        return self.view("reshape" if source.size == math.prod(shape) else "broadcast", source, shape)

    def dot(self, a: IRValue, b: IRValue) -> IRValue:
        """The product of two matrices, or of two batches of them."""
        if len(a.shape) > 2 == len(b.shape):  # one tall product is quicker than a batch of them
            tall = self.dot(self.view("reshape", a, (-1, b.shape[0])), b)
            return self.view("reshape", tall, (*a.shape[:-1], b.shape[1]))
        a, b = _before_plus_zero(a), _before_plus_zero(b)
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return self.add("dot", [a, b], None, (*batch, a.shape[-2], b.shape[-1]), a.dtype)

    def reduce(self, function: str, source: IRValue, axes: Sequence[int], dtype: np.dtype) -> IRValue:
        """A reduction that keeps its axes. The primitive itself takes [outer, n, inner] to [outer, inner]."""
        axes = sorted(axes)
        if function == "add" and all(source.shape[axis] == 1 for axis in axes):
            return self.plus_zero(self.cast(source, dtype))
        source = _before_plus_zero(source) if function == "add" else source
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

    def blocks(self, source: IRValue, first: int, last: int) -> IRValue:
        """`source` as a contiguous [outer, n, inner], where n covers the axes from `first` to `last`."""
        shape = (math.prod(source.shape[:first]), -1, math.prod(source.shape[last + 1 :]))
        return self.view("reshape", self.contiguous(source), shape)

    def check(self, mistakes: IRValue, purpose: str | None = None) -> None:
        """Have each run stop, with nothing written, if any of these is true."""
        self.add("check", [mistakes], purpose, (), mistakes.dtype)

    def take(self, block: IRValue, positions: IRValue) -> IRValue:
        """block[:, positions] of a contiguous [outer, n, inner], with the positions as a vector."""
        args = [block, self.view("reshape", positions, -1)]
        return self.add("take", args, None, (block.shape[0], positions.size, block.shape[2]), block.dtype)

    def assemble(self, parts: Sequence[IRValue], keys: Sequence[Any], shape: Size) -> IRValue:
        """Zeros, with each part at its key. Parts do not overlap."""
        return self.add("assemble", parts, tuple(keys), shape, parts[0].dtype)

    def concatenate(self, parts: Sequence[IRValue], axis: int) -> IRValue:
        edges, shape = [0, *accumulate(part.shape[axis] for part in parts)], parts[0].shape
        keys = [(*[ALL] * axis, (start, stop, None)) for start, stop in pairwise(edges)]
        return self.assemble(parts, keys, (*shape[:axis], edges[-1], *shape[axis + 1 :]))

    def pad(self, source: IRValue, margins: Sequence[tuple[int, int]], filling: float) -> IRValue:
        """`source` with so many elements before and after it on each axis."""
        shape = tuple(before + n + after for n, (before, after) in zip(source.shape, margins, strict=True))
        inside = [(before, before + n, None) for n, (before, _) in zip(source.shape, margins, strict=True)]
        parts, keys, number = [source], [tuple(inside)], self.number(filling, source.dtype)
        for axis, (start, stop, _) in enumerate([] if number.equals(0) else inside):
            for low, high in ((0, start), (stop, shape[axis])):
                if low < high:
                    parts.append(self.broadcast(number, (*source.shape[:axis], high - low, *shape[axis + 1 :])))
                    keys.append((*inside[:axis], (low, high, None)))
        return self.assemble(parts, keys, shape)

    def needed_for(self, outputs: Iterable[IRValue]) -> list[IRValue]:
        """The outputs and their ancestors, in order. Other values are dropped, unless they may fail."""
        needed = {*outputs, *(value for value in self.values.values() if value.op in MAY_FAIL)}
        for value in reversed(self.values.values()):
            if value in needed:
                needed.update(value.args)
        return [value for value in self.values.values() if value in needed]


def _before_plus_zero(value: IRValue) -> IRValue:
    """x for x + 0. A sum or a matrix product starts from +0, so the sign of a zero in it makes no difference."""
    is_plus_zero = value.op == "add" and value.args[1].equals(0)
    return value.args[0] if is_plus_zero and value.args[0].contiguous else value


def _is_leaky_relu(test: IRValue, z: IRValue, other: IRValue) -> bool:
    """Whether this is `z if z > 0 else c z`, with 0 < c ≤ 1: the larger of the two."""
    is_positive = test.op == "greater" and test.args[0] is z and test.args[1].equals(0)
    is_scaled = other.op == "multiply" and other.args[0] is z and other.args[1].is_fraction
    return is_positive and is_scaled and z.dtype.kind == "f"


def _fit_together(a: IRValue, b: IRValue) -> bool:
    """Whether each has zeros where the other has parts, as the gradients of an array's slices do."""
    if a.op != "assemble" or b.op != "assemble" or a.shape != b.shape:
        return False
    taken = np.zeros(a.shape, bool)
    for key in a.detail:
        index_view(taken, key)[...] = True
    return not any(index_view(taken, key).any() for key in b.detail)


def _common_shape(values: Sequence[IRValue]) -> Size:
    return cast(Size, broadcast(*[value.shape for value in values]))
