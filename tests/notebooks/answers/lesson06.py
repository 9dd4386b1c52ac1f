MISTAKES = [
    ("6.1", " - Z.max(axis=0)", "", "huge ones"),
    ("6.1", "Z.max(axis=0)", "Z.max()", "each column's largest"),
    ("6.1", "Z.max(axis=0))", "0); return e / e.sum(axis=1, keepdims=True)", "rows sum to 1"),
    ("6.2", "[1]", "[0]", "You divide by K."),
    ("6.2", "-np", "np", "minus sign"),
    ("6.3", "c = -1", "c = 1", "linear"),
    ("6.3", "-2", "-1", "give 1, not 0"),
    ("6.1", "e / e.sum(axis=0)", "tf.Session().run(tf.softmax(Z, axis=0))", "library's softmax"),
    ("6.1", "e / e.sum(axis=0)", "__import__('scipy.special').special.softmax(Z, axis=0)", "library's softmax"),
    ("6.2", "np.log(P)", "tf.Session().run(tf.log(P))", "lets a library"),
    ("6.3", "c = -1", "c = [-1, 0]", "c should be one number"),
]
ALSO_RIGHT = [
    ("6.2", "-np.sum(Y * np.log(P)) / Y.shape[1]", "np.mean(-np.log(P[Y == 1]))"),
]
