"""Holding rows out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number
from tfmini.datasets.seeding import generator_for
from tfmini.errors import DataError


def split(
    X: Any, y: Any, held_out: float = 0.25, seed: int | None = 0, *, sample_weight: Any = None
) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Hold a random part of the rows out: `(X_train, y_train), (X_test, y_test) = split(X, y)`. Frames stay frames.

    With `sample_weight`, each part has its weights as a third item.
    """
    parts = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    rows = _row_count(X, "X")
    for title, data in parts.items():
        if _row_count(data, title) != rows:
            raise DataError(f"X has {rows} rows, but {title} has {_row_count(data, title)}")
    count = round(rows * number("held_out", held_out, below=1, positive=True))
    if not 0 < count < rows:
        raise DataError(f"holding out {held_out} of {rows} rows leaves one part empty")
    test, train = np.split(generator_for(seed).permutation(rows), [count])
    return tuple(_rows(data, train) for data in parts.values()), tuple(_rows(data, test) for data in parts.values())


def _row_count(data: Any, title: str) -> int:
    if isinstance(data, Mapping) and data:
        counts = {key: _row_count(values, f"{title}[{key!r}]") for key, values in data.items()}
        if len(set(counts.values())) > 1:
            raise DataError(f"the parts of {title} differ in their number of rows: {counts!r:.200}")
        return max(counts.values())
    if isinstance(data, list | tuple | range):
        return len(data)
    if not getattr(data, "shape", None):
        raise DataError(f"{title} must be a list, an array or a data frame, not {data!r:.60}")
    return data.shape[0]


def _rows(data: Any, rows: Array) -> Any:
    if isinstance(data, Mapping):
        return {key: _rows(values, rows) for key, values in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    return getattr(data, "iloc", data)[rows]
