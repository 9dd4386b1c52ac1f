"""Compiling loops to machine code, and calling them."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numba
import numpy as np
from numba.core.compiler import Compiler

from tfmini.graph.dtypes import float32, float64
from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.fused import machine
from tfmini.runtime.fused.functions import functions
from tfmini.runtime.fused.loops import loops_for
from tfmini.runtime.fused.pointers import Pointers
from tfmini.runtime.fused.products import product


class Kernel:
    """Consecutive groups as one function, bound to its arrays. It returns 1 if a check stopped it, else 0."""

    def __init__(self, groups: Sequence[Group], array_of: Callable[[IRValue], np.ndarray]) -> None:
        self._arrays = [array_of(value) for group in groups for value in (*group.inputs, *group.outputs)]
        pointers = Pointers(self._arrays)
        body = [line for group in groups for line in loops_for(group, array_of, pointers)]
        arguments = pointers.arguments.values()
        heading = f"def kernel({', '.join(name for name, _ in arguments)}):"
        self.source = "\n    ".join([heading, *body, "return 0"])
        self._code = _compiled(self.source, tuple(dtype for _, dtype in arguments))
        # Numba takes its time over each array argument, so all the addresses go in one table.
        self._table = np.array([self._code.address, *pointers.arguments], np.int64)
        entry = _entry(len(arguments))
        self.entry, self.table = entry.address, self._table.ctypes.data
        self.call = partial(entry.ctypes, self.table)
        self.call.owner = self  # type: ignore[attr-defined]  # the call holds only addresses

    def reading_in_place(self, buffers: Sequence[np.ndarray]) -> Callable[..., int]:
        """A call that takes arrays in place of `buffers`, which the kernel only reads. That saves copying them in."""
        table, usual, entry = self._table.copy(), self._table.tolist(), self.call.func
        slots = [
            (slot, at, address - buffer.ctypes.data)
            for at, buffer in enumerate(buffers)
            for slot, address in enumerate(usual)
            if 0 <= address - buffer.ctypes.data < buffer.nbytes
        ]
        table_address = table.ctypes.data

        def call(*arrays: np.ndarray) -> int:
            held = [array if array.flags.c_contiguous and array.flags.aligned else array.copy() for array in arrays]
            for slot, at, offset in slots:
                table[slot] = held[at].ctypes.data + offset
            return entry(table_address)

        return call


class _WithoutAliasing(Compiler):
    """Tells LLVM that the pointers do not overlap, which lets it keep values in registers."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


@lru_cache(maxsize=128)
def _compiled(source: str, dtypes: tuple[np.dtype, ...]) -> Any:
    names = {
        "np": np,
        "product": product,
        **vars(machine),
        **{str(np.dtype(code)): np.dtype(code).type for code in "bhiqBHIQfd"},
    }
    for dtype in (float32, float64):
        names |= {f"{name}_{dtype}": function for name, function in functions(dtype).items()}
    exec(source, names)
    pointers = [numba.types.CPointer(numba.uint8 if dtype.kind == "b" else numba.from_dtype(dtype)) for dtype in dtypes]
    return numba.cfunc(numba.int64(*pointers), error_model="numpy", pipeline_class=_WithoutAliasing)(names["kernel"])


@cache
def _entry(count: int) -> Any:
    call = machine.table_caller(count)
    return numba.cfunc(numba.int64(numba.int64))(lambda table: call(table))
