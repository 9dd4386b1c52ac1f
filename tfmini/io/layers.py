"""Layers as records of their classes and settings, and back."""

from collections.abc import Iterable
from inspect import signature
from typing import Any

from tfmini.errors import FileError, UnsupportedError
from tfmini.formula import Formula
from tfmini.graph import Node, is_node
from tfmini.io.nodes import Record, formula_from, formula_records
from tfmini.layers import Layer, tied, variable  # noqa: F401 (a file may name those kinds)
from tfmini.layers.call import Call


def layer_records(calls: Iterable[Call]) -> dict[Layer, Record]:
    """One record for each layer, after those of any layers among its settings, to which it refers by position."""
    records: dict[Layer, Record] = {}

    def add(layer: Layer, output: Node) -> None:
        if layer in records:
            return
        if any(one.kind is one.VAR_POSITIONAL for one in signature(type(layer).__init__).parameters.values()):
            raise UnsupportedError(f"{layer} cannot be saved: each argument of its __init__ must have a name")
        # An initialiser has done its work, so only one that has a name is worth keeping.
        settings = {
            name: saved("zeros" if name.endswith("initializer") and not isinstance(value, str) else value, output)
            for name, value in layer.settings.items()
        }
        records[layer] = {"class": layer.key, "name": layer.name, "trainable": layer.trainable, "settings": settings}

    def saved(value: Any, output: Node) -> Any:
        if isinstance(value, Layer):
            add(value, output)
            return {"layer": [*records].index(value)}
        if is_node(value):
            raise UnsupportedError(f"a layer that has {value} as a setting cannot be saved; pass that to its call")
        if callable(value):  # a function is saved as what it does to a node like the layer's output
            formula = value if isinstance(value, Formula) else Formula.of(value, (output.dtype, output.shape))
            return {"function": formula_records(formula)}
        if isinstance(value, list | tuple) and any(map(callable, value)):
            return [saved(item, output) for item in value]
        return {"value": value}

    for call in calls:
        add(call.layer, call.output)
    return records


def layers_from(records: Iterable[Record]) -> dict[int, Layer]:
    """The layers that `layer_records` gave, by position, and yet to be called."""
    layers: dict[int, Layer] = {}

    def setting(saved: Any) -> Any:
        if isinstance(saved, list):
            return [setting(item) for item in saved]
        if "function" in saved:
            return formula_from(saved["function"])
        return layers[saved["layer"]] if "layer" in saved else saved["value"]

    for position, record in enumerate(records):
        key = record["class"]
        if key not in Layer.kinds:
            mend = "define that class first" if key.startswith("user.") else "that takes a newer tfmini"
            raise FileError(f"it has a layer of the kind {key.removeprefix('user.')!r:.80}; {mend}")
        layer = Layer.kinds[key](**{name: setting(saved) for name, saved in record["settings"].items()})
        layer.name, layer.trainable = record["name"] and str(record["name"]), record["trainable"]
        layers[position] = layer
    return layers
