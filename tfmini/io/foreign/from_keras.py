"""Keras 3: a chain of Dense layers, as a Sequential, a functional model or a subclass."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.io.foreign import activations
from tfmini.io.foreign.source import (
    HALF_PRECISION,
    Run,
    SourceValues,
    in_shape,
    keeping_attributes,
    library_class,
    refusal,
)
from tfmini.io.foreign.stack import DenseStack, Function, Identity

# Outside training, these should leave each observation's values as they are, and in their order.
_WITHOUT_EFFECT = {"Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise", "ActivityRegularization"}
_WITHOUT_EFFECT |= {"Flatten", "Reshape", "Identity"}


@contextmanager
def reading(model: Any) -> Iterator[tuple[DenseStack, Run]]:
    if not isinstance(model, keras.Model):
        raise ArgumentError(f"expected a Keras model, but got {model!r:.60}")
    stack = DenseStack()
    with keeping_attributes(model._flatten_layers()):
        start, steps = _steps(model)
        for step in steps:
            _add_layer(stack, *step)
        yield stack, partial(_run, model, start, [layer for layer, _ in steps])


def _part(layer: Any) -> str:
    return f"the Keras layer {getattr(layer, 'name', '')!r} ({type(layer).__name__})"


def _steps(model: Any) -> tuple[Any, list[tuple[Any, tuple[Any, ...]]]]:
    """The symbolic input, and each layer with the shape of what it takes. A model inside a model is opened."""
    steps: list[tuple[Any, tuple[Any, ...]]] = []
    tensor = _output(model)
    while True:
        layer, use, _ = tensor._keras_history
        if isinstance(layer, keras.layers.InputLayer) or any(tensor is start for start in getattr(model, "inputs", ())):
            return tensor, steps
        sources = layer._inbound_nodes[use].input_tensors
        if len(sources) != 1:
            raise refusal(_part(layer), "it joins several inputs, and a network is one chain of layers")
        tensor = sources[0]
        steps[:0] = _steps(layer)[1] if isinstance(layer, keras.Model) else [(layer, tuple(tensor.shape[1:]))]


def _output(model: Any) -> Any:
    """The symbolic output, from which each layer's call leads back to its input."""
    if not model.built:
        raise ArgumentError(f"{model.name!r} has no weights yet: start it with keras.Input, or call or fit it first")
    if library_class(model, "keras", "call") in ("Sequential", "Functional"):
        outputs = model.outputs
    else:
        shapes = list((model.get_build_config() or {}).values())  # that of the input it was first called with
        mode = {"training": False} if "training" in inspect.signature(model.call).parameters else {}
        try:
            x = keras.Input(shapes[0][1:], dtype=model.compute_dtype, name="probe")
            outputs = keras.tree.flatten(model.call(x, **mode))
        except Exception as error:
            raise refusal(_part(model), f"its call method cannot be followed ({error!s:.200})") from error
    if len(outputs) != 1:
        raise refusal(_part(model), f"it has {len(outputs)} outputs, and a network has one")
    return outputs[0]


def _run(model: Any, start: Any, layers: list[Any], rows: Array) -> SourceValues:
    rows, seen = rows.astype(start.dtype), []

    def recording(call: Any, inputs: Any, **options: Any) -> Any:
        seen.append(_array(inputs))
        return call(inputs, **options)

    # A GPU may multiply with fewer digits. The scope drops all updates, such as those of random seeds.
    device = nullcontext() if keras.backend.backend() == "torch" else keras.device("cpu:0")
    with keeping_attributes(layers), keras.StatelessScope(), device:
        for layer in {layer for layer in layers if library_class(layer, "keras", "call") == "Dense"}:
            vars(layer)["call"] = partial(recording, layer.call)
        x = keras.ops.convert_to_tensor(in_shape(rows, start.shape[1:]))
        inputs = keras.tree.map_structure(lambda _: x, getattr(model, "_inputs_struct", x))  # as a list or a dict
        (outputs,) = keras.tree.flatten(model(inputs, training=False))
    eps = max(HALF_PRECISION.get(getattr(layer, "compute_dtype", ""), 0) for layer in layers)
    return SourceValues(rows, seen, _array(outputs), eps=eps)


def _add_layer(stack: DenseStack, layer: Any, before: tuple[Any, ...]) -> None:
    part, kind = _part(layer), library_class(layer, "keras", "call")

    def for_each_input(values: Any) -> Array:
        return np.broadcast_to(_array(values), (1, *before))

    if kind == "Dense":
        if len(before) != 1:
            raise refusal(part, f"it works on the last axis of observations of the shape {before}; flatten them first")
        if layer.quantization_mode:
            raise refusal(part, "its weights are quantised")
        biases = _array(layer.bias) if layer.use_bias else None
        stack.dense(part, _array(layer.kernel), biases, Identity(id(layer)))
        stack.activate(part, _function(part, layer.activation))
    elif kind in _WITHOUT_EFFECT:
        stack.passes(part)
    elif kind == "Rescaling":
        stack.rescale(part, for_each_input(layer.scale), for_each_input(layer.offset), "unit")
    elif kind == "Normalization" and not layer.invert:
        deviation = np.maximum(np.sqrt(for_each_input(layer.variance)), keras.config.epsilon())
        stack.scale(part, for_each_input(layer.mean), deviation)
    else:
        stack.activate(part, _activation(part, kind, layer))


def _activation(part: str, kind: str | None, layer: Any) -> Function:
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


def _function(part: str, function: Any) -> Function:
    if isinstance(function, keras.layers.Layer):
        return _activation(_part(function), library_class(function, "keras", "call"), function)
    name = getattr(function, "__name__", repr(function)).removesuffix("_v2")  # tf.nn.softmax is softmax_v2
    known = activations.leaky_relu(0.2) if name == "leaky_relu" else activations.named(name)
    if known is None or getattr(function, "__module__", "").partition(".")[0] not in ("keras", "tensorflow"):
        raise refusal(part, f"tfmini does not know its activation {name!r}")
    return known


def _array(values: Any) -> Array:
    array = np.asarray(values) if np.isscalar(values) else keras.ops.convert_to_numpy(values)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
