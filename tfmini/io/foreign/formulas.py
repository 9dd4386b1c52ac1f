"""Finding formulas in a trace: steps that together are one function of one tensor, as in x * sigmoid(x)."""

import heapq
from collections.abc import Callable, Iterator

from tfmini.io.foreign.trace import Step, Tensor, Trace


def formulas(trace: Trace, belongs: Callable[[Step, Tensor], bool]) -> Iterator[list[Step]]:
    """All steps, in groups. A group of several starts from one tensor, and only its last result is used outside it.

    `belongs(step, start)` says whether a step may be in a group that starts from that tensor.
    """
    users, place, taken = trace.users(), {step: at for at, step in enumerate(trace.steps)}, set[Step]()

    def longest_from(first: Step, start: Tensor) -> list[Step]:
        """Grow a group in the trace's order. It may end wherever no earlier result still has a user outside it."""
        group, longest, inside, outer_users = list[Step](), [first], {start}, set[Step | None]()
        waiting = sorted(place[one] for one in users[start] if one and place[one] >= place[first])
        while waiting:
            step = trace.steps[heapq.heappop(waiting)]
            fits = step not in taken and all(one in inside or not one.is_data for one in step.operands)
            if step in group or not (fits and belongs(step, start)):
                continue
            group.append(step)
            inside.update(step.outputs)
            outer_users.discard(step)
            if not outer_users:
                longest = group.copy()
            for user in (user for tensor in step.outputs for user in users[tensor]):
                outer_users.add(user)
                if user:
                    heapq.heappush(waiting, place[user])
        return longest

    for step in (step for step in trace.steps if step not in taken):
        start = step.only_data
        group = longest_from(step, start) if start and belongs(step, start) else [step]
        taken.update(group)
        yield group


def in_order_of(trace: Trace, steps: list[Step]) -> list[Step]:
    """Steps that stand for several of the trace's, each at the place of the last of those."""
    place = {tensor: at for at, step in enumerate(trace.steps) for tensor in step.outputs}
    return sorted(steps, key=lambda step: place[step.output])
