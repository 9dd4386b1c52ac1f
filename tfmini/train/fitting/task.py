"""A Task is what a network is asked to predict: the user's data as arrays, and how each output is scored on them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number
from tfmini.errors import ArgumentError, DataError, DTypeError
from tfmini.graph import Node
from tfmini.graph.shapes import is_known, show
from tfmini.layers.masks import mask_of
from tfmini.train.data import weighting
from tfmini.train.data.encodings import End, InputEncoding, OutputEncoding
from tfmini.train.data.examples import Examples, one_for_each, stored
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.data.sequences import real_steps
from tfmini.train.data.tables import BLOCK, Table
from tfmini.train.data.targets import read_real_steps, read_targets, step_targets
from tfmini.train.data.weighting import ClassWeights
from tfmini.train.fitting import settings
from tfmini.train.fitting.feeding import Feeding
from tfmini.train.fitting.padding import follow_padding
from tfmini.train.fitting.scores import ERRORS, Measure, Scoring, logits_wanted
from tfmini.train.history import Progress
from tfmini.train.predictor import Predictor
from tfmini.train.scalers import Scaler, is_padding


class Target(NamedTuple):
    """What the data says of one output."""

    values: Array
    encoding: OutputEncoding
    loss: Measure
    real: Array | None  # which of its steps are no padding
    weights: Array | None  # of its rows or steps, with 0 for padding


class Task(NamedTuple):
    inputs: list[InputEncoding]
    outputs: list[OutputEncoding]
    losses: Sequence[Any]  # as they were given, until the data has settled them
    loss_weights: Sequence[float]
    examples: Examples = Examples([], [])
    feedings: tuple[Feeding, ...] = ()
    targets: Sequence[Target] = ()

    def reading(
        self, net: Predictor, X: Any, y: Any, sample_weight: Any, prefix: str = "", scale: str | None = None
    ) -> "Task":
        """The task with these examples, and with all that was still open taken from them. `scale` fits the scalers."""
        tables = net.tables(X, f"{prefix}X", self.inputs)
        rows = tables[0].shape[0]
        weights = weighting.read_sample_weights(sample_weight, net.output_names, rows, f"{prefix}sample_weight")
        row_weights = weights[0] if len(weights) == 1 and getattr(weights[0], "ndim", 0) == 1 else None
        masks = {at: real_steps(t.lengths, t.shape[1]) for at, t in enumerate(tables) if t.lengths is not None}
        inputs, x, feedings = [], [], []
        for at, (table, end, known) in enumerate(zip(tables, net.input_ends, self.inputs, strict=True)):
            scaler = known.scaler
            if scale and end.takes_a_scaler:
                scaler = _fitted_scaler(scale, table, end, masks.get(at), row_weights)
            inputs.append(InputEncoding(scaler, known.feature_names or table.names))
            x.append(stored(table, end.node.dtype, scaler))
            feedings.append(Feeding.of(x[-1], end.node.dtype, scaler, at in masks))
        examples = Examples(x, [], masks)
        given = one_for_each(y, net.output_names, f"{prefix}y", "output", rows)
        followed = follow_padding(net.model, feedings, examples, f"{prefix}X") if masks else [[]] * len(given)
        targets = [
            self._target(net, at, examples, *given[at], followed[at], weights[at], scale) for at in range(len(given))
        ]
        outputs, losses = [one.encoding for one in targets], [one.loss for one in targets]
        examples = examples._replace(y=[one.values for one in targets])
        task = Task(inputs, outputs, losses, self.loss_weights, examples, tuple(feedings), targets)
        return task.weighing(net, [None] * len(targets))

    def _target(
        self,
        net: Predictor,
        at: int,
        examples: Examples,
        y: Any,
        title: str,
        masks: list[Array],
        weights: Array | None,
        scale: str | None,
    ) -> Target:
        """One output's targets, its encoding, and its loss: the one that was asked for, or else one that suits y.

        `masks` are those of the padded inputs whose steps the output has, and `weights` the user's sample weights.
        """
        head, asked, known = net.heads[at], self.losses[at], self.outputs[at]
        if head.dtype.kind != "f":
            raise DTypeError(f"the output for {title} gives {head.dtype}, and only floats have a loss")
        loss = settings.loss(asked, head)
        kind, shape = _meaning(head, known, loss), _output_shape(net, at, examples)
        real = None
        if len(shape) > 2:
            y, real = step_targets(y, title, _real_steps(net, at, examples, masks, shape[1]), shape[1])
        places = (examples.rows, *shape[1:-1])
        if weights is not None and weights.shape != places[: weights.ndim]:
            steps = f", or one for each step, {show(places)}" if len(places) > 1 else ""
            raise DataError(f"the sample weights are {show(weights.shape)}; give one for each row{steps}")
        weights = weighting.product(weights, real)

        meant, scale = Head(shape, head.dtype, kind), scale if net.output_ends[at].takes_a_scaler else None
        if real is None:
            values, encoding = read_targets(y, title, examples.rows, meant, known, scale, weights)
        else:
            values, encoding = read_real_steps(y, title, real, meant, known, scale, weights)
        if callable(asked) and (dtype := encoding.unscaled_dtype(head.dtype)) != head.dtype:
            loss = settings.loss(asked, head._replace(dtype=dtype))
        if kind == "linear" and values.dtype.kind == "i":  # class numbers against linear outputs mean logits
            kind = "softmax"
        loss = loss or (f"{kind}_cross_entropy" if kind in PROBABILITIES else "squared_error")
        return Target(values, encoding, loss, real, weights)

    def class_weights(self, net: Predictor, given: Any, last: Sequence[ClassWeights]) -> tuple[ClassWeights, ...]:
        """Those of each output, from the argument of `fit`. Where it gives none, they are as in the last fit."""
        names, ends = net.output_names, list(zip(net.heads, self.outputs, self.losses, self.examples.y, strict=True))
        can_have = [_has_classes(*end) and not end[1].multilabel for end in ends]
        if len(names) == 1 or (isinstance(given, Mapping) and not given):
            each = [given] * len(names)
        elif isinstance(given, str):
            each = [given if fits or not any(can_have) else None for fits in can_have]
        else:
            each = settings.for_outputs("class_weight", given, names, [None] * len(names))
        result = list(last or [None] * len(names))
        for at, one in enumerate(each):
            if one is not None:
                result[at] = weighting.read_class_weights(one, self.outputs[at], net.heads[at].units)
            if result[at] and not can_have[at]:
                raise ArgumentError("class_weight needs one class for each row or step; here, use sample_weight")
        return tuple(result)

    def weighing(self, net: Predictor, class_weights: Sequence[ClassWeights]) -> "Task":
        """The task with the weights of its scores. Those of classes are for the loss alone."""
        weights: dict[Any, Array] = {}
        for at, (target, by_class) in enumerate(zip(self.targets, class_weights, strict=True)):
            uses = {"loss": target.weights, "metrics": target.weights}
            if by_class:
                own = weighting.weights_by_class(by_class, target.values, net.heads[at].units, target.weights)
                uses["loss"] = weighting.product(own, target.weights)
            for use, each in uses.items():
                factors = {} if each is None else weighting.normalised(each, target.real)
                weights |= {(_prefix(net, at), use, kind): array for kind, array in factors.items()}
        return self._replace(examples=self.examples._replace(weights=weights))

    def scorings(self, net: Predictor, metrics: Any) -> tuple[Scoring, ...]:
        """How each output is measured. Without `metrics`, by "accuracy" for classes and by "mse" for numbers."""
        ends = list(zip(net.heads, self.outputs, self.losses, self.examples.y, strict=True))
        have_classes = [_has_classes(*end) for end in ends]
        if metrics is None:
            metrics = [[_usual_metric(*end)] for end in ends]
        metrics = settings.metrics(metrics, net.output_names, have_classes)
        scorings = []
        for at, (head, encoding, loss, y) in enumerate(ends):
            prefix = _prefix(net, at)
            named = settings.named_metrics(metrics[at], prefix, head, encoding, have_classes[at])
            weight, has_class_numbers = self.loss_weights[at], y.dtype.kind == "i"
            scoring = Scoring(head, prefix, loss, weight, named, encoding.multilabel, has_class_numbers)
            if scaler := encoding.scaler:
                scoring = scoring._replace(offset=tuple(scaler.offset.tolist()), spread=tuple(scaler.spread.tolist()))
            loss_rank, rank = (
                np.ndim(self.examples.weights.get((prefix, use, "mean"), 0)) for use in ("loss", "metrics")
            )
            feeding = Feeding.of(y, head.dtype, encoding.scaler)
            scorings.append(scoring._replace(feeding=feeding, loss_rank=loss_rank, metrics_rank=rank))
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


def _prefix(net: Predictor, at: int) -> str:
    return f"{net.output_names[at]}_" if len(net.output_names) > 1 else ""


def _fitted_scaler(kind: str, table: Table, end: End, real: Array | None, weights: Array | None) -> Scaler:
    """Padding does not count, whether it was added here or is there for a Masking layer."""
    if end.padding is not None:
        if len(table.shape) != 3:
            raise ArgumentError("`scale` would hide the padding from Masking; give the Input as [steps, features]")
        is_data = ~is_padding(table.values, end.padding).reshape(table.shape[:2])
        real = is_data if real is None else real & is_data
    scaler = Scaler(kind).fit(table, weighting.product(weights, real))
    scaler.padding = None if table.nan_is_padding else end.padding  # NaN stays NaN anyway
    return scaler


def _output_shape(net: Predictor, at: int, examples: Examples) -> tuple[Any, ...]:
    """A head's shape, with the numbers of steps or pixels that it has for these inputs."""
    shape = net.heads[at].shape
    if is_known(shape[1:-1]):
        return shape
    first = _value(net, net.model.outputs[at], examples, slice(1))
    return (shape[0], *first.shape[1:-1], shape[-1])


def _real_steps(net: Predictor, at: int, examples: Examples, masks: list[Array], steps: int) -> Array | None:
    """Which steps of an output are no padding, if any are."""
    has_open_length = not isinstance(net.heads[at].shape[1], int)
    masks = [mask for mask in masks if has_open_length and mask.shape[1] == steps]
    if (node := mask_of(net.model.outputs[at])) is not None:
        step = net.block_rows((x.shape for x in examples.x), 16)
        blocks = [_value(net, node, examples, slice(start, start + step)) for start in range(0, examples.rows, step)]
        masks.append(np.concatenate(blocks))
    return np.all(masks, 0) if masks else None


def _value(net: Predictor, node: Node, examples: Examples, rows: slice) -> Array:
    return net.session.run(node, {x: array[rows] for x, array in zip(net.model.inputs, examples.x, strict=True)})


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
    blocks = np.array_split(y, y.size // BLOCK) if y.size > BLOCK else [y]
    are_probabilities = _meaning(head, encoding, loss) == "sigmoid" and any((block % 1).any() for block in blocks)
    return "accuracy" if _has_classes(head, encoding, loss, y) and not are_probabilities else "mse"
