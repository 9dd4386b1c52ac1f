"""The notes' notation, and a trained network."""

# %%
import tfmini as tf

# %% multinomial: Multinomial logistic regression, with observations in columns
X = tf.placeholder(tf.float32, [5, "m"], name="X")
Z = tf.var(tf.zeros([4, 1]), name="b") + tf.var(tf.zeros([5, 4]), name="W").T @ X
tf.draw.neurons(tf.softmax(Z, axis=0), notation="square", letters=["p", "K"], annotate=["functions", "shapes"])

# %%
net = tf.Network([2, 2, 1], activation="tanh", output="sigmoid", seed=0)

# %% notes-network: Two inputs, two tanh units and one sigmoid unit
tf.draw.neurons(net, notation="square", annotate=["functions"])

# %% notes-weights: Weights and biases by name
tf.draw.neurons(net, notation="square", weights="symbols")

# %% notes-equations: Equations, unit by unit
lines = tf.equations(net, notation="square", form="units").lines
tf.draw.neurons(net, notation="square").caption("\n".join(f"${line}$" for line in lines))

# %% notes-backpropagation: Forward and back, in matrix form
lines = tf.equations(net, notation="square", form="matrix", gradients=True).lines
tf.draw.neurons(net, notation="square").caption("\n".join(f"${line}$" for line in lines), "right")

# %%
print(tf.summary(net))

# %%
inputs, labels = tf.datasets.logic_gate("xor")
history = net.fit(inputs, labels, epochs=1000, optimizer=tf.Adam(0.05), verbose=False)
print(f"XOR, learnt by the 2-2-1 network: loss {history.loss[-1]:.4f} after {len(history.loss)} epochs")
for (x1, x2), (output,), label in zip(inputs, net.predict(inputs), net.classify(inputs), strict=True):
    print(f"  {x1:g} XOR {x2:g} = {label}  (output {output:.3f})")

# %% xor-worked: XOR, worked through for one input
tf.draw.neurons(net, inputs=[1, 0], notation="square", values=["inputs", "sums", "activations"])

# %% xor-worksheet: XOR as a worksheet
tf.draw.neurons(net, inputs=[1, 0], notation="square", values=["inputs", "sums", "activations"]).worksheet()

# %% trained: Trained weights as lines, activations as fill
points, kinds = tf.datasets.blobs(150, seed=0)
classifier = tf.Network([2, 4, 3], activation="tanh", output="softmax", seed=1)
classifier.fit(points, kinds, epochs=40, optimizer=tf.Adam(0.01), verbose=False)
tf.draw.neurons(classifier, inputs=points[0], weights="lines", features=["width", "height"], classes=["A", "B", "C"])
