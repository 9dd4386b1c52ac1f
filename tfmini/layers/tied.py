"""Two dense layers with one matrix of weights, as `second.weight = first.weight` makes them in PyTorch."""

from typing import Any

from tfmini.graph import Node
from tfmini.layers.activation import Function
from tfmini.layers.dense import Dense


class TiedDense(Dense):
    """A dense layer that has biases of its own, and uses the weights of `owner`, which comes earlier in the network."""

    def __init__(self, owner: Dense, activation: Function = None, use_bias: bool = True, **common: Any) -> None:
        super().__init__(owner.units, activation, use_bias, **common)
        self.owner = owner

    def call(self, x: Node) -> Node:
        self._own["W"] = self.owner.parameters["W"]  # so that Dense finds this one, and makes none
        return super().call(x)
