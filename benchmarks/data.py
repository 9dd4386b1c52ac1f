"""The numbers that every engine starts from. They follow from the case alone, so each process makes the same ones."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy import ndarray as Array

from benchmarks.architectures import Architecture
from benchmarks.cases import Case

Layers = list[tuple[Array, ...]]
_BLOCK = 250
# What each weight of a part is: a matrix, a bias or a gain.
_ROLES = {"embedding": "WW", "block": "gbWbWbWbWbgbWbWb", "rnn": "WWb", "gru": "WWb", "lstm": "WWb", "pool": ""}


def initial_layers(case: Case) -> Layers:
    """W and b for each layer, or the weights of each part of an architecture."""
    random = np.random.default_rng([case.seed, 0])

    def start(role: str, shape: tuple[int, ...]) -> Array:
        if role == "W":
            return random.standard_normal(shape, case.dtype) / math.prod(shape[:-1]) ** 0.5
        return np.full(shape, role == "g", case.dtype)

    if case.architecture:
        parts = zip(case.architecture.parts, case.architecture.weight_shapes(), strict=True)
        return [tuple(map(start, _ROLES.get(part.kind, "Wb"), shapes)) for part, shapes in parts]
    return [(start("W", shape), start("b", shape[1:])) for shape in pairwise(case.sizes)]


def examples(case: Case) -> tuple[Array, Array]:
    """Inputs, and targets that are a noisy linear function of them: as numbers, as 0s and 1s, or as one-hot rows."""
    random = np.random.default_rng([case.seed, 1])
    if case.architecture:
        return _labelled(case.architecture, case.batches * case.batch, case.input_dtype == "uint8", random)
    inputs, outputs = case.sizes[0], case.sizes[-1]
    x = random.standard_normal((case.batches * case.batch, inputs), case.dtype)
    if not case.trains:
        return x, x[:, :0]
    y = x @ random.standard_normal((inputs, outputs), case.dtype) / inputs**0.5
    y += 0.3 * random.standard_normal(y.shape, case.dtype)
    if case.output != "linear":
        y = y > 0 if case.output == "sigmoid" else y == y.max(1, keepdims=True)
    return x, y.astype(case.dtype)


def _labelled(
    architecture: Architecture, rows: int, as_bytes: bool, random: np.random.Generator
) -> tuple[Array, Array]:
    """Tokens, labelled by the same tokens in order; or noise around a pattern for each class, a fifth mislabelled."""
    shape, classes = (rows, *architecture.inputs), architecture.classes
    if architecture.family == "attention":
        tokens = random.integers(classes, size=shape, dtype=np.int32)
        return tokens, np.sort(tokens)
    patterns, y = random.integers(64, size=(classes, *shape[1:]), dtype=np.uint8), np.arange(rows) % classes
    x = random.integers(192, size=shape, dtype=np.uint8)
    for label, pattern in enumerate(patterns):
        x[label::classes] += pattern
    y = np.where(random.random(rows) < 0.2, random.integers(classes, size=rows), y).astype(np.int32)
    return x if as_bytes else x / np.float32(255), y


def orders(case: Case, shuffle: bool) -> Array:
    """The rows of each step of a fit, [epochs, batches, batch]."""
    rows = np.tile(np.arange(case.batches * case.batch), (case.epochs, 1))
    if shuffle and case.batches > 1:
        np.random.default_rng(case.seed).permuted(rows, axis=1, out=rows)
    return rows.reshape(case.epochs, case.batches, case.batch)


def in_blocks(case: Case, predict: Callable[[Array], Array], x: Array) -> Array:
    """A peer's predictions. An architecture's come sooner in blocks that stay in the cache, as its users know."""
    if not case.architecture or len(x) <= _BLOCK:
        return predict(x)
    return np.concatenate([predict(x[start : start + _BLOCK]) for start in range(0, len(x), _BLOCK)])
