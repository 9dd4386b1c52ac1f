"""Numbers and vectors in the processor's registers. Arithmetic on a Value prints an LLVM instruction."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partialmethod
from typing import Any

import numpy as np
from llvmlite import ir

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)
_LANE = ir.IntType(32)
# The instruction for floats, for signed integers, and for unsigned ones and booleans.
_INSTRUCTIONS = {
    "+": ("fadd", "add", "add"),
    "-": ("fsub", "sub", "sub"),
    "*": ("fmul", "mul", "mul"),
    "/": ("fdiv", "sdiv", "udiv"),
    "%": ("frem", "srem", "urem"),
    "&": (None, "and_", "and_"),
    "|": (None, "or_", "or_"),
    "^": (None, "xor", "xor"),
    "<<": (None, "shl", "shl"),
    ">>": (None, "ashr", "lshr"),
}


def llvm_type(dtype: np.dtype, lanes: int = 1) -> Any:
    if dtype.kind == "f":
        number = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        number = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return number if lanes == 1 else ir.VectorType(number, lanes)


def constant(builder: Any, number: Any, dtype: Any, lanes: int = 1) -> Value:
    """A number in every lane, or a list with a number for each."""
    dtype = np.dtype(dtype)
    numbers = np.asarray(number).astype(dtype)
    if numbers.size > 1:
        return Value(builder, llvm_type(dtype, numbers.size)(numbers.tolist()), dtype)
    single = llvm_type(dtype)(numbers.item())
    return Value(builder, single if lanes == 1 else _Splat(single, lanes), dtype)


class _Splat(ir.Value):
    """A vector of one constant, in LLVM's short spelling."""

    def __init__(self, single: Any, lanes: int) -> None:
        self.type, self._text = ir.VectorType(single.type, lanes), f"splat ({single})"

    def get_reference(self) -> str:
        return self._text


class Value:
    """One number, or a vector of `lanes` of them. Beside a vector, a single number is repeated in every lane.

    Integers wrap, as NumPy's do, but `//` and `%` round towards zero.
    """

    def __init__(self, builder: Any, llvm: Any, dtype: np.dtype) -> None:
        self.builder, self.llvm, self.dtype = builder, llvm, dtype
        self.lanes: int = llvm.type.count if isinstance(llvm.type, ir.VectorType) else 1

    def __bool__(self) -> bool:
        raise TypeError("a Value is not known until the kernel runs; use `select` or `Kernel.when`")

    def like(self, number: Any) -> Value:
        """`number` with this value's dtype and lanes."""
        if isinstance(number, Value):
            return number.broadcast(self.lanes)
        return constant(self.builder, number, self.dtype, self.lanes)

    def broadcast(self, lanes: int) -> Value:
        return self if lanes in (1, self.lanes) else self.shuffle([0] * lanes)

    def shuffle(self, order: Sequence[int], other: Value | None = None) -> Value:
        """The lanes that `order` names. Those of `other` are numbered after this value's own."""
        first, second = self._as_vector(), None if other is None else other._as_vector()
        if len(order) == 1:
            whole = self.builder.extract_element(
                second if order[0] >= self.lanes else first, _LANE(order[0] % self.lanes)
            )
        else:
            mask = ir.VectorType(_LANE, len(order))(list(order) if any(order) else None)
            whole = self.builder.shuffle_vector(first, second or first.type(ir.Undefined), mask)
        return Value(self.builder, whole, self.dtype)

    def _as_vector(self) -> Any:
        if self.lanes > 1:
            return self.llvm
        return self.builder.insert_element(ir.VectorType(self.llvm.type, 1)(ir.Undefined), self.llvm, _LANE(0))

    def any(self) -> Value:
        """Whether any lane of a boolean is true."""
        bits = self.builder.bitcast(self.llvm, ir.IntType(self.lanes))
        return Value(self.builder, self.builder.icmp_unsigned("!=", bits, bits.type(0)), BOOL)

    def with_lane(self, lane: int, number: Value) -> Value:
        return Value(self.builder, self.builder.insert_element(self.llvm, number.llvm, _LANE(lane)), self.dtype)

    def fold(self, combine: Any) -> Value:
        """All lanes combined into one number, half against half: `vector.fold(operator.add)` is their sum."""
        if self.lanes == 1:
            return self
        half = self.lanes // 2
        folded = combine(self.shuffle(range(half)), self.shuffle(range(half, 2 * half))).fold(combine)
        return combine(folded, self.shuffle([2 * half])) if self.lanes % 2 else folded

    def astype(self, dtype: Any) -> Value:
        dtype, builder = np.dtype(dtype), self.builder
        if dtype == self.dtype:
            return self
        if dtype == BOOL:
            return self != 0
        is_wider = dtype.itemsize > self.dtype.itemsize or self.dtype == BOOL
        if self.dtype.kind == "f":
            convert = builder.fptosi if dtype.kind != "f" else builder.fpext if is_wider else builder.fptrunc
        elif dtype.kind == "f":
            convert = builder.sitofp if self.dtype.kind == "i" else builder.uitofp
        else:
            convert = builder.trunc if not is_wider else builder.sext if self.dtype.kind == "i" else builder.zext
        return Value(builder, convert(self.llvm, llvm_type(dtype, self.lanes)), dtype)

    def view(self, dtype: Any) -> Value:
        """The same bits, read as another dtype of the same width."""
        dtype = np.dtype(dtype)
        return Value(self.builder, self.builder.bitcast(self.llvm, llvm_type(dtype, self.lanes)), dtype)

    def _arithmetic(self, symbol: str, is_reversed: bool, other: Any) -> Value:
        a, b = alike(other, self) if is_reversed else alike(self, other)
        instruction = _INSTRUCTIONS[symbol][{"f": 0, "i": 1}.get(self.dtype.kind, 2)]
        return Value(self.builder, getattr(self.builder, str(instruction))(a.llvm, b.llvm), self.dtype)

    def _compare(self, symbol: str, other: Any) -> Value:
        a, b = alike(self, other)
        if self.dtype.kind == "f":  # beside a NaN, only != holds
            compare = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        else:
            compare = self.builder.icmp_signed if self.dtype.kind == "i" else self.builder.icmp_unsigned
        return Value(self.builder, compare(symbol, a.llvm, b.llvm), BOOL)

    __add__, __radd__ = partialmethod(_arithmetic, "+", False), partialmethod(_arithmetic, "+", True)
    __sub__, __rsub__ = partialmethod(_arithmetic, "-", False), partialmethod(_arithmetic, "-", True)
    __mul__, __rmul__ = partialmethod(_arithmetic, "*", False), partialmethod(_arithmetic, "*", True)
    __truediv__, __rtruediv__ = partialmethod(_arithmetic, "/", False), partialmethod(_arithmetic, "/", True)
    __floordiv__, __mod__ = partialmethod(_arithmetic, "/", False), partialmethod(_arithmetic, "%", False)
    __and__, __or__ = partialmethod(_arithmetic, "&", False), partialmethod(_arithmetic, "|", False)
    __xor__ = partialmethod(_arithmetic, "^", False)
    __lshift__, __rshift__ = partialmethod(_arithmetic, "<<", False), partialmethod(_arithmetic, ">>", False)
    __lt__, __le__ = partialmethod(_compare, "<"), partialmethod(_compare, "<=")
    __gt__, __ge__ = partialmethod(_compare, ">"), partialmethod(_compare, ">=")
    __eq__, __ne__ = partialmethod(_compare, "=="), partialmethod(_compare, "!=")  # type: ignore[assignment]
    __array_ufunc__ = None  # so that a NumPy number on the left leaves the arithmetic to this class

    def __neg__(self) -> Value:
        return Value(self.builder, self.builder.fneg(self.llvm), self.dtype) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return intrinsic("fabs", self) if self.dtype.kind == "f" else select(self < 0, -self, self)


def alike(*items: Any) -> list[Value]:
    """Values and Python's numbers, all as values with the same lanes."""
    widest = max((item for item in items if isinstance(item, Value)), key=lambda value: value.lanes)
    return [widest.like(item) for item in items]


def select(condition: Value, a: Any, b: Any) -> Value:
    """`a if condition else b` in each lane, without a branch. Two plain numbers are taken as indices."""
    if not isinstance(a, Value) and not isinstance(b, Value):
        a = constant(condition.builder, a, INDEX)
    a, b = (choice.broadcast(condition.lanes) for choice in alike(a, b))
    return Value(a.builder, a.builder.select(condition.broadcast(a.lanes).llvm, a.llvm, b.llvm), a.dtype)


def intrinsic(name: str, *items: Any) -> Value:
    """One of LLVM's own functions, such as sqrt, whose arguments and result all have one type."""
    args = alike(*items)
    first, module = args[0], args[0].builder.module
    number = f"{'f' if first.dtype.kind == 'f' else 'i'}{8 * first.dtype.itemsize}"
    name = f"llvm.{name}.{number}" if first.lanes == 1 else f"llvm.{name}.v{first.lanes}{number}"
    operands = [arg.llvm for arg in args]
    function = declared(module, name, first.llvm.type, operands)
    return Value(first.builder, first.builder.call(function, operands), first.dtype)


def declared(module: Any, name: str, result: Any, args: Sequence[Any]) -> Any:
    return module.globals.get(name) or ir.Function(module, ir.FunctionType(result, [arg.type for arg in args]), name)


def fma(a: Any, b: Any, c: Any) -> Value:
    """a × b + c, in one instruction where the processor has one."""
    return intrinsic("fmuladd", a, b, c)


def maximum(a: Any, b: Any) -> Value:
    """As NumPy's: NaN if either is."""
    return _extreme(a, b, lambda a, b: a > b)


def minimum(a: Any, b: Any) -> Value:
    return _extreme(a, b, lambda a, b: a < b)


def _extreme(a: Any, b: Any, beats: Any) -> Value:
    a, b = alike(a, b)
    best = select(beats(a, b), a, b)
    return select(a != a, a, best) if a.dtype.kind == "f" else best
