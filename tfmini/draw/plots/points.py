"""The data that a plot shows, read from whatever the user holds."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DataError
from tfmini.train.data.tables import as_array, as_table, column_names, is_missing


class Points(NamedTuple):
    """Observations in rows, and the one or two columns that a plot has axes for."""

    rows: Array
    names: list[str] | None
    columns: list[int]

    @property
    def shown(self) -> Array:
        return self.rows[:, self.columns]

    def grid(self, count: int) -> tuple[Array, Array, Array]:
        """Even steps along both axes, and a row for each crossing, in which the other columns are at their means."""
        xs, ys = (np.linspace(*span(column), count) for column in self.shown.T)
        rows = np.tile(self.rows.mean(0), (count * count, 1))
        rows[:, self.columns] = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
        return xs, ys, rows

    def label(self, axis: int) -> str:
        """The column's name, or its symbol. Dollars in a name are escaped."""
        column = self.columns[axis]
        if self.names:
            return self.names[column].replace("$", r"\$")
        return f"$x_{{{column + 1}}}$" if self.rows.shape[1] > 1 else "$x$"


def span(values: Array, margin: float | None = None) -> tuple[float, float]:
    """The range of the values, with a `margin` of so much of it on each side: by default, more for a few points."""
    room = (margin or np.clip(1 / len(values), 0.1, 0.25)) * np.ptp(values) or 0.5 * max(1, abs(values.max()))
    return values.min() - room, values.max() + room


def read_range(between: Any) -> tuple[float, float]:
    ends = list(between) if np.iterable(between) else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not -np.inf < ends[0] < ends[1] < np.inf:
        raise ArgumentError(f"between is (lowest, highest), not {between!r:.60}")
    return float(ends[0]), float(ends[1])


def read_points(X: Any, width: int | None = None, names: Sequence[str] | None = None, columns: Any = None) -> Points:
    """X, with the two `columns` (names or numbers) chosen; by default the first two."""
    table = as_table(X, "X", width, names)
    table.refuse_non_finite()
    known, count = table.names or (list(names) if names else None), table.values.shape[1]
    if columns is None:
        return Points(table.values.astype(float), known, list(range(min(2, count))))
    listed = list(columns) if isinstance(columns, list | tuple | np.ndarray) else []
    chosen = [known.index(one) if known and one in known else one for one in listed]
    if len(chosen) != 2 or any(one not in range(count) for one in chosen) or chosen[0] == chosen[1]:
        choices = f"{known!r:.200} or " * bool(known) + f"the numbers 0 to {count - 1}"
        raise ArgumentError(f"columns must be two different ones of {choices}, not {columns!r:.60}")
    return Points(table.values.astype(float), known, [int(one) for one in chosen])


def read_numbers(y: Any, points: Points, width: int = 1) -> Array:
    """y as [rows × width]."""
    table = as_table(y, "y", width)
    table.refuse_non_finite()
    _refuse_unequal(table.values, points)
    return table.values.astype(float)


def read_labels(y: Any, points: Points, classes: Sequence[Any] | None, count: int) -> tuple[list[Any], Array]:
    """The classes, and each row's place among them. Unless `classes` are known, y must have `count` of them."""
    given = np.atleast_1d(as_array(y, "y"))
    _refuse_unequal(given, points)
    if given.ndim > 1 and given.shape[1] > 1:
        names = [str(one) for one in classes] if classes is not None and column_names(y) else None
        hot = as_table(y, "y", count, names if set(names or ()) == set(column_names(y) or ()) else None).values
        if (wrong := ~(abs(hot.sum(1) - 1) < 0.02)).any():
            raise DataError(f"row {wrong.argmax()} of y is not one-hot; regions show one class for each point")
        return list(classes if classes is not None else column_names(y) or range(count)), hot.argmax(1)
    labels = given.ravel().tolist()
    if missing := [row for row, label in enumerate(labels) if is_missing(label)]:
        raise DataError(f"y has no label in row {missing[0]}; drop such rows first")
    if classes is None:
        found = in_order(labels)
        classes = found if len(found) == count or not set(found) <= set(range(count)) else range(count)
        if len(classes) != count:
            raise DataError(f"y has {len(found)} different labels, but the model tells {count} classes apart")
    places = {label: place for place, label in enumerate(classes)}
    if unknown := [label for label in labels if label not in places]:
        raise DataError(f"y has the label {unknown[0]!r}, which is not among the classes {list(places)!r:.200}")
    return list(classes), np.array([places[label] for label in labels])


def in_order(labels: Sequence[Any]) -> list[Any]:
    """The different labels: numbers by size, then any text."""
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def _refuse_unequal(y: Array, points: Points) -> None:
    if len(y) != len(points.rows):
        raise DataError(f"X has {len(points.rows)} rows, but y has {len(y)}")
