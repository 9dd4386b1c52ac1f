"""What can be chosen in a playground, within which limits, and how it is written in a URL."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any
from urllib.parse import parse_qsl, urlencode

import numpy as np

from tfmini import datasets
from tfmini.errors import ArgumentError
from tfmini.ops.choosing import ACTIVATIONS
from tfmini.train import SGD, Adagrad, Adam, Momentum, RMSProp
from tfmini.train.scalers import KINDS

OWN = "own"  # the user's data, or what the user's network already has
DATASETS: dict[str, Callable[..., Any]] = {
    "spirals": datasets.spirals,
    "moons": datasets.moons,
    "circles": datasets.circles,
    "xor": datasets.quadrants,
    "blobs": datasets.blobs,
    "curve": datasets.noisy_curve,
    "surface": datasets.noisy_surface,
}
OPTIMIZERS = {"sgd": SGD, "momentum": Momentum, "adagrad": Adagrad, "rmsprop": RMSProp, "adam": Adam}
LOOKS = ("lecture", "dark", "high_contrast")
MOST_LAYERS, MOST_UNITS, MOST_POINTS, MOST_QUERY = 6, 64, 5000, 2000

OF_DATA = ("data", "n", "noise", "validation_split")
OF_NETWORK = ("hidden", "activation", "scale", "seed")
OF_TRAINING = ("optimizer", "learning_rate", "batch_size", "l2", "dropout")


@dataclass(frozen=True)
class Settings:
    """`tf.playground` tells what each means. A change to the data or the network starts the run again."""

    data: str = "spirals"
    n: int | None = None  # None is what suits the data, here and below
    noise: float | None = None
    validation_split: float = 0.25
    hidden: tuple[int, ...] = (8, 8, 8)
    activation: str = "relu"
    scale: str | None = "standard"
    seed: int = 0
    optimizer: str = "adam"
    learning_rate: float = 0.01
    batch_size: int | None = 32
    l2: float = 0.0
    dropout: float | str = 0.0
    columns: tuple[int, ...] | None = None
    output_shown: int = 0
    theme: str = "auto"

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """With some others, each given as a value or as its text in a URL. Nothing in a text is ever run."""
        for name in changes:
            if name not in _READERS:
                raise ArgumentError.unknown("setting", name, _READERS)
        return replace(self, **{name: _READERS[name](name, value) for name, value in changes.items()})

    def differences(self, other: "Settings") -> set[str]:
        return {name for name in _READERS if getattr(self, name) != getattr(other, name)}

    def texts(self) -> dict[str, str]:
        """Each setting as a URL has it."""
        return {name: as_text(value) for name, value in vars(self).items()}


def as_text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "none" if value is None else str(value).removesuffix(".0")


def to_query(texts: Mapping[str, str]) -> str:
    return urlencode(texts, safe=",")


def from_query(query: str) -> dict[str, str]:
    """The settings in a URL's query, still as text. The marks that mail and social sites add to links are left out."""
    if len(query) > MOST_QUERY:
        raise ArgumentError(f"a link's settings may have {MOST_QUERY:,} characters, and these have {len(query):,}")
    pairs = parse_qsl(query.removeprefix("?"), keep_blank_values=True)
    texts = {name: text for name, text in pairs if not name.startswith("utm_") and not name.endswith("clid")}
    Settings().changed(texts)
    return texts


def bounded(name: str, value: Any, low: float, high: float, kind: type = float) -> Any:
    """A number from `low` to `high`, or its text, as a float or an int."""
    try:
        number = float(value) if isinstance(value, str | Real) and not isinstance(value, bool) else np.nan
    except (ValueError, OverflowError):
        number = np.nan
    if not low <= number <= high or (kind is int and number % 1):
        what = "a whole number" if kind is int else "a number"
        raise ArgumentError(f"{name} must be {what} from {low:,} to {high:,}, not {value!r:.40}")
    return kind(number)


def _choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ArgumentError.unknown(name, value, choices)
    return value.lower()


def _whole_numbers(name: str, value: Any, low: int, high: int, longest: int) -> tuple[int, ...]:
    if isinstance(value, str):
        value = value.split(",") if value else []
    listed = list(value) if np.iterable(value) else [value]
    if len(listed) > longest:
        raise ArgumentError(f"{name} may list {longest} numbers at most, not {len(listed)}")
    return tuple(bounded(f"each of {name}", one, low, high, int) for one in listed)


Reader = Callable[[str, Any], Any]


def _or(reader: Reader, words: Mapping[str | None, Any]) -> Reader:
    """A reader that also takes some words."""
    return lambda name, value: words[value] if isinstance(value, str | None) and value in words else reader(name, value)


_NONE: dict[str | None, Any] = {None: None, "none": None}
_READERS: dict[str, Reader] = {
    "data": partial(_choice, choices=[*DATASETS, OWN]),
    "n": _or(partial(bounded, low=10, high=MOST_POINTS, kind=int), _NONE),
    "noise": _or(partial(bounded, low=0, high=2), _NONE),
    "validation_split": partial(bounded, low=0, high=0.9),
    "hidden": partial(_whole_numbers, low=1, high=MOST_UNITS, longest=MOST_LAYERS),
    "activation": partial(_choice, choices=[name for name in ACTIVATIONS if name != "softmax"]),
    "scale": _or(partial(_choice, choices=KINDS), _NONE),
    "seed": partial(bounded, low=0, high=2**32 - 1, kind=int),
    "optimizer": partial(_choice, choices=[*OPTIMIZERS, OWN]),
    "learning_rate": partial(bounded, low=0, high=1000),
    "batch_size": _or(partial(bounded, low=1, high=1_000_000, kind=int), _NONE | {"all": None}),
    "l2": partial(bounded, low=0, high=100),
    "dropout": _or(partial(bounded, low=0, high=0.95), {OWN: OWN}),
    "columns": _or(partial(_whole_numbers, low=0, high=1_000_000, longest=2), _NONE),
    "output_shown": partial(bounded, low=0, high=1_000_000, kind=int),
    "theme": partial(_choice, choices=["auto", *LOOKS]),
}
