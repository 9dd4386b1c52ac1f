"""Solutions for 10-backpropagation-in-networks.ipynb."""

import numpy as np

# %% 10.1
# The hidden net inputs are −0.5 and 2, so the activations are 0 and 2, and ŷ = 3 + 4 · 0 − 2 · 2 = −1.
output_delta = -1 - 0.5
hidden_deltas = [0 * 4 * -1.5, 1 * -2 * -1.5]  # the slope, the weight ahead, and the δ there
weight_gradient = 3 * hidden_deltas[1]


# %% 10.2
def nudged_gradient(cost, W, h):
    gradient = np.zeros(W.shape)
    for place in np.ndindex(W.shape):
        nudge = np.zeros(W.shape)
        nudge[place] = h
        gradient[place] = (cost(W + nudge) - cost(W - nudge)) / (2 * h)
    return gradient


# %% 10.3
def backward(activations, weights, delta):
    gradients = []
    for a, W in zip(activations[::-1], weights[::-1], strict=True):
        gradients.append(a.T @ delta)
        delta = (delta @ W.T) * a * (1 - a)  # in the last round a is X, and this δ is never used
    return gradients[::-1]
