"""Printing a nest of loops as it is planned: tasks, then blocks of the sum, then tiles in registers."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from tfmini.runtime.native.llvm.emitter import Array, Index, Kernel
from tfmini.runtime.native.llvm.values import Value, fma, maximum, select
from tfmini.runtime.native.products.axes import Sizes
from tfmini.runtime.native.products.blocks import NestPlan

Point = tuple[Sizes, int]  # where one vector lies in a tile, and how many of its lanes count
Store = Callable[[Array, Value, Sizes], None]


class NestPrinter:
    """Every array has an axis for each loop. Loops shift the arrays, so that a tile's indices are constants."""

    def __init__(self, k: Kernel, kind: str, plan: NestPlan, dtype: np.dtype) -> None:
        self.k, self.kind, self.plan, self.dtype = k, kind, plan, dtype
        self.vector = plan.vector
        self.free = [at for at, axis in enumerate(plan.axes) if not axis.is_folded]
        self.folded = [at for at, axis in enumerate(plan.axes) if axis.is_folded]
        self.lengths: list[Index] = [axis.length for axis in plan.axes]  # of the present block

    def write(self, result: Array, operands: Sequence[Array], adds: bool) -> None:
        """With `adds`, the result's elements may be met more than once, and are added to."""
        plan = self.plan
        serial = [at for at in range(len(plan.axes)) if at not in plan.shared]
        for result_block, *blocks in self._tasks([result, *operands]):
            if plan.sums_in_blocks and not adds:
                self._sum_in_blocks(result_block, blocks)
                continue
            for place, *parts in self._blocks(serial, [result_block, *blocks]):
                self._block(place, parts, self._add if adds else self._store)

    # Loops

    def _tasks(self, arrays: Sequence[Array]) -> Iterator[Sequence[Array]]:
        axes, block = self.plan.axes, self.plan.block
        counts = [-(-axes[at].length // block[at]) for at in self.plan.shared]
        for task in self.k.parallel(math.prod(counts), self.plan.cycles):
            for place, at in enumerate(self.plan.shared):
                if counts[place] > 1:
                    arrays = self._enter(arrays, at, task // math.prod(counts[place + 1 :]) % counts[place] * block[at])
            yield arrays

    def _blocks(self, axes: Sequence[int], arrays: Sequence[Array]) -> Iterator[Sequence[Array]]:
        if not axes:
            yield arrays
            return
        for start in self.k.range(0, self.plan.axes[axes[0]].length, self.plan.block[axes[0]]):
            yield from self._blocks(axes[1:], self._enter(arrays, axes[0], start))

    def _enter(self, arrays: Sequence[Array], at: int, start: Index) -> list[Array]:
        """Go to the block that starts here. The last one may be short."""
        length, size = self.plan.axes[at].length, self.plan.block[at]
        self.lengths[at] = select(start + size > length, length % size, size) if length % size else size
        return _shifted(arrays, at, start)

    def _tiles(
        self, axes: Sequence[int], arrays: Sequence[Array], tile: Sizes
    ) -> Iterator[tuple[Sequence[Array], Sizes]]:
        """Loops over a block along these axes. Their body is printed for whole tiles, and again for what is left."""
        if not axes:
            yield arrays, tile
            return
        at, size = axes[0], tile[axes[0]]
        length, rest = self.lengths[at], self.plan.axes[at].length % size
        for start in self.k.range(0, length if size == 1 else length - (size - 1), size):
            yield from self._tiles(axes[1:], _shifted(arrays, at, start), tile)
        if rest:
            with self.k.when(self.k.constant(length) % size != 0):
                short = (*tile[:at], rest, *tile[at + 1 :])
                yield from self._tiles(axes[1:], _shifted(arrays, at, length - rest), short)

    def _vectors(self, axes: Sequence[int], arrays: Sequence[Array]) -> Iterator[tuple[Sequence[Array], Point]]:
        """Loops over a block, one vector at a time."""
        width = self.plan.tile[self.vector] if self.vector in axes else 1
        row = tuple(width if at == self.vector else 1 for at in range(len(self.lengths)))
        for places, tile in self._tiles(sorted(axes, key=lambda at: at == self.vector), arrays, row):
            for point in self._points(tile):
                yield places, point

    def _points(self, tile: Sizes) -> list[Point]:
        lanes, width = self.k.lanes(self.dtype), tile[self.vector]
        starts = product(*(range(0, size, lanes if at == self.vector else 1) for at, size in enumerate(tile)))
        return [(start, min(lanes, width - start[self.vector])) for start in starts]

    # Blocks

    def _block(self, result: Array, operands: Sequence[Array], store: Store) -> None:
        operands, packed = list(operands), self.plan.packed
        if packed:
            operands[packed - 1] = self._pack(operands[packed - 1])
        write_tile = {"route": self._route, "copy": self._transpose}.get(self.kind, self._fold)
        for (place, *parts), tile in self._tiles(self.free, [result, *operands], self.plan.tile):
            if packed:
                parts[packed - 1] = self._within_strip(parts[packed - 1])
            write_tile(place, parts, tile, store)

    def _sum_in_blocks(self, result: Array, operands: Sequence[Array]) -> None:
        """Unfinished sums are kept apart, since the result may have an epilogue, and takes each element only once."""
        order = sorted(self.free, key=lambda at: at == self.vector)
        room = self.k.scratch([self.plan.block[at] for at in order], self.dtype)
        sums = self._along(room, dict(zip(order, room.strides, strict=True)))
        for (place,), (point, lanes) in self._vectors(self.free, [sums]):
            self._store(place, self.k.constant(0, self.dtype, lanes), point)
        for terms in self._blocks(self.folded, operands):
            self._block(sums, terms, self._add)
        for (place, source), (point, lanes) in self._vectors(self.free, [result, sums]):
            self._store(place, source.load(*point, lanes=lanes, axis=self.vector), point)

    def _along(self, room: Array, strides: dict[int, int]) -> Array:
        return room.restrided([strides.get(at, 0) for at in range(len(self.lengths))])

    def _pack(self, panel: Array) -> Array:
        """A copy of a panel as strips one tile wide, each of which a tile reads from start to end."""
        block, width = self.plan.block, self.plan.tile[self.vector]
        room = self.k.scratch([-(-block[self.vector] // width), *(block[at] for at in self.folded), width], self.dtype)
        strides = dict(zip(self.folded, room.strides[1:], strict=False)) | {self.vector: room.strides[0] // width}
        strips = self._along(room, strides)
        for (strip, source), (point, lanes) in self._vectors([*self.folded, self.vector], [strips, panel]):
            self._store(self._within_strip(strip), source.load(*point, lanes=lanes, axis=self.vector), point)
        return strips

    def _within_strip(self, strip: Array) -> Array:
        """The stride that leads from strip to strip does not hold inside one."""
        return strip.restrided([1 if at == self.vector else step for at, step in enumerate(strip.strides)])

    def _store(self, place: Array, value: Value, point: Sizes) -> None:
        place.store(value, *point, axis=self.vector)

    def _add(self, place: Array, value: Value, point: Sizes) -> None:
        self._store(place, place.load(*point, lanes=value.lanes, axis=self.vector) + value, point)

    # Tiles

    def _fold(self, result: Array, operands: Sequence[Array], tile: Sizes, store: Store) -> None:
        """A sum of products, a sum or a maximum for each point of the tile, each in a register."""
        start, combine = (-np.inf, maximum) if self.kind == "maximum" else (0, operator.add)
        points = self._points(tile)
        width = _whole(points[0][1])
        sums = [self.k.local(self.k.constant(start, self.dtype, width)) for _ in points]
        for parts, part in self._tiles(self.folded, operands, tile):
            loaders = [self._loader(array, width, start) for array in parts]
            filled = [self._filled(point, width) for point in self._points(part)]
            for at, point in self._in_loading_order(filled, parts):
                *factors, total = *(load(point) for load in loaders), sums[at].value
                sums[at].value = fma(factors[0], factors[1], total) if factors[1:] else combine(factors[0], total)
        for own, (place, lanes) in zip(sums, points, strict=True):
            if self.vector in self.folded:
                store(result, own.value.fold(combine), place)
            else:
                store(result, _cut(own.value, lanes, self._filled((place, lanes), width)[1] - lanes), place)

    def _filled(self, point: Point, width: int) -> Point:
        """A row's last, short vector is slow to load. Where the row allows it, a whole one that ends there is used."""
        place, lanes = point
        start = place[self.vector] + lanes - width
        follows_a_tile = not self.plan.packed and self.plan.axes[self.vector].length > self.plan.tile[self.vector]
        if self.vector in self.folded or not (start >= 0 or follows_a_tile):
            return point
        return (*place[: self.vector], start, *place[self.vector + 1 :]), width

    def _loader(self, array: Array, width: int, filling: float) -> Callable[[Point], Value]:
        """Loads that are made once, however many points use them. Spare lanes hold `filling`."""
        loaded: dict[Any, Value] = {}

        def load(point: Point) -> Value:
            lanes = point[1] if array.strides[self.vector] else width
            if (key := (_offset(array, point), lanes)) not in loaded:
                loaded[key] = _widened(array.load(*point[0], lanes=lanes, axis=self.vector), width, filling)
            return loaded[key]

        return load

    def _in_loading_order(self, points: list[Point], operands: Sequence[Array]) -> list[tuple[int, Point]]:
        """The operand with more to load goes through one register, while the other's few stay in theirs."""
        passing = max(operands, key=lambda array: len({_offset(array, point) for point in points}))
        return sorted(enumerate(points), key=lambda numbered: _offset(passing, numbered[1]))

    def _route(self, result: Array, operands: Sequence[Array], tile: Sizes, store: Store) -> None:
        """One pass over each window finds its first maximum, and a second writes the value there and 0 elsewhere."""
        k, (patches, values), points = self.k, operands, self._points(tile)
        width, whole_number = _whole(points[0][1]), np.dtype(f"i{self.dtype.itemsize}")
        bests = [k.local(k.constant(-np.inf, self.dtype, width)) for _ in points]
        winners = [k.local(k.constant(0, whole_number, width)) for _ in points]
        cell = k.local(k.constant(0, whole_number, width))
        for (part,), _ in self._tiles(self.folded, [patches], tile):
            for x, best, winner in zip(map(self._loader(part, width, 0), points), bests, winners, strict=True):
                wins = ~(x <= best.value) & (best.value == best.value)  # a NaN wins, and is never beaten
                best.value, winner.value = select(wins, x, best.value), select(wins, cell.value, winner.value)
            cell.value += 1
        sent, cell.value = list(map(self._loader(values, width, 0), points)), 0
        for (place,), _ in self._tiles(self.folded, [result], tile):
            for value, winner, (point, lanes) in zip(sent, winners, points, strict=True):
                store(place, _cut(select(winner.value == cell.value, value, 0), lanes), point)
            cell.value += 1

    def _transpose(self, result: Array, operands: Sequence[Array], tile: Sizes, store: Store) -> None:
        """Load a square's rows, swap its corners in halves, quarters and so on, and store its columns."""
        if operands[0].strides[self.vector] in (0, 1):  # there is nothing to turn
            for point, lanes in self._points(tile):
                store(result, operands[0].load(*point, lanes=lanes, axis=self.vector), point)
            return
        across = max(range(len(tile)), key=lambda at: (at != self.vector, tile[at]))
        side = _whole(max(tile))

        def corner(at: int, index: int) -> Sizes:
            return tuple(index * (axis == at) for axis in range(len(tile)))

        rows = [
            operands[0].load(*corner(self.vector, i), lanes=tile[across], axis=across) for i in range(tile[self.vector])
        ]
        rows = [_widened(row, side, 0) for row in rows]
        rows += [rows[0].like(0)] * (side - len(rows))
        for half in (1 << power for power in range(side.bit_length() - 1)):
            for upper in (i for i in range(side) if not i & half):
                a, b = rows[upper], rows[upper + half]
                rows[upper] = a.shuffle([side + j - half if j & half else j for j in range(side)], b)
                rows[upper + half] = a.shuffle([side + j if j & half else j + half for j in range(side)], b)
        for j in range(tile[across]):
            store(result, _cut(rows[j], tile[self.vector]), corner(across, j))


def _shifted(arrays: Sequence[Array], axis: int, index: Index) -> list[Array]:
    return [array.shifted(*[0] * axis, index) for array in arrays]


def _offset(array: Array, point: Point) -> int:
    return sum(map(operator.mul, point[0], array.strides))


def _whole(lanes: int) -> int:
    """The smallest power of two that holds so many lanes."""
    return 1 << (lanes - 1).bit_length()


def _widened(value: Value, width: int, filling: float) -> Value:
    if value.lanes == width:
        return value
    return value.shuffle([min(lane, value.lanes) for lane in range(width)], value.like(filling))


def _cut(value: Value, lanes: int, first: int = 0) -> Value:
    return value if value.lanes == lanes else value.shuffle(range(first, first + lanes))
