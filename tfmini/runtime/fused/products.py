"""Matrix products too small for BLAS to repay its set-up, computed a tile at a time in vector registers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tfmini.runtime.fused.machine import emit_fma

_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_UNROLLED = 2  # the longest loop that LLVM may write out


class Matrix(NamedTuple):
    """Where a matrix's elements lie behind a pointer."""

    row_step: int
    column_step: int


@cache
def _register_bytes() -> int:
    features = binding.get_host_cpu_features()
    return 64 if features.get("avx512f") else 32 if features.get("avx") else 16


@intrinsic(prefer_literal=True)
def product(_: Any, a: Any, b: Any, out: Any, geometry: Any) -> Any:
    """out = a b. `geometry` is text, so as to be a constant: m, k, n, and the `Matrix` of each of the three."""
    m, k, n, *rest = map(int, geometry.literal_value.split())
    layouts = [Matrix(*rest[at : at + 2]) for at in (0, 2, 4)]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        # A function for each geometry, so that the steps of an unrolled recurrence share their code.
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values[:3]])
        name = f"product {a.dtype} {geometry.literal_value}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        if function.is_declaration:
            function.linkage = "internal"
            for argument in function.args:
                argument.add_attribute("noalias")  # `a` and `b` may overlap, which is harmless as they are only read
            own = ir.IRBuilder(function.append_basic_block())
            tiles = _Tiles(own, context.get_value_type(a.dtype), a.dtype.bitwidth // 8)
            tiles.multiply(m, k, n, *zip(function.args, layouts, strict=True))
            own.ret_void()
        builder.call(function, values[:3])

    return types.void(a, b, out, geometry), emit


class _Tiles:
    def __init__(self, builder: Any, number: Any, itemsize: int) -> None:
        self.builder, self.number, self.itemsize = builder, number, itemsize
        self.lanes = _register_bytes() // itemsize

    def multiply(self, m: int, k: int, n: int, a: Any, b: Any, out: Any) -> None:
        for column, width in self._blocks(n, 2 * self.lanes):
            panel, first = (b, column) if b[1].column_step == 1 else (self._packed(b, k, column, width), _INDEX(0))
            # Vectors of odd lengths are slow, so two whole ones overlap instead.
            vector = ir.VectorType(self.number, min(self.lanes, 1 << width.bit_length() - 1))
            shifts = sorted({0, width - vector.count})
            # Twelve registers of sums hide the latency of a multiply-add, and leave some for its operands.
            for row, height in self._blocks(m, 6 if len(shifts) > 1 else 8):
                rows = [self.builder.add(row, _INDEX(at)) for at in range(height)]
                sums = [[cgutils.alloca_once(self.builder, vector, zfill=True) for _ in shifts] for _ in rows]
                with self._loop(k) as depth:
                    places = [self._at(panel, depth, first, shift, vector) for shift in shifts]
                    rights = [self.builder.load(place, align=self.itemsize) for place in places]
                    for own, totals in zip(rows, sums, strict=True):
                        left = self._spread(self.builder.load(self._at(a, own, depth)), vector)
                        for total, right in zip(totals, rights, strict=True):
                            self.builder.store(emit_fma(self.builder, left, right, self.builder.load(total)), total)
                for own, totals in zip(rows, sums, strict=True):
                    for total, shift in zip(totals, shifts, strict=True):
                        place = self._at(out, own, column, shift, vector)
                        self.builder.store(self.builder.load(total), place, align=self.itemsize)

    def _packed(self, b: Any, k: int, column: Any, width: int) -> Any:
        """Some columns of a transposed matrix, copied so that each row is one vector."""
        panel = cgutils.alloca_once(self.builder, self.number, size=k * width), Matrix(width, 1)
        with self._loop(k) as depth:
            for at in range(width):
                element = self.builder.load(self._at(b, depth, self.builder.add(column, _INDEX(at))))
                self.builder.store(element, self._at(panel, depth, _INDEX(at)))
        return panel

    def _blocks(self, total: int, size: int) -> Iterator[tuple[Any, int]]:
        """The start and size of each block: a loop over the whole ones, and then what is left."""
        if total >= size:
            with self._loop(total // size) as index:
                yield self.builder.mul(index, _INDEX(size)), size
        if total % size:
            yield _INDEX(total - total % size), total % size

    @contextmanager
    def _loop(self, count: int) -> Iterator[Any]:
        with cgutils.for_range(self.builder, _INDEX(count)) as loop:
            yield loop.index
            last = self.builder.block
        if count > _UNROLLED:
            # The body is a tile already, and unrolling it would only lengthen the compile. LLVM's note names itself.
            module = self.builder.module
            note = ir.MDValue(module, [], str(len(module.metadata)))
            note.operands = (note, module.add_metadata(["llvm.loop.unroll.disable"]))
            last.terminator.set_metadata("llvm.loop", note)

    def _at(self, matrix: Any, row: Any, column: Any, shift: int = 0, kind: Any = None) -> Any:
        pointer, layout = matrix
        for index, step in ((_INDEX(1), shift), (row, layout.row_step), (column, layout.column_step)):
            pointer = self.builder.gep(pointer, [self.builder.mul(index, _INDEX(step))], inbounds=True)
        return pointer if kind is None else self.builder.bitcast(pointer, kind.as_pointer())

    def _spread(self, number: Any, vector: Any) -> Any:
        first = self.builder.insert_element(vector(ir.Undefined), number, _LANE(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_LANE, vector.count)(None))
