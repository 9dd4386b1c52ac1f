"""The part of an ONNX graph that can be a dense network, rebuilt from tfmini's ops so that its layers can be found."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import Error, UnsupportedError
from tfmini.graph import OPS, Node
from tfmini.graph.dtypes import float32
from tfmini.graph.shapes import is_known
from tfmini.io.foreign import activations
from tfmini.io.foreign.source import refusal
from tfmini.io.onnx_reference import node_value, onnx
from tfmini.ops.activations import ACTIVATIONS

Item = Any  # a node where it depends on the input, and else an array
SIZES = object()  # stands for whatever is worked out from a shape in each run


def attributes(node: Any) -> dict[str, Any]:
    """An ONNX node's attributes, with text decoded."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, onnx.TensorProto):
            return onnx.numpy_helper.to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    return {one.name: plain(onnx.helper.get_attribute_value(one)) for one in node.attribute}


def part_of(node: Any) -> str:
    """How errors call an ONNX node."""
    return f"the ONNX node {node.name or node.output[0]!r} ({node.op_type})"


def nodes_for(graph: Any, outputs: list[str]) -> tuple[list[Any], set[str]]:
    """The nodes that lead to these outputs, in order, and the names of the values that they need."""
    needed, nodes = set(outputs), []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    return nodes[::-1], needed


def rebuilt(model: Any, output: str) -> dict[str, Item]:
    """The value named `output` and those that it needs, by name. The nodes go in the default graph."""
    graph = model.graph
    nodes, needed = nodes_for(graph, [output])
    values: dict[str, Item] = {one.name: _wide(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
    inputs = [one for one in graph.input if one.name in needed and one.name not in values]
    if len(inputs) != 1:
        raise refusal("this ONNX model", f"its output depends on {len(inputs)} inputs, and a network has one")
    kind = inputs[0].type.tensor_type
    shape = [dim.dim_value or None for dim in kind.shape.dim] if kind.HasField("shape") else None
    values[inputs[0].name] = ops.placeholder(_dtype(kind.elem_type), shape, inputs[0].name)
    for node in nodes:
        result = _converted(model, node, [values[name] if name else None for name in node.input])
        name = node.output[-1 if node.op_type == "LinearClassifier" else 0]  # its scores come after its labels
        if needed.intersection(node.output) != {name}:
            raise refusal(part_of(node), "tfmini has no use for all of its outputs")
        values[name] = result
        if isinstance(result, Node) and result.inputs:
            result.name = node.name or name
    return values


def _converted(model: Any, node: Any, inputs: list[Item]) -> Item:
    kind, attrs = node.op_type, attributes(node)
    if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
        raise refusal(part_of(node))
    on_data, on_sizes = any(isinstance(value, Node) for value in inputs), any(value is SIZES for value in inputs)
    if kind == "Expand" and not on_data and np.ndim(inputs[0]) == 0:
        return inputs[0]  # a single number broadcasts by itself
    if kind == "Shape" or (on_sizes and not on_data):
        return SIZES
    if on_sizes and kind != "Reshape":
        raise refusal(part_of(node), "it computes with the number of observations")
    if not on_data and (kind in _ON_CONSTANTS or kind in _ON_DATA):
        return _wide(node_value(model, node, inputs))
    convert = _ON_DATA.get(kind) if on_data else None
    if convert is None and on_data and not attrs and (function := activations.named(kind)):
        convert = ACTIVATIONS[function] if isinstance(function, str) else function
    if convert is None:
        raise refusal(part_of(node))
    try:
        return convert(*inputs, **attrs)
    except (Error, TypeError, ValueError) as error:
        raise refusal(part_of(node), str(error).partition("\n")[0]) from error


def _gemm(
    a: Item, b: Item, c: Item = None, *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Node:
    """alpha × A B + beta × C"""
    if alpha != 1:
        a, b = (alpha * a, b) if isinstance(a, np.ndarray) else (a, alpha * b)
    product = ops.matmul(a, b, transpose_a=bool(transA), transpose_b=bool(transB))
    return product if c is None else product + (c if beta == 1 else beta * c)


def _matmul(a: Item, b: Item) -> Node:
    if isinstance(a, Node) and len(a.shape or ()) == 1:
        a = ops.expand_dims(a, 0)
    return ops.matmul(a, b[:, None] if isinstance(b, np.ndarray) and b.ndim == 1 else b)


def _flattened(x: Node, axis: int = 1) -> Node:
    if x.shape is None or (len(x.shape) == 2 and axis in (1, -1)):
        return x
    if axis != 1 or not is_known(x.shape[1:]):
        raise UnsupportedError("it does not make one row of each observation")
    return ops.reshape(x, [-1, math.prod(x.shape[1:])])


def _reshape(x: Node, shape: Item, allowzero: int = 0) -> Node:
    if shape is SIZES or (len(shape) == 2 and shape[0] == 0 and not allowzero):
        return _flattened(x)
    return ops.reshape(x, shape.tolist())


def _clip(x: Node, low: Item = None, high: Item = None, *, min: float = -np.inf, max: float = np.inf) -> Node:
    return activations.clipped(min if low is None else low.item(), max if high is None else high.item())(x)


def _selu(x: Node, alpha: float = 1.67326319, gamma: float = 1.05070102) -> Node:
    usual = np.allclose([alpha, gamma], [1.67326319, 1.05070102], 1e-6)
    return ops.selu(x) if usual else gamma * activations.elu(alpha)(x)


def _normalised(function: Callable[..., Node], x: Node, axis: int = -1) -> Node:
    if len(x.shape or ()) > 2:  # where opsets differ on what `axis` means
        raise UnsupportedError("it does not work on rows")
    return function(x, axis=axis)


def _dropout(x: Node, ratio: Item = None, training: Item = None, **_: Any) -> Node:
    if training is not None and training:
        raise UnsupportedError("it drops units also outside training")
    return x


def _linear(x: Node, coefficients: list[float], intercepts: Any = (0.0,), targets: int = 1) -> Node:
    x = x if x.dtype == float32 else ops.cast(x, float32)
    return x @ np.reshape(coefficients, (targets, -1)).T + np.array(intercepts)


def _linear_classifier(x: Node, *, coefficients: Any, intercepts: Any, post_transform: str = "NONE", **_: Any) -> Node:
    """Two classes are written as two units with opposite weights, of which the second says it all."""
    rows = np.column_stack([np.reshape(coefficients, (len(intercepts), -1)), intercepts])
    if post_transform == "LOGISTIC" and len(rows) == 2 and (rows[0] == -rows[1]).all():
        return ops.sigmoid(_linear(x, rows[1, :-1].tolist(), intercepts[1:], 1))
    if post_transform != "SOFTMAX":
        raise UnsupportedError("its scores are neither a softmax nor a sigmoid for two classes")
    return ops.softmax(_linear(x, coefficients, intercepts, len(rows)))


def _both_classes(*parts: Item, axis: int) -> Node:
    """[1 − p, p] is p. The check tells whether the two do sum to 1."""
    first, p = parts[0], parts[-1]
    if not (isinstance(first, Node) and first.op is ops.subtract and first.inputs[1] is p):
        raise UnsupportedError("it joins several values, and a network is one chain of layers")
    return p


def _dtype(to: int) -> np.dtype:
    return _wide(np.empty(0, onnx.helper.tensor_dtype_to_np_dtype(to))).dtype


def _wide(array: np.ndarray) -> np.ndarray:
    """A Network computes in float32 at least."""
    return array.astype(float32) if array.dtype.name in ("float16", "bfloat16") else array


_ON_DATA: dict[str, Callable[..., Item]] = {
    # The ops that declare themselves to be one operator. Of two that declare the same, the first counts.
    **{op.onnx: op for op in reversed(OPS.values()) if isinstance(op.onnx, str) and op.built_in and op.elementwise},
    "Gemm": _gemm,
    "MatMul": _matmul,
    "Sum": lambda *terms: reduce(ops.add, terms),
    "Pow": lambda x, power: x ** np.asarray(power, x.dtype),
    "Mod": lambda a, b, fmod=0: ops.sign(a) * (abs(a) % abs(b)) if fmod else a % b,
    "Clip": _clip,
    "LeakyRelu": lambda x, alpha=0.01: ops.leaky_relu(x, alpha=alpha),
    "Elu": lambda x, alpha=1.0: activations.elu(alpha)(x),
    "Selu": _selu,
    "Gelu": lambda x, approximate="none": activations.gelu(approximate == "tanh")(x),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: activations.hard_sigmoid(alpha, beta)(x),
    "Softmax": partial(_normalised, ops.softmax),
    "LogSoftmax": partial(_normalised, ops.log_softmax),
    "Cast": lambda x, to, **_: x if x.dtype == _dtype(to) else ops.cast(x, _dtype(to)),
    "Identity": lambda x: x,
    "Dropout": _dropout,
    "Flatten": _flattened,
    "Reshape": _reshape,
    "Squeeze": lambda x, axis=None, axes=None: ops.squeeze(x, axes if axis is None else axis.tolist()),
    "Transpose": lambda x, perm=None: ops.transpose(x, perm),
    "Concat": _both_classes,
    "Scaler": lambda x, offset=(0.0,), scale=(1.0,): (x - np.array(offset)) * np.array(scale),
    "LinearClassifier": _linear_classifier,
    "LinearRegressor": _linear,
    "Normalizer": lambda x, norm: x,  # skl2onnx puts it after a softmax, where it changes nothing
    "ZipMap": lambda x, **_: x,
}

# What else exporters do to weights and settings before they are used.
_ON_CONSTANTS = {"Constant", "CastLike", "Unsqueeze", "Expand"}
