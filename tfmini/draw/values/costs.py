"""The cost of one observation: which loss a picture uses for each output, and what that output should have been."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DataError, ShapeError
from tfmini.graph.dtypes import float64, to_array
from tfmini.graph.shapes import show
from tfmini.train.data.examples import one_for_each
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.fitting import settings
from tfmini.train.fitting.scores import ENTROPIES, ERRORS, Measure


class Cost(NamedTuple):
    """One output's part of J."""

    loss: Measure
    weight: float
    wanted: Array | None  # None in a picture without numbers


def read_costs(
    model: Any, names: Sequence[str], heads: Sequence[Head], classes: Sequence[Any], target: Any, loss: Any
) -> list[Cost]:
    """The losses that are named, or else those of a network's last `fit`, or else those that suit the target.

    Each of `heads` has the shape of the output's value. `classes` has each output's labels, or None.
    """
    net, count = network_of(model), len(heads)
    names = net.output_names if net else names
    losses = settings.for_outputs("loss", loss, names, (net and net.progress.losses) or [None] * count)
    weights = (net and net.progress.loss_weights) or [1] * count
    targets = (
        [None] * count if target is None else [one for one, _ in one_for_each(target, names, "`target`", "output")]
    )
    return list(map(_cost, heads, classes, targets, losses, weights))


def network_of(model: Any) -> Any:
    """The Network that `model` is, or that its file holds; else None."""
    if not isinstance(model, str | os.PathLike):
        return model if hasattr(model, "progress") else None
    from tfmini.io.archive import is_onnx_path  # the lecture's first pictures do not wait for these
    from tfmini.network.storage import load

    return None if is_onnx_path(model) else network_of(load(model))


def position(argument: str, choice: Any, classes: Sequence[Any] | None, count: int) -> int:
    choices = list(classes or range(count))
    if np.ndim(choice) or choice not in choices:
        known = f"the classes {classes!r:.200}" if classes else f"the positions 0 to {count - 1}"
        raise ArgumentError(f"{argument} must be one of {known}, not {choice!r:.60}")
    return choices.index(choice)


def _cost(head: Head, classes: list[Any] | None, target: Any, loss: Any, weight: float) -> Cost:
    size = math.prod(head.shape)
    loss = settings.loss(loss, head if callable(loss) else head._replace(shape=(1, size)))
    wanted, is_class = None, head.kind in PROBABILITIES
    if target is not None:
        target = _in_order(target, classes)
        is_number = head.kind not in PROBABILITIES and isinstance(loss, str) and loss in ERRORS
        is_class = np.size(target) == 1 and bool(classes or (size > 1 and size in head.shape and not is_number))
        if is_class and size == 1 and _is_fraction(target, classes):
            is_class = False
        wanted = _one_hot(np.ravel(target)[0], head.shape, classes) if is_class else _numbers(target, head.shape)
        is_class = is_class or head.kind == "softmax" or (head.kind == "sigmoid" and set(wanted.flat) <= {0, 1})
    if loss is None and is_class:
        loss = "sigmoid_cross_entropy" if head.kind == "sigmoid" or size == 1 else "softmax_cross_entropy"
    if wanted is not None and isinstance(loss, str) and loss in ENTROPIES and ((wanted < 0) | (wanted > 1)).any():
        raise ArgumentError(f"the target of a cross-entropy is a class, or numbers from 0 to 1, not {target!r:.60}")
    return Cost(loss or "squared_error", weight, wanted)


def _in_order(target: Any, classes: list[Any] | None) -> Any:
    """A row of a table goes by the names of its columns, as in `fit`."""
    is_named = hasattr(target, "keys") and classes and set(target.keys()) == set(classes)
    return np.ravel([target[name] for name in classes or ()]) if is_named else target


def _is_fraction(target: Any, classes: list[Any] | None) -> bool:
    value = np.ravel(target)[0]
    return isinstance(value, np.floating) and 0 < float(value) < 1 and value not in (classes or ())


def _one_hot(label: Any, shape: tuple[int, ...], classes: list[Any] | None) -> Array:
    count = max(2, size := math.prod(shape))  # one output decides between two classes
    place = position("target", label.item() if isinstance(label, np.generic) else label, classes, count)
    return (np.arange(count) == place)[-size:].reshape(shape).astype(float)


def _numbers(target: Any, shape: tuple[int, ...]) -> Array:
    wanted = to_array(target, float64)
    if wanted.squeeze().shape != tuple(dim for dim in shape if dim != 1):
        raise ShapeError(f"the outputs are {show(shape)}, but the target is {show(wanted.shape)}")
    if not np.isfinite(wanted).all():
        raise DataError(f"the target has a number that is missing or infinite: {target!r:.60}")
    return wanted.reshape(shape)
