"""A layer's class and settings as plain values, and back."""

from inspect import signature
from typing import Any

from tfmini.errors import FileError, UnsupportedError
from tfmini.formula import Formula
from tfmini.graph import Node, is_node
from tfmini.io.nodes import formula_from, formula_records
from tfmini.layers import Layer, variable  # noqa: F401 (a file may name that kind)


def layer_record(layer: Layer, output: Node) -> dict[str, Any]:
    """What makes an equal layer. A function among its settings is saved as what it does to a node like `output`."""

    def saved(name: str, value: Any) -> Any:
        if isinstance(value, Layer):
            return {"layer": layer_record(value, output)}
        if is_node(value):
            raise UnsupportedError(f"{layer} cannot be saved: its setting {name!r} is a node; pass that to its call")
        if callable(value):
            formula = value if isinstance(value, Formula) else Formula.of(value, (output.dtype, output.shape))
            return {"function": formula_records(formula)}
        if isinstance(value, list) or (isinstance(value, tuple) and any(map(callable, value))):
            return [saved(name, item) for item in value]
        return {"value": value}

    if any(one.kind is one.VAR_POSITIONAL for one in signature(type(layer).__init__).parameters.values()):
        raise UnsupportedError(f"{layer} cannot be saved: each argument of its __init__ must have a name")
    # An initialiser has done its work, so only one that has a name is worth keeping.
    settings = {
        name: saved(name, "zeros" if name.endswith("initializer") and not isinstance(value, str) else value)
        for name, value in layer.settings.items()
    }
    return {"class": layer.key, "name": layer.name, "trainable": layer.trainable, "settings": settings}


def layer_from(record: dict[str, Any]) -> Layer:
    """The layer that `layer_record` gave, yet to be called."""

    def setting(saved: Any) -> Any:
        if isinstance(saved, list):
            return [setting(item) for item in saved]
        if "function" in saved:
            return formula_from(saved["function"])
        return layer_from(saved["layer"]) if "layer" in saved else saved["value"]

    key = record["class"]
    if key not in Layer.kinds:
        mend = "define that class first" if key.startswith("user.") else "that takes a newer tfmini"
        raise FileError(f"it has a layer of the kind {key.removeprefix('user.')!r:.80}; {mend}")
    layer = Layer.kinds[key](**{name: setting(saved) for name, saved in record["settings"].items()})
    layer.name, layer.trainable = record["name"] and str(record["name"]), record["trainable"]
    return layer
