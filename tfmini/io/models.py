"""The part of a file that says what a network computes: its layers, how they connect, their weights, and encodings."""

from typing import Any

import numpy as np

from tfmini.errors import Error, FileError, UnsupportedError
from tfmini.formula import structure
from tfmini.graph import Graph, Node, building_apart
from tfmini.graph.dtypes import float64
from tfmini.graph.shapes import show
from tfmini.io.layers import layer_records, layers_from
from tfmini.io.nodes import all_nodes, from_records, to_records
from tfmini.layers.call import Call, map_nodes
from tfmini.layers.model import Model
from tfmini.ops import placeholder
from tfmini.train.data.tables import width_of
from tfmini.train.predictor import InputEncoding, OutputEncoding, Predictor
from tfmini.train.scalers import Scaler

_PLAIN_LABELS = (str, bytes, bool, int, float, tuple)


def predictor_content(predictor: Predictor) -> dict[str, Any]:
    """What a file says of this network."""
    model = predictor.model
    inputs, outputs, calls = model.outline()
    nodes = all_nodes([*inputs, *(node for call in calls for node in (*call.inputs, *call.outputs)), *outputs])
    position = {node: at for at, node in enumerate(nodes)}
    layers = layer_records(calls)
    place = {layer: at for at, layer in enumerate(layers)}

    def call_record(call: Call) -> dict[str, Any]:
        args, kwargs = map_nodes(lambda node: {"node": position[node]}, (list(call.args), call.kwargs))
        ends = [position[node] for node in call.outputs]
        return {"layer": place[call.layer], "scope": list(call.scope), "args": args, "kwargs": kwargs, "outputs": ends}

    content = {
        "layers": list(layers.values()),
        "nodes": to_records(nodes),
        "calls": [call_record(call) for call in calls],
        "inputs": [_end_record(position[n], one) for n, one in zip(inputs, predictor.input_encodings, strict=True)],
        "outputs": [_end_record(position[n], one) for n, one in zip(outputs, predictor.output_encodings, strict=True)],
        "parameters": [
            {"name": one.name, "value": one.value, "frozen": one.frozen, "fitted": one.fitted}
            for one in model.parameters
        ],
    }
    if any(layer.key.startswith("user.") for layer in layers):
        _check_reopens(content, model)
    return content


def check_classes_fit_in_a_file(predictor: Predictor) -> None:
    for encoding in predictor.output_encodings:
        label = None if encoding.classes is None else encoding.classes[0]
        if label is not None and not isinstance(label, np.generic) and type(label) not in _PLAIN_LABELS:
            raise UnsupportedError(
                f"a file holds only numbers and text, and this network has classes such as {label!r:.60}; "
                "write net.classes = net.classes.astype(str) first"
            )


def _check_reopens(content: dict[str, Any], model: Model) -> None:
    """A user's layer is saved as the arguments of its __init__. If those are not all there is to it, say so now."""
    try:
        is_same = _what_it_builds(predictor_from(content).model) == _what_it_builds(model)
    except (Error, TypeError):  # a class that was declared again may take other arguments
        is_same = False
    if not is_same:
        raise UnsupportedError(
            "this network would not open as it is: a layer of your own must follow from the arguments of its __init__ "
            "alone, and get any layer that it shares with others as one of them. If its class has been declared "
            "again since, make the network again"
        )


def _what_it_builds(model: Model) -> list[Any]:
    """Its graph in prediction, and in training."""
    with building_apart(Graph()):
        trained = model.apply([placeholder(node.dtype, node.shape) for node in model.inputs], training=True)
    return [structure(model.outputs), structure(trained)]


def predictor_from(content: dict[str, Any], seed: int | None = None, tier: str = "auto") -> Predictor:
    """The network that a file tells of, if all its parts fit together."""
    nodes = dict(enumerate(from_records(content["nodes"], graph := Graph())))
    layers = layers_from(content["layers"])

    def with_nodes(value: Any) -> Any:
        if isinstance(value, dict):
            return nodes[value["node"]] if [*value] == ["node"] else {k: with_nodes(v) for k, v in value.items()}
        return type(value)(map(with_nodes, value)) if isinstance(value, list | tuple) else value

    for record in content["calls"]:
        args, kwargs = with_nodes((tuple(record["args"]), record["kwargs"]))
        layer, outputs = layers[record["layer"]], tuple(nodes[at] for at in record["outputs"])
        call = Call(layer.kind, layer, tuple(map(str, record["scope"])), args, kwargs, outputs, {})
        graph.layer_calls |= dict.fromkeys(outputs, call)
    ends = [[nodes[record["node"]] for record in content[side]] for side in ("inputs", "outputs")]
    model = Model(ends[0], ends[1], seed, tier, [record["value"] for record in content["parameters"]])
    for parameter, record in zip(model.parameters, content["parameters"], strict=True):
        if parameter.name != record["name"]:
            raise FileError(f"it has the parameter {record['name']!r:.60} in place of {parameter.name!r}")
        parameter.frozen, parameter.fitted = bool(record["frozen"]), bool(record["fitted"])
    return Predictor(
        model,
        [_input_encoding(*pair) for pair in zip(content["inputs"], model.inputs, strict=True)],
        [_output_encoding(*pair) for pair in zip(content["outputs"], model.outputs, strict=True)],
    )


def _end_record(position: int, encoding: InputEncoding | OutputEncoding) -> dict[str, Any]:
    return {"node": position, **encoding._asdict(), "scaler": encoding.scaler and _scaler_record(encoding.scaler)}


def _scaler_record(scaler: Scaler) -> dict[str, Any]:
    record = {key: getattr(scaler, key) for key in ("kind", "offset", "spread", "feature_names")}
    return record if scaler.padding is None else record | {"padding": scaler.padding}


def _input_encoding(record: dict[str, Any], node: Node) -> InputEncoding:
    width = width_of(node.shape or ())
    return InputEncoding(_scaler(record["scaler"], width), _names(record["feature_names"], width))


def _output_encoding(record: dict[str, Any], node: Node) -> OutputEncoding:
    width, classes = width_of(node.shape or ()), record["classes"]
    classes = None if classes is None else _of_shape(classes, (max(width, 2),), "the classes")
    return OutputEncoding(classes, bool(record["multilabel"]), _scaler(record["scaler"], width))


def _scaler(record: dict[str, Any] | None, width: int) -> Scaler | None:
    if record is None:
        return None
    scaler = Scaler(record["kind"])
    scaler.offset, scaler.spread = (
        _of_shape(record[key], (width,), f"the scaler's {key}s").astype(float64) for key in ("offset", "spread")
    )
    scaler.feature_names = _names(record["feature_names"], width)
    scaler.padding = float(record["padding"]) if "padding" in record else None
    return scaler


def _of_shape(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    if np.shape(values) != shape:
        raise FileError(f"{what} have the shape {show(np.shape(values))}, where {show(shape)} is needed")
    return np.asarray(values)


def _names(names: Any, count: int) -> list[str] | None:
    return None if names is None else list(map(str, _of_shape(np.array(names, object), (count,), "the feature names")))
