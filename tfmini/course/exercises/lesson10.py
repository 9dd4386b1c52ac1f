"""Backpropagation through a network."""

from itertools import pairwise
from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, require
from tfmini.course.shortcuts import LIBRARIES, without


def worksheet(output: Any, hidden: Any, gradient: Any) -> str:
    slips: dict[str, Any] = {
        "The sign is wrong: the error is ŷ − y.": 1.5,
        "That is ŷ. Its δ is ŷ − y.": -1,
        "That is the cost. Its derivative is ŷ − y.": 1.125,
        "The upper hidden neuron has z = −0.5, and relu makes that 0.": -3.5,
    }
    compare("The output's δ", output, -1.5, slips, hint="Go forward first, with the biases, and then take ŷ − y.")
    slips = {
        "The upper neuron is switched off, so its slope is 0.": [-6, 3],
        "Multiply by the slope of relu, 0 or 1, and not by its value.": [0, 6],
        "On its way back, δ is multiplied by the weight that it crosses.": [0, -1.5],
        "Mind the signs: both the weight and the output's δ are negative.": [0, -3],
        "Give the upper neuron first.": [3, 0],
    }
    compare("The list of hidden δs", hidden, [0, 3], slips, hint="Each is its slope × its weight ahead × the δ there.")
    slips = {
        "That is the weight from x₁. This one carries x₂ = 3.": 6,
        "That is δ alone. Multiply it by the value behind the weight.": 3,
        "Multiply δ by the weight's input, not by the weight.": -3,
    }
    compare("The δs are right, but the gradient", gradient, 9, slips, hint="Take the value behind × the δ ahead.")
    return "To see all the numbers, draw it with target=[0.5] and gradients=True."


def nudged_gradient(function: Any) -> str:
    # The cost ties its weights together, so a nudge that is left in place changes the slopes of the others.
    W, h = np.array([[1.0, -2, 0.5], [3, 0.25, -1]]), 0.1
    factors = np.arange(1.0, 7).reshape(2, 3)
    slopes = 2 * np.sum(factors * W) * factors
    slips = {
        "The two points are 2h apart, so divide by 2h.": 2 * slopes,
        "Divide by (2 * h), in brackets: / 2 * h multiplies by h.": slopes * h * h,
        "The sign is wrong: subtract the cost at w − h from the cost at w + h.": -slopes,
        "Nudge to both sides. The errors of the two halves then nearly cancel.": slopes + h * factors**2,
        "You nudge all weights at once. Loop over the entries, and nudge one at a time.": slopes.sum(),
    }
    hint = "Loop over np.ndindex(W.shape), and nudge a fresh W.copy() each time, so that no nudge stays behind."
    result = function(lambda weights: np.sum(factors * weights) ** 2, W, h)
    compare("The gradient", result, slopes, slips, hint=hint)
    return "That took two runs for each weight. Backpropagation needs one pass for them all."


@without("Use the rules for δ, in NumPy.", tf.gradients, *LIBRARIES)
def backward(function: Any) -> str:
    random = np.random.default_rng(0)
    for sizes in ([3, 4, 2], [2, 5, 4, 3, 2]):
        weights = [random.normal(size=shape) for shape in pairwise(sizes)]
        activations, delta = [random.normal(size=(6, sizes[0]))], random.normal(size=(6, sizes[-1]))
        for W in weights[:-1]:
            activations.append(1 / (1 + np.exp(-activations[-1] @ W)))
        _compare_layers(function, activations, weights, delta)
    return "That loop trains a network of any depth."


def _compare_layers(function: Any, activations: list[np.ndarray], weights: list[np.ndarray], delta: np.ndarray) -> None:
    count, given = len(weights), function([a.copy() for a in activations], [W.copy() for W in weights], delta)
    require(
        isinstance(given, list | tuple) and len(given) == count,
        f"Given {count} matrices of weights, return a list of {count} gradients, one for each.",
    )
    require(np.shape(given[0]) != weights[-1].shape, "The list is backwards. Put the first layer's gradient first.")
    mistaken_deltas: dict[str, np.ndarray] = {}
    for layer in reversed(range(count)):
        a = activations[layer]
        slips = {advice: a.T @ mistaken for advice, mistaken in mistaken_deltas.items()}
        slips["delta is already divided by n, so do not divide again."] = a.T @ delta / len(a)
        hint = "A layer's gradient is a.T @ delta, and the δ behind it is delta @ W.T times the slope."
        compare(f"With {count} layers, the gradient of weights[{layer}]", given[layer], a.T @ delta, slips, hint=hint)
        blame, twice = delta @ weights[layer].T, 1 / (1 + np.exp(-a))
        delta = blame * a * (1 - a)
        mistaken_deltas = {
            "On the way back through a hidden layer, multiply by its slope.": blame,
            "That is the slope of tanh. The sigmoid's is a(1 − a).": blame * (1 - a * a),
            "a has been through the sigmoid already, so the slope is a(1 − a).": blame * twice * (1 - twice),
        }


EXERCISES = [worksheet, nudged_gradient, backward]
