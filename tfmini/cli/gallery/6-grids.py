"""Grids."""

# %%
import numpy as np

import tfmini as tf
from tfmini import layers as L

image = np.array([[1, 0, 2, 1, 0], [3, 1, 0, 2, 1], [0, 2, 1, 0, 3], [1, 1, 0, 3, 2], [2, 0, 1, 1, 0]], "float32")
images = tf.constant(image[None, :, :, None])
edges = np.array([[1, 0, -1], [2, 0, -2], [1, 0, -1]], "float32")[:, :, None, None]
random = np.random.default_rng(0)

# %% convolution: A convolution, with one window's sum
tf.draw.grid(tf.conv2d(images, edges), cell=(0, 1))

# %% convolution-steps: A convolution, cell by cell
tf.draw.grid(tf.conv2d(images, edges)).steps()

# %% convolution-padded: Padding and a stride
tf.draw.grid(tf.conv2d(images, edges, strides=2, padding="same"))

# %% convolution-worksheet: A convolution as a worksheet, with a bias and relu
tf.draw.grid(tf.relu(tf.conv2d(images, edges) + 1)).worksheet()

# %% convolution-channels: Three channels and two kernels
colours, kernels = random.integers(0, 3, (1, 4, 4, 3)), random.integers(-1, 2, (3, 3, 3, 2))
tf.draw.grid(tf.conv2d(colours.astype("float32"), kernels.astype("float32")) + np.array([1, 0], "float32"))

# %% convolution-dilated: A causal, dilated convolution of a sequence
sequence = np.array([3, 1, 4, 1, 5, 9, 2, 6], "float32")[None, :, None]
tf.draw.grid(tf.conv1d(sequence, np.array([1, -1, 2], "float32")[:, None, None], padding="causal", dilation=2), cell=3)

# %% convolution-transposed: A transposed convolution
tf.draw.grid(tf.conv2d_transpose(images[:, :2, :2], edges, strides=2), cell=(2, 2))

# %% max-pooling: Max pooling
tf.draw.grid(tf.max_pool(images[:, :4, :4], 2))

# %% average-pooling: Average pooling
tf.draw.grid(tf.avg_pool(images[:, :4, :4], 2))

# %% global-pooling: Global average pooling
tf.draw.grid(tf.reduce_mean(images[:, :4, :4], axis=[1, 2]))

# %% matrix-product: A matrix product
X = tf.constant([[1.0, 2.0, 0.5], [0.0, -1.0, 3.0]], name="X")
W = tf.constant([[2.0, 0.0, 1.0, -1.0], [1.0, 3.0, 0.0, 2.0], [4.0, -2.0, 2.0, 0.0]], name="W")
tf.draw.grid(X @ W, cell=(0, 1))

# %% attention-head: An attention head
Q, K, V = random.integers(-1, 3, (3, 3, 4)).astype("float32")
tf.draw.grid(tf.attention(Q, K, V, causal=True), tokens="the cat sat", cell=(2, 1))

# %%
convolutions = [L.Conv2D(6, 5, activation="relu"), L.MaxPool2D(2), L.Conv2D(16, 5, activation="relu")]
net = tf.Network.from_layers([L.Input([28, 28, 1]), *convolutions], seed=0)
digits, _ = tf.datasets.digits(4)

# %% convolution-layer: A layer of a network, on an image too large for numbers
tf.draw.grid(net, inputs=digits[0] / 255)

# %% receptive-field: The receptive field of one cell
tf.draw.grid(net, receptive_field=True)
