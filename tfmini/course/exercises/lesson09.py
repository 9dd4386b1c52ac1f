"""Handwritten digits."""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix

import tfmini as tf
from tfmini.course.checking import compare, require


def confusion(function: Any) -> str:
    truth, guesses = np.random.default_rng(0).integers(10, size=(2, 200))
    counts = confusion_matrix(truth, guesses)
    slips = {
        "It is transposed: the truth picks the row, and the guess the column.": counts.T,
        "No count passes 1. With arrays as indices, += counts a repeated pair once; use a loop.": counts > 0,
    }
    compare("The matrix", function(truth, guesses), counts, slips)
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
        compare(f"At the threshold {threshold}, the result", result, np.where(sure, best, -1), slips)
    return "Try it on the validation rows: how many must be passed on before no mistake is left?"


def tiny_network(train: Any) -> str:
    training, test = tf.datasets.split(*load_digits(return_X_y=True), seed=9)
    net = train(*training)
    require(isinstance(net, tf.Network), f"Return the Network itself, not {net!r:.60}.")
    count = net.parameter_count
    require(count <= 600, f"It has {count} parameters. A narrow hidden layer needs fewer than none at all.")
    require(net.history.epochs, "It is untrained: call its fit on X and y.")
    seen, unseen = (net.evaluate(*rows, ["accuracy"])["accuracy"] for rows in (training, test))
    advice = "It overfits: try l2." if seen > 0.97 else "It underfits: try scaling, more neurons or more epochs."
    require(unseen >= 0.9, f"It gets {seen:.1%} of its training digits right, and {unseen:.1%} of new ones. {advice}")
    return f"{unseen:.1%} with {count} parameters."


EXERCISES = [confusion, read_or_pass, tiny_network]
