"""Where a primitive leaves its result."""

from collections.abc import Callable

import numpy as np

from tfmini.runtime.native.emitter import Array, Kernel


class Result:
    """The array for a primitive's result, with any elementwise work that is done to each element on its way there."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def open(self, k: Kernel, view: Callable[[np.ndarray], np.ndarray] = lambda array: array) -> Array:
        """`view(array)`, to which each element is to be stored once, finished."""
        return k.array(view(self.array))
