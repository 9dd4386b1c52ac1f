"""One program, run on the desktop and under Pyodide. Each side then reads what the other wrote."""

import numpy as np

import tfmini as tf
from tfmini import layers as L
from tfmini.train.fitting.shuffling import shuffled


def from_seeds():
    """Arrays that depend on nothing but a seed."""
    with tf.Graph(seed=2**40 + 7).as_default():
        nodes = {
            "uniform": tf.random_uniform([500]),
            "integers": tf.random_uniform([500], 0, 2**40, tf.int64),
            "shuffle": tf.random_shuffle(tf.range(500)),
            "dropout": tf.dropout(tf.ones([500]), 0.3, training=True),
            "glorot": tf.glorot_uniform([20, 30]),
            "normal: rounded": tf.random_normal([500]),
            "truncated: rounded": tf.truncated_normal([500]),
        }
        arrays = {
            f"{tier} {name}": array
            for tier in ("interpreter", "numpy")
            for name, array in tf.Session(tier=tier).run(nodes).items()
        }
    arrays |= {f"order of {rows}": shuffled(3, 5, 2, rows) for rows in (100, 5000)}
    for name in ("spirals", "moons", "circles", "blobs"):
        arrays[f"{name}: rounded"], arrays[f"{name} labels"] = getattr(tf.datasets, name)(seed=4)
    return arrays


def examples():
    X, y = tf.datasets.moons(seed=1)
    tokens = np.random.default_rng(0).integers(0, 9, (60, 5))
    return {"numbers": (X, y), "words": (X, np.array(["cat", "dog"])[y]), "tokens": (tokens, tokens[:, 0] % 3)}


def trained(name):
    X, y = examples()[name]
    if name == "tokens":
        layers = [L.Input([5], dtype=tf.int64), L.Embedding(9, 4), L.GRU(4), L.Dense(3, activation="softmax")]
        network = tf.Network.from_layers(layers, seed=5)
    else:
        network = tf.Network([2, 6, 2], activation="tanh", seed=5)
    network.fit(X, y, steps=25, optimizer=tf.Adam(0.01), batch_size=16, validation_split=0.2, verbose=False)
    return network


def write(folder):
    np.savez(f"{folder}/seeds.npz", **from_seeds())
    for name in examples():
        trained(name).save(f"{folder}/{name}.npz")


def check(folder):
    """The other side's numbers are this side's, and its networks open, predict and go on as this side's do."""
    theirs = np.load(f"{folder}/seeds.npz")
    for name, array in from_seeds().items():
        tolerance = 1e-6 if name.endswith("rounded") else 0  # each side has its own sine and logarithm
        np.testing.assert_allclose(theirs[name], array, tolerance, tolerance, err_msg=name)
    for name, (X, y) in examples().items():
        ours, loaded = trained(name), tf.load(f"{folder}/{name}.npz")
        for network in (ours, loaded):
            network.fit(X, y, steps=10, validation_split=0.2, verbose=False)
        np.testing.assert_allclose(loaded.predict(X), ours.predict(X), atol=1e-5, err_msg=name)
        assert loaded.classify(X).tolist() == ours.classify(X).tolist()
