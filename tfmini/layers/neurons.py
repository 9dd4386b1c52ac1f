"""A dense layer in the detail that the lecture's pictures and equations need."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from tfmini import ops
from tfmini.graph import Node
from tfmini.layers.call import Call


@dataclass(frozen=True, eq=False, kw_only=True)
class Neurons(Call):
    """The record of a dense layer: `output` = activation(`net_input`), where `net_input` = `input` × W + b."""

    product: Node
    net_input: Node
    fan_in: int
    units: int
    source: Node  # the network's input, or the output of the layer before
    activation: str = "linear"  # or "sigmoid", "step", the name of any op, or "f" for another formula
    before: tuple[Call, ...] = ()  # the dropout and the scaling between `source` and `input`
    after: tuple[Call, ...] = ()  # the same after `output`, for the last layer alone
    columns: bool = False  # observations stand in columns, as in b + WᵀX
    transposed: bool = False  # W is stored as [units × fan_in]
    # If the neurons were written term by term: for each of the author's nodes, the one that stands for it here.
    stand_ins: Mapping[Node, Node] = field(default_factory=dict)

    @classmethod
    def of(cls, call: Call, product: Node, net_input: Node, fan_in: int, units: int) -> Self:
        shared = (getattr(call, item.name) for item in fields(Call))
        return cls(*shared, product=product, net_input=net_input, fan_in=fan_in, units=units, source=call.input)

    @property
    def weights(self) -> Node:
        return self.parameters["W"]

    @property
    def bias(self) -> Node | None:
        """One number for each unit, or one for all."""
        return self.parameters.get("b")

    @property
    def subtracts_bias(self) -> bool:
        """Whether the bias is written as a threshold: XW − b."""
        return self.bias is not None and self.net_input.op is ops.subtract

    def weight_matrix(self, stored: np.ndarray) -> np.ndarray:
        """The value of `weights` as [fan_in × units]."""
        return np.reshape(stored.T if self.transposed else stored, (self.fan_in, self.units))

    def bias_vector(self, stored: np.ndarray) -> np.ndarray:
        """The value of `bias` as what is added to each unit."""
        return np.broadcast_to(np.ravel(-stored if self.subtracts_bias else stored), self.units)
