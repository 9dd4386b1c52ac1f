"""The activations of other libraries, written with tfmini's ops. Equal settings give the same function."""

import math
from collections.abc import Callable
from functools import cache

from tfmini import ops
from tfmini.graph import Node

OfNode = Callable[[Node], Node]
Function = str | OfNode  # an activation, or the name of one


@cache
def leaky_relu(alpha: float) -> Function:
    return {0: "relu", 0.2: "leaky_relu"}.get(float(alpha)) or (lambda z: ops.leaky_relu(z, alpha=float(alpha)))


@cache
def elu(alpha: float) -> OfNode:
    return ops.elu if alpha == 1 else lambda z: ops.where(z > 0, z, float(alpha) * ops.elu(z))


@cache
def gelu(approximate: bool = False) -> Function:
    if approximate:
        return lambda z: 0.5 * z * (1 + ops.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z * z * z)))
    return "gelu"


@cache
def softplus(beta: float, threshold: float) -> Function:
    if (beta, threshold) == (1, 20):
        return "softplus"
    return lambda z: ops.where(beta * z > threshold, z, ops.softplus(beta * z) / beta)


@cache
def clipped(low: float, high: float) -> OfNode:
    return ops.relu6 if (low, high) == (0, 6) else lambda z: ops.clip_by_value(z, low, high)


@cache
def hard_sigmoid(slope: float = 1 / 6, middle: float = 0.5) -> OfNode:
    return lambda z: clipped(0, 1)(slope * z + middle)


# Those without settings, by their names in lower case and without underscores, on which the libraries agree.
_PLAIN: dict[str, Function] = {
    **{name: name for name in ("linear", "sigmoid", "tanh", "relu", "softplus", "softmax")},
    "identity": "linear",
    "logistic": "sigmoid",
    "logsoftmax": ops.log_softmax,
    "exp": ops.exp,
    "exponential": ops.exp,
    "elu": ops.elu,
    "selu": ops.selu,
    "gelu": gelu(),
    "relu6": ops.relu6,
    "hardtanh": clipped(-1, 1),
    "hardsigmoid": hard_sigmoid(),
    "hardswish": lambda z: z * hard_sigmoid()(z),
    "hardsilu": lambda z: z * hard_sigmoid()(z),
    **dict.fromkeys(("silu", "swish"), "silu"),
    "mish": lambda z: z * ops.tanh(ops.softplus(z)),
    "softsign": ops.softsign,
    "logsigmoid": ops.log_sigmoid,
}


def named(name: str) -> Function | None:
    """The activation of this name, with its usual settings."""
    return _PLAIN.get(name.lower().replace("_", ""))
