MISTAKES = [
    ("17.1", "node.inputs", "node.inputs[::-1]", "The value of <subtract"),
    ("17.1", "return values", "return values[output]", "Return a dict"),
    ("17.2", "+=", "=", "must add up"),
    ("17.2", "else values[b]", "else values[a]", "The gradient of"),
    ("17.3", "tf.sign", "", "plain descent"),
    ("17.1", "return values", "return tf.Session().evaluate(output, given)", "lets tfmini's engine"),
    ("17.1", "node.op.forward(*[values[source] for source in node.inputs])", "tf.Session().run(node, given)", "engine"),
    (
        "17.2",
        "return gradients",
        "return dict(zip(values, tf.gradients(output, list(values))))",
        "lets tfmini's engine",
    ),
    ("17.3", "return", "return tf.SGD(rate).apply_gradients([(tf.sign(g), w)])  #", "one of tfmini's optimisers"),
]
ALSO_RIGHT = [
    ("17.1", "values = dict(given)", "session = values = given  # no tf.Session here"),
]
