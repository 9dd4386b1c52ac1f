import itertools
import json
import math

import numpy as np
import onnx
import pandas as pd
import pytest

import tfmini as tf
from tests.io import every_op
from tests.io.runtime import inference_session
from tfmini import layers as L
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph import OPS, topological_order
from tfmini.layers.model import Model
from tfmini.train.data.encodings import InputEncoding, OutputEncoding
from tfmini.train.predictor import Predictor


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(path, **feeds):
    onnx.checker.check_model(path, full_check=True)
    return inference_session(path).run(None, feeds)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_op_and_its_gradient_agree_with_onnxruntime(path, dtype):
    x, classes = tf.placeholder(dtype, [None, 3], "x"), tf.placeholder(tf.int64, [None], "classes")
    found = every_op.with_gradients(every_op.portable(x, classes), x)
    for name in [name for name in found if name.startswith(("slope of reduce_prod", "slope of det"))]:
        del found[name]
    tf.to_onnx(list(found.values()), path)
    feeds = {"x": every_op.X.astype(dtype), "classes": every_op.CLASSES}
    expected = tf.Session().run(found, feeds)
    for (name, wanted), got in zip(expected.items(), run(path, **feeds), strict=True):
        tolerance = 2e-5 if wanted.dtype == "float32" else 1e-11
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=name, strict=True)


def test_each_op_is_compared_or_is_known_to_have_no_form():
    x, classes = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.int64, [None])
    compared = {
        node.op for node in topological_order(every_op.with_gradients(every_op.portable(x, classes), x).values())
    }
    engine = [op for op in OPS.values() if op.forward.__module__.startswith("tfmini.ops") and op not in compared]
    left = {op.name for op in engine if op.pure and not (op.random or op.hidden or op.writes)}
    elsewhere = {"root", "non_negative", "check_length", "var", "group", "scan", "every_step", "final_state"}
    lacking = {"matrix_inverse", "matrix_solve", "cholesky", "lower_half", "eigenvalues", "eigenvectors"}
    assert left <= elsewhere | lacking | {"join", "bincount", "first_positions", "distinct_numbers"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "softplus", "selu", lambda z: z * tf.sigmoid(z)])
def test_a_network_keeps_its_scaler_and_names_there_and_back(path, dtype, activation):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal([1e4, 0, -3], [50, 1e-3, 1], (30, 3)).astype(dtype), columns=["a", "b $", "c"])
    net = tf.Network([3, 5, 4, 3], activation, "softmax", scale="standard", seed=0, dtype=dtype)
    net.fit(X, ["x", "y", "z"] * 10, epochs=1, verbose=False)
    net.to_onnx(path)
    tolerance = 1e-5 if dtype == "float32" else 1e-12
    for rows in (1, 30):
        np.testing.assert_allclose(run(path, Inputs=X.to_numpy()[:rows])[0], net.predict(X[:rows]), tolerance)
    back = tf.Network.from_model(path)
    assert (back.sizes, back.dtype, back.feature_names) == (net.sizes, dtype, ["a", "b $", "c"])
    np.testing.assert_allclose(back.predict(X), net.predict(X), tolerance)
    np.testing.assert_array_equal(back.classify(X), net.classify(X))
    np.testing.assert_array_equal(back.weights[0], net.weights[0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_layers_and_the_scaler_of_targets_come_back(path, dtype):
    X = np.random.default_rng(0).normal(size=(30, 3)).astype(dtype)
    shared = L.Dense(3, "selu", use_bias=False, name="twice")
    stack = [L.Input([3], dtype=dtype), shared, L.Dropout(0.1), shared, L.Dense(2, name="price")]
    net = tf.Network.from_layers(stack, scale="unit", seed=0)
    net.fit(X, X[:, :2] * 1e4 + 2e5, epochs=1, verbose=False)
    net.to_onnx(path)
    back = tf.Network.from_model(path)
    np.testing.assert_allclose(run(path, Inputs=X)[0], net.predict(X), 1e-6)
    np.testing.assert_array_equal(back.predict(X), net.predict(X))
    np.testing.assert_array_equal(back.target_scaler.offset, net.target_scaler.offset)
    assert ([one.name for one in back.layers], back.activations) == (["twice", "dropout", "price"], net.activations)
    assert (back.parameter_count, back.scale) == (17, "unit")


def test_extreme_logits_stay_right(path):
    z = tf.placeholder(tf.float32, [None], "z")
    sigmoid = 1 / (1 + tf.exp(-z))
    tanh = (tf.exp(2 * z) - 1) / (tf.exp(2 * z) + 1)
    tf.to_onnx([tf.log(sigmoid), tf.log(1 - sigmoid), tanh, tf.log(1 + tf.exp(z)), tf.log(tf.softmax(z))], path)
    got = run(path, z=np.array([-200, 500], "float32"))
    np.testing.assert_allclose(got, [[-200, 0], [0, -500], [-1, 1], [0, 500], [-700, 0]], atol=1e-6)


def test_variables_have_the_sessions_values_and_dropout_can_be_switched_off(path):
    x, training = tf.placeholder(tf.float32, ["n", 2], "x"), tf.placeholder(tf.bool, [], "training")
    W = tf.var([[1.0], [1.0]], name="W")
    out = tf.identity(tf.dropout(x, 0.5, training) @ W, name="out")
    session = tf.Session()
    session.run(W.assign([[2.0], [-3.0]]))
    with pytest.raises(ArgumentError, match="session"):
        tf.to_onnx(out, path)
    for feeds in ({}, {training: True}):
        with pytest.raises(UnsupportedError, match=r"random_uniform.*feed_dict"):
            tf.to_onnx(out, path, session, feeds)
    tf.to_onnx(out, path, session, {training: False})
    assert run(path, x=np.array([[1, 1], [4, 1]], "float32"))[0].tolist() == [[-1], [5]]
    assert [one.name for one in onnx.load(path).graph.output] == ["out"]
    assert tf.Network.from_model(path).predict([4, 1]) == 5


def test_a_placeholder_may_be_an_output_too(path):
    x = tf.placeholder(tf.float32, [None], "x")
    tf.to_onnx([x, -x], path)
    assert [one.tolist() for one in run(path, x=np.ones(1, "float32"))] == [[1], [-1]]


def declared(forward, **declaration):
    def own(*inputs):
        return forward(*inputs)

    return tf.op(**declaration)(own)


def masked(x):
    y = x.copy()
    y[y < 0] = 0
    y += 1
    return y


def rows(x):
    return (x[0],)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("forward", "declaration"),
    [
        (lambda z: np.exp(-z * z), {}),
        (lambda z: 0.5 * z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))), {}),
        (lambda z: np.where(z > 0, z, np.expm1(z)) * (z < 2) + np.clip(z, -1, None) % 2, {}),
        (lambda z: np.logaddexp(0, z) + np.ones_like(z) / z.shape[0], {}),
        (masked, {}),
        (lambda z: ((z > 0) * (z < 1)) * z.clip(max=0.5) + np.round(z, 1), {"family": "random"}),
        (lambda z: (z - z.mean(-1, keepdims=True)) / (z.std(axis=-1, keepdims=True) + 1), {"shape": lambda x: x}),
        (lambda z: (z > 0).sum(1) + z @ np.arange(3) + z[:, ::-1][:, 0], {"shape": rows}),
        (lambda z: np.concatenate([z] * 2).reshape(z.shape[0], -1).T, {"shape": lambda x: (6, x[0])}),
        (lambda z: z > 1, {"returns": np.dtype(bool)}),
        (np.vectorize(math.erf), {"onnx": "Erf"}),
        (lambda z: np.array(z) ** 2 + 1, {"onnx": lambda g, z: g.Mul(z, z) + 1}),
    ],
)
def test_a_users_op_is_exported(path, forward, declaration, dtype):
    y = declared(forward, **declaration)(tf.placeholder(dtype, [None, 3], "x"))
    tf.to_onnx(y, path)
    for x in (every_op.X.astype(dtype), every_op.X[:1].astype(dtype) * 9):
        tolerance = 1e-5 if dtype == "float32" else 1e-12
        np.testing.assert_allclose(run(path, x=x)[0], forward(x), tolerance, tolerance)


def test_a_users_op_may_have_attributes_and_several_inputs(path):
    @tf.op()
    def blend(a, b, power, *, share=0.5):
        return share * a + (1 - share) * b ** int(power)

    tf.to_onnx(blend(tf.placeholder(tf.float32, [None], "a"), tf.var(2.0), 3.0, share=0.25), path, tf.Session())
    assert run(path, a=np.float32([4, 8]))[0].tolist() == [7, 8]


calls, draws = itertools.count(), np.random.default_rng(0)


def after_a_write(x):
    with tf.control_dependencies([tf.assign_add(tf.var(0.0), 1.0)]):
        return x + 1


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (declared(lambda x: x if x.max() > 0 else -x), "own, cannot be followed: it needs the numbers"),
        (declared(np.sort), "own, cannot be followed: it uses NumPy's sort"),
        (declared(lambda x: x.nonzero()), "own, cannot be followed: .*nonzero"),
        (declared(lambda x: x + np.random.default_rng().normal()), "own, gives other numbers"),
        (declared(lambda x: x * (draws.random(x.shape) > 0.01)), "own, gives other numbers"),
        (lambda x: tf.cast(x, "uint64") // 2, "floordiv.*uint64"),
        (declared(lambda x: x * next(calls)), "own, gives other numbers"),
        (declared(lambda x: x if isinstance(x, np.ndarray) else -x), "own, gives other numbers"),
        (declared(lambda x: np.minimum(np.abs(x), 50), onnx="Abs"), "own, gives other numbers"),
        (declared(np.abs, onnx="Absolute"), "own.*Absolute"),
        (declared(np.abs, onnx=lambda g, x: 1), "form of its op, own, fails"),
        (lambda x: tf.gradients(tf.reduce_prod(x), x)[0], "carry"),
        (tf.cholesky, "cholesky"),
        (tf.matrix_inverse, "matrix_inverse"),
        (lambda x: x + tf.random_normal([2]), "random_normal"),
        (after_a_write, "assign_add"),
        (lambda x: x[[0, 1], None, [1, 0]], "several axes"),
        (lambda x: tf.placeholder(tf.float32, name="open") + x, "'open'"),
    ],
)
def test_what_has_no_form_is_refused_by_name(path, build, words):
    with pytest.raises(UnsupportedError, match=words):
        tf.to_onnx(build(tf.placeholder(tf.float32, [2, 2])), path, tf.Session())
    assert not path.exists()


@pytest.mark.parametrize(("offset", "dtype"), [(1000, np.float32), (1.7e9, np.float64)])
def test_the_input_is_wide_enough_for_the_scaler(path, offset, dtype):
    X = offset + np.random.default_rng(0).normal(0, 100, (20, 2))
    net = tf.Network([2, 3, 1], scale="standard", seed=0)
    net.fit(X, X[:, 0] > offset, epochs=1, verbose=False)
    net.to_onnx(path)
    np.testing.assert_allclose(run(path, Inputs=X.astype(dtype))[0], net.predict(X), atol=1e-5)


def test_pixels_in_another_order_are_read_back_in_that_order(path):
    images = tf.placeholder(tf.float32, [None, 2, 3])
    flat = tf.reshape(tf.transpose(images, [0, 2, 1], name="turned"), [-1, 6])
    tf.to_onnx(flat @ (W := np.arange(12, dtype="float32").reshape(6, 2)), path)
    X = np.arange(24.0).reshape(4, 2, 3)
    np.testing.assert_array_equal(tf.Network.from_model(path).predict(X), X.transpose(0, 2, 1).reshape(4, 6) @ W)


@pytest.mark.parametrize(("offset", "dtype"), [(2e5, np.float32), (1e12, np.float64)])
def test_a_network_with_two_inputs_a_skip_and_two_heads(path, offset, dtype):
    rng = np.random.default_rng(0)
    a, b = L.Input([2], name="a"), L.Input([1], name="b")
    h = L.BatchNormalization()(L.Dense(2, use_bias=False)(L.Concatenate()([b, a])))
    h = L.Dropout(0.5)(h) + a
    model = Model([a, b], [L.Dense(1, name="price")(h), L.Dense(1, "sigmoid", False, name="sold")(h)])
    W, gamma, beta, mean, variance, V, c, U = values = [rng.uniform(0.5, 1, one.shape) for one in model.parameters]
    model.set_values(values)
    A, B = rng.normal(50, 9, (5, 2)).astype("f"), rng.normal(size=(5, 1)).astype("f")
    scaler, targets = tf.Scaler().fit(A), tf.Scaler().fit([[offset - 1e3], [offset + 1e3]])
    ends = [InputEncoding(scaler, ["p", "q"]), InputEncoding()], [OutputEncoding(scaler=targets), OutputEncoding()]
    tf.to_onnx(Predictor(model, *ends), path)

    scaled = (A - A.mean(0)) / A.std(0)
    hidden = gamma * (np.hstack([B, scaled]) @ W - mean) / np.sqrt(variance + 1e-3) + beta + scaled
    price, sold = inference_session(path).run(["price", "sold"], {"a": A, "b": B})
    np.testing.assert_allclose(price - offset, (hidden @ V + c) * 1e3, atol=0.05)
    np.testing.assert_allclose(sold, 1 / (1 + np.exp(-hidden @ U)), atol=1e-5)
    assert price.dtype == dtype
    assert json.loads(onnx.load(path).metadata_props[0].value)["inputs"]["a"]["feature_names"] == ["p", "q"]
