"""Handwritten digits."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini import extras
from tfmini.course.marking import compare, require
from tfmini.course.shortcuts import without


@without("That calls a library's confusion matrix. Count the pairs yourself.", tf.plot, "sklearn")
def confusion(function: Any) -> str:
    truth, guesses = np.random.default_rng(0).integers(10, size=(2, 200))
    counts = np.bincount(10 * truth + guesses, minlength=100).reshape(10, 10)
    slips = {
        "It is transposed: the truth picks the row, and the guess the column.": counts.T,
        "No count passes 1. With arrays as indices, += counts a repeated pair once; use a loop.": counts > 0,
    }
    hint = "Start from np.zeros((10, 10)). For each pair of a truth and a guess, add 1 in that row and column."
    compare("The matrix", function(truth, guesses), counts, slips, hint=hint)
    return "Its diagonal, divided by its total, is the accuracy."


def read_or_pass(function: Any) -> str:
    probabilities = np.random.default_rng(0).dirichlet([0.1] * 10, 12)
    best = probabilities.argmax(1)
    for threshold in (0.6, 0.8):
        sure = probabilities.max(1) >= threshold
        slips = {
            "Those are the likeliest digits. Now put −1 for the doubtful ones.": best,
            "You pass on the sure ones, and read the doubtful ones.": np.where(sure, -1, best),
        }
        result = function(probabilities, threshold)
        hint = "With axis=1, argmax gives each row's digit and max its probability. np.where chooses between two."
        compare(f"At the threshold {threshold}, the result", result, np.where(sure, best, -1), slips, hint=hint)
    return "Try it on the validation rows: how many must be passed on before no mistake is left?"


def tiny_network(train: Any) -> str:
    X, y = extras.require("sklearn.datasets", "sklearn", "Exercise 9.3").load_digits(return_X_y=True)
    training, test = tf.datasets.split(X, y, seed=9)
    net = train(*training)
    require(isinstance(net, tf.Network), f"Return the Network itself, not {net!r:.60}.")
    count = net.parameter_count
    hint = "A hidden layer of h neurons makes 65h + 10(h + 1) of them: how large may h be?"
    require(count <= 600, f"It has {count} parameters, and the chip holds 600. {hint}")
    require(net.history.epochs, "It is untrained: call its fit on X and y.")
    scores = np.shape(net.predict(test[0][:1]))
    require(scores == (1, 10), 'It needs an output for each of the 10 digits, with output="softmax".')
    seen, unseen = (net.evaluate(*rows, ["accuracy"])["accuracy"] for rows in (training, test))
    advice = "It overfits: try l2." if seen > 0.97 else 'It underfits: try scale="unit", more neurons or more epochs.'
    require(unseen >= 0.9, f"It gets {seen:.1%} of its training digits right, and {unseen:.1%} of new ones. {advice}")
    return f"{unseen:.1%} with {count} parameters."


EXERCISES = [confusion, read_or_pass, tiny_network]
