"""The playground itself. It knows no host: a view sends it messages, and paints what it answers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from tfmini.draw.figure import Figure
from tfmini.draw.neuronview import neurons
from tfmini.draw.playground.controls import controls
from tfmini.draw.playground.data import Data, made_data, read_data, with_usual_size
from tfmini.draw.playground.diagram import wiring_of
from tfmini.draw.playground.own import by_name, own_options, usual_settings
from tfmini.draw.playground.pace import Pace
from tfmini.draw.playground.picture import Picture
from tfmini.draw.playground.point import numbers_of, row_and_target
from tfmini.draw.playground.run import Run
from tfmini.draw.playground.script import Edit, file_of, network_in
from tfmini.draw.playground.settings import (
    LOOKS,
    OF_DATA,
    OF_NETWORK,
    OWN,
    Settings,
    bounded,
    from_query,
    to_query,
)
from tfmini.errors import ArgumentError, Error
from tfmini.network import Network

MOST_WEIGHT = 1_000_000


class Playground:
    """The arguments are those of `tf.playground`."""

    run: Run
    picture: Picture

    def __init__(self, X: Any = None, y: Any = None, network: Any = None, **settings: Any) -> None:
        if (X is None) != (y is None):
            raise ArgumentError("give both X and y, or neither")
        if network is not None:
            wiring_of(network)
        self._open(None if X is None else read_data(X, y, network), network, settings)

    def _open(self, data: Data | None, network: Network | None, settings: Mapping[str, Any]) -> None:
        self._own_data, self._own_network = data, network
        self._own_options = own_options(data, network)
        self.settings = usual_settings(data, network).changed({"data": next(iter(self._own_options["data"]))})
        self._version = 0  # of all that a view keeps from frame to frame
        self._notice = ""
        self._change(self._checked(settings), starts_again=True)

    # What the widget offers in Python, and the view through its messages.

    @property
    def network(self) -> Network:
        return self.run.network

    @property
    def code(self) -> str:
        self._notice_changes()
        return self.run.code

    def figure(self, look: str | None = None, detail: int = 64) -> Figure:
        self._notice_changes()
        self.run.measure()
        return self.picture.figure(self._look(look), detail)

    def set(self, **changes: Any) -> None:
        settings = self._checked(changes)
        self._change(settings, starts_again=not settings.differences(self.settings).isdisjoint(OF_DATA + OF_NETWORK))

    def train(self, steps: int) -> None:
        self._notice_changes()
        self.run.train(steps, self.settings)
        self.run.measure()

    def reset(self) -> None:
        self._notice_changes()
        self.run.reset()

    def edit(self, edit: Edit) -> None:
        self._notice_changes()
        self.run.edit(replace(edit, value=bounded("a weight", edit.value, -MOST_WEIGHT, MOST_WEIGHT)))

    # Settings.

    def _fixed(self, settings: Settings) -> dict[str, str]:
        """The settings that do not apply, each with the reason."""
        fixed: dict[str, str] = {}
        if settings.data == OWN:
            fixed |= dict.fromkeys(("n", "noise"), "the data is your own")
        if settings.optimizer == OWN:
            fixed["learning_rate"] = "the network's own optimiser has its rate; choose another optimizer too"
        if self._own_network:
            fixed |= dict.fromkeys(OF_NETWORK, "the network is your own")
        return fixed

    def _checked(self, changes: Mapping[str, Any]) -> Settings:
        changes, before = dict(changes), self.settings
        is_own = changes.get("data", before.data) == OWN and self._own_data
        for name, names in (("columns", "names"), ("output_shown", "target_names")) if is_own else ():
            if name in changes:
                changes[name] = by_name(name, changes[name], getattr(self._own_data, names) or [])
        is_other_data = changes.get("data", before.data) != before.data  # which the last one's sizes may not suit
        usual = {"n": None, "noise": None, "columns": None, "output_shown": 0} if is_other_data else {}
        settings = before.changed(usual | changes)
        for name, reason in self._fixed(settings).items():
            if name in changes:
                raise ArgumentError(f"{name} cannot be set, as {reason}")
        if settings.data not in (sets := self._own_options["data"]):
            raise ArgumentError(f"data can be {', '.join(map(repr, sets))} here, but not {settings.data!r}")
        for name in ("optimizer", "dropout"):
            if getattr(settings, name) == OWN and name not in self._own_options:
                raise ArgumentError(f"{name} cannot be {OWN!r}, as this playground was given none")
        return settings

    def _change(self, settings: Settings, starts_again: bool) -> None:
        """If the settings do not suit the data, nothing changes."""
        if not starts_again:
            data = self.run.data
        elif self._own_data and settings.data == OWN:
            data = self._own_data
        else:
            data = made_data(settings := with_usual_size(settings))
        columns, width = settings.columns or data.telling_columns, data.X.shape[1]
        if len(set(columns)) != min(2, width) or max(columns) >= width:
            raise ArgumentError(f"columns must be {min(2, width)} different ones of 0 to {width - 1}, not {columns}")
        outputs = data.y.shape[1] if data.classes is None else 1
        bounded("output_shown", settings.output_shown, 0, outputs - 1, int)
        settings = replace(settings, columns=columns)
        if starts_again:
            if self._own_network and self._version:
                Run.places_for(data, settings)  # which may refuse, and must do so before the run is lost
                self.reset()
            self.run = Run(data, settings, self._own_network)
        if starts_again or settings.differences(self.settings) & {"columns", "output_shown"}:
            self._lay_out(settings)
        self.settings, self._pace = settings, Pace()

    def _lay_out(self, settings: Settings) -> None:
        self.picture = Picture(self.run, settings.columns or (), settings.output_shown)
        self._version += 1

    def _notice_changes(self) -> None:
        if self.run.notice_changes():
            self._lay_out(self.settings)

    # The view's messages.

    def answer(self, message: Mapping[str, Any]) -> dict[str, Any]:
        """Do what a view asks, and tell it how things then stand. Both are plain JSON.

        do:    "show", "set" (settings), "reset", "edit" (edge, value), "export" (what), or "train": an epoch, or
               some steps, or as many of those as fit into some seconds
        look:  the theme that suits the view's surroundings
        has:   the `key` of the layout that the view has; the answer brings a new one if that is out of date
        query: the settings that the view shows; the answer brings new controls if those are out of date
        point: the point to send through the network: {"index": among those drawn} or {"place": [x, y] in the plot}
        """
        reply: dict[str, Any] = {}
        self._notice_changes()
        try:
            reply |= self._act(message)
            if message.get("point") and self._is_current(message):
                reply["point"] = numbers_of(self.picture, message["point"])
        except Error as error:
            reply["error"] = str(error)
        look = self._look(message.get("look"))
        if (key := f"{self._version} {look}") != message.get("has"):
            reply["layout"] = self.picture.layout(look) | {"key": key, "look": look, "version": self._version}
        if message.get("query") != (query := self.query):
            reply |= {"query": query, "controls": self._controls()}
        if self._notice:
            reply["error"], self._notice = self._notice, ""
        run = self.run
        if "seconds" not in message or self._pace.losses_are_due():
            run.measure()
            reply["losses"] = self.picture.losses(look)
        status = {"epochs": run.epochs, "steps": run.steps, "diverged": bool(run.divergence), "warning": self.warning}
        return reply | status | {"frame": self.picture.frame()}

    def _look(self, surroundings: str | None) -> str:
        return self.settings.theme if self.settings.theme in LOOKS else surroundings or "lecture"

    def _is_current(self, message: Mapping[str, Any]) -> bool:
        """Whether the view's edges and points are still those of the picture."""
        return str(message.get("has")).split()[0] == str(self._version)

    def _act(self, message: Mapping[str, Any]) -> dict[str, Any]:
        match message.get("do"):
            case "set":
                self.set(**message["settings"])
            case "train" if "seconds" in message and not self.run.divergence:
                self._pace.take(message["steps"], message["seconds"], partial(self.run.train, settings=self.settings))
            case "train":
                self.train(message.get("steps") or self.run.steps_in_an_epoch(self.settings))
            case "reset":
                self.reset()
            case "edit" if self._is_current(message):
                self.edit(self.picture.diagram.edit(message["edge"], message["value"]))
            case "export":
                return {"file": self._export(message, self._look(message.get("look")))}
        return {}

    def _export(self, message: Mapping[str, Any], look: str) -> dict[str, str]:
        match message["what"]:
            case "code":
                return {"name": "playground_run.py", "type": "text/x-python", "text": self.code}
            case "network":
                return {"name": "network.npz", "type": "application/octet-stream", "base64": file_of(self.network)}
            case "worked" if message.get("point") and self._is_current(message):
                row, target = row_and_target(self.picture, message["point"])
                figure = neurons(self.network, inputs=row, target=target, gradients=target is not None, theme=look)
                return {"name": "worked.svg", "type": "image/svg+xml", "text": figure.svg}
        return {"name": "playground.svg", "type": "image/svg+xml", "text": self.figure(look).svg}

    @property
    def warning(self) -> str:
        remedy = "Lower the rate" + ", or scale the data" * (self.network.scaler is None)
        if self.run.divergence:
            return f"The run has diverged at step {self.run.steps:,}: {self.run.divergence}. {remedy}, and reset."
        return f"The loss is far above its start, so the run may be diverging. {remedy}." * self.run.has_risen

    def _controls(self) -> dict[str, Any]:
        diagram = self.picture.diagram
        outputs = diagram.outputs if self.run.data.classes is None else []
        return controls(self.settings, self._fixed(self.settings), self._own_options, diagram.features, outputs)

    # A playground for a page of its own.

    @property
    def query(self) -> str:
        """The settings, for a URL."""
        left_out = {*self._fixed(self.settings)}
        left_out |= {"columns"} if self.run.data.X.shape[1] < 3 else set()
        left_out |= set() if self.settings.output_shown else {"output_shown"}
        return to_query({name: text for name, text in self.settings.texts().items() if name not in left_out})

    def contents(self) -> dict[str, Any]:
        """The settings, the user's data and the user's network as it is now, as plain JSON."""
        data, fixed = self._own_data, self._fixed(self.settings)
        texts = {name: text for name, text in self.settings.texts().items() if name not in fixed}
        return {
            "settings": texts,
            "data": data and {"X": data.X.tolist(), "y": data.y.tolist()},
            "names": data and [data.names, data.target_names],
            "network": self._own_network and file_of(self._own_network),
        }

    @classmethod
    def from_contents(cls, contents: Mapping[str, Any], query: str = "") -> Self:
        """The playground that `contents` tells of, with the settings of a URL. If those are wrong, the view says so."""
        rows, network = contents["data"], contents["network"] and network_in(contents["network"])
        data = rows and Data(np.array(rows["X"], float), np.array(rows["y"]), *contents["names"])
        playground = cls.__new__(cls)
        playground._open(data, network, contents["settings"])
        try:
            playground.set(**from_query(query))
        except Error as error:
            playground._notice = f"The settings in this link were not used: {error}"
        return playground
