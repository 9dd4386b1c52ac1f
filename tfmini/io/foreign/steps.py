"""The steps that several libraries make alike. PyTorch and ONNX also lay weights out alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.io.foreign.activations import Function
from tfmini.io.foreign.trace import Step, Tensor, leaves_of

Margins = list[tuple[int, int]]


def _present(*tensors: Tensor | None) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor is not None]


def activation(x: Tensor, function: Function) -> Step:
    return Step("identity", [x]) if function == "linear" else Step("activation", [x], {"activation": function})


def elementwise(op: Callable[..., Any], *operands: Any) -> Step:
    return Step("elementwise", [*operands], {"op": op})


def dense(x: Tensor, W: Tensor, b: Tensor | None, is_transposed: bool) -> Step:
    settings = {"units": W.shape[0 if is_transposed else 1], "use_bias": b is not None}
    return Step("dense", [x], settings, _present(W, b), lambda W, *b: [W.T if is_transposed else W, *b])


def convolution(
    x: Tensor, W: Tensor, b: Tensor | None, strides: Any, padding: Any, dilation: Any, groups: int, more: Any = None
) -> Step:
    """W is [out, in, *size]. With `more`, its output padding, it is a transposed one and W is [in, out, *size]."""
    size = tuple(W.shape[2:])
    settings = {"filters": W.shape[0], "kernel_size": size, "strides": strides, "padding": padding, "groups": groups}
    settings |= {"dilation_rate": dilation, "use_bias": b is not None}
    problem = ""
    if more is not None:
        problem = "it has groups" * (settings.pop("groups") > 1)
        settings |= {"filters": W.shape[1] * groups, "output_padding": more}
    elif not isinstance(padding, str) and not np.any(padding):
        settings["padding"] = "valid"
    elif set(strides) == set(dilation) == {1} and padding == [(one // 2, (one - 1) // 2)[::-1] for one in size]:
        settings["padding"] = "same"

    def arrange(W: Array, *b: Array) -> list[Array]:
        return [W.transpose(*range(2, W.ndim), 1, 0), *b]

    kind = f"conv{len(size)}d" + "_transpose" * (more is not None)
    return _on_batches(Step(kind, [x], settings, _present(W, b), arrange, True, problem=problem), len(size))


def pooling(takes_maximum: bool, x: Tensor, size: Any, strides: Any, padding: Any, rounds_up: bool) -> Step:
    """Rounding up is more padding at the end, as much as one more window needs."""
    if rounds_up:
        left = [(length + sum(pair) - k) % step for length, pair, k, step in zip(x.shape[2:], padding, size, strides)]  # noqa: B905
        padding = [
            (before, after + (step - rest if rest and after + step - rest < k else 0))
            for (before, after), rest, k, step in zip(padding, left, size, strides, strict=True)
        ]
    settings = {
        "pool_size": size,
        "strides": strides,
        "padding": padding if padding == "same" or np.any(padding) else "valid",
    }
    kind = f"{'max_pool' if takes_maximum else 'average_pooling'}{len(size)}d"
    return _on_batches(Step(kind, [x], settings, channels_first=True), len(size))


def global_pooling(takes_maximum: bool, x: Tensor) -> Step:
    kind = f"global_{'max' if takes_maximum else 'average'}_pooling{len(x.shape) - 2}d"
    return Step(kind, [x], {"keepdims": True}, channels_first=True)


def _on_batches(step: Step, rank: int) -> Step:
    if (shape := step.inputs[0].shape) is not None and len(shape) != rank + 2:
        step.problem = "it takes a single observation; give an example with an axis for the batch"
    return step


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
    W, U, *both = (
        np.concatenate([np.split(one, len(gates))[at] for at in gates]) if gates else one for one in (W, U, *biases)
    )
    return [W.T, U.T, *[np.stack(both) if layer == "GRU" else both[0] + both[1] for _ in both[:1]]]


def is_causal(mask: Tensor, allows: Callable[[Array], Array]) -> bool:
    """Whether the mask is a constant that lets each token look at itself and the earlier ones."""
    if mask.is_data or len(mask.shape) != 2:
        return False
    values = mask.value
    return np.array_equal(allows(values), np.tri(*mask.shape, dtype=bool)) and (
        values.dtype == bool or np.isin(values, (0, -np.inf)).all()
    )  # type: ignore[return-value]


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
        return Step("", [x, *leaves_of(key, Tensor)], problem="it indexes with a mask, or with several tensors")
    return Step("index", [x], {"key": key}) if picking else Step("identity", [x])


def upsampling(x: Tensor, factors: dict[int, float], mode: str) -> Step:
    """By a factor for each of some axes."""
    times = {axis: int(factor) for axis, factor in factors.items() if factor != 1}
    is_plain = mode.startswith("nearest") and all(factors[axis] == times[axis] for axis in times)
    problem = "tfmini enlarges only by repeating each value a whole number of times" * (not is_plain)
    return Step("upsampling", [x], {"times": times}, problem=problem)
