"""What TensorFlow 1's optimisers have beyond the engine's. w is a variable and g its gradient."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfmini import ops
from tfmini.graph import Node, Variable, substitute
from tfmini.ops import assign, assign_sub, clip_by_value, sqrt, square
from tfmini.ops.grouping import segment_sum, with_rows
from tfmini.train import Adam
from tfmini.train.optimizer import Optimizer, Pairs
from tfmini.v1.ops.checks import with_rank_of


@dataclass(frozen=True, kw_only=True)
class ByRows(Optimizer):
    """Another optimiser's step, which for each table in `rows` is worked out and made on those rows alone."""

    optimizer: Optimizer
    rows: dict[Node, Node]

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        for g, w in pairs:
            changes = list(self.optimizer.changes([(g, w)], rate))
            yield from _on_rows(changes, g, self.rows[w]) if w in self.rows else changes


def _on_rows(changes: list[Node], gradient: Node, rows: Node) -> Iterator[Node]:
    tables = [change.inputs[0] for change in changes]
    count: Any = (tables[0].shape or ())[0]
    drops = [change.inputs[0] - change.inputs[1] if change.op is assign else change.inputs[1] for change in changes]
    short = substitute(drops, {table: ops.gather(table, rows) for table in (gradient, *tables)})
    # A row that was looked up several times takes its step once: at the lookup whose number it ends up with.
    numbers = ops.range(ops.size(rows))
    is_counted = ops.equal(ops.gather(with_rows(ops.zeros([count], "int32"), numbers, rows), rows), numbers)
    for table, drop in zip(tables, drops, strict=True):
        once = ops.where(with_rank_of(is_counted, short[drop]), short[drop], 0)
        yield assign_sub(table, segment_sum(once, rows, count))


class SharedAdam(Adam):
    """Adam with one count of steps, however many training operations use it and whichever variables they change."""

    def slot(self, variable: Variable, name: str, initial: Any = 0.0) -> Variable:
        if name.endswith("_count"):
            owners = (w for w, key in self.slots if (key, w.graph, w.dtype) == (name, variable.graph, variable.dtype))
            variable = next(owners, variable)
        return super().slot(variable, name, initial)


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
