"""Solutions for 09-handwritten-digits.ipynb."""

import numpy as np

import tfmini as tf


# %% 9.1
def confusion(truth, guesses):
    counts = np.zeros((10, 10), int)
    for digit, guess in zip(truth, guesses, strict=True):
        counts[digit, guess] += 1
    return counts


# %% 9.2
def read_or_pass(probabilities, threshold):
    return np.where(probabilities.max(axis=1) < threshold, -1, probabilities.argmax(axis=1))


# %% 9.3
def tiny_network(X, y):
    # h hidden neurons make 65h + 10(h + 1) parameters, so there is room for 7.
    net = tf.Network([64, 7, 10], activation="tanh", output="softmax", scale="unit", seed=0)
    net.fit(X, y, epochs=80, l2=1e-4, verbose=False)
    return net
