"""The Numba tier: the compiler's groups, printed as loops. It knows the compiler's primitives, and no op."""

from tfmini.runtime.fused.epochs import SingleKernel, run_epochs
from tfmini.runtime.fused.kernel import Kernel
from tfmini.runtime.fused.loops import can_fuse, loop_of

__all__ = ["Kernel", "SingleKernel", "can_fuse", "loop_of", "run_epochs"]
