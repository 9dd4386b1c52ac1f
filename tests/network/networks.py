"""Comparing and duplicating networks."""

import tempfile

import numpy as np

import tfmini as tf


def flat(net):
    return np.concatenate([values.ravel() for values in net.weights + net.biases]).tolist()


def saved_and_loaded(net):
    with tempfile.TemporaryDirectory() as folder:
        net.save(f"{folder}/net.npz")
        return tf.load(f"{folder}/net.npz")
