"""Plots."""

# %%
import numpy as np

import tfmini as tf
from tfmini import layers as L

random = np.random.default_rng(0)
X = random.normal(size=(200, 2)) * [1, 4]  # the second input is four times as spread out
y = X @ [3, 0.5] + random.normal(scale=0.3, size=200)

# %% cost-raw: Descent on inputs of unlike scales
tf.plot.cost_contours(X, y)

# %% cost-normalized: Descent after normalizing
tf.plot.cost_contours(X, y, scale="standard")

# %% regularization: Three fits for three values of λ
tf.plot.l2_fits([1, 2, 3, 4, 5], [1.0, 3.2, 2.4, 4.6, 4.2])

# %% sigmoid: The sigmoid and its slope
tf.plot.activation("sigmoid")

# %% tanh: tanh and its slope
tf.plot.activation("tanh", reach=3)

# %% relu: relu and its slope
tf.plot.activation("relu", reach=3)

# %%
points, kinds = tf.datasets.moons()
net = tf.Network([2, 6, 1], activation="tanh", output="sigmoid", scale="standard", seed=0)
history = net.fit(points, kinds, epochs=150, optimizer=tf.Adam(0.03), record=12, verbose=False)

# %% learning-curve: A learning curve: the loss, epoch by epoch
tf.plot.learning_curves(history)

# %% decision-regions: Decision regions: what a network has learnt
tf.plot.decision_regions(net, points, kinds)

# %% training-replay: Training, replayed
tf.plot.replay(net, history, points, kinds)

# %% descent: Descent in one dimension, with a small and a large rate
tf.plot.descent(lambda w: (w - 3) ** 2 + 1, start=-1, learning_rate=[0.08, 0.85])

# %% optimizers: Three optimisers on one cost
tf.plot.paths(X, y, [tf.SGD(0.02), tf.Momentum(0.02, 0.8), tf.Adam(0.3)])

# %% batch-sizes: One row, a mini-batch and the full batch
tf.plot.paths(X, y + random.normal(size=200), tf.SGD(0.2), batch_sizes=[1, 16, None], scale="standard")

# %%
rows = random.normal(size=(200, 32))


def deep(activation: str, initializer: str) -> tf.Network:
    hidden = [L.Dense(32, activation, kernel_initializer=initializer) for _ in range(6)]
    return tf.Network.from_layers([L.Input([32]), *hidden, L.Dense(1, "sigmoid")], seed=0)


# %% vanishing-gradients: Gradients vanish through sigmoids
tf.plot.gradients(
    {"sigmoid": deep("sigmoid", "glorot_uniform"), "relu": deep("relu", "he_normal")}, rows, rows[:, 0] > 0
)

# %% initialisation: Activations from two kinds of starting weights
tf.plot.activations({"small weights": deep("tanh", "random_normal"), "Glorot": deep("tanh", "glorot_uniform")}, rows)

# %%
images, digits = tf.datasets.digits(600)
layers = [L.Conv2D(6, 5, activation="relu"), L.MaxPool2D(4), L.Flatten(), L.Dense(10, "softmax")]
reader = tf.Network.from_layers([L.Input([28, 28, 1]), *layers], seed=0)
linear = tf.Network.from_layers([L.Input([28, 28, 1]), L.Flatten(), L.Dense(10, "softmax", True, "zeros")], seed=0)
reader.fit(images[:400] / 255, digits[:400], epochs=3, optimizer=tf.Adam(0.01), verbose=False)
linear.fit(images[:400] / 255, digits[:400], epochs=3, optimizer=tf.Adam(0.01), verbose=False)

# %% weights: The weights into each class, as images
tf.plot.weights(linear)

# %% kernels: The kernels of a convolution
tf.plot.kernels(reader)

# %% feature-maps: The feature maps of one image
tf.plot.feature_maps(reader, images[0] / 255)

# %% confusion-matrix: A confusion matrix: which digits are taken for which
tf.plot.confusion_matrix(reader, images[400:] / 255, digits[400:])

# %% attention-weights: Attention between tokens
vectors = random.normal(size=(5, 8))
tf.plot.attention(
    tf.attention(vectors @ random.normal(size=(8, 8)) / 2, vectors, vectors, causal=True), tokens="the cat sat on it"
)
