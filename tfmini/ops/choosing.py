"""Choosing an activation by its name."""

from collections.abc import Callable
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph import Node, Op
from tfmini.ops.activations import relu, sigmoid, softmax, softplus, tanh
from tfmini.ops.logic import identity
from tfmini.ops.rectifiers import elu, gelu, leaky_relu, relu6, selu, silu, softsign

ACTIVATIONS: dict[str, Callable[..., Node]] = {"linear": identity} | {
    f.name: f for f in (sigmoid, tanh, relu, leaky_relu, softplus, softmax, elu, selu, relu6, softsign, gelu, silu)
}


def activation(z: Any, function: str | Callable[..., Node] = "sigmoid", name: str = "activation") -> Node:
    """a = f(z), in the shape of the net input z.

    function: f, as a function of a node or by name: "linear", "sigmoid", "tanh", "relu", "leaky_relu", "softplus",
              "softmax", "elu", "selu", "relu6", "softsign", "gelu" or "silu".
    """
    if callable(function):
        return function(z, name=name) if isinstance(function, Op) else function(z)
    if not isinstance(function, str) or function not in ACTIVATIONS:
        raise ArgumentError.unknown("activation", function, ACTIVATIONS)
    return ACTIVATIONS[function](z, name=name)
