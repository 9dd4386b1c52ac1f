"""Learning rates that change as training goes on.

A schedule is any function from the number of steps taken so far, a float64 node, to a node for the rate.
A step is one mini-batch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tfmini.arguments import number
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.ops import cos, floor, minimum, ones_like, where


@dataclass(frozen=True)
class _Decay:
    learning_rate: float
    decay_steps: float

    def __post_init__(self) -> None:
        number("learning_rate", self.learning_rate)
        number("decay_steps", self.decay_steps, positive=True)


@dataclass(frozen=True)
class _PeriodicDecay(_Decay):
    decay_rate: float
    staircase: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        number("decay_rate", self.decay_rate)

    def _periods(self, step: Node) -> Node:
        return floor(step / self.decay_steps) if self.staircase else step / self.decay_steps


class ExponentialDecay(_PeriodicDecay):
    """learning_rate × decay_rate^(step / decay_steps). With `staircase`, the quotient is rounded down."""

    def __call__(self, step: Node) -> Node:
        return self.learning_rate * self.decay_rate ** self._periods(step)


class InverseTimeDecay(_PeriodicDecay):
    """learning_rate / (1 + decay_rate × step / decay_steps). With `staircase`, the quotient is rounded down."""

    def __call__(self, step: Node) -> Node:
        return self.learning_rate / (1 + self.decay_rate * self._periods(step))


@dataclass(frozen=True)
class CosineDecay(_Decay):
    """Half a cosine wave from `learning_rate` down to `final_rate`, which it reaches after `decay_steps` and keeps."""

    final_rate: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number("final_rate", self.final_rate)

    def __call__(self, step: Node) -> Node:
        wave = cos(minimum(step, self.decay_steps) * (math.pi / self.decay_steps))
        return self.final_rate + (self.learning_rate - self.final_rate) / 2 * (1 + wave)


@dataclass(frozen=True)
class PiecewiseConstant:
    """values[0] up to and including step boundaries[0], then values[1] up to boundaries[1], and so on."""

    boundaries: Sequence[float]
    values: Sequence[float]

    def __post_init__(self) -> None:
        for field in ("boundaries", "values"):
            object.__setattr__(
                self, field, tuple(number(f"each of the {field}", item) for item in getattr(self, field))
            )
        if len(self.values) != len(self.boundaries) + 1 or any(a >= b for a, b in pairwise(self.boundaries)):
            raise ArgumentError(f"{self} needs rising boundaries, and one value more than it has boundaries")

    def __call__(self, step: Node) -> Node:
        rate = self.values[0] * ones_like(step)
        for boundary, value in zip(self.boundaries, self.values[1:], strict=True):
            rate = where(step > boundary, value, rate)
        return rate


SCHEDULES = (CosineDecay, ExponentialDecay, InverseTimeDecay, PiecewiseConstant)
