MISTAKES = [
    ("10.1", "-1 - 0.5", "0.5 + 1", "sign is wrong"),
    ("10.1", "-1 - 0.5", "7", "Go forward first"),
    ("10.1", "0 * 4", "4", "switched off"),
    ("10.1", "3 * hidden", "2 * hidden", "from x₁"),
    ("10.2", "(2 * h)", "h", "2h apart"),
    ("10.2", "(2 * h)", "2 * h", "in brackets"),
    ("10.2", "cost(W - nudge)) / (2 * h)", "cost(W)) / h", "both sides"),
    ("10.2", "    return", "        W += nudge\n    return", "no nudge stays behind"),
    ("10.3", " * a * (1 - a)", "", "multiply by its slope"),
    ("10.3", "a * (1 - a)", "(1 - a**2)", "slope of tanh"),
    ("10.3", "gradients[::-1]", "gradients", "backwards"),
    ("10.3", "gradients[::-1]", "gradients[:2][::-1]", "list of 4"),
    ("10.3", "a.T @ delta", "a.T @ delta / len(a)", "already divided"),
    (
        "10.3",
        "a.T @ delta",
        "tf.Session().run(tf.gradients(tf.constant(a) @ (V := tf.var(W)) * delta, V)[0])",
        "Use the rules",
    ),
]
ALSO_RIGHT = [("10.3", "delta = (delta @ W.T) * a * (1 - a)", "a *= 1 - a; delta = a * np.dot(delta, W.T)")]
