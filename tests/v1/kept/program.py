"""The program whose checkpoint tfmini 0.2.0 wrote to this folder. The files are never written anew."""

import numpy as np

ROWS = np.array([[1.0, 2.0], [3.0, -1.0], [0.5, 0.0], [-2.0, 1.5]], np.float32)
FEEDS = {"x:0": ROWS, "words:0": [0, 1, 2, 0], "y:0": [[1.0], [0.0], [0.0], [1.0]]}


def build(tf):
    """Adam on a network with batch normalisation, RMSProp on an embedding, and moving averages of both."""
    x, y = tf.placeholder(tf.float32, [None, 2], "x"), tf.placeholder(tf.float32, [None, 1], "y")
    words, training = tf.placeholder(tf.int32, [None], "words"), tf.placeholder_with_default(True, [], "training")
    table = tf.get_variable("table", [3, 2])
    with tf.variable_scope("net"):
        hidden = tf.layers.dense(x + tf.nn.embedding_lookup(table, words), 3, use_bias=False)
        hidden = tf.tanh(tf.layers.batch_normalization(hidden, momentum=0.8, training=training))
        loss = tf.losses.sigmoid_cross_entropy(y, tf.layers.dense(hidden, 1))
    count = tf.train.get_or_create_global_step()
    adam = tf.train.AdamOptimizer(tf.train.exponential_decay(0.05, count, 4, 0.9))
    steps = [adam.minimize(loss, count, tf.trainable_variables("net")), *tf.get_collection(tf.GraphKeys.UPDATE_OPS)]
    steps.append(tf.train.RMSPropOptimizer(0.05, momentum=0.5).minimize(loss, var_list=[table]))
    with tf.control_dependencies(steps):
        tf.group(tf.train.ExponentialMovingAverage(0.9).apply(), name="step")
    tf.summary.scalar("loss", loss)
