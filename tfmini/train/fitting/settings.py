"""Checks of what users ask of a Network. Each gives the setting in its one plain form, or says how to write it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from tfmini.arguments import number, whole_number
from tfmini.errors import ArgumentError
from tfmini.formula import Formula, built_by
from tfmini.graph import Node, is_node, topological_order
from tfmini.graph.dtypes import float64
from tfmini.layers.call import Call
from tfmini.layers.model import Model
from tfmini.ops import constant
from tfmini.ops.choosing import ACTIVATIONS
from tfmini.train.data.encodings import OutputEncoding
from tfmini.train.data.heads import PROBABILITIES, Head
from tfmini.train.fitting.scores import ENTROPIES, ERRORS, Measure, as_formula, logits_wanted
from tfmini.train.optimizer import Optimizer
from tfmini.train.schedules import SCHEDULES

_LOSSES: dict[str, Any] = {name: function for name, (function, _) in ERRORS.items()} | ENTROPIES
_PLAIN = (int, float, str, np.number)


def sizes(given: Any) -> list[int]:
    if is_node(given):
        raise ArgumentError(
            "tf.Network takes sizes, as in [3, 4, 3]; nodes go to tf.Network.from_nodes(inputs, outputs)"
        )
    listed = list(given) if _is_list(given) else []
    if any(callable(size) or is_node(size) for size in listed):
        raise ArgumentError("tf.Network takes sizes, as in [3, 4, 3]; a list of layers goes to tf.Network.from_layers")
    if len(listed) < 2:
        raise ArgumentError(f"sizes go from the inputs to the outputs, as in [3, 4, 4, 3] or [2, 1]; got {given!r:.60}")
    return [whole_number("each size", size) for size in listed]


def activations(hidden: Any, output: Any, sizes: Sequence[int]) -> list[Any]:
    if not (output is None or callable(output) or output in list(ACTIVATIONS)):
        raise ArgumentError.unknown("output", output, ACTIVATIONS)
    return [*_for_hidden_layers("activation", hidden, len(sizes) - 2), output]


def initializers(given: Any, sizes: Sequence[int]) -> list[Any]:
    listed = list(given) if isinstance(given, list | tuple) else [given] * (len(sizes) - 1)
    if len(listed) != len(sizes) - 1:
        raise ArgumentError(
            f"initializer lists {len(listed)}, but {list(sizes)} has {len(sizes) - 1} layers of weights"
        )
    return listed


def length(epochs: Any, steps: Any, counts_epochs: bool) -> tuple[int, Literal["epoch", "step"]]:
    if steps is None:
        return whole_number("epochs", 200 if epochs is None else epochs, 0), "epoch"
    if epochs is not None:
        raise ArgumentError("give epochs or steps, but not both: an epoch is a step for each mini-batch of the rows")
    if counts_epochs:
        raise ArgumentError("patience and record count epochs, so they go with epochs= rather than steps=")
    return whole_number("steps", steps, 0), "step"


def dropout(given: Any, hidden_layers: int) -> tuple[float, ...]:
    if not hidden_layers and not _is_list(given) and given:
        raise ArgumentError("dropout leaves out hidden units, and this network has none")
    return tuple(number("dropout", rate, below=1) for rate in _for_hidden_layers("dropout", given, hidden_layers))


def hidden_calls(model: Model) -> list[Call]:
    """Where `fit` applies dropout: the layers whose values come from weights, and go straight on to other weights."""
    calls = model.graph.layer_calls
    weighted = [
        call for call in model.calls if call.inputs and any(p.is_weight for p in call.layer.parameters.values())
    ]
    sources = topological_order([x for call in weighted for x in call.inputs], lambda n: () if n in calls else n.inputs)
    feeding = {calls[node] for node in sources if node in calls and node not in model.outputs}
    downstream = {node for call in weighted for node in call.outputs}
    for node in topological_order(model.outputs):
        if downstream.intersection(node.inputs):
            downstream.add(node)
    return [call for call in model.calls if call in feeding and call.output in downstream]


def optimizer(given: Any) -> Optimizer:
    """The optimiser as it is now, and without the slots that it may have in another graph."""
    if not isinstance(given, Optimizer):
        raise ArgumentError(f"optimizer must be one such as tf.Adam(0.01) or tf.SGD(0.1), not {given!r:.60}")
    if any(map(is_node, vars(given).values())):
        raise ArgumentError("a Network has a graph of its own: give its optimiser numbers or a schedule, not nodes")
    schedule: Any = given.learning_rate
    if not callable(schedule) or type(schedule) in (Formula, *SCHEDULES):
        return replace(given)

    def rate(step: Node) -> Node:
        return value if is_node(value := schedule(step)) else constant(value, float64)

    # What a function reads, such as a global variable, may change between fits.
    return replace(given, learning_rate=Formula.of(partial(built_by, rate, "the schedule"), (float64, ())))


def for_outputs(name: str, given: Any, outputs: Sequence[str], others: Sequence[Any]) -> list[Any]:
    """A setting for each output, from one for all, a list, or a dict by name. `others` fills in what is not given."""
    if isinstance(given, Mapping):
        if strangers := [key for key in given if key not in outputs]:
            raise ArgumentError.unknown("output", strangers[0], outputs)
        given = [given.get(output) for output in outputs]
    listed = list(given) if _is_list(given) else [given] * len(outputs)
    if len(listed) != len(outputs):
        raise ArgumentError(f"{name} lists {len(listed)}, but the network's outputs are {list(outputs)}")
    return [other if one is None else one for one, other in zip(listed, others, strict=True)]


def loss(given: Any, head: Head) -> Measure | None:
    """A name of `ERRORS` or `ENTROPIES`, or a formula. None leaves the choice to the data."""
    if callable(given) and not isinstance(given, Formula):
        names = [name for name, function in _LOSSES.items() if function is given]
        given = names[0] if names else as_formula(given, "the loss", head.shape, head.dtype)
    elif given == "cross_entropy":
        given = "sigmoid_cross_entropy" if head.kind == "sigmoid" or head.units == 1 else "softmax_cross_entropy"
    elif not isinstance(given, Formula | None) and given not in list(_LOSSES):
        raise ArgumentError.unknown("loss", given, ["cross_entropy", *_LOSSES, "or give a function"])
    wanted = logits_wanted(given)
    if wanted and head.kind in PROBABILITIES and head.kind != wanted:
        raise ArgumentError(f"the loss applies a {wanted}, but the output is a {head.kind}; make both the same")
    if "softmax" in (wanted, head.kind) and head.units == 1:
        raise ArgumentError('softmax over one unit is always 1: use output="sigmoid", or one unit for each class')
    return given


def metrics(given: Any, outputs: Sequence[str], have_classes: Sequence[bool]) -> list[list[Any]]:
    """The metrics of each output. A flat list goes for all of them, but "accuracy" only for those that have one."""
    listed = _listed(given)
    if isinstance(given, Mapping) or any(map(_is_list, listed)):
        each = for_outputs("metrics", given if isinstance(given, Mapping) else listed, outputs, [None] * len(outputs))
        return list(map(_listed, each))
    return [[one for one in listed if one != "accuracy" or fits or not any(have_classes)] for fits in have_classes]


def named_metrics(
    given: list[Any], prefix: str, head: Head, encoding: OutputEncoding, has_classes: bool
) -> tuple[tuple[str, Measure], ...]:
    """One output's metrics, with each function as it is now."""
    named: dict[str, Measure] = {}
    for metric in given:
        name = metric if isinstance(metric, str) else getattr(metric, "__name__", "metric").strip("<>")
        if callable(metric):
            metric = as_formula(metric, f"the metric {name!r}", head.shape, encoding.unscaled_dtype(head.dtype))
        elif metric not in ["accuracy", *ERRORS]:
            raise ArgumentError.unknown("metric", metric, ["accuracy", "mse", "mae", "or give a function"])
        elif metric == "accuracy" and not has_classes:
            raise ArgumentError('an output that predicts numbers has no accuracy; try the metric "mae"')
        is_taken = name == "loss" or prefix + name in named
        named[f"{prefix}{name}_{len(named) + 1}" if is_taken else prefix + name] = metric
    return tuple(named.items())


def layer_settings(model: Model) -> list[Any]:
    """The plain attributes of the layers, such as a dropout rate, which users may change between fits."""
    return [[v for v in vars(layer).values() if isinstance(v, _PLAIN)] for layer in model.layers]


def validation_data(given: Any) -> tuple[Any, Any, Any]:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise ArgumentError(
            "validation_data must be a pair, (X, y), or (X, y, sample_weight); validation_split holds some rows out"
        )
    return given[0], given[1], given[2] if len(given) == 3 else None


def _for_hidden_layers(name: str, given: Any, hidden: int) -> list[Any]:
    listed = list(given) if _is_list(given) else [given] * hidden
    if len(listed) != hidden:
        raise ArgumentError(
            f"{name} lists {len(listed)}, but the network has {hidden} hidden layer{'s' * (hidden != 1)}; "
            "give one for each, and none for the output layer"
        )
    return listed


def _listed(given: Any) -> list[Any]:
    return list(given) if _is_list(given) else [] if given is None else [given]


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
