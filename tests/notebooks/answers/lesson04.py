MISTAKES = [
    ("4.1", " + 1)", ")", "bias too"),
    ("4.2", " + b", "", "biases are missing"),
    ("4.2", "    return", "        return", "should have shape [6, 3], not [6, 4]"),
    ("4.3", "[8, 6]", "[5, 8]", "input is layer 1"),
    ("4.3", "[6, 100]", "[100, 6]", "each example is a column"),
]
