"""Checks of what users ask of a Network. Each gives the setting in its one plain form, or says how to write it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tfmini.arguments import number, whole_number
from tfmini.errors import ArgumentError
from tfmini.formula import built_by
from tfmini.graph import Graph, Node, Variable, building_apart, is_node, topological_order
from tfmini.graph.shapes import compatible, show
from tfmini.ops import placeholder
from tfmini.ops.activations import ACTIVATIONS
from tfmini.train import Optimizer

Metric = str | Callable[[Node, Node], Node]


def sizes(given: Any) -> list[int]:
    listed = list(given) if _is_list(given) else []
    if len(listed) < 2:
        raise ArgumentError(f"sizes go from the inputs to the outputs, as in [3, 4, 4, 3] or [2, 1]; got {given!r:.60}")
    return [whole_number("each size", size) for size in listed]


def activations(hidden: Any, output: Any, sizes: Sequence[int], dtype: np.dtype) -> list[str | Callable[[Node], Node]]:
    names: dict[Any, str] = {None: "linear"} | {function: name for name, function in ACTIVATIONS.items()}
    functions = [*_for_hidden_layers("activation", hidden, sizes), output]
    functions = [names.get(item, item) if item is None or callable(item) else item for item in functions]
    for place, function in enumerate(functions, 2):
        if callable(function):
            _check_activation(function, sizes[place - 1], dtype)
        elif not isinstance(function, str) or function not in ACTIVATIONS:
            role = "output" if place == len(sizes) else "activation"
            raise ArgumentError.unknown(role, function, ACTIVATIONS)
    if functions[-1] == "softmax" and sizes[-1] == 1:
        raise ArgumentError('softmax over one unit is always 1: use output="sigmoid", or one unit for each class')
    return functions


def _check_activation(function: Callable[[Node], Any], units: int, dtype: np.dtype) -> None:
    title = f"the activation {getattr(function, '__name__', function)!r}"
    with building_apart(Graph()):
        a = built_by(function, title, z := placeholder(dtype, ["n", units]))
    if not compatible(a.shape, z.shape):
        raise ArgumentError(f"{title} turns {show(z.shape)} into {show(a.shape)}; it must give one value for each unit")
    if any(isinstance(node, Variable) for node in topological_order(a)):
        raise ArgumentError(
            f"{title} has variables or random numbers of its own, and a Network keeps only weights and biases; "
            "build such a network with tf.dense, or for dropout, use fit(..., dropout=0.5)"
        )


def dropout(given: Any, sizes: Sequence[int]) -> tuple[float, ...]:
    if len(sizes) == 2 and not _is_list(given) and given:
        raise ArgumentError("dropout leaves out hidden units, and this network has none")
    return tuple(number("dropout", rate, below=1) for rate in _for_hidden_layers("dropout", given, sizes))


def optimizer(given: Any) -> Optimizer:
    if not isinstance(given, Optimizer):
        raise ArgumentError(f"optimizer must be one such as tf.Adam(0.01) or tf.SGD(0.1), not {given!r:.60}")
    if any(map(is_node, vars(given).values())):
        raise ArgumentError("a Network has a graph of its own: give its optimiser numbers or a schedule, not nodes")
    return replace(given)  # without the slots that it may have in another graph


def metrics(given: Any) -> tuple[Metric, ...]:
    return tuple(given) if _is_list(given) else () if given is None else (given,)


def pair(given: Any) -> tuple[Any, Any]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ArgumentError("validation_data must be a pair, (X, y); tf.datasets.split holds some rows out")
    return given[0], given[1]


def _for_hidden_layers(name: str, given: Any, sizes: Sequence[int]) -> list[Any]:
    hidden = len(sizes) - 2
    listed = list(given) if _is_list(given) else [given] * hidden
    if len(listed) != hidden:
        raise ArgumentError(
            f"{name} lists {len(listed)}, but {list(sizes)} has {hidden} hidden layer{'s' * (hidden != 1)}; "
            "give one for each, and none for the output layer"
        )
    return listed


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
