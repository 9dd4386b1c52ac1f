"""The order of work: groups of values, where the elementwise values of one group can share a loop."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from tfmini.runtime.compiler.ir import LEAVES, IRValue
from tfmini.runtime.compiler.tracing import IRFunction


@dataclass(eq=False)
class Group:
    """Values that are computed together."""

    loop: Hashable  # values with the same loop can be computed element by element together; None stands alone
    values: list[IRValue] = field(default_factory=list)
    outputs: list[IRValue] = field(default_factory=list)  # those needed outside the group

    @property
    def inputs(self) -> list[IRValue]:
        own = set(self.values)
        return list(dict.fromkeys(arg for value in self.values for arg in value.args if arg.base not in own))


def is_flat(value: IRValue) -> bool:
    """Whether one index runs through this elementwise value and all its arguments."""
    return all(arg.shape == () or (arg.size == value.size and arg.contiguous) for arg in value.args)


def schedule(function: IRFunction, loop_of: Callable[[IRValue], Hashable], longest: float = math.inf) -> list[Group]:
    """Working back from the stores, put each value as late as it can go: if possible, in its first user's loop."""
    ir, ir.node = function.ir, None
    writes = [
        ("put", new.args) if new.op == "new_rows" else ("store", (old, new)) for old, new in function.stores.items()
    ]
    stores = [ir.add(op, args, None, args[0].shape, args[0].dtype) for op, args in writes]
    results = [result for result in function.results if isinstance(result, IRValue)]
    groups: list[Group] = []  # the last to run comes first
    # For each value, the groups that use it, and whether they do so only element by element.
    uses: dict[IRValue, dict[int, bool]] = {result.base: {-1: False} for result in results}
    stored: dict[object, tuple[int, IRValue]] = {}

    for value in reversed(ir.needed_for([*stores, *results])):
        if value.base is not value or value.op in LEAVES:
            continue
        followers = dict(uses.get(value, {}))
        for arg in () if value.writes else value.args:
            for variable in arg.base.detail if arg.base.op == "state" else ():
                if variable in stored:  # a variable must be read before it is written
                    at, target = stored[variable]
                    followers[at] = followers.get(at, True) and arg is target
        loop = loop_of(value) if value.elementwise else None
        at = _group_for(loop, followers, groups)
        if at == len(groups) or len(groups[at].values) >= longest:
            at = len(groups)
            groups.append(Group(loop))
        groups[at].values.append(value)
        if set(uses.get(value, ())) - {at} or value.op == "take":  # kept even if unused, as it may fail
            groups[at].outputs.append(value)
        if value.writes:
            stored |= dict.fromkeys(value.args[0].base.detail, (at, value.args[0]))
        for arg in value.args:
            mine = uses.setdefault(arg.base, {})
            mine[at] = mine.get(at, True) and arg is arg.base and arg.shape == value.shape

    for group in groups:
        group.values.reverse()
    return groups[::-1]


def _group_for(loop: Hashable, followers: dict[int, bool], groups: list[Group]) -> int:
    """The place of a group with this loop that runs early enough for all `followers`, or else that of a new one."""
    if loop is None:
        return len(groups)
    first = max(followers, default=-1)  # the first of them to run
    if followers.get(first) and groups[first].loop == loop:
        return first
    earlier = range(first + 1, len(groups))
    candidates = earlier[-1:] if followers else earlier
    return next((at for at in candidates if groups[at].loop == loop), len(groups))
