"""Solutions for 17-inside-tfmini.ipynb."""

import tfmini as tf


# %% 17.1
def forward(output, given):
    values = dict(given)
    for node in tf.topological_order(output):
        if node not in values:
            values[node] = node.op.forward(*[values[source] for source in node.inputs])
    return values


# %% 17.2
def backward(output, values):
    gradients = dict.fromkeys(values, 0.0)
    gradients[output] = 1.0
    for node in reversed(tf.topological_order(output)):
        if node.inputs:
            a, b = node.inputs
            gradients[a] += gradients[node] * (1 if node.op is tf.add else values[b])
            gradients[b] += gradients[node] * (1 if node.op is tf.add else values[a])
    return gradients


# %% 17.3
def sign_step(g, w, rate):
    return w.assign(w - rate * tf.sign(g))
