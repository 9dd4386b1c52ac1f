"""ONNX: a dense network, as tfmini, PyTorch, Keras and skl2onnx export it."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError, FileError, GraphError
from tfmini.graph import OPS, Graph, Node, building_apart, substitute, topological_order
from tfmini.io import atomic
from tfmini.io.archive import blaming
from tfmini.io.foreign.onnx_graph import attributes, nodes_for, rebuilt
from tfmini.io.foreign.source import HALF_PRECISION, Run, SourceValues, in_shape, refusal
from tfmini.io.foreign.stack import DenseStack, Function, Identity, scaler_of
from tfmini.io.onnx_reference import evaluator, onnx
from tfmini.layers.neurons import Neurons
from tfmini.layers.recognise.neurons import find_layers
from tfmini.ops.activations import ACTIVATIONS
from tfmini.runtime import Session
from tfmini.train.encodings import OutputEncoding

_TYPES = onnx.TensorProto
_LABELS = (_TYPES.INT64, _TYPES.INT32, _TYPES.STRING, _TYPES.BOOL)


@contextmanager
def reading(source: Any) -> Iterator[tuple[DenseStack, Run]]:
    model = source if isinstance(source, onnx.ModelProto) else _load(source)
    notes = json.loads({entry.key: entry.value for entry in model.metadata_props}.get("tfmini", "{}"))
    for kind, name in notes.get("other_layers", ()):  # their parameters would pass for constants
        reason = "only dense layers are read from ONNX; net.save and tf.load keep any network"
        raise refusal(f"the {kind.replace('_', ' ')} layer {name!r}", reason)
    scores, labels = _outputs(model.graph)
    with building_apart(Graph()):
        values = rebuilt(model, scores)
        output, target_scaler = _without_target_scaler(values[scores], notes.get("target_scale"))
        try:
            layers = find_layers(ops.identity(output))
        except GraphError as error:
            raise refusal("this ONNX model", str(error).partition("\n")[0]) from None
    if not layers[0].source.is_placeholder:
        raise refusal(_part(layers[0].source))
    stack = DenseStack()
    for layer in layers:
        _add_layer(stack, layer, _identity(model.graph, layer, values), notes.get("scale") or "standard")
    for node in _between(layers[-1].output, values[scores]):
        stack.passes(_part(node))
    _add_names(stack, model, notes)
    stack.output = stack.output._replace(scaler=target_scaler)
    yield stack, _Runner(model, values, layers, [scores, *labels])


def _load(path: Any) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"expected an ONNX model or the path of one, but got {type(path).__name__}")
    with atomic.reading(path) as file, blaming(path):
        if file.read(2) == b"PK":
            raise FileError("it is a zip archive, not an ONNX model; tfmini's own files are read with tf.load")
        model = onnx.load(file.name, format="protobuf")
        onnx.checker.check_model(model)
    return model


def _outputs(graph: Any) -> tuple[str, list[str]]:
    """The one output that holds scores, and any others, which hold labels."""
    scores = [one.name for one in graph.output if one.type.tensor_type.elem_type not in _LABELS]
    if len(scores) > 1:
        raise refusal("this ONNX model", f"it has the outputs {scores}, and a network has one")
    name = (scores or [graph.output[0].name])[0]
    return name, [one.name for one in graph.output if one.name != name]


def _part(node: Node) -> str:
    return f"the ONNX node {node.name!r}"


def _between(start: Node, end: Node) -> list[Node]:
    """The nodes after `start` that lead to `end`, without constants."""
    order = topological_order(end, lambda node: () if node is start else node.inputs)
    return [node for node in order if node.inputs and node is not start]


def _without_target_scaler(y: Node, kind: str | None) -> tuple[Node, Any]:
    """tfmini writes it as y × spread + offset, in float64."""
    if kind is None:
        return y, None
    product, offset = _before_cast(y).inputs
    output, spread = product.inputs
    return _before_cast(output), scaler_of(kind, offset.attrs["value"], spread.attrs["value"])


def _before_cast(node: Node) -> Node:
    return node.inputs[0] if node.op is OPS["cast"] else node


def _identity(graph: Any, layer: Neurons, values: dict[str, Any]) -> Identity:
    """The uses of a shared layer apply the same operators to constants of the same names."""
    data = {name for name, value in values.items() if isinstance(value, Node)}
    makers = {values[name]: node for node in reversed(graph.node) for name in data.intersection(node.output)}

    def described(node: Any, inputs: list[str]) -> str:
        return repr((node.op_type, attributes(node), ["" if name in data else name for name in inputs]))

    if (total := makers.get(layer.net_input)) is None:  # it lies inside an operator such as LinearClassifier
        return Identity(object())
    product = makers.get(layer.product, total)  # Gemm both multiplies and adds
    return Identity(described(product, product.input[:2]), described(total, total.input))


def _add_layer(stack: DenseStack, layer: Neurons, identity: Identity, scale: str) -> None:
    for step in layer.before:
        if stack.steps:  # between two layers, it is the end of an activation's formula
            stack.activate(_part(step.output), _function(step.input, step.output))
        else:
            for node in _between(step.input, step.output):
                _add_scaling(stack, node, layer.columns, scale)
    if not stack.steps:
        for node in _between(layer.source, layer.input):
            stack.passes(_part(node))
    stored = Session(layer.output.graph, "interpreter").run(layer.parameters)
    weights, biases = layer.weight_matrix(stored["W"]), layer.bias_vector(stored["b"]) if "b" in stored else None
    stack.dense(_part(layer.product), weights, biases, identity)
    end = layer.after[-1].output if layer.after else layer.output
    is_named = end is layer.output and layer.activation in ACTIVATIONS.keys() - {"leaky_relu"}  # which has a slope
    stack.activate(_part(end), layer.activation if is_named else _function(layer.net_input, end))


def _function(start: Node, end: Node) -> Function:
    """What the nodes from `start` to `end` compute, but in its input's dtype, as a Network has one throughout."""

    def function(z: Node) -> Node:
        a = substitute(end, {start: z}, into=z.graph)[end]
        return a if a.dtype == z.dtype else ops.cast(a, z.dtype)

    return function


def _add_scaling(stack: DenseStack, node: Node, columns: bool, kind: str) -> None:
    """One step of arithmetic between the input and a constant."""
    c = next((source.attrs["value"] for source in node.value_inputs if source.is_constant), None)
    if c is not None and c.size > 1 and node.shape:  # it may be one number for each channel of an image
        observation = [dim if isinstance(dim, int) else 1 for dim in node.shape]
        if len(observation) > 1:
            observation[-1 if columns else 0] = 1
        c = np.broadcast_to(c, observation)
    if node.op is ops.negative:
        stack.rescale(_part(node), -1, 0, kind)
    elif node.op is ops.multiply:
        stack.rescale(_part(node), c, 0, kind)
    elif node.op is ops.add:
        stack.rescale(_part(node), 1, c, kind)
    elif node.op is ops.subtract:
        stack.scale(_part(node), c, -1 if node.inputs[0].is_constant else 1, kind)
    elif node.op is ops.divide:
        stack.scale(_part(node), 0, c, kind)


def _add_names(stack: DenseStack, model: Any, notes: dict[str, Any]) -> None:
    """tfmini keeps names in the metadata; skl2onnx keeps classes in the nodes that turn scores into labels."""
    classes, multilabel = notes.get("classes"), bool(notes.get("multilabel"))
    constants = {one.name: one for one in model.graph.initializer}
    for node in model.graph.node:
        multilabel |= node.op_type == "Binarizer"
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants:
            classes = onnx.numpy_helper.to_array(constants[node.input[0]]).tolist()
        for key, labels in attributes(node).items() if node.domain == "ai.onnx.ml" else ():
            classes = labels if key.startswith("classlabels_") else classes
    fits = len(classes or ()) == max(2, stack.steps[-1].weights.shape[1])
    stack.output = OutputEncoding(np.array(classes) if fits else None, multilabel)
    if len(notes.get("feature_names") or ()) == len(stack.steps[0].weights):
        stack.feature_names = list(map(str, notes["feature_names"]))
    if len(notes.get("layers") or ()) == len(stack.steps):
        for step, (name, activation) in zip(stack.steps, notes["layers"], strict=True):
            step.name, step.functions = name, [activation] if activation else step.functions


class _Runner:
    """Runs the model on rows, in batches of the shape that its input declares."""

    def __init__(self, model: Any, values: dict[str, Any], layers: list[Neurons], outputs: list[str]) -> None:
        self.layers, self.outputs, self.input = layers, outputs, layers[0].source
        names = {value: name for name, value in reversed(values.items()) if isinstance(value, Node)}
        nodes, _ = nodes_for(model.graph, outputs)
        self.name, self.evaluator = names[self.input], evaluator(model, nodes)
        self.watched = [self.name, *(node.output[0] for node in nodes), *outputs]
        declared = next(one.type.tensor_type for one in model.graph.input if one.name == self.name)
        self.dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        # An operator such as LinearClassifier became several nodes, so a layer's input may have no name of its own.
        self.dense_inputs = [next(names[one] for one in _back_from(layer.input) if one in names) for layer in layers]

        width, self.shape = layers[0].fan_in, [*(self.input.shape or (None, None))]
        # Only an input that cannot be rows is taken for observations in columns.
        self.columns = self.shape[0] == width and len(self.shape) == 2 and self.shape[1] != width
        batch = 1 if len(self.shape) < 2 else self.shape[-1 if self.columns else 0]
        self.batch = batch if isinstance(batch, int) else None

    def __call__(self, rows: Array) -> SourceValues:
        rows = rows.astype(self.dtype)
        size = self.batch or len(rows)
        batches = np.resize(rows, (math.ceil(len(rows) / size), size, rows.shape[1]))
        results = (self.evaluator.run(self.watched, {self.name: self._shaped(batch)}) for batch in batches)
        runs = [dict(zip(self.watched, result, strict=True)) for result in results]

        def as_rows(name: str, columns: bool) -> Array:
            parts = [np.transpose(run[name]) if columns else np.asarray(run[name]) for run in runs]
            parts = [one.reshape(size, -1) if size == 1 or one.ndim < 2 else one for one in parts]  # a row for each
            return np.concatenate(parts)[: len(rows)]

        inputs = [as_rows(*pair) for pair in zip(self.dense_inputs, map(_takes_columns, self.layers), strict=True)]
        scores, *labels = (as_rows(name, self.columns) for name in self.outputs)
        if self.layers[-1].units == 1 and scores.shape[1:] == (2,) and np.allclose(scores.sum(1), 1, atol=1e-3):
            scores = scores[:, 1:]  # [1 − p, p]
        kinds = {np.asarray(value).dtype.name for value in runs[0].values()}
        eps = max(HALF_PRECISION.get(kind, 0) for kind in kinds)
        return SourceValues(rows, inputs, scores, labels[0] if labels else None, eps)

    def _shaped(self, batch: Array) -> Array:
        if self.columns or len(self.shape) < 2:
            return batch.T if self.columns else batch[0]
        return in_shape(batch, self.shape[1:])


def _takes_columns(layer: Neurons) -> bool:
    """Whether observations stand in columns before the product transposes them, if it does."""
    return layer.columns != layer.product.attrs.get("transpose_b" if layer.columns else "transpose_a", False)


def _back_from(node: Node) -> list[Node]:
    """The node, its first input, that one's first input, and so on."""
    return topological_order(node, lambda one: one.inputs[:1])[::-1]
