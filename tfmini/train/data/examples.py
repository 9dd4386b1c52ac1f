"""From the X that users hold to the arrays that a network's graph takes. Nothing here changes the network."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DataError
from tfmini.train.data.tables import Table
from tfmini.train.scalers import Scaler

BYTE = np.dtype(np.uint8)


class Examples(NamedTuple):
    """An array for each of a model's inputs, and one for each of its outputs. Bytes are yet to be scaled."""

    x: list[Array]
    y: list[Array]
    masks: Mapping[int, Array] = {}  # of the inputs that have been padded here, by their places
    weights: Mapping[Any, Array] = {}  # of rows or steps, by the output and the kind of score

    @property
    def rows(self) -> int:
        return len(self.x[0])

    @property
    def inputs(self) -> list[Array]:
        return [*self.x, *self.masks.values()]


def one_for_each(
    data: Any, names: Sequence[str], title: str, what: str, rows: int | None = None
) -> list[tuple[Any, str]]:
    """The data for each of a model's inputs or outputs, from a list or by name, with what errors should call it."""
    if len(names) == 1:
        if isinstance(data, list | tuple | dict) and len(data) == 1:  # one row or column, or all the data wrapped up
            inner = data.get(names[0]) if isinstance(data, dict) else data[0]
            is_whole = len(getattr(inner, "shape", ())) > 1 or (inner is not None and rows not in (None, 1))
            data = inner if is_whole else data
        return [(data, title)]
    if isinstance(data, list | tuple) and len(data) == len(names):
        return [(item, f"{title}[{at}]") for at, item in enumerate(data)]
    keys = list(getattr(data, "columns", data if isinstance(data, Mapping) else ()))
    if all(name in keys for name in names):
        return [(data[name], f"{title}[{name!r}]") for name in names]
    raise DataError(
        f"the network has {len(names)} {what}s, {list(names)}: give {title} as a list with the data for each, "
        f"or as a dict by those names{f', not by {keys!r:.100}' if keys else ''}"
    )


def stored(table: Table, dtype: np.dtype, scaler: Scaler | None = None) -> Array:
    """The table as `fit` keeps it. Pictures of bytes would be four times as large as floats, so they stay bytes."""
    if table.values.dtype == BYTE and dtype.kind == "f" and (scaler is None or scaler.padding is None):
        return np.ascontiguousarray(table.values).reshape(table.shape)
    return narrowed(table, dtype, scaler)


def narrowed(table: Table, dtype: np.dtype, scaler: Scaler | None = None) -> Array:
    """The table, scaled at full precision and only then narrowed to `dtype`. It is copied only if it must be."""
    if scaler is None and table.values.dtype == dtype:
        table.refuse_non_finite()
        return np.ascontiguousarray(table.values).reshape(table.shape)
    result = np.empty(table.values.shape, dtype)
    for block in table.blocks():
        result[block] = narrowed_lines(table, block, dtype, scaler)
    return result.reshape(table.shape)


def narrowed_rows(table: Table, start: int, stop: int, dtype: np.dtype, scaler: Scaler | None) -> Array:
    """`narrowed` for some of the observations."""
    if table.shape == table.values.shape:
        return narrowed_lines(table, slice(start, stop), dtype, scaler)
    lines = len(table.values) // table.shape[0]
    return narrowed_lines(table, slice(start * lines, stop * lines), dtype, scaler).reshape(-1, *table.shape[1:])


def narrowed_lines(table: Table, block: slice, dtype: np.dtype, scaler: Scaler | None) -> Array:
    """`narrowed` for a block of the table's own rows."""
    lines = given = table.values[block]
    if scaler is not None or lines.dtype != dtype:
        lines = _converted(lines, dtype, scaler)
    fits = table.are_finite(lines) if dtype.kind == "f" else lines == given
    if np.count_nonzero(fits) < lines.size:
        table.refuse_non_finite()
        problem = f"that is too large for {dtype}: scale the data, or use dtype=tf.float64"
        table.refuse(~fits, problem if dtype.kind == "f" else f"that input takes only values of {dtype}", block.start)
    return lines


@np.errstate(over="ignore", invalid="ignore")
def _converted(lines: Array, dtype: np.dtype, scaler: Scaler | None) -> Array:
    return (lines if scaler is None else scaler.scaled(lines)).astype(dtype)
