"""What the gradients are taken of, when a picture is given an `output` or a `target`: one output, or a cost."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.draw.opview.scenario import Scenario, one_for_each
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, building, building_apart
from tfmini.graph.dtypes import float64, to_array
from tfmini.graph.shapes import show
from tfmini.train.predictor import OutputEncoding
from tfmini.train.scalers import Scaler


def aim(scenario: Scenario, target: Any, output: Any) -> None:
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
        if target is not None:
            parts = zip(ends, one_for_each("target", target, ends), encodings, strict=True)
            scenario.outputs = [reduce(ops.add, [_cost(scenario, *part, values[part[0]].shape) for part in parts])]
            scenario.outputs[0].label = "J"
            return
        scenario.outputs = [_unscaled(scenario, end, one.scaler) for end, one in zip(ends, encodings, strict=True)]
        if output is not None:
            scenario.outputs = [_one_output(scenario.outputs[0], values[ends[0]].shape, output, _classes(encodings[0]))]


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


def _target_values(target: Any, shape: tuple[int, ...], classes: list[Any] | None) -> Array:
    """`target` as the numbers that the outputs should be. A class becomes 1 for its own output and 0 for the others."""
    size = math.prod(shape)
    if np.ndim(target) == 0 and (classes or (size > 1 and size in shape)):
        count = max(2, size)  # one output decides between two classes
        return np.eye(count)[_position("target", target, classes, count), -size:].reshape(shape)
    wanted = to_array(target, float64)
    if wanted.squeeze().shape != tuple(dim for dim in shape if dim != 1):
        raise ShapeError(f"the outputs are {show(shape)}, but the target is {show(wanted.shape)}")
    return wanted.reshape(shape)


def _cost(scenario: Scenario, outputs: Node, target: Any, encoding: OutputEncoding, shape: tuple[int, ...]) -> Node:
    """J in plain ops, as a Network has it by default: the cross-entropy for classes, and else ½ Σ(ŷ − y)²."""
    wanted = _target_values(target, shape, _classes(encoding))
    y = ops.placeholder(outputs.dtype, wanted.shape, "target")
    scenario.feeds[y] = scenario.scaled("target", wanted, encoding.scaler)
    scenario.fixed.append(y)
    if outputs.op is ops.sigmoid and wanted.size == 1 and wanted.item() in (0, 1):  # the other term is 0
        return ops.negative(ops.log(outputs if wanted.item() else 1 - outputs))
    if outputs.op is ops.sigmoid:
        terms = y * ops.log(outputs) + (1 - y) * ops.log(1 - outputs)
    elif outputs.op is ops.softmax:
        terms = y * ops.log(outputs)
    elif encoding.classes is not None:  # the outputs are logits
        terms = y * ops.log_softmax(outputs)
    else:
        squares = ops.square(outputs - y)
        return ops.divide(squares if wanted.size == 1 else ops.reduce_sum(squares), 2)
    return ops.negative(ops.reduce_sum(terms))


def _position(argument: str, choice: Any, classes: list[Any] | None, count: int) -> int:
    choices = classes or list(range(count))
    if np.ndim(choice) or choice not in choices:
        known = f"the classes {classes!r:.200}" if classes else f"the positions 0 to {count - 1}"
        raise ArgumentError(f"{argument} must be one of {known}, not {choice!r:.60}")
    return choices.index(choice)
