"""The rows that a playground learns from: the user's own, or some of `tf.datasets`."""

import inspect
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.playground.settings import DATASETS, Settings
from tfmini.errors import DataError
from tfmini.network import Network
from tfmini.train.data.tables import as_array, as_table, column_keys, is_missing

MOST_ROWS, MOST_VALUES, MOST_CLASSES = 200_000, 2_000_000, 20


@dataclass(frozen=True, eq=False)
class Data:
    """X is [rows × columns]. y is a label for each row, or else [rows × outputs] of numbers."""

    X: Array
    y: Array
    names: list[str] | None = None
    target_names: list[str] | None = None
    call: str | None = None  # the Python that makes it, for one of tf.datasets

    @property
    def has_labels(self) -> bool:
        return self.y.ndim == 1

    @cached_property
    def is_one_hot(self) -> bool:
        y = self.y
        return y.ndim == 2 and y.shape[1] > 1 and bool(np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all())

    @cached_property
    def classes(self) -> Array | None:
        """The different labels, or what the columns of one-hot rows stand for; None for numbers."""
        if self.is_one_hot:
            return np.array(self.target_names or range(self.y.shape[1]))
        return np.unique(self.y) if self.has_labels else None

    @cached_property
    def telling_columns(self) -> tuple[int, ...]:
        """The two columns that are most correlated with y, in their own order."""
        step = -(-len(self.X) // 2000)
        X, y = self.X[::step].astype(float), self.y[::step]
        X, y = _standardised(X), _standardised(1.0 * (y[:, None] == self.classes) if self.has_labels else y)
        return tuple(sorted(np.argsort(-np.square(X.T @ y).sum(1).round(9), kind="stable")[:2].tolist()))


def with_usual_size(settings: Settings) -> Settings:
    """`n` and `noise` as the data set has them, unless they are given."""
    usual = inspect.signature(DATASETS[settings.data]).parameters
    return settings.changed({name: usual[name].default for name in ("n", "noise") if getattr(settings, name) is None})


def made_data(settings: Settings) -> Data:
    """One of `tf.datasets`."""
    make = DATASETS[settings.data]
    X, y = make(settings.n, settings.noise)
    call = f"tf.datasets.{make.__name__}(n={settings.n}, noise={settings.noise})"
    return Data(X, y if y.dtype.kind == "i" else y[:, None], call=call)


def sets_for(network: Network | None) -> list[str]:
    """Those of `tf.datasets` that a network can learn. For a trained one, that which it does best on comes first."""
    if network is None:
        return list(DATASETS)
    head, losses = network.heads[0], {}
    classes = head.units if head.units > 1 else 2 if head.kind == "sigmoid" else 0
    for name in DATASETS:
        data = made_data(with_usual_size(Settings(name)))
        if (0 if data.classes is None else len(data.classes)) == classes:
            with suppress(DataError):  # it has other columns, or other labels
                losses[name] = network.evaluate(data.X, data.y)["loss"] * bool(network.progress.steps)
    return sorted(losses, key=losses.__getitem__)


def read_data(X: Any, y: Any, network: Network | None) -> Data:
    """The user's rows. With a network, they are read as its `fit` reads them."""
    known = (network.inputs.shape[1], network.feature_names) if network else (None, None)
    table = as_table(X, "X", *known)
    rows, values = len(table.values), table.values.size
    if rows > MOST_ROWS or values > MOST_VALUES:
        raise DataError(
            f"X has {rows:,} rows and {values:,} values, and a playground takes {MOST_ROWS:,} and {MOST_VALUES:,} "
            "at most; give it a sample, or use fit"
        )
    table.refuse_non_finite()
    targets, target_names = _read_targets(y, network)
    if len(targets) != rows:
        raise DataError(f"X has {rows} rows, but y has {len(targets)}")
    data = Data(table.values.astype(float), targets, _telling(table.names or known[1]), _telling(target_names))
    count = 2 if data.classes is None else max(len(data.classes), max(2, network.heads[0].units) if network else 0)
    if not 2 <= count <= MOST_CLASSES:
        raise DataError(f"a playground tells 2 to {MOST_CLASSES} classes apart, not {count:,}")
    return data


def _read_targets(y: Any, network: Network | None) -> tuple[Array, list[str] | None]:
    keys = column_keys(y)
    given = as_array(y[keys[0]] if len(keys) == 1 else y, "y") if len(keys) < 2 else None
    if given is not None and given.ndim and given.size == len(given):
        column = given.ravel()
        is_categorical = hasattr(getattr(y, "dtype", None), "categories")
        if (labels := _as_labels(column, network, is_categorical)) is not None:
            return labels.copy(), None
    wanted = [str(one) for one in network.classes] if network and network.classes is not None else []
    table = as_table(y, "y", names=wanted if set(wanted) == set(map(str, keys)) else None)
    table.refuse_non_finite()
    return table.values.astype(float), table.names


def _as_labels(column: Array, network: Network | None, is_categorical: bool) -> Array | None:
    """The column as plain numbers, booleans or text, if it names classes."""
    if column.dtype.kind in "OT":
        items = column.tolist()
        if missing := [row for row, item in enumerate(items) if is_missing(item)]:
            raise DataError(f"y has no value in row {missing[0]}; drop such rows first")
        are_numbers = all(isinstance(item, int | float | np.number | np.bool_) for item in items)
        column = np.array(items if are_numbers else [str(item) for item in items])
    if column.dtype.kind in "US":
        return column.astype(str)
    if column.dtype.kind not in "fiub" or not np.isfinite(column).all():
        return None
    count, are_whole = len(np.unique(column)), not (column % 1).any()
    if network:
        head = network.heads[0]
        is_yes_or_no = head.kind == "sigmoid" and count <= 2 and are_whole
        return column if network.classes is not None or head.units > 1 or is_yes_or_no else None
    # Whole numbers are quantities, such as prices, if they seldom repeat, or are many and do not count from 0.
    counts_from_zero = (column.min(), column.max()) == (0, count - 1)
    repeat = count == 2 or count <= min(MOST_CLASSES if counts_from_zero else 10, len(column) / 2)
    return column if is_categorical or (are_whole and repeat) else None


def _telling(names: Any) -> list[str] | None:
    """Names that merely count the columns tell nothing."""
    names = [str(name) for name in names or ()]
    return None if names == [str(at) for at in range(len(names))] else names


def _standardised(values: Array) -> Array:
    values = values / np.maximum(abs(values).max(0), 1e-300)
    return (values - values.mean(0)) / np.maximum(values.std(0), 1e-12)
