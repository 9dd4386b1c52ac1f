"""What training leaves behind: a record to read, and the state from which it goes on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import NotRecordedError
from tfmini.graph import Node
from tfmini.train.optimizer import Optimizer

OPTIMIZER = "optimizer/"  # how the names of an optimiser's memory begin


@dataclass(repr=False)
class History:
    """Lists with one number an epoch, as `history.loss` or `history["loss"]`; `series` holds them all.

    `loss` and the metrics are means over the epoch's mini-batches, and `loss` includes the L2 penalty.
    `val_loss` and the like are measured at the end of the epoch, with no penalty and no dropout.
    `best_epoch`, counted from 1, is the one whose weights early stopping kept.
    `snapshots` holds {epoch: (weights, biases)} after `fit(..., record=k)`; epoch 0 is the start.
    `batch_loss` has one number a step instead. Only the History that `fit` returns has it.
    `epochs_before` tells how long the network had been trained at that start.
    """

    series: dict[str, list[float]] = field(default_factory=lambda: {"loss": []})
    best_epoch: int | None = None
    snapshots: dict[int, tuple[list[Array], list[Array]]] = field(default_factory=dict, compare=False)
    epochs_before: int = field(default=0, compare=False)
    _batch_losses: tuple[Sequence[Array], float] | None = field(default=None, init=False, compare=False)

    @property
    def epochs(self) -> int:
        """How many epochs were finished."""
        return len(self.series["loss"])

    @property
    def batch_loss(self) -> list[float]:
        """The loss on the mini-batch of each step, before that step changed the weights."""
        return self["batch_loss"]

    def keep_batch_losses(self, chunks: Sequence[Array], unit: float) -> None:
        """They stay arrays until someone asks, as a list of them would take longer than some steps do."""
        self._batch_losses = (chunks, unit)

    def extend(self, later: "History") -> None:
        """Add a later history. A series that only one of the two has is NaN in the other's epochs."""
        gap, epochs = [float("nan")], self.epochs
        for name in [*self.series, *(name for name in later.series if name not in self.series)]:
            if name not in self.series:
                self.series[name] = gap * epochs
            self.series[name] += later.series.get(name) or gap * later.epochs
        self.best_epoch = later.best_epoch and epochs + later.best_epoch
        self.snapshots |= {epochs + epoch: snapshot for epoch, snapshot in later.snapshots.items()}

    def __getitem__(self, name: str) -> list[float]:
        if name == "batch_loss":
            if self._batch_losses is None:
                raise NotRecordedError("only the History that `fit` returns has batch_loss: history = net.fit(X, y)")
            chunks, unit = self._batch_losses
            return [loss * unit for chunk in chunks for loss in chunk.ravel().tolist()]
        if name not in self.series:
            raise NotRecordedError(
                f"history.series has {', '.join(self.series)}, but no {name!r}; "
                'fit records more if it is given metrics=["accuracy"] or validation_data=(X, y)'
            )
        return self.series[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.series)

    def __getattr__(self, name: str) -> list[float]:
        if name.startswith("_") or name == "series":  # asked by pickle and copy, before there are any series
            raise AttributeError(name)
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.series]

    def __repr__(self) -> str:
        last = "".join(f", {name} {values[-1]:.4g}" for name, values in self.series.items() if values)
        return f"<History of {self.epochs} epoch{'s' * (self.epochs != 1)}{last}>"


@dataclass
class Progress:
    """All that the next `fit` needs, besides the weights, to go on as if training had never stopped."""

    epochs: int = 0  # with the network's seed, this fixes the next shuffle
    steps: int = 0
    optimizer: Any = None
    memory: dict[str, Array] = field(default_factory=dict)  # the optimiser's slots and dropout's random state, by name
    batch_size: int | None = 32
    l2: float = 0.0
    dropout: tuple[float, ...] = ()  # for each hidden layer
    losses: tuple[Any, ...] = ()  # for each output
    loss_weights: tuple[float, ...] = ()
    class_weights: tuple[Any, ...] = ()  # for each output: None, "balanced", or a number for each class

    def memory_for(self, optimizer: Optimizer) -> dict[str, Array]:
        """An equal optimiser keeps its memory, and any other starts with none."""
        if optimizer is self.optimizer or optimizer == self.optimizer:
            return self.memory
        return {name: value for name, value in self.memory.items() if not name.startswith(OPTIMIZER)}

    def age(self, parameter: Node) -> int:
        """How many steps the optimiser has taken with a parameter, which may have been frozen for others."""
        return int(self.memory.get(f"{OPTIMIZER}{parameter.name}/age", 0))

    def aged(self, parameters: list[Node], steps: int) -> dict[str, Array]:
        """The part of `memory` that holds their ages, after some more steps."""
        return {f"{OPTIMIZER}{node.name}/age": np.array(self.age(node) + steps) for node in parameters}
