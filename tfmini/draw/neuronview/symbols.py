"""How the two notations write things, as the TeX that goes between dollar signs, and how numbers are rounded."""

import math
import textwrap
from collections.abc import Callable

from numpy import ndarray as Array

from tfmini.draw.neuronview.diagram import BIAS, Diagram, Unit
from tfmini.draw.text import Name, number, with_minus
from tfmini.draw.text.fonts import advance
from tfmini.draw.values.arithmetic import each, is_short, to_places

DELTA = r"\delta"


def raised(diagram: Diagram, index: int) -> str:
    return f"^{{({index})}}" if diagram.notation == "round" else f"^{{[{index}]}}"


def of_layer(diagram: Diagram, letter: str, column: int) -> str:
    """l, a or z of a whole column."""
    return letter + raised(diagram, diagram.number(column))


def subscript(diagram: Diagram, unit: Unit) -> str:
    column = diagram.columns[unit.column]
    return column.letter if column.letter and unit.place == column.size - 1 else str(column.numbers[unit.place])


def of_unit(diagram: Diagram, letter: str, unit: Unit) -> str:
    """a or z of one unit. A lone neuron needs no indices."""
    if diagram.is_one_neuron and diagram.notation == "round":
        return letter
    return f"{letter}_{{{subscript(diagram, unit)}}}{raised(diagram, diagram.number(unit.column))}"


def of_value(diagram: Diagram, unit: Unit) -> str:
    """What a unit is called: x, a or ŷ."""
    if unit.column in diagram.inputs:
        return f"x_{{{subscript(diagram, unit)}}}"
    is_prediction = diagram.label_of(unit.column) == "prediction"
    return rf"\hat {of_target(diagram, unit)}" if is_prediction else of_unit(diagram, "a", unit)


def of_target(diagram: Diagram, unit: Unit) -> str:
    is_alone = sum(diagram.columns[at].size for at in diagram.ends) == 1
    return "y" if is_alone else f"y_{{{subscript(diagram, unit)}}}"


def of_weights(diagram: Diagram, column: int) -> str:
    return "W" + raised(diagram, diagram.index(column))


def weight_letter(diagram: Diagram) -> str:
    return "W" if diagram.notation == "round" else "w"


def of_edge(diagram: Diagram, source: Unit, target: Unit) -> str:
    """The slides index W as [from, to]; the notes give each unit a vector w, so its own index comes first."""
    indices = [] if source.place == BIAS else [subscript(diagram, source)]
    if indices and len(diagram.columns[target.column].sources) > 1:  # its place among all that are concatenated
        indices = [str(diagram.row(source, target.column) + 1)]
    if diagram.columns[target.column].size > 1 or diagram.notation != "round":
        indices.insert(len(indices) if diagram.notation == "round" else 0, subscript(diagram, target))
    letter = "b" if source.place == BIAS else weight_letter(diagram)
    below = ("," if any(len(index) > 1 for index in indices) else "").join(indices)
    above = raised(diagram, diagram.index(target.column)) if diagram.last > 1 or diagram.notation != "round" else ""
    return letter + (f"_{{{below}}}" if below else "") + above


def of_answer(kind: object, weight: str) -> str:
    """What a table of answers calls the "gradient" of a weight, or its new value."""
    return rf"$\partial J/\partial {weight}$" if kind == "gradient" else f"new ${weight}$"


def function(activation: str) -> str:
    """An activation function, as a part for `typeset`."""
    return {"sigmoid": r"$\sigma$", "linear": r"$\Sigma$", "f": "$f$"}.get(activation) or Name(
        activation.replace("_", " ")
    )


def function_tex(activation: str) -> str:
    """The same, inside a formula."""
    name = "".join(letter if letter.isalnum() else " " for letter in activation)
    return {"sigmoid": r"\sigma", "f": "f"}.get(activation, rf"\text{{{name}}}")


def wrapped(name: str, letters: int) -> Name:
    """A feature's or a class's name, in up to three lines."""
    letters = letters // 2 if advance(name, "sans") > 0.9 * len(name) else letters  # Chinese is twice as wide
    return Name("\n".join(textwrap.wrap(name, letters, max_lines=3, placeholder="…")))


def printed(write: Callable[[float, int], str], array: Array, decimals: int) -> Array:
    """The numbers that a reader takes from the array, once it is written."""
    return each(lambda value, decimals: read(write(value, decimals)), array, decimals)


def read(text: str) -> float:
    """The number that a reader takes from `text`."""
    return float(text.removeprefix("≈ ").replace("−", "-").replace("∞", "inf"))


def is_exact(text: str, value: float, tolerance: float = 3e-7) -> bool:
    """Whether `text` is `value`, up to the rounding of float32."""
    return not math.isfinite(value) or math.isclose(read(text), value, rel_tol=tolerance)


def given(value: float, decimals: int) -> str:
    """A weight or an input. Those that a person could have typed stay; others are rounded, but never to nothing."""
    if is_short(value, 4):
        return number(value, 4)
    if float(f"{value:.7g}") == value:
        return number(value, 7)
    if not 0.5 * 10**-decimals <= abs(value) < 1000:
        return number(value, 1 if abs(value) < 1 else 3)
    return _fixed(value, decimals)


def computed(value: float, decimals: int) -> str:
    """A result, rounded to `decimals`. One that is exact ends without zeros."""
    if not abs(value) < 1e9:
        return number(value, 4)
    text = _fixed(value, decimals)
    return text.rstrip("0").rstrip(".") if decimals and is_exact(text, value) else text


def _fixed(value: float, decimals: int) -> str:
    return with_minus(f"{to_places(value, decimals):.{decimals}f}")


def fewest_digits(decimals: int) -> int:
    return 3 if decimals > 3 else 2


def gradient(value: float, decimals: int) -> str:
    """As `computed`, with more decimals if it is small, since gradients shrink on their way back."""
    if 0 < abs(value) < 1e-4:
        return number(value, max(fewest_digits(decimals), decimals - 4))
    if 0 < abs(value) < 1:
        decimals = max(decimals, fewest_digits(decimals) - 1 - math.floor(math.log10(abs(value))))
    return computed(float(value), decimals)


def signal(text: str) -> str:
    """A value that flows along an edge: the slides write 1.0 for it, and 1 for a weight."""
    return text + ".0" if text.lstrip("−").isdigit() and abs(read(text)) < 100 else text


def output(value: float, decimals: int) -> str:
    """A neuron's output. One that only rounds to a whole number says so, as in ≈ 0.0."""
    text = computed(value, decimals)
    if abs(value) < 100 and read(text).is_integer() and not is_exact(text, value, 1e-14):
        return "≈ " + signal(number(read(text)))
    return signal(text)
