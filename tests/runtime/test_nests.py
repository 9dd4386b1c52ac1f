"""Convolutions and pooling on the compiled tiers, against the interpreter."""

import itertools

import numpy as np
import pytest

import tfmini as tf
from tests.runtime.random_convolutions import assert_as_interpreted, convolution_and_pooling
from tests.tiers import NATIVE, run
from tfmini.ops import windows
from tfmini.runtime.compiler.loop_nests import overlapping_axes
from tfmini.runtime.numpy import loop_nests

on_compiled_tiers = pytest.mark.parametrize("tier", ["numpy", NATIVE])


@pytest.mark.parametrize("seed", range(24))
def test_random_convolutions_on_numpy(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(loop_nests, "_AT_ONCE", 200)
        monkeypatch.setattr(windows, "_AT_ONCE", 900)
    assert_as_interpreted("numpy", *convolution_and_pooling(seed))


@on_compiled_tiers
@pytest.mark.parametrize("seed", range(100, 106))
def test_infinities_and_nans_reach_the_same_places(tier, seed):
    def draw(random, shape):
        values = random.integers(-2, 3, shape).astype(float)
        if len(shape) > 1 and random.random() < 0.7:
            values.flat[random.integers(values.size, size=2)] = random.choice([np.inf, -np.inf, np.nan], 2)
        return values

    with np.errstate(all="ignore"):
        assert_as_interpreted(tier, *convolution_and_pooling(seed, draw))


@on_compiled_tiers
@pytest.mark.parametrize("batch", [1, 8])
def test_the_first_maximum_or_nan_takes_the_gradient(tier, batch):
    inf, nan = np.inf, np.nan
    rows = [[1, 3, 5, nan, -inf, -inf, 0, 0], [3, 2, nan, inf, -inf, -inf, 0, 1]]
    x = tf.placeholder(tf.float32, [batch, 2, 8, 1])
    (gradient,) = tf.gradients(tf.max_pool(x, 2) * np.float32([[2], [3], [4], [inf]]), x)
    got = run(tier, gradient, {x: np.broadcast_to(np.float32(rows)[..., None], x.shape)})
    assert got[..., 0].tolist() == [[[0, 2, 0, 3, 4, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, inf]]] * batch


@on_compiled_tiers
def test_other_ops_read_images_in_planes(tier):
    x, kernels = tf.placeholder(tf.float32, [8, 6, 5, 3]), tf.placeholder(tf.float32, [3, 3, 3, 3])
    y = tf.conv2d(x, kernels, padding="same")
    centred = (y - tf.reduce_mean(y, [0, 1, 2])) * tf.reduce_max(y, [1, 2], keepdims=True)
    outputs = [centred + x, tf.softmax(y), tf.concat([y, x], -1), tf.reshape(y, [8, -1]), y[1:, ::-1, 2]]
    outputs += [tf.where(y > 0, x, y), tf.conv2d_transpose(y, kernels, 2), tf.transpose(y, [0, 3, 1, 2])]
    gradients = tf.gradients([tf.reduce_sum(output * output) for output in outputs], [x, kernels])
    random = np.random.default_rng(0)
    feeds = {node: np.asfortranarray(random.standard_normal(node.shape, np.float32)) for node in (x, kernels)}
    assert_as_interpreted(tier, [*outputs, *gradients, tf.cast(tf.argmax(y, 3), tf.float32)], feeds)


def test_few_channels_stay_in_planes_from_layer_to_layer():
    x, kernels = tf.placeholder(tf.float32, [16, 12, 12, 3]), tf.var(np.ones((3, 3, 3, 3), np.float32))
    y = x
    for _ in range(2):
        y = tf.max_pool(tf.relu(tf.conv2d(y, kernels, padding="same") + np.float32([1, 2, 3])))
    listing = tf.Session().source(tf.gradients(y * y, kernels), {x: np.ones(x.shape)}, stage="ir")
    assert listing.count("= copy(") == 1  # the feed


def test_the_windows_of_constant_images_are_not_stored():
    kernels = tf.var(np.ones((5, 5, 1, 2), np.float32))
    y = tf.conv2d(np.random.default_rng(0).random((3, 9, 9, 1), np.float32), kernels)
    fetches = [y, *tf.gradients(y * y, [kernels])]
    constants = [line for line in tf.Session().source(fetches, stage="ir").splitlines() if "constant(...)" in line]
    assert [line.split(" = ")[0].split(": ")[1] for line in constants] == ["float32 [3, 9, 9, 1]"]
    assert_as_interpreted("numpy", fetches, {})


def test_without_its_overlapping_axes_a_view_repeats_no_element():
    numbers = np.arange(2 * 13 * 3).reshape(2, 13, 3)
    for size, stride, dilation in itertools.product([1, 2, 3, 5], repeat=3):
        if (size - 1) * dilation < 13:
            view = windows.windows(numbers, [size], [stride], [dilation])
            axes = overlapping_axes(view.shape, view.strides)
            rest = view[tuple(0 if axis in axes else slice(None) for axis in range(view.ndim))]
            assert len(np.unique(rest)) == rest.size
            assert not axes or stride < size * dilation
