"""From a network's stages to the columns of a figure."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tfmini.draw.neuronview.diagram import BIAS, Column
from tfmini.draw.neuronview.wiring import Stage, Wiring
from tfmini.errors import ArgumentError, FeedError
from tfmini.graph import Node, Variable
from tfmini.io.chain import class_numbers

_DIGIT = (28, 28)


def read_columns(wiring: Wiring, max_units: int, letters: Sequence[str | None] | None) -> list[Column]:
    sizes = [stage.size for stage in wiring.stages]
    letters = [None] * len(sizes) if letters is None else letters
    if (
        not isinstance(letters, Collection)
        or len(letters) != len(sizes)
        or not all(one is None or str(one).isalpha() for one in letters)
    ):
        raise ArgumentError(
            f"letters needs a letter or None for each of the {len(sizes)} columns, such as ['p', 'K'], "
            f"not {letters!r:.60}"
        )
    # A folded layer must not look smaller than one that is drawn whole.
    shown = max(2, 5 * max_units // 8, *(size - 1 for size in sizes if size <= max_units))
    columns: list[Column] = []
    for at, (stage, letter) in enumerate(zip(wiring.stages, letters, strict=True)):
        rows = _rows(stage.size, stage.size if stage.size <= max_units else shown, letter)
        depth = max((columns[source].depth + 1 for source in stage.sources), default=0)
        column = Column(stage.size, rows, letter, stage.kind, stage.sources, depth, at in wiring.ends)
        column.layer, column.activation, column.frozen = stage.layer, stage.activation, _is_frozen(stage)
        column.biased = stage.kind == "batch norm" or (stage.neurons is not None and stage.neurons.bias is not None)
        columns.append(column)
    for at in wiring.inputs:  # an input stands just before its first use
        columns[at].depth = min((user.depth - 1 for user in columns if at in user.sources), default=0)
    for side in (wiring.inputs, wiring.ends):
        for before, column in pairwise(columns[at] for at in side):
            column.first_number = before.first_number + before.size
    return columns


def _is_frozen(stage: Stage) -> bool:
    if stage.layer:
        return not stage.layer.trainable
    weights = stage.neurons.weights if stage.neurons else None
    return isinstance(weights, Variable) and not weights.trainable


def _rows(size: int, shown: int, letter: str | None) -> list[int | None]:
    if letter:
        return [*range(min(2, size - 1)), None, size - 1]
    if shown == size:
        return [*range(size)]
    return [*range((shown + 1) // 2), None, *range(size - shown // 2, size)]


def add_bias_nodes(columns: list[Column]) -> None:
    for column in columns:
        if column.biased and column.kind == "dense":
            *_, host = (columns[at] for at in column.sources if columns[at].depth == column.depth - 1)
            host.rows += [BIAS] * (BIAS not in host.rows)


def add_steps(columns: list[Column], wiring: Wiring, with_numbers: bool) -> None:
    """Scaling changes no connection, so it is mentioned only where the numbers would not add up without it."""
    for at, (column, stage) in enumerate(zip(columns, wiring.stages, strict=True)):
        encoding = wiring.inputs.get(at) or wiring.ends.get(at)
        kinds = ["scaling"] * bool(encoding and encoding.scaler) + stage.afterwards
        column.dropout_rate = stage.dropout_rate
        column.afterwards = [kind for kind in dict.fromkeys(kinds) if with_numbers or kind != "scaling"]


def add_weights(columns: list[Column], wiring: Wiring) -> None:
    layers = [(column, stage.neurons) for column, stage in zip(columns, wiring.stages, strict=True) if stage.neurons]
    if wiring.chain:
        values = list(zip(wiring.chain.weights, wiring.chain.biases, strict=True))
    else:
        held = wiring.session.evaluate([node for _, layer in layers for node in layer.parameters.values()])
        values = [(held[layer.weights], None if layer.bias is None else held[layer.bias]) for _, layer in layers]
    for (column, layer), (weights, biases) in zip(layers, values, strict=True):
        if weights is None or (column.biased and biases is None):
            missing = layer.weights if weights is None else layer.bias
            raise FeedError(f"{missing} has no value to show: give it in feed_dict, or draw with weights='symbols'")
        column.weights, column.biases = weights, biases


def add_scales_and_shifts(columns: list[Column], wiring: Wiring) -> None:
    for column, stage in zip(columns, wiring.stages, strict=True):
        if nodes := stage.scale_and_shift:
            column.learnt = {name: np.asarray(value, float) for name, value in wiring.session.run(nodes).items()}


def picture_of(row: np.ndarray, image: Any, shapes: Iterable[Sequence[Any]]) -> np.ndarray | None:
    """An input's values as pixels, if `image` asks for that, or if one of its `shapes` is an image's."""
    if image is False:
        return None
    side = math.isqrt(row.size)
    guesses = [(side, side)] if image is True else [_DIGIT]
    for shape in [*shapes, *guesses] if image is None or image is True else [tuple(np.ravel(image))]:
        is_image = len(shape) in (2, 3) and all(isinstance(dim, int | np.integer) for dim in shape)
        if is_image and min(shape[:2]) > 1 and tuple(shape[2:]) in ((), (1,), (3,)) and math.prod(shape) == row.size:
            return row.reshape(shape[:2] if math.prod(shape[:2]) == row.size else shape)
    if image is not None:
        raise ArgumentError(f"image is True, or a shape such as (28, 28) or (32, 32, 3) for these {row.size} inputs")
    return None


def unfold_winners(column: Column, outputs: np.ndarray, wanted: np.ndarray | None) -> None:
    """In place of inner rows, a folded output shows its largest value and target, and each sigmoid that says yes."""
    drawn = [row for row in column.rows if row is not None]
    ranked = np.argsort(-outputs, kind="stable")[: max(1, len(drawn) - 2)].tolist()
    winners = ranked[:1] + [place for place in ranked[1:] if column.activation == "sigmoid" and outputs[place] > 0.5]
    winners[1:1] = [] if wanted is None else [int(wanted.argmax())]
    outermost_first = sorted(drawn, key=lambda row: min(row, column.size - 1 - row))
    kept = sorted(list(dict.fromkeys(winners + outermost_first))[: max(3 + (wanted is not None), len(drawn))])
    column.rows = kept[:1]
    for above, row in pairwise(kept):
        column.rows += [None, row] if row > above + 1 else [row]


def name_ends(
    columns: list[Column], wiring: Wiring, model: Any, features: Any, classes: Any, numbers_digits: bool
) -> None:
    """With several inputs or outputs, the names that are given run on from one to the next."""
    inputs, ends = ([columns[at] for at in side] for side in (wiring.inputs, wiring.ends))
    for column, given, first in zip(inputs, _shared("features", features, inputs), wiring.inputs.values(), strict=True):
        known = first.feature_names and [str(name) for name in first.feature_names]
        column.names = _end_names("features", given, known, column.size)
    is_one_hot = getattr(getattr(model, "progress", None), "losses", ()) == ("softmax_cross_entropy",)
    for column, given, end in zip(ends, _shared("classes", classes, ends), wiring.ends.values(), strict=True):
        # After one-hot rows, `classify` counts classes from 0; and ten outputs are most often the digits.
        are_digits = numbers_digits and column.size == 10 and not column.letter and len(ends) == 1
        if given is None and end.classes is None and (is_one_hot or are_digits):
            given = range(column.size)
        # A single output that decides between two classes is named after the second.
        _name_classes(column, given, None if end.classes is None else [*map(str, end.classes)][-column.size :])
        column.class_numbers = column.class_numbers if len(ends) == 1 else None
    for side, titles in ((inputs, wiring.input_names), (ends, getattr(model, "output_names", ()))):
        for column, title in zip(side, titles, strict=False):
            is_telling = len(side) > 1 and not re.fullmatch(r"(dense|inputs?|placeholder)(_\d+)*", title, re.IGNORECASE)
            column.title = title if is_telling else ""


def _shared(argument: str, given: Any, columns: list[Column]) -> list[Any]:
    if given is None or len(columns) == 1:
        return [given] * len(columns)
    names = _end_names(argument, given, None, sum(column.size for column in columns)) or []
    return [names[column.first_number - 1 :][: column.size] for column in columns]


def _name_classes(column: Column, given: Iterable[Any] | None, known: list[str] | None) -> None:
    """Numbers name classes as well as words do, but a lone output that stands for 1 needs no name."""
    if given is None and known and len(known) == column.size and known not in (["1"], ["1.0"], ["True"]):
        given = known
    column.names = _end_names("classes", given, None, column.size)
    if len(names := column.names or known or []) == column.size and not column.letter:
        column.class_numbers = class_numbers(names)


def _end_names(argument: str, given: Iterable[Any] | None, known: list[str] | None, size: int) -> list[str] | None:
    """The names that were given, or else the model's own, unless those are mere numbers."""
    if given is None:
        telling = known and len(known) == size and not all(_is_code(name) for name in known)
        return known if telling else None
    names = (
        [str(name) for name in given] if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]
    )
    if argument == "classes" and (len(names), size) == (2, 1):
        return names[1:]  # one output decides between two classes, and speaks for the second
    if names and len(names) != size:
        raise ArgumentError(f"{argument} has {len(names)} names, but that end of the network has {size} units")
    return names


def _is_code(name: str) -> bool:
    return name in ("True", "False") or name.lstrip("-").replace(".", "").isdigit()


def parts_of(wiring: Wiring) -> dict[Node, tuple[str, int]]:
    """Which part of the figure each node of the graph became, and in which column."""
    parts: dict[Node, tuple[str, int]] = {}
    for at, stage in enumerate(wiring.stages):
        if layer := stage.neurons:
            parts |= dict.fromkeys([layer.weights, layer.product], ("weights", at))
            parts |= {} if layer.bias is None else {layer.bias: ("bias", at)}
        parts |= dict.fromkeys([stage.net_input, stage.output, stage.passed_on], ("layer", at))
    stand_ins = wiring.chain.stand_ins if wiring.chain else {}
    return parts | {node: parts[stand_in] for node, stand_in in stand_ins.items() if stand_in in parts}
