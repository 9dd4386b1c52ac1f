"""Solutions for 03-batches-and-layers.ipynb."""

import tfmini as tf

# %% 3.1
shape_of_W = [784, 100]
shape_of_b = [100]
shape_of_output = [32, 100]


# %% 3.2
def tanh_layer(X, W, b):
    return tf.tanh(X @ W + b)


# %% 3.3
def merge(W1, b1, W2, b2):
    # Multiply out: (X W1 + b1) W2 + b2 = X (W1 W2) + (b1 W2 + b2).
    W = W1 @ W2
    b = b1 @ W2 + b2
    return W, b
