"""Several classes, and XOR."""

from typing import Any

import numpy as np

from tfmini.course.marking import compare, number, numbers, require
from tfmini.course.shortcuts import LIBRARIES, without


@without("That calls a library's softmax. Write your own, with np.exp and sum.", *LIBRARIES)
def softmax(function: Any) -> str:
    Z = np.random.default_rng(0).normal(size=(3, 4))
    e = np.exp(Z)
    slips = {
        "Your rows sum to 1. An example is a column, so use axis=0.": e / e.sum(1, keepdims=True),
        "The whole table sums to 1, but each column should. Use axis=0.": e / e.sum(),
    }
    hint = "Take np.exp of every score, and divide each column by its own sum."
    compare("The result", function(Z), e / e.sum(0), slips, hint=hint)
    far = numbers("The result", function(Z + np.array([1000, 0, -1000, 500])))
    require(np.isfinite(far).all(), "Small scores work, but huge ones give NaN. Subtract each column's largest first.")
    hint = "Subtract each column's largest score from that column. Clipping would change the differences."
    compare("For huge scores, the result", far, e / e.sum(0), hint=hint)
    return "Every library subtracts the largest score in this way."


@without("That lets a library do the work. Write the formula, with np.log and sum.", *LIBRARIES)
def cross_entropy(function: Any) -> str:
    P, Y = np.random.default_rng(0).dirichlet([2, 2, 2], 5).T, np.eye(3)[:, [0, 2, 1, 1, 0]]
    total = -np.log(P[Y == 1]).sum()
    slips = {
        "The minus sign is missing: the logarithm of a probability is negative.": -total / 5,
        "That is the sum. Divide by m, the number of examples.": total,
        "You divide by K × m. Divide by m alone.": total / 15,
        "You divide by K. The examples are the columns, so m is Y.shape[1].": total / 3,
    }
    hint = "Multiply Y by np.log(P), entry by entry. Sum all of that, change the sign, and divide by m."
    compare("The cost of five examples", function(Y, P), total / 5, slips, hint=hint)
    return "Only the probability of each true class counts."


def xor(c: Any, v1: Any, v2: Any) -> str:
    c, v1, v2 = number("c", c), number("v1", v1), number("v2", v2)
    require(c < 0, "Unless c is negative, neither relu ever cuts anything off, and the network is linear.")
    for ones, wanted in enumerate([0, 1, 0]):
        output, hidden = v1 * ones + v2 * max(0, ones + c), f"h₁ = {ones} and h₂ = {max(0, ones + c):g}"
        hint = "Choose c so that h₂ wakes only when both inputs are 1. Then find v₁, and last v₂."
        require(abs(output - wanted) < 1e-3, f"When x₁ + x₂ = {ones}, {hidden} give {output:g}, not {wanted}. {hint}")
    return "The second neuron wakes up in time to cancel the first."


EXERCISES = [softmax, cross_entropy, xor]
