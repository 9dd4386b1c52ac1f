"""Dropout, skips, heads and other shapes, as neurons."""

# %%
import tfmini as tf
from tfmini import layers as L

# %% dropout: Dropout: one draw, among the inputs and both hidden layers
tf.draw.neurons([3, 4, 4, 3], dropout=[0.3, 0.5, 0.5], seed=0)

# %% dropout-again: Dropout: another draw
tf.draw.neurons([3, 4, 4, 3], dropout=[0.3, 0.5, 0.5], seed=1)

# %%
x = L.Input([3])

# %% neurons-skip: A residual block
block = L.Dense(3)(L.Dense(4, "relu")(x))
tf.draw.neurons(tf.Network.from_nodes(x, L.Dense(2, "softmax")(tf.relu(x + block))))

# %% neurons-heads: One trunk with two heads
trunk = L.Dense(4, "relu")(L.Dense(4, "relu")(x))
heads = {"kind": L.Dense(3, "softmax")(trunk), "size": L.Dense(1)(trunk)}
tf.draw.neurons(tf.Network.from_nodes(x, heads)).brace("hidden", "shared layers")

# %% neurons-autoencoder: An autoencoder
tf.draw.neurons([6, 4, 2, 4, 6]).brace("encoder", "encoder").brace("decoder", "decoder").mark("code", "code")

# %% neurons-batch-norm: Batch normalisation between the layers
layers = [L.Input([3]), L.Dense(4), L.BatchNormalization(), L.Activation("relu"), L.Dense(2, "softmax")]
tf.draw.neurons(tf.Network.from_layers(layers))

# %% neurons-image: An image as the input
images, _ = tf.datasets.digits(1, seed=0)
layers = [L.Input([28, 28, 1]), L.Flatten(), L.Dense(30, "sigmoid"), L.Dense(10, "softmax")]
tf.draw.neurons(tf.Network.from_layers(layers, seed=0), inputs=images[0] / 255, weights="none", values=["fill"])
