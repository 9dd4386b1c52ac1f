"""The files that are kept for each version of the format, and what they must go on computing.

For a new version, run `python -m tests.io.kept_files` once. The files of a released version never change.
"""

from pathlib import Path

import numpy as np

import tfmini as tf
from tests.io import every_op
from tfmini import layers as L
from tfmini.io.archive import VERSION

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
    np.savez_compressed(folder / "expected.npz", **expected)
