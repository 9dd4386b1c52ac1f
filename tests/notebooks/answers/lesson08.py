MISTAKES = [
    ("8.1", "2 * len", "len", "by 2n"),
    ("8.1", "strength *", "strength / 2 *", "no ½"),
    ("8.2", " / (1 - rate)", "", "scale the others up"),
    ("8.2", ">=", "<", "should be dropped"),
    ("8.3", '"underfits"', '"overfits"', "A's training loss"),
    ("8.1", "np.sum(W**2)", "tf.Session().run(tf.reduce_sum(W**2))", "lets a library"),
    ("8.2", "return", "return tf.dropout(activations, rate)  #", "NumPy alone"),
]
ALSO_RIGHT = [
    ("8.2", "activations * (chances >= rate)", "np.where(chances < rate, 0, activations)"),
]
