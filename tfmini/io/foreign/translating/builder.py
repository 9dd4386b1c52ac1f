"""The table of rules, and the Builder that each rule works with.

A rule builds one kind of step. It takes the builder, the step and the step's inputs, and gives the step's result, or a
list of them. Each tensor among those is a Permuted.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import Node
from tfmini.graph.dtypes import float32, float64, int32
from tfmini.io.foreign.trace import Size, Step, Tensor, Trace, map_leaves
from tfmini.io.foreign.translating.parameters import Parameters
from tfmini.io.foreign.translating.permuted import Permuted
from tfmini.layers import Layer
from tfmini.layers.masks import mask_of
from tfmini.ops.shaping import length, shape_of
from tfmini.train.scalers import Scaler

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}


def rule(*kinds: str) -> Callable[[Rule], Rule]:
    """Enter a function in the table, for these kinds of step."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


class Builder:
    """The nodes and layers that have been built so far for the steps of a trace."""

    def __init__(self, trace: Trace, steps: list[Step], parameters: Parameters, as_ops: set[Step]) -> None:
        self.steps, self.users, self.parameters = steps, trace.users(), parameters
        self.as_ops = as_ops  # layers that cannot own their weights
        dtypes = {one.dtype for step in trace.steps for one in step.weights}
        dtypes = dtypes or {one.dtype for step in trace.steps for one in step.needs if one.weights or one.is_data}
        self.dtype = float64 if float64 in dtypes else float32  # of all floats in the Network
        self.built: dict[Tensor, Permuted] = {}
        self.inputs: dict[Tensor, tuple[Node, Scaler | None]] = {}  # the Network's node and scaler for each
        self.layers: dict[Hashable, list[Layer]] = {}  # by the keys of their steps
        # By each matrix of a dense layer: the layer that owns it, and the order in which that one has its rows.
        self.owners: dict[Hashable, Layer] = {}
        self.row_orders: dict[Hashable, Array | None] = {}
        self._without_weights: list[tuple[list[Layer], Sequence[Array], Step]] = []

    def add(self, step: Step) -> None:
        """Build a step. A new layer has parameters only after its first call, so it gets their values then."""
        self.built |= self.results(step, self.built)
        while self._without_weights:
            self.parameters.copy_into(*self._without_weights.pop())

    def results(self, step: Step, known: Mapping[Tensor, Permuted]) -> dict[Tensor, Permuted]:
        """What a step's rule makes of its inputs, of which those in `known` are taken from there."""
        inputs = [known.get(one) or self.operand(one) if isinstance(one, Tensor) else one for one in step.inputs]
        if step.kind != "elementwise":  # which rearranges its constants while they are still arrays
            inputs = [Permuted.constant(one) if isinstance(one, np.ndarray) else one for one in inputs]
        if step.ignores_mask:
            inputs = [_without_mask(one) if isinstance(one, Permuted) else one for one in inputs]
        results = RULES[step.kind](self, step, *inputs)
        pairs = zip(step.outputs, results if isinstance(results, list) else [results], strict=False)
        return {tensor: Permuted(one.node, one.order, one.columns, tensor.shape) for tensor, one in pairs if one}

    def operand(self, tensor: Tensor) -> Permuted | Array:
        """A constant is an array, and a parameter outside any layer becomes a variable."""
        if tensor in self.built:
            return self.built[tensor]
        if tensor.is_data:
            raise ValueError("it uses a result that tfmini's layer does not give")
        value = np.asarray(tensor.value)
        value = value.astype(self.dtype_for(value.dtype))
        if not tensor.weights or self.parameters.is_constant(tensor):
            return value
        self.built[tensor] = Permuted.plain(ops.var(value, None, tensor.weights.name, tensor.weights.trainable))
        return self.built[tensor]

    def weight_nodes(self, step: Step) -> Sequence[Any]:
        """The weights of a layer that is built from plain ops, as Keras lays them out."""
        operands = map(self.operand, step.weights)
        weights = [one if isinstance(one, Permuted) else Permuted.constant(one) for one in operands]
        return step.arrange(*(one.in_order() for one in weights))

    def dtype_for(self, dtype: np.dtype) -> np.dtype:
        """What one of the source's dtypes becomes."""
        return self.dtype if dtype.kind == "f" else dtype

    def sizes(self, value: Any) -> Any:
        """`value`, with a node for each Size in it."""
        return map_leaves(lambda leaf: self._size(leaf) if isinstance(leaf, Size) else leaf, value)

    def _size(self, size: Size) -> Node:
        """The first axis that had these two lengths, or a multiple of one."""
        axes = [(dim, one, at) for one in self.built.values() for at, dim in enumerate(one.shape) if type(dim) is Size]
        for dim, x, axis in sorted(axes, key=lambda found: found[0] != size):
            times = size.values[0] // max(dim.values[0], 1)
            if size.values == (times * dim.values[0], times * dim.values[1]):
                found = length(x.node, x.axis(axis))
                return found if times == 1 else ops.cast(found, int32) * times
        raise ValueError("it uses a number that Python works out from the size of the input")

    def layer(self, step: Step, kind: Callable[..., Layer], *args: Any, arrays: Any = None, **settings: Any) -> Layer:
        """The layer for a step: a new one of this kind, or the one that an earlier step with its weights got."""
        return self.layers_for(step, lambda: [kind(*args, **settings, name=self.name_for(step))], arrays)[0]

    def layers_for(self, step: Step, make: Callable[[], list[Layer]], arrays: Any = None) -> list[Layer]:
        """The same for a step that is several layers. They get `arrays` as weights, or else the step's as they are."""
        key = self.parameters.key(step)
        if key not in self.layers:
            self.layers[key] = make()
            if step.weights:
                arrays = self.parameters.arrays(step, self.dtype) if arrays is None else arrays
                self._without_weights.append((self.layers[key], arrays, step))
        return self.layers[key]

    def name_for(self, step: Step) -> str | None:
        """The source's name for a layer, unless that is only a number. Dense layers are then named as a Network's."""
        name = step.within[-1].name if step.within and step.within[-1].is_leaf else step.name
        if re.search(r"[^\W\d_]", name):
            return name.replace("/", ".")
        if step.kind != "dense":
            return None
        if step is next(one for one in reversed(self.steps) if one.kind == "dense"):
            return "output"
        return f"hidden_{1 + sum(one.kind == 'dense' for layers in self.layers.values() for one in layers)}"


def _without_mask(x: Permuted) -> Permuted:
    """A reshape ends a mask."""
    if mask_of(x.node) is None:
        return x
    return Permuted(ops.reshape(x.unshuffled, shape_of(x.unshuffled)), x.order, shape=x.shape)
