"""The training loop. Python sees only chunks: runs of steps that take a fraction of a second in one compiled call.

A chunk counts only once it is checked. Otherwise the session goes back to the last checkpoint and a shorter chunk is
tried, which finds the very step that diverges, or the very epoch at which to stop. Results never depend on the chunks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import NonFiniteError
from tfmini.graph import Variable
from tfmini.runtime.finite import is_finite
from tfmini.train.history import History, Progress
from tfmini.train.reporting import divergence, progress_bar
from tfmini.train.shuffling import shuffled
from tfmini.train.stopping import Best

if TYPE_CHECKING:
    from tfmini.network.network import Network
    from tfmini.train.data import Examples
    from tfmini.train.objective import Scorer, Trainer

# Rough costs in microseconds. Chunks are sized from these and from counts, never from a clock.
CHUNK = 200_000
PER_LAYER = {"interpreter": 1000, "numpy": 15, "numba": 0.5}
PER_PRODUCT, PER_PARAMETER, PER_UNIT = 2e-5, 2e-3, 5e-3
# Up to this many batches and numbers an epoch, fetching the weights at each step beats ending a chunk at each epoch.
FEW_BATCHES, FEW_NUMBERS = 64, 500_000
MOST_ROWS, MOST_NUMBERS = 1 << 19, 1 << 22  # in the order of one chunk, and in the weights that it fetches


class Job(NamedTuple):
    """What one `fit` was asked to do."""

    examples: Examples
    epochs: int
    batch_size: int
    shuffle: bool
    validation: tuple[Scorer, Examples] | None
    patience: int | None
    record: int


class Checkpoint(NamedTuple):
    """Training at a whole step. One assignment replaces it, so Ctrl-C finds it whole."""

    state: dict[Variable, Array]
    steps: int = 0
    best: Best = Best()
    unfinished: Sequence[Array] = ()  # each score in the batches so far of an unfinished epoch


class Training:
    """One call of `fit`."""

    def __init__(self, net: Network, trainer: Trainer, job: Job) -> None:
        self.net, self.trainer, self.job = net, trainer, job
        self.rows = len(job.examples.x)
        self.shares = np.diff([*range(0, self.rows, job.batch_size), self.rows]) / self.rows  # of an epoch, by batch
        self.batches, self.size = len(self.shares), net.parameter_count
        self.last_step = job.epochs * self.batches
        self.longest = max(1, MOST_ROWS // job.batch_size)  # the most steps in a chunk
        self.follows_weights = False
        if job.validation or job.patience:
            self.follows_weights = self.batches <= FEW_BATCHES and self.batches * self.size <= FEW_NUMBERS
            self.longest = min(self.longest, MOST_NUMBERS // self.size if self.follows_weights else self.batches)
        evenly = np.linspace(0, float(job.epochs), min(job.record, job.epochs + 1))
        self.recorded = np.unique(evenly.round().astype(int))
        self.order = (-1, np.empty(0))  # the latest single epoch and its order, kept while it runs in pieces

        names = [*trainer.scores, *(f"val_{name}" for name in trainer.scores if job.validation)]
        self.history = History({name: [] for name in names})
        memory = net.progress.memory
        if trainer.recipe.optimizer != net.progress.optimizer:
            memory = {name: value for name, value in memory.items() if not name.startswith("optimizer/")}
        self.memory = memory
        self.done = Checkpoint(trainer.load(net.session.run(net.parameters), memory))

    def run(self, verbose: bool) -> History:
        try:
            with progress_bar(self.history, self.job.epochs, verbose) as show:
                while self.done.steps < self.last_step:
                    self._record(only_if_due=True)
                    self._try_chunk()
                    show(self.done.steps, self.last_step)
        finally:
            self._hand_over()
        return self.history

    def _try_chunk(self) -> None:
        trainer, done = self.trainer, self.done
        order = self._next_rows()
        fetches = [trainer.step, *trainer.scores.values(), *(trainer.parameters if self.follows_weights else ())]
        data = {trainer.x: self.job.examples.x, trainer.y: self.job.examples.y}
        expected_steps = self.net.progress.steps + self.job.epochs * self.batches
        _, *fetched = trainer.session.run_batches(fetches, data, order, self.job.batch_size, None, expected_steps)
        scores, weights = fetched[: len(trainer.scores)], fetched[len(trainer.scores) :]
        steps, state = scores[0].size, trainer.session.snapshot()

        if not all(map(is_finite, (scores[0], *state.values()))):
            trainer.session.restore(done.state)
            if steps == 1:
                raise self._divergence(order[0])
            self.longest = steps // 2
            return
        if done.unfinished:
            scores = [np.hstack(pair) for pair in zip(done.unfinished, scores, strict=True)]
        if scores[0].shape[1] < self.batches:
            self.done = Checkpoint(state, done.steps + steps, done.best, scores)
        else:
            stacks = [values[:, -1] for values in weights] or [state[own][None] for own in trainer.parameters]
            self._finish_epochs(Checkpoint(state, done.steps + steps, done.best), scores, stacks)

    def _finish_epochs(self, reached: Checkpoint, scores: list[Array], stacks: list[Array]) -> None:
        job, before = self.job, self.done.steps // self.batches
        series = {name: (each * self.shares).sum(1) for name, each in zip(self.trainer.scores, scores, strict=True)}
        if job.validation:
            scorer, examples = job.validation
            series |= {f"val_{name}": each for name, each in scorer.score(examples, stacks, job.epochs).items()}
        if job.patience:
            losses = series.get("val_loss", series["loss"])
            if allowed := reached.best.epochs_allowed(losses, before, job.patience):
                self.last_step = (before + allowed) * self.batches
                if allowed < len(losses):
                    self.trainer.session.restore(self.done.state)
                    return
            reached = reached._replace(best=reached.best.after(losses, before, stacks))
        for name, values in series.items():
            self.history.series[name] += values.tolist()
        self.done = reached

    def _next_rows(self) -> Array:
        """The rows of the next chunk: some whole epochs, or a piece of one."""
        job, (epoch, batch) = self.job, divmod(self.done.steps, self.batches)
        moment = self._steps_in_a_moment()
        growing = max(1, moment // 16, 3 * self.done.steps)  # so that an early Ctrl-C does not lose all that was done
        steps = min(moment, growing, self.longest, self.last_step - self.done.steps)
        if job.record:
            steps = min(steps, int(self.recorded[self.recorded > epoch][0] - epoch) * self.batches)
        if job.patience:  # all that runs past the stop is wasted
            steps = min(steps, max(job.patience, epoch) * self.batches)
        if not batch and steps >= self.batches:
            return self._orders(epoch, steps // self.batches)
        if self.order[0] != epoch:
            self.order = (epoch, self._orders(epoch, 1))
        return self.order[1][:, batch * job.batch_size : (batch + steps) * job.batch_size]

    def _orders(self, epoch: int, count: int) -> Array:
        if self.job.shuffle and self.batches > 1:
            return shuffled(self.net.seed, self.net.progress.epochs + epoch, count, self.rows)
        return np.broadcast_to(np.arange(self.rows), (count, self.rows))

    def _steps_in_a_moment(self) -> int:
        session, sizes = self.trainer.session, self.net.sizes
        tier = session.last_tier if self.done.steps else session.tier
        rows = self.job.batch_size + (len(self.job.validation[1].x) / self.batches if self.job.validation else 0)
        cost = PER_LAYER.get(tier or "", PER_LAYER["numpy"]) * (len(sizes) - 1) + PER_PARAMETER * self.size
        return max(1, int(CHUNK / (cost + rows * (PER_PRODUCT * self.size + PER_UNIT * sum(sizes)))))

    def _record(self, only_if_due: bool = False) -> None:
        epoch, batch = divmod(self.done.steps, self.batches)
        if self.job.record and not batch and (not only_if_due or epoch in self.recorded):
            values = [self.done.state[own].copy() for own in self.trainer.parameters]
            self.history.snapshots[epoch] = (values[::2], values[1::2])

    def _hand_over(self) -> None:
        """Give the network the last checkpoint, whether training ended, diverged or was interrupted."""
        net, trainer, (state, steps, best, _) = self.net, self.trainer, self.done
        self._record()
        for values in self.history.series.values():
            del values[steps // self.batches :]
        parameters = [state[own] for own in trainer.parameters]
        if best.epoch:
            self.history.best_epoch, parameters = best.epoch, list(best.parameters)
        memory = self.memory | {variable.name: np.asarray(state[variable]) for variable in trainer.memory}
        before = net.progress
        net.session.restore(dict(zip(net.parameters, parameters, strict=True)))
        net.progress = Progress(
            before.epochs + self.history.epochs, before.steps + steps, trainer.recipe.optimizer, memory
        )
        net.history.extend(self.history)
        net.last_tier = trainer.session.last_tier

    def _divergence(self, rows: Array) -> NonFiniteError:
        trainer, (x, y), steps = self.trainer, self.job.examples, self.done.steps
        feeds = {trainer.x: x[rows], trainer.y: y[rows]}
        node = trainer.session.first_non_finite([trainer.scores["loss"], trainer.step], feeds)
        rate = trainer.recipe.optimizer.learning_rate
        return divergence(steps + 1, steps // self.batches + 1, node, self.job.examples, rate)
