"""Layers and networks."""

# %%
import tfmini as tf

X = tf.placeholder(tf.float32, ["n", 3], name="Inputs")
first = tf.dense(X, 4, "sigmoid", name="first")
second = tf.dense(first, 4, "sigmoid", name="second")
y_hat = tf.dense(second, 3, "sigmoid", name="output")

# %% layer: One layer
tf.draw.neurons(first)

# %% layer-inputs: Following the shapes: the inputs
figure = tf.draw.neurons(first, annotate=["shapes"]).mark(X)
figure.caption(r"$\text{current\_value} = X \in \mathbb{R}^{n \times 3}$", "above")

# %% layer-first: Following the shapes: after one layer
figure = tf.draw.neurons(first, annotate=["shapes"]).mark(first)
figure.caption(r"$\text{current\_value} = XW^{(1)} \in \mathbb{R}^{n \times 4}$", "above")

# %% layer-second: Following the shapes: after two
figure = tf.draw.neurons(second, annotate=["shapes"], labels="functions").mark(second)
figure.caption(r"$\text{current\_value} = XW^{(1)}W^{(2)} \in \mathbb{R}^{n \times 4}$", "above")

# %% network: A feedforward network
tf.draw.neurons(y_hat)

# %% network-weights-marked: A network's weights
tf.draw.neurons(y_hat).mark("weights", "weights")

# %% network-input-marked: The input layer
tf.draw.neurons(y_hat).mark("input", "input layer")

# %% network-hidden-marked: The hidden layers
tf.draw.neurons(y_hat).mark("hidden", "hidden layers")

# %% network-output-marked: The output layer
tf.draw.neurons(y_hat).mark("output", "output layer")

# %% network-layers: Layer numbers
tf.draw.neurons(y_hat, annotate=["layers"])

# %% network-activations: Activations
tf.draw.neurons(y_hat, annotate=["activations"])

# %% network-weights: Weights
tf.draw.neurons(y_hat, annotate=["weights"])

# %% network-net-inputs: Net inputs
tf.draw.neurons(y_hat, annotate=["net_inputs"])

# %% network-activations-and-weights: Activations and weights together
tf.draw.neurons(y_hat, annotate=["activations", "weights"])

# %% network-layers-and-net-inputs: Layer numbers and net inputs together
tf.draw.neurons(y_hat, annotate=["layers", "net_inputs"])

# %% network-high-contrast: High contrast, for print and for colour-blind readers
tf.draw.neurons(y_hat, annotate=["activations", "weights"], theme="high_contrast")

# %% network-folded: Wide layers fold
tf.draw.neurons(tf.Network([784, 300, 100, 10], activation="relu", output="softmax"))

# %% network-ops: Two layers as ops, each in its name scope
tf.draw.graph(second)

# %% network-training: A whole training step, with its scopes collapsed
y = tf.placeholder(tf.float32, ["n", 3], name="Targets")
with tf.name_scope("loss"):
    loss = tf.squared_error(y, y_hat)
tf.draw.graph(tf.Adam(0.01).minimize(loss), collapse=True)
