MISTAKES = [
    ("16.3", "(tokens[place] + 1) % 10", "tokens[place] + 1", "only the tokens 0 to 9"),
    ("16.1", "[0.73, 0.27, 0]", "[0.88, 0.12, 0]", "by √d"),
    ("16.1", "[0.73, 0.27, 0]", "[0.02, 0.01, 0.98]", "hides the third"),
    ("16.1", "[0.73, 0.27, 0]", "[0.67, 0.24, 0.09]", "−∞, not 0"),
    ("16.1", "0.27 * 20", "20", "by its weight"),
    ("16.2", "-np.inf", "0", "still gets a weight"),
    ("16.2", "-np.inf", "scores", "mask is missing"),
    ("16.2", "np.tri(len(X))", "np.tri(len(X)).T", "wrong way round"),
    ("16.2", "K.shape[1]", "X.shape[1]", "length of a key"),
    ("16.2", "axis=1", "axis=0", "must sum to 1"),
    ("16.2", "    return", "    return tf.Session().run(tf.attention(Q, K, V, causal=True))\n    #", "three steps"),
    ("16.3", "[:place]", "[: place + 1]", "its own row"),
    ("16.3", "range(1, len(tokens))", "[len(tokens) - 1]", "only leak"),
    ("16.3", "(tokens[place] + 1) % 10", "0", "this one is 0"),
    ("16.3", "return True", "return False", "no mask"),
]
ALSO_RIGHT = [("16.3", "model(changed)[:place]", "model(tokens[:place])"), ("16.2", "-np.inf", "-1e9")]
