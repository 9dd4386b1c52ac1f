"""A .keras file keeps a lambda as bytecode, which tfmini never runs. A stand-in lets the rest of the model be drawn."""

from collections.abc import Iterator
from typing import Any

from tfmini.errors import FileError, MissingExtraError

try:
    import keras
except ImportError as error:
    raise MissingExtraError(
        f"A .keras file needs Keras 3, which cannot be imported ({error}). Run: pip install keras"
    ) from error

Record = dict[str, Any]
ADVICE = "load it in Python with keras.saving.load_model, and give tfmini the model"


class Lambda(keras.Layer):
    """Stands for a Lambda layer. It computes nothing, and only declares the shapes of that one's results."""

    def __init__(self, name: str, results: list[Record]) -> None:
        super().__init__(name=name)
        self.specs = [(tuple(one["shape"]), one.get("dtype")) for one in results]
        self.hides_shape = not results  # it ends the model, so no later layer tells what it gives

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        raise ValueError("it is Python code")

    def compute_output_spec(self, inputs: Any, *_: Any, **__: Any) -> Any:
        x = keras.tree.flatten(inputs)[0]
        specs = self.specs or [(x.shape, x.dtype)]
        results = [keras.KerasTensor((x.shape[0], *shape[1:]), dtype or x.dtype) for shape, dtype in specs]
        return results[0] if len(results) == 1 else results


def unread_lambda(z: Any) -> Any:
    """Stands for an activation, which keeps the shape."""
    return z


STAND_INS = {"tfmini>Lambda": Lambda, "unread_lambda": unread_lambda}


def replace_lambdas(model: Record) -> bool:
    """Put stand-ins into a model's configuration, and say whether it needed any."""
    records, found = [*_records_in(model)], False
    for holder in (one for one in records if one.get("class_name") in ("Sequential", "Functional")):
        for layer in (one for one in holder["config"]["layers"] if one["class_name"] == "Lambda" and _has_code(one)):
            config = {"name": layer["config"]["name"], "results": _results(layer, holder, holder is model)}
            layer.pop("build_config", None)
            layer.update(module=__name__, registered_name="tfmini>Lambda", config=config)
            found = True
    for record in (one for one in records if isinstance(one.get("activation"), dict) and _has_code(one["activation"])):
        record["activation"] = {"module": "builtins", "class_name": "function", "config": "unread_lambda"}
        found = True
    return found


def _records_in(value: Any) -> Iterator[Record]:
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            yield item
        waiting += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()


def _has_code(value: Record) -> bool:
    """Whether it holds a lambda, or names a function of the user's that this program has not registered."""

    def is_code(record: Record) -> bool:
        if record.get("class_name") != "function":
            return record.get("class_name") == "__lambda__"
        module, name = str(record.get("module")), record["config"]
        is_keras = module.partition(".")[0] == "keras" or (module == "builtins" and hasattr(keras.activations, name))
        return not is_keras and not keras.saving.get_registered_object(name)

    return any(map(is_code, _records_in(value)))


def _results(layer: Record, holder: Record, is_outermost: bool) -> list[Record]:
    """The shape of each of a layer's results, as the layers after it have noted it; none if it ends the whole model."""
    layers, name = holder["config"]["layers"], layer["config"]["name"]
    if holder["class_name"] == "Sequential":
        later = layers[layers.index(layer) + 1 :]
        shape = (later[0].get("build_config") or {}).get("input_shape") if later else None
        results, is_used = [{"shape": shape}] if shape else [], bool(later)
    else:
        uses = [one for one in _records_in(layers) if one.get("keras_history", [None])[0] == name]
        by_place = {one["keras_history"][2]: one for one in uses}
        is_whole = sorted(by_place) == [*range(len(by_place))] and len(layer["inbound_nodes"]) == 1
        results, is_used = [by_place[at] for at in sorted(by_place)] if is_whole else [], bool(uses)
    if not results and (is_used or not is_outermost):
        raise FileError(f"it holds code (lambda), and does not say what shape its layer {name!r:.60} gives; {ADVICE}")
    return results
