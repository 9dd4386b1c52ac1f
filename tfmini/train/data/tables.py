"""Reading data as people hold it (lists, arrays, data frames) into a table of numbers, or saying what is in the way."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DataError
from tfmini.graph.shapes import compatible, show
from tfmini.train.data.advice import ANY_LENGTH, preparation_advice, shape_advice
from tfmini.train.data.sequences import padded, unequal_lengths, unpacked

BLOCK = 1 << 16  # elements to work on at a time, so that no step needs a whole copy of a large table


class Table(NamedTuple):
    values: Array  # [rows × columns], of any numeric dtype; it may be the user's own array
    names: list[str] | None
    title: str
    shape: tuple[int, ...]  # as a network takes it. Any axes between the first and the last are among the rows
    lengths: Array | None = None  # of its sequences, if they differed and have been padded
    nan_is_padding: bool = False  # whether a step may be NaN throughout

    def blocks(self) -> list[slice]:
        rows = max(64, BLOCK // self.values.shape[1])
        return [slice(start, start + rows) for start in range(0, len(self.values), rows)]

    def refuse(self, bad: Array, problem: str, first_row: int = 0) -> NoReturn:
        """Raise an error for the first cell where `bad` holds."""
        row, column = np.argwhere(bad)[0]
        value = self.values[first_row + row, column]
        place = _place(first_row + row, column, self.names)
        if len(self.shape) > 1 and self.shape != self.values.shape:
            index = np.unravel_index((first_row + row) * self.values.shape[1] + column, self.shape)
            place = f"row {index[0]}, at {list(map(int, index[1:]))}"
        raise DataError(f"{self.title} has {value!s} in {place}; {problem}")

    def are_finite(self, lines: Array) -> Array:
        """For each value in some of its rows. Padding passes."""
        finite = np.isfinite(lines)
        return finite | np.isnan(lines).all(1, keepdims=True) if self.nan_is_padding else finite

    def refuse_non_finite(self) -> None:
        for block in self.blocks() if self.values.dtype.kind == "f" else ():
            if not (finite := self.are_finite(self.values[block])).all():
                advice = (
                    _preparation(dict(zip(self.names, self.values.T, strict=True)), self.title) if self.names else ""
                )
                self.refuse(~finite, f"fill in or drop missing and infinite values first{advice}", block.start)

    def refuse_all_but_ids(self, count: int) -> None:
        self.refuse_non_finite()
        for block in self.blocks():
            ids = self.values[block]
            if (wrong := (ids < 0) | (ids >= count) | (ids % 1 != 0 if ids.dtype.kind == "f" else False)).any():
                cure = ", as the Embedding's input_dim says" if ids[wrong][0] >= count else ", and are never scaled"
                self.refuse(wrong, f"token ids are whole numbers from 0 to {count - 1}{cure}", block.start)

    def part(self, rows: Array) -> "Table":
        """Some observations, whose sequences are equally long, without their padding."""
        array = self.values.reshape(self.shape)
        array = array[rows] if self.lengths is None else array[rows, : self.lengths[rows[0]]]
        return self._replace(values=array.reshape(-1, self.values.shape[1]), shape=array.shape, lengths=None)


def as_table(data: Any, title: str = "X", width: int | None = None, names: Sequence[str] | None = None) -> Table:
    """`data` as rows of numbers. A flat list is one column, or one row if `width` is more than 1.

    If `names` are given and the data has names too, as a frame or a dict has, its columns are picked by them.
    """
    own = None
    if type(data) is not np.ndarray or data.dtype.names:
        if isinstance(data, Table):
            return data
        if hasattr(data, "to_frame") and hasattr(data, "index"):
            data = _series_as_table(data, width, names)
        data, own = _values_and_names(data, names, title)
    if data.ndim < 2:
        if data.size and width not in (None, 1, data.size):
            raise DataError(f"{title} is a flat list of {data.size} values, and each row needs {width}")
        data = data.reshape(1, -1) if data.size == width else data.reshape(-1, 1)
    if data.ndim > 2 or not data.size or (width is not None and data.shape[1] != width):
        raise DataError(_misfit(data.shape, title, width, own))
    if data.dtype.kind not in "fiub":
        data = _as_numbers(list(data.T), own, title)
    return Table(data, own, title, data.shape)


def as_observations(
    data: Any, title: str, shape: Any, names: Sequence[str] | None = None, are_tokens: bool = False
) -> Table:
    """`data` for a node of this shape, of any rank, as a table whose columns are the last axis."""
    if len(shape) == 2 and isinstance(shape[1], int) and not (are_tokens and shape[1] > 1 and not column_keys(data)):
        return as_table(data, title, shape[1], names)
    if len(shape) == 1:
        table = as_table(data, title, 1, names)
        return table._replace(shape=table.shape[:1])
    data, names = _frames_as_arrays(unpacked(data), title, names) if len(shape) == 3 else (unpacked(data), None)
    lengths = None if isinstance(shape[1], int) else unequal_lengths(data)
    if lengths is not None and not lengths.all():
        raise DataError(f"row {lengths.argmin()} of {title} is an empty sequence; drop it first")
    array = as_array(data, title) if lengths is None else padded(data, lengths, title)
    if not array.size and array.ndim:
        raise DataError(f"{title} has no {'steps or pixels' if len(array) else 'rows'}")
    if isinstance(first := array.flat[0], str):
        raise DataError(f"{title} holds text such as {str(first)!r:.40}; give each word or letter a number first")
    ways = [array.shape, (1, *array.shape)] if lengths is None else [array.shape]  # a batch, or one observation
    ways += [(*way, 1) for way in ways] if shape[-1] == 1 else []  # a single channel needs no axis
    if not (fitting := [way for way in ways if compatible(way, shape)]):
        advice = shape_advice(array.shape, shape, title)
        raise DataError(f"{title} has the shape {show(array.shape)}, where the network takes {show(shape)}{advice}")
    table = as_table(array.reshape(-1, width_of(shape)), title)
    names = list(names) if names and len(names) == width_of(shape) else None
    return table._replace(names=names, shape=fitting[0], lengths=lengths)


def _frames_as_arrays(data: Any, title: str, names: Sequence[str] | None) -> tuple[Any, Sequence[str] | None]:
    """A sequence may be a frame with a row for each step. Its columns go by `names`, or by those of the first frame."""
    if names and hasattr(data, "columns"):
        return as_table(data, title, names=names).values, names
    if not isinstance(data, list | tuple) or not data or not hasattr(data[0], "columns"):
        return data, None
    names = names or column_names(data[0])
    return [as_table(frame, f"{title}[{at}]", names=names).values for at, frame in enumerate(data)], names


def flat_or_shaped(data: Any, title: str, shape: Any) -> Any:
    """For an input that is flattened anyway: flat rows in its shape, or pictures as its rows. Other data stays."""
    if len(shape) == 2 and column_keys(named_rows_as_columns(data, None)):
        return data
    array, size = as_array(unpacked(data), title), math.prod(shape[1:])
    if len(shape) > 2:
        fits = array.ndim in (1, 2) and array.shape[-1] == size
    else:
        fits = array.ndim > 2 and math.prod(array.shape[1:]) == size
    return array.reshape(-1, *shape[1:]) if fits else data


def width_of(shape: Sequence[Any]) -> int:
    """How many features or units a batch of this shape has."""
    return shape[-1] if len(shape) > 1 and isinstance(shape[-1], int) else 1


def column_names(data: Any) -> list[str] | None:
    """A frame's column names, unless they are only the numbers 0, 1, 2, ..."""
    names = [str(column) for column in getattr(data, "columns", ())]
    return None if only_count(names) else names


def only_count(names: Sequence[str]) -> bool:
    """Whether these are the names 0, 1, 2, ... that a frame has when nobody gave it any."""
    return all(name == str(at) for at, name in enumerate(names))


def as_array(data: Any, title: str) -> Array:
    """`data` as an array. Numbers that stand among text stay numbers."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan if data.dtype.kind in "fiub" else None, data.data)  # type: ignore[arg-type]
    if hasattr(data, "toarray"):
        return data.toarray()
    try:
        array = np.asarray(data)
    except ValueError:
        sizes = [len(row) if hasattr(row, "__len__") else 1 for row in data]
        row = next((row for row, size in enumerate(sizes) if size != sizes[0]), None)
        found = "" if row is None else f": row 0 has {sizes[0]} values, and row {row} has {sizes[row]}; {ANY_LENGTH}"
        shapes = [getattr(row, "shape", ()) for row in data]
        if len(shapes[0]) > 2 or (shapes[0] and row is None):
            row = next((row for row, shape in enumerate(shapes) if shape != shapes[0]), 0)
            found = f": row 0 is {show(shapes[0])}, and row {row} is {show(shapes[row])}; bring them to one size"
        raise DataError(f"the rows of {title} differ in shape{found}") from None
    if array.dtype.kind in "OU" and not array.ndim:
        raise DataError(f"{title} must be a list, an array or a data frame, not {data!r:.60}")
    return np.array(data, object) if array.dtype.kind == "U" and isinstance(data, list | tuple) else array


def _series_as_table(series: Any, width: int | None, names: Sequence[str] | None) -> Any:
    """A series is one column, or one row of a frame, or holds a whole row in each place."""
    if series.dtype == object and len(series) and (isinstance(series.iloc[0], Mapping) or np.ndim(series.iloc[0])):
        return series.tolist()
    if width in (None, 1):
        return series.to_frame().T if names and names[0] in series.index else series.to_frame()
    is_row = len(series) == width or (names and not only_count(list(map(str, series.index))))
    return series.to_frame().T if is_row else np.asarray(series)


def _values_and_names(data: Any, names: Sequence[str] | None, title: str) -> tuple[Array, list[str] | None]:
    data = named_rows_as_columns(data, names)
    is_frame = hasattr(data, "columns")
    if not (keys := column_keys(data)):
        return as_array(data, title), None
    own = [str(key) for key in keys]
    if names and own != list(names) and _go_by_name(own, names, title):
        by_name = dict(zip(own, keys, strict=True))
        own, keys = list(names), [by_name[name] for name in names]
        data = data[keys] if is_frame else data
    if is_frame and (not hasattr(data, "items") or len(set(data.dtypes)) < 2):
        return np.asarray(data), own
    columns = [column for _, column in data.items()] if is_frame else [data[key] for key in keys]
    columns = [as_array(column if _holds_values(column) else [column], title).ravel() for column in columns]
    for name, column in zip(own, columns, strict=True):
        if len(column) != len(columns[0]):
            raise DataError(f"{title} has {len(columns[0])} values of {own[0]!r}, but {len(column)} of {name!r}")
    return _as_numbers(columns, own, title), own


def _holds_values(column: Any) -> bool:
    """Or else it is one value, such as a number, a word, a date or None."""
    return (np.iterable(column) or hasattr(column, "__array__")) and not np.isscalar(column)


def _as_numbers(columns: list[Array], names: list[str] | None, title: str) -> Array:
    values = np.empty((len(columns[0]), len(columns)))
    try:
        for at, column in enumerate(columns):
            values[:, at] = _numbers(column, at, names, title)
    except DataError as error:
        advice = _preparation(dict(zip(names, columns, strict=True)), title) if names else ""
        raise DataError(f"{error}{advice}") from None
    return values


def _preparation(columns: dict[str, Array], title: str) -> str:
    """All that is wrong with the columns of a frame of features, so that users need not find it bit by bit."""
    keys = range(len(columns)) if only_count(list(columns)) else columns
    text, gaps, mixed = [], [], []
    for key, column in zip(keys, columns.values(), strict=True):
        items = column.tolist() if column.dtype.kind in "OUT" else []
        if any(isinstance(item, str) for item in items):
            text.append(key)
            mixed += [key] * any(not isinstance(item, str | None) and (item == item) is not False for item in items)
        gaps += [key] * bool(any(map(is_missing, items)) if items else (column != column).any())
    return preparation_advice(text, gaps, mixed) if (text or gaps) and not title.endswith("y") else ""


def named_rows_as_columns(data: Any, names: Sequence[str] | None) -> Any:
    """Rows that know their columns' names as a dict of columns, and any other data as it is."""
    if getattr(data, "dtype", None) == np.dtype(object) and data.ndim == 1:
        rows = data.tolist()
    else:
        is_one_row = hasattr(data, "_fields") or (hasattr(data, "keys") and not hasattr(data, "items"))
        rows = [data] if is_one_row else data
    if not isinstance(rows, list | tuple) or not rows or _as_dict(rows[0], names) is None:
        return data
    dicts: list[Any] = [_as_dict(row, names) for row in rows]
    if None in dicts:
        raise DataError(f"row 0 names its values, and row {dicts.index(None)} does not; give all rows in one form")
    return {key: [row.get(key) for row in dicts] for key in dict.fromkeys(key for row in dicts for key in row)}


def _as_dict(row: Any, names: Sequence[str] | None) -> Mapping[Any, Any] | None:
    """A dict, a Series, a named tuple, a record or a database's row, by the names of its values."""
    if isinstance(row, Mapping):
        return row
    keys = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    keys = list(row.keys() if keys is None and hasattr(row, "keys") else keys or ())
    if hasattr(row, "_fields"):
        # A name such as "sepal length" cannot be a field's, and has become "_0". Those go by their order,
        # unless the other names show that the order has changed.
        lost = [key for key in keys if re.fullmatch(r"_\d+", key)]
        unused = [name for name in names or map(str, range(len(keys))) if name not in keys]
        found = dict(zip(lost, unused, strict=True)) if len(lost) == len(unused) else {}
        guessed = [found.get(key, key) for key in keys]
        if len(found) < 2 or not names or [key for key in guessed if key in names] == list(names):
            keys = guessed
    return dict(zip(keys, row, strict=True)) if keys and len(set(keys)) == len(keys) else None


def column_keys(data: Any) -> list[Any]:
    """What the columns of a frame, an array of records or a dict are called."""
    if hasattr(data, "columns"):
        return list(data.columns)
    if hasattr(data, "dtype"):
        return list(getattr(data.dtype, "names", None) or ())
    return list(data) if isinstance(data, Mapping) else []


def _go_by_name(own: list[str], names: Sequence[str], title: str) -> bool:
    """Columns go by position only where one side has names, and the other merely counts them."""
    present = set(own)
    if not (missing := [name for name in names if name not in present]):
        return True
    counted, other = (own, names) if only_count(own) else (names, own)
    if only_count(counted) and not any(name.isdigit() for name in other):
        return False
    raise DataError(f"{title} lacks the columns {missing!r:.200} that were there in training; it has {own!r:.200}")


def _numbers(column: Array, at: int, names: list[str] | None, title: str) -> Array:
    """One column as numbers. Dates and durations count seconds."""
    if column.dtype.kind in "fiub":
        return column
    if column.dtype.kind in "Mm":
        if np.datetime_data(column.dtype)[0] in ("Y", "M"):  # which have no fixed length
            column = column.astype(f"{column.dtype.kind}8[s]")
        return (column - np.zeros((), column.dtype)) / np.timedelta64(1, "s")
    items = column.tolist()
    for row, item in enumerate(items):
        item = getattr(item, "start_time", item)  # one of pandas' periods
        if isinstance(item, date) and getattr(item, "tzinfo", None) is not None:
            items[row] = item.timestamp()  # type: ignore[attr-defined]
        elif isinstance(item, date | timedelta | np.datetime64 | np.timedelta64) and not is_missing(item):
            kind = "M8[us]" if isinstance(item, date | np.datetime64) else "m8[us]"
            items[row] = _numbers(np.array([item], kind), at, names, title)[0]
        elif not isinstance(item, Real | np.bool_ | Decimal):
            advice = "only numbers will do: convert or drop that column"
            advice = "fill in or drop missing values first" if is_missing(item) else advice
            raise DataError(f"{title} has {item!r:.60} in {_place(row, at, names)}; {advice}")
        elif isinstance(item, int) and item.bit_length() > 1023:
            raise DataError(f"{title} has a number in {_place(row, at, names)} that is too large for any float")
    return np.array(items, np.float64)


def is_missing(item: Any) -> bool:
    """Whether this is None, NaN or one of pandas' marks for a gap, none of which equals itself."""
    return item is None or ((same := item == item) is not True and same is not np.True_)


def _place(row: int, column: int, names: list[str] | None) -> str:
    return f"row {row}, column {repr(names[column]) if names and not only_count(names) else column}"


def _misfit(shape: tuple[int, ...], title: str, width: int | None, names: list[str] | None) -> str:
    if 0 in shape:
        return f"{title} has no {'columns' if shape[0] else 'rows'}"
    if len(shape) > 2:
        return f"{title} has shape {show(shape)}; make each observation one row, with {title}.reshape(len({title}), -1)"
    problem = f"{title} has {shape[1]} column{'s' * (shape[1] != 1)}{f', {names!r:.200},' if names else ''}"
    turn = f"; observations go in rows, and {title}.T would fit" if shape[0] == width else ""
    return f"{problem} where {width} {'is' if width == 1 else 'are'} needed{turn}"
