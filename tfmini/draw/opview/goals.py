"""What the gradients are taken of, when a picture is given an `output` or a `target`: one output, or a cost."""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.draw.opview.subject import Subject
from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import Node, building, building_apart
from tfmini.graph.dtypes import float64, to_array
from tfmini.graph.shapes import show


def aim(subject: Subject, target: Any, output: Any) -> None:
    """Make the subject end in the cost for `target`, or in one `output`. The user's graph lists no new node."""
    if target is None and output is None and not (subject.target_scaler and subject.feeds):
        return
    if target is not None and output is not None:
        raise ArgumentError("give target= for the cost, or output= for one of the outputs, but not both")
    if len(subject.outputs) > 1:
        raise ArgumentError(f"target= and output= go with one node of outputs, and here are {len(subject.outputs)}")
    (end,) = subject.outputs
    shape = subject.evaluate()[end].shape
    with building_apart(end.graph), building(listed=False):
        if target is not None:
            end = _cost(subject, end, _target_values(target, shape, subject.classes))
        elif scaler := subject.target_scaler:
            spread = ops.constant(scaler.spread, end.dtype, "spread")
            offset = ops.constant(scaler.offset, end.dtype, "offset")
            subject.fixed += [spread, offset]
            end = ops.add(end * spread, offset, name="ŷ")
        subject.outputs = [end if output is None else _one_output(end, shape, output, subject.classes)]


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


def _cost(subject: Subject, outputs: Node, wanted: Array) -> Node:
    """J in plain ops, as a Network has it by default: the cross-entropy for classes, and else ½ Σ(ŷ − y)²."""
    y = ops.placeholder(outputs.dtype, wanted.shape, "target")
    subject.feeds[y] = subject.scaled("target", wanted, subject.target_scaler)
    subject.fixed.append(y)
    if outputs.op is ops.sigmoid and wanted.size == 1 and wanted.item() in (0, 1):  # the other term is 0
        return ops.negative(ops.log(outputs if wanted.item() else 1 - outputs), name="J")
    if outputs.op is ops.sigmoid:
        terms = y * ops.log(outputs) + (1 - y) * ops.log(1 - outputs)
    elif outputs.op is ops.softmax:
        terms = y * ops.log(outputs)
    elif subject.classes:  # the outputs are logits
        terms = y * ops.log_softmax(outputs)
    else:
        squares = ops.square(outputs - y)
        return ops.divide(squares if wanted.size == 1 else ops.reduce_sum(squares), 2, name="J")
    return ops.negative(ops.reduce_sum(terms), name="J")


def _position(argument: str, choice: Any, classes: list[Any] | None, count: int) -> int:
    choices = classes or list(range(count))
    if np.ndim(choice) or choice not in choices:
        known = f"the classes {classes!r:.200}" if classes else f"the positions 0 to {count - 1}"
        raise ArgumentError(f"{argument} must be one of {known}, not {choice!r:.60}")
    return choices.index(choice)
