MISTAKES = [
    ("1.1", "tf.sqrt", "", "square root is missing"),
    ("1.1", "tf.sqrt", "np.sqrt", "Your function failed"),
    ("1.1", "return", "", "end with `return`"),
    ("1.1", "tf.sqrt(a * a + b * b)", "5.0", "Return a node"),
    ("1.2", '"s", "u"', '"u", "s"', "u needs s"),
    ("1.2", '"t"', '"t", "r"', "does not need it"),
    ("1.2", ', "t"', "", "until t"),
    ("1.3", "balance.assign", "", "never changes"),
    ("1.3", "balance + ", "", "replaces the balance"),
]
