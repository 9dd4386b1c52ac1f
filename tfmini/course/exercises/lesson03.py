"""Batches and layers."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, node, numbers, require, require_shape
from tfmini.course.shortcuts import without


def shapes(W: Any, b: Any, output: Any) -> str:
    slips = {"W is turned round: it has a row for each input, and a column for each neuron.": [100, 784]}
    require_shape(
        "The shape of W", W, [784, 100], slips, "It joins each input to each neuron, whatever the size of the batch."
    )
    slips = {"As a column, b would be added down the examples. It is a flat list.": [100, 1]}
    if numbers("The shape of b", b).tolist() != [1, 100]:  # a row serves as well as a flat list
        require_shape("The shape of b", b, [100], slips, "There is one bias for each neuron, shared by all examples.")
    hint = "It has a row for each example, and a column for each neuron."
    require_shape("The shape of the output", output, [32, 100], {}, hint)
    return "Only the output depends on the size of the batch."


@without(
    "That calls a ready-made layer. Build your own from X, W and b, with @, + and tf.tanh.",
    tf.dense,
    tf.layers.Layer,
    tf.Network,
)
def tanh_layer(build: Any) -> str:
    random = np.random.default_rng(0)
    X, W, b = (random.normal(size=shape) for shape in [(5, 3), (3, 4), (4,)])
    slips = {
        "That is the net input z. Pass it through tf.tanh.": X @ W + b,
        "The bias is missing.": np.tanh(X @ W),
        "The bias is added before the activation, not after it.": np.tanh(X @ W) + b,
    }
    result = node(build(*(tf.constant(value, name=name) for value, name in zip((X, W, b), "XWb", strict=True))))
    hint = "Weigh with the matrix product @, add b, and squash with tf.tanh, in that order."
    compare("The output", tf.Session().run(result), np.tanh(X @ W + b), slips, hint=hint)
    return "That one line is all that a dense layer computes."


def merge(function: Any) -> str:
    random = np.random.default_rng(0)
    W1, b1, W2, b2 = (random.normal(size=shape) for shape in [(3, 4), (4,), (4, 4), (4,)])
    result = function(W1, b1, W2, b2)
    require(isinstance(result, list | tuple) and len(result) == 2, "Return both arrays: `return W, b`.")
    W, b = result
    hint = "Multiply out (XW₁ + b₁)W₂ + b₂ on paper. W is what multiplies X, and b is all the rest."
    compare("W", W, W1 @ W2, hint=hint)
    slips = {"b₁ passes through the second layer too, so W₂ multiplies it.": b1 + b2, "b₂ is missing.": b1 @ W2}
    compare("b", b, b1 @ W2 + b2, slips, hint=hint)
    return "Repeat this, and any number of linear layers become one."


EXERCISES = [shapes, tanh_layer, merge]
