"""PyTorch and Keras models as students write them: each agrees or is refused in plain words, and stays as it was."""

import pickle
import random
from unittest import mock

import numpy as np
import pytest

import tfmini as tf
from tests.io.runtime import inference_session
from tfmini.errors import ArgumentError, FileError, UnsupportedError
from tfmini.io.foreign import read_blocks

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore")]
X = np.random.default_rng(0).normal(size=(5, 4)).astype("float32")


def module(function, **parts):
    from torch import nn

    class Net(nn.Module):
        forward = function

    net = Net()
    for name, part in {"a": nn.Linear(4, 4), "b": nn.Linear(4, 3), **parts}.items():
        setattr(net, name, part)
    return net


def test_torch_habits():
    import torch
    from torch import nn
    from torch.nn import functional as F

    torch.manual_seed(0)
    agree = {
        "an optional argument": module(lambda s, x, labels=None: s.b(x).sigmoid() if labels is None else s.b(x)),
        "modules made on the spot": module(lambda s, x: nn.Softmax(1)(s.b(nn.ReLU()(s.a(x))))),
        "a plain list": module(lambda s, x: s.all[1](s.all[0](x).relu()), all=[nn.Linear(4, 2), nn.Linear(2, 2)]),
        "dropout": module(lambda s, x: s.b(F.dropout(s.a(x.to("cpu")), 0.5, s.training))),
        "a result that is not used": module(lambda s, x: [z := s.a(x), z.relu(), s.b(z)][-1]),
        "a picture as the output": module(lambda s, x: s.a(x).view(-1, 2, 2)),
        "one layer with two activations": module(lambda s, x: s.a(s.a(x).relu()).tanh()),
        "a softmax in a picture": module(lambda s, x: s.a(x).view(-1, 2, 2).softmax(-1)),
        "whole numbers": module(lambda s, x: s.b(x.to(torch.long).float())),
        "a test of the type": module(lambda s, x: s.b(x).relu() if isinstance(x, torch.Tensor) else s.b(x)),
        "the input changed in place": module(lambda s, x: [x.mul_(2), s.b(x)][-1]),
        "weight norm": nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)),
    }
    only_listed = agree["all layers in a plain dict"] = module(
        lambda s, x: s.all["out"](x), all={"out": nn.Linear(4, 2)}
    )
    del only_listed.a, only_listed.b
    for what, model in agree.items():
        got = tf.Network.from_model(model).predict(X)
        np.testing.assert_allclose(got, model.eval()(torch.tensor(X)).detach(), 1e-5, 1e-6, err_msg=what)
    alone = module(lambda s, x: s.b(x.flatten()))
    np.testing.assert_allclose(tf.Network.from_model(alone).predict(X), alone.b(torch.tensor(X)).detach(), 1e-5, 1e-6)

    refused = {
        "call of dropout.*outside training": module(lambda s, x: s.b(F.dropout(s.a(x), 0.01))),
        "call of softmax.*across the observations": module(lambda s, x: torch.softmax(s.b(x), axis=0)),
        "call of view.*one row for each": module(lambda s, x: s.a(x).view(-1, 2)),
        "Linear.*probe": module(lambda s, x: nn.Linear(4, 2)(x)),
        "by the values": module(lambda s, x: s.b(x) if x.max() < 1e9 else -s.b(x)),
        "Python works out|probe": module(lambda s, x: s.b(x) / x.abs().max().item()),
        "NumPy|numpy": module(lambda s, x: s.b(torch.from_numpy(np.tanh(x.numpy())))),
        "first called": nn.LazyLinear(3),
        "TorchScript": torch.jit.script(nn.Linear(2, 2)),
        "no data": nn.Linear(2, 2, device="meta"),
    }
    for words, model in refused.items():
        with pytest.raises(UnsupportedError, match=words):
            tf.Network.from_model(model, example=X[:, :2] if words in ("TorchScript", "no data") else X)
        assert tf.draw.layers(model, example=X[:, :2] if words in ("TorchScript", "no data") else X).svg
    with pytest.raises(ArgumentError, match="example="):
        tf.Network.from_model(module(lambda s, x, y: s.b(x)))


def test_torch_parameters_are_counted_as_it_counts_them():
    from torch import nn

    shared = nn.Linear(4, 4, bias=False)
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), shared, nn.Tanh(), shared, nn.Linear(4, 1))
    assert tf.Network.from_model(model).parameter_count == sum(one.numel() for one in model.parameters()) == 37


def test_tied_weights_are_counted_once_and_train_as_in_torch(tmp_path):
    import torch
    from torch import nn

    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    model[2].weight = model[0].weight
    tf.Network.from_model(model).save(tmp_path / "tied.npz")
    net = tf.load(tmp_path / "tied.npz")
    assert net.parameter_count == sum(one.numel() for one in model.parameters()) == 24
    net.fit(X, X, epochs=1, optimizer=tf.SGD(0.1), loss=lambda y, p: tf.reduce_mean((p - y) ** 2), verbose=False)
    nn.functional.mse_loss(model(torch.tensor(X)), torch.tensor(X)).backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    np.testing.assert_allclose(net.predict(X), model(torch.tensor(X)).detach(), 1e-5, 1e-6)

    model[2].weight, model[2].bias = nn.Parameter(torch.eye(4)), model[0].bias
    net = tf.Network.from_model(model)
    assert net.parameter_count == 36
    np.testing.assert_allclose(net.predict(X), model(torch.tensor(X)).detach(), 1e-5, 1e-6)


def test_torch_hooks_count_as_they_run():
    import torch
    from torch import nn
    from torch.nn.utils import prune

    watched = nn.Sequential(nn.Linear(4, 3), nn.Tanh())
    for part in watched.modules():
        part.register_forward_hook(lambda _, x, y: print(y.detach().numpy().shape))
    pruned = prune.l1_unstructured(nn.Linear(4, 3), "weight", 0.5)
    pruned.weight_orig.data *= 2  # as after a training step, `weight` is out of date
    for model in (watched, pruned, nn.utils.spectral_norm(nn.Linear(4, 3))):
        got = tf.Network.from_model(model).predict(X)
        np.testing.assert_allclose(got, model.eval()(torch.tensor(X)).detach(), 1e-5, 1e-6)
    watched.register_forward_hook(lambda _, x, y: 2 * y)
    np.testing.assert_allclose(tf.Network.from_model(watched).predict(X), watched(torch.tensor(X)).detach(), 1e-5, 1e-6)


def test_a_torch_model_stays_as_it_was():
    import torch

    def forward(s, x):
        n, channels, height, width = x.shape
        s.calls += 1
        s.count += 1
        s.noise.append((torch.rand(1), random.random(), np.random.rand()))
        s.hidden = s.a(x.view(n, channels * height * width))
        return s.b(s.hidden)

    def state():
        draws = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1:3].__repr__()
        modes = [(one.training, len(one._forward_pre_hooks), [*vars(one)]) for one in model.modules()]
        tensors = [(id(one), one.tolist(), one.requires_grad) for one in (*model.parameters(), *model.buffers())]
        return draws, modes, tensors, model.calls, len(model.noise), id(model.hidden), model.a.weight.grad.tolist()

    model = module(forward, calls=0, noise=[], c=torch.nn.utils.parametrizations.spectral_norm(torch.nn.Linear(3, 3)))
    model.register_buffer("count", torch.zeros(1))
    model.b.eval()
    loss = model(torch.ones(2, 1, 2, 2)).sum()
    loss.backward(retain_graph=True)
    before = state()
    tf.Network.from_model(model)
    assert state() == before
    loss.backward()


def test_rounding_in_torch_is_no_reason_to_refuse():
    import torch
    from torch import nn

    torch.manual_seed(0)
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        for function in (nn.Tanh(), nn.GELU(), nn.LogSoftmax(1), nn.Softplus(2, 1)):
            for width, depth, gain in ((2, 6, 8), (16, 12, 10), (16, 4, 40)):
                model = nn.Sequential(*(one for _ in range(depth) for one in (nn.Linear(width, width), function)))
                for parameter in model.parameters():
                    parameter.data *= gain
                assert len(tf.Network.from_model(model.to(dtype)).layers) == depth
    wide = nn.Sequential(nn.Linear(20_000, 10), nn.Softmax(1))
    wide[0].weight.data.abs_()
    assert tf.Network.from_model(nn.Sequential(nn.Linear(2, 20_000), nn.Softplus(), wide)).sizes == [2, 20_000, 10]


def test_keras_habits():
    import keras
    import tensorflow
    from keras import layers

    keras.utils.set_random_seed(0)
    x, shared = keras.Input((4,)), layers.Dense(4, "tanh")
    functions = [getattr(tensorflow.nn, name) for name in ("softmax", "log_softmax", "silu", "leaky_relu")]
    agree = [keras.Sequential([x, layers.Dense(3, function, use_bias=False)]) for function in functions]
    for model in [*agree, keras.Model(x, shared(shared(x))), keras.Model([x], [keras.ops.softmax(shared(x))])]:
        net = tf.Network.from_model(model)
        np.testing.assert_allclose(net.predict(X), keras.tree.flatten(model(X))[0], 1e-5, 1e-6)
        assert net.parameter_count == model.count_params()
    pixels = np.arange(20, dtype="uint8").reshape(5, 2, 2) * 12
    model = keras.Sequential([keras.Input((2, 2), dtype="uint8"), layers.Rescaling(1 / 255), layers.Flatten(), shared])
    np.testing.assert_allclose(tf.Network.from_model(model).predict(pixels.reshape(5, 4)), model(pixels), 1e-5, 1e-6)
    for policy in ("mixed_float16", "bfloat16"):
        model = keras.Sequential([x, layers.Dense(64, "gelu", dtype=policy), layers.Dense(3, "softmax", dtype=policy)])
        np.testing.assert_allclose(tf.Network.from_model(model).predict(X), np.float32(model(X)), atol=0.02)

    refused = {
        "'always'.*as in training": keras.Model(x, layers.Dropout(0.5, name="always")(shared(x), training=True)),
        "'down'.*probe": keras.Sequential([x, shared, layers.Softmax(0, name="down")]),
        "'turn'.*moves the channels": keras.Sequential(
            [keras.Input((2, 2)), layers.Flatten("channels_first", name="turn"), shared]
        ),
    }
    for words, model in refused.items():
        before = [np.array(one).tolist() for one in model.variables]
        with pytest.raises(UnsupportedError, match=words):
            tf.Network.from_model(model)
        assert [np.array(one).tolist() for one in model.variables] == before


def test_a_keras_model_stays_as_it_was():
    import keras

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense, self.dropout = keras.layers.Dense(2, activity_regularizer="l2"), keras.layers.Dropout(0.5)
            self.calls, self.seen = 0, []

        def call(self, x, training=True):
            self.calls += 1
            self.seen.append(1)
            return self.dropout(self.dense(x), training=training)

    def state():
        return (
            model.calls,
            len(model.seen),
            [*map(float, model.losses)],
            [*vars(model.dense)],
            len(model.dense._inbound_nodes),
        )

    (model := Net())(X)
    before = state()
    net = tf.Network.from_model(model)
    assert state() == before
    np.testing.assert_allclose(net.predict(X), model(X, training=False), 1e-5, 1e-6)


def test_a_torch_convnet_becomes_tfminis_own_layers_and_can_be_trained_and_exported(tmp_path):
    import torch

    from tests.io.zoo.torch_models import LeNet

    images = np.random.default_rng(0).normal(size=(8, 1, 32, 32)).astype("float32")
    net = tf.Network.from_model(model := LeNet(), example=images[0])
    kinds = ["conv2d", "max_pool2d"] * 2 + ["flatten"] + ["dense"] * 3
    assert [layer.kind for layer in net.layers] == kinds
    assert [node.op.name for node in net.graph].count("transpose") == 1
    assert net.get_layer("conv2").activation == "relu"
    assert "transpose" not in tf.draw.layers(model, inputs=images[0], style="volumes").svg

    net.fit(images, np.arange(8), epochs=1, batch_size=8, optimizer=tf.SGD(0.5), verbose=False)
    torch.nn.functional.cross_entropy(model(torch.tensor(images)), torch.arange(8)).backward()
    torch.optim.SGD(model.parameters(), 0.5).step()
    net.to_onnx(path := tmp_path / "net.onnx")
    (got,) = inference_session(path).run(None, {"Inputs": images})
    np.testing.assert_allclose(got, model(torch.tensor(images)).detach(), 1e-3, 1e-5)


def test_torch_wrappers_half_precision_and_other_lengths():
    import torch

    from tests.io.zoo.torch_models import Forecaster

    model, longer = Forecaster().eval(), torch.randn(3, 11, 3)
    for wrapped in (torch.compile(model), torch.nn.DataParallel(model)):
        net = tf.Network.from_model(wrapped, example=torch.zeros(1, 4, 3))
        np.testing.assert_allclose(net.predict(longer.numpy()), model(longer).detach(), 1e-4, 1e-6)
    half = torch.nn.Sequential(torch.nn.Conv1d(11, 2, 2), torch.nn.BatchNorm1d(2), torch.nn.GELU()).bfloat16().eval()
    net = tf.Network.from_model(half, example=longer)
    np.testing.assert_allclose(net.predict(longer.numpy()), half.float()(longer).detach(), 1e-4, 1e-6)


def test_time_first_is_told():
    import torch

    lstm, x = torch.nn.LSTM(3, 4), torch.randn(6, 2, 3)
    with pytest.warns(UserWarning, match="batch on axis 1"):
        net = tf.Network.from_model(lstm, example=x)
    out, (h, c) = lstm(x)
    for got, wanted in zip(net.predict(x.transpose(0, 1).numpy()), (out, h, c), strict=True):
        np.testing.assert_allclose(got, wanted.transpose(0, 1).detach(), 1e-4, 1e-6)


@pytest.mark.parametrize("how", ["frozen", "no_grad", "detach"])
def test_what_torch_does_not_train_stays_as_it_is(how):
    import torch

    def forward(s, x):
        with torch.set_grad_enabled(how != "no_grad"):
            h = s.a(x).tanh()
        return s.b(h.detach() if how == "detach" else h)

    model = module(forward)
    model.a.requires_grad_(how != "frozen")
    net = tf.Network.from_model(model)
    first, last = net.weights
    net.fit(X, X[:, :3], epochs=1, verbose=False)
    assert np.array_equal(net.weights[0], first) and not np.array_equal(net.weights[1], last)


def test_drawing_neither_copies_nor_changes_weights():
    import torch

    def forward(s, x):
        places.append(s.b.weight.data_ptr())
        s.a.weight.data.clamp_(-0.01, 0.01)
        return s.b(s.a(x))

    model, places = module(forward, spare=torch.nn.Linear(2, 2)), []
    before = model.a.weight.tolist()
    assert "not used" in str(summary := tf.summary(model, example=X))
    assert summary.parameters == 41
    assert (model.a.weight.tolist(), set(places)) == (before, {model.b.weight.data_ptr()})


@pytest.mark.parametrize("kind", ["ResNetForImageClassification", "ViTForImageClassification", "GPT2LMHeadModel"])
def test_large_models_fit_a_slide_and_open_further(kind):
    import torch
    import transformers

    is_text, build = kind.startswith("GPT"), getattr(transformers, kind)
    with torch.device("meta"):
        model = build(build.config_class(n_layer=6) if is_text else build.config_class())
    model.to_empty(device="cpu")
    for tensor in model.state_dict().values():
        tensor.zero_()
    example = torch.ones(1, 8, dtype=torch.long) if is_text else torch.zeros(1, 3, *[224 if "ViT" in kind else 32] * 2)
    whole = tf.draw.layers(model, example=example).svg
    assert f"{model.num_parameters():,} parameters" in whole
    assert whole.count("params") <= 16
    if "ResNet" in kind:
        opened = tf.draw.layers(model, example=example, expand="resnet.encoder.stages.1.layers.0").svg
        assert "128 filters 3 × 3" in opened and "128 filters 3 × 3" not in whole


def test_keras_files_are_drawn_and_never_run(tmp_path):

    from tests.io.zoo.keras_models import convnet
    from tfmini.cli import main

    (model := convnet()).save(path := tmp_path / "net.keras")
    assert not main(["draw", str(path), "-o", str(tmp_path / "net.svg")])
    assert f"{model.count_params()} parameters" in (tmp_path / "net.svg").read_text(encoding="utf-8")
    images = np.random.default_rng(0).uniform(0, 255, (3, 16, 16, 1))
    np.testing.assert_allclose(tf.Network.from_model(path).predict(images), model(images, training=False), 1e-4)

    path.write_bytes(pickle.dumps([1]))
    with pytest.raises(FileError, match="zip archive"):
        tf.summary(path)


def test_a_keras_file_with_lambdas_is_drawn_without_running_them(tmp_path):
    import keras
    from keras import layers as K

    def first_two(x):
        return x[:, :2]

    x = keras.Input((4,))
    halves = K.Lambda(lambda x: [x[:, :3], x[:, 3:]], name="halves")(x)
    h = K.Concatenate()([K.Dense(5, lambda z: 2 * z)(halves[0]), halves[1]])
    chain = [keras.Input((4,)), K.Lambda(first_two), K.Dense(3), K.Lambda(lambda x: x[:, :1])]
    for model, shapes in [
        (keras.Model(x, K.Dense(1)(h)), [[("n", 4)], [("n", 3), ("n", 1)], [("n", 5)], [("n", 6)], [("n", 1)]]),
        (keras.Sequential(chain), [[("n", 4)], [("n", 2)], [("n", 3)], [None]]),  # the file does not tell the last
    ]:
        model.save(path := tmp_path / "net.keras")
        with mock.patch("keras.src.utils.python_utils.func_load", side_effect=AssertionError("bytecode was read")):
            architecture = read_blocks(path)
        assert [[*block.shapes] for block in architecture.blocks] == shapes
        assert tf.summary(path).parameters == model.count_params()
        assert "Lambda" in tf.draw.layers(path).svg
        with pytest.raises(FileError, match="holds code"):
            tf.Network.from_model(path)


def test_a_keras_model_without_weights_is_drawn_and_gets_none():
    import keras

    model = keras.Sequential([keras.layers.Conv2D(2, 3), keras.layers.Flatten(), keras.layers.Dense(1)])
    assert tf.summary(model, example=np.zeros((1, 4, 4, 1))).parameters == 29
    assert not model.built and not model.weights

    class Net(keras.Model):
        def __init__(self, units=2):
            super().__init__()
            self.dense = keras.layers.Dense(units)

        def call(self, x):
            return self.dense(x)

    assert tf.summary(Net(), example=X).parameters == 10
    with pytest.raises(ArgumentError, match="call it once first"):
        tf.summary(Net(3), example=X)


def test_keras_arrays_that_follow_the_batch():
    import keras

    class Net(keras.Model):
        def __init__(self, is_noisy):
            super().__init__()
            self.is_noisy, self.gru, self.seeds = is_noisy, keras.layers.GRU(3), keras.random.SeedGenerator(1)

        def call(self, x):
            shape = (keras.ops.shape(x)[0], 3)
            start = keras.random.normal(shape, seed=self.seeds) if self.is_noisy else keras.ops.ones(shape)
            return self.gru(x, initial_state=[start])

    x, plain, noisy = X[..., None], Net(False), Net(True)
    assert tf.summary(plain, example=x).parameters == 54 and not plain.built
    wanted, _ = plain(x), noisy(x)
    np.testing.assert_allclose(tf.Network.from_model(plain).predict(x), wanted, 1e-4, 1e-6)
    seeds = np.array(noisy.seeds.state).tolist()
    with pytest.raises(UnsupportedError, match=r"GRU.*anew for each input"):
        tf.Network.from_model(noisy)
    assert np.array(noisy.seeds.state).tolist() == seeds


def test_a_mask_goes_only_as_far_as_in_keras():
    import keras
    from keras import layers

    start = [keras.Input((None,), dtype="int32"), layers.Embedding(9, 3, mask_zero=True)]
    model = keras.Sequential([*start, layers.GRU(3, return_sequences=True), layers.Conv1D(2, 2), layers.LSTM(2)])
    ids = np.array([[3, 4, 1, 0, 0], [1, 2, 3, 4, 5]])
    np.testing.assert_allclose(tf.Network.from_model(model).predict(ids), model(ids), 1e-4, 1e-6)
