"""Feedforward networks."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, require_shape
from tfmini.course.shortcuts import without


@without("That has a network count them for you. Work it out from the sizes alone.", tf.Network, tf.layers.Layer)
def count_parameters(count: Any) -> str:
    for sizes in ([3, 4, 4, 3], [2, 1], [784, 300, 100, 50, 10]):
        weights = np.dot(sizes[:-1], sizes[1:])
        slips = {
            "Those are the weights. Each neuron has a bias too.": weights,
            "The inputs are not neurons, and have no biases.": weights + sum(sizes),
        }
        hint = "A layer of h neurons that reads m values has m × h weights and h biases. Add that up for each layer."
        compare(f"The count for {sizes}", count(sizes), weights + sum(sizes[1:]), slips, tolerance=0, hint=hint)
    return "Nearly all of them are weights, and most sit between the widest layers."


@without("That lets tfmini do the work. Use NumPy alone: @, + and np.exp, in a loop.", tf.Network, tf.Session, tf.Op)
def forward(function: Any) -> str:
    random = np.random.default_rng(0)
    for sizes in ([3, 4, 4, 3], [2, 1], [2, 5, 3, 4, 2]):
        net, X = tf.Network(sizes, "sigmoid", "sigmoid", seed=0), random.normal(size=(6, sizes[0]))
        slips = {"The biases are missing.": net.predict(X)}
        net.biases = [random.normal(size=size) for size in sizes[1:]]
        a = net.predict(X)
        slips["The last layer needs its sigmoid too."] = np.log(a / (1 - a))
        hint = "Start with a = X. For each W and b in turn, a becomes σ(a @ W + b). Return it after the loop."
        compare(f"For the sizes {sizes}, the output", function(X, net.weights, net.biases), a, slips, hint=hint)
    return "A deep network is a short loop."


def notations(round_W2: Any, round_a2: Any, square_a2: Any) -> str:
    slips = {"W⁽²⁾ leaves layer 2, and the input is layer 1.": [5, 8]}
    require_shape(
        "The shape of W⁽²⁾", round_W2, [8, 6], slips, "It is [the layer that it leaves × the layer that it enters]."
    )
    slips = {"Round brackets count the input as layer 1, so a⁽²⁾ is the first hidden layer.": [100, 6]}
    require_shape("The shape of a⁽²⁾", round_a2, [100, 8], slips, "With round brackets, each example is a row.")
    slips = {"Square brackets count the input as layer 0, so a^[2] is the second hidden layer.": [8, 100]}
    require_shape("The shape of a^[2]", square_a2, [6, 100], slips, "With square brackets, each example is a column.")
    return "In any new book, first find out how it counts, and which way its examples lie."


EXERCISES = [count_parameters, forward, notations]
