"""Every op that can be exported, against ONNX Runtime, where the two are most likely to differ."""

import itertools

import numpy as np
import pytest

import tfmini as tf
from tests.io import every_op
from tests.io.runtime import inference_session
from tfmini.graph import OPS
from tfmini.ops import corners, grouping

EXTREMES = [
    0,
    -0.0,
    1,
    -1,
    0.5,
    1.5,
    -2.5,
    3,
    1e-30,
    -1e-9,
    0.999999,
    20,
    -20,
    88,
    -100,
    705,
    1e30,
    np.inf,
    -np.inf,
    np.nan,
]
SHAPES = [(3, 4), (1, 1), (5, 2), (0, 3), (3, 0), (0, 0), (2, 20)]


def disagreements(tmp_path, formulas, feeds):
    """`formulas` are nodes by name. Each feed is a list of arrays, for the graph's placeholders in order."""
    inputs = [node for node in tf.get_default_graph() if node.is_placeholder]
    tf.to_onnx([*formulas.values(), *inputs], path := tmp_path / "model.onnx")
    runtime, session, found = inference_session(path), tf.Session(tier="interpreter"), {}
    for arrays in feeds:
        feed = {node.name: np.asarray(array, node.dtype) for node, array in zip(inputs, arrays, strict=True)}
        with np.errstate(all="ignore"):
            for (name, wanted), got in zip(session.run(formulas, feed).items(), runtime.run(None, feed), strict=False):
                tolerance = {2: 2e-3, 4: 1e-5, 8: 1e-12}[wanted.itemsize] if wanted.dtype.kind == "f" else 0
                if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
                    found[name] = f"{got.dtype}{got.shape} for {wanted.dtype}{wanted.shape}"
                elif (
                    off := ~np.isclose(got, wanted, tolerance, tolerance / 10, True) if tolerance else got != wanted
                ).any():
                    given = [array[off][:3] for array in feed.values() if array.shape == off.shape]
                    found[name] = f"{got[off][:3]} for {wanted[off][:3]} at {given}"
    return found


def tables(dtype, shapes=SHAPES):
    """Small whole numbers, so with many ties; floats also with infinities and NaN."""
    rng = np.random.default_rng(0)
    plain = [rng.integers(-3, 4, shape).astype(dtype) for shape in shapes]
    strange = [
        np.where(rng.random(x.shape) < 0.2, odd, x) for odd in (np.inf, -np.inf, np.nan) for x in plain if x.size
    ]
    return [[x] for x in plain + strange * (np.dtype(dtype).kind == "f")]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
def test_floats_element_by_element(tmp_path, dtype):
    a, b = tf.placeholder(dtype, [None]), tf.placeholder(dtype, [None])
    formulas = {name: getattr(tf, name)(a) for name in every_op.UNARY.split() if "softmax" not in name}
    formulas |= {name: getattr(tf, name)(a, b) for name in every_op.BINARY.split()}
    formulas |= {op.name: op(a) for op in (corners.step, corners.root, corners.non_negative, corners.shift_for)}
    formulas |= {op.name: op(a, b) for op in (corners.weighted, corners.ratio, OPS["sigmoid_cross_entropy"])}
    formulas |= {f"if_larger {tie}": corners.if_larger(a, a, b, tie=tie) for tie in (True, False)}
    formulas |= {f"leaky {alpha}": tf.leaky_relu(a, alpha) for alpha in (-0.5, 2.0)}
    formulas |= {"clip": tf.clip_by_value(a, b, 1), "where": tf.where(a > b, a, b), "narrow": tf.cast(a, "float32")}
    numbers = EXTREMES if dtype != "float16" else [0, 1, -1, 0.5, -2.5, 3]
    assert not disagreements(tmp_path, formulas, [np.transpose([*itertools.product(numbers, repeat=2)]), [[], []]])


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", "int8"])
def test_integers_element_by_element(tmp_path, dtype):
    a, b = tf.placeholder(dtype, [None]), tf.placeholder(dtype, [None])
    names = "abs negative sign square floor ceil round is_nan is_inf is_finite"
    formulas = {name: getattr(tf, name)(a) for name in names.split()}
    formulas |= {name: getattr(tf, name)(a, b) for name in every_op.BINARY.split() if name not in ("pow", "xlogy")}
    formulas |= {"pow": (a % 7) ** (b % 19), "clip": tf.clip_by_value(a, b, 5), "where": tf.where(a > b, a, b)}
    formulas |= {f"cast {to}": tf.cast(a, to) for to in ("float32", "int32", "uint8", "bool")}
    pair = tf.stack([a, b % 99]) if dtype != "int64" else tf.stack([a % 2**40, b % 99])
    formulas |= {"sum": tf.reduce_sum(pair, 0), "product": tf.reduce_prod(pair, 0), "mean": tf.reduce_mean(pair, 0)}
    formulas |= {"max": tf.reduce_max(tf.stack([a, b, b, a, b], 1), 1), "cumsum": tf.cumsum(a)}
    limits = np.iinfo(dtype)
    numbers = [0, 1, -1, 2, 3, -7, 100, 2**24 + 1, 2**31 + 5, -(2**32) + 3, 2**53 + 1, limits.max, limits.min]
    pairs = itertools.product([n for n in numbers if limits.min <= n <= limits.max], repeat=2)
    assert not disagreements(tmp_path, formulas, [np.transpose([pair for pair in pairs if pair[1]]), [[], []]])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_reductions(tmp_path, dtype):
    x, is_float = tf.placeholder(dtype, [None, None]), dtype.startswith("f")
    names = (
        [*every_op.REDUCTIONS.split(), "norm"]
        if is_float
        else ["reduce_sum", "reduce_max", "reduce_min", "reduce_prod"]
    )
    formulas = {}
    for axis, keepdims in itertools.product([None, 0, -1, (-1, 0), ()], [True, False]):
        formulas |= {f"{name} {axis} {keepdims}": getattr(tf, name)(x, axis=axis, keepdims=keepdims) for name in names}
        formulas |= {
            f"{f.__name__} {axis} {keepdims}": f(x > 0, axis, keepdims) for f in (tf.reduce_any, tf.reduce_all)
        }
    for settings in itertools.product([0, -1], [True, False], [True, False]):
        formulas[f"cumsum {settings}"] = tf.cumsum(x, *settings)
    formulas |= {f"sum_like {at}": OPS["sum_like"](x, like) for at, like in enumerate([tf.reduce_sum(x, 0), x, 1])}
    formulas |= {"matmul": tf.matmul(x, x, transpose_a=True), "batch": tf.matmul(tf.stack([x, x]), x, transpose_b=True)}
    assert not disagreements(tmp_path, formulas, tables(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_ranks_and_ties(tmp_path, dtype):
    x = tf.placeholder(dtype, [None, None])
    classes = tf.range(tf.shape(x)[0]) % 2
    formulas = {f"{f.__name__} {axis}": f(x, axis) for f in (tf.argmax, tf.argmin) for axis in (0, -1)}
    formulas |= {f"argsort {axis}": grouping.argsort(x, axis=axis) for axis in (0, -1)}
    formulas |= {f"top {k} {part}": tf.top_k(x, k)[part] for k in (1, 2) for part in (0, 1)}
    formulas |= {"in_top_k": grouping.in_top_k(x, classes * 9, k=2), "argmax of booleans": tf.argmax(x > 0, -1)}
    if dtype != "int64":
        formulas |= {f"{f.name} {axis}": f(x, axis) for f in (tf.softmax, tf.log_softmax) for axis in (0, -1)}
        formulas["sparse"] = tf.sparse_softmax_cross_entropy_with_logits(labels=classes, logits=x)
        formulas["dense"] = tf.softmax_cross_entropy_with_logits(labels=tf.cast(x > 0, dtype), logits=x, axis=-2)
    assert not disagreements(tmp_path, formulas, tables(dtype, [(3, 4), (1, 2), (6, 2), (2, 40)]))


def test_slices(tmp_path):
    x, start, stop = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, []), tf.placeholder(tf.int64, [])
    ends = [None, -10, -3, -1, 0, 2, 2**31 - 1, -(10**30)]
    keys = [slice(*parts) for parts in itertools.product(ends, ends, [None, 2, -1, -2])]
    keys += [slice(*parts) for parts in itertools.product([start, None], [stop, None], [1, -1, -3])]
    formulas = {str(key): x[key] for key in keys}
    formulas |= {f"slope {key}": tf.gradients(x[key] ** 2, x)[0] for key in keys[::13]}
    feeds = [[np.arange(size) + 1, *pair] for size in (0, 1, 3, 6) for pair in [(-9, -20), (4, -2), (-2, 9), (9, 0)]]
    assert not disagreements(tmp_path, formulas, feeds)


@pytest.mark.parametrize("dtype", ["float32", "int32", "bool", "uint8"])
def test_rearranging(tmp_path, dtype):
    x = tf.placeholder(dtype, [None, None])
    rows, columns = (tf.range(tf.shape(x)[axis])[::-1] for axis in (0, 1))
    mask, one = tf.cast(x, tf.int32) > 0, np.ones((), dtype)
    formulas = {
        "reshape": tf.reshape(x, tf.shape(x)[::-1]),
        "flat": tf.reshape(x, [-1]),
        "axes": tf.squeeze(tf.transpose(tf.expand_dims(x, [-1, 0]), [2, 0, 3, 1]), [-2, 1]),
        "broadcast": tf.broadcast_to(x[:, None], [tf.shape(x)[0], 2, tf.shape(x)[1]]),
        "ones": tf.ones_like(x),
        "size": tf.stack([tf.size(x), tf.rank(x)]),
        "concat": tf.concat([x, x[:, :0], x[:, 1:]], -1),
        "stack": tf.stack([x, x], -2),
        "tile": tf.tile(x, [2, 3]),
        "no tiles": tf.tile(x, [0, 1]),
        "pad": tf.pad(x, [[1, 0], [2, 1]], constant_values=one),
        "reverse": tf.reverse(x, [-1, 0]),
        "new axes": x[None, ..., None, ::-2],
        "negative indices": x[-1 - rows],
        "pairs": x[rows[:, None], -1 - columns],
        "gather": tf.gather(x, columns, axis=-1),
        "gather_nd": tf.gather_nd(x, rows[:, None]),
        "one_hot": tf.one_hot(rows, 7, dtype),
        "argwhere": tf.argwhere(mask),
        "mask": x[mask],
        "mask of columns": tf.boolean_mask(x, columns > 0, axis=-1),
        "with_rows": grouping.with_rows(x, x, rows),
        "range": tf.range(tf.shape(x)[0], -4, -2),
    }
    if dtype != "bool":
        formulas |= {"diag": tf.diag(x), "diag_part": tf.diag_part(tf.diag(x))}
        formulas |= {
            "segments": grouping.segment_sum(x, rows % 2, 3),
            "steps": tf.range(0.5, tf.cast(tf.size(x), "f4"), 0.7),
        }
    if dtype == "float32":
        formulas = every_op.with_gradients({name: tf.identity(node) for name, node in formulas.items()}, x)
    assert not disagreements(tmp_path, formulas, tables(dtype)[: len(SHAPES)])


def test_a_determinant_keeps_the_digits_of_float64(tmp_path):
    x = tf.placeholder(tf.float64, [None, 3, 3])
    matrices = [
        *np.random.default_rng(0).normal(size=(20, 3, 3)),
        np.eye(3)[::-1] * 1e50,
        np.ones((3, 3)),
        np.zeros((3, 3)),
    ]
    assert not disagreements(tmp_path, {"det": tf.matrix_determinant(x)}, [[matrices], [np.zeros((0, 3, 3))]])


@pytest.mark.parametrize(
    ("formula", "good", "bad"),
    [
        (lambda k: tf.gather([1.0, 2.0], k), [0, 1], [0, -1]),
        (lambda k: tf.gather_nd([1.0, 2.0], k[:, None]), [0, 1], [0, -1]),
        (lambda k: tf.one_hot(k, 2), [0, 1], [0, 2]),
        (lambda k: tf.sparse_softmax_cross_entropy_with_logits(labels=k, logits=np.eye(2)), [0, 1], [0, -1]),
        (lambda k: grouping.segment_sum(k, k, 2), [0, 1], [0, -1]),
        (lambda k: 7 // k, [2, -1], [2, 0]),
        (lambda k: 7 % k, [2, -1], [2, 0]),
        (lambda k: 2**k, [2, 0], [2, -1]),
        (lambda k: tf.cast(k / k, tf.int32), [2, 1], [2, 0]),
        (lambda k: tf.split(k, 2)[0], [1, 2], [1, 2, 3]),
    ],
)
def test_what_fails_in_tfmini_fails_in_onnx(tmp_path, formula, good, bad):
    y = formula(tf.placeholder(tf.int32, [None], "k"))
    assert not disagreements(tmp_path, {"y": y}, [[good]])
    with pytest.raises(tf.Error):
        tf.Session().run(y, {"k": bad})
    with pytest.raises(Exception, match=r"out of range|by zero|negative powers|no such number|do not fill"):
        inference_session(tmp_path / "model.onnx").run(None, {"k": np.int32(bad)})
