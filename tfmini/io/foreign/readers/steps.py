"""The steps that several libraries make alike. PyTorch and ONNX also lay weights out alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.graph import Node
from tfmini.io.architecture.description import Weights
from tfmini.io.foreign.readers.activations import Function
from tfmini.io.foreign.trace import Step, Tensor, leaves_of
from tfmini.ops.shaping import length


def _present(*tensors: Tensor | None) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor is not None]


def read_with(reader: Callable[..., Step | None], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Step | None:
    """A reader has the signature of what it reads. It refuses with a ValueError, or by not taking some argument."""
    try:
        return reader(*args, **kwargs)
    except (TypeError, ValueError, KeyError, IndexError) as error:
        reason = str(error) if type(error) is ValueError else "tfmini does not have it with these arguments"
        return Step.unknown((args, kwargs), reason)


def parameter(array: Array) -> Tensor:
    """Weights that the source keeps as a plain array."""
    weights = Weights("W" if array.ndim > 1 else "b", array.shape, True, object())
    return Tensor(None, array.shape, array.dtype, lambda: array, weights)


def activation(x: Tensor, f: Function) -> Step:
    return Step("identity", [x]) if f == "linear" else Step("activation", [x], {"activation": f})


def elementwise(op: Callable[..., Any], *operands: Any) -> Step:
    return Step("elementwise", [*operands], {"op": op})


def function(of_nodes: Callable[..., Node], *inputs: Tensor) -> Step:
    """An op that needs no rule of its own."""
    return Step("function", [*inputs], {"function": of_nodes})


def triangle(x: Tensor, diagonal: int, is_upper: bool) -> Step:
    def kept(node: Node) -> Node:
        above = ops.range(length(node, -1))[None, :] - ops.range(length(node, -2))[:, None]
        return ops.where(above >= diagonal if is_upper else above <= diagonal, node, np.zeros((), node.dtype))

    return function(kept, x)


def dense(x: Tensor, W: Tensor, b: Tensor | None, is_transposed: bool) -> Step:
    settings = {"units": W.shape[0 if is_transposed else 1], "use_bias": b is not None}
    return Step("dense", [x], settings, _present(W, b), lambda W, *b: [W.T if is_transposed else W, *b])


def convolution(x: Tensor, W: Tensor, b: Tensor | None, strides: Any, padding: Any, dilation: Any, groups: int) -> Step:
    """W is [out, in, *size]. Margins that have a name get it, for pictures to show."""
    if not isinstance(padding, str) and not np.any(padding):
        padding = "valid"
    elif set(strides) == set(dilation) == {1} and padding == [((k - 1) // 2, k // 2) for k in W.shape[2:]]:
        padding = "same"
    settings = {"filters": W.shape[0], "strides": strides, "padding": padding, "groups": groups}
    return _with_kernels(f"conv{len(strides)}d", x, W, b, settings | {"dilation_rate": dilation})


def transposed_convolution(
    x: Tensor, W: Tensor, b: Tensor | None, strides: Any, padding: Any, dilation: Any, groups: int, output_padding: Any
) -> Step:
    """W is [in, out, *size]."""
    settings = {"filters": W.shape[1] * groups, "strides": strides, "padding": padding, "dilation_rate": dilation}
    step = _with_kernels(f"conv{len(strides)}d_transpose", x, W, b, settings | {"output_padding": output_padding})
    return step.refused_if(groups > 1, "it has groups")


def _with_kernels(kind: str, x: Tensor, W: Tensor, b: Tensor | None, settings: dict[str, Any]) -> Step:
    def arrange(W: Array, *b: Array) -> list[Array]:
        return [W.transpose(*range(2, W.ndim), 1, 0), *b]

    settings = settings | {"kernel_size": tuple(W.shape[2:]), "use_bias": b is not None}
    return _on_batches(Step(kind, [x], settings, _present(W, b), arrange, channels_first=True), len(W.shape) - 2)


def pooling(takes_maximum: bool, x: Tensor, size: Any, strides: Any, padding: Any, rounds_up: bool) -> Step:
    if rounds_up:
        padding = [*map(_rounded_up, padding, x.shape[2:], size, strides)]
    padding = padding if padding == "same" or np.any(padding) else "valid"
    kind = f"{'max_pool' if takes_maximum else 'average_pooling'}{len(size)}d"
    settings = {"pool_size": size, "strides": strides, "padding": padding}
    return _on_batches(Step(kind, [x], settings, channels_first=True), len(size))


def _rounded_up(margins: tuple[int, int], length: int, size: int, stride: int) -> tuple[int, int]:
    """Rounding up is more padding at the end, as much as one more window needs, unless that would hold nothing else."""
    before, after = margins
    wider = after + -(before + length + after - size) % stride
    return before, wider if wider < size else after


def global_pooling(takes_maximum: bool, x: Tensor) -> Step:
    kind = f"global_{'max' if takes_maximum else 'average'}_pooling{len(x.shape) - 2}d"
    return Step(kind, [x], {"keepdims": True}, channels_first=True)


def _on_batches(step: Step, rank: int) -> Step:
    is_single = (shape := step.inputs[0].shape) is not None and len(shape) != rank + 2
    return step.refused_if(is_single, "it takes a single observation; give an example with an axis for the batch")


def batch_normalization(
    x: Tensor, gamma: Any, beta: Any, mean: Any, variance: Any, epsilon: float, momentum: float
) -> Step:
    settings = {"axis": 1, "epsilon": epsilon, "momentum": momentum, "scale": bool(gamma), "center": bool(beta)}
    return Step("batch_normalization", [x], settings, _present(gamma, beta, mean, variance), channels_first=True)


def layer_normalization(x: Tensor, gamma: Any, beta: Any, count: int, epsilon: float) -> Step:
    """Over the last `count` axes."""
    settings = {"axis": [*range(-count, 0)], "epsilon": epsilon, "scale": bool(gamma), "center": bool(beta)}
    return Step("layer_normalization", [x], settings, _present(gamma, beta))


def embedding(ids: Tensor, table: Tensor) -> Step:
    return Step("embedding", [ids], {"input_dim": table.shape[0], "output_dim": table.shape[1]}, [table])


def cell_settings(layer: str, units: int, has_biases: bool, function: str, **more: Any) -> dict[str, Any]:
    return {"layer": layer, "units": units, "options": {"use_bias": has_biases, "activation": function, **more}}


def cell_weights(layer: str, gates: Sequence[int] | None, W: Array, U: Array, *biases: Array) -> list[Array]:
    """From [gates × units, inputs], with the gates taken in this order. Only a GRU must keep both biases apart."""
    if gates:
        W, U, *rest = (np.concatenate([np.split(one, len(gates))[at] for at in gates]) for one in (W, U, *biases))
        biases = tuple(rest)
    if not biases:
        return [W.T, U.T]
    return [W.T, U.T, np.stack(biases) if layer == "GRU" else biases[0] + biases[1]]


def transpose(x: Tensor, perm: Iterable[int]) -> Step:
    return Step("transpose", [x], {"perm": [axis % len(x.shape) for axis in perm]})


def index(x: Tensor, key: Any) -> Step:
    """x[key], for numbers and slices, or for one tensor of indices."""
    key = key if isinstance(key, tuple) else (key,)
    if key.count(...) == 1 and None not in key:
        at = key.index(...)
        key = (*key[:at], *[slice(None)] * (len(x.shape) - len(key) + 1), *key[at + 1 :])
    picking = [at for at, part in enumerate(key) if part not in (slice(None), slice(0, None))]
    indices = key[picking[0]] if len(picking) == 1 else None
    if isinstance(indices, list) or (isinstance(indices, Tensor) and indices.dtype.kind == "i"):
        return Step("gather", [x, np.array(indices) if isinstance(indices, list) else indices], {"axis": picking[0]})
    if leaves_of(key, Tensor) or any(isinstance(part, list) for part in key):
        return Step.unknown((x, key), "it indexes with a mask, or with several tensors")
    return Step("index", [x], {"key": key}) if picking else Step("identity", [x])


def upsampling(x: Tensor, factors: dict[int, float], mode: str) -> Step:
    """By a factor for each of some axes."""
    times = {axis: int(factor) for axis, factor in factors.items() if factor != 1}
    is_plain = mode.startswith("nearest") and all(factors[axis] == times[axis] for axis in times)
    step = Step("upsampling", [x], {"times": times})
    return step.refused_if(not is_plain, "tfmini enlarges only by repeating each value a whole number of times")
