"""Where a primitive leaves its result, and the epilogue that is applied on the way there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.native.kernels.sweeps import ArrayOf, compute, is_literal, reads_of
from tfmini.runtime.native.llvm.emitter import Array, Index, Kernel
from tfmini.runtime.native.llvm.values import Value


class Result:
    """The array for a primitive's result. In a `group`, the values that follow the primitive are its epilogue."""

    def __init__(self, array: np.ndarray, group: Group | None = None, array_of: ArrayOf | None = None) -> None:
        self.array = array
        self.epilogue = group.values[1:] if group else []  # until a kernel has taken it on
        self._arrays: dict[Any, np.ndarray] = {}  # what the epilogue reads and writes, each in its user's shape
        if group and array_of:
            self._primitive = group.values[0]
            self._arrays = {value: array_of(value) for value in group.outputs} | {
                (arg, walk): np.broadcast_to(array_of(arg), value.shape)
                for value in self.epilogue
                for arg, walk in reads_of(value)
                if arg.base not in group.values and not is_literal(arg)
            }

    def open(self, k: Kernel, view: Callable[[np.ndarray], np.ndarray] = lambda array: array) -> Array | Epilogue:
        """`view(array)`, to which each element is to be stored once, finished."""
        if self.epilogue:
            views = {key: view(array.reshape(self.array.shape)) for key, array in self._arrays.items()}
            if all(np.may_share_memory(views[key], array) for key, array in self._arrays.items()):  # none is a copy
                values, self.epilogue = [self._primitive, *self.epilogue], []
                return Epilogue(k, values, {key: k.array(array) for key, array in views.items()})
        return k.array(view(self.array))


class Epilogue:
    """It stands in for an Array that is only stored to."""

    def __init__(self, k: Kernel, values: Sequence[IRValue], arrays: dict[Any, Array]) -> None:
        self._k, self._values, self._arrays = k, values, arrays

    def __getitem__(self, indices: Any) -> Epilogue:
        return Epilogue(self._k, self._values, {key: array[indices] for key, array in self._arrays.items()})

    def shifted(self, *indices: Index) -> Epilogue:
        return Epilogue(self._k, self._values, {key: array.shifted(*indices) for key, array in self._arrays.items()})

    def store(self, vector: Value, *indices: Index, axis: int = -1) -> None:
        def load(read: Any) -> Value:
            return self._arrays[read].load(*indices, lanes=vector.lanes, axis=axis)

        first = (self._values[0], vector.astype(self._values[0].dtype))
        for value, result in [first, *compute(self._k, self._values[1:], dict([first]), load, vector.lanes)]:
            if value in self._arrays:
                self._arrays[value].store(result, *indices, axis=axis)
