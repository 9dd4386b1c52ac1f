"""A dense network as plain numbers: what files and other libraries' models are read into."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tfmini.graph import Node
from tfmini.nn.scalers import Scaler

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

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, then of each layer's units."""
        return [self.weights[0].shape[0], *(matrix.shape[1] for matrix in self.weights)]
