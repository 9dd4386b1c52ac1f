"""Sequences."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, number, require
from tfmini.course.shortcuts import LIBRARIES, without


def lstm_step(c: Any, h: Any) -> str:
    slips = {
        "Despite its name, the forget gate is the part that is kept. Multiply by f, not by 1 − f.": 0.1,
        "The input gate scales the candidate before it is added.": 0.7,
        "The forget gate scales the old memory first.": 1.6,
        "The candidate is negative.": 1.9,
    }
    compare("The new c", c, 1.1, slips, 0.005, hint="It is f times the old c, plus i times g.")
    slips = {
        "The memory goes through tanh on its way out.": 0.22,
        "The output gate scales that.": np.tanh(1.1),
        "Use the new memory, not the old one.": 0.2 * np.tanh(2),
    }
    compare("c is right, but h", h, 0.2 * np.tanh(1.1), slips, 0.005, hint="It is o times the tanh of the new c.")
    return "The cell holds much more than it shows."


@without("Write the loop yourself, in NumPy.", tf.layers.Layer, *LIBRARIES)
def read(function: Any) -> str:
    random = np.random.default_rng(0)
    table, W, U, b = (random.normal(scale=0.6, size=shape) for shape in [(6, 2), (2, 3), (3, 3), (3,)])

    def states(tokens: np.ndarray, U: np.ndarray = U, b: Any = b, activation: Any = np.tanh) -> np.ndarray:
        found = [np.zeros(3)]
        for token in tokens:
            found.append(activation(table[token] @ W + found[-1] @ U + b))
        return np.array(found[1:])

    for tokens in (np.array([4, 0, 4, 2]), np.array([5, 1, 1, 3, 0, 2, 5])):
        expected = states(tokens)
        slips = {
            "That is the last state. Collect the state after every token.": expected[-1],
            "Every state is the last one. Make a new h at each step.": [expected[-1]] * len(tokens),
            "Leave out the state of zeros that comes before the first token.": np.vstack([np.zeros(3), expected]),
            "The cell has no memory. Each step must use the state from the step before.": states(tokens, U=0 * U),
            "The state is a row, so it is h @ U, and not U @ h.": states(tokens, U=U.T),
            "The bias is missing.": states(tokens, b=0),
            "The tanh is missing.": states(tokens, activation=np.positive),
        }
        hint = "Start from h = np.zeros(len(U)). For each token, h becomes tanh(table[token] @ W + h @ U + b)."
        compare("The list of states", function(tokens, table, W, U, b), expected, slips, hint=hint)
    return "You have written an Embedding and a SimpleRNN."


def counter(input_weight: Any, state_weight: Any, bias: Any) -> str:
    W, U, b = number("input_weight", input_weight), number("state_weight", state_weight), number("bias", bias)
    require(abs(W + b - 1) < 1e-4, f"A first 1 gives z = {W + b:g}, and must give 1. That is input_weight + bias.")
    require(abs(U - 1) < 1e-4, f"A second 1 gives z = {1 + U:g}, and must give 2. The old count must be kept whole.")
    require(
        20 * U + b <= 1e-2,
        f"It counts, but a 0 after twenty 1s leaves {20 * U + b:g}. "
        "Relu gives 0 for any negative z, so let the bias outweigh the count, and let a 1 make up for the bias.",
    )
    return "The input works as a forget gate: a 0 wipes the state, and a 1 lets it through."


EXERCISES = [lstm_step, read, counter]
