"""ONNX's operators as steps. Each reader takes its operator's inputs by position, and its attributes by name."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.graph import OPS
from tfmini.io.foreign.readers import activations, steps
from tfmini.io.foreign.readers.steps import activation, elementwise
from tfmini.io.foreign.trace import Step, Tensor
from tfmini.io.onnx_reference import onnx
from tfmini.ops.contraction import einsum

_GATES = {"LSTM": [0, 2, 3, 1], "GRU": None, "RNN": None}  # ONNX's LSTM has input, output, forget, candidate


def attributes(node: Any) -> dict[str, Any]:
    """An ONNX node's attributes, with text decoded."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, onnx.TensorProto):
            return onnx.numpy_helper.to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    return {one.name: plain(onnx.helper.get_attribute_value(one)) for one in node.attribute}


def step_for(node: Any, opset: int, operands: list[Any], outputs: list[Tensor]) -> Step | None:
    """None if tfmini has nothing like this operator."""
    kind, attrs, first = node.op_type, attributes(node), outputs[0]
    if not first.is_data and first.dtype.kind == "i" and len(first.shape) < 2 and kind != "Range":
        return Step("sizes", [], {"value": first.value.tolist()})
    reader = _READERS.get(kind)
    has_own_defaults = kind in ("Softmax", "LogSoftmax", "HardSigmoid")
    if not attrs and not has_own_defaults and (function := activations.named(kind)):
        reader = partial(activation, f=function)
    if reader is None or node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
        return None
    if "Softmax" in kind and opset < 13:
        attrs = {"axis": 1} | attrs
    step = steps.read_with(reader, operands, attrs)
    if step and step.kind and node.domain == "ai.onnx.ml":
        _describe_result(kind, step, operands[0], outputs)
    return step


def _describe_result(operator: str, step: Step, x: Tensor, outputs: list[Tensor]) -> None:
    """ONNX infers no shapes for scikit-learn's operators. Of two classes' scores, a Network has only the second."""
    result = outputs[-1]  # a classifier's scores come after its labels
    result.shape, step.outputs = (x.shape[0], step.settings.get("units", x.shape[1])), [result]
    if operator == "LinearClassifier" and step.settings["units"] == 1:
        result.key = (result.key, "second")
    elif operator in ("Normalizer", "ZipMap") and isinstance(x.key, tuple):
        result.key = x.key


def _listed(tensor: Any, default: Any = None) -> Any:
    """An input that newer opsets have in place of an attribute."""
    return default if tensor is None else tensor.value.tolist()


def _gemm(
    a: Any, b: Any, c: Any = None, *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Step:
    """alpha × A B + beta × C, where either A or B is the data."""
    if a.is_data == b.is_data or (c and c.is_data):
        raise ValueError("it is not a product of the input with weights")
    x, W = (a, b) if a.is_data else (b, a)
    turns_x, turns_W = (transA, transB) if a.is_data else (not transB, not transA)
    step = steps.dense(x, W, c, bool(turns_W))
    units = step.settings["units"]
    step.settings |= {"axis": -2 if turns_x else -1, "transposes": bool(turns_x) == a.is_data}
    step.arrange = lambda W, *c: [
        alpha * (W.T if turns_W else W),
        *(beta * np.broadcast_to(one.ravel(), units) for one in c),
    ]
    return step


def _margins(pads: Any, auto_pad: str, rank: int) -> Any:
    if auto_pad == "SAME_LOWER":
        raise ValueError("it pads more at the start than at the end")
    pads = pads or [0] * 2 * rank
    return "same" if auto_pad == "SAME_UPPER" else [*zip(pads[:rank], pads[rank:], strict=True)]


def _conv(
    is_transposed: bool, x: Any, W: Any, b: Any = None, *, auto_pad: str = "", group: int = 1, **given: Any
) -> Step:
    rank = len(W.shape) - 2
    strides, dilation = (tuple(given.get(name, [1] * rank)) for name in ("strides", "dilations"))
    arguments = x, W, b, strides, _margins(given.get("pads"), auto_pad, rank), dilation, group
    if is_transposed:
        return steps.transposed_convolution(*arguments, tuple(given.get("output_padding", [0] * rank)))
    return steps.convolution(*arguments)


def _pool(
    takes_maximum: bool, x: Any, *, kernel_shape: Any, auto_pad: str = "", ceil_mode: int = 0, **given: Any
) -> Step:
    rank = len(kernel_shape)
    strides, margins = tuple(given.get("strides", [1] * rank)), _margins(given.get("pads"), auto_pad, rank)
    step = steps.pooling(takes_maximum, x, tuple(kernel_shape), strides, margins, bool(ceil_mode))
    step.settings["padding_counts"] = bool(given.get("count_include_pad") and np.any(given.get("pads")))
    return step


def _batch_normalization(x: Any, *weights: Any, epsilon: float = 1e-5, momentum: float = 0.9, **_: Any) -> Step:
    for average in weights[2:]:
        average.weights = average.weights and average.weights._replace(trainable=False)
    gamma, beta, mean, variance = weights
    return steps.batch_normalization(x, gamma, beta, mean, variance, epsilon, momentum)


def _recurrent(
    kind: str, x: Any, W: Any, R: Any, B: Any = None, lengths: Any = None, *states: Any, **given: Any
) -> Step:
    layer, ways, after = kind.replace("RNN", "SimpleRNN"), W.shape[0], bool(given.get("linear_before_reset"))
    function = given.get("activations", ["Tanh"])[0].lower() if kind == "RNN" else "tanh"
    options = {"reset_after": after} if kind == "GRU" else {}
    settings = steps.cell_settings(layer, R.shape[2], bool(B), function, **options)
    settings |= {"depth": 1, "directions": ways, "dropout": 0, "time_axis": 0}

    def arrange(W: Any, R: Any, B: Any = None) -> list[Any]:
        biases = [() if B is None else np.split(B[way], 2) for way in range(ways)]
        form = layer if after else ""  # a GRU that resets first adds its biases up, as the others do
        return [
            one for way in range(ways) for one in steps.cell_weights(form, _GATES[kind], W[way], R[way], *biases[way])
        ]

    is_zero = all(one is None or (not one.is_data and not one.value.any()) for one in states)
    starts = [] if is_zero else [*states, None][: 1 + (kind == "LSTM")]
    step = Step("stacked_rnn", [x, *starts], settings, [one for one in (W, R, B) if one], arrange)
    return step.refused_if(lengths and lengths.is_data, "it takes the lengths of its sequences")


def _gather(x: Any, indices: Any, axis: int = 0) -> Step:
    if x.weights and len(x.shape) == 2 and axis == 0 and indices.shape:
        return steps.embedding(indices, x)
    if not indices.is_data and indices.shape == ():
        return steps.index(x, (*[slice(None)] * (axis % len(x.shape)), _listed(indices)))
    return Step("gather", [x, indices], {"axis": axis})


def _slice(x: Any, *given: Any, starts: Any = None, ends: Any = None, axes: Any = None) -> Step:
    starts, ends, axes, strides = map(_listed, [*given, None, None, None, None][:4], (starts, ends, axes, None))
    key = [slice(None)] * len(x.shape)
    axes, strides = axes or range(len(starts)), strides or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, strides, strict=True):
        key[axis] = slice(start, None if abs(end) >= 2**31 - 1 else end, step)
    return steps.index(x, tuple(key))


def _pad(
    x: Any, given: Any = None, fill: Any = None, *, mode: str = "constant", pads: Any = None, value: float = 0
) -> Step:
    margins = _margins(_listed(given, pads), "", len(x.shape))
    return Step("pad", [x], {"margins": margins, "mode": mode, "value": _listed(fill, value)})


def _resize(x: Any, roi: Any = None, scales: Any = None, sizes: Any = None, *, mode: str = "nearest", **_: Any) -> Step:
    factors = np.divide(_listed(sizes), x.shape).tolist() if sizes else _listed(scales or roi)
    return steps.upsampling(x, dict(enumerate(factors)), mode)


def _reduce(
    op: Any, x: Any, given: Any = None, *, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Step:
    axes = _listed(given, axes) or None
    if axes is None and noop_with_empty_axes:
        return Step("identity", [x])
    return Step("reduce", [x], {"op": op, "axis": axes, "keepdims": bool(keepdims)})


def _clip(x: Any, low: Any = None, high: Any = None, *, min: float = -np.inf, max: float = np.inf) -> Step:
    return activation(x, activations.clipped(_listed(low, min), _listed(high, max)))


def _selu(x: Any, alpha: float = 1.67326319, gamma: float = 1.05070102) -> Step:
    usual = np.allclose([alpha, gamma], [1.67326319, 1.05070102], 1e-6)
    return activation(x, "selu" if usual else lambda z: gamma * activations.elu(alpha)(z))


def _dropout(x: Any, given: Any = None, training: Any = None, *, ratio: float = 0.5, **_: Any) -> Step:
    return Step("identity", [x]).refused_if(_listed(training), "it drops units also outside training")


def _linear(x: Any, coefficients: Any, intercepts: Any = (0.0,), targets: int = 1) -> Step:
    W, b = np.reshape(coefficients, (targets, -1)), np.broadcast_to(intercepts, targets)
    return steps.dense(x, steps.parameter(W.astype(np.float32)), steps.parameter(b.astype(np.float32)), True)


def _linear_classifier(x: Any, *, coefficients: Any, intercepts: Any, post_transform: str = "NONE", **_: Any) -> Step:
    """Two classes are written as two units with opposite weights, of which the second says it all."""
    rows = np.column_stack([np.reshape(coefficients, (len(intercepts), -1)), intercepts])
    rows = rows[1:] if post_transform != "SOFTMAX" and len(rows) == 2 and (rows[0] == -rows[1]).all() else rows
    step = _linear(x, rows[:, :-1], rows[:, -1], len(rows))
    step.settings["activation"] = {"LOGISTIC": "sigmoid", "SOFTMAX": "softmax", "NONE": "linear"}[post_transform]
    return step


def _of_kind(kind: str) -> Callable[..., Step]:
    """For an operator whose result says all that its other inputs do."""
    return lambda x, *_, **__: Step(kind, [x])


_READERS: dict[str, Callable[..., Step]] = {
    # The ops that declare themselves to be one operator. Of two that declare the same, the first counts.
    **{
        op.onnx: partial(elementwise, op)
        for op in reversed(OPS.values())
        if isinstance(op.onnx, str) and op.built_in and op.elementwise
    },
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), _of_kind("reshape")),
    **dict.fromkeys(("Identity", "ZipMap", "Normalizer"), _of_kind("identity")),  # skl2onnx normalises a softmax
    **dict.fromkeys(("Cast", "CastLike"), _of_kind("cast")),
    **{name: partial(_recurrent, name) for name in _GATES},
    **{
        f"Reduce{name}": partial(_reduce, getattr(ops, f"reduce_{name.lower()}"))
        for name in ("Sum", "Mean", "Max", "Min")
    },
    "Gemm": _gemm,
    "MatMul": lambda a, b: Step("matmul", [a, b]),
    "Conv": partial(_conv, False),
    "ConvTranspose": partial(_conv, True),
    "MaxPool": partial(_pool, True),
    "AveragePool": partial(_pool, False),
    "GlobalMaxPool": partial(steps.global_pooling, True),
    "GlobalAveragePool": partial(steps.global_pooling, False),
    "BatchNormalization": _batch_normalization,
    "LayerNormalization": lambda x, gamma, beta=None, axis=-1, epsilon=1e-5, **_: steps.layer_normalization(
        x, gamma, beta, len(x.shape) - axis % len(x.shape), epsilon
    ),
    "Gather": _gather,
    "Dropout": _dropout,
    "Sum": lambda *terms: elementwise(lambda *nodes: reduce(ops.add, nodes), *terms),
    "Mod": lambda a, b, fmod=0: elementwise((lambda a, b: ops.sign(a) * (abs(a) % abs(b))) if fmod else ops.mod, a, b),
    "Clip": _clip,
    "LeakyRelu": lambda x, alpha=0.01: activation(x, activations.leaky_relu(round(alpha, 7))),
    "Elu": lambda x, alpha=1.0: activation(x, activations.elu(alpha)),
    "Selu": _selu,
    "Gelu": lambda x, approximate="none": activation(x, activations.gelu(approximate == "tanh")),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: activation(x, activations.hard_sigmoid(alpha, beta)),
    "Softmax": lambda x, axis=-1: Step("softmax", [x], {"axis": axis, "log": False}),
    "LogSoftmax": lambda x, axis=-1: Step("softmax", [x], {"axis": axis, "log": True}),
    "Transpose": lambda x, perm=None: steps.transpose(x, perm or range(len(x.shape))[::-1]),
    "Concat": lambda *parts, axis: Step("concatenate", [*parts], {"axis": axis}),
    "Split": lambda x, *_, axis=0, **__: Step("split", [x], {"axis": axis}),
    "Slice": _slice,
    "Pad": _pad,
    "Resize": _resize,
    "Expand": _of_kind("expand"),
    "Tile": _of_kind("tile"),
    "ConstantOfShape": lambda _, value=0.0: Step("fill", [], {"value": np.ravel(value).item()}),
    "Range": lambda *ends: Step("range", [], {"ends": [*map(_listed, ends)]}),
    "Einsum": lambda *operands, equation: steps.function(partial(einsum, equation), *operands),
    "Trilu": lambda x, k=None, upper=1: steps.triangle(x, _listed(k, 0), upper),
    "Scaler": lambda x, offset=(0.0,), scale=(1.0,): Step(
        "scale", [x], {"offset": np.array(offset), "spread": 1 / np.array(scale)}
    ),
    "LinearClassifier": _linear_classifier,
    "LinearRegressor": _linear,
}
