"""Several classes, and XOR."""

from typing import Any

import numpy as np

from tfmini.course.checking import compare, numbers, require


def softmax(function: Any) -> str:
    Z = np.random.default_rng(0).normal(size=(3, 4))
    e = np.exp(Z)
    slips = {
        "Your rows sum to 1. An example is a column, so use axis=0.": e / e.sum(1, keepdims=True),
        "The whole table sums to 1, but each column should. Use axis=0.": e / e.sum(),
    }
    compare("The result", function(Z), e / e.sum(0), slips)
    far = numbers("The result", function(Z + np.array([1000, 0, -1000, 500])))
    require(np.isfinite(far).all(), "Small scores work, but huge ones give NaN. Subtract each column's largest first.")
    compare("For huge scores, the result", far, e / e.sum(0))
    return "Every library subtracts the largest score in this way."


def cross_entropy(function: Any) -> str:
    P, Y = np.random.default_rng(0).dirichlet([2, 2, 2], 5).T, np.eye(3)[:, [0, 2, 1, 1, 0]]
    total = -np.log(P[Y == 1]).sum()
    slips = {
        "The minus sign is missing: the logarithm of a probability is negative.": -total / 5,
        "That is the sum. Divide by m, the number of examples.": total,
        "You divide by K × m. Divide by m alone.": total / 15,
        "You divide by K. The examples are the columns, so m is Y.shape[1].": total / 3,
    }
    compare("The cost of five examples", function(Y, P), total / 5, slips)
    return "Only the probability of each true class counts."


def xor(*given: Any) -> str:
    c, v1, v2 = numbers("Each answer", given)
    require(c < 0, "Unless c is negative, neither relu ever cuts anything off, and the network is linear.")
    for ones, wanted in enumerate([0, 1, 0]):
        output, hidden = v1 * ones + v2 * max(0, ones + c), f"h₁ = {ones} and h₂ = {max(0, ones + c):g}"
        require(abs(output - wanted) < 1e-3, f"When x₁ + x₂ = {ones}, {hidden} give {output:g}, not {wanted}.")
    return "The second neuron wakes up in time to cancel the first."


EXERCISES = [softmax, cross_entropy, xor]
