"""Bringing the content of an earlier version's file up to the present one."""

from typing import Any

from tfmini.errors import FileError
from tfmini.graph.shapes import show

VERSION = 3


def migrated(kind: str, content: dict[str, Any], version: int) -> dict[str, Any]:
    for migration in [from_version_1, from_version_2][version - 1 :]:
        content = migration(kind, content)
    return content


def from_version_1(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """Version 1 listed a network's dense layers, where version 2 has a DAG of any layers."""
    if kind != "network":
        return content
    dense, layers, parameters = content["layers"], [], []
    fitted = content["scaler"] is not None or content["training"]["steps"] > 0
    names = [*(f"hidden_{number}" for number in range(1, len(dense))), "output"]
    for name, layer in zip(names, dense, strict=True):
        W, function = layer["weights"], layer["activation"]
        if W.ndim != 2 or not W.size or W.dtype.kind != "f":
            raise FileError(f"the weights of {name} are {W.dtype} {show(W.shape)}, not a matrix of floats")
        activation = {"value" if isinstance(function, str) else "function": function}
        settings = {"units": {"value": W.shape[1]}, "activation": activation}
        layers.append({"class": "Dense", "name": name, "trainable": True, "settings": settings})
        for letter, value in (("W", W), ("b", layer["biases"])):
            parameters.append({"name": letter, "value": value, "frozen": False, "fitted": fitted})
    first = dense[0]["weights"]
    widths = {"Inputs": len(first)} | {name: one["weights"].shape[1] for name, one in zip(names, dense, strict=True)}
    labels = {"classes": content["classes"], "multilabel": content["multilabel"]}
    return {
        "layers": layers,
        "nodes": [
            {"op": "placeholder", "name": name, "label": name, "dtype": first.dtype.name, "shape": ["n", width]}
            for name, width in widths.items()
        ],
        "calls": [
            {"layer": at, "scope": [name], "args": [{"node": at}], "kwargs": {}, "outputs": [at + 1]}
            for at, name in enumerate(names)
        ],
        "inputs": [{"node": 0, "scaler": content["scaler"], "feature_names": content["feature_names"]}],
        "outputs": [{"node": len(dense), "scaler": None, **labels}],
        "parameters": parameters,
        "training": content["training"],
    }


def from_version_2(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """Version 2 called the native tier "numba", and had no class weights."""
    if kind != "network":
        return content
    training = content["training"]
    tier = "native" if training["tier"] == "numba" else training["tier"]
    return content | {"training": training | {"tier": tier, "class_weights": []}}
