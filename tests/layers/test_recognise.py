import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.errors import GraphError
from tfmini.io.chain import as_chain
from tfmini.layers.recognise.neurons import find_layers

rng = np.random.default_rng(0)
W1, B1, W2, B2 = (rng.normal(size=shape).astype("float32") for shape in [(3, 4), 4, (4, 2), 2])
ROW = np.array([0.5, -1.0, 2.0])
HIDDEN = np.tanh(ROW @ W1 + B1)


def rows(width=3):
    return tf.placeholder(tf.float32, [None, width], name="x")


def summed(x=None):
    return (rows() if x is None else x) @ tf.var(W1) + tf.var(B1)


IN_ROWS = {
    "plain": lambda a, W, b: tf.add(tf.matmul(a, tf.var(W)), tf.var(b)),
    "bias first": lambda a, W, b: tf.var(b[None]) + a @ tf.var(W),
    "constants": lambda a, W, b: a @ W + b,
    "threshold": lambda a, W, b: a @ tf.var(W) - tf.var(-b),
    "stored turned": lambda a, W, b: tf.matmul(a, tf.var(W.T), transpose_b=True) + b,
    "transposed": lambda a, W, b: a @ tf.var(W.T).T + b,
    "masked": lambda a, W, b: a @ (tf.var(W) * np.ones_like(W)) + b,
    "identity": lambda a, W, b: tf.identity(tf.reshape(a, [-1, len(W)]) @ W) + b,
}
IN_COLUMNS = {
    "transpose": lambda a, W, b: tf.var(b[:, None]) + tf.transpose(tf.var(W)) @ a,
    "flag": lambda a, W, b: tf.matmul(tf.var(W), a, transpose_a=True) + b[:, None],
    "stored turned": lambda a, W, b: tf.var(W.T) @ a + tf.reshape(tf.var(b), [-1, 1]),
    "constants": lambda a, W, b: tf.constant(W.T) @ a + b[:, None],
}


@pytest.mark.parametrize("observations", [None, "n", 1, 3, 4, 7])
@pytest.mark.parametrize(
    ("columns", "layer"),
    [*((False, one) for one in IN_ROWS.values()), *((True, one) for one in IN_COLUMNS.values())],
    ids=[*IN_ROWS, *(f"columns, {name}" for name in IN_COLUMNS)],
)
def test_every_spelling_gives_the_same_network(columns, layer, observations):
    x = tf.placeholder(tf.float32, [3, observations] if columns else [observations, 3])
    model = as_chain(layer(tf.tanh(layer(x, W1, B1)), W2, B2))
    assert model.input is x
    assert model.sizes == [3, 4, 2]
    assert [(one.activation, one.columns) for one in model.layers] == [("tanh", columns), ("linear", columns)]
    for got, expected in zip([*model.weights, *model.biases], [W1, W2, B1, B2], strict=True):
        np.testing.assert_array_equal(got, expected)
    trace = model.trace(ROW)
    np.testing.assert_allclose(trace.activations[0], HIDDEN, rtol=1e-5)
    np.testing.assert_allclose(trace.net_inputs[1], HIDDEN @ W2 + B2, rtol=1e-5)


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "total"),
    [
        ([2], [2], lambda x, w: tf.reduce_sum(w * x)),
        ([None, 2], [2], lambda x, w: tf.reduce_sum(x * w, 1)),
        ([2, None], [2, 1], lambda x, w: tf.reduce_sum(x * w, 0, keepdims=True)),
        ([2, 1], [2, 1], lambda x, w: w.T @ x),
        ([None, 2], [2, 1], lambda x, w: x @ w),
        (None, [2, 1], lambda x, w: x @ w),
        ([None, None], [2, 1], lambda x, w: x @ w),
        ([2], [2], lambda x, w: tf.reshape(x, [1, 2]) @ tf.reshape(w, [2, 1])),
    ],
)
def test_the_worked_neuron_feeding_a_second(x_shape, w_shape, total):
    x, w = tf.placeholder(tf.float32, x_shape), tf.var(np.reshape([-40, 5], w_shape), tf.float32)
    model = as_chain(tf.sigmoid(tf.var(10.0) * tf.sigmoid(total(x, w) + tf.var(5.0))))
    assert model.sizes == [2, 1, 1]
    assert [w.tolist() for w in model.weights] == [[[-40], [5]], [[10]]]
    assert model.biases[0].tolist() == [5] and model.biases[1] is None
    assert model.trace([0.5, 1]).activations[0] == pytest.approx([4.5398e-5], rel=1e-4)


def test_weights_may_be_placeholders():
    x, W, b = (tf.placeholder(tf.float32, shape) for shape in ([3, 1], [4, 3], [4, 1]))
    out = tf.tanh(W @ x + b)
    assert as_chain(out).sizes == [3, 4]
    assert as_chain(out).weights == [None]
    fed = as_chain(out, feed_dict={W: W1.T, b: B1[:, None]})
    np.testing.assert_allclose(fed.trace(ROW).activations[0], HIDDEN, rtol=1e-5)


def test_inputs_may_be_constants():
    X = tf.constant(np.ones((5, 3), "float32"))
    assert find_layers(summed(X))[0].source is X
    assert find_layers(tf.constant(W1.T, name="W") @ tf.constant([[1.0], [2], [3]]))[0].units == 4


@tf.op(notation=r"\mathrm{swish}(#1)")
def swish(z):
    return z / (1 + np.exp(-z))


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda z: 1 / (1 + tf.exp(-z)), "sigmoid"),
        (lambda z: tf.exp(z) / (tf.exp(z) + 1), "sigmoid"),
        (lambda z: (tf.exp(2 * z) - 1) / (tf.exp(2 * z) + 1), "tanh"),
        (lambda z: 2 * tf.sigmoid(2 * z) - 1, "tanh"),
        (lambda z: tf.maximum(0.0, z), "relu"),
        (lambda z: tf.where(z > 0, z, tf.zeros_like(z)), "relu"),
        (lambda z: tf.log(1 + tf.exp(z)), "softplus"),
        (lambda z: tf.cast(z >= 0, tf.float32), "step"),
        (lambda z: tf.exp(z) / tf.reduce_sum(tf.exp(z), 1, keepdims=True), "softmax"),
        (lambda z: tf.minimum(tf.relu(z), 6.0), "f"),
        (lambda z: tf.sigmoid(z / 2), "f"),
        (lambda z: z * tf.sigmoid(z), "silu"),
        (tf.leaky_relu, "leaky_relu"),
        (tf.softmax, "softmax"),
        (swish, "swish"),
    ],
)
def test_activations_are_named_however_they_are_spelled(function, name):
    a = function(z := summed())
    first, _ = find_layers(a @ tf.var(W2))
    assert (first.activation, first.net_input, first.output) == (name, z, a)


@pytest.mark.parametrize("keep_shape", [[], None])
def test_dropout_and_scaling_are_steps_between_layers(keep_shape):
    x, keep = rows(), tf.placeholder(tf.float32, keep_shape)
    hidden = tf.tanh(summed((x - [1.0, 2, 3]) / 4))
    dropped = hidden * tf.cast(tf.random_uniform(tf.shape(hidden)) < keep, tf.float32) / keep
    out = (dropped @ tf.var(W2)) * 10
    first, second = find_layers(out)
    assert first.source is x and first.output is hidden
    assert [step.kind for step in first.before] == ["scaling"]
    assert [(step.kind, step.input, step.output) for step in second.before] == [("dropout", hidden, dropped)]
    assert [step.kind for step in second.after] == ["scaling"]

    session = tf.Session()
    trace = as_chain(out, session, {keep: 1.0}).trace(ROW * 4 + [1, 2, 3])
    np.testing.assert_allclose(trace.activations[1], HIDDEN @ W2, rtol=1e-5)
    assert all(variable.is_variable for variable in session.snapshot())


def test_dropout_at_a_fed_rate_of_no_shape():
    hidden = tf.dropout(tf.tanh(summed(tf.dropout(rows(), 0.2))), tf.placeholder(tf.float32))
    assert [[step.kind for step in layer.before] for layer in find_layers(hidden @ W2)] == [["dropout"]] * 2


def test_images_are_flattened_and_made_features_are_the_input():
    images = tf.placeholder(tf.float32, [None, 3, 1])
    model = as_chain(tf.tanh(summed(tf.reshape(images, [-1, 3]))))
    assert model.input is images
    np.testing.assert_allclose(model.trace(ROW).activations[0], HIDDEN, rtol=1e-5)
    x = rows(1)
    features = tf.concat([x, x * x, x**3], 1)
    assert find_layers(summed(features))[0].source is features


def residual():
    h = tf.tanh(summed())
    return tf.add(h, h @ tf.var(np.eye(4, dtype="float32")), name="culprit")


def skip_from_input():
    x = tf.placeholder(tf.float32, [1, 3])
    return tf.add(x @ tf.var(np.eye(3, dtype="float32")), x, name="culprit")


@pytest.mark.parametrize(
    "build",
    [
        residual,
        skip_from_input,
        lambda: tf.concat([summed(), summed()], 1, name="culprit"),
        lambda: tf.reduce_mean(tf.square(summed()), name="culprit"),
        lambda: tf.square(tf.subtract(summed(), rows(4), name="culprit")),
        lambda: tf.argmax(tf.softmax(summed()), 1, name="culprit"),
        lambda: tf.softmax(summed(), axis=0, name="culprit"),
        lambda: tf.relu(tf.multiply(summed(), tf.var(B1), name="culprit")),
        lambda: tf.add(tf.var(W1).T @ tf.placeholder(tf.float32, [3, None]), tf.var(B1), name="culprit"),
        lambda: tf.matmul(x := rows(), x, transpose_a=True, name="culprit"),
        lambda: tf.matmul(tf.reshape(summed(), [-1, 2]), W1[:2], name="culprit"),
        lambda: tf.sin(rows(), name="culprit"),
        lambda: tf.group(summed(), name="culprit"),
    ],
)
def test_the_error_names_the_node_in_the_way(build):
    with pytest.raises(GraphError, match=r"^<\w+ 'culprit'"):
        find_layers(build())


def test_a_very_deep_network():
    a, W = rows(2), tf.var(np.eye(2, dtype="float32"))
    for _ in range(1500):
        a = tf.relu(a @ W)
    assert len(find_layers(a)) == 1500


def test_declared_layers_are_read_from_their_records_and_never_guessed(monkeypatch):
    monkeypatch.setattr("tfmini.layers.chain.find_layers", None)
    hidden = L.Activation("tanh")(L.Dropout(0.5)(L.Dense(4, None, True, W1, B1)(x := rows())))
    chain = as_chain(L.Dense(2, lambda z: z * tf.sigmoid(z), False, W2)(tf.dropout(hidden, 0.5)))
    assert chain.input is x
    assert [(one.activation, one.bias is None) for one in chain.layers] == [("tanh", False), ("silu", True)]
    assert [[step.kind for step in one.before] for one in chain.layers] == [[], ["dropout"]]
    np.testing.assert_allclose(chain.trace(ROW).activations[0], HIDDEN, rtol=1e-5)


def test_a_layer_that_a_chain_cannot_show_is_named():
    with pytest.raises(GraphError, match="the batch normalization layer 'norm' is in the way"):
        as_chain(tf.dense(L.BatchNormalization(name="norm")(tf.dense(rows(), 2)), 1))


def test_one_observation_is_matched_by_name_as_predict_does():
    net = tf.Network([2, 1])
    net.feature_names = ["a", "b"]
    row = pd.DataFrame({"b": [2.0], "a": [1.0]})
    for given in (row, row.iloc[0], next(row.itertuples(index=False)), {"b": 2, "a": 1}):
        assert as_chain(net).trace(given).inputs.tolist() == [1, 2]
    with pytest.raises(tf.errors.DataError, match="'b'"):
        as_chain(net).trace(pd.Series({"c": 2, "a": 1}))
