"""What the compiler asks of the native tier."""

from collections.abc import Sequence

from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.native.fusion import fused_groups
from tfmini.runtime.native.linking import Linked
from tfmini.runtime.native.lowering import for_native
from tfmini.runtime.native.steps import Steps
from tfmini.runtime.native.sweeps import ArrayOf
from tfmini.runtime.native.whole import WholeProgram
from tfmini.runtime.native.writers import can_fuse, write_groups

__all__ = ["WholeProgram", "can_fuse", "for_native", "fused_groups", "link"]


def link(runs: Sequence[Sequence[Group]], array_of: ArrayOf) -> tuple[list[Linked], int]:
    """Compile each run of groups between two calls of NumPy. Also gives the bytes of the temporaries."""
    steps, lists = Steps(), []
    for groups in runs:
        write_groups(steps, groups, array_of)
        lists.append(steps.list)
        steps.list = []
    return [Linked(own) for own in lists], steps.temporary_bytes
