"""Backpropagation, on neurons and in circuits."""

# %%
import tfmini as tf

# %% backward-symbols: What backpropagation is to find, in a 3-4-4-3 network
tf.draw.neurons([3, 4, 4, 3], gradients=True)

# %% backward-symbols-steps: Forward and back, with the chain rule factor by factor
tf.draw.steps([3, 4, 4, 3], view="neurons")

# %%
# The weights, inputs and targets are those of Matt Mazur's "A Step by Step Backpropagation Example".
net = tf.Network([2, 2, 2], activation="sigmoid", output="sigmoid")
net.weights = [[[0.15, 0.25], [0.20, 0.30]], [[0.40, 0.50], [0.45, 0.55]]]
net.biases = [[0.35, 0.35], [0.60, 0.60]]
x_in, y_wanted = [0.05, 0.10], [0.01, 0.99]

# %% backward-cost: Matt Mazur's 2-2-2 example: forward to the cost
tf.draw.neurons(net, inputs=x_in, target=y_wanted, loss="squared_error")

# %% backward-step: Mazur's whole step: δ, gradients, and old → new weights
tf.draw.neurons(net, inputs=x_in, target=y_wanted, loss="squared_error", gradients=True, learning_rate=0.5)

# %% backward-worksheet: Mazur's gradients as a worksheet
tf.draw.neurons(net, inputs=x_in, target=y_wanted, loss="squared_error", gradients=True).worksheet()

# %% backward-steps: Mazur's step of backpropagation, a layer at a time
tf.draw.steps(net, inputs=x_in, target=y_wanted, loss="squared_error", view="neurons", learning_rate=0.5)

# %% backward-tables: In a 3-4-4-3 network, the gradients stand in tables
deep = tf.Network([3, 4, 4, 3], activation="sigmoid", output="softmax", seed=1)
tf.draw.neurons(deep, inputs=[1, 0.5, -1], target=[0, 1, 0], gradients=True)

# %% backward-ng: In Andrew Ng's notation, W has a row for each unit
small = tf.Network([3, 4, 1], activation="tanh", output="sigmoid", seed=1)
tf.draw.neurons(small, inputs=[1, 0.5, -1], target=1, gradients=True, notation="ng")

# %% backward-digit: In a 784-30-10 network, the gradients are pictures
images, digits = tf.datasets.digits(1, seed=0)
reader = tf.Network([784, 30, 10], activation="sigmoid", output="softmax", seed=0)
tf.draw.neurons(reader, inputs=images[0] / 255, target=digits[0], gradients=True)

# %% circuit: A sigmoid neuron as a circuit of gates, with the numbers of Stanford's CS231n
w0, x0 = tf.var(2.0, name="w0"), tf.var(-1.0, name="x0")
w1, x1, w2 = tf.var(-3.0, name="w1"), tf.var(-2.0, name="x1"), tf.var(-3.0, name="w2")
f = 1 / (1 + tf.exp(-(w0 * x0 + w1 * x1 + w2)))
tf.draw.graph(f, gradients=True, fold_constants=True, decimals=2, derivatives=False)

# %%
x, y = tf.placeholder(tf.float32, ["n"], name="x"), tf.placeholder(tf.float32, ["n"], name="y")
line = tf.var(2.0, name="w") * x + tf.var(1.0, name="b")

# %% circuit-loss: A linear model, with its loss as one node
tf.draw.graph(tf.squared_error(y, line), feed_dict={x: [1, 2], y: [2, 7]}, gradients=True)

# %% circuit-cost-steps: A linear model with its cost spelled out, step by step
tf.draw.steps(tf.square(line - y, name="J"), feed_dict={x: [2], y: [7]}, unused=False)

# %% circuit-loop: A loop, and the step that it repeats
decay = tf.var(0.5, name="decay")
tf.draw.graph(tf.scan(lambda state, item: decay * state + item, x, 0.0))
