"""A Task is what a network is asked to predict: the user's data as arrays, and how each output is scored on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy import ndarray as Array

from tfmini.arguments import number
from tfmini.errors import ArgumentError, DTypeError
from tfmini.train import settings
from tfmini.train.data import Examples, narrowed, one_for_each
from tfmini.train.encodings import InputEncoding, OutputEncoding
from tfmini.train.heads import PROBABILITIES, Head
from tfmini.train.predictor import Predictor
from tfmini.train.scalers import Scaler
from tfmini.train.scores import ERRORS, Measure, Scoring, logits_wanted
from tfmini.train.targets import read_targets


class Task(NamedTuple):
    inputs: list[InputEncoding]
    outputs: list[OutputEncoding]
    losses: Sequence[Any]  # as they were given, until the data has settled them
    loss_weights: Sequence[float]
    examples: Examples = Examples([], [])

    def reading(self, net: Predictor, X: Any, y: Any, prefix: str = "", scale: str | None = None) -> "Task":
        """The task with these examples, and with all that was still open taken from them. `scale` fits the scalers."""
        tables, inputs, x = net.tables(X, f"{prefix}X", self.inputs), [], []
        for table, end, known in zip(tables, net.input_ends, self.inputs, strict=True):
            scaler = known.scaler
            if scale and end.takes_a_scaler and end.node.dtype.kind == "f":
                scaler = Scaler(scale).fit(table)
            inputs.append(InputEncoding(scaler, known.feature_names or table.names))
            x.append(narrowed(table, end.node.dtype, scaler))

        outputs, losses, targets = [], [], []
        given = one_for_each(y, net.output_names, f"{prefix}y", "output", len(x[0]))
        for at, (data, head, asked) in enumerate(zip(given, net.heads, self.losses, strict=True)):
            encoding, own_scale = self.outputs[at], scale if scale and net.output_ends[at].takes_a_scaler else None
            if head.dtype.kind != "f":
                raise DTypeError(f"the output for {data[1]} gives {head.dtype}, and only floats have a loss")
            loss = settings.loss(asked, head)
            meant = head._replace(kind=_meaning(head, encoding, loss))
            values, encoding = read_targets(*data, len(x[0]), meant, encoding, own_scale)
            if callable(asked) and (dtype := encoding.unscaled_dtype(head.dtype)) != head.dtype:
                loss = settings.loss(asked, head._replace(dtype=dtype))
            kind = "softmax" if meant.kind == "linear" and values.dtype.kind == "i" else meant.kind  # logits, then
            losses.append(loss or (f"{kind}_cross_entropy" if kind in PROBABILITIES else "squared_error"))
            outputs.append(encoding)
            targets.append(values)
        return Task(inputs, outputs, losses, self.loss_weights, Examples(x, targets))

    def scorings(self, net: Predictor, metrics: Any) -> tuple[Scoring, ...]:
        """How each output is measured. Without `metrics`, by "accuracy" for classes and by "mse" for numbers."""
        ends = list(zip(net.heads, self.outputs, self.losses, self.examples.y, strict=True))
        have_classes = [_has_classes(*end) for end in ends]
        if metrics is None:
            metrics = [[_usual_metric(*end)] for end in ends]
        metrics = settings.metrics(metrics, net.output_names, have_classes)
        scorings = []
        for at, (head, encoding, loss, y) in enumerate(ends):
            prefix = f"{net.output_names[at]}_" if len(ends) > 1 else ""
            named = settings.named_metrics(metrics[at], prefix, head, encoding, have_classes[at])
            scaler, labels = encoding.scaler, (encoding.multilabel, y.dtype.kind == "i")
            scaling = (tuple(scaler.offset.tolist()), tuple(scaler.spread.tolist())) if scaler else ((), ())
            scorings.append(Scoring(head, prefix, loss, self.loss_weights[at], named, *labels, *scaling))
        return tuple(scorings)


def task_of(
    net: Predictor, loss: Any, loss_weights: Any, last_losses: Sequence[Any], last_weights: Sequence[Any]
) -> Task:
    """The task, yet without examples, for the arguments of `fit`. What they leave out is as in the last fit."""
    names = net.output_names
    losses, weights = last_losses or [None] * len(names), last_weights or [1.0] * len(names)
    if loss is not None:
        losses = settings.for_outputs("loss", loss, names, losses)
    if loss_weights is not None:
        given = settings.for_outputs("loss_weights", loss_weights, names, weights)
        weights = [number("each loss weight", weight) for weight in given]
        if len(names) == 1 and weights != [1]:
            raise ArgumentError("loss_weights weighs several outputs against each other, and this network has one")
    return Task(net.input_encodings, net.output_encodings, losses, weights)


def _meaning(head: Head, encoding: OutputEncoding, loss: Measure | None) -> str:
    """The head's kind, or that of the function which turns it into probabilities if it gives logits."""
    if head.kind in PROBABILITIES:
        return head.kind
    wanted = logits_wanted(loss)
    if wanted and encoding.scaler:
        raise ArgumentError("a cross-entropy takes classes, and this network has been fitted to predict numbers")
    if encoding.multilabel or (head.units == 1 and encoding.classes is not None):
        if isinstance(loss, str) and loss in ERRORS:
            raise ArgumentError(f'this network gives logits; to train on {loss!r}, make one with output="sigmoid"')
        return wanted or "sigmoid"
    return wanted or head.kind


def _has_classes(head: Head, encoding: OutputEncoding, loss: Measure | None, y: Array) -> bool:
    return y.dtype.kind == "i" or _meaning(head, encoding, loss) in PROBABILITIES


def _usual_metric(head: Head, encoding: OutputEncoding, loss: Measure | None, y: Array) -> str:
    are_probabilities = _meaning(head, encoding, loss) == "sigmoid" and (y % 1).any()
    return "accuracy" if _has_classes(head, encoding, loss, y) and not are_probabilities else "mse"
