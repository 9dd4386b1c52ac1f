"""An activation function as a layer's last step, or as a layer by itself."""

from collections.abc import Callable
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.formula import Formula, built_by
from tfmini.graph import Node
from tfmini.graph.shapes import compatible, show
from tfmini.layers.layer import Layer
from tfmini.ops.activations import ACTIVATIONS

Function = str | Callable[[Node], Node] | None


class Activated(Layer):
    """The base of layers that end in an activation: a name, or a function of a node."""

    def __init__(self, activation: Function, **common: Any) -> None:
        super().__init__(**common)
        names = [name for name, function in ACTIVATIONS.items() if function is activation]
        self.activation = "linear" if activation is None else names[0] if names else activation
        if not callable(self.activation) and self.activation not in list(ACTIVATIONS):
            raise ArgumentError.unknown("activation", activation, ACTIVATIONS)

    def activate(self, z: Node) -> Node:
        function = self.activation
        if isinstance(function, str):
            return z if function == "linear" else ops.activation(z, function)
        title = f"the activation {getattr(function, '__name__', function)!r}"
        a = built_by(lambda z: ops.activation(z, function), title, z)
        if not compatible(a.shape, z.shape):
            raise ArgumentError(
                f"{title} turns {show(z.shape)} into {show(a.shape)}; it must give one value for each unit"
            )
        return a

    def fix_settings(self, output: Node) -> None:
        if not isinstance(self.activation, str | Formula):
            try:
                self.activation = Formula.of(self.activate, (output.dtype, output.shape))
            except UnsupportedError:
                raise ArgumentError(
                    f"the activation of {self.name!r} has variables or random numbers of its own; "
                    "write it as a layer of your own, or for dropout, use a Dropout layer"
                ) from None


class Activation(Activated):
    """An activation function as a layer of its own, as after `BatchNormalization`."""

    def call(self, z: Node) -> Node:
        return self.activate(z)
