"""A native program is a list of steps: kernels to call, and loops over further steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from tfmini.runtime.native.dispatch.linking import Call, InParts, Repeat, Step
from tfmini.runtime.native.llvm.emitter import Kernel
from tfmini.runtime.store import aligned


class StepList:
    """The steps of a program while it is being written, and the temporary arrays that they share."""

    def __init__(self) -> None:
        self.list: list[Step] = []
        self._purpose = ""
        self._free: list[np.ndarray] = []
        self._lent: list[np.ndarray] = []

    @contextmanager
    def kernel(self, name: str) -> Iterator[Kernel]:
        """Add a kernel. It starts when all threads have finished the one before."""
        k = Kernel()
        yield k
        if k.items:
            self.list.append(Call(name, self._purpose, k.source, k.arrays, range(k.items), k.cost, k.scratch_bytes))

    @contextmanager
    def repeat(self, count: Any, moving: Sequence[tuple[np.ndarray, np.ndarray]] = ()) -> Iterator[None]:
        """Add a loop over the steps that are added meanwhile. `count` may be an int64 array, read in each run.

        For each (stand_in, sequence) of `moving`, what lies in `stand_in` is taken from sequence[t] in turn t.
        """
        outer, self.list = self.list, []
        yield
        outer.append(Repeat(np.asarray(count, np.int64), moving, self.list))
        self.list = outer

    @contextmanager
    def in_parts(self) -> Iterator[Callable[[], AbstractContextManager[None]]]:
        """`with steps.in_parts() as part`, and then `with part()` around the steps that one thread does alone."""
        parts: list[list[Step]] = []

        @contextmanager
        def part() -> Iterator[None]:
            outer, self.list = self.list, []
            yield
            parts.append(self.list)
            self.list = outer
            self._lent += self._free  # parts run at once, so they cannot share temporaries
            self._free.clear()

        yield part
        self.list.append(InParts(parts))

    def temporary(self, shape: Sequence[int], dtype: Any) -> np.ndarray:
        """An array through which one primitive's kernels hand work on. It holds rubbish at the start of each run."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        fitting = [at for at, memory in enumerate(self._free) if memory.size >= size]
        best = min(fitting, key=lambda at: self._free[at].size, default=None)
        self._lent.append(aligned((size,), np.dtype(np.uint8)) if best is None else self._free.pop(best))
        return self._lent[-1][:size].view(dtype).reshape(shape)

    @contextmanager
    def primitive(self, purpose: str = "") -> Iterator[None]:
        """The kernels that are added meanwhile serve this purpose, and their temporaries are free again afterwards."""
        before, outer, self._purpose = len(self._lent), self._purpose, purpose
        yield
        self._purpose = outer
        self._free += self._lent[before:]
        del self._lent[before:]

    @property
    def temporaries(self) -> list[np.ndarray]:
        return [*self._free, *self._lent]

    @property
    def temporary_bytes(self) -> int:
        return sum(memory.size for memory in self.temporaries)
