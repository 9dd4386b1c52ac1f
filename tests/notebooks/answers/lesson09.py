MISTAKES = [
    ("9.1", "[digit, guess]", "[guess, digit]", "transposed"),
    ("9.1", "[digit, guess] += 1", "[truth, guesses] = 1", "repeated pair"),
    ("9.2", "<", ">", "pass on the sure ones"),
    ("9.2", "< threshold", "< 0.6", "At the threshold 0.8"),
    ("9.3", "return net", "return tf.Network([64, 10])", "650 parameters"),
    ("9.3", "epochs=80", "epochs=1", "underfits"),
    ("9.3", "net.fit", "# net.fit", "untrained"),
]
