"""Numbers and vectors in the processor's registers. Arithmetic on a Value prints a line of LLVM IR."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)


class Builder:
    """The lines of one function. Each result gets a new name, since LLVM assigns to a name only once."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}  # of LLVM's own functions

    def emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")


@cache
def llvm_type(dtype: np.dtype, lanes: int = 1) -> str:
    if dtype.kind == "f":
        number = "float" if dtype.itemsize == 4 else "double"
    else:
        number = "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"
    return number if lanes == 1 else f"<{lanes} x {number}>"


def constant(builder: Builder, number: Any, dtype: Any, lanes: int = 1) -> Value:
    """A number in every lane, or a list with a number for each."""
    if type(number) is int and dtype is INDEX and lanes == 1:
        return Value(builder, str(number), INDEX)
    dtype = np.dtype(dtype)
    words = [_literal(one) for one in np.asarray(number).astype(dtype).ravel().tolist()]
    if len(words) > 1:
        return Value(builder, f"<{', '.join(f'{llvm_type(dtype)} {word}' for word in words)}>", dtype, len(words))
    return Value(builder, words[0] if lanes == 1 else f"splat ({llvm_type(dtype)} {words[0]})", dtype, lanes)


def _literal(number: float) -> str:
    """LLVM takes a float's digits only if they are exact. Otherwise it wants the bits, as of a double."""
    if not isinstance(number, float):
        return str(int(number))
    return repr(number) if abs(number) < 1e9 and number * 256 % 1 == 0 else f"0x{struct.pack('>d', number).hex()}"


def _operator(on_floats: str, on_signed: str, on_others: str, gives_bool: bool = False) -> Callable[..., Value]:
    def apply(a: Any, b: Any) -> Value:
        a, b = alike(a, b)
        instruction = on_floats if a.dtype.kind == "f" else on_signed if a.dtype.kind == "i" else on_others
        return a.made_by(f"{instruction} {a}, {b.name}", BOOL if gives_bool else a.dtype)

    return apply


def _comparison(name: str) -> Callable[..., Value]:
    """Beside a NaN, each of these is false."""
    return _operator(f"fcmp o{name}", f"icmp s{name}", f"icmp u{name}", gives_bool=True)


class Value:
    """One number, or a vector of `lanes` of them. Beside a vector, a single number is repeated in every lane.

    Integers wrap, as NumPy's do, but `//` and `%` round towards zero.
    """

    __slots__ = ("builder", "dtype", "lanes", "name", "type")

    def __init__(self, builder: Builder, name: str, dtype: np.dtype, lanes: int = 1) -> None:
        self.builder, self.name, self.dtype, self.lanes = builder, name, dtype, lanes
        self.type = llvm_type(dtype, lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a Value is not known until the kernel runs; use `select` or `Kernel.when`")

    def made_by(self, instruction: str, dtype: np.dtype | None = None, lanes: int = 0) -> Value:
        """The result of an instruction, by default with this value's dtype and lanes."""
        dtype = self.dtype if dtype is None else dtype
        return Value(self.builder, self.builder.emit(instruction), dtype, lanes or self.lanes)

    def like(self, number: Any) -> Value:
        """`number` with this value's dtype and lanes."""
        if isinstance(number, Value):
            return number.broadcast(self.lanes)
        return constant(self.builder, number, self.dtype, self.lanes)

    def broadcast(self, lanes: int) -> Value:
        return self if lanes in (1, self.lanes) else self.shuffle([0] * lanes)

    def shuffle(self, order: Sequence[int], other: Value | None = None) -> Value:
        """The lanes that `order` names. Those of `other` are numbered after this value's own."""
        if len(order) == 1:
            source = self if other is None or order[0] < self.lanes else other
            return self.made_by(f"extractelement {source._as_vector()}, i32 {order[0] % self.lanes}", lanes=1)
        second = f"<{self.lanes} x {llvm_type(self.dtype)}> poison" if other is None else other._as_vector()
        mask = f"<{', '.join(f'i32 {lane}' for lane in order)}>" if any(order) else "zeroinitializer"
        instruction = f"shufflevector {self._as_vector()}, {second}, <{len(order)} x i32> {mask}"
        return self.made_by(instruction, lanes=len(order))

    def _as_vector(self) -> str:
        if self.lanes > 1:
            return str(self)
        return f"<1 x {self.type}> " + self.builder.emit(f"insertelement <1 x {self.type}> poison, {self}, i32 0")

    def with_lane(self, lane: int, number: Value) -> Value:
        return self.made_by(f"insertelement {self}, {number}, i32 {lane}")

    def any(self) -> Value:
        """Whether any lane of a boolean is true."""
        bits = self.builder.emit(f"bitcast {self} to i{self.lanes}")
        return self.made_by(f"icmp ne i{self.lanes} {bits}, 0", lanes=1)

    def fold(self, combine: Callable[[Value, Value], Value]) -> Value:
        """All lanes combined into one number, half against half: `vector.fold(operator.add)` is their sum."""
        if self.lanes == 1:
            return self
        half = self.lanes // 2
        folded = combine(self.shuffle(range(half)), self.shuffle(range(half, 2 * half))).fold(combine)
        return combine(folded, self.shuffle([2 * half])) if self.lanes % 2 else folded

    def astype(self, dtype: Any) -> Value:
        if (dtype := np.dtype(dtype)) == self.dtype:
            return self
        if dtype == BOOL:
            return self != 0
        is_wider, is_signed = dtype.itemsize > self.dtype.itemsize or self.dtype == BOOL, self.dtype.kind == "i"
        if self.dtype.kind == "f":
            instruction = "fptosi" if dtype.kind != "f" else "fpext" if is_wider else "fptrunc"
        elif dtype.kind == "f":
            instruction = "sitofp" if is_signed else "uitofp"
        elif is_wider:
            instruction = "sext" if is_signed else "zext"
        else:
            instruction = "trunc" if dtype.itemsize < self.dtype.itemsize else "bitcast"
        return self.made_by(f"{instruction} {self} to {llvm_type(dtype, self.lanes)}", dtype)

    def view(self, dtype: Any) -> Value:
        """The same bits, read as another dtype of the same width."""
        return self.made_by(f"bitcast {self} to {llvm_type(np.dtype(dtype), self.lanes)}", np.dtype(dtype))

    __add__ = __radd__ = _operator("fadd", "add", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul", "mul")
    __sub__ = _operator("fsub", "sub", "sub")
    __truediv__ = __floordiv__ = _operator("fdiv", "sdiv", "udiv")
    __mod__ = _operator("frem", "srem", "urem")
    __and__, __or__, __xor__ = _operator("", "and", "and"), _operator("", "or", "or"), _operator("", "xor", "xor")
    __lshift__, __rshift__ = _operator("", "shl", "shl"), _operator("", "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__ = _comparison("lt"), _comparison("le"), _comparison("gt"), _comparison("ge")
    __eq__ = _operator("fcmp oeq", "icmp eq", "icmp eq", gives_bool=True)  # type: ignore[assignment]
    __ne__ = _operator("fcmp une", "icmp ne", "icmp ne", gives_bool=True)  # type: ignore[assignment]
    __array_ufunc__ = None  # so that a NumPy number on the left leaves the arithmetic to this class

    def __rsub__(self, number: Any) -> Value:
        return self.like(number) - self

    def __rtruediv__(self, number: Any) -> Value:
        return self.like(number) / self

    def __neg__(self) -> Value:
        return self.made_by(f"fneg {self}") if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return intrinsic("fabs", self) if self.dtype.kind == "f" else select(self < 0, -self, self)


def alike(*items: Any) -> list[Value]:
    """Values and Python's numbers, all as values with the same lanes."""
    widest: Any = None
    for item in items:
        if isinstance(item, Value) and (widest is None or item.lanes > widest.lanes):
            widest = item
    return [widest.like(item) for item in items]


def select(condition: Value, a: Any, b: Any) -> Value:
    """`a if condition else b` in each lane, without a branch. Two plain numbers are taken as indices."""
    if not isinstance(a, Value) and not isinstance(b, Value):
        a = constant(condition.builder, a, INDEX)
    a, b = (choice.broadcast(condition.lanes) for choice in alike(a, b))
    return a.made_by(f"select {condition.broadcast(a.lanes)}, {a}, {b}")


def intrinsic(name: str, *items: Any) -> Value:
    """One of LLVM's own functions, such as sqrt, whose arguments and result all have one type."""
    first, *_ = args = alike(*items)
    number = f"{'f' if first.dtype.kind == 'f' else 'i'}{8 * first.dtype.itemsize}"
    function = f"{first.type} @llvm.{name}.{number if first.lanes == 1 else f'v{first.lanes}{number}'}"
    first.builder.declarations[f"declare {function}({', '.join([first.type] * len(args))})"] = None
    return first.made_by(f"call {function}({', '.join(map(str, args))})")


def fma(a: Any, b: Any, c: Any) -> Value:
    """a × b + c, in one instruction where the processor has one."""
    return intrinsic("fmuladd", a, b, c)


def maximum(a: Any, b: Any) -> Value:
    """As NumPy's: NaN if either is."""
    a, b = alike(a, b)
    return select(a <= b, b, a) if _is_finite_constant(b) else _or_nan(a, select(a > b, a, b))


def minimum(a: Any, b: Any) -> Value:
    a, b = alike(a, b)
    return select(a >= b, b, a) if _is_finite_constant(b) else _or_nan(a, select(a < b, a, b))


def _or_nan(a: Value, other: Value) -> Value:
    return select(a != a, a, other) if a.dtype.kind == "f" else other


def _is_finite_constant(value: Value) -> bool:
    return value.name.startswith("splat") and "0x" not in value.name  # see `_literal`
