"""Early stopping: end training once the loss has not improved for a while, and keep the best weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array


class Best(NamedTuple):
    """The epoch, counted from 1, with the lowest loss so far."""

    epoch: int = 0
    loss: float = np.inf
    parameters: Sequence[Array] = ()

    def epochs_allowed(self, losses: Array, epochs_before: int, patience: int) -> int | None:
        """After how many of these further epochs `patience` have gone by without a new lowest loss, if they do."""
        epochs = epochs_before + 1 + np.arange(len(losses))
        lowest_before = np.fmin.accumulate(np.append(self.loss, losses))[:-1]
        best_epochs = np.maximum.accumulate(np.where(losses < lowest_before, epochs, self.epoch))
        tired = epochs - best_epochs >= patience
        return int(tired.argmax()) + 1 if tired.any() else None

    def after(self, losses: Array, epochs_before: int, stacks: Sequence[Array]) -> "Best":
        """The best, with these further epochs; `stacks` holds each parameter's values at their ends."""
        at = int(np.where(losses < self.loss, losses, np.inf).argmin())
        if not losses[at] < self.loss:
            return self
        return Best(epochs_before + at + 1, losses[at], [stack[at].copy() for stack in stacks])
