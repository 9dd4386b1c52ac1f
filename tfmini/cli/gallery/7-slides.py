"""Slides."""

# %%
import tfmini as tf

# %% slides-build-up: Slides that build a neuron up, with its circles standing still
neuron = tf.Network([2, 1], output="sigmoid")
neuron.weights, neuron.biases = [[[2.0], [-1.0]]], [[0.5]]
stages = [["inputs"], ["inputs", "sums"], ["inputs", "sums", "functions", "activations"]]
figures = [tf.draw.neurons(neuron, inputs=[0.5, 1.0], values=values) for values in stages]
tf.draw.slides([("One neuron", figures)]).steps()
