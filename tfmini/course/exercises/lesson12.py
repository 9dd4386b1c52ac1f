"""Deep networks."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare
from tfmini.course.shortcuts import LIBRARIES, without


def growth(one_layer: Any, five_layers: Any, level_sigma: Any) -> str:
    slips = {
        "That is the factor of the mean square. The typical size is its root.": 4,
        "Relu sets half of the values to 0, so the root is of n / 2.": 0.2 * 200**0.5,
        "Random products partly cancel, so the size grows only with the root of n / 2.": 20,
    }
    compare("The factor of one layer", one_layer, 2, slips, 0.005, hint="It is σ √(n / 2).")
    slips = {"The factors of the layers multiply. They do not add.": 10}
    compare("The factor of five layers", five_layers, 32, slips, 0.005, hint="Each layer multiplies it once more.")
    slips = {"That is the variance. σ is its root.": 0.01, "That suits tanh. Relu needs twice the variance.": 200**-0.5}
    compare("The level σ", level_sigma, 0.1, slips, 0.002, hint="Solve σ √(n / 2) = 1.")
    return "Weights just twice too large make the signal 32 times too large, in only five layers."


@without("Take the mean and the variance yourself, in NumPy.", tf.layers.Layer, *LIBRARIES)
def batch_norm(function: Any) -> str:
    Z = np.random.default_rng(0).normal([5, -1, 0], [10, 1, 0.05], (6, 3))
    gamma, beta = np.array([2, 0.5, -1]), np.array([1, 0, -3])

    def normalised(axis: int | None = 0, ddof: int = 0, epsilon: float = 0.001) -> np.ndarray:
        return (Z - Z.mean(axis, keepdims=True)) / np.sqrt(Z.var(axis, ddof=ddof, keepdims=True) + epsilon)

    slips = {
        "Each neuron has its own mean and variance: use axis=0.": gamma * normalised(None) + beta,
        "That normalises each example, which is layer normalisation. Use axis=0.": gamma * normalised(1) + beta,
        "The variance divides by n, not by n − 1.": gamma * normalised(ddof=1) + beta,
        "Add ε to the variance, or a neuron that never varies divides by 0.": gamma * normalised(epsilon=0) + beta,
        "ε goes under the root, with the variance.": gamma * (Z - Z.mean(0)) / (Z.std(0) + 0.001) + beta,
        "That is ẑ. Now multiply by gamma, and add beta.": normalised(),
    }
    hint = "Subtract each column's mean, divide by the root of its variance plus ε, and then use gamma and beta."
    compare("The result", function(Z, gamma, beta), gamma * normalised() + beta, slips, hint=hint)
    return "Each column now has the mean β, whatever came in."


@without("Use the rule for δ from lesson 10, in NumPy.", tf.gradients, *LIBRARIES)
def through_block(function: Any) -> str:
    random = np.random.default_rng(0)
    grad, h, W = random.normal(size=(5, 3)), random.normal(size=(5, 3)), random.normal(size=(3, 3))
    delta = grad * (h @ W > 0)
    slips = {
        "That is the path through the layer. The skip adds grad itself.": delta @ W.T,
        "That is the path along the skip. Add the one through relu and W.": grad,
        "Going back, multiply by W.T.": grad + delta @ W,
        "Relu passes the gradient only where h @ W is positive.": grad + grad @ W.T,
        "Relu's input is h @ W, so that decides its slope, and not h.": grad + (grad * (h > 0)) @ W.T,
        "Going back, relu comes first, and then W.": grad + (grad @ W.T) * (h @ W > 0),
        "The skip has the slope 1, so it passes on 1 × grad.": 1 + delta @ W.T,
    }
    hint = "h is used twice, so add two gradients: one along the skip, and one back through relu and then W."
    compare("The gradient", function(grad, h, W), grad + delta @ W.T, slips, hint=hint)
    return "Even if W is 0, or every relu is off, the whole gradient gets through."


EXERCISES = [growth, batch_norm, through_block]
