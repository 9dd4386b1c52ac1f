"""A native program is a list of steps: kernels to call, and loops over further steps."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tfmini.runtime.native import jit
from tfmini.runtime.native.emitter import Kernel
from tfmini.runtime.store import aligned


class Steps:
    def __init__(self) -> None:
        self._kernels: list[Kernel] = []

    @contextmanager
    def kernel(self, name: str) -> Iterator[Kernel]:
        """Add a kernel. It starts when all threads have finished the one before."""
        kernel = Kernel(name)
        yield kernel
        kernel.finish()
        self._kernels.append(kernel)

    def temporary(self, shape: Sequence[int], dtype: Any) -> np.ndarray:
        """An array through which one primitive's kernels hand work on. It holds rubbish at the start of each run."""
        return aligned(tuple(shape), np.dtype(dtype))

    def run(self) -> int:
        """Compile the steps, and run them once. Gives 1 if a check stopped them, else 0."""
        codes = jit.compile_kernels([str(kernel.module) for kernel in self._kernels])
        for kernel, code in zip(self._kernels, codes, strict=True):
            table = np.array([array.ctypes.data for array in kernel.arrays], np.int64)
            scratch = aligned((kernel.scratch_bytes,), np.dtype(np.uint8))
            function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(code.address)
            if function(table.ctypes.data, 0, kernel.items, scratch.ctypes.data):
                return 1
        return 0
