"""What training leaves behind, as the plain values of a file, and back."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from tfmini.arguments import number, whole_number
from tfmini.errors import FileError, UnsupportedError
from tfmini.formula import Formula
from tfmini.graph.dtypes import float64
from tfmini.io.nodes import formula_from, formula_records
from tfmini.train.data.heads import Head
from tfmini.train.data.weighting import ClassWeights
from tfmini.train.fitting import settings
from tfmini.train.history import History, Progress
from tfmini.train.optimizer import Optimizer
from tfmini.train.predictor import Predictor
from tfmini.train.schedules import SCHEDULES


def training_record(progress: Progress, history: History) -> dict[str, Any]:
    return vars(progress) | {
        "optimizer": _described(progress.optimizer),
        "losses": list(map(_described, progress.losses)),
        "history": {name: np.array(values, float64) for name, values in history.series.items()},
        "best_epoch": history.best_epoch,
    }


def training_from(record: dict[str, Any], net: Predictor) -> tuple[Progress, History]:
    progress = Progress(
        whole_number("epochs", record["epochs"], 0),
        whole_number("steps", record["steps"], 0),
        _rebuilt(record["optimizer"], {_key(kind): kind for kind in _subclasses(Optimizer)}),
        {str(name): np.asarray(value) for name, value in record["memory"].items()},
        record["batch_size"] and whole_number("batch_size", record["batch_size"]),
        number("l2", record["l2"]),
        tuple(number("dropout", rate, below=1) for rate in record["dropout"]),
        tuple(settings.loss(_rebuilt(loss, {}), head) for loss, head in zip(record["losses"], net.heads, strict=False)),
        tuple(number("each loss weight", weight) for weight in record["loss_weights"]),
        tuple(map(_class_weights, record["class_weights"], net.heads)),
    )
    series = {"loss": record["history"]["loss"]} | record["history"]
    best_epoch = record["best_epoch"] and whole_number("best_epoch", record["best_epoch"])
    return progress, History({str(name): list(map(float, values)) for name, values in series.items()}, best_epoch)


def _class_weights(saved: Any, head: Head) -> ClassWeights:
    if saved is None or saved == "balanced":
        return saved
    if len(saved) != max(head.units, 2):
        raise FileError(f"it has {len(saved)} class weights for an output of {head.units} units")
    return tuple(number("each class weight", weight) for weight in saved)


def _key(kind: type) -> str:
    return kind.__name__ if kind.__module__.startswith("tfmini.") else f"user.{kind.__name__}"


def _subclasses(kind: Any) -> Iterator[type]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _described(item: Any) -> Any:
    """An optimiser or a schedule as its class and settings, and a function as the nodes that it makes."""
    if not isinstance(item, Optimizer) and type(item) not in SCHEDULES:
        if not callable(item):
            return item
        return {"formula": formula_records(item if isinstance(item, Formula) else Formula.of(item, (float64, ())))}
    if hidden := vars(item).keys() - {field.name for field in fields(item)}:
        raise UnsupportedError(f"{item} cannot be saved: declare {min(hidden)!r} as a field of a frozen dataclass")
    values = {field.name: _described(getattr(item, field.name)) for field in fields(item) if field.init}
    return {"class": _key(type(item)), "settings": values}


def _rebuilt(saved: Any, classes: dict[str, Any]) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "formula" in saved:
        return formula_from(saved["formula"])
    if saved["class"] not in classes:
        mend = "define that class first" if saved["class"].startswith("user.") else "that takes a newer tfmini"
        raise FileError(f"it was trained with {saved['class'].removeprefix('user.')!r:.80}; {mend}")
    schedules = {_key(kind): kind for kind in SCHEDULES}
    return classes[saved["class"]](**{name: _rebuilt(value, schedules) for name, value in saved["settings"].items()})
