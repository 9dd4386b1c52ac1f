"""Printing one kernel, which is a function in LLVM IR, with loops and arrays that read like Python's.

    x, y = k.array(source), k.array(target)
    for start, lanes in k.blocks(len(source), k.lanes(source.dtype)):
        y.store(2 * x.load(start, lanes=lanes), start)

Python goes through such a loop's body once, or once for each size of block, and what it prints is the loop.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from llvmlite import ir

from tfmini.runtime.native import jit
from tfmini.runtime.native.values import BOOL, INDEX, Value, constant, declared, llvm_type
from tfmini.runtime.store import CACHE_LINE

Index = Any  # an int, or a Value of dtype INDEX
WORD, POINTER = llvm_type(INDEX), ir.PointerType()
_BYTE = np.dtype(np.uint8)


class Array:
    """Elements behind a pointer, with strides that count elements. Nothing checks that an index is in range."""

    def __init__(
        self, builder: Any, pointer: Any, dtype: np.dtype, shape: Sequence[int], strides: Sequence[int]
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

    def address(self, *indices: Index) -> Any:
        terms = [(index, stride) for index, stride in zip(indices, self.strides, strict=False) if stride]
        offsets = [
            (index if stride == 1 else index * stride).llvm for index, stride in terms if isinstance(index, Value)
        ]
        fixed = sum(index * stride for index, stride in terms if not isinstance(index, Value))
        pointer = self.pointer
        for offset in [*offsets, WORD(int(fixed))] if fixed else offsets:
            pointer = self.builder.gep(pointer, [offset], source_etype=llvm_type(self._stored))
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
        loaded = self.builder.load(self.address(*indices), typ=llvm_type(self._stored, lanes), align=1)
        return Value(self.builder, loaded, self._stored).astype(self.dtype)

    def store(self, value: Value, *indices: Index, axis: int = -1) -> None:
        """The reverse of `load`."""
        if value.lanes > 1 and self.strides[axis] != 1:
            line = Array(self.builder, self.address(*indices), self.dtype, [value.lanes], [self.strides[axis]])
            for lane in range(value.lanes):
                line.store(value.shuffle([lane]), lane)
        else:
            self.builder.store(value.astype(self.dtype).astype(self._stored).llvm, self.address(*indices), align=1)


class Local:
    """A variable that keeps its value from one turn of a loop to the next. LLVM gives it a register."""

    def __init__(self, slot: Any, first: Value) -> None:
        self._slot, self._first = slot, first
        self.value = first

    @property
    def value(self) -> Value:
        return Value(self._first.builder, self._first.builder.load(self._slot), self._first.dtype)

    @value.setter
    def value(self, value: Any) -> None:
        self._first.builder.store(self._first.like(value).llvm, self._slot)


class Function:
    """The body of a function that takes and returns 64-bit integers. It returns 0 unless it says otherwise."""

    def __init__(self, module: Any, name: str, parameters: Sequence[str]) -> None:
        self.llvm = ir.Function(module, ir.FunctionType(WORD, [WORD] * len(parameters)), name)
        self.llvm.attributes.add("nounwind")
        self.entry = ir.IRBuilder(self.llvm.append_basic_block("entry"))  # for what is done once, at the start
        self._body = self.llvm.append_basic_block("body")
        self.builder = ir.IRBuilder(self._body)
        for argument, parameter in zip(self.llvm.args, parameters, strict=True):
            argument.name = parameter
        self.parameters = [Value(self.builder, argument, INDEX) for argument in self.llvm.args]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.entry.branch(self._body)
        self.builder.ret(WORD(0))

    def constant(self, number: Any, dtype: Any = INDEX, lanes: int = 1) -> Value:
        """A number in every lane, or a list with a number for each. A Value is left as it is."""
        return number if isinstance(number, Value) else constant(self.builder, number, dtype, lanes)

    def local(self, first: Any) -> Local:
        first = self.constant(first)
        return Local(self.entry.alloca(first.llvm.type), first)

    def at(self, address: Value, dtype: Any = INDEX, strides: Sequence[int] = (1,)) -> Array:
        """The array that starts at an address."""
        return Array(self.builder, self.builder.inttoptr(address.llvm, POINTER), np.dtype(dtype), (), strides)

    def range(self, *bounds: Index) -> Iterator[Index]:
        """A loop, as Python's `range` with a positive step. The bounds may be Values."""
        start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        is_known = not any(isinstance(bound, Value) for bound in (start, stop, step))
        if is_known and len(range(start, stop, step)) < 2:
            yield from range(start, stop, step)
            return
        builder, start = self.builder, self.constant(start)
        before, loop, after = builder.block, builder.append_basic_block("loop"), builder.append_basic_block("done")
        if is_known:
            builder.branch(loop)
        else:
            builder.cbranch((start < stop).llvm, loop, after)
        builder.position_at_end(loop)
        index = Value(builder, builder.phi(WORD, "i"), INDEX)
        yield index
        following = Value(builder, builder.add(index.llvm, self.constant(step).llvm, flags=["nsw"]), INDEX)
        index.llvm.add_incoming(start.llvm, before)
        index.llvm.add_incoming(following.llvm, builder.block)
        builder.cbranch((following < stop).llvm, loop, after)
        builder.position_at_end(after)

    def forever(self) -> Iterator[Index]:
        return self.range(2**62)

    def blocks(self, total: Index, size: int) -> Iterator[tuple[Index, int]]:
        """The start and size of each block: a loop over the whole ones, and then what is left.

        If `total` is a Value, what is left comes in a loop over blocks of 1.
        """
        if isinstance(total, Value):
            whole = total - total % size
            yield from ((start, size) for start in self.range(0, whole, size))
            yield from ((start, 1) for start in self.range(whole, total))
            return
        for start in self.range(0, total - total % size, size):
            yield start, size
        if total % size:
            yield total - total % size, total % size

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.builder.if_then(condition.llvm):
            yield

    def either(self, condition: Value) -> Any:
        """`with f.either(condition) as (then, otherwise)`, and inside that a `with` for each of the two."""
        return self.builder.if_else(condition.llvm)

    def return_(self, result: Index) -> None:
        self.builder.ret(self.constant(result).llvm)

    def return_if(self, condition: Value, result: Index) -> None:
        with self.when(condition):
            self.return_(result)

    def call(self, function: Function | Index, *args: Index) -> Value:
        """Call a function of the same module, or the one at an address."""
        if isinstance(function, Function):
            callee = function.llvm
        else:
            kind = ir.FunctionType(WORD, [WORD] * len(args))
            callee = self.builder.inttoptr(self.constant(function).llvm, kind.as_pointer())
        return Value(self.builder, self.builder.call(callee, [self.constant(arg).llvm for arg in args]), INDEX)

    def pause(self) -> None:
        """Tell the processor that this loop only waits."""
        name, args = ("aarch64.isb", [ir.IntType(32)(15)]) if jit.target.is_arm else ("x86.sse2.pause", [])
        self.builder.call(declared(self.llvm.module, f"llvm.{name}", ir.VoidType(), args), args)


class Kernel(Function):
    """A function of arrays. Their addresses come in a table, so kernels that print the same text share their code."""

    def __init__(self) -> None:
        super().__init__(ir.Module(), "kernel", ["table", "first", "last", "scratch"])
        self.registers = jit.target.registers
        self.arrays: list[np.ndarray] = []
        self.items, self.cost, self.scratch_bytes = 1, 0.0, 0
        self._table = self.entry.inttoptr(self.llvm.args[0], POINTER)

    def lanes(self, dtype: Any) -> int:
        """How many such numbers fill a vector register."""
        return jit.target.vector_bytes // np.dtype(dtype).itemsize

    def array(self, array: np.ndarray) -> Array:
        """A NumPy array or view, as an argument of the kernel."""
        slot = self.entry.gep(self._table, [WORD(len(self.arrays))], source_etype=WORD)
        pointer = self.entry.load(slot, f"array{len(self.arrays)}", typ=POINTER)
        self.arrays.append(array)
        strides = [step // array.itemsize * (n > 1) for step, n in zip(array.strides, array.shape, strict=True)]
        return Array(self.builder, pointer, array.dtype, array.shape, strides)

    def scratch(self, shape: Sequence[int], dtype: Any) -> Array:
        """Memory of the running thread's own, on a cache line. It holds rubbish at the start of each call."""
        dtype, start = np.dtype(dtype), self.entry.add(self.llvm.args[3], WORD(self.scratch_bytes))
        self.scratch_bytes += -(-math.prod(shape) * dtype.itemsize // CACHE_LINE) * CACHE_LINE
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return Array(self.builder, self.entry.inttoptr(start, POINTER), dtype, shape, strides)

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
