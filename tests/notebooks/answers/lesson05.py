MISTAKES = [
    ("5.1", "5 + 5", "5", "used twice"),
    ("5.1", "5 * 2", "-15", "the other input"),
    ("5.2", "grad * ", "", "multiplies it by grad"),
    ("5.2", "(1 + z * z)", "out", "log(u) itself"),
    ("5.3", "w - ", "w + ", "uphill"),
    ("5.3", "w.assign", "", "does not change"),
]
