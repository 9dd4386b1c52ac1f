"""The part of a file that says what a network computes, and reading any of tfmini's files for a picture."""

from typing import Any

import numpy as np

from tfmini.errors import FileError
from tfmini.formula import Formula
from tfmini.graph.shapes import show
from tfmini.io.blueprint import Blueprint, scaler_of
from tfmini.io.nodes import formula_from, formula_records
from tfmini.ops.activations import ACTIVATIONS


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
