"""Loops as steps of a native program.

In most recurrent networks no row of the batch ever meets another. Then the step is compiled for one block of rows, and
each thread takes a block through all the steps: it waits for no other, and its states stay in its own cache.
"""

from collections.abc import Callable, Iterable

import numpy as np

from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.loops.stepping import Stepping
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.native.dispatch.linking import Step
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.kernels.moves import copy
from tfmini.runtime.native.kernels.sweeps import ArrayOf
from tfmini.runtime.store import aligned

WriteGroups = Callable[[StepList, Iterable[Group], ArrayOf], None]


def write_loop(steps: StepList, loop: Loop, array_of: ArrayOf, write_groups: WriteGroups) -> None:
    """The arrays of the values that move along a sequence only stand in for its rows."""
    plan: Stepping = loop.stepping
    for target, source in plan.starts:
        copy(steps, array_of(target), array_of(source))

    own = StepList()  # so that its temporaries are known
    ends = {outer: np.empty_like(array_of(state)) for state, outer in [*plan.loads, *map(reversed, plan.saves)]}
    loads = _copies(own, [(array_of(state), ends[initial]) for state, initial in plan.loads])
    saves = _copies(own, [(ends[final], array_of(state)) for final, state in plan.saves])
    write_groups(own, plan.groups, array_of)
    step = own.list + _copies(own, [(array_of(state), array_of(following)) for state, following in plan.carries])

    sequences = [(array_of(value), array_of(rows)) for value, rows in (plan.reads | plan.writes).items()]

    def write_block(start: int, private: list[tuple[np.ndarray, np.ndarray]]) -> None:
        def block(whole: np.ndarray, like: np.ndarray) -> np.ndarray:
            """Of an array [turns, rows, ...], the part for this block."""
            first = start * len(like) // loop.block if start else 0
            return whole[:, first : first + len(like)] if loop.batch else whole

        def repeat(count: int, body: list[Step], moving: list[tuple[np.ndarray, np.ndarray]]) -> None:
            staying = [(buffer, np.broadcast_to(mine, (count, *mine.shape))) for buffer, mine in private]
            with steps.repeat(count, [(like, block(whole, like)) for like, whole in moving] + staying):
                steps.list += body

        at_ends = [(stand_in, array_of(outer)[None]) for outer, stand_in in ends.items()]
        repeat(1, loads, at_ends)
        repeat(loop.count, step, [(stand_in, rows[:: -1 if loop.reverse else 1]) for stand_in, rows in sequences])
        repeat(1, saves, at_ends)

    if not loop.batch:
        write_block(0, [])
        return
    computed = [*(state for state, _ in plan.loads), *(value for group in plan.groups for value in group.outputs)]
    buffers = _outermost([*map(array_of, computed), *own.temporaries], [stand_in for stand_in, _ in sequences])
    with steps.in_parts() as part:
        # The last block may overlap the one before. Both then write the same numbers to the rows that they share.
        for start in range(0, loop.batch, loop.block):
            with part():
                write_block(min(start, loop.batch - loop.block), [(one, _clone(one)) for one in buffers])


def _copies(steps: StepList, pairs: list[tuple[np.ndarray, np.ndarray]]) -> list[Step]:
    before, steps.list = steps.list, []
    for target, source in pairs:
        copy(steps, target, source)
    made, steps.list = steps.list, before
    return made


def _outermost(arrays: list[np.ndarray], besides: list[np.ndarray]) -> list[np.ndarray]:
    """Those of some contiguous arrays that do not lie in another."""
    kept: list[np.ndarray] = []
    for array in sorted(arrays, key=lambda array: -array.nbytes):
        if not any(np.may_share_memory(array, other) for other in (*kept, *besides)):
            kept.append(array)
    return kept


def _clone(array: np.ndarray) -> np.ndarray:
    clone = aligned(array.shape, array.dtype)
    clone[...] = array  # it may hold zeros that no step writes
    return clone
