"""Arrays and sums, written out for an op picture."""

import re
from collections.abc import Sequence

import numpy as np

from tfmini import ops
from tfmini.draw.text import Name, number, shape_text, typeset, with_minus
from tfmini.draw.values.arithmetic import MOST_DIGITS, each, is_short, to_digits
from tfmini.errors import ArgumentError
from tfmini.graph import Node

DIGITS = 3  # significant ones
MOST_ROUNDED = 11  # a number with no more digits than these has been rounded on purpose
_MOST_SHOWN = 4  # elements along one axis


def array_text(array: np.ndarray) -> str:
    """One number, a row, or a line for each row of a matrix, with … for the middle of a long one."""
    if array.size == 1:
        item = array.item()
        if isinstance(item, float):
            return number(item, _digits_of(item))
        return with_minus(str(item)) if isinstance(item, int) else f"{item!r:.24}"
    if array.size == 0 or array.ndim > 2:
        return f"{shape_text(array.shape)} array"
    rows = np.atleast_2d(array)
    # A vector's largest stays in sight, or [0, 0, …, 0] would hide a one-hot row's 1, and a softmax its winner.
    peak = int(np.abs(rows.astype(float)).argmax()) if 1 in rows.shape and rows.dtype.kind in "biuf" else 0
    down, across = (_places(length, peak) for length in rows.shape)
    write = array_text if is_written_whole(array) else constant_text  # nobody has rounded a large array

    def element(i: int, j: int | None) -> str:
        if j is None:
            return "…"
        is_adrift = 1 < peak == i + j < rows.size - 2 and rows.size > _MOST_SHOWN  # with an ellipsis on each side
        return write(rows[i, j, ...]) + f" at {peak}" * is_adrift

    return "\n".join("…" if i is None else f"[{', '.join(element(i, j) for j in across)}]" for i in down)


def _digits_of(value: float) -> int:
    """All those of a number that was typed or is already rounded, and else the usual few."""
    return MOST_DIGITS if is_short(value) else MOST_ROUNDED if float(f"{value:.{MOST_ROUNDED}g}") == value else DIGITS


def constant_text(value: np.ndarray) -> str:
    """A constant as its circle has it, where there is no room for many digits."""
    if value.dtype.kind == "f" and is_written_whole(value):
        value = each(lambda one, digits: one if is_short(one) else to_digits(one, digits), value, DIGITS)
    return array_text(value)


def inline(array: np.ndarray) -> str:
    """As `array_text`, on one line."""
    text = array_text(array)
    return f"[{', '.join(text.splitlines())}]" if "\n" in text else text


def is_written_whole(array: np.ndarray) -> bool:
    return array.size == 1 or (array.ndim <= 2 and max(array.shape) <= _MOST_SHOWN)


def _places(length: int, peak: int) -> list[int | None]:
    """The elements to write along an axis; None is an ellipsis."""
    if length <= _MOST_SHOWN:
        return [*range(length)]
    middle = peak if 1 < peak < length - 1 else 1
    return [0, *[None] * (middle > 1), middle, *[None] * (middle < length - 2), length - 1]


def factor(array: np.ndarray) -> str:
    """A number as it stands in a product or a sum: in brackets if it is negative."""
    text = array_text(array)
    return f"({text})" if text.startswith("−") else text


def equation(numbers: str, value: np.ndarray) -> str:
    return rf"$\text{{{numbers} = {array_text(value)}}}$"


def worked(node: Node, inputs: Sequence[np.ndarray], names: Sequence[str], value: np.ndarray) -> str:
    """What `node` computes, to typeset: "7 × 3 = 21" for numbers, and with the inputs' names for arrays."""
    if value.size == 1 and node.op is ops.matmul and 0 < inputs[0].size <= _MOST_SHOWN:
        terms = [f"{factor(a)} × {factor(b)}" for a, b in zip(inputs[0].ravel(), inputs[1].ravel(), strict=True)]
        return equation(" + ".join(terms), value)
    result = f" = {array_text(value)}" if value.size == 1 else ""
    if node.op.notation and all(array.size == 1 and array.dtype.kind != "O" for array in (*inputs, value)):
        formula = re.sub(r"(\(?)#(\d)(\)?)", lambda slot: _filled(slot, inputs), node.op.notation)
        formula = rf"${formula}\text{{{result}}}$"
        try:
            typeset(formula)
            return formula
        except ArgumentError:  # an op's notation is LaTeX, of which figures know only a part
            pass
    arguments = [array_text(array) if array.size == 1 else name for array, name in zip(inputs, names, strict=True)]
    return Name(f"{node.op.name}({', '.join(arguments)}){result}")


def _filled(slot: re.Match[str], inputs: Sequence[np.ndarray]) -> str:
    opening, position, closing = slot.groups()
    array = inputs[int(position) - 1]
    return rf"{opening}\text{{{array_text(array) if opening and closing else factor(array)}}}{closing}"
