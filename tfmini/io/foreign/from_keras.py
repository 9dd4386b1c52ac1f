"""Keras 3: a chain of Dense layers, as a Sequential, a functional model or a subclass."""

from typing import Any

import keras
import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.io.blueprint import Activation, Assembly, Blueprint, refusal
from tfmini.io.foreign import activations, library_class

_ONLY_IN_TRAINING = {"Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise", "ActivityRegularization"}


def read(model: Any) -> Blueprint:
    assembly = Assembly()
    _add_model(assembly, model)
    return assembly.finish(_part(model))


def _part(layer: Any) -> str:
    return f"the Keras layer {getattr(layer, 'name', '')!r} ({type(layer).__name__})"


def _add_model(assembly: Assembly, model: Any) -> None:
    steps, tensor = [], _output(model)
    while True:
        layer, use, _ = tensor._keras_history
        if isinstance(layer, keras.layers.InputLayer) or any(tensor is start for start in getattr(model, "inputs", ())):
            break
        sources = layer._inbound_nodes[use].input_tensors
        if len(sources) != 1:
            raise refusal(_part(layer), "it joins several inputs, and a network is one chain of layers")
        steps.append((layer, tuple(sources[0].shape[1:]), tuple(tensor.shape[1:])))
        tensor = sources[0]
    for step in reversed(steps):
        _add_layer(assembly, *step)


def _output(model: Any) -> Any:
    """The symbolic output, from which each layer's call leads back to its input."""
    if not isinstance(model, keras.Model):
        raise ArgumentError(f"expected a Keras model, but got {model!r:.60}")
    if not model.built:
        raise ArgumentError(f"{model.name!r} has no weights yet: start it with keras.Input, or call or fit it first")
    if library_class(model, "keras", "call") in ("Sequential", "Functional"):
        outputs = model.outputs
    else:
        shapes = list((model.get_build_config() or {}).values())  # that of the input it was first called with
        try:
            outputs = keras.tree.flatten(model.call(keras.Input(shapes[0][1:])))
        except Exception as error:
            raise refusal(_part(model), f"its call method cannot be followed ({error!s:.200})") from error
    if len(outputs) != 1:
        raise refusal(_part(model), f"it has {len(outputs)} outputs, and a network has one")
    return outputs[0]


def _add_layer(assembly: Assembly, layer: Any, before: tuple[Any, ...], after: tuple[Any, ...]) -> None:
    part, kind = _part(layer), library_class(layer, "keras", "call")

    def for_each_input(values: Any) -> np.ndarray:
        return np.broadcast_to(_array(values), (1, *before))

    if isinstance(layer, keras.Model):
        _add_model(assembly, layer)
    elif kind == "Dense":
        if len(before) != 1:
            raise refusal(part, f"it works on the last axis of observations of the shape {before}; flatten them first")
        if layer.quantization_mode:
            raise refusal(part, "its weights are quantised")
        assembly.dense(part, _array(layer.kernel), _array(layer.bias) if layer.use_bias else None)
        assembly.activate(part, _function(part, layer.activation))
    elif kind in ("Flatten", "Reshape") and len(after) == 1:
        if len(before) > 1 and getattr(layer, "data_format", None) == "channels_first":
            raise refusal(part, "it moves the channels to the end")
    elif kind == "Rescaling":
        assembly.rescale(part, for_each_input(layer.scale), for_each_input(layer.offset), "unit")
    elif kind == "Normalization" and not layer.invert:
        deviation = np.maximum(np.sqrt(for_each_input(layer.variance)), keras.config.epsilon())
        assembly.scale(part, for_each_input(layer.mean), deviation)
    elif kind not in _ONLY_IN_TRAINING:
        assembly.activate(part, _activation(part, kind, layer))


def _activation(part: str, kind: str | None, layer: Any) -> Activation:
    """That of a layer such as ReLU, or of an operation from keras.ops."""
    match kind:
        case "Activation":
            return _function(part, layer.activation)
        case "LeakyReLU" | "LeakyRelu":
            return activations.leaky_relu(layer.negative_slope)
        case "ELU" | "Elu":
            return activations.elu(layer.alpha)
        case "Gelu":
            return activations.gelu(layer.approximate)
        case "Softmax" | "LogSoftmax" if layer.axis not in (1, -1):
            raise refusal(part, "it does not normalise across the units")
        case "ReLU" if layer.threshold:
            raise refusal(part, "it has a threshold")
        case "ReLU" if layer.max_value is not None:
            slope, top = float(layer.negative_slope), float(layer.max_value)
            return lambda z: ops.minimum(ops.leaky_relu(z, alpha=slope), top)
        case "ReLU":
            return activations.leaky_relu(layer.negative_slope)
    if (function := activations.named(kind or "")) is None:
        raise refusal(part)
    return function


def _function(part: str, function: Any) -> Activation:
    if isinstance(function, keras.layers.Layer):
        return _activation(_part(function), library_class(function, "keras", "call"), function)
    name = getattr(function, "__name__", repr(function))
    known = activations.leaky_relu(0.2) if name == "leaky_relu" else activations.named(name)
    if known is None or getattr(function, "__module__", "").partition(".")[0] not in ("keras", "tensorflow"):
        raise refusal(part, f"tfmini does not know its activation {name!r}")
    return known


def _array(values: Any) -> np.ndarray:
    return np.asarray(values) if np.isscalar(values) else keras.ops.convert_to_numpy(values)
