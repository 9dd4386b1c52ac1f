"""Ctrl-C in a long run. Python handles it only when it is asked to, so a run pauses every so often to ask.

Only the thread that runs the program can ask. So long work that threads share is cut into slices, with pauses between.
"""

import math
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from tfmini.runtime.native.dispatch.dispatcher import dispatcher
from tfmini.runtime.native.dispatch.entry import call_python
from tfmini.runtime.native.dispatch.linking import Call, InParts, Repeat, Step, cost_of
from tfmini.runtime.native.dispatch.steps import StepList

CYCLES_TO_CTRL_C = 1e8  # some 30 ms


def interruptible(items: Sequence[Step]) -> list[Step]:
    """The same steps, with pauses in which Ctrl-C stops them. They must not write to variables."""
    paused: list[Step] = []
    unanswered = 0.0
    for item in chain.from_iterable(map(_slices, items)):
        cost = cost_of([item])
        if cost > CYCLES_TO_CTRL_C and isinstance(item, Repeat):
            item = item._replace(body=[_pause(cost / int(item.turns)), *interruptible(item.body)])
        paused.append(item)
        if (unanswered := unanswered + cost) > CYCLES_TO_CTRL_C:
            paused.append(_pause(unanswered))
            unanswered = 0
    return paused


def _slices(item: Step) -> list[Step]:
    """Steps that do the same work one after another, each with enough of it for all the threads."""
    threads = dispatcher().pool.usable
    count = int(cost_of([item]) / threads / CYCLES_TO_CTRL_C)
    if count < 2 or isinstance(item, Repeat):
        return [item]
    if isinstance(item, Call):
        size = threads * math.ceil(len(item.items) / count / threads)
        stretches = [item.items[start : start + size] for start in range(0, len(item.items), size)]
        return [item._replace(items=own, cost=item.cost * len(own) / len(item.items)) for own in stretches]
    # The parts are alike, so their first steps can all be done before any of their second steps.
    stages = zip(*([one for step in part for one in _turns(step, count)] for part in item.parts), strict=True)
    return [InParts([[step] for step in stage]) for stage in stages]


def _turns(loop: Step, count: int) -> list[Step]:
    """A loop as at most so many shorter ones."""
    if not isinstance(loop, Repeat):
        return [loop]
    edges = sorted({int(loop.turns) * at // count for at in range(count + 1)})
    return [
        Repeat(np.array(stop - start, np.int64), [(one, rows[start:]) for one, rows in loop.moving], loop.body)
        for start, stop in pairwise(edges)
    ]


def _pause(cycles: float) -> Step:
    """A step that is reached once in so many cycles. Taking the GIL may be slow, so it counts them up first."""
    steps = StepList()
    with steps.kernel("answer Ctrl-C") as k:
        cells = k.array(np.array([0, cycles], np.int64))
        cells.store(unanswered := cells.load(0) + cells.load(1), 0)
        with k.when(unanswered >= int(CYCLES_TO_CTRL_C)):
            cells.store(k.constant(0), 0)
            state = call_python(k, "PyGILState_Ensure").astype(np.int32).astype(np.int64)
            has_raised = call_python(k, "PyErr_CheckSignals").astype(np.int32) != 0
            call_python(k, "PyGILState_Release", state)
            k.fail_if(has_raised)
    return steps.list[0]
