"""How to run a nest of loops: which axis lies along the vectors, what fits in registers, and what in the cache.

A product is limited by loads, unless each number that is loaded is used several times. So it works on a *tile* of the
result, such as 6 rows by 2 vectors, whose sums stay in registers: 8 loads then feed 12 multiply-adds. Tiles are grouped
in *blocks*, whose operands stay in the cache, and each block of the result is a task for one thread. Every choice is
made from counts and strides, by a rough model of the cycles that it takes.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

Sizes = tuple[int, ...]  # one for each axis

_LATENCY, _PER_CYCLE = 4, 2  # a multiply-add takes 4 cycles; 2 of them start in each cycle, and so do 2 loads
_MISS = 5.5  # cycles for a line from the second level of cache
_MOST_SUMS = 24  # a larger tile is slower to compile, and no faster
_PANEL_BYTES, _PANEL_WIDTH = 2**17, 128  # of the operand that a block reads again and again
_NEAR_BYTES, _CACHE_BYTES = 2**15, 2**18  # what stays in the first level of cache, and in the second
_ROWS_TO_PACK, _ROWS_PER_COPY = 20, 128
_FEW_TERMS, _MOST_UNFINISHED = 64, 2**15
_TASK_CYCLES, _MOST_TASKS = 10_000, 32


class Axis(NamedTuple):
    """One loop. `steps` says how far it moves in the result, and then in each operand."""

    length: int
    steps: Sizes
    is_folded: bool = False  # whether its terms are combined, as those of a sum are


class Machine(NamedTuple):
    lanes: int
    registers: int
    itemsize: int


class Tiling(NamedTuple):
    """Axes are in the order of their loops, the folded ones last."""

    axes: tuple[Axis, ...]
    vector: int  # the axis along the vectors
    shared: Sizes  # the axes whose blocks are tasks
    tile: Sizes
    block: Sizes
    cycles: float
    packed: int | None = None  # the operand whose block is first copied, to lie in the order in which it is read

    @property
    def sums_in_blocks(self) -> bool:
        return any(axis.is_folded and size < axis.length for axis, size in zip(self.axes, self.block, strict=True))


def merged(axes: Sequence[Axis]) -> list[Axis]:
    """The same loops, with two made one wherever the outer goes on just where the inner ends."""
    axes = [axis for axis in axes if axis.length > 1]
    for _ in range(len(axes)):
        for (i, outer), (j, inner) in permutations(enumerate(axes), 2):
            is_ordered = not (inner.is_folded and inner.steps[0]) or j == i + 1  # the first maximum must stay first
            follows = outer.steps == tuple(step * inner.length for step in inner.steps)
            if follows and is_ordered and outer.is_folded == inner.is_folded:
                axes[j] = inner._replace(length=outer.length * inner.length)
                del axes[i]
                break
    return axes


def elements(axes: Sequence[Axis], array: int) -> int:
    """How many elements of an array the loops name. One that lies in two windows counts twice."""
    return math.prod(axis.length for axis in axes if axis.steps[array])


def _reach(axes: Sequence[Axis], array: int) -> int:
    return sum((axis.length - 1) * abs(axis.steps[array]) for axis in axes)


def is_windows(axes: Sequence[Axis], array: int) -> bool:
    """Whether a compact copy of an array would be larger than the memory that it lies in."""
    return elements(axes, array) > _reach(axes, array) + 1


def rows_in_cache(step: int, machine: Machine) -> int:
    """How many rows at this stride the first level of cache holds. Powers of two crowd into a few of its 64 sets."""
    return 8 * min(64, 4096 // math.gcd(4096, step * machine.itemsize))


def _terms_in_cache(axes: Sequence[Axis], vector: int, machine: Machine) -> float:
    """For how many terms the cache holds the numbers that are broadcast, if each term reads another line of it."""
    for array, step in enumerate(axes[vector].steps[1:], 1):
        strides = [abs(axis.steps[array]) for axis in axes if axis.is_folded]
        if not step and min(strides, default=0) * machine.itemsize >= 64:
            return rows_in_cache(math.gcd(*strides), machine)
    return math.inf


def is_separable(axes: Sequence[Axis], at: int) -> bool:
    """Whether different indices on this axis never meet in the result, so that threads can share it out."""
    others = [axis for place, axis in enumerate(axes) if place != at and axis.steps[0]]
    step = axes[at].steps[0]
    inner = [axis for axis in others if axis.steps[0] <= step]
    period = math.gcd(*(axis.steps[0] for axis in others if axis.steps[0] > step))
    return _reach(inner, 0) < step and (not period or _reach([*inner, axes[at]], 0) < period)


@lru_cache(maxsize=1024)
def best_vector_axis(kind: str, axes: tuple[Axis, ...], machine: Machine, overlaps: bool) -> tuple[int, Sizes, float]:
    """The quickest axis for the vectors, its tile, and the cycles. Arrays strided along it need transposing."""
    options = []
    for vector, axis in enumerate(axes):
        strided = [array for array, step in enumerate(axis.steps) if step not in (0, 1)]
        repeats = any(is_windows(axes, array) for array in strided)
        if repeats or (overlaps and 0 in strided) or (axis.is_folded and (kind == "route" or 0 in axis.steps[1:])):
            continue  # windows are never written out
        copying = sum(_cycles_to_transpose(elements(axes, array), machine) for array in strided)
        vectors = math.prod(axis.length for axis in axes) // axis.length * -(-axis.length // machine.lanes)
        options.append((copying + vectors / _PER_CYCLE, copying, vector))
    best: tuple[float, int, Sizes, float] = (math.inf, 0, (), 0)
    for least, copying, vector in sorted(options):
        for tile in _tiles(kind, axes, vector, machine) if least * 1.1 < best[0] else ():
            cycles = _cycles(axes, vector, tile, machine, overlaps)
            best = min(best, (copying + cycles, vector, tile, cycles))
    return best[1:]


def _cycles_to_transpose(size: int, machine: Machine) -> float:
    return 50 + size * machine.itemsize * (0.15 if size * machine.itemsize <= _CACHE_BYTES else 0.4)


def _tiles(kind: str, axes: Sequence[Axis], vector: int, machine: Machine) -> set[Sizes]:
    """Tiles worth trying: some vectors, by as many rows along one or two other axes as there are registers for."""
    lanes, along = machine.lanes, axes[vector]
    most = min(_MOST_SUMS, machine.registers - 2) if kind == "multiply" else 4
    free = [at for at, axis in enumerate(axes) if at != vector and not axis.is_folded and axis.length > 1]
    widest = 1 if along.is_folded else min(most, -(-along.length // lanes))
    found = set()
    for vectors in {min(widest, n) for n in ((1, 2, 3, 4, 8) if kind == "multiply" else [most])}:
        width = min(along.length, vectors * lanes)
        found.add(tuple(width if at == vector else 1 for at in range(len(axes))))
        for rows in _rows([axes[at].length for at in free], most // vectors, 2 if vectors <= 2 else 1):
            sizes = {vector: width} | {free[at]: size for at, size in rows.items()}
            found.add(tuple(sizes.get(at, 1) for at in range(len(axes))))

    def fits(tile: Sizes) -> bool:
        sums, *loads = _counts(axes, vector, tile, lanes)
        return kind != "multiply" or sums + min(loads) + 1 <= machine.registers

    return set(filter(fits, found))


def _rows(lengths: Sequence[int], most: int, depth: int) -> Iterator[dict[int, int]]:
    """Ways to take up to `most` rows from `depth` axes at most."""
    for first, length in enumerate(lengths):
        for size in {_evenly(length, limit) for limit in (most, most - 1, most - 2, most // 2, most // 3) if limit > 1}:
            yield {first: size}
            for second in range(len(lengths)) if depth > 1 and 2 * size <= most else ():
                yield {second: _evenly(lengths[second], most // size), first: size}


def _evenly(length: int, most: int, unit: int = 1) -> int:
    """A size for pieces of about `most` at most that leaves no short one at the end. It is a multiple of `unit`."""
    pieces = -(-length // max(most, unit))
    return min(length, -(-length // (pieces * unit)) * unit)


def _counts(axes: Sequence[Axis], vector: int, tile: Sizes, lanes: int) -> list[int]:
    """A tile's sums, and what it loads of each operand for one term of those."""
    sizes = [-(-size // lanes) if at == vector else size for at, size in enumerate(tile)]
    loads = [
        math.prod(size for size, axis in zip(sizes, axes, strict=True) if axis.steps[array])
        for array in range(1, len(axes[0].steps))
    ]
    return [math.prod(sizes), *loads]


def _cycles(axes: Sequence[Axis], vector: int, tile: Sizes, machine: Machine, overlaps: bool) -> float:
    """For each shape of tile, whole or left over: how many there are, times the cycles of its terms and its stores."""
    along, weights = axes[vector], _load_weights(tuple(axes), vector, machine)
    terms = math.prod(-(-axis.length // size) for axis, size in zip(axes, tile, strict=True) if axis.is_folded)
    pieces = [
        [(size, 1)] if axis.is_folded else [(size, axis.length // size), (axis.length % size, 1)]
        for axis, size in zip(axes, tile, strict=True)
    ]
    variants = list(product(*([piece for piece in own if piece[0]] for own in pieces)))
    wait, total = _least_per_term(axes, vector, tile, terms, machine), 0.0
    for variant in variants:
        sizes, times = zip(*variant, strict=True)
        sums, *loads = _counts(axes, vector, sizes, machine.lanes)
        parts = max(1, (sizes[vector] % machine.lanes).bit_count())  # a short vector is moved in parts
        loading = sum(map(operator.mul, loads, weights)) + 2 * (parts - 1) * (along.length < machine.lanes)
        term = max(sums / _PER_CYCLE, loading / _PER_CYCLE, wait) + 0.3 + loading / 16
        storing = sums * ((5 if along.is_folded else 1) + 1.5 * overlaps) * (1 + parts) / 2
        total += math.prod(times) * (terms * term + storing + 8) + 2 * sums + 10
    total *= 1 + len(variants) / 64  # each is more code to compile

    rows = [(axis, size) for axis, size in zip(axes, tile, strict=True) if axis is not along and size > 8]
    if any(size > rows_in_cache(step, machine) for axis, size in rows for step in axis.steps[1:] if step):
        total *= 1.5
    if along.is_folded and min(_rows_of(axes, array) for array in (1, -1)) > _PANEL_WIDTH:
        total *= 2  # there is no panel, so one operand must be small enough to be read again and again
    if overlaps:  # the tile must leave something for threads to share
        tasks = math.prod(-(-axes[at].length // tile[at]) for at in range(len(axes)) if is_separable(axes, at))
        total *= 1 + 1 / tasks**2 + tasks % 2 / tasks / 2
    return total


@lru_cache(maxsize=16)
def _load_weights(axes: tuple[Axis, ...], vector: int, machine: Machine) -> list[float]:
    """A vector costs more to load than a number: it may come from the second level of cache, or straddle two lines."""
    weights = []
    for array, step in enumerate(axes[vector].steps[1:], 1):
        is_far = _reach(axes, array) * machine.itemsize > _NEAR_BYTES
        straddles = any(axis.steps[array] % machine.lanes for axis in axes if axis is not axes[vector])
        weights.append(1.2 * (1 + is_far / 3) * (1 + straddles / 2) if step else 1)
    return weights


def _least_per_term(axes: Sequence[Axis], vector: int, tile: Sizes, terms: int, machine: Machine) -> float:
    """A term waits for the one before, and for each line of broadcast numbers that the cache could not keep."""
    near = _terms_in_cache(axes, vector, machine)
    if terms <= 2 * near:
        return _LATENCY if terms > 8 else 1
    array = axes[vector].steps.index(0, 1)
    lines = math.prod(size for axis, size in zip(axes, tile, strict=True) if abs(axis.steps[array]) > machine.lanes)
    return lines * _MISS + 32 / max(near, 32)


def _rows_of(axes: Sequence[Axis], array: int) -> int:
    """How many rows an operand has to itself."""
    return math.prod(axis.length for axis in axes if axis.steps[array] and not axis.is_folded and 0 in axis.steps)


def tiling_of(kind: str, axes: Sequence[Axis], vector: int, tile: Sizes, cycles: float, machine: Machine) -> Tiling:
    """Put the loops in order, and cut them into blocks."""
    largest = 1 if kind == "copy" else max(range(len(axes[0].steps)), key=lambda array: elements(axes, array))

    def depth(at: int) -> tuple[int, ...]:  # so that the largest array is gone through once, as it lies in memory
        axis = axes[at]
        if axis.is_folded:
            return (2, at) if kind == "route" else (2, at == vector, -abs(axis.steps[largest]))
        return not all(axis.steps), -abs(axis.steps[largest])

    order = sorted(range(len(axes)), key=depth)
    axes, tile, vector = tuple(axes[at] for at in order), tuple(tile[at] for at in order), order.index(vector)
    shared = tuple(at for at, axis in enumerate(axes) if not axis.is_folded and is_separable(axes, at))
    tiling = Tiling(axes, vector, shared, tile, tuple(axis.length for axis in axes), cycles)
    if kind == "multiply":
        tiling = _with_panel(_cut_sums(tiling, machine), machine)
    return _cut_into_tasks(_cut_copy(tiling, machine) if kind == "copy" else tiling)


def _cut_sums(tiling: Tiling, machine: Machine) -> Tiling:
    """Cut long sums, so that what one row of tiles has read is still in the cache for the next."""
    axes, block = tiling.axes, list(tiling.block)
    along, folded = axes[tiling.vector], [at for at, axis in enumerate(axes) if axis.is_folded]
    terms = math.prod(axes[at].length for at in folded)
    width = min(_rows_of(axes, array) for array in (1, 2)) if along.is_folded else along.length
    width = min(max(width, 16), _PANEL_WIDTH)
    near = _terms_in_cache(axes, tiling.vector, machine)
    if near < math.inf and terms > 3 * _FEW_TERMS and (width > tiling.tile[tiling.vector] or terms > 2 * near):
        room = _FEW_TERMS  # as in xᵀ δ, both operands read new lines for each term
    elif terms * width * machine.itemsize > _CACHE_BYTES:
        room = _PANEL_BYTES // machine.itemsize // (width if along.is_folded else _PANEL_WIDTH)
    else:
        return tiling
    for at in reversed(folded):
        block[at] = _evenly(axes[at].length, room, tiling.tile[at])
        room //= block[at]
    return tiling._replace(block=tuple(block))


def _with_panel(tiling: Tiling, machine: Machine) -> Tiling:
    """Cut a large operand of vectors into *panels* that fit the cache, and pack those if many rows read them."""
    axes, vector, tile, block = tiling.axes, tiling.vector, tiling.tile, list(tiling.block)
    along = axes[vector]
    if along.is_folded or along.steps[1:].count(0) != 1 or not axes[-1].is_folded:
        return tiling
    panel = 1 if along.steps[1] else 2
    own = [at for at, axis in enumerate(axes) if at != vector and not axis.is_folded and axis.steps[panel]]
    size = elements(axes, panel) // math.prod(axes[at].length for at in own) * machine.itemsize
    if size <= _PANEL_BYTES // 2:
        return tiling
    block[vector] = _evenly(along.length, _PANEL_WIDTH, tile[vector])
    rows = _rows_of(axes, 3 - panel)
    stride = abs(axes[-1].steps[panel])
    repays = rows >= _ROWS_TO_PACK * (1 if size > _PANEL_BYTES and stride * machine.itemsize >= 1024 else 3)
    if not repays or stride <= tile[vector] or any(tile[at] > 1 for at in own):
        return tiling._replace(block=tuple(block))
    return tiling._replace(block=tuple(1 if at in own else size for at, size in enumerate(block)), packed=panel)


def _cut_copy(tiling: Tiling, machine: Machine) -> Tiling:
    """A transposing copy reads along one axis and writes along another, so its blocks are short on both."""
    block, room = list(tiling.block), _NEAR_BYTES // 2 // machine.itemsize
    for at in dict.fromkeys([tiling.vector, *reversed(range(len(block)))]):
        block[at] = _evenly(block[at], min(room, 64) if at == tiling.vector else room, tiling.tile[at])
        room //= block[at]
    return tiling._replace(block=tuple(block))


def _cut_into_tasks(tiling: Tiling) -> Tiling:
    """The outermost loops are cut first, unless that leaves one of two threads with clearly more to do."""
    wanted = min(_MOST_TASKS, 2 ** int(math.log2(1 + tiling.cycles / _TASK_CYCLES)))
    orders = [tiling.shared[at:] + tiling.shared[:at] for at in range(max(1, len(tiling.shared)))]
    options = [_cut(tiling, order, count) for count in (wanted, 2 * wanted) for order in orders]
    return options[0] if wanted == 1 else min(options, key=lambda option: max(_larger_share(option), 0.54))


def _larger_share(tiling: Tiling) -> float:
    """The part of the work that lies in the first half of the tasks, or in the second if that is more."""
    sizes = np.ones(1)
    for at in tiling.shared:
        length, size = tiling.axes[at].length, tiling.block[at]
        sizes = np.outer(sizes, np.minimum(size, length - np.arange(0, length, size))).ravel()
    first = sizes[: len(sizes) // 2].sum() / sizes.sum()
    return max(first, 1 - first)


def _cut(tiling: Tiling, order: Sequence[int], wanted: int) -> Tiling:
    """Cut loops in turn until there are so many tasks, and the unfinished sums of each fit in the cache."""
    axes, vector, block = tiling.axes, tiling.vector, list(tiling.block)
    for at in order:
        tasks = math.prod(-(-axes[other].length // block[other]) for other in tiling.shared)
        size = math.prod(size for size, axis in zip(block, axes, strict=True) if not axis.is_folded)
        excess = wanted / tasks
        if tiling.packed:  # each task copies its panel, which takes long rows, and many of them, to repay
            excess = min(excess, block[at] / 64 if at == vector else size / block[vector] / _ROWS_PER_COPY)
            excess = 2 ** math.floor(math.log2(max(excess, min(wanted, 2) / tasks)))
        if tiling.sums_in_blocks:
            excess = max(excess, size / _MOST_UNFINISHED)
        if excess > 1:
            block[at] = _evenly(axes[at].length, math.ceil(block[at] / excess), tiling.tile[at])
    return tiling._replace(block=tuple(block))
