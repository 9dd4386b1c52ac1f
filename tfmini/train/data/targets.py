"""From the y that users hold to what a loss takes: numbers, probabilities, or class numbers for labels."""

from enum import Enum
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import DataError
from tfmini.graph.shapes import compatible, show
from tfmini.train.data.advice import label_advice
from tfmini.train.data.encodings import OutputEncoding
from tfmini.train.data.examples import BYTE, narrowed, stored
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.data.sequences import lengths_of, padded, real_steps, unequal_lengths, unpacked
from tfmini.train.data.tables import (
    Table,
    as_array,
    as_observations,
    as_table,
    column_keys,
    is_missing,
    named_rows_as_columns,
    only_count,
)
from tfmini.train.scalers import Scaler


def step_targets(y: Any, title: str, real: Array | None, steps: int) -> tuple[Any, Array | None]:
    """y, padded to an output's number of steps, and the steps that count. `real` tells those, if X does."""
    y = unpacked(y)
    lengths = unequal_lengths(y) if real is None else lengths_of(y)
    if lengths is None or (real is not None and len(lengths) != len(real)):
        return y, real
    labelled = real_steps(lengths, steps)
    needed = np.zeros_like(lengths) if real is None else (real * np.arange(1, steps + 1)).max(1)
    is_wrong = (lengths < needed) | (lengths > steps)
    if real is not None and (lengths != steps).any():  # then each ends where its sequence does, or the two are mixed up
        is_wrong |= lengths > np.maximum(needed, 1)
    if is_wrong.any():
        row = is_wrong.argmax()
        raise DataError(f"row {row} of {title} has {lengths[row]} steps, where the output has {needed[row] or steps}")
    return padded(y, lengths, title, steps), labelled if real is None else real


def read_real_steps(
    y: Any, title: str, real: Array, head: Head, known: OutputEncoding, scale: str | None, weights: Array | None
) -> tuple[Array, OutputEncoding]:
    """`read_targets` for the steps that are no padding. What y holds at the others does not matter."""
    given = as_array(y, title)
    if given.shape[:2] != real.shape:
        raise DataError(
            f"{title} has the shape {show(given.shape)}, where the output has {len(real)} rows of {real.shape[1]} steps"
            f"{label_advice(given.shape, head.shape)}"
        )
    if not real.any():
        raise DataError(f"all steps that {title} goes with are padding")
    words = _plain(given.ravel()) if given.ndim == 2 and known.classes is None else np.empty(0)
    if words.dtype.kind == "U" and len(classes := np.unique(words)) == head.units > 1:
        known = known._replace(classes=classes)  # the padding's label has a unit of its own
    one_step = head._replace(shape=(head.shape[0], *head.shape[2:]))
    weights = None if weights is None else weights[real]
    title = f"{title} without its padding"
    values, known = read_targets(given[real], title, int(real.sum()), one_step, known, scale, weights)
    targets = np.broadcast_to(values[0], (*real.shape, *values.shape[1:])).copy()  # any loss can take a real target
    targets[real] = values
    return targets, known


def read_targets(
    y: Any, title: str, rows: int, head: Head, known: OutputEncoding, scale: str | None, weights: Array | None
) -> tuple[Array, OutputEncoding]:
    """y in the head's shape, and the encoding, with all that was still open taken from it.

    Where each row has one of several classes, it is that class's number. `scale` fits a scaler to any other numbers.
    """
    units, wanted = head.units, [] if known.classes is None else [str(label) for label in known.classes.tolist()]
    y = unpacked(y) if len(head.shape) > 2 else y
    y = named_rows_as_columns([y] if rows == 1 and hasattr(y, "to_frame") and len(y) == units > 1 else y, wanted)
    keys = column_keys(y)
    if keys and not hasattr(y, "columns"):
        given = as_table(y, title).values if len(keys) > 1 else as_array(y[keys[0]], title)
    else:
        given = as_array([y] if rows == 1 and isinstance(y, str) else y, title)
    if rows == 1 and given.shape in ((), head.shape[1:], head.shape[1:-1]):
        y = given = given.reshape(1, *given.shape)
    if not given.ndim or len(given) != rows:
        turn = f"; observations go in rows, and {title}.T would fit" if given.shape[1:] == (rows,) else ""
        inputs = title.partition("y")[0] + "X"
        raise DataError(f"{inputs} has {rows} rows, but {title} has {len(given) if given.ndim else 1}{turn}")

    places = head.shape[:-1] or head.shape  # the shape of labels: one for each row, or for each step of a sequence
    is_column = compatible(given.shape, places) or compatible(given.shape, (*places, 1))
    has_grey_levels = len(head.shape) > 2 and units == 1 and given.dtype.kind in "fiu" and _has_three_values(given)
    if (
        is_column
        and not has_grey_levels
        and not known.scaler
        and _are_labels(head, labels := given.ravel(), title, known.classes)
    ):
        classes, codes = _encoded(labels, title, max(units, 2), known.classes)
        codes = codes.reshape(given.shape[: len(places)])
        targets = codes if units > 1 else codes.reshape(*codes.shape, *head.shape[len(places) :]).astype(head.dtype)
        return targets, known._replace(classes=classes)

    shape = (rows, 2) if head.kind == "sigmoid" and units == 1 and _are_one_hot_pairs(given) else head.shape
    names = [str(key) for key in keys] if shape[-1] != 1 and len(shape) == 2 else []
    goes_by_name = set(names) == set(wanted) or (set(names) & set(wanted) and not only_count(names))
    try:
        table = as_observations(y, title, shape, wanted if goes_by_name else None)
    except DataError as error:
        is_misfit = not keys and given.shape[1:] != shape[1:]
        raise DataError(f"{error}{label_advice(given.shape, shape) if is_misfit else ''}") from None
    if known.classes is None and names:
        known = known._replace(classes=_plain(np.array(keys, object)))
    if units > 1 and not known.scaler and all(_are_one_hot(table.values[block]) for block in table.blocks()):
        return table.values.argmax(1).reshape(table.shape[:-1]), known
    if head.kind in PROBABILITIES:
        values = narrowed(table, head.dtype)
        is_uneven = _checked_probabilities(table, head.kind)
        values = values if shape is head.shape else np.ascontiguousarray(values[:, 1]).reshape(rows, *head.shape[1:])
        return values, known._replace(multilabel=known.multilabel or (units > 1 and is_uneven))
    if scale and head.kind != "other":
        known = known._replace(scaler=_fitted_scaler(table, scale, head, weights))
    return stored(table, head.dtype, known.scaler), known


def _has_three_values(values: Array) -> bool:
    """More than two labels could have."""
    low, high = values.min(), values.max()
    return any(((row != low) & (row != high)).any() for row in values)


def _fitted_scaler(table: Table, kind: str, head: Head, weights: Array | None) -> Scaler:
    scaler = Scaler(kind).fit(table, weights)
    if head.kind == "positive":  # a shift would put targets below 0, which such an output cannot reach
        size = np.abs(table.values).mean(0, np.float64)
        scaler.offset, scaler.spread = np.zeros_like(size), np.where(size > 0, size, 1)
    return scaler


def _checked_probabilities(table: Table, kind: str) -> bool:
    """Whether any row does not sum to 1, which only sigmoids allow."""
    if (outside := (table.values < 0) | (table.values > 1)).any():
        cure = "divide pictures by 255, or end without an activation" if table.values.dtype == BYTE else None
        cure = cure or 'for other numbers, use output="linear"'
        table.refuse(outside, f"a {kind} output lies between 0 and 1; {cure}")
    sums = table.values.sum(1, np.float64)
    if (uneven := np.abs(sums - 1) > 0.02).any() and kind == "softmax":
        row = uneven.argmax()
        raise DataError(
            f"row {row} of {table.title} sums to {sums[row]:g}, and a softmax output sums to 1; "
            'if a row can have several classes or none, use output="sigmoid"'
        )
    return bool(uneven.any())


def _are_one_hot(rows: Array) -> bool:
    return np.count_nonzero(rows) == len(rows) and bool((rows == 1).any(1).all())


def _are_one_hot_pairs(y: Array) -> bool:
    """Whether y has a column for each of two classes. One sigmoid output stands for the second."""
    return y.shape[1:] == (2,) and y.dtype.kind in "fiub" and np.allclose(y.sum(1), 1)


def _are_labels(head: Head, column: Array, title: str, classes: Array | None) -> bool:
    """Whether a single column names classes, rather than giving the numbers that a single output should reach."""
    column = _plain(column)
    has_fractions = _has_fractions(column)
    if head.units > 1:
        return not has_fractions or head.kind in PROBABILITIES
    if head.kind != "sigmoid":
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
    are_numbered = labels.dtype.kind in "iu" and classes is not None and classes.tolist() == [*range(count)]
    if classes is not None and are_numbered and labels.min() >= 0 and labels.max() < count:
        return classes, labels.astype(np.int64)  # the usual labels are their own places, and need no sorting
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
