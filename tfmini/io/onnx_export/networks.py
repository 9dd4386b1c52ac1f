"""A whole network as an ONNX model: its scalers as arithmetic, and its names as metadata."""

import json
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.graph import Graph, Node, building_apart, name_scope
from tfmini.graph.dtypes import float64
from tfmini.io.onnx_export.graphs import exported
from tfmini.io.onnx_export.outline import add_outline
from tfmini.runtime import Session
from tfmini.train.predictor import Predictor
from tfmini.train.scalers import Scaler


def exported_network(predictor: Predictor) -> Any:
    """The model that takes rows in the user's units, and gives what `predict` gives."""
    model = predictor.model
    input_names = ["Inputs"] if len(model.inputs) == 1 else predictor.input_names
    output_names = ["Outputs"] if len(model.outputs) == 1 else predictor.output_names
    with building_apart(graph := Graph()):
        inputs, scaled = [], []
        for name, node, encoding in zip(input_names, model.inputs, predictor.input_encodings, strict=True):
            inputs.append(ops.placeholder(_dtype_for(encoding.scaler, node), node.shape, name))
            scaled.append(_scaled(inputs[-1], encoding.scaler, node.dtype))
        pairs = zip(model.apply(scaled), predictor.output_encodings, strict=True)
        outputs = [_unscaled(node, encoding.scaler) for node, encoding in pairs]
    result = exported([*zip(output_names, outputs, strict=True)], Session(graph, "interpreter"), {}, inputs)
    result.metadata_props.add(key="tfmini", value=json.dumps(_notes(predictor, result.graph), default=str))
    add_outline(result, predictor)
    return result


def _scaled(x: Node, scaler: Scaler | None, dtype: np.dtype) -> Node:
    if scaler is None:
        return x
    with name_scope("scaler"):
        if scaler.padding is not None:
            return ops.cast(scaler.scaled(ops.cast(x, float64)), dtype)
        offset, spread = _constants(scaler)
        return ops.cast((ops.cast(x, float64) - offset) / spread, dtype)


def _unscaled(y: Node, scaler: Scaler | None) -> Node:
    if scaler is None:
        return y
    with name_scope("target_scaler"):
        offset, spread = _constants(scaler)
        return ops.cast(ops.cast(y, float64) * spread + offset, _dtype_for(scaler, y))


def _constants(scaler: Scaler) -> tuple[Node, Node]:
    return ops.constant(scaler.offset, float64, "offset"), ops.constant(scaler.spread, float64, "spread")


@np.errstate(all="ignore")
def _dtype_for(scaler: Scaler | None, node: Node) -> np.dtype:
    """The node's dtype, unless that would blur values in the user's units, as float32 does timestamps."""
    if scaler is None:
        return node.dtype
    spread = np.abs(scaler.spread)
    is_sharp = np.spacing((np.abs(scaler.offset) + spread).astype(node.dtype)) < spread / 1000
    return node.dtype if is_sharp.all() else float64


def _notes(predictor: Predictor, graph: Any) -> dict[str, Any]:
    """What the numbers do not say. With several inputs or outputs, each has its notes under its name."""
    inputs = {
        end.name: {"feature_names": one.feature_names, "scale": one.scaler and one.scaler.kind}
        for end, one in zip(graph.input, predictor.input_encodings, strict=True)
    }
    outputs = {
        end.name: {
            "classes": None if one.classes is None else one.classes.tolist(),
            "multilabel": one.multilabel,
            "target_scale": one.scaler and one.scaler.kind,
        }
        for end, one in zip(graph.output, predictor.output_encodings, strict=True)
    }
    if len(inputs) == len(outputs) == 1:
        return inputs["Inputs"] | outputs["Outputs"]
    return {"inputs": inputs, "outputs": outputs}
