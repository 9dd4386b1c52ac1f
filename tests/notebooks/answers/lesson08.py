MISTAKES = [
    ("8.1", "2 * len", "len", "by 2n"),
    ("8.1", "strength *", "strength / 2 *", "no ½"),
    ("8.2", " / (1 - rate)", "", "scale the others up"),
    ("8.2", ">=", "<", "should be dropped"),
    ("8.3", '"underfits"', '"overfits"', "A's training loss"),
]
