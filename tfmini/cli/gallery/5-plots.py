"""Plots."""

# %%
import numpy as np

import tfmini as tf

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

# %% learning-curve: The loss, epoch by epoch
tf.plot.learning_curves(history)

# %% decision-regions: What the network has learnt
tf.plot.decision_regions(net, points, kinds)

# %% training-replay: Its training, replayed
tf.plot.replay(net, history, points, kinds)
