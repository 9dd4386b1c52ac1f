"""What the compiler asks of the native tier."""

from collections.abc import Sequence
from itertools import takewhile

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.loops.blocking import batch_and_block
from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.compiler.targets import Target
from tfmini.runtime.native.dispatch.linking import Linked, calls_in
from tfmini.runtime.native.dispatch.signals import interruptible
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.fusion import fused_groups
from tfmini.runtime.native.kernels.sweeps import ArrayOf
from tfmini.runtime.native.kernels.writers import can_fuse, is_supported, write_groups
from tfmini.runtime.native.llvm import jit
from tfmini.runtime.native.lowering import for_native
from tfmini.runtime.native.whole import WholeProgram

__all__ = ["TARGET", "WholeProgram", "can_fuse", "link"]
_FLAT, _MANY_WEIGHTS = 8, 2**17  # rows, and elements


def _gains_by_batching(value: IRValue) -> bool:
    """Only a product that is too flat to keep the processor busy. The rest is quicker while it is in the cache."""
    return value.op == "dot" and (value.size // value.shape[-1] < _FLAT or value.args[1].size > _MANY_WEIGHTS)


def _batch_and_block(loop: Loop) -> tuple[int, int]:
    """Blocks need a step that is all kernels."""
    computed = [value for value in loop.own if value.base is value and value.op != "feed"]
    return batch_and_block(loop) if all(map(is_supported, computed)) else (0, 0)


TARGET = Target(for_native, fused_groups, _gains_by_batching, _batch_and_block)


def link(runs: Sequence[Sequence[Group]], array_of: ArrayOf) -> tuple[list[Linked], int]:
    """Compile each run of groups between two calls of NumPy. Also gives the bytes of the temporaries."""
    steps, lists = StepList(), []
    for groups in runs:
        reading = list(takewhile(lambda group: not any(value.writes for value in group.values), groups))
        write_groups(steps, reading, array_of)
        steps.list = interruptible(steps.list)
        write_groups(steps, groups[len(reading) :], array_of)
        lists.append(steps.list)
        steps.list = []
    _in_memory = jit.compile_kernels([call.source for own in lists for call in calls_in(own)])  # quicker in one go
    return [Linked(own) for own in lists], steps.temporary_bytes
