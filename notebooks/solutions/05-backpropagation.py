"""Solutions for 05-backpropagation.ipynb."""

import tfmini as tf

# %% 5.1
# The sum receives 5, and passes it to the product and to p. The product passes 5r to p, and 5p to r.
dh_dp = 5 + 5 * -3
dh_dr = 5 * 2


# %% 5.2
def rule(grad, out, z):
    return grad * 2 * z / (1 + z * z)


# %% 5.3
def descend(cost, w, learning_rate):
    (slope,) = tf.gradients(cost, [w])
    return w.assign(w - learning_rate * slope)
