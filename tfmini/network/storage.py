"""Networks to and from files, and from other libraries' models."""

import importlib.util
from collections.abc import Iterator
from copy import copy
from dataclasses import fields
from typing import Any

import numpy as np

from tfmini.arguments import whole_number
from tfmini.errors import FileError, UnsupportedError
from tfmini.formula import Formula
from tfmini.graph.dtypes import float64
from tfmini.io.archive import read_archive, write_archive
from tfmini.io.atomic import FilePath
from tfmini.io.blueprint import Blueprint
from tfmini.io.foreign import read_blueprint
from tfmini.io.nodes import formula_from, formula_records
from tfmini.io.saved import blueprint_content, blueprint_from
from tfmini.io.sessions import session_from
from tfmini.network.network import Network
from tfmini.train import CosineDecay, ExponentialDecay, InverseTimeDecay, Optimizer, PiecewiseConstant
from tfmini.train.data import Encoding
from tfmini.train.history import History, Progress

_SCHEDULES = {kind.__name__: kind for kind in (CosineDecay, ExponentialDecay, InverseTimeDecay, PiecewiseConstant)}
_PLAIN = (str, bytes, bool, int, float, tuple)


def save(net: Network, path: FilePath) -> None:
    """What `net.save` does."""
    if net.classes is not None and not isinstance(label := net.classes[0], np.generic) and type(label) not in _PLAIN:
        raise UnsupportedError(
            f"a file holds only numbers and text, and this network has classes such as {label!r:.60}; "
            "write net.classes = net.classes.astype(str) first"
        )
    activations: list[Any] = net.activations
    plan = Blueprint(net.weights, [*net.biases], activations, **net._encoding._asdict())
    progress = net.progress
    training = {
        "seed": net.seed,
        "scale": net.scale,
        "tier": net.tier,
        "epochs": progress.epochs,
        "steps": progress.steps,
        "optimizer": progress.optimizer and _described(progress.optimizer),
        "memory": progress.memory,
        "history": {name: np.array(values, float64) for name, values in net.history.series.items()},
    }
    write_archive(path, "network", blueprint_content(plan) | {"training": training})


def load(path: FilePath) -> Any:
    """Read a file: the Network that `net.save` wrote, or the Session, on a graph of its own, that `tf.save` wrote.

    Training goes on from it exactly as if it had never stopped. Nothing in the file is run, and it holds no pickle.
    If it uses ops or an optimiser of your own, declare those first.
    """
    with read_archive(path, "network", "graph") as (kind, content):
        return _resumed(content) if kind == "network" else session_from(content)


def from_model(model: Any) -> Network:
    """What `Network.from_model` does."""
    return copy(model) if isinstance(model, Network) else _network(read_blueprint(model))


def _network(plan: Blueprint, **settings: Any) -> Network:
    settings.setdefault("scale", plan.scaler and plan.scaler.kind)
    net = Network(plan.sizes, plan.activations[:-1], plan.activations[-1], dtype=plan.weights[0].dtype, **settings)
    net.weights = plan.weights
    net.biases = [np.zeros(units) if b is None else b for b, units in zip(plan.biases, plan.sizes[1:], strict=True)]
    for name in Encoding._fields:
        setattr(net, name, getattr(plan, name))
    return net


def _resumed(content: dict[str, Any]) -> Network:
    training = content["training"]
    tier = "auto" if training["tier"] == "numba" and not importlib.util.find_spec("numba") else training["tier"]
    net = _network(blueprint_from(content), seed=training["seed"], scale=training["scale"], tier=tier)
    optimizers = {_key(kind): kind for kind in _subclasses(Optimizer)}
    net.progress = Progress(
        whole_number("epochs", training["epochs"], 0),
        whole_number("steps", training["steps"], 0),
        training["optimizer"] and _rebuilt(training["optimizer"], optimizers),
        {str(name): np.asarray(value) for name, value in training["memory"].items()},
    )
    series = {"loss": training["history"]["loss"]} | training["history"]
    net.history = History({str(name): list(map(float, values)) for name, values in series.items()})
    return net


def _key(kind: type) -> str:
    return kind.__name__ if kind.__module__.startswith("tfmini.") else f"user.{kind.__name__}"


def _subclasses(kind: Any) -> Iterator[type]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _described(item: Any) -> Any:
    """An optimiser or a schedule as its class and settings, and any other schedule as the nodes that it makes."""
    if not isinstance(item, Optimizer) and type(item) not in _SCHEDULES.values():
        return {"formula": formula_records(Formula.of(item, (float64, ())))} if callable(item) else item
    if hidden := vars(item).keys() - {field.name for field in fields(item)}:
        raise UnsupportedError(f"{item} cannot be saved: declare {min(hidden)!r} as a field of a frozen dataclass")
    settings = {field.name: _described(getattr(item, field.name)) for field in fields(item) if field.init}
    return {"class": _key(type(item)), "settings": settings}


def _rebuilt(saved: Any, classes: dict[str, Any]) -> Any:
    if "formula" in saved and classes is _SCHEDULES:
        return formula_from(saved["formula"])
    if saved["class"] not in classes:
        mend = "define that class first" if saved["class"].startswith("user.") else "that takes a newer tfmini"
        raise FileError(f"it was trained with {saved['class'].removeprefix('user.')!r:.80}; {mend}")
    settings = saved["settings"].items()
    return classes[saved["class"]](**{k: _rebuilt(v, _SCHEDULES) if isinstance(v, dict) else v for k, v in settings})
