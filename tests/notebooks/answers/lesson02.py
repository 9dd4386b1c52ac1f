MISTAKES = [
    ("2.1", "1 + 1.5", "1.5", "lacks the bias"),
    ("2.1", "0.88", "0.12", "with a minus"),
    ("2.1", "0.88", "0.86", "should not be 0.86"),
    ("2.2", "= 15", "= 5", "inputs (0, 1), z is -5"),
    ("2.2", "= 15", "= 11", "surer"),
    ("2.3", "-15", "-5", "must be below 0"),
    ("2.3", "10, 10, 10", "10, 10", "Give 3 weights"),
    ("2.1", "1 + 1.5 * 2 + 2 * -1", "3", "z should not be 3. Multiply each input"),
    ("2.2", "= 15", "= 25", "Lower the bias"),
]
ALSO_RIGHT = [
    ("2.1", "0.88", "1 / (1 + np.exp(-np.array([[2.0]])))"),
]
