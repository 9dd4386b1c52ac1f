"""Gradient descent and its descendants, with TensorFlow 1's formulas. Below, w is a variable and g its gradient."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tfmini.arguments import as_scalar, number
from tfmini.graph import OPS, Node, is_node
from tfmini.ops import assign, assign_sub, not_equal, sqrt, square, where
from tfmini.train.optimizer import Optimizer, Pairs, Rate


@dataclass(frozen=True)
class SGD(Optimizer):
    """Plain gradient descent: w ← w − rate × g. See `tf.Optimizer` for schedules and clipping."""

    by_rows: ClassVar[bool] = True

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        for g, w in pairs:
            yield assign_sub(w, rate * g)


@dataclass(frozen=True)
class Momentum(Optimizer):
    """Descent that gathers speed: v ← momentum × v + g, and w ← w − rate × v.

    With `nesterov`, the step looks ahead: w ← w − rate × (g + momentum × v).
    """

    momentum: float | Node = 0.9
    nesterov: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_node(self.momentum):
            number("momentum", self.momentum)

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        momentum, tiny = as_scalar(self.momentum, rate.dtype), _tiny(rate)
        for g, w in pairs:
            v = self.slot(w, "velocity")
            next_v = momentum * v + g + tiny - tiny
            yield assign(v, next_v)
            yield assign_sub(w, rate * (g + momentum * next_v if self.nesterov else next_v))


@dataclass(frozen=True)
class Adagrad(Optimizer):
    """Smaller steps for weights that have moved much: s ← s + g², and w ← w − rate × g / √s."""

    initial_accumulator_value: float = 0.1
    by_rows: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        number("initial_accumulator_value", self.initial_accumulator_value, positive=True)

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        tables = _tables(pairs)
        for g, w in pairs:
            s = self.slot(w, "squares", self.initial_accumulator_value)
            next_s = s + square(g)
            yield assign(s, next_s)
            yield assign_sub(w, _where_used(g, w in tables, rate * g / sqrt(next_s), 0))


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Adagrad that forgets: s ← decay × s + (1 − decay) × g², from s = 1, and w ← w − rate × g / √(s + epsilon).

    With `momentum`, those steps gather speed.
    """

    learning_rate: Rate = 0.001
    decay: float = 0.9
    momentum: float = 0.0
    epsilon: float = 1e-10

    def __post_init__(self) -> None:
        super().__post_init__()
        number("decay", self.decay, below=1)
        number("momentum", self.momentum)
        number("epsilon", self.epsilon)

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        # The slot holds (s + epsilon) / (1 − decay): that takes fewer ops, and cannot fade to a denormal number.
        rate, tiny = rate / math.sqrt(1 - self.decay), _tiny(rate)
        for g, w in pairs:
            s = self.slot(w, "squares", (1 + self.epsilon) / (1 - self.decay))
            next_s = self.decay * s + square(g) + max(self.epsilon, tiny**2)
            step = rate * g / sqrt(next_s)
            if self.momentum:
                v = self.slot(w, "velocity")
                step = self.momentum * v + step + tiny - tiny
                yield assign(v, step)
            yield assign(s, next_s)
            yield assign_sub(w, step)


@dataclass(frozen=True)
class Adam(Optimizer):
    """Momentum and RMSProp together, and the usual first choice. At step t:

    m ← beta1 × m + (1 − beta1) × g
    v ← beta2 × v + (1 − beta2) × g²
    w ← w − rate × √(1 − beta2^t) / (1 − beta1^t) × m / (√v + epsilon)
    """

    learning_rate: Rate = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        number("beta1", self.beta1, below=1)
        number("beta2", self.beta2, below=1)
        number("epsilon", self.epsilon)

    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        # The slots hold fading sums, m / (1 − beta1) and v / (1 − beta2), which take fewer ops than fading means.
        # Dividing each by a count of its terms that fades alike, (1 − beta^t) / (1 − beta), is the bias correction.
        counts = []
        for name, beta in (("m_count", self.beta1), ("v_count", self.beta2)):
            count = self.slot(pairs[0][1], name, np.zeros((), rate.dtype))
            counts.append(beta * count + 1)
            yield assign(count, counts[-1])
        rate, tiny = rate * sqrt(counts[1]) / counts[0], _tiny(rate)
        epsilon = self.epsilon / math.sqrt(1 - self.beta2)
        tables = _tables(pairs) if self.by_rows else set()
        for g, w in pairs:
            m, v, lifted = self.slot(w, "m"), self.slot(w, "v"), g + tiny
            next_m = self.beta1 * m + lifted - tiny
            next_v = self.beta2 * v + square(lifted)
            step = rate * (next_m / (sqrt(next_v) + epsilon))
            yield assign(m, _where_used(g, w in tables, next_m, m))
            yield assign(v, _where_used(g, w in tables, next_v, v))
            yield assign_sub(w, _where_used(g, w in tables, step, 0))


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam with decoupled weight decay: each step also does w ← w − rate × weight_decay × w.

    An L2 penalty goes through Adam's division by √v, and so hardly shrinks weights with large gradients. This does.
    """

    weight_decay: float = 0.01


@dataclass(frozen=True)
class LazyAdam(Adam):
    """Adam, but in a table of embeddings, an entry whose gradient is 0 keeps its value, its m and its v.

    Adam goes on moving every row that was ever looked up, so its step takes as long as the table is. This one's does
    not. It is another optimiser, with other results: PyTorch's SparseAdam.
    """

    by_rows: ClassVar[bool] = True


def _tables(pairs: Pairs) -> set[Node]:
    """The variables whose rows are looked up."""
    return {node.inputs[0] for node in pairs[0][1].graph if node.op is OPS["gather"]}


def _where_used(g: Node, is_table: bool, new: Node, old: Any) -> Node:
    """For a table, this tells the compiler that rows without a gradient stay as they are."""
    return where(not_equal(g, 0), new, old) if is_table else new


def _tiny(like: Node) -> float:
    """A number far below any gradient that matters, whose square is still a normal float.

    Behind a dead relu g is 0, and a fading sum sinks to denormal numbers, on which processors are many times slower.
    Adding this and taking it away again rounds such sums off first, and leaves an exact 0 as it is.
    """
    return 2.0**-500 if like.dtype.itemsize > 4 else 2.0**-60
