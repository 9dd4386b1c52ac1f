"""Small tasks with sequences, and the two steps that bring sequences of your own into rows."""

from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number, whole_number
from tfmini.datasets.seeding import Data, generator_for
from tfmini.errors import ArgumentError, DataError
from tfmini.train.data.sequences import lengths_of, padded, unpacked

_JACK = [
    "the house that Jack built.",
    "the malt that lay in",
    "the rat that ate",
    "the cat that killed",
    "the dog that worried",
    "the cow with the crumpled horn that tossed",
    "the maiden all forlorn that milked",
    "the man all tattered and torn that kissed",
    "the priest all shaven and shorn that married",
    "the cock that crowed in the morn that waked",
    "the farmer sowing his corn that kept",
]


def waves(n: int = 500, noise: float = 0.05, seed: int | None = 0, *, length: int = 30) -> Data:
    """Sine waves of random heights, periods and phases. X is [n × length × 1], and y the value that comes next."""
    generator, steps = generator_for(seed), np.arange(whole_number("length", length) + 1)
    height, period, phase = generator.uniform([0.5, 8, 0], [1, 24, 1], (whole_number("n", n), 3)).T[..., None]
    values = height * np.sin(2 * np.pi * (steps / period + phase))
    values = (values + generator.normal(0, number("noise", noise), values.shape)).astype(np.float32)
    return values[:, :-1, None].copy(), values[:, -1].copy()


def recall(n: int = 1000, seed: int | None = 0, *, length: int = 21, tokens: int = 4) -> Data:
    """Token ids, [n × length], where y is the first of each row, which must be remembered through all others.

    The first is below `tokens`, and the others are noise, from `tokens` to 2 × `tokens` − 1.
    """
    X = _random_tokens(n, seed, length, tokens)
    X[:, 1:] += int(tokens)
    return X, X[:, 0].copy()


def sorting(n: int = 1000, seed: int | None = 0, *, length: int = 8, tokens: int = 10) -> Data:
    """Random token ids, [n × length], where y is each row in ascending order: a label for each step."""
    X = _random_tokens(n, seed, length, tokens)
    return X, np.sort(X)


def rhyme() -> str:
    """The traditional English nursery rhyme "This Is the House That Jack Built", with a line for each verse."""
    return "".join(f"This is {' '.join(_JACK[verse::-1])}\n" for verse in range(len(_JACK)))


def windows(sequence: Any, length: int, step: int = 1) -> Data:
    """Pieces of a long sequence, which start `step` apart. y holds what follows each step of X."""
    values = np.asarray(list(sequence) if isinstance(sequence, str) else sequence)
    length, step = whole_number("length", length), whole_number("step", step)
    if not values.ndim or len(values) <= length:
        raise DataError(f"windows of {length} steps need a sequence of at least {length + 1}, not {sequence!r:.60}")
    places = np.arange(0, len(values) - length, step)[:, None] + np.arange(length)
    return values[places], values[places + 1]


def pad(sequences: Any, length: int | None = None, value: Any = 0) -> Array:
    """Sequences as one array: each is filled up at its end with `value`, or cut there. By default none is cut."""
    sequences = unpacked(sequences)
    sequences = list(sequences) if isinstance(sequences, Array) and sequences.ndim else sequences
    if (lengths := lengths_of(sequences)) is None:
        raise DataError(f"pad takes a list of sequences, such as [[1, 2, 3], [4]], not {sequences!r:.60}")
    if not isinstance(value, Real | str):
        raise ArgumentError(f"the value to pad with is a number or a text, not {value!r:.60}")
    length = int(lengths.max()) if length is None else whole_number("length", length)
    return padded([row[:length] for row in sequences], np.minimum(lengths, length), "the sequences", length, value)


def _random_tokens(n: int, seed: int | None, length: int, tokens: int) -> Array:
    shape = (whole_number("n", n), whole_number("length", length))
    return generator_for(seed).integers(whole_number("tokens", tokens, 2), size=shape)
