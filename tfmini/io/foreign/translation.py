"""From a trace to a Network: each step goes through the table, and each layer gets the source's weights."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import Error
from tfmini.graph import Graph, Node, building_apart
from tfmini.graph.dtypes import float32, float64, int32
from tfmini.io.foreign.placed import Placed
from tfmini.io.foreign.source import NOT_IN_TFMINI, Source, refusal
from tfmini.io.foreign.table import TABLE
from tfmini.io.foreign.tidying import tidied, with_activations, with_scalers
from tfmini.io.foreign.trace import BATCH, Size, Step, Tensor, Trace, map_leaves
from tfmini.layers import Layer
from tfmini.layers.masks import mask_of
from tfmini.layers.model import Model
from tfmini.ops.shaping import length, shape_of
from tfmini.train.encodings import InputEncoding
from tfmini.train.predictor import Predictor
from tfmini.train.scalers import Scaler

_WITH_ACTIVATION = ("dense", "conv1d", "conv2d", "conv2d_transpose")
_TO_FLOATS = {"cast", "scaler", "scale"}


class Translation:
    """The nodes for a trace, in a graph of their own. The rules of the table build them, with these methods."""

    def __init__(self, trace: Trace, source: Source) -> None:
        if trace.problem:
            raise refusal(*trace.problem)
        self.source, self.graph = source, Graph(0)
        trace = tidied(trace)
        self.origins, self._sized = trace.origins(), trace.sized()
        self.trace = trace = with_activations(with_scalers(trace, self.is_constant), self.is_constant)
        self.users = trace.users()
        kinds = {one.dtype for step in trace.steps for one in step.weights}
        kinds = kinds or {one.dtype for step in trace.steps for one in step.needs if one.weights or one.is_data}
        self.dtype = float64 if float64 in kinds else float32
        self.placed: dict[Tensor, Placed] = {}
        self.stages: list[Step] = []  # the steps that were built, each with any activation that joined it
        self.starts: dict[Tensor, tuple[Node, Scaler | None]] = {}  # for each input, the Network's node and scaler
        self.layers: dict[Hashable, list[Layer]] = {}
        self.warnings: list[str] = []
        self.memory: dict[Hashable, Any] = {}  # what one use of some weights tells the next
        self._unset: list[tuple[list[Layer], Sequence[Array], Step]] = []
        steps = self._needed_steps()
        with building_apart(self.graph):
            for name, x in trace.inputs.items():
                if self.users[x]:
                    self._add_input("Inputs" if len(trace.inputs) == 1 else name, x)
            for step in self._with_their_activations(steps):
                self._add(step)
            self.outputs = [self._output(tensor) for tensor in trace.outputs]

    def predictor(self) -> Predictor:
        nodes, scalers = zip(*self.starts.values(), strict=True)
        encodings = [InputEncoding(scaler, self.trace.feature_names) for scaler in scalers]
        try:
            return Predictor(Model([*nodes], self.outputs), encodings, [self.trace.encoding])
        except Error as error:
            raise refusal(self.source.whole, str(error).partition("\n")[0]) from error

    def _needed_steps(self) -> list[Step]:
        """Not those that only make a constant, or a layer's weights: their values are read."""
        steps = self.trace.steps
        self.keys = {step: self._key(step) for step in steps if step.weights}
        self.loose: set[Step] = set()  # layers whose weights are also used in another way, and so are plain variables
        while True:
            needed, kept, ways = set(self.trace.outputs), list[Step](), defaultdict[Tensor, set[Any]](set)
            for step in reversed(steps):
                if any(one in needed and not self.is_constant(one) for one in step.outputs):
                    kept.append(step)
                    plain = step.needs if step in self.loose else step.operands
                    needed.update(plain)
                    for tensor in plain:
                        ways[tensor].add(None)
                    for at, tensor in enumerate(() if step in self.loose else step.weights):
                        way = self.keys[step][:2] if step.kind == "dense" and not at else self.keys[step]
                        for parameter in self.origins[tensor]:
                            ways[parameter].add(way)
            mixed = {one for one, own in ways.items() if len(own) > 1 and self.source.knows_parameters}
            loose = {step for step in kept for tensor in step.weights if mixed.intersection(self.origins[tensor])}
            if loose <= self.loose:
                return kept[::-1]
            self.loose |= loose

    def _key(self, step: Step) -> tuple[Any, ...]:
        """What the calls of one layer have in common. Exporters merge equal arrays, such as those of ones."""

        def identity(tensor: Tensor) -> Hashable:
            if tensor.weights:
                return tensor.weights.identity
            value = np.zeros(0) if tensor.is_data else self._read(step, tensor)
            return *self.origins[tensor], value.shape, hashlib.sha256(value.tobytes()).digest()

        is_alone = "normalization" in step.kind and not self.source.knows_parameters
        geometry = [step.settings.get(name) for name in ("units", "strides", "padding", "dilation_rate")]
        return (step.kind, repr(geometry)), *map(identity, step.weights), step if is_alone else None

    def _read(self, step: Step, tensor: Tensor) -> Array:
        try:
            return tensor.value
        except ValueError as error:
            raise refusal(step.part, str(error)) from None

    def is_constant(self, tensor: Tensor) -> bool:
        is_learnt = self.origins[tensor] and self.source.knows_parameters
        return not (tensor.is_data or tensor in self._sized or is_learnt)

    def _add_input(self, name: str, x: Tensor) -> None:
        if BATCH not in x.shape:
            raise refusal(f"the input {name!r} of {self.source.whole}", "it has no row for each observation")
        order = tuple(sorted(range(len(x.shape)), key=lambda axis: x.shape[axis] != BATCH))
        if order[0]:
            words = f"{self.source.whole} has the batch on axis {order[0]} of {name!r}, and the Network has it first"
            if len(order) > 2 or x.dtype.kind != "f":  # columns cannot pass for rows, but steps could
                self.warnings.append(f"{words}; give it np.moveaxis(X, {order[0]}, 0)")
        shape = ["n", *(dim if isinstance(dim := x.shape[axis], int) else None for axis in order[1:])]
        kinds = {step.kind if step else "" for step in self.users[x]}
        is_whole = x.dtype.kind == "b" or (x.dtype.kind == "i" and x.dtype.itemsize > 2 and kinds - _TO_FLOATS)
        node = ops.placeholder(x.dtype if is_whole else float64 if "scaler" in kinds else self.dtype, shape, name)
        self.starts[x], self.placed[x] = (node, None), Placed(node, order, shape=x.shape)
        if len(order) == 4 and self._first_layer(x).channels_first:  # at once, so that pictures show images as such
            self.placed[x] = Placed(self.placed[x].in_order((0, 2, 3, 1)), (0, 2, 3, 1), shape=x.shape)

    def _first_layer(self, x: Tensor) -> Step:
        step = self.users[x][0] or Step("", [])
        while step.kind in ("elementwise", "pad", "identity", *_TO_FLOATS) and (after := self.users[step.output][0]):
            step = after
        return step

    def _output(self, tensor: Tensor) -> Node:
        if BATCH not in (tensor.shape or ()):
            part = self.trace.makers()[tensor].part
            raise refusal(part, "it gives an output that does not have one row for each observation")
        placed = self.placed[tensor]
        return placed.in_order(placed.batch_first())

    def _with_their_activations(self, steps: list[Step]) -> list[Step]:
        """An activation joins the layer before it, if it follows all calls of that layer."""
        followers: dict[Hashable, dict[Step, Step | None]] = defaultdict(dict)
        for step in steps:
            if step.kind in _WITH_ACTIVATION and step.settings.get("activation", "linear") == "linear":
                followers[self.keys[step]][step] = None if step in self.loose else self._activation_after(step)
        joined: dict[Step, Step | None] = {}
        for calls in followers.values():
            first, *others = calls.values()
            if first and all(one and (one.kind, one.settings) == (first.kind, first.settings) for one in others):
                for step, after in calls.items():
                    assert after
                    part = step.part if after.part == step.part else f"{step.part}, then {after.part}"
                    both = replace(step, settings=step.settings | {"then": after}, outputs=after.outputs, part=part)
                    self.keys[both] = self.keys[step]
                    joined |= {step: both, after: None}
        self._last_dense = next((joined.get(step, step) for step in reversed(steps) if step.kind == "dense"), None)
        return [one for step in steps if (one := joined.get(step, step))]

    def _activation_after(self, step: Step) -> Step | None:
        after, *others = self.users[step.output]
        if after is None or others or after.problem or step.problem:
            return None
        units = step.settings.get("axis", 1 if step.channels_first else -1)
        is_over_units = after.kind == "softmax" and (after.settings["axis"] - units) % len(step.output.shape) == 0
        return after if is_over_units or after.kind in ("activation", "formula") else None

    def _add(self, step: Step) -> None:
        if step.problem or step.kind not in TABLE:
            raise refusal(step.part, step.problem or NOT_IN_TFMINI)
        if step in self.loose and step.kind not in ("dense", "embedding"):
            raise refusal(step.part, "it shares some of its weights with a step of another kind")
        try:
            self.placed |= self.apply(step, self.placed)
            while self._unset:
                self._set_weights(*self._unset.pop())
        except (Error, TypeError, ValueError, IndexError, KeyError) as error:
            raise refusal(step.part, str(error).partition("\n")[0]) from error
        self.stages.append(step)

    def apply(self, step: Step, placed: dict[Tensor, Placed]) -> dict[Tensor, Placed]:
        """The results of one step, for the operands that `placed` has."""
        inputs = [placed.get(one) or self.operand(one) if isinstance(one, Tensor) else one for one in step.inputs]
        if step.ignores_mask:
            inputs = [_without_mask(one) if isinstance(one, Placed) else one for one in inputs]
        results = TABLE[step.kind](self, step, *inputs)
        pairs = zip(step.outputs, results if isinstance(results, list) else [results], strict=False)
        return {tensor: Placed(one.node, one.order, one.columns, tensor.shape) for tensor, one in pairs if one}

    def operand(self, tensor: Tensor) -> Any:
        """A constant is an array, and a parameter outside any layer becomes a variable."""
        if tensor in self.placed:
            return self.placed[tensor]
        if tensor.is_data:
            raise ValueError("it uses a result that tfmini's layer does not give")
        value = tensor.value
        value = value.astype(self.dtype) if value.dtype.kind == "f" else value
        if not tensor.weights or self.is_constant(tensor):
            return value
        self.placed[tensor] = Placed.plainly(ops.var(value, None, tensor.weights.name, tensor.weights.trainable))
        return self.placed[tensor]

    def sizes(self, value: Any) -> Any:
        """`value`, with a node for each Size in it."""
        return map_leaves(lambda leaf: self._size(leaf) if isinstance(leaf, Size) else leaf, value)

    def _size(self, size: Size) -> Node:
        """The first axis that had these two lengths, or a multiple of one."""
        axes = [(dim, one, at) for one in self.placed.values() for at, dim in enumerate(one.shape) if type(dim) is Size]
        for dim, placed, axis in sorted(axes, key=lambda found: found[0] != size):
            times = size.values[0] // max(dim.values[0], 1)
            if size.values == (times * dim.values[0], times * dim.values[1]):
                found = ops.cast(length(placed.node, placed.axis(axis)), int32) if times != 1 else None
                return length(placed.node, placed.axis(axis)) if found is None else found * times
        raise ValueError("it uses a number that Python works out from the size of the input")

    def layers_for(self, step: Step, make: Callable[[], list[Layer]], arrays: Any = None) -> list[Layer]:
        """The layers that hold a step's weights. They are made at their first call, and get the weights after it."""
        key = self.keys.get(step, step)
        if key not in self.layers:
            self.layers[key] = make()
            if step.weights:
                self._unset.append((self.layers[key], self.arrays(step) if arrays is None else arrays, step))
        return self.layers[key]

    def arrays(self, step: Step) -> list[Array]:
        """A step's weights, as Keras lays them out."""
        if any(one in self._sized for one in step.weights):
            raise ValueError("its weights depend on the size of the input")
        values = [one.value for one in step.weights]
        if any(one.dtype.kind == "c" for one in values):
            raise ValueError("its weights are complex numbers")
        return [*step.arrange(*(one.astype(self.dtype, copy=False) for one in values))]

    def _set_weights(self, layers: list[Layer], arrays: Sequence[Array], step: Step) -> None:
        left = [*arrays]
        for layer in layers:
            layer.set_weights([left.pop(0) for _ in layer.parameters])
        learnt = [[one.weights.trainable for one in self.origins[tensor] if one.weights] for tensor in step.weights]
        if not any(map(any, learnt)) and self.source.knows_parameters and any(learnt):
            for layer in layers:
                layer.trainable = False
        elif step.kind in _WITH_ACTIVATION and self.source.knows_parameters:
            for parameter, flags in zip(layers[0].parameters.values(), learnt, strict=False):
                parameter.frozen = not any(flags)

    def name_for(self, step: Step) -> str | None:
        """The source's name for a layer, unless that is only a number."""
        name = step.within[-1].name if step.within and step.within[-1].is_leaf else step.name
        if re.search(r"[^\W\d_]", name) or (not name and step.kind != "dense"):
            return name.replace("/", ".") or None
        count = Counter(one.kind for layers in self.layers.values() for one in layers)["dense"]
        return None if step.kind != "dense" else "output" if step is self._last_dense else f"hidden_{count + 1}"


def _without_mask(x: Placed) -> Placed:
    """A reshape ends a mask."""
    return x if mask_of(x.node) is None else Placed(ops.reshape(x.whole, shape_of(x.whole)), x.order, shape=x.shape)
