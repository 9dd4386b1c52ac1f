"""Bringing the content of an earlier version's file up to the present one. No other module knows those versions."""

from typing import Any

import numpy as np

from tfmini.autodiff.rewrites.stabilising import find_rewrites
from tfmini.errors import FileError
from tfmini.graph import Graph
from tfmini.graph.shapes import show
from tfmini.io.nodes import Record, from_records

VERSION = 3


def migrated(kind: str, content: Record, version: int) -> Record:
    """The content as the present version would have written it."""
    if version < 2 and kind == "network":
        content = _network_from_version_1(content)
    elif version < 2 and "nodes" in content:
        content = content | {"nodes": _nodes_from_version_1(content["nodes"])}
    if version < 3 and kind == "network":
        content = content | {"training": _training_from_version_2(content["training"])}
    return content


def _training_from_version_2(training: Record) -> Record:
    """Version 2 called the native tier "numba", and had no class weights."""
    return training | {"tier": "native" if training["tier"] == "numba" else training["tier"], "class_weights": []}


def _network_from_version_1(content: Record) -> Record:
    """Version 1 listed a network's dense layers, where version 2 has a DAG of any layers."""
    dense, layers, parameters = content["layers"], [], []
    fitted = content["scaler"] is not None or content["training"]["steps"] > 0
    names = [*(f"hidden_{number}" for number in range(1, len(dense))), "output"]
    for name, layer in zip(names, dense, strict=True):
        W, function = layer["weights"], layer["activation"]
        if W.ndim != 2 or not W.size or W.dtype.kind != "f":
            raise FileError(f"the weights of {name} are {W.dtype} {show(W.shape)}, not a matrix of floats")
        activation = {"value": function} if isinstance(function, str) else {"function": _nodes_from_version_1(function)}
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
        "training": _training_from_version_1(content["training"], names, dense[-1]["activation"]),
    }


def _training_from_version_1(training: Record, layer_names: list[str], last_activation: Any) -> Record:
    """Version 1 kept no settings of `fit` but the optimiser, and kept its counts under the first weights' name."""
    first, memory = f"optimizer/{layer_names[0]}/W/", training["memory"]
    counts = {key.removeprefix(first): n for key, n in memory.items() if key.startswith(first) and not np.ndim(n)}
    shared = {
        f"optimizer/{layer}/{letter}/{key}": n for layer in layer_names for letter in "Wb" for key, n in counts.items()
    }
    if "step" in counts:
        shared["optimizer/step"] = counts["step"]
    loss = f"{last_activation}_cross_entropy" if last_activation in ("sigmoid", "softmax") else "squared_error"
    return training | {
        "input_names": ["Inputs"],
        "output_names": ["output"],
        "memory": shared | memory,
        "batch_size": 32,
        "l2": 0.0,
        "dropout": [],
        "losses": [loss] if training["steps"] else [],
        "loss_weights": [],
        "best_epoch": None,
    }


def _nodes_from_version_1(records: list[Record]) -> list[Record]:
    records = _without_guessed_letters(records)
    return _with_sound_rewrites(records) if any("twins" in record for record in records) else records


def _without_guessed_letters(records: list[Record]) -> list[Record]:
    """Version 1 took "n" broadcast against None for "n", which is wrong where n is 1. So None ends a letter."""
    mended: list[Record] = []
    for record in records:
        shapes = [one["shape"] for at in record.get("inputs", ()) for one in mended[at : at + 1]]
        if record["shape"] and any(shape is None or None in shape for shape in shapes):
            record = record | {"shape": [None if isinstance(dim, str) else dim for dim in record["shape"]]}
        mended.append(record)
    return mended


def _with_sound_rewrites(records: list[Record]) -> list[Record]:
    """Version 1 called rewrites "twins", and saved those of forward nodes too, some by rules that were wrong.

    Those rules are gone, so today's find nothing at such a node. A gradient that was taken through it stays as written.
    """
    graph = Graph()
    graph.refuses_vector_against_column = False
    find_rewrites(nodes := from_records(records, graph))
    wrong = [
        (at, set(twin["bypasses"]))
        for at, record in enumerate(records)
        if "forward" not in record and not graph.rewrites.get(nodes[at])
        for twin in record.get("twins", ())
        if twin["bypasses"]
    ]

    def is_sound(twin: Record) -> bool:
        bypassed = set(twin["bypasses"])
        return not any(at not in bypassed and skipped <= bypassed for at, skipped in wrong)

    return [
        record | {"rewrites": [*filter(is_sound, record["twins"])]} if {"forward", "twins"} <= record.keys() else record
        for record in records
    ]
