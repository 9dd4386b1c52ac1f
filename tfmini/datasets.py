"""Small data sets for class, made on the spot. Each gives (X, y), with observations in rows, the same for one seed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number, whole_number
from tfmini.errors import ArgumentError, DataError

__all__ = ["blobs", "circles", "logic_gate", "moons", "noisy_curve", "spirals", "split"]
Data = tuple[Array, Array]

_GATES = {"and": "0001", "or": "0111", "xor": "0110", "nand": "1110", "nor": "1000", "xnor": "1001"}


def logic_gate(name: str = "xor") -> Data:
    """The four rows of a truth table: and, or, xor, nand, nor or xnor."""
    if (table := _GATES.get(str(name).lower())) is None:
        raise ArgumentError.unknown("gate", name, _GATES)
    return np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32), np.array([int(bit) for bit in table])


def moons(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """Two half circles of radius 1 that reach into each other, labelled 0 and 1."""
    y, along = _curves(n, 2)
    upper = _polar(1, np.pi * along)
    return _scattered(np.where(y[:, None] == 0, upper, [1, 0.5] - upper), y, noise, seed)


def circles(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """A ring of radius 1, labelled 0, around one of radius ½, labelled 1."""
    y, along = _curves(n, 2)
    return _scattered(_polar(1 - y / 2, 2 * np.pi * along), y, noise, seed)


def spirals(n: int = 300, noise: float = 0.03, seed: int | None = 0, *, classes: int = 2, turns: float = 1.5) -> Data:
    """One arm for each class, winding out to radius 1."""
    y, along = _curves(n, classes)
    angle = 2 * np.pi * (number("turns", turns) * along + y / classes)
    return _scattered(_polar(0.1 + 0.9 * along, angle), y, noise, seed)


def blobs(n: int = 150, noise: float = 0.5, seed: int | None = 0, *, classes: int = 3) -> Data:
    """One round cloud for each class, with the centres on a circle of radius 2."""
    y, _ = _curves(n, classes)
    return _scattered(_polar(2, 2 * np.pi * y / classes), y, noise, seed)


def noisy_curve(n: int = 30, noise: float = 0.1, seed: int | None = 0) -> Data:
    """y = sin(πx) plus noise, at evenly spaced x from −1 to 1. X is [n × 1]."""
    x = np.linspace(-1, 1, whole_number("n", n))
    y = np.sin(np.pi * x) + _generator(seed).normal(0, number("noise", noise), len(x))
    return x[:, None].astype(np.float32), y.astype(np.float32)


def split(X: Any, y: Any, held_out: float = 0.25, seed: int | None = 0) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Hold a random part of the rows out: `(X_train, y_train), (X_test, y_test) = split(X, y)`. Frames stay frames."""
    if (rows := _row_count(X, "X")) != _row_count(y, "y"):
        raise DataError(f"X has {rows} rows, but y has {_row_count(y, 'y')}")
    count = round(rows * number("held_out", held_out, below=1, positive=True))
    if not 0 < count < rows:
        raise DataError(f"holding out {held_out} of {rows} rows leaves one part empty")
    test, train = np.split(_generator(seed).permutation(rows), [count])
    return (_rows(X, train), _rows(y, train)), (_rows(X, test), _rows(y, test))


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


def _curves(n: int, classes: int) -> Data:
    """For each of n points, its class, and how far along that class's curve it lies, between 0 and 1."""
    classes = whole_number("classes", classes, 2)
    place, y = np.divmod(np.arange(whole_number("n", n, classes)), classes)
    return y, (place + 0.5) / np.bincount(y)[y]


def _polar(radius: Any, angle: Array) -> Array:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1)


def _scattered(X: Array, y: Array, noise: float, seed: int | None) -> Data:
    generator = _generator(seed)
    order = generator.permutation(len(X))
    return (X[order] + generator.normal(0, number("noise", noise), X.shape)).astype(np.float32), y[order]


def _generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
