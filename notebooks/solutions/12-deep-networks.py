"""Solutions for 12-deep-networks.ipynb."""

import numpy as np

# %% 12.1
one_layer = 0.2 * np.sqrt(200 / 2)
five_layers = one_layer**5
level_sigma = np.sqrt(2 / 200)


# %% 12.2
def batch_norm(Z, gamma, beta):
    normalised = (Z - Z.mean(axis=0)) / np.sqrt(Z.var(axis=0) + 0.001)
    return gamma * normalised + beta


# %% 12.3
def through_block(grad, h, W):
    delta = grad * (h @ W > 0)  # the add hands grad to the relu unchanged
    return grad + delta @ W.T  # h is used twice, so two gradients add
