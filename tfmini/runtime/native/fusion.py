"""Which primitives share a kernel.

The schedule has put elementwise values of one shape into one group. Here a group also joins the kernel that feeds it:

- a sweep is one nest of loops, with elementwise values and the reductions and checks that they feed;
- a band is several sweeps in which each row needs only the same row of those before, as in a softmax. It does all its
  sweeps on a few rows before it goes on, so they stay in the cache;
- an epilogue is cheap elementwise work that is done to a product's result while that is still in registers.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.schedule import Group, is_flat, schedule
from tfmini.runtime.compiler.tracing import IRFunction
from tfmini.runtime.native.kernels.formulas import CHEAP, cycles
from tfmini.runtime.native.kernels.sweeps import Band, Sweep
from tfmini.runtime.native.kernels.walks import STRAIGHT, walk_of
from tfmini.runtime.native.kernels.writers import TAKES_EPILOGUE, is_supported, is_swept

_LONGEST_EPILOGUE = 6  # it is printed once for each register of a tile
_LONGEST_BAND = 100  # values; LLVM's time grows faster than a function's length
_FEWEST_ROWS = 4
_WIDE = 32  # a row this long fills the vector registers by itself


def fused_groups(function: IRFunction) -> list[Group]:
    """The schedule, with each group moved up into the last one that it needs, if they can share a kernel."""
    groups: list[Group] = []
    made_in: dict[IRValue, int] = {}
    waiting = schedule(function, _loop_of, _LONGEST_BAND)[::-1]
    while waiting:
        group = waiting.pop()
        values = group.values
        at = max((made_in.get(arg.base, -1) for arg in group.inputs), default=-1)
        if not is_swept(values[0]):
            taken = 0
        elif at < 0 or any(value.writes for value in values) or not (taken := _join(groups[at], values)):
            group, taken = Band(None, values, sweeps=[Sweep(values)]), 0
        if not taken:
            at, taken = len(groups), len(values)
            groups.append(group)
        made_in |= dict.fromkeys(values[:taken], at)
        if values[taken:]:
            waiting.append(Group(None, values[taken:]))
    _find_outputs(groups, [result.base for result in function.results if isinstance(result, IRValue)])
    return groups


def _loop_of(value: IRValue) -> Hashable:
    """Broadcasting over short rows leaves lanes empty, so it gets a loop apart from the flat work."""
    if not is_swept(value):
        return None
    return value.shape, _fills_vectors(value.shape[-1] if value.shape else 1) or is_flat(value)


def _fills_vectors(row: int) -> bool:
    return row >= _WIDE or row % 8 == 0


def _join(group: Group, values: list[IRValue]) -> int:
    """Add these values to a group, or some of the first of them. Gives how many that were."""
    if isinstance(group, Band):
        taken = len(values) if _join_band(group, Sweep(values)) else 0
    elif group.values[0].op in TAKES_EPILOGUE and is_supported(group.values[0]):
        counts = [len(values), 1] if len(group.values) == 1 and not is_flat(values[0]) else [len(values)]  # a bias
        taken = next((count for count in counts if _is_epilogue(group.values, values[:count])), 0)
    else:
        taken = 0
    group.values = group.values + values[:taken]
    return taken


def _is_epilogue(before: Sequence[IRValue], values: Sequence[IRValue]) -> bool:
    is_cheap = all(value.elementwise and cycles(value) == CHEAP and value.op != "copy" for value in values)
    is_short = len(before) - 1 + len(values) <= _LONGEST_EPILOGUE
    is_fed = any(arg.base in before for value in values for arg in value.args)
    if not (is_cheap and is_short and is_fed and values[0].size == before[0].size):
        return False
    return _reads_in_step(values, before) and bool(Sweep([*before[1:], *values]).nest)


def _reads_in_step(values: Sequence[IRValue], others: Sequence[IRValue]) -> bool:
    """Whether each element of `values` needs only the same element of `others`, which can then stay in a register."""
    return all(
        arg.base.op != "reduce" and arg.size == arg.base.size and walk_of(arg, value) == STRAIGHT
        for value in values
        for arg in value.args
        if arg.base in others
    )


def _join_band(band: Band, sweep: Sweep) -> bool:
    if len(band.values) + len(sweep.values) > _LONGEST_BAND or any(value.writes for value in band.values):
        return False
    last = band.sweeps[-1]
    options = [[*band.sweeps, sweep]]
    if last.size == sweep.size and _reads_in_step(sweep.values, last.values):
        both = Sweep(last.values + sweep.values)
        if both.nest and (_fills_vectors(both.nest[-1]) or all(_loses_little(part, both) for part in (last, sweep))):
            options.insert(0, [*band.sweeps[:-1], both])
    for sweeps in options:
        if len(sweeps) == 1 or _keeps_to_rows(sweeps):
            band.sweeps = sweeps
            return True
    return False


def _loses_little(part: Sweep, whole: Sweep) -> bool:
    """Whether a sweep may as well be done in the short rows of a larger one."""
    return part.nest == whole.nest or part.cycles <= 4 * CHEAP


def _keeps_to_rows(sweeps: list[Sweep]) -> bool:
    """Whether there are enough rows, and whatever a sweep reads of an earlier one lies in the row that it is at."""
    rows = Band.rows_of(sweeps)
    earlier: set[IRValue] = set()
    for sweep in sweeps:
        for arg, walk in sweep.reads:
            base = arg.base
            if base in earlier:
                is_total = base.op == "reduce" and base.shape[0] % rows != 0  # of all the rows
                if is_total or not _is_all_of_it(arg) or walk.stride(sweep.size // rows) * rows != base.size:
                    return False
        earlier.update(sweep.values)
    return rows >= _FEWEST_ROWS


def _is_all_of_it(view: IRValue) -> bool:
    while view.op in ("reshape", "transpose", "broadcast"):
        view = view.args[0]
    return view.base is view


def _find_outputs(groups: list[Group], results: list[IRValue]) -> None:
    needed = {*results, *(arg.base for group in groups for arg in group.inputs)}
    for group in groups:
        # What a writer makes is kept even if it is unused, as it may fail.
        kept = () if isinstance(group, Band) or len(group.values) > 1 else group.outputs
        group.outputs = [value for value in group.values if value in needed or value in kept]
