"""Elementwise values, reductions and checks as loops over vectors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.native.dispatch.linking import SHARED_KERNEL
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.kernels.formulas import cycles, formula, identity
from tfmini.runtime.native.kernels.walks import STRAIGHT, Walk, domain, nest_for, walk_of, walk_of_totals
from tfmini.runtime.native.llvm.emitter import Array, Index, Kernel, Local
from tfmini.runtime.native.llvm.values import Value, minimum

ArrayOf = Callable[[IRValue], np.ndarray]
Read = tuple[IRValue, Walk]
_BLOCK = 2048  # elements of each array that a band works on at a time; several such fit in the nearest cache
_MOST_SUBTOTALS, _MOST_COLUMN_REGISTERS = 16, 4
_CYCLES_TO_MOVE = 0.15  # an element to or from memory


class Sweep:
    """Values that are computed in one nest of loops."""

    def __init__(self, values: Sequence[IRValue]) -> None:
        self.values, self.size = list(values), math.prod(domain(values[0]))
        self.reductions = [value for value in values if value.op == "reduce"]
        own = set(values)
        reads = [read for value in values for read in reads_of(value) if read[0].base not in own]
        self.reads = [read for read in dict.fromkeys(reads) if not is_literal(read[0])]
        walks = [*(walk for _, walk in self.reads), *map(walk_of_totals, self.reductions)]
        self.nest = nest_for(self.size, (cut for walk in walks for cut in walk.cuts))
        self.cycles = sum(map(cycles, values))


@dataclass(eq=False)
class Band(Group):
    """Sweeps that go through their rows together. See `fusion`."""

    sweeps: list[Sweep] = field(default_factory=list)

    @staticmethod
    def rows_of(sweeps: Sequence[Sweep]) -> int:
        return math.gcd(*(sweep.nest[0] for sweep in sweeps))


def reads_of(value: IRValue) -> list[Read]:
    return [(arg, walk_of(arg, value)) for arg in (value.args[1:] if value.op == "store" else value.args)]


def is_literal(value: IRValue) -> bool:
    return value.op == "constant" and value.shape == ()


def compute(
    k: Kernel, values: Sequence[IRValue], known: dict[IRValue, Value], load: Callable[[Read], Value], lanes: int
) -> list[tuple[IRValue, Value]]:
    """Print the formulas. It gives each value with its vector, or else with the vector that it stores or reduces."""
    loaded: dict[Read, Value] = {}

    def operand(read: Read) -> Value:
        arg = read[0]
        if is_literal(arg):
            return k.constant(arg.detail, arg.dtype, lanes)
        if arg.base in known:
            return known[arg.base]
        if read not in loaded:
            loaded[read] = load(read)
        return loaded[read]

    results = []
    for value in values:
        args = [operand(read) for read in reads_of(value)]
        if value.elementwise and not value.writes:
            args[0] = known[value] = formula(value.op, args, value.dtype)
        results.append((value, args[0]))
    return results


def write_band(steps: StepList, band: Band, array_of: ArrayOf) -> None:
    with steps.kernel(", ".join(dict.fromkeys(value.op for value in band.values))) as k:
        writer = _BandWriter(steps, k, band, array_of)
        writer.write()
    for reduction, subtotals in writer.subtotals.items():
        _write_total(steps, reduction.detail, subtotals, array_of(reduction).reshape(-1))


class _BandWriter:
    """Prints a band: a loop over blocks of rows, and in it each sweep of that block."""

    def __init__(self, steps: StepList, k: Kernel, band: Band, array_of: ArrayOf) -> None:
        self.k, self.band, self.array_of = k, band, array_of
        self.rows = Band.rows_of(band.sweeps)
        self.cost = sum(s.size * (s.cycles + _CYCLES_TO_MOVE * (len(s.reads) + 1)) for s in band.sweeps)
        # Threads cannot add to one total together. So each block of rows makes its own, and a second kernel adds those.
        totals = [value for value in band.outputs if value.op == "reduce" and value.shape[0] % self.rows]
        self.block = self._rows_in_a_block(bool(totals))
        self.items = -(-self.rows // self.block)
        self.subtotals = {v: steps.temporary((self.items, v.size), v.dtype) for v in totals if self.items > 1}
        self.own = set(band.values)
        handed_on = {arg.base for sweep in band.sweeps for arg, _ in sweep.reads} & self.own
        self.kept = handed_on | set(band.outputs)
        self.scratch = {
            value: k.scratch([value.size // self.rows * self.block], value.dtype)
            for value in band.values
            if value in handed_on and value not in band.outputs
        }

    def _rows_in_a_block(self, has_totals: bool) -> int:
        """It depends on the shapes alone, so every number of threads adds in the same order."""
        size = max(sweep.size for sweep in self.band.sweeps)
        most = max(1, min(_BLOCK, size // 4) * self.rows // size)
        if has_totals:
            most = max(most, 8, self.rows // _MOST_SUBTOTALS)
        if most >= self.rows or self.cost < 2 * SHARED_KERNEL:
            return self.rows
        unit = 16 if most >= 16 else 1  # so that a block of single numbers fills its vectors
        even = (rows for rows in range(most - most % unit, most // 3, -unit) if self.rows % rows == 0)
        return next(even, most - most % unit)

    def write(self) -> None:
        for item in self.k.parallel(self.items, self.cost):
            count = minimum(self.rows - item * self.block, self.block) if self.rows % self.block else self.block
            for sweep in self.band.sweeps:
                self._write_sweep(sweep, item, count)

    def _block_of(self, value: IRValue, walk: Walk, sweep: Sweep, item: Index) -> Array:
        """Where the sweep finds the value's elements for this block of rows, with an axis for each of its loops."""
        k, base = self.k, value.base
        if base in self.scratch:
            start = self.scratch[base]
        elif base in self.subtotals:
            start = k.array(self.subtotals[base])[item]
        else:
            whole = k.array(self.array_of(base if base in self.own else value))
            start = whole.restrided([self.block * walk.stride(sweep.size // self.rows)])[item]
        return start.restrided(walk.strides(sweep.nest))

    def _write_sweep(self, sweep: Sweep, item: Index, rows: Index) -> None:
        k, (outer, *inner) = self.k, sweep.nest
        counts = [rows * (outer // self.rows), *inner]
        sources = {read: self._block_of(*read, sweep, item) for read in sweep.reads}
        targets = {
            value: self._block_of(
                value.args[0] if value.writes else value,
                walk_of_totals(value) if value.op == "reduce" else STRAIGHT,
                sweep,
                item,
            )
            for value in sweep.values
            if value.writes or value in self.kept
        }
        for value in sweep.reductions:
            if not _is_row_total(targets[value]):  # so it is added to in memory
                size = value.size // self.rows * rows if value.shape[0] % self.rows == 0 else value.size
                fill(k, targets[value].restrided([1]), size, identity(value.detail, value.dtype))
        lanes = _lanes(k, sweep, counts[-1] if inner else self.block * outer // self.rows)
        rest = outer % lanes if self.block * outer // self.rows % lanes == 0 else None
        _Loops(k, sweep, lanes, rest).write(counts, sources | targets)


def _is_row_total(totals: Array) -> bool:
    """Whether a reduction is along the innermost loop alone, so that each result is stored once."""
    return not totals.strides[-1] and all(totals.strides[:-1])


class _Loops:
    """A sweep's loops. Its `arrays` are one for each of its reads, and one for each value that it keeps."""

    def __init__(self, k: Kernel, sweep: Sweep, lanes: int, rest: int | None) -> None:
        self.k, self.sweep, self.lanes, self.rest = k, sweep, lanes, rest

    def write(self, counts: Sequence[Index], arrays: dict[Any, Array]) -> None:
        k, reductions = self.k, self.sweep.reductions
        self.stored_once = {value for value in reductions if _is_row_total(arrays[value])}
        columns = [v for v in reductions if len(counts) > 1 and arrays[v].strides[-2:] == (0, 1)]
        if not columns or len(columns) * -(-counts[-1] // self.lanes) > _MOST_COLUMN_REGISTERS:
            for row in nested(k, counts[:-1], arrays):
                self._write_row(row, k.blocks(counts[-1], self.lanes, self.rest), {})
            return
        # The totals of a few columns, such as a bias's gradient, stay in registers from row to row.
        blocks = [(at, min(self.lanes, counts[-1] - at)) for at in range(0, counts[-1], self.lanes)]
        for matrix in nested(k, counts[:-2], arrays):
            held = {(v, at): k.local(matrix[v].load(0, at, lanes=width)) for v in columns for at, width in blocks}
            for row in nested(k, counts[-2:-1], matrix):
                self._write_row(row, blocks, held)
            for (value, at), total in held.items():
                matrix[value].store(total.value, 0, at)

    def _write_row(
        self, row: dict[Any, Array], blocks: Iterable[tuple[Index, int]], held: dict[tuple[IRValue, int], Local]
    ) -> None:
        k, sweep = self.k, self.sweep
        fixed = {read: row[read].load() for read in sweep.reads if not row[read].strides[0]}
        totals = {
            value: k.local(k.constant(identity(value.detail, value.dtype), value.dtype, self.lanes))
            for value in sweep.reductions
            if not row[value].strides[0]
        }
        for at, width in blocks:

            def load(read: Read, at: Index = at, width: int = width) -> Value:
                return fixed[read].broadcast(width) if read in fixed else row[read].load(at, lanes=width)

            # All loads come before any store, since a store may be to a variable that another value reads.
            for value, vector in compute(k, sweep.values, {}, load, width):
                if value.op == "check":
                    k.fail_if(vector.astype(bool).any())
                elif value.op != "reduce":
                    if value in row:
                        row[value].store(vector, at)
                elif total := totals.get(value) or (held and held.get((value, at))):
                    _accumulate(total, value, vector)
                else:
                    row[value].store(_combined(value, row[value].load(at, lanes=width), vector), at)
        for value, total in totals.items():
            result = total.value.fold(partial(_combined, value))
            row[value].store(result if value in self.stored_once else _combined(value, row[value].load(), result))


def _combined(reduction: IRValue, a: Value, b: Value) -> Value:
    return formula(reduction.detail, [a, b.astype(reduction.dtype)], reduction.dtype)


def _accumulate(total: Local, reduction: IRValue, terms: Value) -> None:
    before, terms = total.value, terms.astype(reduction.dtype)
    if terms.lanes < before.lanes:  # the end of a row
        nothing = terms.like(identity(reduction.detail, reduction.dtype))
        terms = terms.shuffle([min(lane, terms.lanes) for lane in range(before.lanes)], nothing)
    total.value = _combined(reduction, before, terms)


def _lanes(k: Kernel, sweep: Sweep, count: int) -> int:
    """A register's worth. In a long row, more: the processor then has other work while it waits for a result."""
    dtypes = [arg.dtype for value in sweep.values for arg in (*value.args, *[value] * (value.op != "reduce"))]
    lanes = k.lanes(max([dtype for dtype in dtypes if dtype.kind == "f"] or dtypes, key=lambda dtype: dtype.itemsize))
    if not sweep.reductions and sum(cycles(value) > 1 for value in sweep.values) > 2:  # such as a cell's gates
        return count if count <= 5 * lanes else 2 * lanes
    if count < 16 * lanes:
        return min(count, lanes)
    has_series = any(cycles(value) > 1 for value in sweep.values)
    return lanes * (2 if (has_series or sweep.reductions) and len(sweep.values) < 30 else 1)


def nested(k: Kernel, counts: Sequence[Index], arrays: dict[Any, Array]) -> Iterator[dict[Any, Array]]:
    """Loops over the first axes of some arrays, which give what is left of each."""
    if not counts:
        yield arrays
        return
    for index in k.range(counts[0]):
        yield from nested(k, counts[1:], {key: array[index] for key, array in arrays.items()})


def fill(k: Kernel, array: Array, count: Index, number: float) -> None:
    for at, width in k.blocks(count, k.lanes(array.dtype)):
        array.store(k.constant(number, array.dtype, width), at)


def _write_total(steps: StepList, op: str, subtotals: np.ndarray, out: np.ndarray) -> None:
    with steps.kernel(f"{op} subtotals") as k:
        parts, result = k.array(subtotals), k.array(out)
        for at, width in k.parallel_blocks(out.size, k.lanes(out.dtype), subtotals.size * _CYCLES_TO_MOVE):
            total = k.local(parts.load(0, at, lanes=width))
            for part in k.range(1, len(subtotals)):
                total.value = formula(op, [total.value, parts.load(part, at, lanes=width)], out.dtype)
            result.store(total.value, at)
