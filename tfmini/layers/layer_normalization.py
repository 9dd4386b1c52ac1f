"""Layer normalisation: each observation, or each token, is brought to mean 0 and variance 1 by itself."""

from typing import Any

from tfmini import ops
from tfmini.arguments import number
from tfmini.errors import ShapeError
from tfmini.graph import Node
from tfmini.layers.expecting import expect_floats
from tfmini.layers.layer import Layer
from tfmini.layers.normalization import standardize
from tfmini.ops.shaping import as_axes


class LayerNormalization(Layer):
    """γ (x − mean) / √(variance + epsilon) + β, with the mean and the variance taken along `axis`, or several axes.

    Unlike batch normalisation, it does the same in training and in prediction. `center` and `scale` say whether
    there is a β and a γ.
    """

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        **common: Any,
    ) -> None:
        super().__init__(**common)
        axes = as_axes(axis) or ()
        self.axis = axes[0] if len(axes) == 1 else list(axes)
        self.epsilon, self.center, self.scale = number("epsilon", epsilon, positive=True), bool(center), bool(scale)
        self.beta_initializer, self.gamma_initializer = beta_initializer, gamma_initializer

    def call(self, x: Node) -> Node:
        expect_floats(x, "a batch")
        shape, given = x.shape or (), as_axes(self.axis) or ()
        axes = [axis for axis in range(1, len(shape)) if axis in given or axis - len(shape) in given]
        if not axes or len(axes) != len(given):
            raise ShapeError(f"it takes a batch of observations that have their features on axis {self.axis}")
        features = [shape[axis] for axis in axes]
        gamma = self.parameter("gamma", features, self.gamma_initializer) if self.scale else None
        beta = self.parameter("beta", features, self.beta_initializer) if self.center else None
        if others := [axis - axes[0] for axis in range(axes[0], len(shape)) if axis not in axes]:
            gamma, beta = (None if vector is None else ops.expand_dims(vector, others) for vector in (gamma, beta))
        mean, variance = ops.moments(x, axes, keepdims=True)
        normal = standardize(x, mean, variance, None, None, self.epsilon)
        scaled = normal if gamma is None else normal * gamma
        return scaled if beta is None else scaled + beta
