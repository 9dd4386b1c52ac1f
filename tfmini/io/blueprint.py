"""A dense network as plain numbers: what files and other libraries' models are read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.graph import Node
from tfmini.graph.dtypes import float32, float64
from tfmini.ops.activations import ACTIVATIONS
from tfmini.train.scalers import Scaler

Activation = str | Callable[[Node], Node]


@dataclass
class Blueprint:
    """Each list has one entry for each layer of weights."""

    weights: list[np.ndarray] = field(default_factory=list)  # [previous × current]
    biases: list[np.ndarray | None] = field(default_factory=list)  # [current], or None for a layer without any
    activations: list[Activation] = field(default_factory=list)  # a name that `tf.activation` knows, or a function
    scaler: Scaler | None = None
    feature_names: list[str] | None = None
    classes: np.ndarray | None = None  # one for each output; for a single sigmoid output two, the second meaning 1
    multilabel: bool = False

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, then of each layer's units."""
        return [self.weights[0].shape[0], *(matrix.shape[1] for matrix in self.weights)]


def scaler_of(kind: str, offset: Any, spread: Any, feature_names: list[str] | None) -> Scaler:
    """A scaler that was fitted elsewhere."""
    scaler = Scaler(kind)
    scaler.offset, scaler.spread = np.array(offset, float64), np.array(spread, float64)
    scaler.feature_names = feature_names
    return scaler


def refusal(part: str, reason: str = "it is not a dense layer, an activation or a scaler") -> UnsupportedError:
    """The error for a part of another library's model."""
    return UnsupportedError(f"tfmini cannot represent {part}: {reason}")


class Assembly:
    """Takes the steps of another library's model in order. Each `part` names its step, in case it must be refused."""

    def __init__(self) -> None:
        self.plan = Blueprint()
        self._scaling: tuple[str, Any, Any] | None = None

    def scale(self, part: str, offset: Any, spread: Any, kind: str = "standard") -> None:
        """x becomes (x − offset) / spread."""
        if self.plan.weights:
            raise refusal(part, "only the inputs can be scaled, before the first dense layer")
        offset, spread = np.ravel(offset).astype(float64), np.ravel(spread).astype(float64)
        if not (np.isfinite(offset).all() and np.isfinite(spread).all() and spread.all()):
            raise refusal(part, "it scales a feature by 0, infinity or NaN")
        _, old_offset, old_spread = self._scaling or (kind, 0.0, 1.0)
        self._scaling = kind, old_offset + offset * old_spread, old_spread * spread

    def rescale(self, part: str, factor: Any, shift: Any, kind: str = "standard") -> None:
        """x becomes x × factor + shift."""
        with np.errstate(all="ignore"):
            spread = 1 / np.ravel(factor).astype(float64)
            self.scale(part, -np.ravel(shift) * spread, spread, kind)

    def dense(self, part: str, weights: np.ndarray, biases: np.ndarray | None) -> None:
        """`weights` is [previous × current]."""
        plan = self.plan
        if plan.weights and plan.sizes[-1] != len(weights):
            raise refusal(part, f"it takes {len(weights)} values, after a layer of {plan.sizes[-1]} units")
        if np.iscomplexobj(weights):
            raise refusal(part, "its weights are complex numbers")
        plan.weights.append(weights)
        plan.biases.append(None if biases is None else np.broadcast_to(biases, weights.shape[1:]))
        plan.activations.append("linear")

    def activate(self, part: str, function: Activation) -> None:
        """Apply a function to the last layer's values."""
        if function == "linear":
            return
        if not self.plan.weights:
            raise refusal(part, "an activation must come after a dense layer")
        if (earlier := self.plan.activations[-1]) != "linear":
            first, second = (ACTIVATIONS[one] if isinstance(one, str) else one for one in (earlier, function))
            function = lambda z: second(first(z))  # noqa: E731
        self.plan.activations[-1] = function

    def finish(self, part: str) -> Blueprint:
        """The network, with copies of all values: in float64 if the source had any, and else in float32."""
        plan = self.plan
        if not plan.weights:
            raise refusal(part, "it has no dense layer")
        dtype = float64 if any(matrix.dtype == float64 for matrix in plan.weights) else float32
        plan.weights = [np.array(matrix, dtype, order="C") for matrix in plan.weights]
        plan.biases = [None if vector is None else np.array(vector, dtype) for vector in plan.biases]
        if self._scaling is not None:
            kind, *numbers = self._scaling
            if any(each.size not in (1, plan.sizes[0]) for each in numbers):
                raise refusal(part, f"its scaler is not one for the {plan.sizes[0]} inputs of its first dense layer")
            offset, spread = (np.broadcast_to(each, plan.sizes[0]) for each in numbers)
            plan.scaler = scaler_of(kind, offset, spread, plan.feature_names)
        return plan
