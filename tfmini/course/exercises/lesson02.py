"""One neuron."""

import itertools
from typing import Any

import numpy as np

from tfmini.course.marking import compare, numbers, require


def worksheet(z: Any, a: Any) -> str:
    slips = {"z lacks the bias: the +1 input has a weight too.": 1, "Mind the sign of x₂: it lowers z.": 6}
    hint = "Multiply each input by the weight on its arrow, and add up the three products. The bias has the input 1."
    compare("z", z, 2, slips, hint=hint)
    slips = {"z is right, but the sigmoid has e^(−z), with a minus.": 1 / (1 + np.exp(2)), "a is σ(z), not z.": 2}
    hint = "Work out e^(−z), add 1, and divide 1 by the result. Round only at the end."
    compare("z is right, but a", a, 1 / (1 + np.exp(-2)), slips, tolerance=0.004, hint=hint)
    return "The neuron leans to yes, and is not yet saturated."


def nand(weights: Any, bias: Any) -> str:
    _require_gate(weights, bias, 2, lambda ones: ones < 2)
    return "Any logic circuit can be built from NAND gates, and so from neurons."


def majority(weights: Any, bias: Any) -> str:
    _require_gate(weights, bias, 3, lambda ones: ones >= 2)
    return "The weights count the votes, and the bias sets the threshold."


def _require_gate(weights: Any, bias: Any, count: int, fires: Any) -> None:
    weights, bias = numbers("The weights", weights).ravel(), numbers("The bias", bias).ravel()
    require((len(weights), len(bias)) == (count, 1), f"Give {count} weights and one bias.")
    rows = list(itertools.product([0, 1], repeat=count))
    zs = rows @ weights + bias
    for row, z in zip(rows, zs, strict=True):
        sign = 1 if fires(sum(row)) else -1
        side, change = ("above", "Raise") if sign > 0 else ("below", "Lower")
        advice = f"{change} the bias{', or the weights of the inputs that are 1' * any(row)}."
        require(sign * z > 0, f"For the inputs {row}, z is {z:g}, but it must be {side} 0. {advice}")
    doubt = 1 / (1 + np.exp(np.abs(zs).min()))
    advice = "Make the neuron surer: multiply the weights and the bias by the same number."
    require(doubt < 0.1, f"Each row is on the right side, but one output is {doubt:.2f} off. {advice}")


EXERCISES = [worksheet, nand, majority]
