"""PyTorch and Keras models as students write them: each agrees or is refused in plain words, and stays as it was."""

import random

import numpy as np
import pytest

import tfmini as tf
from tfmini.errors import UnsupportedError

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
        "weight norm": nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)),
    }
    for what, model in agree.items():
        got = tf.Network.from_model(model).predict(X)
        np.testing.assert_allclose(got, model.eval()(torch.tensor(X)).detach().flatten(1), 1e-5, 1e-6, err_msg=what)
    alone = module(lambda s, x: s.b(x.flatten()))
    np.testing.assert_allclose(tf.Network.from_model(alone).predict(X), alone.b(torch.tensor(X)).detach(), 1e-5, 1e-6)

    refused = {
        "call of dropout.*probe": module(lambda s, x: s.b(F.dropout(s.a(x), 0.01))),
        "call of softmax.*probe": module(lambda s, x: torch.softmax(s.b(x), axis=0)),
        "call of view.*probe": module(lambda s, x: s.a(x).view(-1, 2, 2).softmax(-1)),
        r"call of view.*shape \[26, 2\]": module(lambda s, x: s.a(x).view(-1, 2)),
        "call of to.*probe": module(lambda s, x: s.b(x.to(torch.long).float())),
        "'b'.*probe": module(lambda s, x: s.b(x).relu() if isinstance(x, torch.Tensor) else s.b(x)),
        "the input.*probe": module(lambda s, x: [x.mul_(2), s.b(x)][-1]),
        "another way": module(lambda s, x: nn.Linear(4, 2)(x)),
        "several outputs": module(lambda s, x: {"y": s.b(x)}),
        "cannot be followed": module(lambda s, x, y: s.b(x)),
        "first called": nn.LazyLinear(3),
        "TorchScript": torch.jit.script(nn.Linear(2, 2)),
        "no data": nn.Linear(2, 2, device="meta"),
    }
    for words, model in refused.items():
        with pytest.raises(UnsupportedError, match=words):
            tf.Network.from_model(model)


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
    with pytest.raises(UnsupportedError, match=r"'2'.*shares its biases"):
        tf.Network.from_model(model)


def test_torch_hooks_are_refused_only_if_they_change_the_result():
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
    with pytest.raises(UnsupportedError, match="probe inputs"):
        tf.Network.from_model(watched)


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
        "'always'.*probe": keras.Model(x, layers.Dropout(0.5, name="always")(shared(x), training=True)),
        "'down'.*probe": keras.Sequential([x, shared, layers.Softmax(0, name="down")]),
        "'turn'.*probe": keras.Sequential([keras.Input((2, 2)), layers.Flatten("channels_first", name="turn"), shared]),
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
