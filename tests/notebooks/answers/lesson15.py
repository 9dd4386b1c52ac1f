MISTAKES = [
    ("15.1", "0.75", "0.25", "the part that is kept"),
    ("15.1", "np.tanh", "", "through tanh"),
    ("15.1", "np.tanh(new_c)", "np.tanh(2)", "the new memory"),
    ("15.1", "0.75", "3", "f times the old c"),
    ("15.2", "return states", "return h", "the last state"),
    ("15.2", "h = np.tanh", "h[:] = np.tanh", "a new h"),
    ("15.2", " + h @ U", "", "no memory"),
    ("15.2", "h @ U", "U @ h", "not U @ h"),
    ("15.2", "np.tanh", "", "tanh is missing"),
    ("15.2", "return states", "return tf.layers.SimpleRNN(3)(tf.constant(table[tokens][None]))", "loop yourself"),
    ("15.3", "= 21", "= 1", "A first 1"),
    ("15.3", "state_weight = 1", "state_weight = 0.5", "kept whole"),
    ("15.3", "21\nstate_weight = 1\nbias = -20", "1\nstate_weight = 1\nbias = 0", "outweigh the count"),
]
ALSO_RIGHT = [
    ("15.2", "np.zeros(len(U))", "np.zeros((1, len(U)))"),
    ("15.1", "0.2 * np.tanh(new_c)", "0.16"),
    ("15.3", "21\nstate_weight = 1\nbias = -20", "100\nstate_weight = 1\nbias = -99"),
]
