"""What the gradients are taken of, when a picture is given an `output` or a `target`: one output, or a cost."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.draw.opview.scenario import Scenario
from tfmini.draw.values.arithmetic import last_function
from tfmini.draw.values.costs import position, read_costs
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, building, building_apart
from tfmini.graph.shapes import show
from tfmini.train.data.encodings import OutputEncoding
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.fitting.scores import ERRORS, Measure, logits_wanted
from tfmini.train.scalers import Scaler


def set_goal(scenario: Scenario, target: Any, output: Any, loss: Any = None) -> None:
    """Make the run end in the cost for `target`, or in one `output`. The user's graph lists no new node."""
    ends, encodings = scenario.outputs, scenario.encodings or [OutputEncoding()] * len(scenario.outputs)
    if loss is not None and target is None:
        raise ArgumentError("a loss needs the right answer for `inputs`: give it as target=...")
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
            outputs = [_total_cost(scenario, outputs, shapes, classes, target, loss)]
    scenario.outputs = outputs


def _unscaled(scenario: Scenario, outputs: Node, scaler: Scaler | None) -> Node:
    if scaler is None:
        return outputs
    spread = ops.constant(scaler.spread, outputs.dtype, "spread")
    offset = ops.constant(scaler.offset, outputs.dtype, "offset")
    scenario.fixed += [spread, offset]
    predictions = ops.add(widened := outputs * spread, offset, name="ŷ")
    scenario.scaling_back += [spread, widened, offset, predictions]
    return predictions


def _classes(encoding: OutputEncoding) -> list[Any] | None:
    return None if encoding.classes is None else encoding.classes.tolist()


def _one_output(outputs: Node, shape: tuple[int, ...], choice: Any, classes: list[Any] | None) -> Node:
    if (size := math.prod(shape)) not in shape:
        raise ShapeError(f"output= picks from the outputs for one observation, but these are {show(shape)}")
    index = np.unravel_index(position("output", choice, classes and classes[-size:], size), shape)
    element = outputs[tuple(map(int, index))]
    element.label = f"ŷ[{choice}]"
    return element


def _total_cost(
    scenario: Scenario, outputs: list[Node], shapes: list[Any], classes: list[Any], target: Any, loss: Any
) -> Node:
    """J, with the losses and their weights as in a network's last `fit`."""
    kinds = [kind if (kind := last_function(node)) in PROBABILITIES else "linear" for node in outputs]
    heads = [Head(shape, node.dtype, kind) for node, shape, kind in zip(outputs, shapes, kinds, strict=True)]
    names, terms = [node.name for node in outputs], []
    for node, cost in zip(outputs, read_costs(scenario.model, names, heads, classes, target, loss), strict=True):
        wanted = np.asarray(cost.wanted)
        y = ops.placeholder(node.dtype, wanted.shape, "target")
        scenario.feeds[y] = wanted
        scenario.fixed.append(y)
        term = _cost(cost.loss, y, node, wanted)
        terms.append(term if cost.weight == 1 else term * cost.weight)
    total = reduce(ops.add, terms)
    total.label = "J"
    return total


def _cost(loss: Measure, y: Node, outputs: Node, wanted: Array) -> Node:
    """The usual losses are spelled out as in the lecture, so that each step can be followed."""
    if not isinstance(loss, str):
        return loss(y, Head.of(outputs).logits(outputs) if logits_wanted(loss) else outputs)
    if loss == "squared_error":
        squares = ops.square(outputs - y)
        return (squares if wanted.size == 1 else ops.reduce_sum(squares)) / 2
    if loss in ERRORS:
        return ERRORS[loss][0](y, outputs)
    gives_probabilities = last_function(outputs) in PROBABILITIES
    if loss == "softmax_cross_entropy":
        return -ops.reduce_sum(y * (ops.log(outputs) if gives_probabilities else ops.log_softmax(outputs)))
    a = outputs if gives_probabilities else ops.sigmoid(outputs)
    if wanted.size == 1 and wanted.item() in (0, 1):  # the other term is 0
        return -ops.log(a if wanted.item() else 1 - a)
    return -ops.reduce_sum(y * ops.log(a) + (1 - y) * ops.log(1 - a))
