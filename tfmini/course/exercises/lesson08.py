"""Overfitting, L2 and dropout."""

from typing import Any

import numpy as np

from tfmini.course.marking import compare, require
from tfmini.course.shortcuts import LIBRARIES, without


@without("That lets a library do the work. Write the formula for J, in NumPy.", *LIBRARIES)
def cost(function: Any) -> str:
    random = np.random.default_rng(0)
    y, predictions, *weights = (random.normal(size=shape) for shape in [(6,), (6,), (2, 3), (3, 1)])
    error, squares = np.mean((predictions - y) ** 2) / 2, [np.sum(W * W) for W in weights]
    penalty = 0.1 * sum(squares)
    slips = {
        "The penalty is missing.": error,
        "The squared errors are divided by 2n, not by n.": 2 * error + penalty,
        "The penalty has no ½.": error + penalty / 2,
        "The penalty is not divided by 2n.": error + penalty / 12,
        "The penalty sums over every matrix in the list.": error + 0.1 * squares[0],
    }
    hint = "Work out the two parts apart: the squared errors over 2n, and `strength` times every weight squared."
    compare("The cost", function(y, predictions, weights, 0.1), error + penalty, slips, hint=hint)
    return "Books differ on where the ½ and the n go, so a λ from one may not suit another."


@without("That lets a library do the work. Use `chances` and NumPy alone.", *LIBRARIES)
def dropout(function: Any) -> str:
    activations, chances = np.random.default_rng(0).random((2, 4, 5))
    kept = activations * (chances >= 0.3)
    slips = {
        "The right ones are dropped. Now scale the others up, to keep the mean.": kept,
        "Divide by the share that is kept, 1 − rate.": kept / 0.3,
        "You keep the ones that should be dropped.": (activations - kept) / 0.7,
    }
    hint = "Multiply the activations by (chances >= rate), which is 1 or 0. Then scale up what is left."
    compare("At the rate 0.3, the result", function(activations, chances, 0.3), kept / 0.7, slips, hint=hint)
    return "On average, the next layer receives what it would without dropout."


def diagnosis(given: Any) -> str:
    truth = {
        "A": ("underfits", "Look at A's training loss: has it learnt even the rows that it saw?"),
        "B": ("overfits", "Look at the gap between B's two losses."),
        "C": ("fits", "A small gap is normal. Compare C's validation loss with that of a good model."),
    }
    require(isinstance(given, dict), 'Give a dict, such as {"A": "fits", ...}.')
    for model, (word, hint) in truth.items():
        require(given.get(model) in ("overfits", "underfits", "fits"), f"Give one of the three words for {model}.")
        require(given[model] == word, hint)
    return "A and B score alike on validation, yet A needs less regularization and B more."


EXERCISES = [cost, dropout, diagnosis]
