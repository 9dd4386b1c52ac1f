MISTAKES = [
    ("11.3", "np.sqrt(s_hat) + 1e-8", "np.sqrt(s_hat + 1e-8)", "not under it"),
    ("11.3", " + 1e-8", "", "0 / 0"),
    ("11.3", "1e-8", "1e-7", "Add ε = 1e-8"),
    ("11.1", "2, 0, -1", "2, 1, 0.5", "plain descent"),
    ("11.1", "-1]", "0]", "the velocity is not"),
    ("11.1", "-1]", "5]", "Make a table"),
    ("11.2", "random.permutation", "np.arange", "Shuffle them first"),
    ("11.2", "random.permutation", "np.random.default_rng(1).permutation", "same batches"),
    ("11.2", "y[rows]", "y[np.sort(rows)]", "lost their labels"),
    ("11.2", "len(X), size)]", "len(X) - size + 1, size)]", "Keep the last batch"),
    ("11.2", "len(X), size)]", "len(X) + 1, size)]", "[4, 4, 4, 0] rows"),
    ("11.2", "order[start : start + size]", "random.choice(len(X), size)", "come twice"),
    ("11.3", "m / (1 - 0.9**t), s / (1 - 0.999**t)", "m, s", "hats are missing"),
    ("11.3", "return w, m, s", "return w, m_hat, s_hat", "without its hat"),
    ("11.3", "np.sqrt", "", "square root"),
    ("11.3", "g**2", "g", "gradient's square"),
    ("11.3", "    return", "    tf.Adam(rate).minimize(tf.var(w) * g)\n    return", "Write the formulas out"),
]
ALSO_RIGHT = [
    ("11.3", "np.sqrt(s_hat) + 1e-8", "s_hat**0.5 + 10**-8"),
    ("11.2", "return [(X[rows], y[rows]) for rows in pieces]", "yield from ((X[rows], y[rows]) for rows in pieces)"),
]
