"""At least one case for each op: how to build it, inputs, and its value worked out without tfmini."""

import math
from typing import Any, NamedTuple

import numpy as np

import tfmini as tf
from tests.ops.by_loops import convolved, pooled, spread
from tfmini.graph import OPS, keys
from tfmini.ops import grouping, spectra, tokens

_random = np.random.default_rng(1)


def normal(*shape):
    return _random.standard_normal(shape)


A, B, ROW, CUBE = normal(3, 4), normal(3, 4), normal(4), normal(2, 3, 4)
POSITIVE, UNIT = np.abs(normal(3, 4)) + 0.5, np.tanh(normal(3, 4)) * 0.9
SQUARE = normal(3, 3) + 3 * np.eye(3)
SQUARES = normal(2, 3, 3) + 3 * np.eye(3)
MASK, OTHER_MASK = A > 0, B > 0
CLASSES = np.array([2, 0, 2], np.int32)
ODD = np.array([1.0, np.nan, np.inf, -np.inf])


class Case(NamedTuple):
    build: Any
    inputs: tuple
    value: Any
    dtype: Any = None  # that of the float inputs, unless given
    known_last: bool = False  # the op must know the last dimension of its inputs as it is built


def each(function):
    return np.vectorize(function, otypes=[float])


def case(build, reference, *inputs, **settings):
    return Case(build, inputs, reference(*inputs), **settings)


def sigmoid(z):
    return 0.5 + 0.5 * np.tanh(z / 2)


def softmax(z, axis=-1):
    return np.exp(z) / np.exp(z).sum(axis, keepdims=True)


def placed(shape, key, part):
    whole = np.zeros(shape)
    whole[key] = part
    return whole


def carried(factors, terms):
    out = [np.ones(3)]
    for factor, term in zip(factors.T[:-1], terms.T[:-1], strict=True):
        out.append(out[-1] * factor + term)
    return np.transpose(out)


_UNARY = {
    "negative": (lambda x: -x, A), "square": (lambda x: x**2, A), "sqrt": (math.sqrt, POSITIVE),
    "exp": (math.exp, A), "log": (math.log, POSITIVE), "expm1": (math.expm1, A), "log1p": (math.log1p, UNIT),
    "reciprocal": (lambda x: 1 / x, POSITIVE), "rsqrt": (lambda x: x**-0.5, POSITIVE), "erf": (math.erf, A),
    "sin": (math.sin, A), "cos": (math.cos, A), "tan": (math.tan, UNIT), "asin": (math.asin, UNIT),
    "acos": (math.acos, UNIT), "atan": (math.atan, A), "sinh": (math.sinh, A), "cosh": (math.cosh, A),
    "abs": (abs, A), "sign": (lambda x: math.copysign(1, x), A), "step": (lambda x: x > 0, A),
    "floor": (math.floor, 3 * A), "ceil": (math.ceil, 3 * A), "round": (round, np.array([0.5, 1.5, -2.5, 2.6])),
    "sigmoid": (sigmoid, A), "tanh": (math.tanh, A), "relu": (lambda z: max(z, 0), A),
    "leaky_relu": (lambda z: max(z, 0.2 * z), A), "softplus": (lambda z: math.log(1 + math.exp(z)), A),
    "elu": (lambda z: z if z > 0 else math.exp(z) - 1, A), "relu6": (lambda z: min(max(z, 0), 6), 9 * A),
    "selu": (lambda z: 1.0507009873554805 * z if z > 0 else 1.7580993408473766 * (math.exp(z) - 1), A),
    "softsign": (lambda z: z / (1 + abs(z)), A), "log_sigmoid": (lambda z: math.log(sigmoid(z)), A),
    "gelu": (lambda z: z * (1 + math.erf(z / 2**0.5)) / 2, A), "silu": (lambda z: z * sigmoid(z), A),
    "normal_cdf": (lambda z: (1 + math.erf(z / 2**0.5)) / 2, A),
    "identity": (float, A), "stop_gradient": (float, A), "root": (math.sqrt, POSITIVE),
    "non_negative": (float, POSITIVE), "shift_for": (lambda x: x if math.isfinite(x) else 0, ODD),
}  # fmt: skip
_BINARY = {
    "add": (lambda a, b: a + b, A, ROW), "subtract": (lambda a, b: a - b, ROW, A),
    "multiply": (lambda a, b: a * b, CUBE, A[:, :1]), "divide": (lambda a, b: a / b, ROW, POSITIVE),
    "pow": (math.pow, POSITIVE, ROW), "floordiv": (lambda a, b: a // b, 5 * A, POSITIVE),
    "mod": (lambda a, b: a % b, 5 * A, POSITIVE), "maximum": (max, A, ROW), "minimum": (min, A, ROW),
    "squared_difference": (lambda a, b: (a - b) ** 2, A, ROW), "xlogy": (lambda x, y: x * math.log(y), ROW, POSITIVE),
    "weighted": (lambda a, b: a * b, A, ROW), "ratio": (lambda a, b: a / b, A, POSITIVE),
    "residual": (lambda y, p: p - y, A, B), "monomial": (lambda c, x, p: c * x**p, A, POSITIVE, ROW),
    "clip_by_value": (lambda x, low, high: min(max(x, low), high), 2 * A, -POSITIVE, POSITIVE[0]),
}  # fmt: skip
_TESTS = {
    "less": (np.less, A, ROW), "less_equal": (np.less_equal, CLASSES, CLASSES[::-1]), "greater": (np.greater, A, ROW),
    "greater_equal": (np.greater_equal, A, A), "equal": (np.equal, CLASSES, CLASSES[:1]),
    "not_equal": (np.not_equal, MASK, OTHER_MASK), "logical_and": (np.logical_and, MASK, OTHER_MASK),
    "logical_or": (np.logical_or, MASK, OTHER_MASK), "logical_not": (np.logical_not, MASK),
    "is_nan": (np.isnan, ODD), "is_inf": (np.isinf, ODD), "is_finite": (np.isfinite, ODD),
}  # fmt: skip
_REDUCTIONS = {
    "reduce_sum": np.sum, "reduce_mean": np.mean, "reduce_max": np.max, "reduce_min": np.min, "reduce_prod": np.prod,
    "reduce_logsumexp": lambda x, **axes: np.log(np.sum(np.exp(x), **axes)),
    "norm": lambda x, **axes: np.sum(x * x, **axes) ** 0.5,
}  # fmt: skip

CASES = {key: case(OPS[key], each(f), *inputs) for key, (f, *inputs) in (_UNARY | _BINARY).items()}
CASES |= {key: case(OPS[key], f, *inputs, dtype=bool) for key, (f, *inputs) in _TESTS.items()}
for key, reference in _REDUCTIONS.items():
    for place, axes in enumerate([{}, {"axis": -2}, {"axis": (0, 2), "keepdims": True}]):
        CASES[f"{key} {place}"] = Case(
            lambda x, key=key, axes=axes: getattr(tf, key)(x, **axes), (CUBE,), reference(CUBE, **axes)
        )
for first in (False, True):
    for second in (False, True):
        left, right = normal(3, 4), normal(4, 2)
        CASES[f"matmul {first} {second}"] = Case(
            lambda a, b, first=first, second=second: tf.matmul(a, b, transpose_a=first, transpose_b=second),
            (left.T if first else left, right.T if second else right),
            np.einsum("ij,jk", left, right),
        )
for mode in ("reflect", "symmetric"):
    CASES[f"pad {mode}"] = Case(
        lambda x, mode=mode: tf.pad(x, [[2, 0], [1, 3]], mode.upper()), (A,), np.pad(A, [[2, 0], [1, 3]], mode)
    )

# fmt: off
CASES |= {
    "softmax": case(tf.softmax, softmax, A),
    "attention": case(lambda q, k, v: tf.attention(q, k, v, causal=True),
                      lambda q, k, v: softmax(q @ k.T / 2 + np.triu(np.full((3, 3), -np.inf), 1)) @ v, CUBE, A, B),
    "token_ids": case(lambda ids: tokens.token_ids(ids, count=3), lambda ids: ids, CLASSES, dtype=np.int64),
    "softmax of columns": case(lambda z: tf.softmax(z, 0), lambda z: softmax(z, 0), A),
    "log_softmax": case(lambda z: tf.log_softmax(z, 1), lambda z: np.log(softmax(z, 1)), CUBE),
    "leaky_relu steep": case(lambda z: tf.leaky_relu(z, 1.5), lambda z: np.where(z > 0, z, 1.5 * z), A),
    "sigmoid_cross_entropy": case(lambda y, z: tf.sigmoid_cross_entropy_with_logits(labels=y, logits=z),
        lambda y, z: -y * np.log(sigmoid(z)) - (1 - y) * np.log(1 - sigmoid(z)), UNIT, A),
    "softmax_cross_entropy": case(lambda y, z: tf.softmax_cross_entropy_with_logits(labels=y, logits=z, axis=0),
        lambda y, z: -np.sum(y * np.log(softmax(z, 0)), 0), POSITIVE, A),
    "sparse_softmax_cross_entropy": case(lambda y, z: tf.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z),
        lambda y, z: -np.log(softmax(z))[[0, 1, 2], y], CLASSES, A),
    "if_larger": case(lambda s: OPS["if_larger"](s, tf.cast(B, s.dtype), 0, tie=True), lambda s: s * (B >= 0), A),
    "where": case(tf.where, np.where, MASK, A, ROW),
    "cast": case(lambda x: tf.cast(x, tf.int32), np.trunc, 3 * A, dtype=np.int32),
    "cast to floats": case(lambda x: tf.cast(x, tf.float64), np.array, A, dtype=np.float64),
    "batched matmul": case(tf.matmul, lambda a, b: np.einsum("nij,jk->nik", a, b), CUBE, B.T),
    "batches that broadcast": case(lambda a, b: tf.matmul(a, b, transpose_b=True),
        lambda a, b: np.einsum("ij,nkj->nik", a[0], b), A[None], CUBE),
    "tensordot": case(lambda a, b: tf.tensordot(a, b, 2), lambda a, b: np.einsum("nij,ij", a, b), CUBE, A),
    "tensordot by axes": case(lambda a, b: tf.tensordot(a, b, [[1], [0]]),
        lambda a, b: np.einsum("nij,ik->njk", a, b), CUBE, A),
    "matrix_transpose": case(tf.matrix_transpose, lambda x: np.einsum("nij->nji", x), CUBE),
    "matrix_inverse": case(tf.matrix_inverse, np.linalg.inv, SQUARES),
    "matrix_determinant": case(tf.matrix_determinant, np.linalg.det, SQUARES),
    "cofactors": case(OPS["cofactors"], lambda x: np.linalg.det(x) * np.linalg.inv(x).T, SQUARE),
    "matrix_solve": case(tf.matrix_solve, lambda m, r: np.linalg.inv(m) @ r, SQUARE, A),
    "cholesky": case(tf.cholesky, np.linalg.cholesky, SQUARE @ SQUARE.T),
    "lower_half": case(OPS["lower_half"], lambda x: x * (np.tri(3) - np.eye(3) / 2), SQUARE),
    "diag": case(tf.diag, np.diag, ROW),
    "diag_part": case(tf.diag_part, np.diag, SQUARE),
    "trace": case(tf.trace, lambda x: np.einsum("nii", x), SQUARES),
    "argmax": case(lambda x: tf.argmax(x, 1), lambda x: x.argmax(1), A, dtype=np.int64),
    "argmin": case(tf.argmin, lambda x: x.argmin(0), A, dtype=np.int64),
    "reduce_any": case(lambda x: tf.reduce_any(x, 0), lambda x: x.any(0), MASK & OTHER_MASK, dtype=bool),
    "reduce_all": case(lambda x: tf.reduce_all(x, 0), lambda x: x.all(0), MASK | OTHER_MASK, dtype=bool),
    "product with zeros": case(lambda x: tf.reduce_prod(x, 1), lambda x: x.prod(1),
        np.array([[2.0, 0, 3], [0, 5, 0], [0, 0, 0]])),
    "carry": case(lambda f, t: OPS["carry"](f, t, axis=1, first=1), carried, A, B),
    "cumsum": case(lambda x: tf.cumsum(x, 1), lambda x: x @ np.tri(4).T, A),
    "cumsum of what follows": case(lambda x: tf.cumsum(x, -1, True, True), lambda x: x @ np.tri(4, k=-1), A),
    "add_n": case(lambda a, b: tf.add_n([a, b, a]), lambda a, b: 2 * a + b, A, B),
    "norm of order 1": case(lambda x: tf.norm(x, 1, 0), lambda x: np.linalg.norm(x, 1, 0), A),
    "norm of order 3": case(lambda x: tf.norm(x, 3), lambda x: np.linalg.norm(x, 3), ROW),
    "norm of order inf": case(lambda x: tf.norm(x, np.inf), lambda x: np.linalg.norm(x, np.inf), ROW),
    "clip_by_norm": case(lambda x: tf.clip_by_norm(x, 2.5, 1), lambda x: x * [[0.5], [1]],
        np.array([[3.0, 4.0], [1.0, -1.0]])),
    "moments": case(lambda x: tf.stack(tf.moments(x, [0, 1])), lambda x: [x.mean((0, 1)), x.var((0, 1))], CUBE),
    "shape": case(tf.shape, np.shape, CUBE, dtype=np.int32),
    "size": case(tf.size, np.size, CUBE, dtype=np.int32),
    "rank": case(tf.rank, np.ndim, CUBE, dtype=np.int32),
    "reshape": case(lambda x: tf.reshape(x, [-1, 2]), lambda x: x.reshape(6, 2), A),
    "reshape by nodes": case(lambda x: tf.reshape(x, [tf.shape(x)[0], -1]), lambda x: x.reshape(2, 12), CUBE),
    "transpose": case(lambda x: x.T, np.transpose, A),
    "transpose in order": case(lambda x: tf.transpose(x, [2, 0, 1]), lambda x: np.einsum("ijk->kij", x), CUBE),
    "expand_dims": case(lambda x: tf.expand_dims(x, -2), lambda x: x[:, None], A),
    "squeeze": case(lambda x: tf.squeeze(x, 1), lambda x: x[:, 0], A[:, None]),
    "concat": case(lambda a, b: tf.concat([a, b, a], -1), lambda a, b: np.hstack([a, b, a]), A, B[:, :2]),
    "stack": case(lambda a, b: tf.stack([a, b], -1), lambda a, b: np.dstack([a, b]), A, B),
    "split": case(lambda x: tf.stack(tf.split(x, 2, 1)), lambda x: [x[:, :2], x[:, 2:]], A),
    "split by sizes": case(lambda x: tf.split(x, [1, -1, 1], 1)[1], lambda x: x[:, 1:3], A),
    "unstack": case(lambda x: tf.unstack(x, 4, 1)[2], lambda x: x[:, 2], A),
    "check_length": case(lambda x: OPS["check_length"](x, 3, axis=0), np.array, A),
    "reverse": case(lambda x: tf.reverse(x, [0, -1]), lambda x: x[::-1, :, ::-1], CUBE),
    "tile": case(lambda x: tf.tile(x, [2, 3]), lambda x: np.block([[x] * 3] * 2), A),
    "tile by nodes": case(lambda x: tf.tile(x, [tf.shape(x)[1], 1]), lambda x: np.vstack([x] * 4), A),
    "untile": case(lambda x, like: OPS["untile"](x, like, multiples=(1, 2)),
        lambda x, _: x[:, :2] + x[:, 2:], A, B[:, :2]),
    "pad": case(lambda x, value: tf.pad(x, [[1, 0], [0, 2]], constant_values=value),
        lambda x, value: placed((4, 6), np.s_[1:, :4], x - value) + value, A, np.array(7.0)),
    "broadcast_to": case(lambda x: tf.broadcast_to(x, [2, 3, 4]), lambda x: x + np.zeros((2, 3, 4)), A[:, :1]),
    "fill": case(lambda x, value: tf.fill(tf.shape(x), value), np.full_like, A, np.array(7.0)),
    "broadcast_like": case(OPS["broadcast_like"], lambda x, like: x + 0 * like, ROW, A),
    "ones_like": case(tf.ones_like, np.ones_like, A),
    "sum_like": case(OPS["sum_like"], lambda x, _: x.sum((0, 2))[:, None], CUBE, A[:, :1]),
    "check_share": case(lambda x: OPS["check_share"](x, x, of="a rule"), np.array, A),
    "slice": case(lambda x: x[1, ::-2, None, 1:], lambda x: x[1, ::-2, None, 1:], CUBE),
    "slice by arrays": case(lambda x, rows: x[..., rows, 1], lambda x, rows: x[..., rows, 1], CUBE, CLASSES),
    "slice by a node": case(lambda x, end: x[:end], lambda x, end: x[:end], A, np.array(2, np.int32)),
    "unslice": case(lambda part, like: OPS["unslice"](part, like, key=keys.split(1)[0]),
        lambda part, _: placed((3, 4), 1, part), ROW, A),
    "gather": case(tf.gather, lambda x, rows: x[rows], A, CLASSES),
    "gather columns": case(lambda x, at: tf.gather(x, at, -1), lambda x, at: x[:, at], A, CLASSES[None]),
    "gather_nd": case(tf.gather_nd, lambda x, _: [x[1, 2], x[0, 0], x[1, 2]],
        CUBE, np.array([[1, 2], [0, 0], [1, 2]]), known_last=True),
    "boolean_mask": case(lambda x, mask: tf.boolean_mask(x, mask, 1), lambda x, mask: x[:, mask], CUBE, MASK),
    "argwhere": case(tf.argwhere, lambda mask: np.transpose(mask.nonzero()), MASK, dtype=np.int64),
    "one_hot": case(lambda classes: tf.one_hot(classes, 4), lambda c: np.eye(4)[c], CLASSES, dtype=np.float32),
    "one_hot_like": case(OPS["one_hot_like"], lambda classes, _: np.eye(4)[classes], CLASSES, A),
    "top_k": case(lambda x: tf.top_k(x, 2).values, lambda x: -np.sort(-x)[:, :2], A),
    "top_k with ties": case(lambda x: tf.top_k(x, 3).indices, lambda _: [1, 3, 0],
        np.array([2.0, 5, 2, 5]), dtype=np.int32),
    "put_in_rows": case(OPS["put_in_rows"], lambda part, _, at: placed((3, 4), ([0, 1, 2], at[:, 0]), part[:, 0]),
        B[:, :1], A, CLASSES[:, None]),
    "segment_sum": case(lambda x, ids: grouping.segment_sum(x, ids, 3), lambda x, _: [x[1], 0 * x[0], x[0] + x[2]],
        A, CLASSES),
    "with_rows": case(grouping.with_rows, lambda x, rows, _: [rows[1], x[1], rows[0]], A, B[:2], CLASSES[:2]),
    "in_top_k": case(lambda x, c: grouping.in_top_k(x, c, k=2), lambda x, c: x[[0, 1, 2], c] > np.median(x, 1),
        A, CLASSES, dtype=bool),
    "argsort": case(grouping.argsort, lambda _: [1, 0, 2], CLASSES, dtype=np.int32),
    "first_positions": case(grouping.first_positions, lambda _: [0, 1], CLASSES, dtype=np.int32),
    "distinct_numbers": case(grouping.distinct_numbers, lambda _: [0, 1, 0], CLASSES, dtype=np.int32),
    "bincount": case(grouping.bincount, lambda _: [1, 0, 2], CLASSES, dtype=np.int32),
    "eigenvalues": case(lambda x: spectra.eigenvalues(x @ x.T), lambda x: np.linalg.svdvals(x)[::-1] ** 2, SQUARE),
    "eigenvectors": case(lambda x: spectra.eigenvectors(x @ x.T) ** 2, lambda x: np.linalg.svd(x).U[:, ::-1] ** 2,
        SQUARE),
    "range": case(lambda end: tf.range(1, end, 2), lambda _: [1, 3, 5], np.array(7, np.int32), dtype=np.int32),
    "linspace": case(lambda a, b: tf.linspace(a, b, 5), lambda *_: [1, 1.5, 2, 2.5, 3], np.array(1.0), np.array(3.0)),
    "eye": case(lambda n: tf.eye(n, 3), lambda _: [[1, 0, 0], [0, 1, 0]], np.array(2, np.int32), dtype=np.float32),
}

IMAGES, KERNELS, UNEVEN = normal(2, 5, 6, 4), normal(3, 2, 4, 3), ((1, 1), (0, 1))
CASES |= {
    "conv2d": case(lambda x, k: tf.conv2d(x, k, 2, "same"), lambda x, k: convolved(x, k, (2, 2), ((1, 1), (0, 0))),
        IMAGES, KERNELS),
    "conv2d in groups": case(lambda x, k: tf.conv2d(x, k, (1, 2), UNEVEN, (2, 3), 2),
        lambda x, k: convolved(x, k, (1, 2), UNEVEN, (2, 3), 2), IMAGES, normal(3, 2, 2, 6)),
    "conv1d": case(lambda x, k: tf.conv1d(x, k, padding="causal", dilation=2),
        lambda x, k: convolved(x[:, None], k[None], (1, 1), ((0, 0), (2, 0)), (1, 2))[:, 0], IMAGES[:, 0], KERNELS[0]),
    "conv2d_transpose": case(lambda y, k: tf.conv2d_transpose(y, k, 2, "same"),
        lambda y, k: spread(y, k, (10, 12), (2, 2), ((0, 1), (0, 0))), IMAGES[..., :3], KERNELS),
    "max_pool": case(lambda x: tf.max_pool(x, (3, 2), 1, "same"),
        lambda x: pooled(np.max, x, (3, 2), (1, 1), UNEVEN), IMAGES),
    "avg_pool": case(lambda x: tf.avg_pool(x, 3, 2, "same"), lambda x: pooled(np.mean, x, (3, 3), (2, 2), UNEVEN),
        IMAGES),
    "with_mask": case(OPS["with_mask"], lambda x, _: x, A, MASK),
}
# fmt: on
