"""Convolution and pooling."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tfmini as tf
from tfmini.course.marking import compare
from tfmini.course.shortcuts import LIBRARIES, without


def worksheet(feature_map: Any, side: Any) -> str:
    picture, kernel = np.array([[1, 2, 0], [0, 3, 1], [2, 1, 4]]), np.array([[2, 0], [-1, 1]])
    expected = _convolved(picture, kernel)
    slips = {
        "The map is transposed. Its first row comes from the two upper windows.": expected.T,
        "Lay the kernel on the window as it is, without flipping it.": _convolved(picture, np.flip(kernel)),
        "One of the weights is negative.": _convolved(picture, abs(kernel)),
        "There is no relu here, so a cell can be negative.": np.maximum(expected, 0),
    }
    hint = "For each 2 × 2 window, multiply every pixel by the weight on top of it, and add up the four products."
    compare("The map", feature_map, expected, slips, hint=hint)
    slips = {
        "Round down: a window that hangs over the edge does not count.": 15.5,
        "Round down, and then add 1 for the first window.": 16,
        "The stride is 2, so only every other place counts.": 30,
        "That is one short. The padding goes on both sides, and the first window adds 1.": 14,
    }
    compare(
        "The map is right, but the side", side, 15, slips, hint="Put m = 32, p = 1, k = 5 and s = 2 in the formula."
    )
    return "Four weights made all four cells."


@without("Slide the window yourself, with two loops.", *LIBRARIES)
def convolve(function: Any) -> str:
    random = np.random.default_rng(0)
    for picture_shape, kernel_shape in [((5, 5), (3, 3)), ((4, 7), (2, 3))]:
        picture, kernel = random.integers(0, 9, picture_shape), random.normal(size=kernel_shape)
        expected = _convolved(picture, kernel)
        slips = {
            "The last row and column are missing. A kernel of k fits in m − k + 1 places.": expected[:-1, :-1],
            "Lay the kernel on the window as it is, without flipping it.": _convolved(picture, np.flip(kernel)),
            "Add the products up. Do not average them.": expected / kernel.size,
            "The map has lost its fractions, as an array of integers does. Start from np.zeros.": np.trunc(expected),
        }
        what = f"For a picture of {[*picture_shape]} and a kernel of {[*kernel_shape]}, the map"
        hint = "Cell [i, j] is the sum of kernel * window, entry by entry, for the window whose corner is at [i, j]."
        compare(what, function(picture, kernel), expected, slips, hint=hint)
    return "tf.conv2d does the same, for many pictures and kernels at once."


@without("Find each window's winner yourself, in NumPy.", tf.gradients, *LIBRARIES)
def unpool(function: Any) -> str:
    random = np.random.default_rng(0)
    picture, grad = random.permutation(24).reshape(4, 6) - 8.0, random.normal(size=(2, 3))
    window = np.ones((2, 2))
    spread, winners = np.kron(grad, window), picture == np.kron(picture.reshape(2, 2, 3, 2).max((1, 3)), window)
    slips = {
        "Only the largest pixel of a window reaches the output. The others get 0.": spread,
        "That is the gradient of average pooling. Here the winner takes it all.": spread / 4,
        "Those are the winners. Give each the gradient of its window.": winners,
        "The winner is passed on unchanged, so its slope is 1, whatever its value.": spread * winners * picture,
    }
    hint = "Start from zeros of the picture's shape. Put grad[i, j] where the window at [2i, 2j] has its largest pixel."
    compare("The gradient", function(picture, grad), spread * winners, slips, hint=hint)
    return "Three pixels in four get no gradient at all."


def _convolved(picture: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return (sliding_window_view(picture, kernel.shape) * kernel).sum((2, 3))


EXERCISES = [worksheet, convolve, unpool]
