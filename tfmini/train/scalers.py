"""Bringing features to one scale, which turns the long ellipses of a cost into circles."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DataError, RunError
from tfmini.graph import as_node, is_node
from tfmini.graph.dtypes import float32, float64
from tfmini.ops import cast, equal, reduce_all, where
from tfmini.train.data.tables import Table, as_table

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
    padding: float | None = None  # for a Masking layer: a step that has this value throughout stays as it is

    def __init__(self, kind: str = "standard") -> None:
        if not isinstance(kind, str) or kind not in KINDS:
            raise ArgumentError.unknown("scale", kind, KINDS)
        self.kind = kind
        self.feature_names: list[str] | None = None

    def __repr__(self) -> str:
        return f"Scaler({self.kind!r})"

    def fit(self, X: Any, sample_weight: Any = None) -> Self:
        """Take each column's offset and spread from the rows of X. A row of weight 2 counts as two."""
        table = as_table(X)
        table.refuse_non_finite()
        weights = None if sample_weight is None else np.ravel(sample_weight)
        if weights is not None and not (weights.any() and weights.min() >= 0 and len(table.values) % len(weights) == 0):
            raise DataError("sample_weight needs a weight of 0 or more for each row, and not all of them 0")
        lows, highs = zip(*((block.min(1), block.max(1)) for block, _ in _by_columns(table, weights)), strict=True)
        low, high = np.min(lows, 0), np.max(highs, 0)
        half = high / 2 - low / 2
        if (too_wide := half > np.finfo(float64).max / 2).any():
            raise DataError(f"column {too_wide.argmax()} of {table.title} spans more than a float64 can hold")
        constant = half <= np.spacing(np.abs(low))  # what differs only by rounding must not be blown up
        half[constant] = 1
        if self.kind == "standard":
            offset, spread = _mean_and_deviation(table, weights, low + half, half)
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
        return result if self.padding is None else _with_padding(rows, result, self.padding)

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


def _with_padding(rows: Any, scaled: Any, padding: float) -> Any:
    """Padding stays, and a real step that has been scaled to look like padding moves a little."""
    choose = where if is_node(rows) else np.where
    moved = choose(is_padding(scaled, padding), scaled + 1e-6 * max(abs(padding), 1), scaled)
    return choose(is_padding(rows, padding), padding, moved)


@np.errstate(over="ignore")
def is_padding(steps: Any, padding: float) -> Any:
    """Which steps have this value throughout. In float32, since users' data may have been rounded to that."""
    if is_node(steps):
        return reduce_all(equal(cast(steps, float32), padding), -1, keepdims=True)
    return (np.isnan(steps) if np.isnan(padding) else steps.astype(float32) == padding).all(-1, keepdims=True)


def _mean_and_deviation(table: Table, weights: Array | None, middle: Array, half: Array) -> tuple[Array, Array]:
    """Worked out on the columns brought to [−1, 1], where no offset swamps a sum and no square under- or overflows."""

    def average(of: Callable[[Array], Array]) -> Array:
        sums = []
        for block, own in _by_columns(table, weights):
            block -= middle[:, None]
            block /= half[:, None]
            sums.append(of(block).sum(1) if own is None else of(block) @ own)
        return np.sum(sums, 0) / (len(table.values) * (1 if weights is None else weights.mean()))

    mean = average(lambda x: x)
    return middle + half * mean, half * np.sqrt(average(lambda x: np.square(x - mean[:, None])))


def _by_columns(table: Table, weights: Array | None) -> Iterator[tuple[Array, Array | None]]:
    """Blocks of rows, transposed: NumPy is quick along a line, and the sums come out alike for any layout of X.

    Each comes with its rows' weights, and without the rows of weight 0. A picture's weight goes for all its pixels.
    """
    for block in table.blocks():
        rows, own = table.values[block], None
        if weights is not None:
            own = weights[np.arange(block.start, block.start + len(rows)) // (len(table.values) // len(weights))]
            rows, own = rows[own > 0], own[own > 0]
        if len(rows):
            yield np.array(rows.T, float64, order="C"), own
