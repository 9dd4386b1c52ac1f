"""Convolution and pooling: random settings against loops, TensorFlow's corners, and refusals."""

import math
import random

import numpy as np
import pytest

import tfmini as tf
from tests.ops.by_loops import convolved, pooled, spread
from tests.tiers import derivatives, on_each_tier, run

NAN, INF = math.nan, math.inf


def same_margins(lengths, spans, strides):
    """As TensorFlow's documentation defines them."""
    totals = [max((math.ceil(n / s) - 1) * s + k - n, 0) for n, k, s in zip(lengths, spans, strides, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]


def drawn(seed, dtype, known):
    """The four ops with random settings, their feeds, and their values by loops."""
    d, numbers = random.Random(seed), np.random.default_rng(seed)
    lengths, size, strides, dilation = ([d.randint(*ends) for _ in "hw"] for ends in [(7, 9), (1, 4), (1, 3), (1, 2)])
    groups, spans = d.randint(1, 2), [(cells - 1) * gap + 1 for cells, gap in zip(size, dilation, strict=True)]
    padding = ["same", "valid", [[d.randrange(cells) for _ in "ab"] for cells in size]][seed % 3]

    def margins(spans):
        return (
            same_margins(lengths, spans, strides) if padding == "same" else [(0, 0)] * 2 if seed % 3 == 1 else padding
        )

    X, K = numbers.standard_normal((2, *lengths, 4)), numbers.standard_normal((*size, 4 // groups, 6))
    Y = convolved(X, K, strides, margins(spans), dilation, groups)
    x, y = (tf.placeholder(dtype, array.shape if known else ["n", None, None, array.shape[-1]]) for array in (X, Y))
    kernels = tf.constant(K, dtype)
    found = {
        tf.conv2d(x, kernels, strides, padding, dilation, groups): Y,
        tf.max_pool(x, size, strides, padding): pooled(np.max, X, size, strides, margins(size)),
        tf.avg_pool(x, size, strides, padding): pooled(np.mean, X, size, strides, margins(size)),
    }
    axes = list(zip(Y.shape[1:3], strides, spans, margins(spans), strict=True))
    if padding == "same":
        lengths = [count * stride for count, stride, _, _ in axes]
    elif padding == "valid":
        lengths = [(count - 1) * stride + max(span, stride) for count, stride, span, _ in axes]
    else:
        lengths = [(count - 1) * stride + span - sum(margin) for count, stride, span, margin in axes]
    back = tf.conv2d_transpose(y, kernels, strides, padding, dilation, groups)
    found[back] = spread(Y, K, lengths, strides, margins(spans), dilation, groups)
    return found, {x: X.astype(dtype), y: Y.astype(dtype)}


@pytest.mark.parametrize("seed", range(12))
def test_random_settings_agree_with_loops_and_with_onnxruntime(tmp_path, seed):
    found, feeds = drawn(seed, "float64" if seed % 4 == 3 else "float32", known=seed < 6)
    tf.to_onnx(list(found), path := tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    exported = session.run(None, {x.name: array for x, array in feeds.items()})
    for results in (run("numpy", list(found), feeds), run("interpreter", list(found), feeds), exported):
        for got, (node, wanted) in zip(results, found.items(), strict=True):
            assert got.shape == wanted.shape and (seed >= 6 or node.shape == wanted.shape)
            np.testing.assert_allclose(got, wanted, 1e-4, 1e-4)


def row(*values):
    return np.array(values, np.float32)[None, :, None]


@on_each_tier
@pytest.mark.parametrize(
    ("pool", "x", "value", "slope"),
    [
        (lambda x: tf.max_pool(x, 2), [3, 3, 1, 2, 9], [3, 2], [1, 0, 0, 1, 0]),  # the first of a tie
        (lambda x: tf.max_pool(x, 2, 1), [1, 5, 5], [5, 5], [0, 2, 0]),
        (lambda x: tf.max_pool(x, 3, 2, "same"), [-4, -2, -3], [-2, -2], [0, 2, 0]),  # padding is not 0
        (lambda x: tf.max_pool(x, 3, 2, "same"), [-INF, -INF, -INF], [-INF, -INF], [1, 1, 0]),
        (lambda x: tf.max_pool(x, 2), [1, NAN, NAN, 7, 3, 2], [NAN, NAN, 3], [0, 1, 1, 0, 1, 0]),
        (lambda x: tf.avg_pool(x, 2, padding="same"), [1, 3, 8], [2, 8], [0.5, 0.5, 1]),  # the odd cell goes last
        (lambda x: tf.avg_pool(x, 2, 1, (1, 0)), [2, 4], [2, 3], [1.5, 0.5]),
        (lambda x: tf.conv1d(x, [[[1.0]], [[10]]], padding="same"), [1, 2, 3], [21, 32, 3], [1, 11, 11]),
        (lambda x: tf.conv1d(x, [[[1.0]], [[10]]], padding="causal"), [1, 2, 3], [10, 21, 32], [11, 11, 10]),
        (lambda x: tf.conv1d(x, [[[2.0]]], 2), [1, NAN, 3], [2, 6], [2, 0, 2]),  # a cell that no window covers
    ],
)
def test_corners(tier, pool, x, value, slope):
    for got, wanted in zip(derivatives(tier, pool, row(*x)), (value, slope), strict=True):
        np.testing.assert_array_equal(got, row(*wanted))


def test_a_nan_stays_one_in_onnx(tmp_path):
    tf.to_onnx(tf.max_pool(tf.placeholder(tf.float32, [1, 6, 1], "x")), path := tmp_path / "pool.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    (got,) = session.run(None, {"x": row(1, NAN, NAN, 7, 3, 2)})
    np.testing.assert_array_equal(got, row(NAN, NAN, 3))


def test_an_empty_batch():
    x, kernels = tf.placeholder(tf.float32, [None, 4, 4, 1]), tf.ones([3, 3, 1, 2])
    y = tf.conv2d_transpose(tf.avg_pool(tf.max_pool(tf.conv2d(x, kernels, padding="same"))), kernels)
    value, for_x, for_kernels = tf.Session().run([y, *tf.gradients(y, [x, kernels])], {x: np.zeros((0, 4, 4, 1))})
    assert (value.shape, for_x.shape) == ((0, 3, 3, 1), (0, 4, 4, 1)) and not for_kernels.any()


def test_letters_survive_where_the_size_does():
    x, kernels = tf.placeholder(tf.float32, ["n", "T", 2]), tf.ones([3, 2, 5])
    assert tf.conv1d(x, kernels, padding="causal").shape == tf.conv1d(x, kernels, padding=1).shape == ("n", "T", 5)
    assert tf.conv1d(x, kernels, 2, "same").shape == tf.conv1d(x, kernels).shape == ("n", None, 5)


def test_tensorflows_spellings():
    x, kernels = tf.ones([1, 6, 6, 1]), tf.ones([3, 3, 1, 1])
    assert tf.conv2d(x, kernels, [1, 2, 3, 1], "SAME").shape == (1, 3, 2, 1)
    assert tf.conv2d(x, kernels, padding=[[0, 0], [1, 2], [0, 0], [0, 0]]).shape == (1, 7, 4, 1)
    assert tf.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID").shape == (1, 3, 3, 1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x, k: tf.conv2d(x[..., 0], k), r"\[n, height, width, channels\].*missing axis"),
        (lambda x, k: tf.max_pool(x[..., 0], (2, 2)), "missing axis"),
        (lambda x, k: tf.conv2d(tf.transpose(x, [0, 3, 1, 2]), k), "move the channels to the end"),
        (lambda x, k: tf.conv2d(x, k[0, 0]), r"kernels are \[height, width"),
        (lambda x, k: tf.conv2d(x, k, dilation=3), "spans 7 × 7 does not fit in an input of 6 × 6"),
        (lambda x, k: tf.conv2d(x, k, groups=3), "cannot be split into 3 groups"),
        (lambda x, k: tf.conv2d(x, k, 0), "strides must be a whole number"),
        (lambda x, k: tf.conv2d(x, k, [2, 1, 1, 1]), "strides must be"),
        (lambda x, k: tf.conv2d(x, k, padding="causal"), "no padding 'causal'"),
        (lambda x, k: tf.conv2d(x, k, padding=-1), "padding must be"),
        (lambda x, k: tf.conv2d(x, k, padding=[1, 1, 1]), "for each of 2 axes"),
        (lambda x, k: tf.conv2d(tf.cast(x, tf.int32), k), "takes floats"),
        (lambda x, k: tf.conv2d_transpose(x, k), "has 2 channels.*take 4"),
        (lambda x, k: tf.conv2d_transpose(x, k[..., :2], 2, output_padding=2), "less than the strides"),
        (lambda x, k: tf.conv2d_transpose(x, k[1:, 1:, :, :2], 2, "same", output_padding=0), "at least 1"),
        (lambda x, k: tf.conv2d_transpose(x, k[..., :2], padding=4), "nothing is left"),
        (lambda x, k: tf.avg_pool(x, 2, padding=2), "windows would be empty"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(tf.Error, match=words):
        make(tf.ones([1, 6, 6, 2]), tf.ones([3, 3, 2, 4]))


def test_an_image_that_proves_too_small_in_the_run():
    x = tf.placeholder(tf.float32, [None, None, None, 1])
    session, y = tf.Session(), tf.max_pool(x, 3)
    with pytest.raises(tf.Error, match="does not fit in an input of 2 × 5"):
        session.run(y, {x: np.zeros((1, 2, 5, 1))})
