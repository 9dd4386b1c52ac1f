"""The Python that repeats a run. Users' text enters it only through `repr`, so it stays text."""

import base64
import tempfile
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.playground.data import Data
from tfmini.draw.playground.settings import OPTIMIZERS, OWN
from tfmini.network import Network
from tfmini.network.storage import load


@dataclass
class Fit:
    """Some steps, with the settings of training that they had."""

    steps: int
    settings: dict[str, Any]

    def source(self) -> str:
        given = dict(self.settings)
        name, rate = given.pop("optimizer"), given.pop("learning_rate")
        given["optimizer"] = "own.optimizer" if name == OWN else f"tf.{OPTIMIZERS[name].__name__}({rate!r})"
        given["dropout"] = "own.dropout" if given["dropout"] == OWN else given["dropout"]
        return f"net.fit(X, y, steps={self.steps}, {_keywords(given)}, validation_data=held_out)"


@dataclass
class Edit:
    """One number of `net.weights` or of `net.biases`, set by hand."""

    attribute: str
    layer: int
    place: tuple[int, ...]
    value: float

    def apply(self, network: Network) -> None:
        arrays = getattr(network, self.attribute)
        arrays[self.layer][self.place] = self.value
        setattr(network, self.attribute, arrays)

    def source(self) -> str:
        name = self.attribute
        return f"{name} = net.{name}\n{name}[{self.layer}]{list(self.place)} = {self.value!r}\nnet.{name} = {name}"


@dataclass
class Script:
    """`start` is the arguments of a new Network, or else a copy of the network as the run found it."""

    start: dict[str, Any] | Network
    events: list[Fit | Edit] = field(default_factory=list)

    def add(self, event: Fit | Edit) -> None:
        """Steps with the same settings make one `fit`, and only the last of several edits of a weight counts."""
        last = self.events[-1] if self.events else None
        if isinstance(event, Fit) and isinstance(last, Fit) and last.settings == event.settings:
            last.steps += event.steps
        elif isinstance(event, Edit) and isinstance(last, Edit) and vars(last) | {"value": event.value} == vars(event):
            last.value = event.value
        else:
            self.events.append(event)

    def source(self, data: Data, validation_split: float) -> str:
        events = [event.source() for event in self.events]
        if isinstance(self.start, Network):
            imports, start = ["import base64", "import pathlib", "import tempfile", ""], _loading(self.start)
            start += "\nown = net.progress" * any("own." in event for event in events)
        else:
            imports, start = [], _building(self.start, data)
            if not any(isinstance(event, Fit) for event in self.events):
                events.append("net.fit(X, y, steps=0)  # which fits the scalers")
        imports += ["import numpy as np"] * ("np." in start or not data.call) + ["import tfmini as tf"]
        split = f"(X, y), held_out = tf.datasets.split(X, y, {validation_split!r})"
        rows = f"{_data(data)}\n{split if validation_split else 'held_out = None'}"
        return "\n\n".join(filter(None, ["\n".join(imports), rows, start, "\n".join(events)])) + "\n"


def file_of(network: Network) -> str:
    """What `network.save` writes, in base 64."""
    with tempfile.TemporaryDirectory() as folder:
        network.save(path := Path(folder, "network.npz"))
        return base64.b64encode(path.read_bytes()).decode()


def network_in(file: str) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "network.npz")).write_bytes(base64.b64decode(file))
        return load(path)


def _keywords(given: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in given.items())


def _building(arguments: dict[str, Any], data: Data) -> str:
    given = {name: repr(value) for name, value in arguments.items()}
    lines = [f"net = tf.Network({given.pop('sizes')}, {_keywords(given)})"]
    if data.classes is not None:
        lines.append(f"net.classes = np.array({data.classes.tolist()!r})")
    if data.names:
        lines.append(f"net.feature_names = {data.names!r}")
    return "\n".join(lines)


def _loading(network: Network) -> str:
    file = file_of(network)
    lines = "\n".join(file[at : at + 120] for at in range(0, len(file), 120))
    return f'''# The network as it was when this run began.
start = """
{lines}
"""
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "start.npz")
    path.write_bytes(base64.b64decode(start))
    net = tf.load(path)
net.tier = "numpy"  # another tier would round differently'''


def _data(data: Data) -> str:
    if data.call:
        return f"X, y = {data.call}"
    if not data.has_labels:
        return f"X = {_table(data.X)}\ny = {_table(data.y)}"
    labels, codes = np.unique(data.y, return_inverse=True)
    places = textwrap.fill(" ".join(map(str, codes.tolist())), 120)
    y = f'labels = np.array({labels.tolist()!r})\ny = labels[np.array("""\n{places}\n""".split(), int)]'
    return f"X = {_table(data.X)}\n{y}"


def _table(values: Array) -> str:
    """As text, which Python reads far quicker than a long list."""
    rows = "\n".join(" ".join(map(repr, row)) for row in values.tolist())
    return f'np.array("""\n{rows}\n""".split(), float).reshape(-1, {values.shape[1]})'
