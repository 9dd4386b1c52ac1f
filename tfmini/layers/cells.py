"""The three recurrent cells. Each step has the input x and the state h of the step before."""

from typing import Any

import numpy as np

from tfmini import ops
from tfmini.graph import Node
from tfmini.layers.activation import Function, activate, checked_activation
from tfmini.layers.initializers import initial_value
from tfmini.layers.recurrent import Recurrent, State, Weights


class SimpleRNN(Recurrent):
    """h = f(xW + hU + b), step by step along sequences [n, steps, features]."""

    def cell(self, x: Node, h: Node, state: State, weights: Weights) -> State:
        W, U, b = weights
        return (self.activate(_plus(x @ W + h @ U, b)),)


class Gated(Recurrent):
    """The base of cells with gates: factors from 0 to 1 that the cell works out, and that let values pass or not."""

    activations = ("activation", "recurrent_activation")

    def __init__(self, units: int, activation: Function, recurrent_activation: Function, *more: Any, **common: Any):
        super().__init__(units, activation, *more, **common)
        self.recurrent_activation = checked_activation(recurrent_activation)

    def gate(self, z: Node, name: str) -> Node:
        return activate(z, self.recurrent_activation, name)


class LSTM(Gated):
    """Long short-term memory: beside h it keeps a memory c, which gates erase, write and read.

    Its parameters are W, [features × 4 units], U, [units × 4 units], and b, each for the input gate, the forget gate,
    the candidate and the output gate in turn. With `unit_forget_bias`, it starts out inclined to remember.
    """

    states, gates = ("h", "c"), ("input", "forget", "candidate", "output")

    def __init__(
        self,
        units: int,
        activation: Function = "tanh",
        recurrent_activation: Function = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        **common: Any,
    ) -> None:
        initializers = kernel_initializer, recurrent_initializer, bias_initializer
        super().__init__(units, activation, recurrent_activation, use_bias, *initializers, **common)
        self.unit_forget_bias = bool(unit_forget_bias)

    def cell(self, x: Node, h: Node, state: State, weights: Weights) -> State:
        (W, U, b), (_, c) = weights, state
        z_i, z_f, z_g, z_o = ops.split(_plus(x @ W + h @ U, b), 4, axis=1)
        i, f, o = self.gate(z_i, "input"), self.gate(z_f, "forget"), self.gate(z_o, "output")
        g = self.activate(z_g, "candidate")
        c = f * c + i * g
        return o * self.activate(c), c

    def biases(self, width: int) -> Node:
        def with_forget_bias(shape: Any, dtype: Any) -> Node:
            is_forget = np.arange(width) // self.units == self.gates.index("forget")
            return ops.where(is_forget, 1, initial_value(self.bias_initializer, shape, dtype))

        return self.parameter("b", (width,), with_forget_bias if self.unit_forget_bias else self.bias_initializer)


class GRU(Gated):
    """A gated recurrent unit: the update gate z mixes h with a candidate, which sees h through the reset gate r.

    Its parameters are W, [features × 3 units], U, [units × 3 units], and b, each for z, r and the candidate in turn.
    With `reset_after`, as in PyTorch, r multiplies hU rather than h, and b has a second row that goes with U.
    """

    gates = ("update", "reset", "candidate")

    def __init__(
        self,
        units: int,
        activation: Function = "tanh",
        recurrent_activation: Function = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        *,
        reset_after: bool = True,
        **common: Any,
    ) -> None:
        initializers = kernel_initializer, recurrent_initializer, bias_initializer
        super().__init__(units, activation, recurrent_activation, use_bias, *initializers, **common)
        self.reset_after = bool(reset_after)

    def cell(self, x: Node, h: Node, state: State, weights: Weights) -> State:
        W, U, b = weights
        if self.reset_after:
            b_x, b_h = (None, None) if b is None else b
            x_z, x_r, x_g = ops.split(_plus(x @ W, b_x), 3, axis=1)
            h_z, h_r, h_g = ops.split(_plus(h @ U, b_h), 3, axis=1)
            z, r = self.gate(x_z + h_z, "update"), self.gate(x_r + h_r, "reset")
            g = self.activate(x_g + r * h_g, "candidate")
        else:
            x_z, x_r, x_g = ops.split(_plus(x @ W, b), 3, axis=1)
            U_z, U_r, U_g = ops.split(U, 3, axis=1)
            z, r = self.gate(x_z + h @ U_z, "update"), self.gate(x_r + h @ U_r, "reset")
            g = self.activate(x_g + (r * h) @ U_g, "candidate")
        return (z * state[0] + (1 - z) * g,)

    def biases(self, width: int) -> Node:
        return self.parameter("b", (2, width) if self.reset_after else (width,), self.bias_initializer)


def _plus(z: Node, bias: Node | None) -> Node:
    return z if bias is None else z + bias
