"""PyTorch's functions as steps: activations, arithmetic and shapes here, and those of layers in torch_layers."""

import math
from functools import partial
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.io.foreign.readers import activations, steps
from tfmini.io.foreign.readers.steps import activation, elementwise
from tfmini.io.foreign.readers.torch_layers import READERS, reads
from tfmini.io.foreign.trace import Step, Tensor, leaves_of
from tfmini.layers.normalization import unit_length
from tfmini.ops.contraction import einsum

_SAME_NAMES = """abs sqrt rsqrt square log log1p expm1 erf sin cos tan asin acos atan sinh cosh sign floor ceil round
reciprocal logical_not"""
_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}


def step_for(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step | None:
    """None if tfmini has nothing like this function."""
    name = name.strip("_")
    name = name[1:] if name in ("iadd", "isub", "imul", "itruediv", "idiv", "ior", "iand") else name
    reader = READERS.get(name.removeprefix("special_"))
    if reader is None and (function := activations.named(name)):
        reader = lambda x, inplace=False: activation(x, function)  # noqa: E731
    if reader is None:
        return None
    kwargs = {_SPELLINGS.get(key, key): value for key, value in kwargs.items() if key != "out" or value is not None}
    args = (kwargs.pop("input"), *args) if "input" in kwargs else args
    return steps.read_with(reader, args, kwargs)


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
for _name in _SAME_NAMES.split():
    reads(_name)(partial(elementwise, getattr(ops, _name)))
reads("add radd")(
    lambda a, other, alpha=1: elementwise(ops.add if alpha == 1 else lambda a, b: a + alpha * b, a, other)
)
reads("neg negative")(lambda x: elementwise(ops.negative, x))
reads("invert bitwise_not")(lambda x: elementwise(ops.logical_not, x))
reads("where")(lambda condition, a, other: elementwise(ops.where, condition, a, other))
reads("masked_fill")(lambda x, mask, value: elementwise(ops.where, mask, value, x))
reads("matmul mm bmm")(lambda a, b: Step("matmul", [a, b]))
reads("einsum")(lambda equation, *operands: steps.function(partial(einsum, equation), *leaves_of(operands, Tensor)))
reads("cumsum")(lambda x, dim: steps.function(partial(ops.cumsum, axis=dim), x))
reads("argmax")(lambda x, dim: steps.function(partial(ops.argmax, axis=dim), x))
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


@reads("norm linalg_norm linalg_vector_norm")
def _norm(x: Any, p: Any = 2, dim: Any = None, keepdim: bool = False, ord: Any = None, dtype: None = None) -> Step:
    order = 2 if (ord or p) in (None, "fro") else ord or p
    return _reduce(lambda node, axes, keepdims: ops.norm(node, order, axes, keepdims), x, dim, keepdim)


@reads("cosine_similarity")
def _cosine_similarity(a: Any, b: Any, dim: int = 1, eps: float = 1e-8) -> Step:
    def cosine(a: Any, b: Any) -> Any:
        return ops.reduce_sum(unit_length(a, dim, eps**2) * unit_length(b, dim, eps**2), dim)

    return steps.function(cosine, a, b)


@reads("normalize")
def _normalize(x: Any, p: float = 2, dim: int = 1, eps: float = 1e-12) -> Step | None:
    settings = {"op": lambda x, axes, _: unit_length(x, axes, eps**2), "axis": dim, "keepdims": True}
    return Step("reduce", [x], settings) if p == 2 else None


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
reads("triu")(lambda x, diagonal=0: steps.triangle(x, diagonal, is_upper=True))
reads("tril")(lambda x, diagonal=0: steps.triangle(x, diagonal, is_upper=False))
reads("flip")(lambda x, *given, dims=(): steps.function(partial(ops.reverse, axis=np.ravel(given or dims).tolist()), x))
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
