"""Models as students write them: all are drawn, and those of tfmini's layers agree in values and in gradients."""

import numpy as np
import pytest

import tfmini as tf
from tfmini.errors import UnsupportedError

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore")]
TORCH = """quickstart lenet digits lazy_lenet vgg googlenet resnet densenet mobile unet generator vae siamese scratch
tied_autoencoder forecaster sentiment text_cnn seq2seq char_rnn stepper factors encoder translator gpt vit packed tagger
warp video resampler"""
ONNX = "lenet vgg googlenet resnet unet generator siamese forecaster sentiment text_cnn gpt vit"
KERAS = """convnet resnet autoencoder reviews text_cnn tickets seq2seq adder transformer subclassed with_tensorflow
xception"""


def as_list(values):
    return [one for one in values if one is not None] if isinstance(values, list | tuple) else [values]


def assert_drawn(model, example, count):
    assert f"{count:,} parameter" in tf.draw.layers(model, example=example).svg
    assert tf.summary(model, example=example).parameters == count


def assert_predicts(net, inputs, wanted):
    got = as_list(net.predict(inputs if len(inputs) > 1 else inputs[0]))
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(one, other, 1e-3, 1e-4)


def assert_same_gradients(net, inputs, wanted):
    """Of the sum of the sines of all outputs. Sorted, they do not depend on how a library lays its weights out."""
    loss = sum(tf.reduce_sum(tf.sin(one)) for one in as_list(net.outputs))
    variables = [node for parameter, node in net.model.parameters.items() if parameter.trainable]
    got = net.session.run(tf.gradients(loss, variables), net.feeds(inputs if len(inputs) > 1 else inputs[0]))
    got, wanted = (np.sort(np.concatenate([np.ravel(one) for one in side])) for side in (got, wanted))
    np.testing.assert_allclose(got, wanted, 2e-3, 1e-4 * np.abs(wanted).max())


def torch_model(name):
    import torch

    from tests.io.zoo.torch_models import MODELS

    torch.manual_seed(0)
    model, example = MODELS[name]()
    return model, example, as_list(example)


@pytest.mark.parametrize("name", TORCH.split())
def test_torch(name, tmp_path):
    import torch

    from tests.io.zoo.torch_models import REFUSED

    model, example, inputs = torch_model(name)
    figure = tf.draw.layers(model, example=example)  # before a lazy model has weights
    model(*inputs)  # which also moves the averages of batch normalisation
    assert_drawn(model, example, sum(one.numel() for one in model.parameters()))
    assert figure.svg == tf.draw.layers(model, example=example).svg
    if name in REFUSED:
        with pytest.raises(UnsupportedError, match=f"({REFUSED[name]}).*can still show"):
            tf.Network.from_model(model, example=example)
        return
    net = tf.Network.from_model(model, example=example)
    outputs, arrays = as_list(model.eval()(*inputs)), [one.numpy() for one in inputs]
    wanted = [one.detach().numpy() for one in outputs]
    if name == "vae":  # its first output is drawn at random
        np.testing.assert_allclose(net.predict(arrays[0])[1:], wanted[1:], 1e-4, 1e-5)
        return
    if name == "tagger":  # it takes one sentence, and the Network a batch of them
        arrays, wanted = [arrays[0][None]], [wanted[0][None]]
    assert_predicts(net, arrays, wanted)
    sum(torch.sin(one).sum() for one in outputs).backward()
    has_gru = any(isinstance(one, torch.nn.GRU) for one in model.modules())  # the others add their two biases up
    assert_same_gradients(
        net, arrays, [p.grad for key, p in model.named_parameters() if has_gru or "bias_hh" not in key]
    )
    net.save(tmp_path / "net.npz")
    assert_predicts(tf.load(tmp_path / "net.npz"), arrays, wanted)
    assert tf.draw.layers(net, inputs=[one[0] for one in arrays] if len(arrays) > 1 else arrays[0][0]).svg


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("name", ONNX.split())
def test_onnx_from_torch(name, is_open, tmp_path):
    import torch

    model, _, inputs = torch_model(name)
    names, given = [f"x{at}" for at in range(len(inputs))], tuple(one[: 1 + is_open] for one in inputs)
    axes = {one: {0: "n"} for one in names if is_open}
    torch.onnx.export(
        model.eval(), given, path := tmp_path / "net.onnx", dynamo=False, input_names=names, dynamic_axes=axes
    )
    assert tf.draw.layers(path).svg
    assert_predicts(
        tf.Network.from_model(path), [one.numpy() for one in inputs], [one.detach() for one in as_list(model(*inputs))]
    )


@pytest.mark.parametrize("name", KERAS.split())
def test_keras(name):
    import keras
    import tensorflow

    from tests.io.zoo.keras_models import MODELS, REFUSED

    keras.utils.set_random_seed(0)
    model, example = MODELS[name]()
    model(example, training=True)
    assert_drawn(model, None, model.count_params())
    if name in REFUSED:
        with pytest.raises(UnsupportedError, match=REFUSED[name]):
            tf.Network.from_model(model)
        return
    net = tf.Network.from_model(model)
    with tensorflow.GradientTape() as tape:
        outputs = as_list(model(example, training=False))
        loss = sum(tensorflow.reduce_sum(tensorflow.sin(one)) for one in outputs)
    assert net.parameter_count == model.count_params()
    assert_predicts(net, as_list(example), outputs)
    assert_same_gradients(
        net, as_list(example), map(tensorflow.convert_to_tensor, tape.gradient(loss, model.trainable_weights))
    )
