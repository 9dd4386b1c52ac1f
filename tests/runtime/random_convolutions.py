"""Seeded small networks of a convolution and a pooling, with their gradients."""

import numpy as np

import tfmini as tf


def convolution_and_pooling(seed, draw=None):
    """Fetches and feeds. `draw(random, shape)` gives the values."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    rank, groups, dtype = pick(1, 2, 2), pick(1, 1, 1, 2, 3), pick(np.float32, np.float64)
    channels, filters = pick(1, 2, 3, 6, 16, 17), pick(1, 3, 6, 16, 20) * groups
    size, strides, dilation = ([pick(*own) for _ in range(rank)] for own in [(1, 2, 3, 5), (1, 1, 2, 3), (1, 1, 2)])
    lengths = [(cells - 1) * gap + pick(1, 4, 7, 12) for cells, gap in zip(size, dilation, strict=True)]
    shapes = [pick(1, 2, 7, 8, 16, 19), *lengths, channels * groups], [*size, channels, filters], [filters]
    x, kernels, bias = inputs = [tf.placeholder(dtype, shape) for shape in shapes]

    padding = pick("same", "valid", [[2, 0], [0, 1]][:rank])
    z = (tf.conv1d if rank == 1 else tf.conv2d)(x, kernels, strides, padding, dilation, groups) + bias
    a, side = pick(tf.relu, tf.identity)(z), pick(1, 2, 2, 3)
    padding = pick("same", "valid") if min(a.shape[1:-1]) >= side else "same"
    pooled = pick(tf.max_pool, tf.max_pool, tf.avg_pool)(a, side, pick(None, None, 1, 2), padding)
    gradients = tf.gradients(tf.reduce_sum(pooled * pooled), inputs)
    second = tf.gradients(tf.reduce_sum(gradients[0] * x), [x, kernels]) if seed % 3 == 0 else []
    # Small whole numbers are summed exactly in any order, and tie often.
    draw = draw or (lambda random, shape: random.integers(-2, 3, shape))
    return [a, pooled, *gradients, *second], {node: draw(random, node.shape).astype(dtype) for node in inputs}


def assert_as_interpreted(tier, fetches, feeds):
    session = tf.Session(tier=tier)
    results = session.run(fetches, feeds)
    assert session.last_tier == tier
    assert "called as it is" not in session.source(fetches, feeds)
    for got, want in zip(results, tf.Session(tier="interpreter").run(fetches, feeds), strict=True):
        scale = np.abs(want[np.isfinite(want)]).max(initial=1)
        np.testing.assert_allclose(got, want, 0, scale * 200 * np.finfo(want.dtype).eps, strict=True)
