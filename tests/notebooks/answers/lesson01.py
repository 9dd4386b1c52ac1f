MISTAKES = [
    ("1.1", "tf.sqrt", "", "square root is missing"),
    ("1.1", "tf.sqrt", "np.sqrt", "Use tf.sqrt"),
    ("1.1", "a * a", "tf.placeholder(tf.float32, []) ** 2", "no placeholder of your own"),
    ("1.1", "b * b)", "b * c)\nc = tf.constant(1.0)", "uses `c`, from another cell"),
    ("1.1", "tf.sqrt(a * a + b * b)", "c\nc = tf.constant(1.0)", "That node is from another cell"),
    ("1.1", "return", "", "end with `return`"),
    ("1.1", "tf.sqrt(a * a + b * b)", "5.0", "Return a node"),
    ("1.2", '"s", "u"', '"u", "s"', "u needs s"),
    ("1.2", '"t"', '"t", "r"', "does not need it"),
    ("1.2", ', "t"', "", "until t"),
    ("1.3", "balance.assign", "", "never changes"),
    ("1.3", "balance + ", "", "replaces the balance"),
    ("1.1", "a * a + b * b", "a * b", "Build it from the inside"),
    ("1.3", "balance + amount", "balance - amount", "old balance plus the amount"),
]
ALSO_RIGHT = [
    ("1.3", "assign(balance + amount)", "assign_add(amount)"),
    ("1.1", "a * a + b * b", "tf.add(a**2, tf.square(b))"),
    ("1.2", '["p", "q", "s", "u", "t"]', '"q, p, s, u, t"'),
    ("1.3", "balance.assign(balance + amount)", "tf.assign_add(balance, amount)"),
]
