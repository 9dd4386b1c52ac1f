MISTAKES = [
    ("4.1", " + 1)", ")", "bias too"),
    ("4.2", " + b", "", "biases are missing"),
    ("4.2", "    return", "        return", "should have shape [6, 3], not [6, 4]"),
    ("4.3", "[8, 6]", "[5, 8]", "input is layer 1"),
    ("4.3", "[6, 100]", "[100, 6]", "each example is a column"),
    ("4.1", "return sum", "return tf.Network(sizes).parameter_count  # ", "from the sizes alone"),
    ("4.2", "1 / (1 + np.exp(-(a @ W + b)))", "tf.Session().run(tf.sigmoid(a @ W + b))", "NumPy alone"),
]
ALSO_RIGHT = [
    ("4.2", "1 / (1 + np.exp(-(a @ W + b)))", "__import__('scipy.special').special.expit(np.dot(a, W) + b)"),
]
