"""Solutions for 06-classes-and-xor.ipynb."""

import numpy as np


# %% 6.1
def softmax(Z):
    e = np.exp(Z - Z.max(axis=0))  # the largest of each column becomes e⁰ = 1
    return e / e.sum(axis=0)


# %% 6.2
def cross_entropy(Y, P):
    return -np.sum(Y * np.log(P)) / Y.shape[1]


# %% 6.3
# As x₁ + x₂ goes 0, 1, 2, h₁ goes 0, 1, 2 and h₂ goes 0, 0, 1.
c = -1
v1 = 1
v2 = -2
