"""Attention, and a tiny transformer."""

from typing import Any

import numpy as np

from tfmini.course.marking import compare, require
from tfmini.course.shortcuts import LIBRARIES, without


def by_hand(weights: Any, output: Any) -> str:
    products, mask = np.array([4.0, 2, 12]), np.array([0, 0, -np.inf])
    expected = _softmax(products / 2 + mask)
    slips = {
        "The mask hides the third token from the second.": _softmax(products / 2),
        "Divide the products by √d, which is 2.": _softmax(products + mask),
        "Divide the products by the root of d, not by d.": _softmax(products / 4 + mask),
        "A token may look at itself. The mask hides only later ones.": [1, 0, 0],
        "Those are the scores. Softmax turns them into weights.": [2, 1, 0],
        "Softmax takes e to the power of each score before it divides by the total.": [2 / 3, 1 / 3, 0],
        "A masked score is −∞, not 0, so its weight is exactly 0.": _softmax(np.array([2, 1, 0])),
    }
    hint = "Take each key's dot product with the query, divide by √4, and take the softmax of those that may be seen."
    compare("The list of weights", weights, expected, slips, 0.006, hint=hint)
    slips = {"That is the best match alone. Attention mixes the values.": 10}
    hint = "Multiply each value by its weight, and add up."
    compare("The weights are right, but the output", output, expected @ [10, 20, 100], slips, 0.005, hint=hint)
    return "The third key matches best by far, and counts for nothing."


@without("Write the three steps out in NumPy.", *LIBRARIES)
def self_attention(function: Any) -> str:
    random = np.random.default_rng(0)
    for length, size in [(5, 4), (3, 2)]:
        X, Wq, Wk, Wv = (random.normal(scale=0.7, size=shape) for shape in [(length, 6), (6, size), (6, size), (6, 7)])
        products, V, seen = (X @ Wq) @ (X @ Wk).T, X @ Wv, np.tri(length)
        scores, mask = products / np.sqrt(size), np.where(seen, 0, -np.inf)
        slips = {
            "The causal mask is missing.": _softmax(scores) @ V,
            "The mask is the wrong way round. Row i may see the columns up to i.": _softmax(scores + mask.T) @ V,
            "A score of 0 still gets a weight. Set the hidden scores to -np.inf.": _softmax(scores * seen) @ V,
            "Mask before the softmax, so that the weights still sum to 1.": (_softmax(scores) * seen) @ V,
            "Divide the scores by √d.": _softmax(products + mask) @ V,
            "d is the length of a key, not of a row of X.": _softmax(products / np.sqrt(6) + mask) @ V,
            "Each query's weights must sum to 1: sum with axis=1, keepdims=True.": _softmax((scores + mask).T).T @ V,
            "Queries go in the rows: the scores are Q @ K.T.": _softmax(scores.T + mask) @ V,
            "Those are the weights. Multiply them by V.": _softmax(scores + mask),
        }
        hint = "Make Q, K and V; score, scale and mask; take the softmax of each row (keepdims=True); multiply by V."
        compare("The result", function(X, Wq, Wk, Wv), _softmax(scores + mask) @ V, slips, hint=hint)
    return "Those few lines are at the heart of every transformer."


def sees_ahead(function: Any) -> str:
    # A model's row i depends on token j wherever its matrix has a 1 at [i, j].
    causal, tokens = np.tri(6), np.array([3, 0, 9, 1, 5, 0])

    def verdict(reads: np.ndarray) -> bool:
        def model(changed: Any) -> np.ndarray:
            require(np.isin(changed, range(10)).all(), "The model knows only the tokens 0 to 9. Try (token + 1) % 10.")
            length = len(changed)  # to cut the later tokens off is as good a test as to change them
            return reads[:length, :length] @ np.eye(10)[np.asarray(changed, int)]

        answer = function(model, tokens)
        require(isinstance(answer, bool | np.bool_), f"Return True or False, not {answer!r:.60}.")
        return answer

    require(
        not verdict(causal),
        "You accuse a model that has a causal mask. A token may change its own row: compare only the rows before it.",
    )
    require(
        verdict(np.ones((6, 6))), "You pass a model with no mask. Change a token in a copy, and compare the outputs."
    )
    for row, place in zip(*np.nonzero(1 - causal), strict=True):
        leaky = causal.copy()
        leaky[row, place] = 1
        require(
            verdict(leaky),
            f"You pass a model whose only leak is from token {place} to row {row}. Try every place, compare all rows "
            f"before it, and be sure that the token really changes: this one is {tokens[place]}.",
        )
    return "Run such a test on any model whose loss looks too good."


def _softmax(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)


EXERCISES = [by_hand, self_attention, sees_ahead]
