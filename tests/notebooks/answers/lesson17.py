MISTAKES = [
    ("17.1", "node.inputs", "node.inputs[::-1]", "The value of <subtract"),
    ("17.1", "return values", "return values[output]", "Return a dict"),
    ("17.2", "+=", "=", "must add up"),
    ("17.2", "else values[b]", "else values[a]", "The gradient of"),
    ("17.3", "tf.sign", "", "plain descent"),
]
