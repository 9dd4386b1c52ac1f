"""The training loop. Python sees only chunks: runs of steps that take a fraction of a second in one compiled call.

A chunk counts only once it is checked. Otherwise the session goes back to the last checkpoint and a shorter chunk is
tried, which finds the very step that diverges, or the very epoch at which to stop. Results never depend on the chunks.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import NonFiniteError
from tfmini.graph import Variable
from tfmini.runtime.non_finite import is_finite
from tfmini.train.data.examples import Examples
from tfmini.train.fitting.objective import Scorer, Trainer
from tfmini.train.fitting.reporting import divergence, progress_bar
from tfmini.train.fitting.scores import Scoring
from tfmini.train.fitting.shuffling import shuffled
from tfmini.train.fitting.statistics import FEW_ROWS, fingerprint, sample_blocks
from tfmini.train.fitting.stopping import Best
from tfmini.train.fitting.unfinished import UnfinishedEpoch
from tfmini.train.history import History, Progress
from tfmini.train.predictor import Predictor

# Rough costs in microseconds. Chunks are sized from these and from counts, never from a clock.
CHUNK = 200_000
PER_NODE = {"interpreter": 330, "numpy": 5, "native": 0.17}
PER_PRODUCT, PER_PARAMETER, PER_VALUE = 2e-5, 2e-3, 1.7e-3
# Up to this many batches and numbers an epoch, fetching the weights at each step beats ending a chunk at each epoch.
FEW_BATCHES, FEW_NUMBERS = 64, 500_000
MOST_ROWS, MOST_NUMBERS = 1 << 19, 1 << 22  # in the order of one chunk, and in the weights that it fetches
RUNNING, ROWS = "running/", "rows"  # in `Progress.memory`: running averages, and the fingerprint of the last examples


class Assignment(NamedTuple):
    """What one `fit` was asked to do, and the next one will not remember."""

    examples: Examples
    length: int
    unit: Literal["epoch", "step"]
    shuffle: bool
    measured: dict[str, tuple[Scorer, Examples]]  # after each epoch, by the prefix of their series
    patience: int | None
    record: int


class Checkpoint(NamedTuple):
    """Training at a whole step. One assignment replaces it, so Ctrl-C finds it whole."""

    state: dict[Variable, Array]
    after_last_epoch: dict[Variable, Array]  # the state as it was then
    steps: int  # since the start of the epoch in which this fit began
    best: Best = Best()
    unfinished: Sequence[Array] = ()  # each score in the batches so far of an unfinished epoch
    losses: tuple[Array, ...] = ()  # of each step of this fit, by chunk


class Training:
    """One call of `fit`."""

    def __init__(self, net: Predictor, trainer: Trainer, asked: Assignment, progress: Progress) -> None:
        self.net, self.trainer, self.asked, self.progress = net, trainer, asked, progress
        self.examples, self.rows = asked.examples, asked.examples.rows
        self.batch_size = min(self.rows, progress.batch_size or self.rows)
        self.batches, self.size = -(-self.rows // self.batch_size), net.parameter_count
        self.fractions = np.minimum(np.arange(self.rows, 0, -self.batch_size), self.batch_size) / self.rows  # by batch
        self.work = net.size_for(x.shape for x in self.examples.x)
        targets = list(map(Scoring.fed, trainer.recipe.scorings, self.examples.y))
        self.data = dict(zip(trainer.inputs, self.examples.inputs, strict=True))
        self.data |= trainer.scored.feeds(self.examples._replace(y=targets))
        self.begun = UnfinishedEpoch.remembered(
            progress.memory, [fingerprint(self.examples), self.rows, self.batch_size]
        )
        self.first_step = self.begun.steps
        if asked.unit == "step":
            self.last_step = self.first_step + asked.length
        else:
            self.last_step = max(self.first_step, asked.length * self.batches)
        self.epochs = -(-self.last_step // self.batches)  # whole or not
        self.expected_steps = progress.steps + self.last_step - self.first_step  # in the network's life so far
        self.longest = max(1, MOST_ROWS // self.batch_size)  # the most steps in a chunk
        self.follows_weights = False
        if asked.measured or asked.patience:
            self.follows_weights = self.batches <= FEW_BATCHES and self.batches * self.size <= FEW_NUMBERS
            self.longest = min(self.longest, MOST_NUMBERS // self.size if self.follows_weights else self.batches)
        if asked.record:
            evenly = np.linspace(0, float(self.epochs), min(asked.record, self.epochs + 1))
            self.recorded = np.unique(evenly.round().astype(int))
        self.order = (-1, np.empty(0))  # the latest single epoch and its order, kept while it runs in pieces

        later = [prefix + name for prefix, (scorer, _) in asked.measured.items() for name in scorer.scored.scores]
        self.history = History({name: [] for name in [*trainer.scores, *later]}, epochs_before=progress.epochs)
        self.sample, self.running = self._sample_for_statistics(), {}
        values = net.model.get_values()
        if self.sample and trainer.statistics:  # training goes on from its running averages, not from measured ones
            pairs = enumerate(net.model.parameters.items())
            self.running = {RUNNING + node.name: at for at, (one, node) in pairs if one in trainer.statistics.averages}
            for name, at in self.running.items():
                values[at] = progress.memory.get(name, values[at])
        state = trainer.load(values, progress.memory)
        self.done = Checkpoint(state, state, self.first_step, unfinished=self.begun.scores_for([*trainer.scores]))

    @property
    def steps_taken(self) -> int:
        return self.done.steps - self.first_step

    def run(self, verbose: bool) -> None:
        with progress_bar(self.history, self.asked.length, self.asked.unit, verbose) as show:
            while self.done.steps < self.last_step:
                if self.asked.record and self.done.steps // self.batches in self.recorded:
                    self._record_last_epoch()
                self._try_chunk()
                show(self.steps_taken, self.last_step - self.first_step, self._epoch_so_far())
        self.trainer.held = self.done.state

    def hand_over(self) -> Progress:
        """Give the layers the last checkpoint, whether training ended, diverged or was interrupted."""
        trainer, history, done, before = self.trainer, self.history, self.done, self.progress
        for values in history.series.values():
            del values[done.steps // self.batches :]
        history.best_epoch = done.best.epoch or None
        history.keep_batch_losses(done.losses, trainer.scores["loss"].unit)
        if self.asked.record:
            self._record_last_epoch()
            if done.best.epoch:
                self._record(done.best.epoch, done.best.parameters)
            history.snapshots = dict(sorted(history.snapshots.items()))
        latest = [done.state[own] for own in trainer.parameters]
        if self.steps_taken:
            self.net.model.set_values(done.best.parameters or self._settled(latest))
        trained = [node for node, at in zip(self.net.parameters, trainer.recipe.cohorts, strict=True) if at is not None]
        memory = {name: np.asarray(done.state[variable]) for name, variable in trainer.memory.items()}
        if trainer.statistics:
            memory |= {name: latest[at] for name, at in self.running.items()} | {
                ROWS: np.array(fingerprint(self.examples))
            }
        unfinished = done.unfinished if done.steps == self.last_step else ()  # one that was interrupted begins again
        epoch = self.begun._replace(scores=dict(zip(trainer.scores, unfinished, strict=False)))
        memory = epoch.within(before.memory | memory | before.aged(trained, self.steps_taken))
        return replace(
            before, epochs=before.epochs + history.epochs, steps=before.steps + self.steps_taken, memory=memory
        )

    def unscaled(self) -> Examples:
        """The inputs and the targets that went through no scaler."""
        x, y = self.examples[:2]
        return Examples(
            [v for v, end in zip(x, self.net.input_ends, strict=True) if not (end.encoding.scaler or end.vocabulary)],
            [values for values, one in zip(y, self.net.output_encodings, strict=True) if not one.scaler],
        )

    def _sample_for_statistics(self) -> list[list[Array]]:
        """The rows on which to measure batch normalisation's statistics, or none if its running averages are better."""
        statistics, last_rows = self.trainer.statistics, self.progress.memory.get(ROWS)
        if not (statistics and statistics.averages) or self.batch_size == 1:  # single rows train with the averages
            return []
        if self.rows < FEW_ROWS and self.epochs == 1 and last_rows not in (None, fingerprint(self.examples)):
            return []  # the user gives a few new rows at a time
        return sample_blocks(
            self.examples, self.work.values, self.net.block_rows((x.shape for x in self.examples.x), 4)
        )

    def _settled(self, values: Sequence[Array]) -> Sequence[Array]:
        """The parameters, with the statistics that suit them."""
        statistics = self.trainer.statistics
        return statistics.measured(values, self.sample) if statistics and self.sample else values

    def _epoch_so_far(self) -> dict[str, float]:
        named = zip(self.trainer.scores.items(), self.done.unfinished, strict=False)
        return {name: float(each.mean()) * score.unit for (name, score), each in named}

    def _try_chunk(self) -> None:
        trainer, done = self.trainer, self.done
        order, nodes = self._next_rows(), [score.node for score in trainer.scores.values()]
        fetches = [trainer.step, *nodes, *(trainer.parameters if self.follows_weights else ())]
        _, *fetched = trainer.session.run_batches(fetches, self.data, order, self.batch_size, None, self.expected_steps)
        scores, weights = fetched[: len(nodes)], fetched[len(nodes) :]
        steps, state = scores[0].size, trainer.session.snapshot()

        if not all(map(is_finite, (scores[0], *state.values()))):
            trainer.session.restore(done.state)
            if steps == 1:
                raise self._divergence(order[0])
            self.longest = steps // 2
            return
        reached = done._replace(state=state, steps=done.steps + steps, losses=(*done.losses, scores[0]))
        if done.unfinished:
            scores = [np.hstack(pair) for pair in zip(done.unfinished, scores, strict=True)]
        if scores[0].shape[1] < self.batches:
            self.done = reached._replace(unfinished=scores)
        else:
            stacks = [values[:, -1] for values in weights] or [state[own][None] for own in trainer.parameters]
            self._finish_epochs(reached._replace(after_last_epoch=state, unfinished=()), scores, stacks)

    def _finish_epochs(self, reached: Checkpoint, scores: list[Array], stacks: list[Array]) -> None:
        asked, before = self.asked, self.done.steps // self.batches
        named = zip(self.trainer.scores.items(), scores, strict=True)
        series = {name: (each * self.fractions).sum(1) * score.unit for (name, score), each in named}
        if self.sample and (asked.measured or asked.patience):
            stacks = list(map(np.stack, zip(*map(self._settled, zip(*stacks, strict=True)), strict=True)))
        for prefix, (scorer, examples) in asked.measured.items():
            block_rows = self.net.block_rows((x.shape for x in examples.x), 4)
            for name, each in scorer.score(examples, stacks, block_rows, self.epochs).items():
                series.setdefault(prefix + name, each)
        if asked.patience:
            losses = series.get("val_loss", series["loss"])
            if allowed := reached.best.epochs_allowed(losses, before, asked.patience):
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
        asked, (epoch, batch) = self.asked, divmod(self.done.steps, self.batches)
        moment = self._steps_in_a_moment()
        growing = max(1, moment // 16, 3 * self.done.steps)  # so that an early Ctrl-C does not lose all that was done
        steps = min(moment, growing, self.longest, self.last_step - self.done.steps)
        if asked.record:
            steps = min(steps, int(self.recorded[self.recorded > epoch][0] - epoch) * self.batches)
        if asked.patience:  # all that runs past the stop is wasted
            steps = min(steps, max(asked.patience, epoch) * self.batches)
        if not batch and steps >= self.batches:
            return self._orders(epoch, steps // self.batches)
        if self.order[0] != epoch:
            self.order = (epoch, self._orders(epoch, 1))
        return self.order[1][:, batch * self.batch_size : (batch + steps) * self.batch_size]

    def _orders(self, epoch: int, count: int) -> Array:
        if self.asked.shuffle and self.batches > 1:
            earlier = self.progress.epochs + self.begun.given_up
            return shuffled(self.trainer.recipe.seed, earlier + epoch, count, self.rows)
        return np.broadcast_to(np.arange(self.rows), (count, self.rows))

    def _steps_in_a_moment(self) -> int:
        session, work, optimizer = self.trainer.session, self.work, self.progress.optimizer
        tier = session.last_tier if self.steps_taken else session.tier
        rows = self.batch_size + sum(examples.rows for _, examples in self.asked.measured.values()) / self.batches
        by_rows = optimizer.by_rows and not (optimizer.weight_decay or optimizer.clip_norm or self.progress.l2)
        updated = self.size - work.looked_up * by_rows
        cost = PER_NODE.get(tier or "", PER_NODE["numpy"]) * work.nodes + PER_PARAMETER * updated
        return max(1, int(CHUNK / (cost + rows * (PER_PRODUCT * work.products + PER_VALUE * work.values))))

    def _record_last_epoch(self) -> None:
        values = [self.done.after_last_epoch[own] for own in self.trainer.parameters]
        epoch = self.done.steps // self.batches
        if epoch not in self.history.snapshots:
            self._record(epoch, self._settled(values) if epoch else self.net.model.get_values())

    def _record(self, epoch: int, values: Sequence[Array]) -> None:
        weights, biases = self.history.snapshots[epoch] = ([], [])
        for parameter, value in zip(self.net.model.parameters, values, strict=True):
            (weights if parameter.is_weight else biases).append(np.array(value))

    def _divergence(self, rows: Array) -> NonFiniteError:
        trainer, epoch = self.trainer, self.done.steps // self.batches + 1
        feeds = {node: values[rows] for node, values in self.data.items()}
        node = trainer.session.first_non_finite([trainer.scores["loss"].node, trainer.step], feeds)
        error = divergence(self.steps_taken + 1, epoch, node, self.unscaled(), self.progress.optimizer.learning_rate)
        error.history = self.history  # type: ignore[attr-defined]
        return error
