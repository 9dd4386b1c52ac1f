"""A kernel's arguments: one pointer for each block of memory that it touches, so that no two overlap."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds


class Pointers:
    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._starts: list[int] = []
        end = 0
        for low, high in sorted(map(byte_bounds, arrays)):
            if low >= end:
                self._starts.append(low)
            end = max(end, high)
        # In order of first use, so that the source does not depend on where the arrays happen to lie.
        self.arguments: dict[int, tuple[str, np.dtype]] = {}
        self._locals = 0

    def _locate(self, array: np.ndarray) -> tuple[str, int]:
        """The pointer into whose memory `array` lies, and how many elements in."""
        address = array.ctypes.data
        start = self._starts[bisect_right(self._starts, address) - 1]
        name, _ = self.arguments.setdefault(start, (f"p{len(self.arguments)}", array.dtype))
        return name, (address - start) // array.itemsize

    def at(self, array: np.ndarray, *indices: str) -> str:
        return "{}[{}]".format(*self._place(array, indices))

    def towards(self, array: np.ndarray, *indices: str) -> str:
        """A pointer to array[indices], where these may be the first few."""
        name, place = self._place(array, indices)
        return name if place == "0" else f"advanced({name}, {place})"

    def _place(self, array: np.ndarray, indices: Sequence[str]) -> tuple[str, str]:
        name, offset = self._locate(array)
        steps = [
            stride // array.itemsize * (count > 1) for stride, count in zip(array.strides, array.shape, strict=True)
        ]
        terms = [
            index if step == 1 else f"{index} * {step}" for index, step in zip(indices, steps, strict=False) if step
        ]
        return name, " + ".join([*terms, str(offset)] if offset or not terms else terms)

    def load(self, array: np.ndarray, *indices: str) -> str:
        """As `at`, for reading: booleans are stored as bytes."""
        return f"({self.at(array, *indices)} != 0)" if array.dtype.kind == "b" else self.at(array, *indices)

    def new_local(self) -> str:
        self._locals += 1
        return f"v{self._locals}"
