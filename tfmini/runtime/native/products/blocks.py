"""Choosing the order of the loops, and the *blocks* of tiles whose operands stay in the cache.

Blocks of the result are the tasks that threads share. Blocks of a sum follow each other within one task, so no result
depends on the number of threads.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfmini.runtime.native.products.axes import (
    FAR_BYTES,
    NEAR_BYTES,
    Axis,
    Machine,
    Sizes,
    elements,
    evenly,
    is_separable,
    own_rows,
    terms_in_cache,
)

_PANEL_BYTES, _PANEL_WIDTH = 2**17, 128  # of the operand that a block reads again and again
_ROWS_TO_PACK, _ROWS_PER_COPY = 20, 128  # so many rows repay the copy of a panel, and so many make it cheap
_FEW_TERMS = 64
_MOST_UNFINISHED = 2**15  # sums that a task keeps from one block to the next
_TASK_CYCLES, _MOST_TASKS = 10_000, 32
_EVEN_ENOUGH = 0.54


class NestPlan(NamedTuple):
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


def plan_of(kind: str, axes: Sequence[Axis], vector: int, tile: Sizes, cycles: float, machine: Machine) -> NestPlan:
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
    plan = NestPlan(axes, vector, shared, tile, tuple(axis.length for axis in axes), cycles)
    if kind == "multiply":
        plan = _with_panel(_cut_sums(plan, machine), machine)
    return _cut_into_tasks(_cut_copy(plan, machine) if kind == "copy" else plan)


def _cut_sums(plan: NestPlan, machine: Machine) -> NestPlan:
    """Cut long sums, so that what one row of tiles has read is still in the cache for the next."""
    axes, block = plan.axes, list(plan.block)
    along, folded = axes[plan.vector], [at for at, axis in enumerate(axes) if axis.is_folded]
    terms = math.prod(axes[at].length for at in folded)
    width = min(own_rows(axes, array) for array in (1, 2)) if along.is_folded else along.length
    width = min(max(width, 16), _PANEL_WIDTH)
    near = terms_in_cache(axes, plan.vector, machine)
    if near < math.inf and terms > 3 * _FEW_TERMS and (width > plan.tile[plan.vector] or terms > 2 * near):
        room = _FEW_TERMS  # as in xᵀ δ, both operands read new lines for each term
    elif terms * width * machine.itemsize > FAR_BYTES:
        room = _PANEL_BYTES // machine.itemsize // (width if along.is_folded else _PANEL_WIDTH)
    else:
        return plan
    for at in reversed(folded):
        block[at] = evenly(axes[at].length, room, plan.tile[at])
        room //= block[at]
    return plan._replace(block=tuple(block))


def _with_panel(plan: NestPlan, machine: Machine) -> NestPlan:
    """Cut a large operand of vectors into *panels* that fit the cache, and pack those if many rows read them."""
    axes, vector, tile, block = plan.axes, plan.vector, plan.tile, list(plan.block)
    along = axes[vector]
    if along.is_folded or along.steps[1:].count(0) != 1 or not axes[-1].is_folded:
        return plan
    panel = 1 if along.steps[1] else 2
    own = [at for at, axis in enumerate(axes) if at != vector and not axis.is_folded and axis.steps[panel]]
    size = elements(axes, panel) // math.prod(axes[at].length for at in own) * machine.itemsize
    if size <= _PANEL_BYTES // 2:
        return plan
    block[vector] = evenly(along.length, _PANEL_WIDTH, tile[vector])
    rows = own_rows(axes, 3 - panel)
    stride = abs(axes[-1].steps[panel])
    repays = rows >= _ROWS_TO_PACK * (1 if size > _PANEL_BYTES and stride * machine.itemsize >= 1024 else 3)
    if not repays or stride <= tile[vector] or any(tile[at] > 1 for at in own):
        return plan._replace(block=tuple(block))
    return plan._replace(block=tuple(1 if at in own else size for at, size in enumerate(block)), packed=panel)


def _cut_copy(plan: NestPlan, machine: Machine) -> NestPlan:
    """A transposing copy reads along one axis and writes along another, so its blocks are short on both."""
    block, room = list(plan.block), NEAR_BYTES // 2 // machine.itemsize
    for at in dict.fromkeys([plan.vector, *reversed(range(len(block)))]):
        block[at] = evenly(block[at], min(room, 64) if at == plan.vector else room, plan.tile[at])
        room //= block[at]
    return plan._replace(block=tuple(block))


def _cut_into_tasks(plan: NestPlan) -> NestPlan:
    """The outermost loops are cut first, unless that leaves one of two threads with clearly more to do."""
    wanted = min(_MOST_TASKS, 2 ** int(math.log2(1 + plan.cycles / _TASK_CYCLES)))
    orders = [plan.shared[at:] + plan.shared[:at] for at in range(max(1, len(plan.shared)))]
    options = [_cut(plan, order, count) for count in (wanted, 2 * wanted) for order in orders]
    return options[0] if wanted == 1 else min(options, key=lambda option: max(_larger_share(option), _EVEN_ENOUGH))


def _larger_share(plan: NestPlan) -> float:
    """The part of the work that lies in the first half of the tasks, or in the second if that is more."""
    sizes = np.ones(1)
    for at in plan.shared:
        length, size = plan.axes[at].length, plan.block[at]
        sizes = np.outer(sizes, np.minimum(size, length - np.arange(0, length, size))).ravel()
    first = sizes[: len(sizes) // 2].sum() / sizes.sum()
    return max(first, 1 - first)


def _cut(plan: NestPlan, order: Sequence[int], wanted: int) -> NestPlan:
    """Cut loops in turn until there are so many tasks, and the unfinished sums of each fit in the cache."""
    axes, vector, block = plan.axes, plan.vector, list(plan.block)
    for at in order:
        tasks = math.prod(-(-axes[other].length // block[other]) for other in plan.shared)
        size = math.prod(size for size, axis in zip(block, axes, strict=True) if not axis.is_folded)
        excess = wanted / tasks
        if plan.packed:  # each task copies its panel, which takes long rows, and many of them, to repay
            excess = min(excess, block[at] / 64 if at == vector else size / block[vector] / _ROWS_PER_COPY)
            excess = 2 ** math.floor(math.log2(max(excess, min(wanted, 2) / tasks)))
        if plan.sums_in_blocks:
            excess = max(excess, size / _MOST_UNFINISHED)
        if excess > 1:
            block[at] = evenly(axes[at].length, math.ceil(block[at] / excess), plan.tile[at])
    return plan._replace(block=tuple(block))
