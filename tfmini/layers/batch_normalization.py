"""Batch normalisation: features are brought to mean 0 and variance 1, then given a learnt scale and shift."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tfmini import ops
from tfmini.arguments import number
from tfmini.errors import ShapeError
from tfmini.graph import Graph, Node, is_node
from tfmini.layers.expecting import expect_floats
from tfmini.layers.layer import Layer
from tfmini.layers.masks import mask_of
from tfmini.layers.normalization import follow, standardize
from tfmini.layers.parameter import Parameter

Moments = dict[tuple[Parameter, Parameter], list[tuple[Node, Node]]]  # for a layer's averages, those of each call
_measured: ContextVar[tuple[Graph | None, Collection[Parameter], Moments]] = ContextVar("tfmini.layers.measured")


@contextmanager
def measuring(graph: Graph, averages: Collection[Parameter]) -> Iterator[Moments]:
    """In this block, the layers with these averages use the moments of the batch in `graph`, and list them."""
    token = _measured.set((graph, averages, {}))
    try:
        yield _measured.get()[2]
    finally:
        _measured.reset(token)


class BatchNormalization(Layer):
    """γ (x − mean) / √(variance + epsilon) + β, for each feature along `axis`.

    Training takes the mean and the variance from the batch, and keeps running averages of them, which prediction uses.
    `fit` ends by measuring them afresh for its last weights. Padded steps do not count.
    A frozen layer always uses the averages. `center` and `scale` say whether there is a β and a γ.
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.axis, self.center, self.scale = axis, bool(center), bool(scale)
        self.momentum, self.epsilon = number("momentum", momentum, below=1), number("epsilon", epsilon, positive=True)
        self.beta_initializer, self.gamma_initializer = beta_initializer, gamma_initializer

    def call(self, x: Node, training: Any) -> Node:
        expect_floats(x, "a batch")
        rank = len(x.shape or ())
        if x.shape is None or self.axis not in [*range(1 - rank, 0), *range(1, rank)]:
            raise ShapeError(f"it takes a batch of observations that have their features along axis {self.axis}")
        axis = self.axis % rank
        features, others = x.shape[axis : axis + 1], [other for other in range(rank) if other != axis]
        gamma = self.parameter("gamma", features, self.gamma_initializer) if self.scale else None
        beta = self.parameter("beta", features, self.beta_initializer) if self.center else None
        averages = [
            self.parameter("moving_mean", features, "zeros", trainable=False),
            self.parameter("moving_variance", features, "ones", trainable=False),
        ]
        mean, variance = averages
        graph, wanted, found = _measured.get((None, (), {}))
        if x.graph is graph and (own := (self._own["moving_mean"], self._own["moving_variance"]))[0] in wanted:
            mean, variance = _moments(x, others)
            found.setdefault(own, []).append((mean, variance))
        elif self.trainable and (is_node(training) or training):
            mean, variance = self._from_batch(x, others, averages, training)

        def along_axis(vector: Any) -> Any:
            return vector if vector is None or axis == rank - 1 else ops.reshape(vector, [-1] + [1] * (rank - 1 - axis))

        mean, variance, beta, gamma = map(along_axis, [mean, variance, beta, gamma])
        return standardize(x, mean, variance, beta, gamma, self.epsilon)

    def _from_batch(self, x: Node, axes: list[int], averages: list[Node], training: Any) -> list[Node]:
        """The batch's mean and variance, which also move the averages."""
        # One value has no spread to measure, so a last batch of one row is treated as in prediction.
        counts = ops.logical_and(ops.size(x) > ops.size(averages[0]), training)
        pairs = zip(_moments(x, axes), averages, strict=True)
        moments = [ops.where(counts, moment, average) for moment, average in pairs]
        # The first steps replace the averages quickly. Otherwise a short fit would leave them near 0 and 1.
        steps = ops.var(0, x.dtype, name="steps", trainable=False)
        decay = ops.minimum(steps / (steps + 4), self.momentum)
        for average, moment in zip(averages, moments, strict=True):
            follow(average, moment, decay)
        ops.assign_add(steps, ops.cast(counts, x.dtype))
        return moments


def _moments(x: Node, axes: list[int]) -> tuple[Node, Node]:
    """The mean and the variance of all but padding."""
    if 1 not in axes or (mask := mask_of(x)) is None:
        return ops.moments(x, axes)
    real = ops.cast(mask, x.dtype)[(..., *[None] * (len(axes) - 1))] * ops.ones_like(x)
    count = ops.maximum(ops.reduce_sum(real, axes, keepdims=True), 1)
    mean = ops.reduce_sum(x * real, axes, keepdims=True) / count
    variance = ops.reduce_sum(ops.square(x - mean) * real, axes, keepdims=True) / count
    return ops.squeeze(mean, axes), ops.squeeze(variance, axes)
