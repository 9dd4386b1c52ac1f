"""Printing one kernel, which is a function in LLVM IR, with loops and arrays that read like Python's.

    x, y = k.array(source), k.array(target)
    for start, lanes in k.blocks(len(source), k.lanes(source.dtype)):
        y.store(2 * x.load(start, lanes=lanes), start)

Python goes through such a loop's body once, or once for each size of block, and what it prints is the loop.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from tfmini.runtime.native.llvm import jit
from tfmini.runtime.native.llvm.values import BOOL, INDEX, Builder, Value, constant, llvm_type
from tfmini.runtime.store import CACHE_LINE

Index = Any  # an int, or a Value of dtype INDEX
_BYTE = np.dtype(np.uint8)


class Array:
    """Elements behind a pointer, with strides that count elements. Nothing checks that an index is in range."""

    def __init__(
        self, builder: Builder, pointer: str, dtype: np.dtype, shape: Sequence[int], strides: Sequence[int]
    ) -> None:
        self.builder, self.pointer, self.dtype = builder, pointer, dtype
        self.shape, self.strides = tuple(shape), tuple(strides)
        self._stored = _BYTE if dtype == BOOL else dtype

    def __getitem__(self, indices: Any) -> Array:
        """The part at these indices of the first axes."""
        indices = indices if isinstance(indices, tuple) else (indices,)
        rest = slice(len(indices), None)
        return Array(self.builder, self.address(*indices), self.dtype, self.shape[rest], self.strides[rest])

    def shifted(self, *indices: Index) -> Array:
        """array[i:, j:], which keeps its axes. Small constant indices into it cost no instruction."""
        return Array(self.builder, self.address(*indices), self.dtype, self.shape, self.strides)

    def restrided(self, strides: Sequence[int]) -> Array:
        """The same memory, with other axes."""
        return Array(self.builder, self.pointer, self.dtype, (), strides)

    def address(self, *indices: Index) -> str:
        offsets, fixed = [], 0
        for index, stride in zip(indices, self.strides, strict=False):
            if not isinstance(index, Value):
                fixed += index * stride
            elif stride:
                offsets.append((index if stride == 1 else index * stride).name)
        pointer = self.pointer
        for offset in [*offsets, fixed] if fixed else offsets:
            pointer = self.builder.emit(f"getelementptr {llvm_type(self._stored)}, ptr {pointer}, i64 {offset}")
        return pointer

    def load(self, *indices: Index, lanes: int = 1, axis: int = -1) -> Value:
        """So many elements along `axis`, from these indices on. It is one instruction if the stride is 1 or 0."""
        stride = self.strides[axis] if lanes > 1 else 1
        if stride == 0:
            return self.load(*indices).broadcast(lanes)
        if stride != 1:
            line = Array(self.builder, self.address(*indices), self.dtype, [lanes], [stride])
            vector = constant(self.builder, 0, self.dtype, lanes)
            for lane in range(lanes):
                vector = vector.with_lane(lane, line.load(lane))
            return vector
        loaded = self.builder.emit(f"load {llvm_type(self._stored, lanes)}, ptr {self.address(*indices)}, align 1")
        return Value(self.builder, loaded, self._stored, lanes).astype(self.dtype)

    def store(self, value: Value, *indices: Index, axis: int = -1) -> None:
        """The reverse of `load`."""
        if value.lanes > 1 and self.strides[axis] != 1:
            line = Array(self.builder, self.address(*indices), self.dtype, [value.lanes], [self.strides[axis]])
            for lane in range(value.lanes):
                line.store(value.shuffle([lane]), lane)
        else:
            stored = value.astype(self.dtype).astype(self._stored)
            self.builder.do(f"store {stored}, ptr {self.address(*indices)}, align 1")


class Local:
    """A variable that keeps its value from one turn of a loop to the next. LLVM gives it a register."""

    def __init__(self, slot: str, first: Value) -> None:
        self._slot, self._first = slot, first
        self.value = first

    @property
    def value(self) -> Value:
        return self._first.made_by(f"load {self._first.type}, ptr {self._slot}")

    @value.setter
    def value(self, value: Any) -> None:
        self._first.builder.do(f"store {self._first.like(value)}, ptr {self._slot}")


class Function:
    """A function that takes and returns 64-bit integers. It returns 0 unless it says otherwise."""

    def __init__(self, name: str, parameters: Sequence[str]) -> None:
        self.name, self.builder = name, Builder()
        self.parameters = [Value(self.builder, f"%{parameter}", INDEX) for parameter in parameters]
        self._prologue: list[str] = []
        self._block = "entry"  # the label of the lines that are being printed

    @property
    def source(self) -> str:
        heading = f"define i64 @{self.name}({', '.join(map(str, self.parameters))}) nounwind {{"
        lines = [heading, "entry:", *self._prologue, *self.builder.lines, "  ret i64 0", "}"]
        return "\n".join([*lines, *self.builder.declarations])

    def _at_the_start(self, stem: str, instruction: str) -> str:
        name = f"%{stem}{len(self._prologue)}"
        self._prologue.append(f"  {name} = {instruction}")
        return name

    def _label(self, label: str) -> None:
        self.builder.lines.append(f"{label}:")
        self._block = label

    def constant(self, number: Any, dtype: Any = INDEX, lanes: int = 1) -> Value:
        """A number in every lane, or a list with a number for each. A Value is left as it is."""
        return number if isinstance(number, Value) else constant(self.builder, number, dtype, lanes)

    def local(self, first: Any) -> Local:
        first = self.constant(first)
        return Local(self._at_the_start("local", f"alloca {first.type}"), first)

    def at(self, address: Value, dtype: Any = INDEX, strides: Sequence[int] = (1,)) -> Array:
        """The array that starts at an address."""
        return Array(self.builder, self.builder.emit(f"inttoptr {address} to ptr"), np.dtype(dtype), (), strides)

    def range(self, *bounds: Index) -> Iterator[Index]:
        """A loop, as Python's `range` with a positive step. The bounds may be Values."""
        start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        is_known = not any(isinstance(bound, Value) for bound in (start, stop, step))
        if is_known and len(range(start, stop, step)) < 2:
            yield from range(start, stop, step)
            return
        builder, start, before = self.builder, self.constant(start), self._block
        number = len(builder.lines)
        loop, done, index = f"loop{number}", f"done{number}", Value(builder, f"%i{number}", INDEX)
        builder.do(f"br label %{loop}" if is_known else f"br {start < stop}, label %{loop}, label %{done}")
        self._label(loop)
        builder.do("")  # the line that sets the index needs the label of the body's end
        line = len(builder.lines) - 1
        yield index
        following = index.made_by(f"add nsw {index}, {self.constant(step).name}")
        builder.lines[line] += f"{index.name} = phi i64 [{start.name}, %{before}], [{following.name}, %{self._block}]"
        builder.do(f"br {following < stop}, label %{loop}, label %{done}")
        self._label(done)

    def forever(self) -> Iterator[Index]:
        return self.range(2**62)

    def blocks(self, total: Index, size: int, rest: int | None = None) -> Iterator[tuple[Index, int]]:
        """The start and size of each block: a loop over the whole ones, and then what is left.

        If `total` is a Value, what is left comes in a loop over blocks of 1, unless it can only be 0 or `rest`.
        """
        if isinstance(total, Value):
            whole = total - total % size
            yield from ((start, size) for start in self.range(0, whole, size))
            if rest != 0:
                yield from ((start, rest or 1) for start in self.range(whole, total, rest or 1))
            return
        for start in self.range(0, total - total % size, size):
            yield start, size
        if total % size:
            yield total - total % size, total % size

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.either(condition) as (then, otherwise):
            with then:
                yield
            with otherwise:
                pass

    @contextmanager
    def either(self, condition: Value) -> Iterator[list[AbstractContextManager[None]]]:
        """`with f.either(condition) as (then, otherwise)`, and inside that a `with` for each of the two."""
        then, otherwise, end = (f"{word}{len(self.builder.lines)}" for word in ("then", "else", "end"))

        @contextmanager
        def branch(label: str) -> Iterator[None]:
            self._label(label)
            yield
            self.builder.do(f"br label %{end}")

        self.builder.do(f"br {condition}, label %{then}, label %{otherwise}")
        yield [branch(then), branch(otherwise)]
        self._label(end)

    def return_(self, result: Index) -> None:
        self.builder.do(f"ret {self.constant(result)}")
        self._label(f"unreached{len(self.builder.lines)}")

    def return_if(self, condition: Value, result: Index) -> None:
        with self.when(condition):
            self.return_(result)

    def call(self, function: Function | Index, *args: Index) -> Value:
        """Call a function that is compiled with this one, or the one at an address."""
        callee = f"@{function.name}" if isinstance(function, Function) else self.at(self.constant(function)).pointer
        listed = ", ".join(str(self.constant(arg)) for arg in args)
        return Value(self.builder, self.builder.emit(f"call i64 {callee}({listed})"), INDEX)


class Kernel(Function):
    """A function of arrays. Their addresses come in a table, so kernels that print the same text share their code."""

    def __init__(self) -> None:
        super().__init__("kernel", ["table", "first", "last", "scratch"])
        self.registers = jit.processor.registers
        self.arrays: list[np.ndarray] = []
        self.items, self.cost, self.scratch_bytes = 1, 0.0, 0
        self._table = self._at_the_start("addresses", "inttoptr i64 %table to ptr")

    def lanes(self, dtype: Any) -> int:
        """How many such numbers fill a vector register."""
        return jit.processor.vector_bytes // np.dtype(dtype).itemsize

    def array(self, array: np.ndarray) -> Array:
        """A NumPy array or view, as an argument of the kernel."""
        slot = self._at_the_start("slot", f"getelementptr i64, ptr {self._table}, i64 {len(self.arrays)}")
        pointer = self._at_the_start("array", f"load ptr, ptr {slot}")
        self.arrays.append(array)
        strides = [step // array.itemsize * (n > 1) for step, n in zip(array.strides, array.shape, strict=True)]
        return Array(self.builder, pointer, array.dtype, array.shape, strides)

    def scratch(self, shape: Sequence[int], dtype: Any) -> Array:
        """Memory of the running thread's own, on a cache line. It holds rubbish at the start of each call."""
        dtype, start = np.dtype(dtype), self._at_the_start("own", f"add i64 %scratch, {self.scratch_bytes}")
        self.scratch_bytes += -(-math.prod(shape) * dtype.itemsize // CACHE_LINE) * CACHE_LINE
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return Array(self.builder, self._at_the_start("own", f"inttoptr i64 {start} to ptr"), dtype, shape, strides)

    def parallel(self, items: int, cost: float) -> Iterator[Index]:
        """The kernel's outer loop, over items that are independent. All of them together take `cost` cycles.

        Threads call the kernel for a stretch of items each, so the code before this loop runs once for each stretch.
        """
        self.items, self.cost = items, cost
        return self.range(1) if items == 1 else self.range(*self.parameters[1:3])

    def parallel_blocks(self, total: int, size: int, cost: float) -> Iterator[tuple[Index, int]]:
        """`blocks`, as the kernel's outer loop."""
        for item in self.parallel(-(-total // size), cost):
            if total % size == 0 or total < size:
                yield item * size, min(size, total)
                continue
            with self.either(item < total // size) as (whole, rest):
                with whole:
                    yield item * size, size
                with rest:
                    yield total - total % size, total % size

    def fail_if(self, condition: Value) -> None:
        """Stop the run, so that the interpreter can say what is wrong."""
        self.return_if(condition, 1)
