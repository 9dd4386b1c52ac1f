"""One network on one set of data: its training, its losses, and the record of all that was done to it."""

import math
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from tfmini.datasets import split
from tfmini.draw.playground.data import Data
from tfmini.draw.playground.script import Edit, Fit, Script
from tfmini.draw.playground.settings import OF_TRAINING, OPTIMIZERS, OWN, Settings
from tfmini.errors import NonFiniteError
from tfmini.network import History, Network

MOST_MEASURED = 2000  # rows of each part, on which the losses are measured
MOST_MEASUREMENTS = 240
RISEN, DIVERGED = 3, 1e4  # times the loss at the start


class Run:
    """It trains `network` in place. Without one, it makes a new one to the settings."""

    scores: list[dict[str, float]]  # of each part, as last measured
    _is_measured: bool  # whether those are of the network as it is now

    def __init__(self, data: Data, settings: Settings, network: Network | None) -> None:
        self.data, self.validation_split = data, settings.validation_split
        self.places = self.places_for(data, settings)
        self.parts = [(data.X[places], data.y[places]) for places in self.places]
        self._arguments = None if network else _arguments_for(data, settings)
        self.network = network or Network(**self._arguments or {})
        _introduce(self.network, data, self.parts[0], is_new=network is None)
        self._first = deepcopy(self.network)
        self._begin(self._arguments or self._first)

    @staticmethod
    def places_for(data: Data, settings: Settings) -> list[np.ndarray]:
        """The places of the rows to train on, and of any that are held out."""
        rows, held_out = np.arange(len(data.X)), settings.validation_split
        return [part for part, _ in split(rows, rows, held_out)] if held_out else [rows]

    def _begin(self, start: dict[str, Any] | Network) -> None:
        self.script, self._own = Script(start), self.network.progress
        self.steps, self.epochs, self.divergence = 0, 0.0, ""
        self.measurements: list[tuple[float, ...]] = []  # the epoch, and then the loss of each part
        self._note_change()
        self.measure()
        self._usual_loss = max(self.scores[0]["loss"], _loss_of_a_guess(self.data))

    def reset(self) -> None:
        """Back to the start, in the same Network."""
        network, first = self.network, self._first
        network.model.set_values(first.model.get_values())
        network.set_encodings(first.input_encodings, first.output_encodings)
        network.progress, network.history = replace(first.progress), History()
        network.history.extend(first.history)
        self._begin(self._arguments or first)

    def notice_changes(self) -> bool:
        """If other code has trained or changed the network, the record begins again from how it is now."""
        if has_changed := self._state() != self._known_state:
            now = deepcopy(self.network)
            self._first = self._first if self._arguments else now  # a reset must not undo the user's own work
            self._begin(now)
        return has_changed

    def steps_in_an_epoch(self, settings: Settings) -> int:
        rows = len(self.places[0])
        return math.ceil(rows / (settings.batch_size or rows))

    def train(self, steps: int, settings: Settings) -> None:
        """Take so many steps, or fewer if they diverge. The losses wait for `measure`."""
        if self.divergence or not steps:
            return
        network, given = self.network, {name: getattr(settings, name) for name in OF_TRAINING}
        if not network.progress.dropout:  # there is no hidden layer
            given["dropout"] = 0.0
        before, tier = network.progress.steps, network.tier
        network.tier = "numpy"  # "auto" would change tiers at other steps than the script's longer fits do
        try:
            held_out = self.parts[1] if self.validation_split else None
            network.fit(*self.parts[0], steps=steps, validation_data=held_out, verbose=False, **self._for_fit(given))
        except NonFiniteError:
            self.divergence = "its numbers became infinite"
        finally:
            network.tier = tier
            if taken := network.progress.steps - before:
                self.script.add(Fit(taken, given))
            self.steps += taken
            self.epochs = round(self.epochs + taken / self.steps_in_an_epoch(settings), 9)
            self._note_change()

    def _for_fit(self, given: dict[str, Any]) -> dict[str, Any]:
        arguments = dict(given)
        name, rate = given["optimizer"], arguments.pop("learning_rate")
        arguments["optimizer"] = self._own.optimizer if name == OWN else OPTIMIZERS[name](rate)
        arguments["dropout"] = self._own.dropout if given["dropout"] == OWN else given["dropout"]
        return arguments

    def edit(self, edit: Edit) -> None:
        edit.apply(self.network)
        self.script.add(edit)
        self._note_change()
        self.measure()

    @property
    def has_risen(self) -> bool:
        """Whether steps have left the loss far above its start."""
        return self._has_just_trained and self.scores[0]["loss"] > RISEN * self._usual_loss

    @property
    def _has_just_trained(self) -> bool:
        return bool(self.script.events) and isinstance(self.script.events[-1], Fit)

    @property
    def code(self) -> str:
        return self.script.source(self.data, self.validation_split)

    def measure(self) -> None:
        """Both losses are measured alike, with no dropout and no penalty, so that they can be compared."""
        if self._is_measured:
            return
        metrics = [] if self.data.classes is None else ["accuracy"]
        samples = [[rows[:: math.ceil(len(rows) / MOST_MEASURED)] for rows in part] for part in self.parts]
        self.scores = [self.network.evaluate(X, y, metrics) for X, y in samples]
        # A long run keeps evenly spaced measurements, and always the latest.
        kept = self.measurements
        if len(kept) > 2 and kept[-1][0] - kept[-2][0] < self.epochs / MOST_MEASUREMENTS:
            kept.pop()
        if len(kept) > MOST_MEASUREMENTS:
            stretches = [int(epoch * MOST_MEASUREMENTS / 2 / (self.epochs or 1)) for epoch, *_ in kept]
            kept[:] = [kept[at] for at in np.unique(stretches, return_index=True)[1]]
        kept.append((self.epochs, *(scores["loss"] for scores in self.scores)))
        self._is_measured = True
        if self._has_just_trained and not self.divergence and not self.scores[0]["loss"] < DIVERGED * self._usual_loss:
            self.divergence = f"its loss has grown more than {DIVERGED:,.0f} times"

    def _note_change(self) -> None:
        self._known_state, self._is_measured = self._state(), False

    def _state(self) -> list[Any]:
        network = self.network
        values = [value.tobytes() for value in network.model.get_values()]
        return [id(network.progress), [layer.trainable for layer in network.layers], values]


def _arguments_for(data: Data, settings: Settings) -> dict[str, Any]:
    """Those of a Network for this data. In float64, the rounding of another machine's NumPy hardly shows."""
    if data.classes is None:
        units, output = data.y.shape[1], "linear"
    elif len(data.classes) == 2 and data.has_labels:
        units, output = 1, "sigmoid"
    else:
        units, output = len(data.classes), "softmax"
    own = {name: getattr(settings, name) for name in ("activation", "scale", "seed")}
    sizes = [data.X.shape[1], *settings.hidden, units]
    return {"sizes": sizes, "output": output, **own, "dtype": "float64", "tier": "numpy"}


def _introduce(network: Network, data: Data, training: tuple[Any, Any], is_new: bool) -> None:
    """Give the network its classes, names and scalers. If the data does not suit it, it stays as it was."""
    encodings = copy(network.input_encodings), copy(network.output_encodings)
    # The rows to train on may lack a rare class.
    if network.classes is None and data.classes is not None and len(data.classes) == max(2, network.heads[0].units):
        network.classes = data.classes
    network.feature_names = network.feature_names or data.names
    try:
        if not is_new:
            network.evaluate(data.X, data.y)  # which checks the held-out rows too
        network.fit(*training, steps=0, verbose=False)
    except Exception:
        network.set_encodings(*encodings)
        raise


def _loss_of_a_guess(data: Data) -> float:
    """About that of the same answer for every row."""
    return math.log(max(2, len(data.classes))) if data.classes is not None else float(data.y.var(0).sum()) / 2 or 1.0
