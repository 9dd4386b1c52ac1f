"""The numbers that every engine starts from. They follow from the case alone, so each process makes the same ones."""

from itertools import pairwise

import numpy as np
from numpy import ndarray as Array

from benchmarks.cases import Case

Layers = list[tuple[Array, Array]]


def initial_layers(case: Case) -> Layers:
    """W and b for each layer."""
    random = np.random.default_rng([case.seed, 0])
    return [
        (random.standard_normal(shape, case.dtype) / shape[0] ** 0.5, np.zeros(shape[1], case.dtype))
        for shape in pairwise(case.sizes)
    ]


def examples(case: Case) -> tuple[Array, Array]:
    """Inputs, and targets that are a noisy linear function of them: as numbers, as 0s and 1s, or as one-hot rows."""
    random = np.random.default_rng([case.seed, 1])
    inputs, outputs = case.sizes[0], case.sizes[-1]
    x = random.standard_normal((case.batches * case.batch, inputs), case.dtype)
    if not case.trains:
        return x, x[:, :0]
    y = x @ random.standard_normal((inputs, outputs), case.dtype) / inputs**0.5
    y += 0.3 * random.standard_normal(y.shape, case.dtype)
    if case.output != "linear":
        y = y > 0 if case.output == "sigmoid" else y == y.max(1, keepdims=True)
    return x, y.astype(case.dtype)


def orders(case: Case, shuffle: bool) -> Array:
    """The rows of each step of a fit, [epochs, batches, batch]."""
    rows = np.tile(np.arange(case.batches * case.batch), (case.epochs, 1))
    if shuffle and case.batches > 1:
        np.random.default_rng(case.seed).permuted(rows, axis=1, out=rows)
    return rows.reshape(case.epochs, case.batches, case.batch)
