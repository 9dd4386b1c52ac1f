"""Ctrl-C in a long run. Python handles it only when it is asked to, so a kernel asks every so often."""

from collections.abc import Sequence

import numpy as np

from tfmini.runtime.native.entry import call_python
from tfmini.runtime.native.linking import Apart, Item, Repeat, cost_of
from tfmini.runtime.native.steps import Steps

CYCLES_TO_CTRL_C = 1e8  # some 30 ms


def interruptible(items: Sequence[Item]) -> list[Item]:
    """The same steps, with pauses in which Ctrl-C stops them. They must not write to variables."""
    paused: list[Item] = []
    unanswered = 0.0
    for item in items:
        cost = cost_of([item])
        if cost > CYCLES_TO_CTRL_C and isinstance(item, Repeat):
            item = item._replace(body=[_pause(cost / int(item.turns)), *interruptible(item.body)])
        elif cost > CYCLES_TO_CTRL_C and isinstance(item, Apart):
            pause = _pause(cost / len(item.parts))
            item = Apart([[pause, *interruptible(part)] for part in item.parts])
        paused.append(item)
        if (unanswered := unanswered + cost) > CYCLES_TO_CTRL_C:
            paused.append(_pause(unanswered))
            unanswered = 0
    return paused


def _pause(cycles: float) -> Item:
    """A step that is reached once in so many cycles. Taking the GIL may be slow, so it counts them up first."""
    steps = Steps()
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
