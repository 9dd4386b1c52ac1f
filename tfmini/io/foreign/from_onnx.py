"""ONNX: a dense network, as tfmini, PyTorch, Keras and skl2onnx export it."""

import json
import os
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, FileError, GraphError
from tfmini.formula import Formula
from tfmini.graph import Node, building_apart, topological_order
from tfmini.graph.graph import Graph
from tfmini.io.archive import blaming
from tfmini.io.atomic import reading
from tfmini.io.blueprint import Assembly, Blueprint, refusal
from tfmini.io.chain import Chain
from tfmini.io.foreign.onnx_graph import attributes, onnx, rebuilt
from tfmini.layers.recognise.flow import value_inputs
from tfmini.layers.recognise.neurons import Neurons
from tfmini.ops.activations import ACTIVATIONS


def read(source: Any) -> Blueprint:
    model = source if isinstance(source, onnx.ModelProto) else _load(source)
    with building_apart(Graph()):
        output = rebuilt(model.graph, _scores(model.graph))
    try:
        found = Chain(output)
    except GraphError as error:
        raise refusal("this ONNX model", str(error).partition("\n")[0]) from None
    assembly = Assembly()
    for layer, weights, biases in zip(found.layers, found.weights, found.biases, strict=True):
        for step in layer.before:
            _add_scaling(assembly, step.input, step.output, layer)
        assembly.dense(_part(layer.product), np.asarray(weights), biases)
        end = layer.after[-1].output if layer.after else layer.output
        is_named = end is layer.output and layer.activation in ACTIVATIONS.keys() - {"leaky_relu"}
        assembly.activate(_part(end), layer.activation if is_named else Formula([layer.net_input], end))
    if found.input.op.key != "placeholder":
        raise refusal(_part(found.input))
    _add_names(assembly.plan, model)
    return assembly.finish("this ONNX model")


def _load(path: Any) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"expected an ONNX model or the path of one, but got {type(path).__name__}")
    with reading(path) as file, blaming(path):
        if file.read(2) == b"PK":
            raise FileError("it is a zip archive, not an ONNX model; tfmini's own files are read with tf.load")
        model = onnx.load(file.name, format="protobuf")
        onnx.checker.check_model(model)
    return model


def _scores(graph: Any) -> str:
    """The one output that is not a label."""
    labels = (onnx.TensorProto.INT64, onnx.TensorProto.INT32, onnx.TensorProto.STRING, onnx.TensorProto.BOOL)
    names = [one.name for one in graph.output if one.type.tensor_type.elem_type not in labels]
    if len(names) > 1:
        raise refusal("this ONNX model", f"it has the outputs {names}, and a network has one")
    return (names or [graph.output[0].name])[0]


def _part(node: Node) -> str:
    return f"the ONNX node {node.name!r}"


def _between(start: Node, end: Node) -> list[Node]:
    return topological_order([start, end], lambda node: () if node is start else node.inputs)


def _add_scaling(assembly: Assembly, start: Node, end: Node, layer: Neurons) -> None:
    if assembly.plan.weights:  # between two layers, it is the end of an activation's formula
        assembly.activate(_part(end), Formula([start], end))
        return
    for node in _between(start, end)[1:]:
        constants = [source.attrs["value"] for source in value_inputs(node) if source.op.key == "constant"]
        if node.op.key == "negative":
            assembly.scale(_part(node), 0, -1)
        elif constants:
            each = [dim if isinstance(dim, int) else 1 for dim in node.shape or ()]
            if len(each) > 1:
                each[-1 if layer.columns else 0] = 1
            c = np.broadcast_to(constants[0], each) if constants[0].size > 1 and each else constants[0]
            if node.op.key == "multiply":
                assembly.rescale(_part(node), c, 0)
            elif node.op.key == "subtract":
                assembly.scale(_part(node), c, -1 if node.inputs[0].op.key == "constant" else 1)
            else:
                assembly.scale(_part(node), *((-c, 1) if node.op.key == "add" else (0, c)))


def _add_names(plan: Blueprint, model: Any) -> None:
    """tfmini keeps names in the metadata; skl2onnx keeps classes in the nodes that turn scores into labels."""
    notes = {entry.key: entry.value for entry in model.metadata_props}
    names = json.loads(notes.get("tfmini", "{}"))
    constants = {one.name: one for one in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants:
            names.setdefault("classes", onnx.numpy_helper.to_array(constants[node.input[0]]).tolist())
        for key, labels in attributes(node).items() if node.domain == "ai.onnx.ml" else ():
            if key.startswith("classlabels_"):
                names["classes"] = labels
    if len(names.get("classes") or ()) == max(2, plan.sizes[-1]):
        plan.classes = np.array(names["classes"])
    if len(names.get("feature_names") or ()) == plan.sizes[0]:
        plan.feature_names = list(map(str, names["feature_names"]))
    plan.multilabel = bool(names.get("multilabel"))
