import json
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn import linear_model, preprocessing
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

import tfmini as tf
from tests.io.runtime import inference_session
from tfmini.errors import ArgumentError, FileError, UnsupportedError
from tfmini.io.chain import as_chain

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
rng = np.random.default_rng(0)
X = rng.normal([5, 0, -2], [3, 1, 2], (24, 3))
X32 = X.astype("float32")
FRAME = pd.DataFrame(X, columns=["length", "width", "depth"])
TWO, THREE = np.array(["no", "yes"] * 12), np.array(["b", "c", "a"] * 8)


def mlp(kind=MLPClassifier, **settings):
    return kind(hidden_layer_sizes=(4, 5), max_iter=3, random_state=0, **settings)


@pytest.mark.parametrize("y", [TWO, THREE, np.arange(24) % 3 * 10], ids=["two", "three", "numbers"])
@pytest.mark.parametrize(
    "model",
    [
        *(mlp(activation=name) for name in ("identity", "logistic", "tanh", "relu")),
        linear_model.LogisticRegression(),
        linear_model.LogisticRegression(fit_intercept=False),
        make_pipeline(preprocessing.StandardScaler(), mlp()),
        make_pipeline(preprocessing.StandardScaler(with_mean=False), "passthrough", linear_model.LogisticRegression()),
        make_pipeline(preprocessing.MinMaxScaler((-1, 2)), make_pipeline(preprocessing.RobustScaler(), mlp())),
        make_pipeline(preprocessing.MaxAbsScaler(), mlp()),
    ],
)
def test_sklearn_classifiers(model, y):
    net = tf.Network.from_model(model.fit(FRAME, y))
    np.testing.assert_allclose(net.predict(X), model.predict_proba(FRAME)[:, -net.sizes[-1] :], 1e-10)
    np.testing.assert_array_equal(net.classify(FRAME.iloc[:, ::-1]), model.predict(FRAME))
    assert net.feature_names == list(FRAME.columns)


@pytest.mark.parametrize("y", [X[:, 0], X[:, :2]], ids=["one", "two"])
@pytest.mark.parametrize("model", [mlp(MLPRegressor), linear_model.LinearRegression(), linear_model.Ridge()])
def test_sklearn_regressors(model, y):
    predicted = tf.Network.from_model(model.fit(X, y)).predict(X)
    np.testing.assert_allclose(predicted, model.predict(X).reshape(24, -1), 1e-10, 1e-12)


def test_sklearn_with_several_labels_a_row():
    model = mlp().fit(X, rng.integers(0, 2, (24, 3)))
    np.testing.assert_array_equal(tf.Network.from_model(model).classify(X), model.predict(X))


def test_sklearn_biases_are_there_if_they_count():
    model = linear_model.LinearRegression(fit_intercept=False).fit(X, X[:, 0])
    assert tf.Network.from_model(model).parameter_count == 3
    model.intercept_ = 3.0
    np.testing.assert_allclose(tf.Network.from_model(model).predict(X)[:, 0], X[:, 0] + 3)


def test_a_model_is_drawn_directly_with_its_values_and_names():
    model = make_pipeline(preprocessing.StandardScaler(), mlp()).fit(FRAME, TWO)
    found = as_chain(model)
    assert (found.sizes, found.class_names) == ([3, 4, 5, 1], ["yes"])
    assert found.trace(FRAME.iloc[2, ::-1]).activations[-1] == pytest.approx(model.predict_proba(FRAME)[2, 1:])
    assert "depth" in tf.draw.neurons(model).svg


class Doubling(preprocessing.StandardScaler):
    def transform(self, X):
        return 2 * X


@pytest.mark.parametrize("step", [PCA(2), Doubling(), preprocessing.MinMaxScaler(clip=True)])
def test_sklearn_steps_are_refused_by_name(step):
    with pytest.raises(UnsupportedError, match=type(step).__name__):
        tf.Network.from_model(make_pipeline(step, mlp()).fit(X, TWO))


def test_what_is_no_model():
    with pytest.raises(ArgumentError, match="fit"):
        tf.Network.from_model(mlp())
    with pytest.raises(ArgumentError, match="dict"):
        as_chain({})


def onnx_model(text, **constants):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 18, "ai.onnx.ml": 3]> net ' + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(v), name) for name, v in constants.items())
    return model


def assert_agrees_with_onnxruntime(path, rows=X32):
    session = inference_session(path)
    (expected,) = session.run(None, {session.get_inputs()[0].name: rows})
    np.testing.assert_allclose(tf.Network.from_model(path).predict(rows.reshape(len(rows), -1)), expected, 1e-4, 1e-5)


@pytest.mark.parametrize(
    "body",
    [
        "z = Gemm<alpha=2.0, beta=-0.5, transB=1>(x, W, b) y = LeakyRelu(z)",
        "t = Transpose(x) z = Gemm<transA=1>(t, W) y = Softmax(z)",
        "z = Gemm<transB=1>(W, x) a = Tanh(z) y = Transpose(a)",
        "c = Sub(b, x) d = Mul(c, b) e = Div(d, b) f = Add(e, b) z = MatMul(f, W) y = Add(b, z)",
        "p = Cast<to=7>(b) q = Mul(p, p) r = Add(q, q) k = Div(p, r) c = Cast<to=1>(k) y = Gemm(x, W, c)",
        "p = MatMul(x, W) a = Elu<alpha=0.5>(p) s = Mul(a, b) d = Dropout(s) q = MatMul(d, W) y = Mul(q, b)",
        "z = MatMul(x, W) v = Abs(b) y = BatchNormalization(z, b, b, b, v)",
        "z = MatMul(x, W) y = Add(z, x)",
        "a = Tanh(x) y = MatMul(a, W)",
        "k = Cast<to=7>(x) a = Cast<to=1>(k) y = MatMul(a, W)",
    ],
)
def test_onnx_flags_and_layouts(tmp_path, body):
    model = onnx_model(f"(float[n, 3] x) => (float[n, 3] y) {{ {body} }}", W=rng.normal(size=(3, 3)), b=[1, -2, 3])
    onnx.save(model, path := tmp_path / "model.onnx")
    assert_agrees_with_onnxruntime(path)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("z = MatMul(x, W) y = Hardmax(z)", "'y' .Hardmax.*can still show"),
        ("z = MatMul(x, W) y = Softmax<axis=0>(z)", "across the observations"),
        ('z = MatMul(x, W) y = ai.onnx.ml.Normalizer<norm="L1">(z)', "probe inputs"),
        ("y = Gemm<transA=1>(x, W)", r"fails on inputs|'y' \(Gemm"),
    ],
)
def test_onnx_nodes_are_refused_by_name(body, words):
    with pytest.raises(UnsupportedError, match=words):
        tf.Network.from_model(onnx_model(f"(float[n, 3] x) => (float[n, 3] y) {{ {body} }}", W=np.eye(3), b=[1, 2, 3]))


@pytest.mark.parametrize("second", ["y = Gemm(a, W, c)", "p = MatMul(a, W) y = Add(p, c)"])
def test_onnx_layers_with_the_same_weights_stay_tied(tmp_path, second):
    first = second.replace("y", "z").replace("p", "q").replace("(a", "(x").replace("c)", "b)")
    body = f"(float[n, 3] x) => (float[n, 3] y) {{ {first} a = Tanh(z) {second} }}"
    onnx.save(onnx_model(body, W=rng.normal(size=(3, 3)), b=[1, -2, 3], c=[0, 1, 2]), path := tmp_path / "tied.onnx")
    assert_agrees_with_onnxruntime(path)
    tf.Network.from_model(path).to_onnx(path)
    assert tf.Network.from_model(path).parameter_count == 15
    assert str(tf.summary(path)).split()[-1] == "15"


def test_an_activation_from_onnx_is_its_formula_alone():
    body = "(float[n, 3] x) => (float[n, 3] y) { z = Gemm(x, W, b) a = Tanh(z) y = Mul(a, b) }"
    (activation,) = tf.Network.from_model(onnx_model(body, W=np.eye(3), b=[1, 2, 3])).activations
    assert repr(activation) == "<function of tanh, multiply>"


def own_network():
    L, image, words = tf.layers, tf.layers.Input([6, 6, 1], name="image"), tf.layers.Input([None], dtype=tf.int32)
    seen = L.Flatten()(L.BatchNormalization(name="norm")(L.Conv2D(2, 3)(image)))
    both = L.Concatenate()([seen, L.LSTM(3)(L.Embedding(9, 2, mask_zero=True)(words))])
    net = tf.Network.from_nodes([image, words], [L.Dense(2, "softmax")(both), L.Dense(1)(both)], seed=0)
    inputs = [rng.normal(size=(24, 6, 6, 1)), rng.integers(0, 9, (24, 5))]
    return net, inputs


def test_our_own_exports_come_back_as_their_layers(tmp_path):
    net, inputs = own_network()
    net.fit(inputs, [TWO, X[:, 0]], epochs=1, verbose=False)
    net.to_onnx(path := tmp_path / "model.onnx")
    back = tf.Network.from_model(path)
    assert str(tf.summary(path)) == str(tf.summary(net))
    for got, wanted in zip(back.classify(inputs), net.classify(inputs), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_an_export_that_was_edited_is_read_as_it_is_now(tmp_path):
    tf.Network([3, 4, 2], "relu", seed=0).to_onnx(path := tmp_path / "model.onnx")
    model = onnx.load(path)
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Tanh"
    onnx.save(model, path)
    assert_agrees_with_onnxruntime(path)


def test_an_operator_that_nobody_knows_is_drawn():
    model = onnx_model(
        "(float[n, 3] x) => (float[n, 3] y) { z = Gemm(x, W, b) y = ai.onnx.ml.Magic(z, b) }", W=np.eye(3), b=[1, 2, 3]
    )
    assert "Magic" in tf.draw.layers(model).svg
    assert tf.summary(model).parameters == 12


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("model", [linear_model.Perceptron(), linear_model.RidgeClassifier()])
def test_sklearn_classifiers_that_give_scores(model, y):
    net = tf.Network.from_model(model.fit(X, y))
    np.testing.assert_allclose(net.predict(X), model.decision_function(X).reshape(24, -1), 1e-10)
    np.testing.assert_array_equal(net.classify(X), model.predict(X))


def test_onnx_inputs_are_columns_only_if_they_cannot_be_rows():
    W = rng.normal(size=(3, 3))
    in_columns = onnx_model("(float[3, n] x) => (float[3, n] y) { y = MatMul(W, x) }", W=W)
    np.testing.assert_allclose(tf.Network.from_model(in_columns).predict(X), X @ W.T, 1e-4, 1e-5)
    with pytest.raises(UnsupportedError, match=r"'y' \(Gemm"):
        tf.Network.from_model(onnx_model("(float[3, 3] x) => (float[3, 3] y) { y = Gemm<transA=1>(x, W) }", W=W))


def test_an_export_without_its_outline_keeps_its_scalers(tmp_path):
    net = tf.Network([3, 2, 1], "tanh", "linear", scale="unit", seed=0)
    net.fit(X, 1000 + 50 * X[:, 0], 1, verbose=False)
    net.to_onnx(path := tmp_path / "net.onnx")
    model = onnx.load(path)
    del model.metadata_props[1:]
    back = tf.Network.from_model(model)
    np.testing.assert_allclose(back.predict(X), net.predict(X), 1e-6)
    np.testing.assert_allclose(back.output_encodings[0].scaler.spread, net.output_encodings[0].scaler.spread)
    assert (back.scaler.kind, back.sizes) == ("unit", [3, 2, 1])


@pytest.mark.parametrize("name", ["relu", "selu", "atan"])
def test_onnx_files_of_release_0_2_come_back(name):
    folder = Path(__file__).with_name("onnx_from_0_2")
    expected, net = json.loads((folder / "expected.json").read_text()), tf.Network.from_model(folder / f"{name}.onnx")
    np.testing.assert_allclose(net.predict(pd.DataFrame(expected["X"]).iloc[:, ::-1]), expected[name], atol=1e-6)
    assert (net.sizes, net.classes.tolist()) == ([2, 3, 3], ["a", "b", "c"])
    assert net.dtype == ("float32" if name == "relu" else "float64")


def test_a_damaged_onnx_file_is_named(tmp_path):
    tf.Network([3, 4]).to_onnx(path := tmp_path / "model.onnx")
    for content in (path.read_bytes()[:60], b"", b"text"):
        path.write_bytes(content)
        with pytest.raises(FileError, match=r"model\.onnx"):
            as_chain(path)


@pytest.mark.peers
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("classifier", [mlp(), linear_model.LogisticRegression()])
def test_onnx_from_sklearn(classifier, y, zipmap):
    import skl2onnx

    model = make_pipeline(preprocessing.StandardScaler(), classifier).fit(X32, y)
    net = tf.Network.from_model(skl2onnx.to_onnx(model, X32[:1], options={"zipmap": zipmap}))
    np.testing.assert_allclose(net.predict(X), model.predict_proba(X32)[:, -net.sizes[-1] :], 1e-4)
    np.testing.assert_array_equal(net.classify(X), model.predict(X32))


@pytest.mark.peers
def test_onnx_from_sklearn_with_several_labels_a_row():
    import skl2onnx

    model = mlp().fit(X32, rng.integers(0, 2, (24, 3)))
    np.testing.assert_array_equal(tf.Network.from_model(skl2onnx.to_onnx(model, X32)).classify(X), model.predict(X32))


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore")
def test_torch(tmp_path):
    import torch
    from torch import nn

    torch.manual_seed(0)
    functions = [
        *(
            nn.ReLU(True),
            nn.Tanh(),
            nn.Sigmoid(),
            nn.LeakyReLU(0.3),
            nn.ELU(0.5),
            nn.SELU(),
            nn.GELU(),
            nn.GELU("tanh"),
        ),
        *(nn.SiLU(), nn.Mish(), nn.Softplus(), nn.Softplus(2, 1), nn.ReLU6(), nn.Hardtanh(-2, 1), nn.Hardswish()),
        *(nn.Hardsigmoid(), nn.Softsign(), nn.LogSigmoid(), nn.LogSoftmax(1), nn.Sequential(nn.Tanh(), nn.Sigmoid())),
    ]
    for function in functions:
        hidden = nn.Sequential(nn.Flatten(), nn.Linear(3, 3), function, nn.Dropout())
        model = nn.Sequential(hidden, nn.Linear(3, 3, bias=False), function, nn.Linear(3, 2), nn.Softmax(1))
        net = tf.Network.from_model(model)
        assert model.training and hidden[3].training
        np.testing.assert_array_equal(net.weights[0], hidden[1].weight.detach().T)
        np.testing.assert_allclose(
            net.predict(X), model.eval()(torch.tensor(X32)).detach(), 1e-4, err_msg=str(function)
        )
        net.save(tmp_path / "net.npz")
        np.testing.assert_array_equal(tf.load(tmp_path / "net.npz").predict(X), net.predict(X))
        free = {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": [0]}}
        torch.onnx.export(model, (torch.tensor(X32[:, :, None]),), tmp_path / "net.onnx", **free)
        assert_agrees_with_onnxruntime(tmp_path / "net.onnx", X32[:, :, None])

    class Net(nn.Module):
        def __init__(self, middle):
            super().__init__()
            self.first, self.second, self.middle = nn.Linear(3, 3), nn.Linear(3, 2), middle

        def forward(self, x):
            x = x.view(x.size(0), -1)
            return torch.log_softmax(self.second(self.middle(self.first(x), x)), dim=1)

    model = Net(lambda z, x: nn.functional.leaky_relu(z, 0.1).tanh()).double()
    np.testing.assert_allclose(tf.Network.from_model(model).predict(X), model(torch.tensor(X)).detach(), 1e-12)
    torch.onnx.export(model.float(), (torch.tensor(X32),), tmp_path / "net.onnx", verbose=False)
    assert_agrees_with_onnxruntime(tmp_path / "net.onnx")
    assert tf.Network.from_model(nn.Linear(3, 2)).sizes == [3, 2]

    class Twice(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    hooked = nn.Linear(3, 3)
    hooked.register_forward_hook(lambda module, x, y: y + 1)
    for model in (
        nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)),
        nn.Sequential(nn.ReLU(), Twice(3, 3), hooked),
        Net(lambda z, x: z + x),
        Net(lambda z, x: [z.relu_(), z][1]),
    ):
        np.testing.assert_allclose(
            tf.Network.from_model(model).predict(X), model.eval()(torch.tensor(X32)).detach(), 1e-4, 1e-6
        )
    refused = {
        "Softmax": nn.Sequential(nn.Linear(3, 3), nn.Softmax(0)),
        "in place": Net(lambda z, x: [z[:, :2].relu_(), z][1]),
    }
    for words, model in refused.items():
        with pytest.raises(UnsupportedError, match=words):
            tf.Network.from_model(model)


@pytest.mark.peers
def test_keras():
    import keras
    from keras import layers

    def check(model, rows=X32):
        model(rows)
        model.set_weights([w + 0.1 if w.ndim == 1 and w.size != 3 else w for w in model.get_weights()])
        expected = keras.ops.convert_to_numpy(model(rows))
        np.testing.assert_allclose(tf.Network.from_model(model).predict(X32), expected, 1e-4, 1e-5)

    keras.utils.set_random_seed(0)
    names = "relu tanh sigmoid softmax elu selu gelu swish softplus softsign leaky_relu relu6 hard_sigmoid mish"
    for name in names.split():
        check(keras.Sequential([keras.Input((3,)), layers.Dense(4, name), layers.Dropout(0.5), layers.Dense(2)]))
    for layer in (
        layers.LeakyReLU(0.1),
        layers.ReLU(2, 0.1),
        layers.ELU(0.5),
        layers.Softmax(),
        layers.Activation("tanh"),
    ):
        check(keras.Sequential([layers.Dense(4, use_bias=False), layer, layers.Dense(1, "sigmoid")]))
    check(keras.Sequential([layers.Dense(4, layers.LeakyReLU(0.4))]))
    (normalization := layers.Normalization()).adapt(X32)
    check(keras.Sequential([normalization, layers.Rescaling(0.5, 1), keras.Sequential([layers.Dense(4)])]))
    check(keras.Sequential([layers.Rescaling(0.1), layers.Flatten(), layers.Dense(4)]), X32[:, :, None])
    x, shared = keras.Input((3,)), layers.Dense(3, "tanh")
    check(keras.Model(x, keras.ops.sigmoid(shared(shared(x)))))

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.second, self.first = layers.Dense(2), layers.Dense(4, "relu")

        def call(self, x):
            return self.second(self.first(x))

    check(Net())
    check(keras.Model(x, layers.Add()([x, shared(x)])))

    def relu(z):
        return z * z

    refused = {"activation 'relu'": keras.Sequential([x, layers.Dense(3, relu)])}
    for words, model in refused.items():
        with pytest.raises(UnsupportedError, match=words):
            tf.Network.from_model(model)
    with pytest.raises(ArgumentError, match="no weights yet"):
        tf.Network.from_model(keras.Sequential([layers.Dense(3)]))
