"""A neuron as a graph of ops."""

# %%
import tfmini as tf

# %% basic-neuron: The basic neuron
tf.draw.neurons([3, 1], style="basic")

# %% basic-neuron-inputs: The basic neuron: what goes in
tf.draw.neurons([3, 1], style="basic").callout("input", "Values arrive from the layer before", "above")

# %% basic-neuron-body: The basic neuron: what happens inside
tf.draw.neurons([3, 1], style="basic").callout("activation", "A function turns them into one number", "above")

# %% basic-neuron-output: The basic neuron: what comes out
tf.draw.neurons([3, 1], style="basic").callout("output", "That number is sent on", "below")

# %%
x = tf.placeholder(tf.float32, ["n", 2], name="Inputs")
W = tf.var([[-40.0], [5.0]], name="W")
b = tf.var(5.0, name="b")
product = tf.matmul(x, W)
z = tf.add(product, b)
a = tf.activation(z, "sigmoid")

# %% op-graph: The op graph of one neuron
tf.draw.graph(a)

# %% op-graph-net-input: The ops that compute z
tf.draw.graph(a).mark([x, W, product, b, z], "$z = W^T X + b$")

# %% op-graph-activation: The op that computes a
tf.draw.graph(a).mark(a, "$a = f(z)$")

# %% op-graph-batch-inputs: A batch: the shapes of the inputs and weights
tf.draw.graph(a).mark((x, product), "X: {letters}").mark((W, product), "W: {letters}")

# %% op-graph-batch-sum: A batch: one bias for all rows
tf.draw.graph(a).mark((product, z), "{letters}").mark((b, z), "b: {letters}")

# %% op-graph-batch-outputs: A batch: z and a have one entry for each row
tf.draw.graph(a).mark((z, a), "z: {letters}").mark((a, None), "a: {letters}")

# %%
column = tf.placeholder(tf.float32, [2, 1], name="Inputs")
one = tf.activation(tf.matmul(W, column, transpose_a=True) + b, "sigmoid")

# %% op-graph-example-inputs: One example, as a column
tf.draw.graph(one).mark((column, None), "X: {letters}").mark((W, None), "W: {letters}")

# %% op-graph-example-sum: One example: z is one number
tf.draw.graph(one).mark(("matmul", "add"), "one number").mark((b, None), "b: {letters}").mark(("add", one), "z")

# %%
X = tf.placeholder(tf.float32, ["n", 3], name="Inputs")
layer = tf.activation(X @ tf.var(tf.zeros([3, 4]), name="W") + tf.var(tf.zeros([4]), name="b"), "sigmoid")

# %% op-graph-layer-inputs: A layer of h neurons: W becomes a matrix
tf.draw.graph(layer).mark((X, None), "X: {letters}").mark(("W", None), "W: {letters}")

# %% op-graph-layer-sum: A layer: one bias for each neuron
tf.draw.graph(layer).mark(("matmul", "add"), "{letters}").mark(("b", None), "b: {letters}")

# %% op-graph-layer-outputs: A layer: z and a are matrices
tf.draw.graph(layer).mark(("add", layer), "z: {letters}").mark((layer, None), "a: {letters}")

# %% op-graph-letters: Every shape, in letters
tf.draw.graph(layer, shapes="letters")

# %% op-graph-numbers: Every shape, in numbers
tf.draw.graph(layer, shapes="numbers")

# %%
u, v, w = tf.var(3.0, name="u"), tf.var(-1.0, name="v"), tf.var(4.0, name="w")
f = tf.multiply(tf.add(u, v, name="q"), w, name="f")

# %% backpropagation: Backpropagation, on numbers that can be checked by hand
tf.draw.graph(f, gradients=True)

# %% backpropagation-worksheet: Backpropagation as a worksheet: white boxes forward, purple boxes back
tf.draw.graph(f, gradients=True).worksheet()

# %% backpropagation-answer-key: The backpropagation worksheet's answer key
tf.draw.graph(f, gradients=True).answer_key()

# %% gradients: The gradients are a graph too
tf.draw.graph(tf.gradients(z, [W, b]))
