"""Choosing the axis that lies along the vectors, and the tile.

A product is limited by loads, unless each number that is loaded is used several times. So it works on a *tile* of the
result, such as 6 rows by 2 vectors, whose sums stay in registers: 8 loads then feed 12 multiply-adds. Some dozens of
tiles are tried on a rough model of the processor, never on a clock, so that one machine always makes the same choice.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from tfmini.runtime.native.products.axes import (
    FAR_BYTES,
    NEAR_BYTES,
    Axis,
    Machine,
    Sizes,
    elements,
    evenly,
    is_separable,
    is_windows,
    own_rows,
    reach,
    rows_in_cache,
    terms_in_cache,
)

_LATENCY, _PER_CYCLE = 4, 2  # a multiply-add takes 4 cycles; 2 of them start in each cycle, and so do 2 loads
_MISS = 5.5  # cycles for a line from the second level of cache
_MOST_SUMS = 24  # a larger tile is slower to compile, and no faster
_FEW_ROWS = 128


@lru_cache(maxsize=1024)
def best_tile(kind: str, axes: tuple[Axis, ...], machine: Machine, overlaps: bool) -> tuple[int, Sizes, float]:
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
    for least, copying, vector in sorted(options):  # an axis that cannot win, even at full speed, is not tried
        for tile in _tiles(kind, axes, vector, machine) if least * 1.1 < best[0] else ():
            cycles = _cycles(axes, vector, tile, machine, overlaps)
            best = min(best, (copying + cycles, vector, tile, cycles))
    return best[1:]


def _cycles_to_transpose(size: int, machine: Machine) -> float:
    """A call, and then so much for each byte, in the cache or out of it."""
    return 50 + size * machine.itemsize * (0.15 if size * machine.itemsize <= FAR_BYTES else 0.4)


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
        for rows in _row_choices([axes[at].length for at in free], most // vectors, 2 if vectors <= 2 else 1):
            sizes = {vector: width} | {free[at]: size for at, size in rows.items()}
            found.add(tuple(sizes.get(at, 1) for at in range(len(axes))))

    def fits(tile: Sizes) -> bool:
        sums, *loads = _counts(axes, vector, tile, lanes)
        return kind != "multiply" or sums + min(loads) + 1 <= machine.registers

    return set(filter(fits, found))


def _row_choices(lengths: Sequence[int], most: int, depth: int) -> Iterator[dict[int, int]]:
    """Ways to take up to `most` rows from `depth` axes at most."""
    for first, length in enumerate(lengths):
        for size in {evenly(length, limit) for limit in (most, most - 1, most - 2, most // 2, most // 3) if limit > 1}:
            yield {first: size}
            for second in range(len(lengths)) if depth > 1 and 2 * size <= most else ():
                yield {second: evenly(lengths[second], most // size), first: size}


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
    if along.is_folded and min(own_rows(axes, array) for array in (1, -1)) > _FEW_ROWS:
        total *= 2  # there is no panel, so one operand must be small enough to be read again and again
    if overlaps:  # the tile must leave something for threads to share
        tasks = math.prod(-(-axes[at].length // tile[at]) for at in range(len(axes)) if is_separable(axes, at))
        total *= 1 + 1 / tasks**2 + tasks % 2 / tasks / 2
    return total


@lru_cache(maxsize=16)
def _load_weights(axes: tuple[Axis, ...], vector: int, machine: Machine) -> tuple[float, ...]:
    """A vector costs more to load than a number: it may come from the second level of cache, or straddle two lines."""
    weights = []
    for array, step in enumerate(axes[vector].steps[1:], 1):
        is_far = reach(axes, array) * machine.itemsize > NEAR_BYTES
        straddles = any(axis.steps[array] % machine.lanes for axis in axes if axis is not axes[vector])
        weights.append(1.2 * (1 + is_far / 3) * (1 + straddles / 2) if step else 1)
    return tuple(weights)


def _least_per_term(axes: Sequence[Axis], vector: int, tile: Sizes, terms: int, machine: Machine) -> float:
    """A term waits for the one before, and for each line of broadcast numbers that the cache could not keep."""
    near = terms_in_cache(axes, vector, machine)
    if terms <= 2 * near:
        return _LATENCY if terms > 8 else 1
    array = axes[vector].steps.index(0, 1)
    lines = math.prod(size for axis, size in zip(axes, tile, strict=True) if abs(axis.steps[array]) > machine.lanes)
    return lines * _MISS + 32 / max(near, 32)
