"""A dense layer is three ops and two parameters: a = f(xW + b)."""

from typing import Any

from tfmini.arguments import whole_number
from tfmini.graph import Node
from tfmini.layers.activation import Activated, Function
from tfmini.layers.expecting import expect_rows
from tfmini.layers.initializers import initializer_for


class Dense(Activated):
    """`units` neurons, each connected to every value along the last axis: [n × m] gives [n × units].

    Its parameters are W, [m × units], and b, [units]. `activation` is a name such as "relu", or a function of a node.
    An initialiser is a name such as "he_normal", a number, an array, or a function of (shape, dtype).
    """

    def __init__(
        self,
        units: int,
        activation: Function = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **common: Any,
    ) -> None:
        super().__init__(activation, **common)
        self.units, self.use_bias = whole_number("units", units), bool(use_bias)
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def call(self, x: Node) -> Node:
        W = self.parameter("W", (expect_rows(x), self.units), self.kernel_initializer)
        b = self.parameter("b", (self.units,), self.bias_initializer) if self.use_bias else None
        z = x @ W if b is None else x @ W + b
        return self.activate(z)


def dense(
    x: Any,
    units: int,
    activation: Function = None,
    name: str | None = None,
    *,
    weights: Any = None,
    biases: Any = "zeros",
) -> Node:
    """A new `Dense` layer on the rows of x, with the variables `name/W` and `name/b`. Returns its output node.

    They start at `weights` and `biases`, which are initialisers. The default weights suit the activation.
    """
    weights = initializer_for(activation) if weights is None else weights
    return Dense(units, activation, True, weights, biases, name=name)(x)
