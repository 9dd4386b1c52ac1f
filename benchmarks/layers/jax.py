from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax, nn

from benchmarks.architectures import GATES, Architecture
from benchmarks.layers import EPSILON


def logits(architecture: Architecture, weights: Sequence[Sequence[Array]], x: Array) -> Array:
    x = x / 255 if x.dtype == jnp.uint8 else x
    for (kind, size, _, stride, same), w in zip(architecture.parts, weights, strict=True):
        if kind == "conv":
            axes = ("NHWC", "HWIO", "NHWC")
            padding = "SAME" if same else "VALID"
            x = nn.relu(lax.conv_general_dilated(x, w[0], (stride, stride), padding, dimension_numbers=axes) + w[1])
        elif kind == "pool":
            x = lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, size, size, 1), "VALID")
        elif kind in GATES:
            x = _last_state(kind, x, *w)
        elif kind == "embedding":
            x = w[0][x] + w[1]
        elif kind == "block":
            x = x + _attention(_normalised(x, *w[:2]), *w[2:10])
            x = x + nn.relu(_normalised(x, *w[10:12]) @ w[12] + w[13]) @ w[14] + w[15]
        else:
            x = (x.reshape(len(x), -1) if x.ndim == 4 else x) @ w[0] + w[1]
            x = nn.relu(x) if kind == "dense" else x
    return x


def _last_state(kind: str, x: Array, W: Array, U: Array, b: Array) -> Array:
    def step(state: tuple[Array, Array], given: Array) -> tuple[tuple[Array, Array], None]:
        h, c = state
        if kind == "rnn":
            return (jnp.tanh(given + h @ U), c), None
        if kind == "gru":
            (xz, xr, xh), (hz, hr, hh) = jnp.split(given, 3, -1), jnp.split(h @ U + b[1], 3, -1)
            z = nn.sigmoid(xz + hz)
            return (z * h + (1 - z) * jnp.tanh(xh + nn.sigmoid(xr + hr) * hh), c), None
        i, f, g, o = jnp.split(given + h @ U, 4, -1)
        c = nn.sigmoid(f) * c + nn.sigmoid(i) * jnp.tanh(g)
        return (nn.sigmoid(o) * jnp.tanh(c), c), None

    zeros = jnp.zeros((len(x), len(U)), x.dtype)
    return lax.scan(step, (zeros, zeros), x.swapaxes(0, 1) @ W + (b[0] if kind == "gru" else b))[0][0]


def _normalised(x: Array, gamma: Array, beta: Array) -> Array:
    return nn.standardize(x, epsilon=EPSILON) * gamma + beta


def _attention(x: Array, *w: Array) -> Array:
    q, k, v = (jnp.einsum("ntd,dhk->nthk", x, w[at]) + w[at + 1] for at in (0, 2, 4))
    return jnp.einsum("nthk,hkd->ntd", nn.dot_product_attention(q, k, v, is_causal=True), w[6]) + w[7]
