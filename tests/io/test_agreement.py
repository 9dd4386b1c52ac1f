"""The check of an import against its source: it catches a reader that is broken on purpose, and spares right ones."""

import numpy as np
import onnx
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tfmini as tf
from tests.io.runtime import inference_session
from tests.io.test_foreign import THREE, X, onnx_model
from tfmini.errors import UnsupportedError
from tfmini.io.foreign.readers import activations, sklearn_source
from tfmini.io.onnx_reference import evaluator

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def pipeline():
    """Its features are far from 0, so only probes that suit its scaler show anything."""
    return make_pipeline(StandardScaler(), MLPClassifier((3, 3), max_iter=2, random_state=0)).fit(X + 1e4, THREE)


@pytest.mark.parametrize("layer", [0, 1, 2])
@pytest.mark.parametrize("fault", [lambda W, b: (W.T, b), lambda W, b: (W, None), lambda W, b: (W * 1.01, b)])
def test_wrong_weights_are_caught_at_their_layer(monkeypatch, pipeline, layer, fault):
    right = sklearn_source._layers

    def layers(*model):
        return [
            (part, *(fault(W, b) if at == layer else (W, b)), f) for at, (part, W, b, f) in enumerate(right(*model))
        ]

    monkeypatch.setattr(sklearn_source, "_layers", layers)
    with pytest.raises(UnsupportedError, match=f"represent layer {layer + 1} of the step 'mlpclassifier'.*probe"):
        tf.Network.from_model(pipeline)


@pytest.mark.parametrize("wrong", [tf.relu6, lambda z: tf.minimum(tf.relu(z), 500), lambda z: tf.leaky_relu(z, 1e-3)])
def test_an_activation_that_is_nearly_right_is_caught(monkeypatch, pipeline, wrong):
    monkeypatch.setitem(activations._PLAIN, "relu", wrong)
    with pytest.raises(UnsupportedError, match="layer 1 of"):
        tf.Network.from_model(pipeline)


def test_a_wrong_scaler_is_caught(monkeypatch, pipeline):
    monkeypatch.setitem(sklearn_source._SCALERS, "StandardScaler", lambda one: (one.mean_, one.var_, "standard"))
    with pytest.raises(UnsupportedError, match="represent the step 'standardscaler'"):
        tf.Network.from_model(pipeline)


@pytest.mark.parametrize("y", [THREE, THREE == "a"])
def test_labels_that_do_not_follow_from_the_scores_are_caught(y):
    model = LogisticRegression().fit(X, y)
    model.predict = lambda rows: model.classes_[::-1][model.predict_proba(rows).argmax(1)]
    with pytest.raises(UnsupportedError, match="its labels"):
        tf.Network.from_model(model)


@pytest.mark.parametrize(("kind", "dtype"), [("float", "float32"), ("float16", "float16")])
@pytest.mark.parametrize("functions", [["Tanh"], ["Softmax"], ["Softplus"], ["Sigmoid", "Log"]])
def test_rounding_is_no_reason_to_refuse(functions, kind, dtype):
    """With such weights, each layer multiplies a rounding error. They are one shared matrix."""
    steps = ["MatMul({}, W)", *(f"{name}({{}})" for name in functions)] * 8
    body = " ".join(f"a{at + 1} = {step.format(f'a{at}')}" for at, step in enumerate(steps))
    model = onnx_model(f"({kind}[n, 16] a0) => ({kind}[n, 16] a{len(steps)}) {{ {body} }}")
    W = np.random.default_rng(0).normal(0, 3, (16, 16)).astype(dtype)
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "W"))
    assert tf.Network.from_model(model).parameter_count == 256


@pytest.mark.parametrize(
    "body",
    [
        *(f"y = {name}(x)" for name in ("Softplus", "Sigmoid", "Tanh", "Elu", "Selu", "Softsign", "HardSigmoid")),
        *(f"y = {name}(x)" for name in ("HardSwish", "Mish", "Erf", "LeakyRelu", "Softmax", "LogSoftmax", "Round")),
        "y = Softmax<axis=0>(x)",
        "y = Clip(x, , b)",
        "y = Gemm<alpha=2.0, beta=0.5, transA=1>(x, x, b)",
        "y = Mod<fmod=1>(x, b)",
        "k = Cast<to=7>(x) two = Cast<to=7>(b) q = Div(k, two) y = Cast<to=1>(q)",
    ],
)
def test_the_evaluator_agrees_with_onnxruntime(body):
    model = onnx_model(f"(float[3, 3] x) => (float[3, 3] y) {{ {body} }}", b=2)
    feeds = {"x": np.float32([[-7, 0.5, 2.5], [1000, -1000, 0], [95, -0.1, -95]])}
    with np.errstate(all="ignore"):
        (got,) = evaluator(model).run(None, feeds)
    (wanted,) = inference_session(model.SerializeToString()).run(None, feeds)
    np.testing.assert_allclose(got, wanted, 1e-5, 1e-6)
