"""Solutions for 08-overfitting.ipynb."""

import numpy as np


# %% 8.1
def cost(y, predictions, weights, strength):
    return np.sum((predictions - y) ** 2) / (2 * len(y)) + strength * sum(np.sum(W**2) for W in weights)


# %% 8.2
def dropout(activations, chances, rate):
    return activations * (chances >= rate) / (1 - rate)


# %% 8.3
diagnosis = {"A": "underfits", "B": "overfits", "C": "fits"}
