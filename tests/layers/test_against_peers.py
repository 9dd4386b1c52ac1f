"""Values and gradients on seeded random settings, against Keras and PyTorch."""

import random

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import on_each_tier, run
from tfmini import layers as L

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore:.*does not support masking")]
SEEDS = range(3)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def tensorflow():
    return pytest.importorskip("tensorflow")


@pytest.fixture(scope="module")
def keras(tensorflow):
    return pytest.importorskip("keras")


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(str(seed))
        self.numbers = np.random.default_rng(self.getrandbits(32))

    def pair(self, low, high):
        return self.randint(low, high), self.randint(low, high)

    def flags(self, *names):
        return {name: self.random() < 0.5 for name in names}

    def normal(self, *shape):
        return self.numbers.standard_normal(shape).astype(np.float32)

    def ids(self, steps):
        """Padded at the end, at the start, in the middle, and not at all."""
        ids = self.numbers.integers(1, 7, (4, steps))
        ids[0, 2:] = ids[1, :2] = ids[2, 1] = 0
        return ids.astype(np.int32)


# Each gives a function that builds a list of outputs from a module of layers and the inputs, and those inputs.


def alone(kind, x, *args, **settings):
    return lambda M, x: getattr(M, kind)(*args, **settings)(x), [x]


def conv2d(d):
    step = {d.choice(["strides", "dilation_rate"]): d.pair(1, 3)}  # Keras takes only one of them
    settings = {"padding": d.choice(["same", "valid"]), "activation": d.choice([None, "tanh"]), **d.flags("use_bias")}
    return alone("Conv2D", d.normal(2, *d.pair(10, 13), 3), 4, d.pair(1, 4), **step, **settings)


def conv1d(d):
    step = {d.choice(["strides", "dilation_rate"]): d.randint(1, 3)}
    padding = d.choice(["same", "valid", "causal"])
    return alone("Conv1D", d.normal(2, d.randint(10, 13), 3), 2, d.randint(1, 4), padding=padding, **step)


def conv2d_transpose(d):
    strides = d.pair(2, 4)
    extra = d.choice([None, None, tuple(d.randrange(1, stride) for stride in strides)])
    padding = d.choice(["same", "valid"])
    return alone("Conv2DTranspose", d.normal(2, *d.pair(1, 4), 3), 2, d.pair(1, 5), strides, padding, extra)


def pooling(d):
    """Whole numbers, so that there are ties."""
    kind, x = d.choice(["MaxPooling", "AveragePooling"]), d.normal(2, *d.pair(4, 9), 3).round()
    size, strides, padding = d.pair(1, 4), d.choice([None, d.pair(1, 3)]), d.choice(["same", "valid"])
    if d.random() < 0.3:
        return alone(f"{kind}1D", x[:, 0], size[0], strides and strides[0], padding)
    return alone(f"{kind}2D", x, size, strides, padding)


def global_pooling(d):
    rank = d.randint(1, 2)
    kind = f"Global{d.choice(['Max', 'Average'])}Pooling{rank}D"
    return alone(kind, d.normal(2, *d.pair(1, 5)[:rank], 3), **d.flags("keepdims"))


def reshaping(d):
    return lambda M, x: [M.Flatten()(x), M.Reshape((2, -1, 3))(x)], [d.normal(3, 4, d.randint(1, 3), 3)]


def layer_normalization(d):
    settings = {"axis": d.choice([-1, 1, [1, 2], [1, 3]]), **d.flags("center", "scale")}
    return alone("LayerNormalization", d.normal(2, 3, 4, 5), **settings)


def _recurrent(d, kind, **fixed):
    settings = d.flags("use_bias", "return_sequences", "return_state", "go_backwards")
    settings |= d.flags("reset_after") if kind == "GRU" else {}
    settings |= {"activation": d.choice(["tanh", "softsign", None])}
    return lambda M: getattr(M, kind)(3, **settings | fixed), 2 if kind == "LSTM" else 1


def with_state_and_mask(kind):
    def case(d):
        make, count = _recurrent(d, kind)
        mask, has_mask, has_state = d.ids(5) > 0, d.random() < 0.7, d.random() < 0.7

        def build(M, x, mask, *states):
            return make(M)(x, mask=mask if has_mask else None, initial_state=list(states) if has_state else None)

        return build, [d.normal(4, 5, 2), mask, *(d.normal(4, 3) for _ in range(count))]

    case.__name__ = kind
    return case


def bidirectional(d):
    make, _ = _recurrent(d, d.choice(["SimpleRNN", "GRU", "LSTM"]), go_backwards=False)
    mode = d.choice(["concat", "sum", "mul", "ave", None])
    return lambda M, ids: M.Bidirectional(make(M), mode)(M.Embedding(7, 2, mask_zero=True)(ids)), [d.ids(5)]


def stacked_after_masking(d):
    def build(M, x):
        first = M.GRU(4, return_sequences=True)
        first.supports_masking = True  # or else Keras 3.16 does not hand the mask on
        h = M.Dense(3, "tanh")(first(M.Masking(-1.0)(x)))
        return [M.LSTM(2)(h), M.GlobalAveragePooling1D()(h)]

    return build, [np.where(d.ids(6)[..., None] > 0, d.normal(4, 6, 2), np.float32(-1))]


def attention(d):
    settings = {"value_dim": d.choice([None, 2]), **d.flags("use_bias")}
    heads, options = d.randint(1, 3), d.flags("use_causal_mask", "return_attention_scores")

    def build(M, query, value, mask):
        return M.MultiHeadAttention(heads, 3, **settings)(query, value, attention_mask=mask, **options)

    allowed = (d.normal(2, 4, 4) > 0) | np.eye(4, dtype=bool)
    return build, [d.normal(2, 4, 5), d.normal(2, 4, 3), allowed]


def attention_over_padding(d):
    def build(M, ids, mask):
        x = M.Embedding(7, 4, mask_zero=True)(ids)
        h = M.LayerNormalization()(M.Add()([x, M.MultiHeadAttention(2, 3)(x, x)]))
        return M.GlobalAveragePooling1D()(h, mask=None if M is L else mask)  # Keras loses it on the way round

    return build, [ids := d.ids(5), ids > 0]


KERAS_CASES = [conv2d, conv1d, conv2d_transpose, pooling, global_pooling, reshaping, layer_normalization]
KERAS_CASES += [*map(with_state_and_mask, ["SimpleRNN", "GRU", "LSTM"]), bidirectional, stacked_after_masking]
KERAS_CASES += [attention, attention_over_padding]


def as_list(result):
    return list(result) if isinstance(result, list | tuple) else [result]


def assert_agree(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(one, other, 2e-4, 2e-5 * max(1, np.abs(other).max(initial=0)), strict=True)


def from_keras(keras, tensorflow, build, arrays, d):
    """The weights, a factor for each output, and then the outputs and the gradients of their weighted sum."""
    inputs = [keras.Input(array.shape[1:], dtype=array.dtype.name) for array in arrays]
    outputs = as_list(build(keras.layers, *inputs))
    model = keras.Model(inputs, outputs + inputs)
    variables = model.weights
    for variable in variables:
        variable.assign(d.normal(*variable.shape) / 2)
    given = [tensorflow.constant(array) for array in arrays]
    sources = [x for x in given if x.dtype.is_floating] + [variable.value for variable in variables]
    with tensorflow.GradientTape() as tape:
        tape.watch(sources)
        values = model(given)[: len(outputs)]
        factors = [d.normal(*value.shape) for value in values]
        total = sum(tensorflow.reduce_sum(value * factor) for value, factor in zip(values, factors, strict=True))
    grads = tape.gradient(total, sources, unconnected_gradients="zero")
    wanted = [np.asarray(tensorflow.convert_to_tensor(one)) for one in [*values, *grads]]
    return [variable.numpy() for variable in variables], factors, wanted


def with_gradients(outputs, factors, sources):
    grads = tf.gradients(outputs, sources, factors)
    return outputs + [tf.zeros_like(x) if grad is None else grad for grad, x in zip(grads, sources, strict=True)]


_FROM_KERAS = {}  # each tier is compared with the same run


@on_each_tier
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", KERAS_CASES, ids=lambda case: case.__name__)
def test_layers_agree_with_keras(keras, tensorflow, case, seed, tier):
    build, arrays = case(d := Draw((case.__name__, seed)))
    if (case, seed) not in _FROM_KERAS:
        _FROM_KERAS[case, seed] = from_keras(keras, tensorflow, build, arrays, d)
    weights, factors, wanted = _FROM_KERAS[case, seed]
    inputs = [tf.placeholder(array.dtype, ["n", *array.shape[1:]]) for array in arrays]
    outputs, variables = as_list(build(L, *inputs)), tf.get_default_graph().variables
    fetches = with_gradients(outputs, factors, [x for x in inputs if x.dtype.kind == "f"] + variables)
    assert_agree(run(tier, fetches, dict(zip(inputs + variables, arrays + weights, strict=True))), wanted)


@on_each_tier
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["conv2d", "conv2d_transpose", "max_pool", "avg_pool"])
def test_ops_agree_with_pytorch(torch, kind, seed, tier):
    """What Keras lacks: given margins, groups, and strides with dilation. The sizes are known only in the run."""
    d, F = Draw((kind, seed)), torch.nn.functional
    size, strides, groups, dilation = d.pair(2, 4), d.pair(1, 3), d.randint(1, 3), d.pair(1, 2)
    margins = tuple(d.randint(0, cells // 2) for cells in size)
    extra = tuple(map(d.randrange, strides))
    arrays = [d.normal(2, *d.pair(7, 9), 6), d.normal(*size, 6 // groups if kind == "conv2d" else 2, 6)]
    x, k = sources = [torch.tensor(array, requires_grad=True) for array in arrays]
    x, k = x.permute(0, 3, 1, 2), k.permute(3, 2, 0, 1)
    inputs = images, kernels = tf.placeholder(tf.float32, [None, None, None, 6]), tf.placeholder(shape=arrays[1].shape)
    if kind == "conv2d":
        y = F.conv2d(x, k, None, strides, margins, dilation, groups)
        output = tf.conv2d(images, kernels, strides, margins, dilation, groups)
    elif kind == "conv2d_transpose":
        y = F.conv_transpose2d(x, k, None, strides, margins, extra, groups, dilation)
        output = tf.conv2d_transpose(images, kernels, strides, margins, dilation, groups, extra)
    else:
        pool = F.max_pool2d if kind == "max_pool" else lambda *args: F.avg_pool2d(*args, count_include_pad=False)
        y, output = pool(x, size, strides, margins), getattr(tf, kind)(images, size, strides, margins)
    y = y.permute(0, 2, 3, 1)
    factor = d.normal(*y.shape)
    grads = torch.autograd.grad(y, sources, torch.tensor(factor), materialize_grads=True)
    got = run(tier, with_gradients([output], [factor], inputs), dict(zip(inputs, arrays, strict=True)))
    assert_agree(got, [one.detach().numpy() for one in (y, *grads)])


@pytest.mark.parametrize("kind", ["SimpleRNN", "GRU", "LSTM"])
def test_recurrent_layers_agree_with_pytorch(torch, kind):
    d, theirs = Draw(kind), getattr(torch.nn, kind.removeprefix("Simple"))(2, 3, batch_first=True)
    x = torch.tensor(d.normal(4, 6, 2), requires_grad=True)
    y, factor = theirs(x)[0], d.normal(4, 6, 3)
    (grad,) = torch.autograd.grad(y, x, torch.tensor(factor))
    order = [3, 4, 5, 0, 1, 2, 6, 7, 8] if kind == "GRU" else slice(None)  # PyTorch has the reset gate first
    W, U, b_x, b_h = (one.detach().numpy()[order].T for one in theirs.parameters())
    sequences = tf.placeholder(tf.float32, [None, None, 2])
    output = getattr(L, kind)(3, return_sequences=True)(sequences)
    weights = [W, U, np.stack([b_x, b_h]) if kind == "GRU" else b_x + b_h]
    feeds = dict(zip(tf.get_default_graph().variables, weights, strict=True)) | {sequences: x.detach().numpy()}
    got = tf.Session().run(with_gradients([output], [factor], [sequences]), feeds)
    assert_agree(got, [y.detach().numpy(), grad.numpy()])
