"""What an output of a model can stand for, which its last op tells: probabilities, logits or other numbers."""

from typing import Any, NamedTuple, Self

import numpy as np

from tfmini import ops
from tfmini.errors import GraphError
from tfmini.graph import OPS, Node, substitute, topological_order
from tfmini.train.data.tables import width_of

PROBABILITIES = ("sigmoid", "softmax")


class Head(NamedTuple):
    """One output of a model."""

    shape: tuple[Any, ...]
    dtype: np.dtype
    kind: str  # "sigmoid", "softmax", "linear" (any number), "positive" (any number above 0) or "other"

    @classmethod
    def of(cls, output: Node) -> Self:
        return cls(output.shape or (), output.dtype, _kind(output))

    @property
    def units(self) -> int:
        return width_of(self.shape)

    @property
    def threshold(self) -> float:
        """Above this, a unit says yes: a probability of ½ is a logit of 0."""
        return 0.5 if self.kind == "sigmoid" else 0.0

    def logits(self, output: Node) -> Node:
        """`output`, which is this head in some graph, as it is before any sigmoid or softmax."""
        if self.kind not in PROBABILITIES:
            return output
        if _kind(output) != self.kind:
            raise GraphError(f"in training, the {self.kind} is not the network's last step; put any Dropout before it")
        last = last_steps(output)[-1]
        return substitute(output, {last: last.inputs[0]})[output]


def last_steps(output: Node) -> list[Node]:
    """From the output back to the last op that computes anything."""
    steps = [output]
    while steps[-1].op.rearranges and len(steps[-1].value_inputs) == 1:
        steps += steps[-1].value_inputs
    return steps


def _kind(output: Node) -> str:
    *moves, last = last_steps(output)
    if last.op is ops.sigmoid:
        return "sigmoid"
    if last.op in (OPS["softmax"], OPS["log_softmax"]):
        is_last_axis = last.attrs["axis"] in (-1, len(last.shape or ()) - 1)
        if is_last_axis and all(node.op is ops.identity for node in moves):
            return "softmax" if last.op is OPS["softmax"] else "linear"  # log-probabilities serve as logits
    if last.op in (ops.relu, ops.softplus, ops.exp):
        return "positive"
    return "linear" if _is_unbounded(output) else "other"


def _is_unbounded(output: Node) -> bool:
    """Whether parameters reach the output through sums and products alone, so that it can take any value."""
    unbounded: set[Node] = set()
    for node in topological_order(output):
        sources = [source in unbounded for source in node.value_inputs]
        carries = node.op.linear or node.op in (OPS["matmul"], ops.multiply, ops.divide)
        if node.is_variable or (carries and (all if node.op.rearranges else any)(sources)):
            unbounded.add(node)
    return output in unbounded
