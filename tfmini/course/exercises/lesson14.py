"""LeNet, and transfer learning."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini import layers as L
from tfmini.course.marking import compare, require, require_shape


def worksheet(pooled: Any, convolution: Any, dense: Any) -> str:
    shapes = {
        "With no padding, the convolution shrinks each side by 2 before the pooling.": [16, 16, 8],
        "That is what leaves the convolution. Pooling halves each side.": [30, 30, 8],
        "There is one channel for each kernel, whatever came in.": [15, 15, 3],
        "Pooling works on each channel alone, and keeps them all.": [15, 15, 4],
    }
    require_shape(
        "The pooled shape", pooled, [15, 15, 8], shapes, "A side goes from m to m − k + 1, and is then halved."
    )
    slips = {
        "Each kernel has a bias too.": 216,
        "Each kernel has 3 × 3 weights for each of the three colours.": 80,
        "Count the three colours, and a bias for each kernel.": 72,
        "A kernel has one bias, not one for each colour.": 240,
    }
    hint = "Count the weights and the bias of one kernel, and multiply by the number of kernels."
    compare("The convolution's count", convolution, 8 * (3 * 3 * 3 + 1), slips, 0, hint=hint)
    slips = {"Each of the five neurons has a bias too.": 9000, "Flatten keeps all eight channels.": 1130}
    hint = "Each of its neurons reads every number that leaves the pooling."
    compare("The dense layer's count", dense, 5 * (15 * 15 * 8 + 1), slips, 0, hint=hint)
    return "Even this small dense layer has 40 times the parameters of the convolution."


def importance(function: Any) -> str:
    random = np.random.default_rng(0)
    for shape, size in [((6, 6), 2), ((6, 12), 3)]:
        picture, weights = random.uniform(size=shape), random.normal(size=shape) / 100
        falls = (picture * weights).reshape(shape[0] // size, size, -1, size).sum((1, 3))
        whole = 0.5 + np.sum(picture * weights)
        slips = {
            "Those are the scores. Subtract each from the score of the whole picture.": whole - falls,
            "Subtract the covered score from the whole one, so that a square which helps is positive.": -falls,
            "The squares stay covered. Start from picture.copy() for each.": falls.cumsum().reshape(falls.shape),
            "Keep the sign: covering a square that misleads the model makes the score rise.": abs(falls),
            "The matrix is transposed. Its rows go down the picture.": falls.T,
        }
        result = function(lambda covered, weights=weights: 0.5 + np.sum(covered * weights), picture, size)
        hint = "For each square, copy the picture, set that square to 0, and take score(picture) − score(copy)."
        compare(f"For a picture of {[*shape]} and size {size}, the result", result, falls, slips, hint=hint)
    return "This is called an occlusion map. It works on any model, since it never looks inside."


def adapt(function: Any) -> str:
    layers = [L.Conv2D(2, 3), L.Flatten(), L.Dense(6, "tanh", name="features"), L.Dense(5), L.Dense(10, "softmax")]
    net = tf.Network.from_layers([L.Input([6, 6, 1]), *layers], seed=0)
    pictures = np.random.default_rng(0).normal(size=(4, 6, 6, 1))
    features = net.predict(pictures, layer="features")

    new = function(net, 3)
    require(isinstance(new, tf.Network), f"Return a Network, made by tf.Network.from_layers, not {new!r:.60}.")
    require(
        all(layer.trainable for layer in net.layers),
        'You have frozen layers of net itself. Freeze the copy that net.up_to("features") makes.',
    )
    # Count only layers with weights: an activation may be a layer of its own.
    places = [place for place, layer in enumerate(new.layers) if layer.get_weights()]
    require(
        len(places) == 4,
        f'It has {len(places)} layers with weights. Take the 2 up to "features", and add 2 new ones.',
    )
    kept = new.predict(pictures, layer=places[1])
    require(
        kept.shape == features.shape and np.allclose(kept, features, atol=1e-5),
        'Its first layers do not give the features of net. Take them, with their weights, by net.up_to("features").',
    )
    trainable = [new.layers[place].trainable for place in places]
    require(not any(trainable[:2]), "Freeze the base: set its .trainable to False before you add the head.")
    require(all(trainable[2:]), "The head is frozen too. Freeze only the base.")
    hidden, outputs = new.predict(pictures, layer=places[3] - 1), new.predict(pictures)
    require(hidden.shape[1:] == (16,) and hidden.min() == 0, 'The new hidden layer should be L.Dense(16, "relu").')
    require(outputs.shape[1:] == (3,), f"For 3 classes it has {outputs.shape[-1]} outputs. Give it one for each class.")
    require(np.allclose(outputs.sum(1), 1, atol=1e-4), "Its outputs are not probabilities. End with a softmax.")
    return "A fit would now train the two new layers, and nothing else."


EXERCISES = [worksheet, importance, adapt]
