MISTAKES = [
    ("9.1", "[digit, guess]", "[guess, digit]", "transposed"),
    ("9.1", "[digit, guess] += 1", "[truth, guesses] = 1", "repeated pair"),
    ("9.2", "<", ">", "pass on the sure ones"),
    ("9.2", "< threshold", "< 0.6", "At the threshold 0.8"),
    ("9.3", "return net", "return tf.Network([64, 10])", "650 parameters"),
    ("9.3", "epochs=80", "epochs=1", "underfits"),
    ("9.3", "net.fit", "# net.fit", "untrained"),
    ("9.1", "return counts", "from sklearn.metrics import confusion_matrix as c; return c(truth, guesses)", "yourself"),
    ("9.3", "64, 7, 10", "64, 8, 10", "610 parameters, and the chip holds 600. A hidden layer of h neurons"),
]
ALSO_RIGHT = [
    ("9.1", "return counts", "import sklearn.dummy; return counts"),
]
