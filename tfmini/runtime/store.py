"""Where a session keeps the values of its variables."""

import math
import operator
from collections import deque
from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np

from tfmini.graph import Variable

CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """np.empty, starting on a cache line, where vector loops are fastest."""
    if dtype.hasobject:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


class Store:
    """Each variable has one array, written in place, so that compiled programs can hold on to it."""

    def __init__(self) -> None:
        self.arrays: dict[Variable, np.ndarray] = {}
        self.moves = 0  # how often `pack` has replaced arrays; programs compiled before then hold the old ones
        self.reader: object = None  # the program that ran last, unless variables have been set since
        self._flats: dict[tuple[Variable, ...], np.ndarray] = {}

    def write(self, values: Mapping[Variable, np.ndarray]) -> None:
        """Set several variables at once, to values of which none is a view of a variable."""
        self.reader = None
        new = {
            variable: aligned(value.shape, variable.dtype)
            for variable, value in values.items()
            if variable not in self.arrays
        }
        targets: list[Any] = [new[variable] if variable in new else self.arrays[variable] for variable in values]
        deque(map(operator.setitem, targets, repeat(...), values.values()), 0)  # one call, which Ctrl-C cannot split
        self.arrays |= new

    def pack(self, variables: tuple[Variable, ...]) -> np.ndarray | None:
        """One flat array of which these variables are views, unless one of them already lies in another."""
        if variables not in self._flats:
            taken = {variable for packed in self._flats for variable in packed}
            if len(set(variables) - taken) < len(variables):
                return None
            parts = [self.arrays[variable] for variable in variables]
            flat = aligned((sum(part.size for part in parts),), parts[0].dtype)
            pieces = np.split(np.concatenate(parts, axis=None, out=flat), np.cumsum([part.size for part in parts])[:-1])
            self.moves += 1
            self.arrays |= {
                v: piece.reshape(part.shape) for v, piece, part in zip(variables, pieces, parts, strict=True)
            }
            self._flats[variables] = flat
        return self._flats[variables]

    def clear(self) -> None:
        self.arrays.clear()
        self._flats.clear()

    def array_of(self, variables: tuple[Variable, ...]) -> np.ndarray:
        return self.arrays[variables[0]] if len(variables) == 1 else self._flats[variables]
