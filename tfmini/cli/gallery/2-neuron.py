"""The classical neuron, and a worked example."""

# %%
import tfmini as tf

x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
W = tf.var([[-40.0], [5.0]], name="W")
b = tf.var(5.0, name="b")
z = tf.add(tf.matmul(x, W), b)
a = tf.activation(z, "sigmoid")

session = tf.Session()
net_input, output = session.run([z, a], {x: [[0.5, 1.0]]})
print("The worked neuron: x = (0.5, 1.0), W = (-40, 5), b = 5")
print(f"  z = {net_input.item():g}, a = {output.item():.4e}")

# %% neuron: The classical neuron
tf.draw.neurons(a, bias=True)

# %% neuron-inputs: A neuron's inputs
tf.draw.neurons(a, bias=True).mark("input", "inputs")

# %% neuron-bias: A neuron's bias
tf.draw.neurons(a, bias=True).mark("bias", "the bias unit,\nalways 1", "left")

# %% neuron-activation: A neuron's activation
tf.draw.neurons(a, bias=True).mark("activation", "$a = f(z)$")

# %% neuron-weights: A neuron's weights
tf.draw.neurons(a, bias=True).mark("weights", "each arrow has a weight")

# %% neuron-symbols: A neuron's weights by name
tf.draw.neurons(a, weights="symbols")

# %% neuron-sigmoid: A neuron with the sigmoid as its activation
tf.draw.neurons(a, bias=True, labels="functions").caption(r"$\sigma(z) = \frac{1}{1 + e^{-z}}$")

# %% neuron-values: Worked, step 1: the inputs
tf.draw.neurons(a, session, inputs=[0.5, 1.0], values=["inputs"], weights="none")

# %% neuron-numbers: Worked, step 2: the weights
tf.draw.neurons(a, session, inputs=[0.5, 1.0], values=["inputs"])

# %% neuron-sum: Worked, step 3: the net input
tf.draw.neurons(a, session, inputs=[0.5, 1.0], values=["inputs", "sums"])

# %% neuron-output: Worked, step 4: the output
tf.draw.neurons(a, session, inputs=[0.5, 1.0], values=["inputs", "functions", "activations"])

# %% neuron-worked: The worked neuron
tf.draw.neurons(a, session, inputs=[0.5, 1.0])

# %% neuron-worksheet: The worked neuron as a worksheet
tf.draw.neurons(a, session, inputs=[0.5, 1.0]).worksheet()

# %% neuron-answer-key: The worked neuron's answer key
tf.draw.neurons(a, session, inputs=[0.5, 1.0]).answer_key()

# %% neuron-backpropagation: Backpropagation through the worked neuron
tf.draw.graph(a, session, inputs=[0.5, 1.0], gradients=True)

# %% neuron-steps: A neuron's run and its gradients, step by step
tf.draw.steps(a, session, inputs=[0.5, 1.0])

# %% neuron-chain: One neuron feeding another
second = tf.sigmoid(a @ tf.var([[10.0]]))
tf.draw.neurons(second, session, inputs=[0.5, 1.0], labels="functions")

# %% neuron-pair: The same inputs feeding two neurons
tf.draw.neurons(tf.dense(x, 2, "sigmoid"), bias=True)
