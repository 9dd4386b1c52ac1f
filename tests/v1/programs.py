"""Small programs in the styles of courses. Each takes a TensorFlow 1 module, and returns numbers to compare."""

import os
import tempfile

import numpy as np


def _data(rows, width, classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, width))
    return X, np.argmax(X @ random.normal(size=(width, classes)), 1)


def _weights(tf, *shape):
    return tf.Variable(np.random.default_rng(shape).normal(0, 0.5, shape), dtype=tf.float32)


def _trained(tf, step, results, feeds, steps):
    with tf.Session() as session:
        tf.global_variables_initializer().run()
        for _ in range(steps):
            session.run(step, feeds)
        return session.run(results, feeds)


def linear_regression(tf, steps=20):
    xs = np.linspace(0, 2, 10)
    X, Y = tf.placeholder("float"), tf.placeholder("float")
    W, b = tf.Variable(0.3, name="weight"), tf.Variable(-0.3, name="bias")
    cost = tf.reduce_sum(tf.pow(tf.add(tf.multiply(X, W), b) - Y, 2)) / (2 * len(xs))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(cost)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(steps // 10):
            for x in xs:
                session.run(train, feed_dict={X: x, Y: 3 * x + 1})
        return [W.eval(), b.eval(), cost.eval({X: xs, Y: 3 * xs + 1})]


def logistic_regression(tf, steps=20):
    rows, labels = _data(12, 2, 2)
    X, Y = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 1])
    W, b = _weights(tf, 2, 1), _weights(tf, 1)
    p = tf.sigmoid(tf.matmul(X, W) + b)
    cost = -tf.reduce_mean(Y * tf.log(p) + (1 - Y) * tf.log(1 - p))
    train = tf.train.GradientDescentOptimizer(learning_rate=0.1).minimize(cost)
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.cast(p > 0.5, tf.float32), Y), tf.float32))
    return _trained(tf, [cost, train], [W, cost, accuracy], {X: rows.tolist(), Y: labels[:, None].tolist()}, steps)


def softmax_regression(tf, steps=20):
    rows, labels = _data(100, 20, 5)
    X, Y = tf.placeholder(tf.float32, [None, 20]), tf.placeholder(tf.float32, [None, 5])
    W, b = tf.Variable(tf.zeros([20, 5])), tf.Variable(tf.zeros([5]))
    cost = tf.reduce_mean(-tf.reduce_sum(Y * tf.log(tf.nn.softmax(tf.matmul(X, W) + b)), reduction_indices=1))
    train = tf.train.MomentumOptimizer(0.01, 0.9, use_nesterov=True).minimize(cost)
    return _trained(tf, train, [b, cost], {X: rows, Y: np.eye(5)[labels]}, steps)


GATES = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)


def logic_gates(tf, steps=20):
    """Three perceptrons, for AND, OR and NAND, with the perceptron rule."""
    inputs, targets = np.c_[GATES, np.ones(4)].astype("f"), [[0.0, 0, 1], [0, 1, 1], [0, 1, 1], [1, 1, 0]]
    W = _weights(tf, 3, 3)
    outputs = tf.to_float(tf.greater(tf.matmul(inputs, W), 0))
    train = tf.assign_add(W, 0.1 * tf.matmul(inputs, targets - outputs, transpose_a=True))
    return _trained(tf, train, [W, outputs], {}, steps)


def xor(tf, steps=20):
    X, Y = tf.placeholder(tf.float32, [4, 2]), tf.placeholder(tf.float32, [4, 1])
    hidden = tf.tanh(tf.matmul(X, _weights(tf, 2, 4)) + _weights(tf, 4))
    logits = tf.matmul(hidden, _weights(tf, 4, 1)) + _weights(tf, 1)
    cost = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=Y, logits=logits))
    train = tf.train.AdamOptimizer(0.01).minimize(cost)
    return _trained(tf, train, [tf.sigmoid(logits), cost], {X: GATES, Y: [[0], [1], [1], [0]]}, steps)


def backpropagation_by_hand(tf, steps=20):
    X, Y = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 1])
    W1, b1, W2 = _weights(tf, 2, 3), _weights(tf, 3), _weights(tf, 3, 1)
    a1 = tf.sigmoid(tf.matmul(X, W1) + b1)
    a2 = tf.sigmoid(tf.matmul(a1, W2))
    d2 = (a2 - Y) * a2 * (1 - a2)
    d1 = tf.matmul(d2, tf.transpose(W2)) * a1 * (1 - a1)
    rate = 1.0 / tf.cast(tf.shape(X)[0], tf.float32)
    changes = [tf.matmul(tf.transpose(X), d1), tf.reduce_sum(d1, axis=0), tf.matmul(tf.transpose(a1), d2)]
    with tf.control_dependencies(changes):  # without this, TensorFlow's own result depends on its threads
        step = [tf.assign(w, w - rate * change) for w, change in zip((W1, b1, W2), changes, strict=True)]
    return _trained(tf, step, [W1, W2, a2], {X: GATES, Y: [[0], [1], [1], [0]]}, steps)


def perceptron_with_dropout(tf, steps=20):
    """Random numbers differ between the two, so every unit is kept; the masks are drawn all the same."""
    rows, labels = _data(32, 10, 3)
    X, Y, keep_prob = tf.placeholder(tf.float32, [None, 10]), tf.placeholder(tf.int64, [None]), tf.placeholder("float")
    layer = X
    for number, shape in enumerate([(10, 16), (16, 16), (16, 3)]):
        with tf.variable_scope(f"layer{number}"):
            start = tf.constant_initializer(np.random.default_rng(number).normal(0, 0.3, shape))
            W, b = tf.get_variable("W", shape, initializer=start), tf.Variable(tf.constant(0.1, shape=shape[1:]))
            logits = tf.matmul(layer, W) + b
            layer = tf.nn.dropout(tf.nn.relu(logits), keep_prob)
    cost = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=Y, logits=logits))
    count = tf.Variable(0, trainable=False)
    optimizer = tf.train.RMSPropOptimizer(tf.train.exponential_decay(0.01, count, 10, 0.9, staircase=True))
    clipped = [(tf.clip_by_value(grad, -0.5, 0.5), var) for grad, var in optimizer.compute_gradients(cost)]
    train = optimizer.apply_gradients(clipped, global_step=count)
    return _trained(tf, train, [b, cost, count], {X: rows, Y: labels, keep_prob: 1.0}, steps)


def mnist_sized_perceptron(tf, steps=20):
    """784-256-10 on batches of 100, with a tenth of the steps. Matrix products take most of the time."""
    rows, labels = _data(100, 784, 10)
    X, Y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
    logits = tf.matmul(tf.nn.relu(tf.matmul(X, _weights(tf, 784, 256))), _weights(tf, 256, 10))
    cost = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=Y, logits=logits))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(cost)
    return _trained(tf, train, [cost], {X: (rows / 30).astype("f"), Y: np.eye(10)[labels]}, steps // 10)


def save_and_restore(tf, steps=20):
    w = tf.Variable([1.0, -2.0], name="w")
    train = tf.train.AdagradOptimizer(0.1).minimize(tf.reduce_sum(tf.square(w - 3)), name="train")
    tf.add_to_collection("steps", train)
    with tempfile.TemporaryDirectory() as folder:
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for _ in range(steps // 2):
                train.run()
            tf.train.Saver().save(session, os.path.join(folder, "model"), global_step=7)
        with tf.Session(graph=tf.Graph()) as session:
            path = tf.train.latest_checkpoint(folder)
            tf.train.import_meta_graph(path + ".meta").restore(session, path)
            for _ in range(steps // 2):
                session.run(tf.get_collection("steps"))
            return [session.run("w:0")]


def summaries(tf, steps=20):
    w = tf.Variable([1.0, -2.0])
    with tf.name_scope("cost"):
        cost = tf.nn.l2_loss(w)
        tf.summary.scalar("value", cost)
    tf.summary.histogram("w", w)
    train, merged = tf.train.GradientDescentOptimizer(0.01).minimize(cost), tf.summary.merge_all()
    with tempfile.TemporaryDirectory() as folder, tf.Session() as session:
        writer = tf.summary.FileWriter(folder, session.graph)
        session.run(w.initializer)
        for step in range(steps):
            summary, _ = session.run([merged, train])
            writer.add_summary(summary, step)
        writer.close()
        return [tf.Summary.FromString(session.run(merged)).value[0].simple_value]


def further_optimisers(tf, steps=20):
    optimizers = [tf.train.AdadeltaOptimizer(1.0), tf.train.FtrlOptimizer(0.5, -0.5, 0.1, 0.2, 0.1)]
    optimizers += [tf.train.ProximalGradientDescentOptimizer(0.1, 0.2, 0.3)]
    optimizers += [tf.train.ProximalAdagradOptimizer(0.1, 0.5, l1_regularization_strength=0.2)]
    weights = [tf.Variable([1.0, -2.0, 0.01]) for _ in optimizers]
    train = [each.minimize(tf.nn.l2_loss(w - [3, 1, 0])) for each, w in zip(optimizers, weights, strict=True)]
    averages = tf.train.ExponentialMovingAverage(0.9)
    with tf.control_dependencies(train):
        train = averages.apply([tf.identity(weights[0]), *weights[1:]])
    return _trained(tf, train, [*weights, averages.average(weights[1])], {}, steps)


def embeddings(tf, steps=20):
    """Words, some of them twice, looked up in a table of 10,000 × 64, with a tenth of the steps."""
    table, words = _weights(tf, 10000, 64), tf.placeholder(tf.int32, [None, 3])
    context = tf.reduce_mean(tf.nn.embedding_lookup(table, words[:, 1:]), 1)
    cost = tf.reduce_mean(tf.nn.softplus(-tf.reduce_sum(context * tf.gather(table, words[:, 0]), 1)))
    train = tf.train.GradientDescentOptimizer(0.5).minimize(cost)
    feeds = {words: np.random.default_rng(0).integers(0, 50, (64, 3))}
    return _trained(tf, train, [table[:51, 0], cost], feeds, steps // 10)


def convolutional_network(tf, steps=20):
    """Two 5 × 5 convolutions with pooling, on batches of 50 pictures of 28 × 28, with a tenth of the steps."""
    rows, labels = _data(50, 784, 10)
    X, Y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int32, [None])
    layer = tf.reshape(X, [-1, 28, 28, 1])
    for channels in (1, 8), (8, 16):
        layer = tf.nn.conv2d(layer, _weights(tf, 5, 5, *channels) / 5, [1, 1, 1, 1], "SAME") + _weights(tf, channels[1])
        layer = tf.nn.max_pool(tf.nn.relu(layer), [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    logits = tf.matmul(tf.reshape(layer, [-1, 784]), _weights(tf, 784, 10) / 10)
    cost = tf.losses.sparse_softmax_cross_entropy(Y, logits)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(cost)
    return _trained(tf, train, [cost], {X: rows.astype("f"), Y: labels}, steps // 10)


def recurrent_network(tf, steps=20):
    """An LSTM of 64 units on batches of 32 sequences of 28 words, some twice, with a tenth of the steps."""
    words, labels = np.random.default_rng(0).integers(0, 500, (32, 28)), np.arange(32) % 10
    X, Y = tf.placeholder(tf.int32, [None, 28]), tf.placeholder(tf.int32, [None])
    start = tf.constant_initializer(np.random.default_rng(1).normal(0, 0.1, (28 + 64, 4 * 64)))
    table, cell = _weights(tf, 500, 28), tf.nn.rnn_cell.LSTMCell(64, initializer=start)
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.nn.embedding_lookup(table, X), dtype=tf.float32)
    cost = tf.losses.sparse_softmax_cross_entropy(Y, tf.matmul(outputs[:, -1], _weights(tf, 64, 10)))
    gradients, norm = tf.clip_by_global_norm(tf.gradients(cost, tf.trainable_variables()), 0.5)
    train = tf.train.GradientDescentOptimizer(0.5).apply_gradients(
        zip(gradients, tf.trainable_variables(), strict=True)
    )
    return _trained(tf, train, [cost, norm], {X: words, Y: labels}, steps // 10)


def scopes(tf):
    """Returns names, where the others return numbers."""

    def twice():
        for _ in range(2):
            with tf.variable_scope(None, default_name="part"):
                names.append(tf.identity(tf.get_variable("w", [])).name)

    names = []
    with tf.name_scope("outer") as outer, tf.variable_scope("a") as a:
        names += [outer, a.name, tf.get_variable("v", [1]).name, tf.Variable(0).name, tf.add(1, 2).name]
        twice()
    with tf.variable_scope("a", reuse=True):
        names += [tf.get_variable("v").name, tf.constant(1).name]
        twice()
    with tf.variable_scope("b"), tf.variable_scope(a, reuse=tf.AUTO_REUSE):
        names += [tf.get_variable("v").name, tf.get_variable("new", []).name, tf.constant(1).name]
    with tf.variable_scope("", default_name="", reuse=True):
        names.append(tf.get_variable("a/new").name)
    with tf.name_scope(outer), tf.name_scope("in") as inner:
        names += [tf.constant(1).name, tf.add(1, 2, name=inner).name]
        with tf.name_scope(None):
            names.append(tf.constant(1, name="top").name)
    with tf.variable_scope("b", reuse=True), tf.variable_scope(a):  # which brings its own `reuse`
        names.append(tf.get_variable("late", []).name)
    with tf.name_scope("tower"), tf.variable_scope("c", constraint=tf.abs), tf.variable_scope("d"):
        names.append(str(tf.get_variable("w", [], regularizer=tf.nn.l2_loss).constraint))
    names += [str(len(tf.losses.get_regularization_losses(scope))) for scope in ("tower", "c/d/w")]
    return names + [variable.name for variable in tf.global_variables()]


PROGRAMS = [
    *(linear_regression, logistic_regression, softmax_regression, logic_gates, xor, backpropagation_by_hand),
    *(perceptron_with_dropout, mnist_sized_perceptron, save_and_restore, summaries, further_optimisers),
    *(embeddings, convolutional_network, recurrent_network, scopes),
]


def results_of(tf, program, **options):
    with tf.Graph().as_default():
        return [np.asarray(result).tolist() for result in program(tf, **options)]
