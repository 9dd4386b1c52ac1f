from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from benchmarks.architectures import GATES, Architecture
from benchmarks.layers import EPSILON


def logits(architecture: Architecture, weights: Sequence[Sequence[Any]], x: Any) -> Any:
    x = tf.cast(x, tf.float32) / 255 if x.dtype == tf.uint8 else x
    for (kind, size, _, stride, same), w in zip(architecture.parts, weights, strict=True):
        if kind == "conv":
            x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, w[0], stride, "SAME" if same else "VALID"), w[1]))
        elif kind == "pool":
            x = tf.nn.max_pool2d(x, size, size, "VALID")
        elif kind in GATES:
            x = _last_state(kind, x, *w)
        elif kind == "embedding":
            x = tf.gather(w[0] + 0, x) + w[1]  # + 0, or Adam would take its slower way for sparse gradients
        elif kind == "block":
            x = x + _attention(_normalised(x, *w[:2]), *w[2:10])
            x = x + _affine(tf.nn.relu(_affine(_normalised(x, *w[10:12]), *w[12:14])), *w[14:])
        else:
            x = _affine(tf.reshape(x, [-1, w[0].shape[0]]) if len(x.shape) == 4 else x, *w)
            x = tf.nn.relu(x) if kind == "dense" else x
    return x


def _affine(x: Any, W: Any, b: Any) -> Any:
    return tf.nn.bias_add(tf.tensordot(x, W, 1) if len(x.shape) > 2 else x @ W, b)


def _last_state(kind: str, x: Any, W: Any, U: Any, b: Any) -> Any:
    """Unrolled, which runs sooner than TensorFlow's loop."""
    h = c = tf.zeros([tf.shape(x)[0], U.shape[0]])
    b, recurrent_b = tf.unstack(b) if kind == "gru" else (b, None)
    for given in tf.unstack(_affine(x, W, b), axis=1):
        if kind == "rnn":
            h = tf.tanh(given + h @ U)
        elif kind == "gru":
            (xz, xr, xh), (hz, hr, hh) = tf.split(given, 3, -1), tf.split(_affine(h, U, recurrent_b), 3, -1)
            z = tf.sigmoid(xz + hz)
            h = z * h + (1 - z) * tf.tanh(xh + tf.sigmoid(xr + hr) * hh)
        else:
            i, f, g, o = tf.split(given + h @ U, 4, -1)
            c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
            h = tf.sigmoid(o) * tf.tanh(c)
    return h


def _normalised(x: Any, gamma: Any, beta: Any) -> Any:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.rsqrt(variance + EPSILON) * gamma + beta


def _attention(x: Any, *w: Any) -> Any:
    q, k, v = (tf.einsum("ntd,dhk->nthk", x, w[at]) + w[at + 1] for at in (0, 2, 4))
    later = np.triu(np.full([x.shape[1]] * 2, -1e9, np.float32), 1)
    weights = tf.nn.softmax(tf.einsum("nthk,nshk->nhts", q, k) * int(q.shape[-1]) ** -0.5 + later)
    return tf.einsum("nthk,hkd->ntd", tf.einsum("nhts,nshk->nthk", weights, v), w[6]) + w[7]
