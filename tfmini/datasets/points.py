"""Points in the plane and on a curve."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number, whole_number
from tfmini.datasets.seeding import Data, generator_for
from tfmini.errors import ArgumentError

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


def quadrants(n: int = 200, noise: float = 0.05, seed: int | None = 0) -> Data:
    """XOR in the plane: points from −1 to 1, labelled 1 where x₁ and x₂ differ in sign, and then moved by noise."""
    X = generator_for(seed).uniform(-1, 1, (whole_number("n", n), 2))
    return _scattered(X, (X.prod(1) < 0).astype(int), noise, seed)


def noisy_curve(n: int = 30, noise: float = 0.1, seed: int | None = 0) -> Data:
    """y = sin(πx) plus noise, at evenly spaced x from −1 to 1. X is [n × 1]."""
    x = np.linspace(-1, 1, whole_number("n", n))
    y = np.sin(np.pi * x) + generator_for(seed).normal(0, number("noise", noise), len(x))
    return x[:, None].astype(np.float32), y.astype(np.float32)


def noisy_surface(n: int = 300, noise: float = 0.05, seed: int | None = 0) -> Data:
    """y = sin(πx₁) cos(πx₂ / 2) plus noise, at random points from −1 to 1: a hill beside a valley."""
    generator = generator_for(seed)
    X = generator.uniform(-1, 1, (whole_number("n", n), 2))
    y = np.sin(np.pi * X[:, 0]) * np.cos(np.pi * X[:, 1] / 2) + generator.normal(0, number("noise", noise), len(X))
    return X.astype(np.float32), y.astype(np.float32)


def _curves(n: int, classes: int) -> Data:
    """For each of n points, its class, and how far along that class's curve it lies, between 0 and 1."""
    classes = whole_number("classes", classes, 2)
    place, y = np.divmod(np.arange(whole_number("n", n, classes)), classes)
    return y, (place + 0.5) / np.bincount(y)[y]


def _polar(radius: Any, angle: Array) -> Array:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1)


def _scattered(X: Array, y: Array, noise: float, seed: int | None) -> Data:
    generator = generator_for(seed)
    order = generator.permutation(len(X))
    return (X[order] + generator.normal(0, number("noise", noise), X.shape)).astype(np.float32), y[order]
