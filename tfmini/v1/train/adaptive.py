"""Optimisers that the lectures leave out, with TensorFlow 1's formulas. w is a variable and g its gradient."""

from collections.abc import Iterator
from dataclasses import dataclass

from tfmini.graph import Node
from tfmini.ops import assign, assign_sub, clip_by_value, sqrt, square
from tfmini.train.optimizer import Optimizer, Pairs


@dataclass(frozen=True)
class Adadelta(Optimizer):
    """Steps in the weights' own units: g × √(fading mean of step²) / √(fading mean of g²)."""

    rho: float = 0.95
    epsilon: float = 1e-8

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        for g, w in pairs:
            squares, steps = self.slot(w, "squares"), self.slot(w, "steps")
            next_squares = self.rho * squares + (1 - self.rho) * square(g)
            step = g * sqrt(steps + self.epsilon) / sqrt(next_squares + self.epsilon)
            yield assign(squares, next_squares)
            yield assign(steps, self.rho * steps + (1 - self.rho) * square(step))
            yield assign_sub(w, rate * step)


@dataclass(frozen=True)
class Ftrl(Optimizer):
    """McMahan's "follow the regularised leader": Adagrad whose L1 penalty sets weights to exactly 0."""

    power: float = -0.5
    initial_accumulator_value: float = 0.1
    l1: float = 0.0
    l2: float = 0.0

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        for g, w in pairs:
            squares, pull = self.slot(w, "squares", self.initial_accumulator_value), self.slot(w, "pull")
            next_squares = squares + square(g)
            stiffness = next_squares**-self.power / rate
            next_pull = pull + g - (stiffness - squares**-self.power / rate) * w
            yield assign(squares, next_squares)
            yield assign(pull, next_pull)
            yield assign(w, (clip_by_value(next_pull, -self.l1, self.l1) - next_pull) / (stiffness + 2 * self.l2))


@dataclass(frozen=True)
class Proximal(Optimizer):
    """A step, and then the shrinking that L1 and L2 penalties ask for. With an accumulator, the step is Adagrad's."""

    initial_accumulator_value: float | None = None
    l1: float = 0.0
    l2: float = 0.0

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        for g, w in pairs:
            size = rate
            if self.initial_accumulator_value is not None:
                squares = self.slot(w, "squares", self.initial_accumulator_value)
                next_squares = squares + square(g)
                size = rate / sqrt(next_squares)
                yield assign(squares, next_squares)
            moved = w - size * g
            yield assign(w, (moved - clip_by_value(moved, -size * self.l1, size * self.l1)) / (1 + size * self.l2))
