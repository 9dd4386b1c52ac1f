"""What the gradients are taken of, when a picture is given an `output` or a `target`: one output, or a cost."""

import math
import os
from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.draw.arithmetic import last_function
from tfmini.draw.opview.scenario import Scenario
from tfmini.draw.opview.wording import inline
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, building, building_apart
from tfmini.graph.dtypes import float64, to_array
from tfmini.graph.shapes import show
from tfmini.train.data import one_for_each
from tfmini.train.encodings import OutputEncoding
from tfmini.train.heads import PROBABILITIES, Head
from tfmini.train.scalers import Scaler
from tfmini.train.scores import ERRORS, Measure, logits_wanted


def set_goal(scenario: Scenario, target: Any, output: Any) -> None:
    """Make the run end in the cost for `target`, or in one `output`. The user's graph lists no new node."""
    ends, encodings = scenario.outputs, scenario.encodings or [OutputEncoding()] * len(scenario.outputs)
    if target is None and output is None and not (scenario.feeds and any(one.scaler for one in encodings)):
        return
    if target is not None and output is not None:
        raise ArgumentError("give target= for the cost, or output= for one of the outputs, but not both")
    if output is not None and len(ends) > 1:
        raise ArgumentError(f"output= picks from one node, and here are {len(ends)}: draw one of them, or give target=")
    values = scenario.evaluate()
    if not all(end in values and end.dtype.kind == "f" for end in ends):
        raise ArgumentError("target= and output= go with the outputs of a network, which are floats")
    with building_apart(ends[0].graph), building(listed=False):
        outputs = [_unscaled(scenario, end, one.scaler) for end, one in zip(ends, encodings, strict=True)]
        shapes, classes = [values[end].shape for end in ends], list(map(_classes, encodings))
        if output is not None:
            outputs = [_one_output(outputs[0], shapes[0], output, classes[0])]
        elif target is not None:
            outputs = [_total_cost(scenario, outputs, shapes, classes, target)]
    scenario.outputs = outputs


def _unscaled(scenario: Scenario, outputs: Node, scaler: Scaler | None) -> Node:
    if scaler is None:
        return outputs
    spread = ops.constant(scaler.spread, outputs.dtype, "spread")
    offset = ops.constant(scaler.offset, outputs.dtype, "offset")
    scenario.fixed += [spread, offset]
    return ops.add(outputs * spread, offset, name="ŷ")


def _classes(encoding: OutputEncoding) -> list[Any] | None:
    return None if encoding.classes is None else encoding.classes.tolist()


def _one_output(outputs: Node, shape: tuple[int, ...], choice: Any, classes: list[Any] | None) -> Node:
    if (size := math.prod(shape)) not in shape:
        raise ShapeError(f"output= picks from the outputs for one observation, but these are {show(shape)}")
    index = np.unravel_index(_position("output", choice, classes and classes[-size:], size), shape)
    element = outputs[tuple(map(int, index))]
    element.label = f"ŷ[{choice}]"
    return element


def _total_cost(scenario: Scenario, outputs: list[Node], shapes: list[Any], classes: list[Any], target: Any) -> Node:
    """J, with the losses and their weights as in a network's last `fit`."""
    net, count, costs = _network(scenario.model), len(outputs), []
    losses = (net and net.progress.losses) or [None] * count
    weights = (net and net.progress.loss_weights) or [1] * count
    targets = one_for_each(target, net.output_names if net else [node.name for node in outputs], "`target`", "output")
    for node, shape, labels, (given, _), loss, weight in zip(
        outputs, shapes, classes, targets, losses, weights, strict=True
    ):
        size, function = math.prod(shape), last_function(node)
        is_number = function == "linear" and loss in ERRORS
        is_class = np.ndim(given) == 0 and bool(labels or (size > 1 and size in shape and not is_number))
        wanted = _one_hot(given, shape, labels) if is_class else _numbers(given, shape)
        if loss is None and (is_class or function in PROBABILITIES):
            loss = "sigmoid_cross_entropy" if function == "sigmoid" or size == 1 else "softmax_cross_entropy"
        y = ops.placeholder(node.dtype, shape, "target")
        scenario.feeds[y] = wanted
        scenario.fixed.append(y)
        cost = _cost(loss or "squared_error", y, node, wanted)
        costs.append(cost if weight == 1 else cost * weight)
    total = reduce(ops.add, costs)
    total.label = "J"
    return total


def _network(model: Any) -> Any:
    """The Network that `model` is, or that its file holds; else None."""
    from tfmini.io.archive import is_onnx_path  # the lecture's first pictures do not wait for these
    from tfmini.network import Network
    from tfmini.network.storage import load

    if isinstance(model, str | os.PathLike) and not is_onnx_path(model):
        model = load(model)
    return model if isinstance(model, Network) else None


def _one_hot(label: Any, shape: tuple[int, ...], classes: list[Any] | None) -> Array:
    count = max(2, size := math.prod(shape))  # one output decides between two classes
    return np.eye(count)[_position("target", label, classes, count), -size:].reshape(shape)


def _numbers(target: Any, shape: tuple[int, ...]) -> Array:
    wanted = to_array(target, float64)
    if wanted.squeeze().shape != tuple(dim for dim in shape if dim != 1):
        raise ShapeError(f"the outputs are {show(shape)}, but the target is {show(wanted.shape)}")
    return wanted.reshape(shape)


def _cost(loss: Measure, y: Node, outputs: Node, wanted: Array) -> Node:
    """The usual losses are spelled out as in the lecture, so that each step can be followed."""
    if not isinstance(loss, str):
        return loss(y, Head.of(outputs).logits(outputs) if logits_wanted(loss) else outputs)
    if loss == "squared_error":
        squares = ops.square(outputs - y)
        return (squares if wanted.size == 1 else ops.reduce_sum(squares)) / 2
    if loss in ERRORS:
        return ERRORS[loss][0](y, outputs)
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise ArgumentError(f"the target of a cross-entropy is a class, or numbers from 0 to 1, not {inline(wanted)}")
    gives_probabilities = last_function(outputs) in PROBABILITIES
    if loss == "softmax_cross_entropy":
        return -ops.reduce_sum(y * (ops.log(outputs) if gives_probabilities else ops.log_softmax(outputs)))
    a = outputs if gives_probabilities else ops.sigmoid(outputs)
    if wanted.size == 1 and wanted.item() in (0, 1):  # the other term is 0
        return -ops.log(a if wanted.item() else 1 - a)
    return -ops.reduce_sum(y * ops.log(a) + (1 - y) * ops.log(1 - a))


def _position(argument: str, choice: Any, classes: list[Any] | None, count: int) -> int:
    choices = classes or list(range(count))
    if np.ndim(choice) or choice not in choices:
        known = f"the classes {classes!r:.200}" if classes else f"the positions 0 to {count - 1}"
        raise ArgumentError(f"{argument} must be one of {known}, not {choice!r:.60}")
    return choices.index(choice)
