"""The epoch that `fit(steps=)` left unfinished, and from whose middle the next `fit` goes on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

EPOCH = "epoch/"  # how its names in `Progress.memory` begin
SCORES = EPOCH + "scores/"


class UnfinishedEpoch(NamedTuple):
    """With no scores, there is none."""

    scores: Mapping[str, Array]  # by name, in each of its batches so far
    batching: list[int]  # the rows' fingerprint, their number and the batch size
    given_up: int  # how many unfinished epochs were dropped, each of which has used up a shuffle

    @classmethod
    def remembered(cls, memory: Mapping[str, Array], batching: list[int]) -> "UnfinishedEpoch":
        """That in a network's memory, if it was cut into the same batches. Otherwise a new epoch begins."""
        scores = {name.removeprefix(SCORES): each for name, each in memory.items() if name.startswith(SCORES)}
        given_up = int(memory.get(EPOCH + "given_up", 0))
        if scores and memory[EPOCH + "batching"].tolist() != batching:
            return cls({}, batching, given_up + 1)
        return cls(scores, batching, given_up)

    @property
    def steps(self) -> int:
        return self.scores["loss"].size if self.scores else 0

    def scores_for(self, names: Sequence[str]) -> list[Array]:
        """A metric that was not asked for then is NaN."""
        return [self.scores.get(name, np.full((1, self.steps), np.nan)) for name in names] if self.scores else []

    def within(self, memory: Mapping[str, Array]) -> dict[str, Array]:
        """The memory, with this epoch in place of any that it had."""
        own = {SCORES + name: each for name, each in self.scores.items()}
        if own:
            own[EPOCH + "batching"] = np.array(self.batching, np.int64)
        if self.given_up:
            own[EPOCH + "given_up"] = np.array(self.given_up, np.int64)
        return {name: value for name, value in memory.items() if not name.startswith(EPOCH)} | own
