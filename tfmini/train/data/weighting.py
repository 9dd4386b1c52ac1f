"""Rows, steps and classes that count more or less than others. As in scikit-learn, a mean becomes Σwx / Σw.

The weights are divided by their own mean once, for all rows. A batch then only multiplies by them, and a padded step
is one of weight 0.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.arguments import number
from tfmini.errors import ArgumentError, DataError
from tfmini.graph import OPS, Node, substitute, topological_order
from tfmini.graph.dtypes import float64
from tfmini.graph.shapes import compatible, show
from tfmini.train.data.encodings import OutputEncoding
from tfmini.train.data.sequences import padded, unequal_lengths, unpacked
from tfmini.train.data.tables import as_array, as_table

ClassWeights = str | tuple[float, ...] | None  # "balanced", or a weight for each class in the order of the units


def read_sample_weights(given: Any, outputs: Sequence[str], rows: int, title: str) -> list[Array | None]:
    """The weights for each output, from one array for all, a list of arrays, or a dict by the outputs' names."""
    if isinstance(given, Mapping):
        if strangers := [key for key in given if key not in outputs]:
            raise ArgumentError.unknown("output", strangers[0], outputs)
        each = [given.get(name) for name in outputs]
    elif isinstance(given, list | tuple) and 1 < len(given) == len(outputs) and not any(map(np.isscalar, given)):
        each = list(given)
    else:
        each = [given] * len(outputs)
    return [None if one is None else _checked(unpacked(one), rows, title) for one in each]


def _checked(given: Any, rows: int, title: str) -> Array:
    lengths = unequal_lengths(given)
    array = as_array(given, title) if lengths is None else padded(given, lengths, title)
    if not array.ndim or len(array) != rows:
        raise DataError(f"{title} needs a weight for each of {rows} rows, and has the shape {show(array.shape)}")
    table = as_table(array.reshape(rows, -1), title)
    table.refuse_non_finite()
    if (negative := table.values < 0).any():
        table.refuse(negative, "a weight is 0 or more")
    if not table.values.any():
        raise DataError(f"{title} is zero for all rows, which leaves nothing to learn from")
    shape = array.shape[:-1] if array.shape[1:][-1:] == (1,) else array.shape
    return (table.values / table.values.max()).astype(float64).reshape(shape)


def read_class_weights(given: Any, encoding: OutputEncoding, units: int) -> ClassWeights:
    """From "balanced", or a dict by the user's labels, in which a class that is left out has the weight 1."""
    if isinstance(given, str) and given == "balanced":
        return given
    if not hasattr(given, "items"):
        raise ArgumentError(f'class_weight is "balanced" or a dict such as {{"rare": 5}}, not {given!r:.60}')
    labels = list(range(max(units, 2))) if encoding.classes is None else encoding.classes.tolist()
    weights = dict.fromkeys(labels, 1.0)
    for label, weight in given.items():
        if label not in weights:
            raise ArgumentError(f"class_weight names {label!r}, which is not among the classes, {labels!r:.200}")
        weights[label] = number(f"the weight of the class {label!r}", weight)
    return tuple(weights.values()) if len(given) else None


def weights_by_class(class_weights: ClassWeights, y: Array, units: int, others: Array | None) -> Array:
    """The weight of each label. "balanced" gives all classes the same total, counting the `others` weights."""
    is_numbers = y.dtype.kind == "i"
    shares = y if is_numbers or units > 1 else np.stack([1 - y, y], -1).reshape(*y.shape[: max(1, y.ndim - 1)], -1)
    places = shares.shape if is_numbers else shares.shape[:-1]
    weights = np.array(class_weights)
    if class_weights == "balanced":
        counts = np.broadcast_to(1.0 if others is None else aligned(others, len(places)), places).ravel()
        totals = np.bincount(y.ravel(), counts, units) if is_numbers else counts @ shares.reshape(len(counts), -1)
        weights = 1 / np.where(totals > 0, totals, np.inf)
    return weights[y] if is_numbers else shares @ weights


def product(*factors: Array | None) -> Array | None:
    """Of weights for rows, for steps, or None."""
    given = [factor for factor in factors if factor is not None]
    rank = max((factor.ndim for factor in given), default=0)
    return np.prod(np.broadcast_arrays(*(aligned(one, rank) for one in given)), 0, float64) if given else None


def aligned(weights: Array, rank: int) -> Array:
    return weights.reshape(*weights.shape, *[1] * (rank - weights.ndim))


def normalised(weights: Array, real: Array | None) -> dict[str, Array]:
    """The factors for the terms of a mean, and for those of a sum, to which a real step adds 1 on average."""
    if not weights.any():
        raise DataError("all rows are padding or have a weight of zero, which leaves nothing to measure")
    for_means = weights / weights.mean()
    return {"mean": for_means, "sum": for_means if real is None else for_means * real.mean()}


def weighted(score: Node, given: Sequence[Node], rank: int, factors: Callable[[str], Node], title: str) -> Node:
    """`score`, a function of the `given` labels and outputs, with weights in each of its sums and means over rows.

    The weights have `rank` axes, and `factors` gives those for a "mean" or a "sum".
    """
    unweighted, replaced = set(given), dict[Node, Node]()
    for node in topological_order(score, lambda node: () if node in given else node.inputs):
        if node in given or unweighted.isdisjoint(node.value_inputs):
            continue
        if not _mixes_rows(node, rank):
            unweighted.add(node)
            continue
        terms, kind = node.inputs[0], {OPS["reduce_mean"]: "mean", OPS["reduce_sum"]: "sum"}.get(node.op)
        if kind is None or not compatible((terms.shape or ())[:rank], factors(kind).shape):
            unweighted.add(score)
            break
        weights = factors(kind)[(..., *[None] * (len(terms.shape or ()) - rank))]
        terms = _as(substitute(terms, replaced)[terms], weights.dtype)
        replaced[node] = _as(node.op(terms * weights, **node.attrs), node.dtype)
    if score in unweighted:
        raise ArgumentError(
            f"{title} cannot take weights or skip padding: it must combine the rows and steps by sums and means alone"
        )
    return substitute(score, replaced)[score]


def _mixes_rows(node: Node, rank: int) -> bool:
    if not node.op.reduces:
        return False
    axes, shape = node.attrs["axis"], node.inputs[0].shape
    return axes is None or not shape or bool((np.atleast_1d(axes) % len(shape) < rank).any())


def _as(node: Node, dtype: np.dtype) -> Node:
    return node if node.dtype == dtype else ops.cast(node, dtype)
