"""Mini-batches and optimisers."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, numbers, require
from tfmini.course.shortcuts import LIBRARIES, without


def momentum(positions: Any) -> str:
    slips = {
        "That is plain descent. Each velocity also keeps half of the one before.": [2, 1, 0.5],
        "The gradient is w itself, so it changes after each step.": [2, -1, -4.5],
        "Those are the velocities. Each step takes α times the velocity off w.": [4, 4, 2],
        "At the minimum the gradient is 0, but the velocity is not.": [2, 0, 0],
        "Add the whole gradient to the velocity, not 1 − β times it.": [3, 1.75, 0.6875],
        "Begin with w after the first step, not with the start.": [4, 2, 0],
    }
    hint = "Make a table with the columns g, v and w. Here g = w, and v starts at 0."
    compare("The list of positions", positions, [2, 0, -1], slips, hint=hint)
    return "It reaches the minimum in two steps, and rolls straight past."


def batches(function: Any) -> str:
    random = np.random.default_rng(0)
    for count, size in [(23, 5), (12, 4)]:
        orders = [_epoch(function, count, size, random) for _ in range(2)]
        require(orders[0] != sorted(orders[0]), "The rows are in their old order. Shuffle them first.")
        groups = [{frozenset(order[start : start + size]) for start in range(0, count, size)} for order in orders]
        require(groups[0] != groups[1], "Each epoch has the same batches. Shuffle all the rows anew, with `random`.")
    return "fit does this at the start of every epoch."


def _epoch(function: Any, count: int, size: int, random: np.random.Generator) -> list[float]:
    """The order in which the student's batches hold the rows. Each row holds its own number, and so does its label."""
    rows = np.arange(count)
    pairs = function(np.column_stack([rows, -rows]), 10 * rows, size, random)
    require(
        isinstance(pairs, list | tuple) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs),
        "Return a list of pairs, such as [(X[rows], y[rows]), ...].",
    )
    order: list[float] = []
    for pair in pairs:
        X, y = numbers("X_batch", pair[0]), numbers("y_batch", pair[1])
        require(X.shape[1:] == (2,), "Each X_batch should hold whole rows of X. Pick them with X[rows].")
        require(np.array_equal(y, 10 * X[:, 0]), "Rows have lost their labels. Use one shuffled order for X and y.")
        order += X[:, 0].tolist()
    require(len(set(order)) == len(order), "Some rows come twice. Shuffle once, and cut that order into pieces.")
    require(
        len(order) == count, f"Only {len(order)} of {count} rows are used. Keep the last batch, even if it is short."
    )
    sizes, wanted = [len(X) for X, _ in pairs], [min(size, count - start) for start in range(0, count, size)]
    require(sizes == wanted, f"With size={size}, your batches have {sizes} rows. Cut at range(0, len(X), size).")
    return order


@without("Write the formulas out in NumPy.", tf.Optimizer, *LIBRARIES)
def adam(function: Any) -> str:
    w, g, m, s = np.array([[1, -2, 0.5], [3, -0.5, 0.2], [0.4, 0.1, -0.3], [0.02, 0.01, 0.03]])
    new_m, new_s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g**2
    for t in (3, 20):
        result = function(w, g, m, s, t, 0.1)
        require(isinstance(result, list | tuple) and len(result) == 3, "Return three arrays: w, m, s.")
        m_hat, s_hat = new_m / (1 - 0.9**t), new_s / (1 - 0.999**t)
        slips = {"Return m without its hat: the next step needs the plain mean.": m_hat}
        compare("m", result[1], new_m, slips, hint="It keeps 0.9 of itself, and takes 0.1 of g.")
        slips = {
            "Return s without its hat: the next step needs the plain mean.": s_hat,
            "s is the mean of the gradient's square.": 0.999 * s + 0.001 * g,
        }
        compare("s", result[2], new_s, slips, 1e-6, hint="It keeps 0.999 of itself, and takes 0.001 of g².")
        slips = {
            "The hats are missing. Divide m by 1 − 0.9**t, and s by 1 − 0.999**t.": w - 0.1 * new_m / new_s**0.5,
            "Divide by the square root of ŝ.": w - 0.1 * m_hat / s_hat,
            "That step goes uphill. Subtract it.": w + 0.1 * m_hat / s_hat**0.5,
        }
        hint = "Put the hats on the new m and s, with the power t, and scale the step by the rate."
        compare(f"At step {t}, w", result[0], w - 0.1 * m_hat / s_hat**0.5, slips, hint=hint)
    _require_epsilon(function)
    return "Adam keeps two extra numbers for every weight, and you have just updated both."


def _require_epsilon(function: Any) -> None:
    """ε shows only where the gradient is as small as it is. At the first step, m̂ is g and √ŝ is |g|."""
    g, zeros = np.array([0, 1e-8, -1e-6]), np.zeros(3)
    w = numbers("w", function(zeros, g, zeros, zeros, 1, 0.1)[0])
    require(np.isfinite(w).all(), "A weight whose gradient is 0 becomes 0 / 0. Add ε to the root of ŝ.")
    slips = {"ε goes after the root, and not under it: np.sqrt(s_hat) + 1e-8.": -0.1 * g / np.sqrt(g**2 + 1e-8)}
    compare("For tiny gradients, w", w, -0.1 * g / (abs(g) + 1e-8), slips, hint="Add ε = 1e-8 to the root of ŝ.")


EXERCISES = [momentum, batches, adam]
