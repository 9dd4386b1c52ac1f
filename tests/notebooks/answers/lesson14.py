MISTAKES = [
    ("14.2", "whole - score(covered)", "abs(whole - score(covered))", "Keep the sign"),
    ("14.1", "[15, 15, 8]", "[16, 16, 8]", "no padding"),
    ("14.1", "3 * 3 * 3", "3 * 3", "three colours"),
    ("14.1", "8 + 1", "8", "has a bias too"),
    ("14.1", "8 + 1", "8 + 2", "reads every number"),
    ("14.2", "picture.copy()", "picture", "stay covered"),
    ("14.2", "whole - ", "", "Those are the scores"),
    ("14.2", "return falls", "return -falls", "a square which helps"),
    ("14.2", "return falls", "return falls.T", "transposed"),
    ("14.3", "base.trainable = False", "", "Freeze the base"),
    (
        "14.3",
        'net.up_to("features")',
        "tf.Network.from_layers([tf.layers.Input([6, 6, 1]), *net.layers[:3]])",
        "net itself",
    ),
    ("14.3", 'net.up_to("features")', "net.up_to(3)", "It has 5 layers"),
    ("14.3", "    return", "    base.weights = [2 * W for W in base.weights]\n    return", "with their weights"),
    ("14.3", '16, "relu"', "16", "relu"),
    ("14.3", "Dense(classes", "Dense(4", "one for each class"),
    ("14.3", ', "softmax"', "", "softmax"),
]
ALSO_RIGHT = [
    ("14.3", '16, "relu")', '16), tf.layers.Activation("relu")'),
    ("14.3", "[base, ", "[base, tf.layers.Flatten(), "),
]
