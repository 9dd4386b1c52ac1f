"""An activation function as a layer's last step, or as a layer by itself."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.formula import Formula, built_by
from tfmini.graph import Node
from tfmini.graph.shapes import Shape, compatible, show
from tfmini.layers.expecting import expect_one
from tfmini.layers.layer import Layer
from tfmini.ops.choosing import ACTIVATIONS

Function = str | Callable[[Node], Node] | None


def checked_activation(activation: Function) -> Any:
    """Its name if it has one, and else the function itself."""
    names = [name for name, function in ACTIVATIONS.items() if function is activation]
    checked = "linear" if activation is None else names[0] if names else activation
    if isinstance(activation, int):  # as in PyTorch's Linear(inputs, outputs)
        raise ArgumentError(
            f"there is no activation {activation}; give only the units, as a layer sees its input's size"
        )
    if not callable(checked) and checked not in list(ACTIVATIONS):
        raise ArgumentError.unknown("activation", activation, ACTIVATIONS)
    return checked


def activate(z: Node, function: Any, name: str | None = None) -> Node:
    """f(z). With a `name`, that is always a node of its own, so that it can be found."""
    if isinstance(function, str):
        return z if function == "linear" and not name else ops.activation(z, function, name or "activation")
    title = f"the activation {getattr(function, '__name__', function)!r}"
    a = built_by(lambda z: ops.activation(z, function), title, z)
    if not compatible(a.shape, z.shape):
        raise ArgumentError(f"{title} turns {show(z.shape)} into {show(a.shape)}; it must give one value for each unit")
    return ops.identity(a, name=name) if name else a


class Activated(Layer):
    """The base of layers that end in an activation: a name, or a function of a node."""

    activations: ClassVar[tuple[str, ...]] = ("activation",)  # the settings that hold one

    def __init__(self, activation: Function, **common: Any) -> None:
        super().__init__(**common)
        self.activation = checked_activation(activation)

    def activate(self, z: Node, name: str | None = None) -> Node:
        return activate(z, self.activation, name)

    def fix_settings(self, output: Node) -> None:
        self.fix_activations(output.dtype, output.shape)

    def fix_activations(self, dtype: np.dtype, shape: Shape) -> None:
        """Replace each Python function by what it does now to a node of this dtype and shape."""
        for setting in self.activations:
            if not isinstance(function := getattr(self, setting), str | Formula):
                try:
                    setattr(self, setting, Formula.of(partial(activate, function=function), (dtype, shape)))
                except UnsupportedError:
                    raise ArgumentError(
                        f"the activation of {self.name!r} has variables or random numbers of its own; "
                        "write it as a layer of your own, or for dropout, use a Dropout layer"
                    ) from None


class Activation(Activated):
    """An activation function as a layer of its own, as after `BatchNormalization`."""

    def call(self, z: Node) -> Node:
        expect_one(z)
        return self.activate(z)
