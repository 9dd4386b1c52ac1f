"""One graph that uses every op, for the tests of files and of ONNX."""

import numpy as np

import tfmini as tf
from tfmini.graph import OPS
from tfmini.ops import grouping, spectra, tokens

X = np.array([[0.3, -1.2, 0.8], [2.5, 0.4, -0.6], [-0.1, 1e-6, 1.7], [0.9, -2.2, 0.05]])
CLASSES = np.array([2, 0, 1, 1])
UNARY = """abs acos asin atan ceil cos cosh elu erf exp expm1 floor identity leaky_relu log log1p log_sigmoid
    log_softmax negative reciprocal relu relu6 round rsqrt selu sigmoid sign sin sinh softmax softplus softsign sqrt
    square stop_gradient tan tanh is_nan is_inf is_finite"""
BINARY = """add subtract multiply divide floordiv mod maximum minimum pow squared_difference xlogy
    less less_equal greater greater_equal equal not_equal"""
REDUCTIONS = "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_logsumexp"
POSITIVE = {"acos", "asin", "log", "log1p", "rsqrt", "sqrt", "pow", "xlogy", "reciprocal"}


def portable(x, classes):
    """Formulas that ONNX can express, by name. x is [n, 3] and `classes` is [n]."""
    unit, row = tf.sigmoid(x), tf.constant([0.7, -0.45, 1.3], x.dtype)
    whole, square = tf.cast(x * 5, tf.int32), tf.matmul(x, x, transpose_a=True)
    found = {name: getattr(tf, name)(unit if name in POSITIVE else x) for name in UNARY.split()}
    found |= {name: getattr(tf, name)(*([unit, unit * 2] if name in POSITIVE else [x, row])) for name in BINARY.split()}
    for name in REDUCTIONS.split():
        found |= {f"{name} {axis}": getattr(tf, name)(x, axis, keepdims=axis == 0) for axis in (None, 0, -1, ())}
    return (
        found
        | sliding(x)
        | {
            "integers": tf.stack(
                [whole // -3, whole % -3, tf.abs(whole), whole**2, tf.floor(whole), tf.maximum(whole, 1)]
            ),
            "integer quotient": whole / 4,
            "integer mean": tf.reduce_mean(whole, 1),
            "logic": tf.where(x > 0, ~(x > 1) & (x < 0.5), (x < -1) | (x > -0.2)),
            "any, all": tf.stack([tf.reduce_any(x > 1, 1), tf.reduce_all(x > -1, 1)], 1),
            "where": tf.where(x > 0, tf.log(x), x),
            "clip": tf.clip_by_value(x, -1, 1),
            "add_n": tf.add_n([x, unit, x]),
            "norm": tf.norm(x, axis=1) + tf.norm(x) + tf.sqrt(tf.reduce_sum(x * x, 1)),
            "arg": tf.argmax(x, 1) + 3 * tf.argmin(x, -1),
            "cumsum": tf.cumsum(x, 1) * tf.cumsum(x, 0, exclusive=True, reverse=True),
            "matmul": tf.matmul(x @ square, x, transpose_b=True),
            "stacked matmul": tf.matmul(tf.stack([x, unit]), tf.matrix_transpose(tf.stack([unit, x]))),
            "reshape": tf.reshape(tf.reshape(x, [-1]), [3, tf.shape(x)[0]]),
            "axes": tf.squeeze(tf.transpose(tf.expand_dims(x, 1), [2, 1, 0]), 1).T,
            "fill": tf.fill(tf.shape(x), row[0]) + tf.ones_like(x) + tf.broadcast_to(row, [1, 3]) * x,
            "size": tf.size(x),
            "concat": tf.concat([x, unit], 1),
            "unstack": tf.unstack(tf.transpose(x), 3)[1] + tf.split(x, 3, 1)[2][:, 0],
            "checked length": tf.unstack(tf.reshape(x, [tf.shape(x)[1], -1]), 3)[0],
            "pad": tf.pad(x, [[1, 0], [2, 1]]),
            "slices": x[::-1, None, 1:] + x[-1, :2] + x[..., 0, None, None] + x[classes, None, 2::-2],
            "slice by a node": x[: classes[0], classes[1]],
            "pairs": x[tf.range(tf.shape(x)[0]), classes],
            "gather": tf.gather(x, classes, axis=1),
            "gather_nd": tf.gather_nd(x, tf.stack([classes, classes], 1)),
            "one_hot": tf.one_hot(classes, 3),
            "argwhere": tf.argwhere(x > 0),
            "mask": tf.reduce_sum(tf.boolean_mask(x, x > 0)) + tf.boolean_mask(x, classes > 0),
            "top_k": tf.top_k(x, 2)[0],
            "in_top_k": grouping.in_top_k(x, classes, k=2),
            "argsort": grouping.argsort(tf.round(x), axis=0),
            "segments": grouping.segment_sum(x, classes, 4),
            "with_rows": grouping.with_rows(x, unit[:2], [3, 0]),
            "range": tf.range(tf.shape(x)[0]),
            "diag": tf.diag(x) + tf.diag_part(square),
            "cross-entropies": tf.sigmoid_cross_entropy(unit, x) + tf.softmax_cross_entropy(tf.softmax(unit), x),
            "sparse": tf.sparse_softmax_cross_entropy_with_logits(labels=classes, logits=x),
            "squared error": tf.squared_error(unit, x),
            "by hand": tf.log(tf.reduce_sum(tf.exp(x), 1, keepdims=True)) + tf.exp(x) / tf.reduce_sum(tf.exp(x), 0),
            "gelu": tf.gelu(x) + tf.silu(x),
            "token_ids": tokens.token_ids(classes, count=3),
            "attention": tf.attention(x, unit, x, causal=True),
            "tile": tf.tile(x, [2, 2]),
            "determinant": tf.matrix_determinant(square),
        }
    )


def sliding(x):
    """Each row of x makes an image. Their height is open, as n is."""
    images = tf.sin(x[:, None, :, None] * x[None, :, :, None] + np.arange(4))
    kernels = tf.reshape(tf.cos(x[:2, :, None] * np.arange(1, 9)), [2, 3, 2, 4])
    pooled = tf.max_pool(images, 2, 1, "same")
    return {
        "conv2d": tf.conv2d(images, kernels, (3, 2), "same", groups=2),
        "conv1d": tf.conv1d(images[:, 0], kernels[0], padding="causal", dilation=2, groups=2),
        "conv2d_transpose": tf.conv2d_transpose(images, kernels, (3, 2), "same", groups=2),
        "max_pool": pooled,
        "max_pool's gradient": tf.gradients(pooled * pooled, images)[0],
        "avg_pool": tf.avg_pool(images, 3, 2, "same") + tf.avg_pool(images, (1, 3), 2, (0, 1)),
        "with_mask": OPS["with_mask"](x, x > 0),
    }


def linear_algebra(x):
    square = tf.matmul(x, x, transpose_a=True)
    return {
        "inverse": tf.matrix_inverse(square),
        "solve": tf.matrix_solve(square, tf.transpose(x)),
        "eigenvalues": spectra.eigenvalues(square),
        "cholesky": tf.cholesky(square),
    }


def random(x):
    return {
        "uniform": tf.random_uniform(tf.shape(x)),
        "normal": tf.random_normal([2]) + tf.truncated_normal([2]),
        "multinomial": tf.multinomial(x, 2),
        "shuffle": tf.random_shuffle(x),
    }


def with_gradients(found, x):
    floats = {name: node for name, node in found.items() if node.dtype.kind == "f"}
    slopes = {f"slope of {name}": tf.gradients(tf.sin(node), x)[0] for name, node in floats.items()}
    return found | {name: slope for name, slope in slopes.items() if slope is not None}
