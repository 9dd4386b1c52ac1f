"""Solutions for 14-lenet-and-transfer.ipynb."""

import numpy as np

import tfmini as tf

# %% 14.1
# The convolution leaves 32 − 3 + 1 = 30 cells a side, and the pooling half of those.
pooled_shape = [15, 15, 8]
convolution_parameters = 8 * (3 * 3 * 3 + 1)
dense_parameters = 5 * (15 * 15 * 8 + 1)


# %% 14.2
def importance(score, picture, size):
    falls = np.zeros((picture.shape[0] // size, picture.shape[1] // size))
    whole = score(picture)
    for i, j in np.ndindex(falls.shape):
        covered = picture.copy()
        covered[i * size : (i + 1) * size, j * size : (j + 1) * size] = 0
        falls[i, j] = whole - score(covered)
    return falls


# %% 14.3
def adapt(net, classes):
    base = net.up_to("features")
    base.trainable = False
    return tf.Network.from_layers([base, tf.layers.Dense(16, "relu"), tf.layers.Dense(classes, "softmax")])
