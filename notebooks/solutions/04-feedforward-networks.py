"""Solutions for 04-feedforward-networks.ipynb."""

import numpy as np


# %% 4.1
def count_parameters(sizes):
    # Each neuron has a weight for each value of the layer before, and one bias.
    return sum((sizes[layer - 1] + 1) * sizes[layer] for layer in range(1, len(sizes)))


# %% 4.2
def forward(X, weights, biases):
    a = X
    for W, b in zip(weights, biases, strict=True):
        a = 1 / (1 + np.exp(-(a @ W + b)))
    return a


# %% 4.3
round_W2 = [8, 6]  # from the first hidden layer to the second
round_a2 = [100, 8]  # the first hidden layer, with examples in rows
square_a2 = [6, 100]  # the second hidden layer, with examples in columns
