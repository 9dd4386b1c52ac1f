"""Where the values of a loop's step lie in memory. Most are rows of its sequences, so that nothing is copied."""

from dataclasses import dataclass, field

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.schedule import Group

Copies = list[tuple[IRValue, IRValue]]  # each a target and a source


@dataclass
class Stepping:
    groups: list[Group]  # the work of one step
    reads: dict[IRValue, IRValue]  # in step t, each key is row t of an outer array
    writes: dict[IRValue, IRValue] = field(default_factory=dict)  # likewise, for values that the step computes
    starts: Copies = field(default_factory=list)  # the initial states, into their histories
    # A state without a history has one buffer. It is loaded before the first step, and saved after the last.
    loads: Copies = field(default_factory=list)
    saves: Copies = field(default_factory=list)
    overwrites: dict[IRValue, IRValue] = field(default_factory=dict)  # each key is computed straight into that buffer
    carries: Copies = field(default_factory=list)  # where it cannot be, it is copied there at the end of the step


def stepping(loop: Loop, groups: list[Group]) -> Stepping:
    ir, plan = loop.outer, Stepping(groups, dict(loop.sequences))
    earlier, later = ((None, -1, None),), ((1, None, None),)

    def write_rows(value: IRValue, rows: IRValue) -> None:
        plan.writes[value.base] = ir.view("reshape", rows, (loop.count, *loop.for_whole_batch(value.base.shape)))

    for value, output in loop.stacked:
        write_rows(value, output)
    for state, trail in loop.trails.items():
        following, first = loop.nexts[state], ir.view("index", trail, (-1 if loop.reverse else 0,))
        if trail.shape[0] > 1:
            plan.starts.append((first, loop.initial[state]))
            plan.reads[state] = ir.view("index", trail, later if loop.reverse else earlier)
            write_rows(following, ir.view("index", trail, earlier if loop.reverse else later))
            continue
        plan.loads.append((state, loop.initial[state]))
        plan.saves.append((first, state))
        if _can_overwrite(state, following, groups):
            plan.overwrites[following] = state
        else:
            plan.carries.append((state, following))
    return plan


def _can_overwrite(state: IRValue, following: IRValue, groups: list[Group]) -> bool:
    """Whether all reading of a state is over when its next value is written. Parts of a whole are written early."""
    at = next(at for at, group in enumerate(groups) if following.base in group.values)
    is_read_later = any(arg.base is state for group in groups[at:] for arg in group.inputs)
    return following.base is following and following.op != "assemble" and not is_read_later


def with_bodies(groups: list[Group]) -> list[Group]:
    """The groups of a schedule, and of the loops in it."""
    found = list(groups)
    for group in found:
        if (value := group.values[0]).op == "loop":
            found += value.detail.stepping.groups
    return found
