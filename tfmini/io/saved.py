"""The part of a file that says what a network computes, and reading any of tfmini's files for a picture."""

from contextlib import suppress
from typing import Any

import numpy as np

from tfmini.errors import FileError, GraphError
from tfmini.formula import Formula
from tfmini.graph import Node
from tfmini.graph.shapes import show
from tfmini.io.archive import is_onnx_path, read_archive
from tfmini.io.atomic import FilePath
from tfmini.io.blueprint import Blueprint, scaler_of
from tfmini.io.chain import Chain, as_chain, from_blueprint
from tfmini.io.foreign import read_blueprint
from tfmini.io.models import predictor_from
from tfmini.io.nodes import formula_from, formula_records
from tfmini.io.sessions import session_from
from tfmini.layers.recognise.flow import is_product, value_inputs
from tfmini.layers.recognise.neurons import find_layers
from tfmini.ops.activations import ACTIVATIONS
from tfmini.runtime import Session


def blueprint_content(plan: Blueprint) -> dict[str, Any]:
    """What a file says of this network."""
    layers = []
    for W, b, function in zip(plan.weights, plan.biases, plan.activations, strict=True):
        saved = (
            function
            if isinstance(function, str)
            else formula_records(Formula.of(function, (W.dtype, ("n", W.shape[1]))))
        )
        layers.append({"weights": W, "biases": b, "activation": saved})
    scaler = plan.scaler and {key: getattr(plan.scaler, key) for key in ("kind", "offset", "spread", "feature_names")}
    names = {"feature_names": plan.feature_names, "classes": plan.classes, "multilabel": plan.multilabel}
    return {"layers": layers, "scaler": scaler, **names}


def blueprint_from(content: dict[str, Any]) -> Blueprint:
    """The network that a file tells of, if all its parts fit together."""
    plan = Blueprint(multilabel=bool(content["multilabel"]))
    for number, layer in enumerate(content["layers"], 1):
        W, function = layer["weights"], layer["activation"]
        if W.ndim != 2 or not W.size or W.dtype.kind != "f":
            raise FileError(f"the weights of layer {number} are {W.dtype} {show(W.shape)}, not a matrix of floats")
        if isinstance(function, str) and function not in ACTIVATIONS:
            raise FileError(f"it needs the activation {function!r:.60}, which this tfmini does not have")
        fan_in = plan.sizes[-1] if plan.weights else len(W)
        plan.weights.append(_of_shape(W, (fan_in, W.shape[1]), f"the weights of layer {number}"))
        plan.biases.append(_of_shape(layer["biases"], W.shape[1:], f"the biases of layer {number}"))
        plan.activations.append(function if isinstance(function, str) else formula_from(function))
    inputs, outputs = plan.sizes[0], plan.sizes[-1]
    plan.feature_names = _names(content["feature_names"], inputs)
    if content["classes"] is not None:
        plan.classes = _of_shape(content["classes"], (max(outputs, 2),), "the classes")
    if (saved := content["scaler"]) is not None:
        offset, spread = (_of_shape(saved[key], (inputs,), f"the scaler's {key}s") for key in ("offset", "spread"))
        plan.scaler = scaler_of(saved["kind"], offset, spread, _names(saved["feature_names"], inputs))
    return plan


def _of_shape(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    if np.shape(values) != shape:
        raise FileError(f"{what} have the shape {show(np.shape(values))}, where {show(shape)} is needed")
    return np.asarray(values)


def _names(names: Any, count: int) -> list[str] | None:
    return None if names is None else list(map(str, _of_shape(np.array(names, object), (count,), "the feature names")))


def read_chain(path: FilePath) -> Chain:
    """The network in a file that `net.save` or `tf.save` wrote, or in an ONNX file."""
    if is_onnx_path(path):
        return from_blueprint(read_blueprint(path))
    with read_archive(path, "network", "graph") as (kind, content):
        if kind == "network":
            return as_chain(predictor_from(content))
        session = session_from(content)
    return Chain(_network_output(session), session)


def _network_output(session: Session) -> Node:
    """Where the network in a whole graph ends: after its last product, and before the loss begins."""
    candidates: dict[Node, None] = {}
    for node in session.graph:
        if (node.forward is None and node.op.key == "matmul") or (not candidates and is_product(node)):
            candidates = {node: None}
        elif node.forward is None and any(source in candidates for source in value_inputs(node)):
            candidates[node] = None
    squared = {node.inputs[0] for node in candidates if node.op.key in ("square", "pow", "abs")}
    residuals = {node for node in squared if node.op.key == "subtract"}
    ranks: dict[Node, tuple[int, ...]] = {}
    for node in [node for node in candidates if node not in residuals][:50]:
        with suppress(GraphError):
            *hidden, last = find_layers(node)
            is_activation = last.activation in ("sigmoid", "step") or node.op.family == "activation"
            is_usual = is_activation or last.activation == "linear"
            is_whole = last.output is last.stand_ins.get(node, node)
            ranks[node] = (is_whole, is_usual, len(hidden), is_activation, len(ranks))
    if not ranks:
        if candidates:
            find_layers(next(iter(candidates)))  # says what is in the way
        raise GraphError("the graph in this file has no layer of neurons; tf.draw.graph draws any graph")
    return max(ranks, key=ranks.__getitem__)
