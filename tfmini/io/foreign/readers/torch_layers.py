"""The functions behind PyTorch's layers, as steps. Each reader has its function's signature, with Tensors in it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from tfmini.io.foreign.readers import steps
from tfmini.io.foreign.trace import Step, Tensor

READERS: dict[str, Callable[..., Step | None]] = {}  # by the names of PyTorch's functions


def reads(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(reader: Callable[..., Any]) -> Callable[..., Any]:
        READERS.update(dict.fromkeys(names.split(), reader))
        return reader

    return register


def _each(value: Any, rank: int) -> tuple[int, ...]:
    return tuple(np.broadcast_to(value, rank).tolist())


@reads("linear")
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Step:
    if weight.is_data:
        raise ValueError("its weights depend on the input")
    return steps.dense(x, weight, bias, is_transposed=True)


@reads("conv1d conv2d")
def _conv(
    x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Step:
    rank = len(weight.shape) - 2
    margins = padding if isinstance(padding, str) else [(one, one) for one in _each(padding, rank)]
    return steps.convolution(x, weight, bias, _each(stride, rank), margins, _each(dilation, rank), groups)


@reads("conv_transpose2d")
def _conv_transpose(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Step:
    margins = [(one, one) for one in _each(padding, 2)]
    return steps.transposed_convolution(
        x, weight, bias, _each(stride, 2), margins, _each(dilation, 2), groups, _each(output_padding, 2)
    )


@reads("max_pool1d max_pool2d")
def _max_pool(
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Step:
    step = _pool(True, x, kernel_size, stride, padding, ceil_mode)
    return step.refused_if(np.max(dilation) > 1, "its windows are dilated")


@reads("avg_pool1d avg_pool2d")
def _avg_pool(
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Any = None,
) -> Step:
    step = _pool(False, x, kernel_size, stride, padding, ceil_mode)
    step.settings["padding_counts"] = bool(count_include_pad and np.any(padding))
    return step.refused_if(divisor_override, "it has a divisor_override")


def _pool(takes_maximum: bool, x: Any, size: Any, stride: Any, padding: Any, rounds_up: bool) -> Step:
    rank = len(x.shape) - 2
    margins = [(one, one) for one in _each(padding, rank)]
    return steps.pooling(takes_maximum, x, _each(size, rank), _each(stride or size, rank), margins, rounds_up)


def _adaptive(takes_maximum: bool, rank: int, x: Any, output_size: Any, return_indices: bool = False) -> Step:
    have = x.shape[-rank:]
    want = [size or old for size, old in zip(np.broadcast_to(np.array(output_size), rank).tolist(), have, strict=True)]
    if set(want) == {1}:
        return steps.global_pooling(takes_maximum, x)
    if any(old % size for old, size in zip(have, want, strict=True)):
        if takes_maximum:
            raise ValueError(f"its windows differ in size, since {list(want)} does not divide {list(have)}")
        return _resampling(x, [partial(F.adaptive_avg_pool1d, output_size=size) for size in want])
    size = tuple(old // size for old, size in zip(have, want, strict=True))
    return steps.pooling(takes_maximum, x, size, size, [(0, 0)] * rank, False)


def _resampling(x: Any, functions: list[Callable[..., Any]]) -> Step:
    """For a function that is linear along each axis. What it makes of the identity matrix is its own matrix."""
    eyes = [torch.eye(size, dtype=torch.float64, device="cpu")[None] for size in x.shape[2:]]
    return Step("resampling", [x], {"matrices": [f(eye)[0].numpy() for f, eye in zip(functions, eyes, strict=True)]})


for _rank in (1, 2):
    reads(f"adaptive_avg_pool{_rank}d")(partial(_adaptive, False, _rank))
    reads(f"adaptive_max_pool{_rank}d")(partial(_adaptive, True, _rank))


@reads("batch_norm")
def _batch_norm(
    x: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: float = 1e-5,
) -> Step:
    step = steps.batch_normalization(x, weight, bias, running_mean, running_var, eps, 1 - (momentum or 0.1))
    return step.refused_if(training, "it uses the statistics of the batch also outside training")


@reads("layer_norm")
def _layer_norm(x: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Step:
    return steps.layer_normalization(x, weight, bias, np.size(normalized_shape), eps)


@reads("embedding")
def _embedding(ids: Any, weight: Any, padding_idx: Any = None, max_norm: Any = None, *_: Any, **options: Any) -> Step:
    step = steps.embedding(ids, weight)
    step.settings["padding_idx"] = None if padding_idx is None else padding_idx % weight.shape[0]
    return step.refused_if(max_norm is not None, "it rewrites its table, for max_norm")


@reads("dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout")
def _dropout(x: Any, p: float = 0.5, training: bool = True, inplace: bool = False, train: bool = True) -> Step:
    problem = "it drops units also outside training; give it training=self.training"
    return Step("dropout" if 0 < p < 1 else "identity", [x], {"rate": p}).refused_if(training and train and p, problem)


def _recurrent(layer: str, function: str, x: Any, states: Any, weights: Any, *options: Any) -> Step:
    if not isinstance(weights, list | tuple) or not isinstance(options[0], bool):
        raise ValueError("it takes a PackedSequence; pad the sequences, and leave out the packing")
    has_biases, depth, dropout, _, is_bidirectional, batch_first = options
    count, ways = 2 + 2 * has_biases, 1 + is_bidirectional
    if len(weights) != count * depth * ways:
        raise ValueError("it projects its state, for proj_size")
    states = [*states] if layer == "LSTM" else [states]
    settings = steps.cell_settings(layer, weights[1].shape[1], has_biases, function)
    settings |= {"depth": depth, "directions": ways, "dropout": dropout, "time_axis": int(batch_first)}

    def arrange(*arrays: Any) -> list[Any]:
        return [one for at in range(0, len(arrays), count) for one in _cell_weights(layer, *arrays[at : at + count])]

    return Step("stacked_rnn", [x, *states], settings, [*weights], arrange)


def _cell(layer: str, function: str, x: Any, states: Any, *weights: Any) -> Step:
    given = [one for one in weights if one is not None]
    settings = steps.cell_settings(layer, given[1].shape[1], len(given) > 2, function)
    return Step("cell", [x, *(states if layer == "LSTM" else [states])], settings, given, partial(_cell_weights, layer))


def _cell_weights(layer: str, *arrays: Any) -> list[Any]:
    """PyTorch's GRU has the reset gate before the update gate."""
    return steps.cell_weights(layer, [1, 0, 2] if layer == "GRU" else None, *arrays)


for _name, _kind in {"lstm": "LSTM", "gru": "GRU", "rnn_tanh": "SimpleRNN", "rnn_relu": "SimpleRNN"}.items():
    reads(_name)(partial(_recurrent, _kind, "relu" if "relu" in _name else "tanh"))
    reads(f"{_name}_cell")(partial(_cell, _kind, "relu" if "relu" in _name else "tanh"))


@reads("multi_head_attention_forward")
def _multi_head_attention(
    query: Any, key: Any, value: Any, width: int, heads: int, *given: Any, **options: Any
) -> Step:
    joined, biases, key_biases, _, adds_zeros, dropout, last, last_biases = given
    projections = [joined] if joined is not None else [options[f"{letter}_proj_weight"] for letter in "qkv"]
    size, mask = width // heads, options.get("attn_mask")
    is_causal = mask is not None and _is_causal(mask)

    def arrange(*arrays: Any) -> list[Any]:
        matrices = np.split(arrays[0], 3) if joined is not None else arrays[:3]
        Ws = [*(W.T.reshape(-1, heads, size) for W in matrices), arrays[len(projections)].T.reshape(heads, size, -1)]
        if biases is None:
            return Ws
        bs = [*arrays[-2].reshape(3, heads, size), arrays[-1]]
        return [one for pair in zip(Ws, bs, strict=True) for one in pair]

    call = {
        "use_causal_mask": is_causal,
        "masks_forbid": True,
        "mean_of_heads": options.get("average_attn_weights", True),
    }
    settings = {"num_heads": heads, "key_dim": size, "dropout": dropout, "use_bias": biases is not None, "call": call}
    inputs = [query, value, key, None if is_causal else mask, options.get("key_padding_mask")]
    weights = [one for one in (*projections, last, biases, last_biases) if one is not None]
    step = Step("multi_head_attention", inputs, settings | {"time_axis": 0}, weights, arrange)
    return step.refused_if(adds_zeros or key_biases is not None, "it adds keys of its own")


def _is_causal(mask: Tensor) -> bool:
    """Whether the mask is a constant that lets each token look at itself and the earlier ones, and does no more."""
    if mask.is_data or len(mask.shape) != 2:
        return False
    values = mask.value
    only_forbids = values.dtype == bool or np.isin(values, (0, -np.inf)).all()
    return bool(only_forbids) and np.array_equal(values == 0, np.tri(*mask.shape, dtype=bool))


@reads("scaled_dot_product_attention")
def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Step:
    step = Step("attention", [query, key, value, attn_mask], {"use_causal_mask": is_causal, "scale": scale})
    return step.refused_if(dropout_p, "it drops weights also outside training")


@reads("interpolate")
def _interpolate(x: Any, size: Any = None, scale_factor: Any = None, mode: str = "nearest", **options: Any) -> Step:
    rank = len(x.shape) - 2
    factors = np.broadcast_to(scale_factor or np.divide(size, x.shape[2:]), rank)
    step = steps.upsampling(x, dict(enumerate(factors, 2)), mode)
    if not step.problem or mode == "bicubic" or options.get("antialias"):
        return step
    key, values = ("scale_factor", factors.tolist()) if size is None else ("size", _each(size, rank))
    along = partial(F.interpolate, mode="linear" if "linear" in mode else mode, **options)
    return _resampling(x, [partial(along, **{key: value}) for value in values])
