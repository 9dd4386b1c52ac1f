"""Solutions for 11-mini-batches-and-optimisers.ipynb."""

import numpy as np

# %% 11.1
# The gradient is w. So g = 4 and v = 4; then g = 2 and v = 2 + 2; then g = 0 and v = 2 + 0.
positions = [2, 0, -1]


# %% 11.2
def batches(X, y, size, random):
    order = random.permutation(len(X))
    pieces = [order[start : start + size] for start in range(0, len(X), size)]
    return [(X[rows], y[rows]) for rows in pieces]


# %% 11.3
def adam(w, g, m, s, t, rate):
    m = 0.9 * m + 0.1 * g
    s = 0.999 * s + 0.001 * g**2
    m_hat, s_hat = m / (1 - 0.9**t), s / (1 - 0.999**t)
    w = w - rate * m_hat / (np.sqrt(s_hat) + 1e-8)
    return w, m, s
