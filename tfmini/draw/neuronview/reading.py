"""From a model's layer records to the columns of a figure."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tfmini.draw.neuronview.diagram import BIAS, Column
from tfmini.errors import ArgumentError, FeedError
from tfmini.graph import Node
from tfmini.io.chain import Chain, class_numbers


def read_columns(model: Chain, max_units: int, letters: Sequence[str | None] | None) -> list[Column]:
    letters = [None] * len(model.sizes) if letters is None else list(letters)
    if len(letters) != len(model.sizes) or not all(one is None or str(one).isalpha() for one in letters):
        raise ArgumentError(
            f"letters needs a letter or None for each of the {len(model.sizes)} columns, such as ['p', 'K'], "
            f"not {letters!r:.60}"
        )
    # A folded layer must not look smaller than one that is drawn whole.
    shown = max(2, 5 * max_units // 8, *(size - 1 for size in model.sizes if size <= max_units))
    columns = [
        Column(size, _rows(size, size if size <= max_units else shown, letter), letter)
        for size, letter in zip(model.sizes, letters, strict=True)
    ]
    for column, layer in zip(columns[1:], model.layers, strict=True):
        column.activation, column.biased = layer.activation, layer.bias is not None
    return columns


def _rows(size: int, shown: int, letter: str | None) -> list[int | None]:
    if letter:
        return [*range(min(2, size - 1)), None, size - 1]
    if shown == size:
        return [*range(size)]
    return [*range((shown + 1) // 2), None, *range(size - shown // 2, size)]


def add_bias_nodes(columns: list[Column]) -> None:
    for column, following in pairwise(columns):
        column.rows += [BIAS] * following.biased


def add_steps(columns: list[Column], model: Chain, with_numbers: bool) -> None:
    """Scaling changes no connection, so it is mentioned only where the numbers would not add up without it."""
    for column, steps in zip(columns, [*(layer.before for layer in model.layers), model.layers[-1].after], strict=True):
        scaler = model.scaler if column is columns[0] else model.target_scaler if column is columns[-1] else None
        kinds = ["scaling"] * (scaler is not None) + [step.kind for step in steps]
        column.afterwards = [kind for kind in dict.fromkeys(kinds) if with_numbers or kind != "scaling"]


def add_weights(columns: list[Column], model: Chain) -> None:
    for column, layer, weights, biases in zip(columns[1:], model.layers, model.weights, model.biases, strict=True):
        if weights is None or (column.biased and biases is None):
            missing = layer.weights if weights is None else layer.bias
            raise FeedError(f"{missing} has no value to show: give it in feed_dict, or draw with weights='symbols'")
        column.weights, column.biases = weights, biases


def unfold_winners(column: Column, outputs: np.ndarray) -> None:
    """A folded output layer shows its largest value, and each sigmoid that says yes, in place of inner rows."""
    drawn = [row for row in column.rows if row is not None]
    ranked = np.argsort(-outputs, kind="stable")[: max(1, len(drawn) - 2)].tolist()
    winners = ranked[:1] + [place for place in ranked[1:] if column.activation == "sigmoid" and outputs[place] > 0.5]
    outermost_first = sorted(drawn, key=lambda row: min(row, column.size - 1 - row))
    kept = sorted(list(dict.fromkeys(winners + outermost_first))[: max(3, len(drawn))])
    column.rows = kept[:1]
    for above, row in pairwise(kept):
        column.rows += [None, row] if row > above + 1 else [row]


def name_classes(column: Column, given: Iterable[Any] | None, known: list[str] | None) -> None:
    """Numbers name classes as well as words do, but a lone output that stands for 1 needs no name."""
    if given is None and known and len(known) == column.size and known not in (["1"], ["1.0"], ["True"]):
        given = known
    column.names = end_names("classes", given, None, column.size)
    if len(names := column.names or known or []) == column.size and not column.letter:
        column.class_numbers = class_numbers(names)


def end_names(argument: str, given: Iterable[Any] | None, known: list[str] | None, size: int) -> list[str] | None:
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


def parts_of(model: Chain) -> dict[Node, tuple[str, int]]:
    """Which part of the figure each node of the graph became, and in which column."""
    parts = {model.input: ("layer", 0)}
    for at, layer in enumerate(model.layers, 1):
        parts |= dict.fromkeys([layer.weights, layer.product], ("weights", at))
        parts |= dict.fromkeys([layer.net_input, layer.output], ("layer", at))
        if layer.bias is not None:
            parts[layer.bias] = ("bias", at)
    parts[model.output] = ("layer", len(model.layers))
    return parts | {node: parts[stand_in] for node, stand_in in model.stand_ins.items() if stand_in in parts}
