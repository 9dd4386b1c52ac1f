"""A loop in the graph. One node runs all the steps, and others pick out what it has computed. `scan` makes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DTypeError, Error, GraphError, ShapeError
from tfmini.graph import Node, Op
from tfmini.graph.body import Body, sure_shape
from tfmini.graph.dtypes import OTHER
from tfmini.graph.shapes import Dim, Shape, compatible, differ, merge, same, show

StepValues = dict[int, Array]  # the values in one step, by their nodes' positions in the body
Step = Callable[[list[Array]], tuple[list[Array], StepValues]]  # from a body's inputs to its results, and those values


@dataclass
class LoopValue:
    """The value of a loop's node."""

    body: Body
    steps: list[StepValues]  # in the order of the items
    final: list[Array]  # the states after the last step
    example: Any = None  # for the compiler: all the values of the first step

    def __repr__(self) -> str:
        return f"<{len(self.steps)} steps of a loop>"


def run_steps(step: Step, inputs: Sequence[Array], body: Body, reverse: bool) -> LoopValue:
    states, sequences, captured = body.split(inputs)
    count = len(sequences[0])
    steps: list[StepValues] = [{}] * count
    for t in reversed(range(count)) if reverse else range(count):
        try:
            results, steps[t] = step([*states, *[sequence[t, ...] for sequence in sequences], *captured])
            for state, before, after in zip(body.states, states, results, strict=True):
                if after.shape != before.shape:
                    raise _changes_shape(state, before.shape, after.shape)
        except Error as error:
            raise type(error)(f"at item {t}, {error}") from error.__cause__
        states = results
    return LoopValue(body, steps, states)


def _changes_shape(state: Node, before: Shape, after: Shape) -> ShapeError:
    return ShapeError(
        f"the step turns {state.label} from {show(before)} into {show(after)}. "
        "A state must keep its shape, so give the initial one its full shape, as with tf.zeros"
    )


def common_length(sequences: Sequence[Shape]) -> Dim:
    count: Dim = None
    for shape in sequences:
        if shape == ():
            raise ShapeError("the items must have a first axis to go along, but one is a single value")
        if shape and differ(count, shape[0]):
            raise ShapeError(f"the items must have one length, but have {count} and {shape[0]} rows")
        count = merge(count, shape[0]) if shape else count
    return count


def _loop_shape(*inputs: Shape, body: Body, **_: Any) -> Shape:
    common_length(body.split(inputs)[1])
    return ()


def _scan(*inputs: Array, body: Body, reverse: bool) -> LoopValue:
    """Run the body once for each row of the items, as it is written. A session plans the step first."""

    def step(given: list[Array]) -> tuple[list[Array], StepValues]:
        values = dict(zip(body.inputs, given, strict=True))
        for node in body.nodes[len(given) :]:
            values[node] = np.asarray(node.op.forward(*map(values.get, node.inputs), **node.attrs), node.dtype)
        return [values[result] for result in body.results], dict(enumerate(values.values()))

    return run_steps(step, inputs, body, reverse)


class _Loop(Op):
    def __call__(self, *inputs: Any, name: str | None = None, **attrs: Any) -> Node:
        body: Body = attrs["body"].fitted_to(inputs)
        for state, result in zip(body.states, body.results, strict=True):
            if result.dtype != state.dtype:
                raise DTypeError(
                    f"the step turns {state.label} from {state.dtype} into {result.dtype}. "
                    "A state must keep its dtype, so give the initial one that dtype, or use tf.cast"
                )
            if not compatible(state.shape, sure_shape(result)):
                raise _changes_shape(state, state.shape, result.shape)
        return super().__call__(*inputs, name=name, **attrs | {"body": body})


LOOP: dict[str, Any] = {"takes": OTHER, "returns": np.dtype(object), "shape": _loop_shape}
loop = _Loop(_scan, **LOOP, notation=r"\mathrm{scan}")


def _every_step(value: Array, *, position: int) -> Array:
    """The values that one node of a loop's body has had, stacked in the order of the items."""
    done: LoopValue = value.item()
    if done.steps:
        return np.stack([values[position] for values in done.steps])
    node, body = done.body.nodes[position], done.body
    like = dict(zip([*body.results, *body.states], done.final * 2, strict=True))
    row = like[node].shape if node in like else [dim if isinstance(dim, int) else 0 for dim in node.shape or ()]
    return np.zeros((0, *row), node.dtype)


def _final_state(value: Array, *, position: int) -> Array:
    """One of a loop's states after its last step. If it took none, that is the initial value."""
    return value.item().final[position]


class _Output(Op):
    """An op that reads a loop's value. Its shape and dtype are those of a node in the body."""

    def __call__(self, *inputs: Any, name: str | None = None, **attrs: Any) -> Node:
        (source,), position = inputs, attrs["position"]
        if source.op is not loop:
            raise GraphError(f"{self.name} takes a loop, not {source}")
        body: Body = source.attrs["body"]
        nodes = body.nodes if self is every_step else body.results
        if not 0 <= position < len(nodes):
            raise ArgumentError(f"{source} has no value number {position}")
        node, shape = nodes[position], sure_shape(nodes[position])
        for state, result in zip(body.states, body.results, strict=True):
            if result is node:
                shape = same(state.shape, shape)
        if self is every_step and shape is not None:
            shape = common_length([sure_shape(one) for one in body.split(source.inputs)[1]]), *shape
        return Node(source.graph, self, inputs, attrs, shape, node.dtype, name)


every_step = _Output(_every_step, takes=OTHER, shape=lambda *_, position: None, family="shape")
final_state = _Output(_final_state, takes=OTHER, shape=lambda *_, position: None, family="shape")


def values_of(loop_node: Node, node: Node, name: str | None = None) -> Node:
    """A node for the value that `node`, in the body of a loop, has in every step: [steps, ...]."""
    return every_step(loop_node, position=loop_node.attrs["body"].position(node), name=name)


def is_impure(node: Node) -> bool:
    """Whether this is an op that may give another value in each call, or a loop that holds one."""
    return any(map(is_impure, node.attrs["body"].nodes)) if node.op is loop else not node.op.pure


def is_output(node: Node) -> bool:
    return isinstance(node.op, _Output)


def body_node(output: Node) -> Node:
    """The node in a loop's body whose values an output gives."""
    body, position = output.inputs[0].attrs["body"], output.attrs["position"]
    return body.nodes[position] if output.op is every_step else body.results[position]
