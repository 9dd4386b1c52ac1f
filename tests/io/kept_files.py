"""The files that are kept for each version of the format, and what they must go on computing.

For a new version, run `python -m tests.io.kept_files` once. The files of a released version never change.
"""

from pathlib import Path

import numpy as np

import tfmini as tf
from tests.io import every_op
from tfmini import layers as L
from tfmini.io.migrations import VERSION

FOLDER = Path(__file__).parent / "kept"
FEEDS = {"x": every_op.X, "classes": every_op.CLASSES}
LABELS = ["high", "low", "middle", "low"]
OPTIMIZERS = {
    "adam": tf.Adam(tf.ExponentialDecay(0.1, 5, 0.5), clip_norm=1),
    "rmsprop": tf.RMSProp(lambda step: 0.1 / (1 + step), momentum=0.5),
    "momentum": tf.Momentum(tf.PiecewiseConstant([4], [0.1, 0.05]), nesterov=True),
    "adagrad": tf.Adagrad(tf.CosineDecay(0.1, 20)),
    "sgd": tf.SGD(tf.InverseTimeDecay(0.1, 5, 0.5)),
}


def whole_session():
    """Every op, gradients, an optimiser and random streams, a few steps into training."""
    with tf.Graph(seed=1).as_default() as graph:
        x, classes = tf.placeholder(tf.float64, [None, 3], "x"), tf.placeholder(tf.int64, ["n"], "classes")
        found = every_op.with_gradients(every_op.portable(x, classes) | every_op.linear_algebra(x), x)
        found |= {"curvature": tf.gradients(found["slope of reduce_prod 0"], x)[0]} | every_op.random(x)
        found["scan"] = tf.scan(lambda state, row: tf.tanh(state * row + 1), x, np.ones(3), reverse=True)
        found["slope of scan"] = tf.gradients(found["scan"], x)[0]
        logits = tf.dense(tf.dropout(tf.dense(x, 4, "tanh", "hidden"), 0.25), 3)
        found["loss"] = tf.softmax_cross_entropy(tf.one_hot(classes, 3, tf.float64), logits)
        step = tf.group(tf.Adam(0.1).minimize(found["loss"]), name="step")
        count = tf.var(0, name="count")
        with tf.control_dependencies([tf.assign_add(count, 2)]):
            found["count"] = tf.assign_sub(count, 1)
        with tf.name_scope("results"):
            for name, node in found.items():
                tf.identity(node, name=name)
    session = tf.Session(graph)
    for _ in range(3):
        session.run(step, FEEDS)
    return session


def session_goes_on(session):
    session.run("step", FEEDS)
    return session.run({node.label: node for node in session.graph if node.scope == ("results",)}, FEEDS)


def train(net, optimizer=None):
    net.fit(every_op.X, LABELS, 3, 3, optimizer, dropout=0.25, verbose=False)
    return net


def network(optimizer):
    activations = ["tanh", lambda z: z * tf.sigmoid(z)]
    return train(tf.Network([3, 4, 4, 3], activations, "softmax", "standard", seed=0, dtype=tf.float64), optimizer)


def train_branching(net, **settings):
    net.fit(every_op.X, [LABELS, [1e3, 2e3, 4e3, 3e3]], 3, **settings, verbose=False)
    return net


def branching():
    """Every kind of layer, one shared and one frozen, plain ops, a bare variable, and two heads."""
    x, shared = L.Input([3], dtype=tf.float64), L.Dense(3, lambda z: z * tf.sigmoid(z))
    h = L.Activation("tanh")(L.BatchNormalization()(L.Add()([x, shared(shared(x))])))
    h = L.Dropout(0.25)(L.Concatenate()([h * tf.var(np.float64(2)), L.Dense(2, use_bias=False, trainable=False)(x)]))
    net = tf.Network.from_nodes(x, [L.Dense(3, "softmax")(h), L.Dense(1)(h)], scale="standard", seed=0)
    return train_branching(net, batch_size=2, l2=0.01, loss=[None, lambda y, a: tf.reduce_mean(abs(y - a))])


def _convolutional():
    return [
        L.Input([6, 6, 2], dtype=tf.float64), L.Conv2D(4, 3, padding="same", groups=2), L.BatchNormalization(),
        L.MaxPool2D(), L.Conv2DTranspose(2, 2, 2, activation="silu"), L.AveragePooling2D(3, 2, "same"),
        L.Reshape([9, 2]), L.Conv1D(3, 2, padding="causal", dilation_rate=2), L.MaxPool1D(), L.Flatten(),
    ]  # fmt: skip


def _recurrent():
    return [
        L.Input([None, 2], dtype=tf.float64), L.Masking(), L.SimpleRNN(3, return_sequences=True, dropout=0.25),
        L.Bidirectional(L.GRU(2, return_sequences=True)), L.LSTM(3),
    ]  # fmt: skip


def _attending():
    return [
        L.Input([None], dtype=tf.float64), L.Embedding(5, 4, mask_zero=True), L.MultiHeadAttention(2, 3),
        L.LayerNormalization(), L.Dense(3, "gelu"), L.GlobalAveragePooling1D(),
    ]  # fmt: skip


_WAVE = np.sin(np.arange(4 * 72.0))
COURSE = {
    "convolutional": (_convolutional, (127 + 127 * _WAVE).astype(np.uint8).reshape(4, 6, 6, 2), tf.AdamW(0.01)),
    "recurrent": (_recurrent, [_WAVE[steps : 3 * steps].reshape(-1, 2) for steps in (3, 1, 4, 2)], tf.Adam(0.01)),
    "attending": (_attending, [[1, 2, 0], [4, 4, 3], [2, 0, 0], [3, 1, 1]], tf.LazyAdam(0.01)),
}


def course_network(name):
    layers, X, optimizer = COURSE[name]
    scale = None if name == "attending" else "standard"
    net = tf.Network.from_layers([*layers(), L.Dense(3, "softmax")], scale=scale, seed=0)
    net.fit(X, LABELS, 2, 3, optimizer, class_weight={"high": 2, "low": 1, "middle": 3}, verbose=False)
    return net


def course_goes_on(name, net):
    net.fit(COURSE[name][1], LABELS, 2, verbose=False)
    return net.predict(COURSE[name][1])


if __name__ == "__main__":
    folder, session = FOLDER / f"version_{VERSION}", whole_session()
    folder.mkdir(parents=True)
    tf.save(folder / "graph.npz", session)
    expected = session_goes_on(session)
    for name, optimizer in OPTIMIZERS.items():
        (net := network(optimizer)).save(folder / f"{name}.npz")
        expected[name] = train(net).predict(every_op.X)
    (net := branching()).save(folder / "branching.npz")
    expected["branching"] = np.hstack(train_branching(net).predict(every_op.X))
    for name in COURSE:
        (net := course_network(name)).save(folder / f"{name}.npz")
        expected[name] = course_goes_on(name, net)
    np.savez_compressed(folder / "expected.npz", **expected)
