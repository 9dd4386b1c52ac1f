MISTAKES = [
    ("3.3", "b1 @ W2", "b1 @ w2", "Check its spelling"),
    ("3.3", "return W, b", "return W, b[:, None]", "should have shape [4], not [4, 1]"),
    ("3.3", "b1 @ W2", "b1 @ W1", "with the .shape of each array"),
    ("3.3", "b1 @ W2", "... * 2", "One of the ... is still there"),
    ("3.1", "784, 100", "100, 784", "turned round"),
    ("3.1", "[100]", "[100, 1]", "flat list"),
    ("3.1", "32, 100", "100, 32", "a row for each example"),
    ("3.2", " + b)", ") + b", "before the activation"),
    ("3.2", "X @ W", "W @ X", "cannot multiply"),
    ("3.3", "b = b1 @ W2", "b = b1", "passes through the second layer"),
    ("3.2", "tf.tanh(X @ W + b)", "tf.dense(X, 4, 'tanh')", "ready-made layer"),
    ("3.2", "tf.tanh(X @ W + b)", "tf.tanh(tf.layers.Dense(4)(X))", "ready-made layer"),
    ("3.3", "return W, b", "return W", "Return both"),
]
ALSO_RIGHT = [
    ("3.1", "[100]", "(1, 100)"),
    ("3.3", "return W, b", "return W, b[None]"),
    ("3.3", "return W, b", "return reversed([b, W])"),
    ("3.2", "tf.tanh(X @ W + b)", "tf.activation(tf.add(tf.matmul(X, W), b), 'tanh')  # not tf.dense"),
]
