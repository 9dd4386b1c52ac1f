"""From the X and y that users hold to the arrays that a network's graph takes. Nothing here changes the network."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DataError
from tfmini.train import Scaler
from tfmini.train.tables import Table, as_array, as_table, is_missing

if TYPE_CHECKING:
    from tfmini.network.network import Network


class Encoding(NamedTuple):
    """What a network learns about its data from the first rows that it is fitted on."""

    scaler: Scaler | None
    feature_names: list[str] | None
    classes: Array | None
    multilabel: bool


class Examples(NamedTuple):
    x: Array
    y: Array


def read_examples(
    net: Network, X: Any, y: Any, known: Encoding, prefix: str = "", fit_scaler: bool = False
) -> tuple[Examples, Encoding]:
    """The inputs and targets as clean arrays, and the encoding, with all that was still open taken from them."""
    table = as_table(X, f"{prefix}X", net.sizes[0], known.feature_names)
    targets, classes, multilabel = _targets(net, y, f"{prefix}y", len(table.values), known.classes)
    scaler = Scaler(net.scale).fit(table) if fit_scaler and known.scaler is None and net.scale else known.scaler
    encoding = Encoding(scaler, known.feature_names or table.names, classes, known.multilabel or multilabel)
    return Examples(narrowed(table, net.dtype, scaler), targets), encoding


def narrowed(table: Table, dtype: np.dtype, scaler: Scaler | None = None) -> Array:
    """The table, scaled at full precision and only then narrowed to `dtype`. It is copied only if it must be."""
    table.refuse_non_finite()
    if scaler is None and table.values.dtype == dtype:
        return np.ascontiguousarray(table.values)
    result = np.empty(table.values.shape, dtype)
    for block in table.blocks():
        result[block] = narrowed_block(table, block, dtype, scaler)
    return result


def narrowed_block(table: Table, block: slice, dtype: np.dtype, scaler: Scaler | None) -> Array:
    rows = table.values[block]
    if scaler is not None or rows.dtype != dtype:
        rows = _converted(rows, dtype, scaler)
    if np.count_nonzero(finite := np.isfinite(rows)) < rows.size:
        table.refuse_non_finite()
        table.refuse(~finite, f"that is too large for {dtype}: scale the data, or use dtype=tf.float64", block.start)
    return rows


@np.errstate(over="ignore")
def _converted(rows: Array, dtype: np.dtype, scaler: Scaler | None) -> Array:
    return (rows if scaler is None else scaler.scaled(rows)).astype(dtype)


def _targets(net: Network, y: Any, title: str, rows: int, classes: Array | None) -> tuple[Array, Array | None, bool]:
    """y as [rows × outputs], the classes that the outputs stand for, and whether a row may have several of them."""
    outputs, given = net.sizes[-1], as_array([y] if rows == 1 and isinstance(y, str) else y, title)
    if rows == 1 and given.shape in ((), (outputs,)):
        y = given = given.reshape(1, -1)
    if not given.ndim or len(given) != rows:
        turn = f"; observations go in rows, and {title}.T would fit" if given.shape[1:] == (rows,) else ""
        raise DataError(f"{title[:-1]}X has {rows} rows, but {title} has {len(given) if given.ndim else 1}{turn}")

    if given.shape[1:] in ((), (1,)) and _are_labels(net, labels := given.ravel(), title, classes):
        classes, codes = _encoded(labels, title, max(outputs, 2), classes)
        return (codes[:, None] == (np.arange(outputs) if outputs > 1 else 1)).astype(net.dtype), classes, False

    width = 2 if net.output == "sigmoid" and outputs == 1 and _are_one_hot_pairs(given) else outputs
    names = [str(name) for name in getattr(y, "columns", ())] if width > 1 else []
    wanted = [] if classes is None else [str(label) for label in classes.tolist()]
    table = as_table(y, title, width, wanted if set(names) == set(wanted) else None)
    values = narrowed(table, net.dtype)
    if net.output in ("sigmoid", "softmax") and (outside := (values < 0) | (values > 1)).any():
        table.refuse(outside, f'a {net.output} output lies between 0 and 1; for other numbers, use output="linear"')
    uneven = np.abs(values.sum(1) - 1) > 0.02
    if net.output == "softmax" and uneven.any():
        row = uneven.argmax()
        raise DataError(
            f"row {row} of {title} sums to {values[row].sum():g}, and a softmax output sums to 1; "
            'if a row can have several classes or none, use output="sigmoid"'
        )
    if classes is None and names:
        classes = _plain(np.array(list(y.columns), object))
    multilabel = net.output == "sigmoid" and outputs > 1 and bool(uneven.any())
    return np.ascontiguousarray(values[:, -outputs:]), classes, multilabel


def _are_one_hot_pairs(y: Array) -> bool:
    """Whether y has a column for each of two classes. One sigmoid output stands for the second."""
    return y.shape[1:] == (2,) and y.dtype.kind in "fiub" and np.allclose(y.sum(1), 1)


def _are_labels(net: Network, column: Array, title: str, classes: Array | None) -> bool:
    """Whether a single column names classes, rather than giving the numbers that a single output should reach."""
    column = _plain(column)
    has_fractions = _has_fractions(column)
    if net.sizes[-1] > 1:
        return not has_fractions or net.output in ("sigmoid", "softmax")
    if net.output != "sigmoid":
        if column.dtype.kind in "US":
            raise DataError(f'{title} holds labels such as {column[0].item()!r}; for two classes, use output="sigmoid"')
        return False
    if not has_fractions or (classes is not None and np.isin(column, classes).all()):
        return True
    return bool(column.min() < 0 or column.max() > 1) and len(np.unique(column)) == 2  # no probabilities, then


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((np.floor(values) < values).any())


def _plain(labels: Array) -> Array:
    """Python objects that are all text, or all numbers, as an ordinary array."""
    if labels.dtype.kind not in "OT":
        return labels
    kinds = set(map(type, items := labels.tolist()))
    alike = any(all(issubclass(kind, base) for kind in kinds) for base in (str, (int, float, np.number, np.bool_)))
    return np.array(items) if alike and not any(issubclass(kind, Enum) for kind in kinds) else labels


def _encoded(labels: Array, title: str, count: int, classes: Array | None) -> tuple[Array, Array]:
    """The classes, and each label's place among them."""
    labels = _plain(labels)
    missing = np.array([is_missing(label) for label in labels]) if labels.dtype == object else labels != labels
    if labels.dtype.kind == "f":
        missing |= np.isinf(labels)
    if missing.any():
        raise DataError(f"{title} has no label in row {missing.argmax()}; drop such rows first")
    found, codes = _distinct(labels, title)
    if classes is None:
        classes = _classes(found, title, count)
    places = {label: place for place, label in enumerate(classes.tolist())}
    codes = np.array([places.get(label, -1) for label in found.tolist()])[codes]
    if codes[row := codes.argmin()] < 0:
        raise DataError(
            f"{title} has the label {labels[row : row + 1].tolist()[0]!r} in row {row}, "
            f"which is not among the network's classes, {classes.tolist()!r:.200}"
        )
    return classes, codes


def _distinct(labels: Array, title: str) -> tuple[Array, Array]:
    """The different labels, sorted, and each label's place among them."""
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        if len(kinds := sorted({type(label).__name__ for label in labels})) > 1:
            raise DataError(f"{title} mixes labels of the types {' and '.join(kinds)}; convert them to one") from None
    if not isinstance(labels[0], Enum):
        raise DataError(f"{title} holds labels such as {labels[0]!r:.60}, which have no order; convert them to text")
    members = list(type(labels[0]))
    places, codes = np.unique([members.index(label) for label in labels], return_inverse=True)
    return np.array(members, object)[places], codes


def _classes(found: Array, title: str, count: int) -> Array:
    if len(found) == count:
        return found
    kind = found.dtype.kind
    if (kind in "fiu" or (kind == "b" and count == 2)) and np.isin(found, range(count)).all():
        return np.arange(count).astype(found.dtype)  # class numbers, of which these rows lack some
    advice = f'end it with {len(found)} units and output="softmax"'
    if _has_fractions(found):
        advice = 'to predict a number, end it with 1 unit and output="linear"'
    elif len(found) == 1:
        advice = "it needs rows of each"
    raise DataError(
        f"{title} has {len(found)} different value{'s' * (len(found) > 1)}, {found[:8].tolist()!r:.100}"
        f"{' and more' * (len(found) > 8)}, but the network tells {count} classes apart; {advice}"
    )
