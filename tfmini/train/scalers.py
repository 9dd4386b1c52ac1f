"""Bringing features to one scale, which turns the long ellipses of a cost into circles."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DataError, RunError
from tfmini.graph import as_node, is_node
from tfmini.graph.dtypes import float32, float64
from tfmini.ops import cast
from tfmini.train.tables import Table, as_table

KINDS = ("unit", "symmetric", "standard")


class Scaler:
    """Scales each column to (x − offset) / spread, in float64. Fit it on the training rows only.

    "unit" brings them to [0, 1], "symmetric" to [−1, 1], and "standard" to mean 0 and deviation 1 (with divisor n).
    A constant column becomes 0.

    >>> scaler = tf.Scaler("standard").fit(X_train)
    >>> scaler.transform(X_test)
    """

    offset: Array
    spread: Array

    def __init__(self, kind: str = "standard") -> None:
        if not isinstance(kind, str) or kind not in KINDS:
            raise ArgumentError.unknown("scale", kind, KINDS)
        self.kind = kind
        self.feature_names: list[str] | None = None

    def __repr__(self) -> str:
        return f"Scaler({self.kind!r})"

    def fit(self, X: Any) -> Self:
        """Take each column's offset and spread from the rows of X."""
        table = as_table(X)
        table.refuse_non_finite()
        lows, highs = zip(*((block.min(1), block.max(1)) for block in _by_columns(table)), strict=True)
        low, high = np.min(lows, 0), np.max(highs, 0)
        half = high / 2 - low / 2
        if (too_wide := half > np.finfo(float64).max / 2).any():
            raise DataError(f"column {too_wide.argmax()} of {table.title} spans more than a float64 can hold")
        constant = half <= np.spacing(np.abs(low))  # what differs only by rounding must not be blown up
        half[constant] = 1
        if self.kind == "standard":
            offset, spread = _mean_and_deviation(table, low + half, half)
        else:
            offset, spread = (low, 2 * half) if self.kind == "unit" else (low + half, half)
        self.offset, self.spread = np.where(constant, low, offset), np.where(constant, 1.0, spread)
        self.feature_names = table.names
        return self

    def transform(self, X: Any) -> Any:
        """The scaled rows, as an array; for a node, as a node. A frame's columns are matched by name."""
        return self._applied(X, self.scaled)

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows, back in their own units."""
        return self._applied(X, self.unscaled)

    def scaled(self, rows: Any) -> Any:
        """The bare formula, for rows that are already checked."""
        result = rows - self.offset
        result /= self.spread
        return result

    def unscaled(self, rows: Any) -> Any:
        result = rows * self.spread
        result += self.offset
        return result

    def _applied(self, X: Any, formula: Any) -> Any:
        if not hasattr(self, "offset"):
            raise RunError(f"this scaler has seen no data yet: write tf.{self}.fit(X_train) first")
        if is_node(X):
            dtype = as_node(X).dtype
            return cast(formula(cast(X, float64)), dtype if dtype.kind == "f" else float32)
        result = formula(as_table(X, "X", len(self.offset), self.feature_names).values)
        return result.ravel() if not isinstance(X, Mapping) and np.ndim(X) < 2 and 1 in result.shape else result


def _mean_and_deviation(table: Table, middle: Array, half: Array) -> tuple[Array, Array]:
    """Worked out on the columns brought to [−1, 1], where no offset swamps a sum and no square under- or overflows."""

    def average(of: Callable[[Array], Array]) -> Array:
        sums = [of((block - middle[:, None]) / half[:, None]).sum(1) for block in _by_columns(table)]
        return np.sum(sums, 0) / len(table.values)

    mean = average(lambda x: x)
    return middle + half * mean, half * np.sqrt(average(lambda x: np.square(x - mean[:, None])))


def _by_columns(table: Table) -> Iterator[Array]:
    """Blocks of rows, transposed: NumPy is quick along a line, and the sums come out alike for any layout of X."""
    return (np.array(table.values[block].T, float64, order="C") for block in table.blocks())
