"""PyTorch's functions as steps. Each reader has its function's signature, and gets Tensors for tensors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from tfmini import ops
from tfmini.io.foreign import activations, steps
from tfmini.io.foreign.steps import activation, elementwise
from tfmini.io.foreign.trace import Step, Tensor, leaves_of
from tfmini.layers.normalization import unit_length

_READERS: dict[str, Callable[..., Step | None]] = {}
_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}


def step_for(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step | None:
    """None if tfmini has nothing like this function."""
    name = name.strip("_")
    name = name[1:] if name in ("iadd", "isub", "imul", "itruediv", "idiv", "ior", "iand") else name
    reader = _READERS.get(name.removeprefix("special_"))
    if reader is None and (function := activations.named(name)):
        reader = lambda x, inplace=False: activation(x, function)  # noqa: E731
    if reader is None:
        return None
    kwargs = {_SPELLINGS.get(key, key): value for key, value in kwargs.items() if key != "out" or value is not None}
    args = (kwargs.pop("input"), *args) if "input" in kwargs else args
    try:
        return reader(*args, **kwargs)
    except (TypeError, ValueError, KeyError) as error:
        reason = str(error) if type(error) is ValueError else "tfmini does not have it with these arguments"
        return Step("", leaves_of((args, kwargs), Tensor), problem=reason)


def reads(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(reader: Callable[..., Any]) -> Callable[..., Any]:
        _READERS.update(dict.fromkeys(names.split(), reader))
        return reader

    return register


def _each(value: Any, rank: int) -> tuple[int, ...]:
    return tuple(np.broadcast_to(value, rank).tolist())


# Layers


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
    return steps.convolution(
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
    step.problem = "its windows are dilated" * bool(np.max(dilation) > 1) or step.problem
    return step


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
    return step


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
    step.problem = "it uses the statistics of the batch also outside training" * training
    return step


@reads("layer_norm")
def _layer_norm(x: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Step:
    return steps.layer_normalization(x, weight, bias, np.size(normalized_shape), eps)


@reads("embedding")
def _embedding(ids: Any, weight: Any, padding_idx: Any = None, max_norm: Any = None, *_: Any, **options: Any) -> Step:
    step = steps.embedding(ids, weight)
    step.settings["padding_idx"] = None if padding_idx is None else padding_idx % weight.shape[0]
    step.problem = "it rewrites its table, for max_norm" * (max_norm is not None)
    return step


@reads("dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout")
def _dropout(x: Any, p: float = 0.5, training: bool = True, inplace: bool = False, train: bool = True) -> Step:
    problem = "it drops units also outside training; give it training=self.training" * bool(training and train and p)
    return Step("dropout" if 0 < p < 1 else "identity", [x], {"rate": p}, problem=problem)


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
    is_causal = mask is not None and steps.is_causal(mask, lambda values: values == 0)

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
    step.problem = "it adds keys of its own" * (adds_zeros or key_biases is not None)
    return step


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
    step.problem = "it drops weights also outside training" * bool(dropout_p)
    return step


# Activations with settings

reads("leaky_relu")(lambda x, negative_slope=0.01, inplace=False: activation(x, activations.leaky_relu(negative_slope)))
reads("elu")(lambda x, alpha=1.0, inplace=False: activation(x, activations.elu(alpha)))
reads("gelu")(lambda x, approximate="none": activation(x, activations.gelu(approximate == "tanh")))
reads("softplus")(lambda x, beta=1, threshold=20: activation(x, activations.softplus(beta, threshold)))
reads("hardtanh")(
    lambda x, min_val=-1.0, max_val=1.0, inplace=False: activation(x, activations.clipped(min_val, max_val))
)


def _softmax(log: bool, x: Any, dim: Any = None, *_: Any, **__: Any) -> Step:
    implied = 0 if len(x.shape) in (0, 1, 3) else 1
    return Step("softmax", [x], {"axis": implied if dim is None else dim, "log": log})


reads("softmax")(partial(_softmax, False))
reads("log_softmax")(partial(_softmax, True))

# Arithmetic

for _names, _op in {
    "sub subtract": ops.subtract, "mul multiply rmul": ops.multiply, "pow": ops.pow,
    "div divide truediv true_divide": ops.divide, "floordiv floor_divide": ops.floordiv, "mod remainder": ops.mod,
    "eq": ops.equal, "ne": ops.not_equal, "lt": ops.less, "le": ops.less_equal, "gt": ops.greater,
    "ge": ops.greater_equal, "and logical_and bitwise_and": ops.logical_and, "or logical_or bitwise_or": ops.logical_or,
    "maximum": ops.maximum, "minimum": ops.minimum,
}.items():  # fmt: skip
    reads(_names)(lambda a, other, op=_op: elementwise(op, a, other))
for _names, _op in {"rsub": ops.subtract, "rdiv rtruediv": ops.divide, "rpow": ops.pow}.items():
    reads(_names)(lambda a, other, op=_op: elementwise(op, other, a))
for _name in "abs sqrt rsqrt square log log1p expm1 erf sin cos sign floor ceil reciprocal logical_not".split():  # noqa: SIM905
    reads(_name)(partial(elementwise, getattr(ops, _name)))
reads("add radd")(
    lambda a, other, alpha=1: elementwise(ops.add if alpha == 1 else lambda a, b: a + alpha * b, a, other)
)
reads("neg negative")(lambda x: elementwise(ops.negative, x))
reads("invert bitwise_not")(lambda x: elementwise(ops.logical_not, x))
reads("where")(lambda condition, a, other: elementwise(ops.where, condition, a, other))
reads("masked_fill")(lambda x, mask, value: elementwise(ops.where, mask, value, x))
reads("matmul mm bmm")(lambda a, b: Step("matmul", [a, b]))
reads("addmm")(lambda bias, x, weight: steps.dense(x, weight, bias, is_transposed=False))


@reads("clamp clip clamp_min")
def _clamp(x: Any, min: Any = None, max: Any = None) -> Step:
    if min is None or max is None:
        return elementwise(ops.minimum, x, max) if min is None else elementwise(ops.maximum, x, min)
    return elementwise(ops.clip_by_value, x, min, max)


def _reduce(op: Any, x: Any, dim: Any = None, keepdim: bool = False) -> Step:
    if isinstance(dim, Tensor):  # torch.max(a, b)
        return elementwise(ops.maximum if op is ops.reduce_max else ops.minimum, x, dim)
    return Step("reduce", [x], {"op": op, "axis": dim, "keepdims": keepdim})


for _names, _reduction in {
    "sum": ops.reduce_sum, "mean": ops.reduce_mean, "max amax": ops.reduce_max, "min amin": ops.reduce_min,
    "any": ops.reduce_any, "all": ops.reduce_all, "logsumexp": ops.reduce_logsumexp,
}.items():  # fmt: skip
    reads(_names)(partial(_reduce, _reduction))


def _spread(
    is_deviation: bool, x: Any, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
) -> Step:
    count = math.prod(x.shape[axis] for axis in np.ravel(range(len(x.shape)) if dim is None else dim))
    factor = count / (count - (int(unbiased) if correction is None else correction))

    def spread(node: Any, axes: Any, keepdims: bool) -> Any:
        variance = ops.moments(node, axes, keepdims)[1] * factor
        return ops.sqrt(variance) if is_deviation else variance

    return Step("reduce", [x], {"op": spread, "axis": dim, "keepdims": keepdim, "factor": factor})


@reads("normalize")
def _normalize(x: Any, p: float = 2, dim: int = 1, eps: float = 1e-12) -> Step | None:
    op = partial(unit_length, epsilon=eps**2)
    return (
        Step("reduce", [x], {"op": lambda x, axes, _: op(x, axes), "axis": dim, "keepdims": True}) if p == 2 else None
    )


reads("var")(partial(_spread, False))
reads("std")(partial(_spread, True))

# Dtypes, shapes and new tensors. Their results say all that their arguments do.

for _names, _kind in {
    "contiguous clone cpu cuda requires_grad": "identity",
    "detach data": "detach",
    "to type type_as float double half bfloat16 long int bool": "cast",
    "view reshape flatten unflatten squeeze unsqueeze view_as reshape_as": "reshape",
    "expand expand_as broadcast_to": "expand",
    "repeat tile": "tile",
}.items():
    reads(_names)(lambda x, *_, kind=_kind, **__: Step(kind, [x]))
reads("zeros zeros_like new_zeros")(lambda *_, **__: Step("fill", [], {"value": 0}))
reads("ones ones_like new_ones")(lambda *_, **__: Step("fill", [], {"value": 1}))
reads("full full_like")(lambda _, fill_value, **__: Step("fill", [], {"value": fill_value}))
reads("randn randn_like")(lambda *_, **__: Step("noise", [], {"op": ops.random_normal}))
reads("rand rand_like")(lambda *_, **__: Step("noise", [], {"op": ops.random_uniform}))
reads("arange")(lambda *ends, **_: Step("range", [], {"ends": ends}))
reads("triu")(lambda x, diagonal=0: Step("triangle", [x], {"upper": True, "diagonal": diagonal}))
reads("tril")(lambda x, diagonal=0: Step("triangle", [x], {"upper": False, "diagonal": diagonal}))
reads("one_hot")(lambda x, num_classes: Step("one_hot", [x], {"depth": num_classes}))
reads("stack")(lambda tensors, dim=0: Step("stack", [*tensors], {"axis": dim}))
reads("split chunk")(lambda x, *given, dim=0, **_: Step("split", [x], {"axis": given[1] if len(given) > 1 else dim}))
reads("unbind")(lambda x, dim=0: Step("split", [x], {"axis": dim}))
reads("t T")(lambda x: steps.transpose(x, range(len(x.shape))[::-1]))
reads("permute")(lambda x, *perm, dims=(): steps.transpose(x, np.ravel(perm or dims).tolist()))
reads("getitem")(steps.index)


@reads("cat concat concatenate")
def _concatenate(tensors: Any, dim: int = 0) -> Step:
    """An empty vector, such as a cache starts with, may be joined to anything."""
    parts = [one for one in tensors if one.shape != (0,)]
    return Step("concatenate", parts, {"axis": dim}) if len(parts) > 1 else Step("identity", parts)


@reads("transpose swapaxes swapdims mT")
def _transpose(x: Any, dim0: int = -2, dim1: int = -1) -> Step:
    perm = [*range(len(x.shape))]
    perm[dim0], perm[dim1] = perm[dim1], perm[dim0]
    return steps.transpose(x, perm)


@reads("pad")
def _pad(x: Any, pad: Any, mode: str = "constant", value: Any = None) -> Step:
    margins = [(pad[at], pad[at + 1]) for at in range(0, len(pad), 2)][::-1]
    return Step("pad", [x], {"margins": margins, "mode": mode, "value": value or 0})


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
