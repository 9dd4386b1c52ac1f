import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import tfmini as tf
from tests.io import every_op
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph import OPS
from tfmini.io import nodes  # noqa: F401 (this declares the ops that load only on demand)
from tfmini.io.onnx_export.export import FORMS


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(path, **feeds):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, feeds)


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
        narrow = dtype == "float32" or name.endswith(("erf", "asin", "acos", "atan", "determinant", "one_hot"))
        tolerance = 2e-5 if narrow else 1e-11
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=name, strict=True)


def test_only_the_documented_ops_have_no_form():
    engine = {key: op for key, op in OPS.items() if op.forward.__module__.startswith(("tfmini.ops", "tfmini.train"))}
    pure = {key for key, op in engine.items() if op.family not in ("random", "plumbing", "state")}
    lacking = {"matrix_inverse", "matrix_solve", "cholesky", "cofactors", "lower_half", "carry"}
    lacking |= {"eigenvalues", "eigenvectors", "join", "bincount", "first_positions", "distinct_numbers"}
    assert pure - FORMS.keys() == lacking | {"constant", "placeholder", "var"}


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


@tf.op()
def cube(x):
    return x**3


def after_a_write(x):
    with tf.control_dependencies([tf.assign_add(tf.var(0.0), 1.0)]):
        return x + 1


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (cube, "cube"),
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


def test_pixels_in_another_order_are_not_read_back_as_a_plain_network(path):
    images = tf.placeholder(tf.float32, [None, 2, 3])
    flat = tf.reshape(tf.transpose(images, [0, 2, 1], name="turned"), [-1, 6])
    tf.to_onnx(flat @ np.ones((6, 2), np.float32), path)
    with pytest.raises(UnsupportedError, match="turned"):
        tf.Network.from_model(path)
