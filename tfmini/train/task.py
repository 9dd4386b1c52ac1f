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
from tfmini.train.history import Progress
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
        inputs, x = [], []
        for table, end, known in zip(
            net.tables(X, f"{prefix}X", self.inputs), net.input_ends, self.inputs, strict=True
        ):
            scaler = known.scaler
            if scale and end.takes_a_scaler and end.node.dtype.kind == "f":
                scaler = Scaler(scale).fit(table)
            inputs.append(InputEncoding(scaler, known.feature_names or table.names))
            x.append(narrowed(table, end.node.dtype, scaler))

        outputs, losses, targets, rows = [], [], [], len(x[0])
        for at, (data, title) in enumerate(one_for_each(y, net.output_names, f"{prefix}y", "output", rows)):
            own_scale = scale if scale and net.output_ends[at].takes_a_scaler else None
            values, encoding, loss = self._read_output(at, net.heads[at], data, title, rows, own_scale)
            outputs.append(encoding)
            losses.append(loss)
            targets.append(values)
        return Task(inputs, outputs, losses, self.loss_weights, Examples(x, targets))

    def _read_output(
        self, at: int, head: Head, y: Any, title: str, rows: int, scale: str | None
    ) -> tuple[Array, OutputEncoding, Measure]:
        """One output's targets, its encoding, and its loss: the one that was asked for, or else one that suits y."""
        if head.dtype.kind != "f":
            raise DTypeError(f"the output for {title} gives {head.dtype}, and only floats have a loss")
        asked = self.losses[at]
        loss = settings.loss(asked, head)
        kind = _meaning(head, self.outputs[at], loss)
        targets, encoding = read_targets(y, title, rows, head._replace(kind=kind), self.outputs[at], scale)
        if callable(asked) and (dtype := encoding.unscaled_dtype(head.dtype)) != head.dtype:
            loss = settings.loss(asked, head._replace(dtype=dtype))
        if kind == "linear" and targets.dtype.kind == "i":  # class numbers against linear outputs mean logits
            kind = "softmax"
        return targets, encoding, loss or (f"{kind}_cross_entropy" if kind in PROBABILITIES else "squared_error")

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
            weight, has_class_numbers = self.loss_weights[at], y.dtype.kind == "i"
            scoring = Scoring(head, prefix, loss, weight, named, encoding.multilabel, has_class_numbers)
            if scaler := encoding.scaler:
                scoring = scoring._replace(offset=tuple(scaler.offset.tolist()), spread=tuple(scaler.spread.tolist()))
            scorings.append(scoring)
        return tuple(scorings)


def task_of(net: Predictor, loss: Any, loss_weights: Any, last: Progress) -> Task:
    """The task, yet without examples, for the arguments of `fit`. What they leave out is as in the last fit."""
    names = net.output_names
    losses: Sequence[Any] = last.losses or [None] * len(names)
    weights: Sequence[float] = last.loss_weights or [1.0] * len(names)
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
