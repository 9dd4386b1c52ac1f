"""Keras's layers and ops as steps. tfmini's layers have Keras's settings and weights, so most go across as they are."""

import inspect
from functools import partial, reduce
from typing import Any

import numpy as np

from tfmini import layers as L
from tfmini import ops
from tfmini.graph import Node
from tfmini.io.foreign.readers import activations, steps
from tfmini.io.foreign.readers.activations import Function
from tfmini.io.foreign.readers.keras_files import keras
from tfmini.io.foreign.readers.steps import elementwise
from tfmini.io.foreign.source import library_class
from tfmini.io.foreign.trace import SLIDING, Step, Tensor
from tfmini.layers.normalization import unit_length
from tfmini.ops.contraction import einsum

_RECURRENT = ("SimpleRNN", "GRU", "LSTM")
_OF_RECURRENT = ("dropout", "recurrent_dropout", "return_sequences", "return_state", "go_backwards")
_ONLY_IN_TRAINING = ("GaussianNoise", "GaussianDropout", "ActivityRegularization", "Identity", "Copy")
_SAME_NAMES = "Add Subtract Multiply Divide Maximum Minimum Negative Abs Sqrt Rsqrt Square Log Sin Cos Erf Where Equal"
_ELEMENTWISE = {name: getattr(ops, name.lower()) for name in _SAME_NAMES.split()}
_ELEMENTWISE |= {"TrueDivide": ops.divide, "Power": ops.pow, "Absolute": ops.abs, "NotEqual": ops.not_equal}
_ELEMENTWISE |= {"Less": ops.less, "LessEqual": ops.less_equal, "Greater": ops.greater}
_ELEMENTWISE |= {"GreaterEqual": ops.greater_equal, "LogicalAnd": ops.logical_and, "LogicalNot": ops.logical_not}
_REDUCTIONS = {"Sum": ops.reduce_sum, "Mean": ops.reduce_mean, "Max": ops.reduce_max, "Amax": ops.reduce_max}
_REDUCTIONS |= {"Min": ops.reduce_min, "Any": ops.reduce_any, "All": ops.reduce_all}


def step_for(kind: str, operation: Any, arguments: Any, weights: list[Tensor]) -> Step | None:
    """None if tfmini has nothing like this."""
    args, kwargs = arguments
    try:
        if not isinstance(operation, keras.Layer):
            return _op(kind, operation, *args, *kwargs.values())
        _, *given = inspect.signature(type(operation).call).bind(None, *args, **kwargs).arguments.items()
        step = _layer(kind, operation, dict(given), given[0][1])
    except (ValueError, TypeError) as error:
        return Step.unknown(arguments, str(error), weights)
    if step is None:
        return None
    step.weights = weights
    if kind == "Dense" and operation.lora_enabled:  # its `kernel` has the low-rank update in it
        merged = [operation.kernel, operation.bias] if operation.use_bias else [operation.kernel]
        step.arrange = lambda *_: [*map(keras.ops.convert_to_numpy, merged)]
    if operation.quantization_mode:
        step.problem = "its weights are quantised"
    elif kwargs.get("training") and step.kind in ("dropout", "batch_normalization"):
        step.problem = "it works as in training also outside it"
    return step


def _layer(kind: str, layer: Any, call: dict[str, Any], x: Any) -> Step | None:
    """`call` has the arguments of the layer's call by name, and x is the first of them."""
    own: Any = getattr(L, kind, None)
    is_first = getattr(layer, "data_format", None) == "channels_first"
    if own in SLIDING.values():
        return Step(own.kind, [x], _settings(own, layer), channels_first=is_first)
    if kind in _RECURRENT or kind == "Bidirectional":
        return _recurrent(own.kind, layer, call, x)
    if kind in _ONLY_IN_TRAINING or (kind.startswith("Random") and kind != "RandomCrop"):
        return Step("identity", [x])
    match kind:
        case "Dense" | "Embedding" | "BatchNormalization" | "LayerNormalization":
            return Step(own.kind, [x], _settings(own, layer))
        case "Masking":
            return Step("masking", [x], {"mask_value": float(layer.mask_value)})
        case "DepthwiseConv2D":
            return _depthwise(layer, x, is_first)
        case "MultiHeadAttention":
            return _multi_head_attention(layer, call)
        case "Dropout" | "SpatialDropout1D" | "SpatialDropout2D" | "AlphaDropout":
            return Step("dropout" if 0 < layer.rate < 1 else "identity", [x], {"rate": layer.rate})
        case "Flatten" if is_first and len(x.shape) > 2:
            raise ValueError("it moves the channels before it flattens")
        case "Flatten" | "Reshape":
            return Step("reshape", [x])
        case "Permute":
            return steps.transpose(x, [0, *layer.dims])
        case "RepeatVector":
            return Step("repeat", [x])
        case "Concatenate":
            return Step("concatenate", [*x], {"axis": layer.axis})
        case "Add" | "Subtract" | "Multiply" | "Maximum" | "Minimum":
            op = _ELEMENTWISE[kind]
            return elementwise(op if len(x) == 2 else lambda *parts: reduce(op, parts), *x)
        case "Average":
            return elementwise(lambda *parts: ops.add_n(parts) / len(parts), *x)
        case "Dot" if all(len(one.shape) == 2 for one in x):
            return steps.function(partial(_dot, layer.normalize), *x)
        case "Cropping1D" | "Cropping2D":
            inner = [slice(before, -after or None) for before, after in np.reshape(layer.cropping, (-1, 2)).tolist()]
            return steps.index(x, (*[slice(None)] * (2 if is_first else 1), *inner))
        case "ZeroPadding1D" | "ZeroPadding2D":
            margins = np.reshape(layer.padding, (-1, 2)).tolist()
            return Step("pad", [x], {"margins": margins if is_first else [*margins, (0, 0)]})
        case "UpSampling1D" | "UpSampling2D":
            factors = dict(enumerate(np.ravel(layer.size).tolist(), 1 + is_first))
            return steps.upsampling(x, factors, getattr(layer, "interpolation", "nearest"))
        case "Rescaling":
            spread = 1 / np.asarray(layer.scale, float)
            return Step("scale", [x], {"offset": -np.asarray(layer.offset) * spread, "spread": spread, "scale": "unit"})
        case "Normalization" if not layer.invert:
            mean, variance = (keras.ops.convert_to_numpy(one) for one in (layer.mean, layer.variance))
            spread = np.maximum(np.sqrt(variance), keras.config.epsilon())
            return Step("scale", [x], {"offset": mean, "spread": spread, "scale": "standard"})
    return _activation(kind, layer, x)


def _dot(normalizes: bool, a: Node, b: Node) -> Node:
    """Of each row of a with that of b."""
    if normalizes:
        a, b = (unit_length(one, 1, keras.config.epsilon() ** 2) for one in (a, b))
    return ops.reduce_sum(a * b, 1, keepdims=True)


def _depthwise(layer: Any, x: Tensor, channels_first: bool) -> Step:
    """A convolution with a group for each channel."""
    groups = x.shape[1 if channels_first else -1]
    settings = {key: getattr(layer, key) for key in ("kernel_size", "strides", "padding", "dilation_rate", "use_bias")}
    settings |= {
        "groups": groups,
        "filters": groups * layer.depth_multiplier,
        "activation": _function(layer.activation),
    }
    return Step("conv2d", [x], settings, [], lambda W, *b: [W.reshape(*W.shape[:2], 1, -1), *b], channels_first)


def _recurrent(kind: str, layer: Any, call: dict[str, Any], x: Tensor) -> Step:
    if kind == "bidirectional":
        settings = {"halves": [_cell(layer.forward_layer), _cell(layer.backward_layer)], "merge_mode": layer.merge_mode}
    else:
        settings = _cell(layer)
    return Step(kind, [x, call.get("mask"), *keras.tree.flatten(call.get("initial_state") or [])], settings)


def _multi_head_attention(layer: Any, call: dict[str, Any]) -> Step:
    config, (width,) = layer.get_config(), np.ravel(layer._output_shape or [None]).tolist()
    settings = {key: config[key] for key in ("num_heads", "key_dim", "value_dim", "dropout", "use_bias")}
    settings |= {"output_shape": width, "call": {"use_causal_mask": bool(call.get("use_causal_mask"))}}
    inputs = [call["query"], call["value"], call.get("key") or call["value"], call.get("attention_mask"), None]
    return Step("multi_head_attention", inputs, settings)


def _op(kind: str, op: Any, x: Any = None, *others: Any) -> Step | None:
    if kind in _ELEMENTWISE:
        return elementwise(_ELEMENTWISE[kind], x, *others)
    if kind in _REDUCTIONS:
        return Step("reduce", [x], {"op": _REDUCTIONS[kind], "axis": op.axis, "keepdims": op.keepdims})
    match kind:
        case "Matmul" | "Dot":
            return Step("matmul", [x, *others])
        case "Reshape" | "ExpandDims" | "Squeeze":
            return Step("reshape", [x])
        case "Cast" | "ConvertToTensor":
            return Step("cast", [x])
        case "StopGradient":
            return Step("detach", [x])
        case "BroadcastTo" | "Tile":
            return Step("tile", [x])
        case "Transpose":
            return steps.transpose(x, op.axes or range(len(x.shape))[::-1])
        case "GetItem":
            return steps.index(x, others[0])
        case "Concatenate" | "Stack":
            return Step(kind.lower(), [*x], {"axis": op.axis})
        case "Split" | "Unstack":
            return Step("split", [x], {"axis": op.axis})
        case "Cumsum" if op.axis is not None:
            return steps.function(partial(ops.cumsum, axis=op.axis), x)
        case "Einsum":
            return steps.function(partial(einsum, op.subscripts), x, *others)
        case "Clip":
            return elementwise(ops.clip_by_value, x, op.x_min, op.x_max)
    return _activation(kind, op, x)


def _settings(kind: Any, layer: Any) -> dict[str, Any]:
    """Those that tfmini's layer of this kind has too."""
    names = [name for name in inspect.signature(kind.__init__).parameters if hasattr(layer, name)]
    settings = {name: getattr(layer, name) for name in names if not name.endswith(("initializer", "format"))}
    return {name: _function(value) if name.endswith("activation") else value for name, value in settings.items()}


def _cell(layer: Any) -> dict[str, Any]:
    if (kind := library_class(layer, "keras", "call")) not in _RECURRENT:
        raise ValueError(f"tfmini has no {type(layer).__name__}")
    if layer.stateful:
        raise ValueError("it is stateful")
    common = {name: getattr(layer, name) for name in _OF_RECURRENT}
    return {"layer": kind, **_settings(getattr(L, kind), layer), **common}


def _activation(kind: str, layer: Any, x: Tensor) -> Step | None:
    """A layer such as ReLU, or an op from keras.ops."""
    if kind in ("Softmax", "LogSoftmax"):
        return Step("softmax", [x], {"axis": int(np.ravel(layer.axis).item()), "log": kind == "LogSoftmax"})
    if (function := _function_of(kind, layer)) in ("softmax", ops.log_softmax):
        return Step("softmax", [x], {"axis": -1, "log": function != "softmax"})
    return steps.activation(x, function) if function else None


def _function_of(kind: str | None, layer: Any) -> Function | None:
    match kind:
        case "Activation":
            return _function(layer.activation)
        case "LeakyReLU" | "LeakyRelu":
            return activations.leaky_relu(layer.negative_slope)
        case "ELU" | "Elu":
            return activations.elu(layer.alpha)
        case "Gelu":
            return activations.gelu(layer.approximate)
        case "ReLU" if layer.threshold:
            raise ValueError("it has a threshold")
        case "ReLU" if layer.max_value is not None:
            slope, top = float(layer.negative_slope), float(layer.max_value)
            if slope:
                return lambda z: ops.minimum(ops.leaky_relu(z, alpha=slope), top)
            return activations.clipped(0, top)
        case "ReLU":
            return activations.leaky_relu(layer.negative_slope)
    return activations.named(kind or "")


def _function(function: Any) -> Function:
    """A layer's `activation`."""
    if isinstance(function, keras.Layer):
        known, name = _function_of(library_class(function, "keras", "call"), function), type(function).__name__
    else:
        name = getattr(function, "__name__", repr(function)).removesuffix("_v2")  # tf.nn.softmax is softmax_v2
        known = activations.leaky_relu(0.2) if name == "leaky_relu" else activations.named(name)
        known = known if getattr(function, "__module__", "").partition(".")[0] in ("keras", "tensorflow") else None
    if known is None:
        raise ValueError(f"tfmini does not know its activation {name!r}")
    return known
