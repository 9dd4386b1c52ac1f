"""Convolutional and recurrent networks: their mistakes, padded sequences, files and export."""

import numpy as np
import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.layers.masks import mask_of
from tfmini.layers.recurrent import at_each_step

RANDOM = np.random.default_rng(0)
IMAGES, SEQUENCES = RANDOM.standard_normal((6, 7, 8, 2), np.float32), RANDOM.standard_normal((6, 5, 2), np.float32)
IDS = np.array([[3, 1, 0, 0], [2, 2, 4, 1], [0, 0, 1, 3], [4, 0, 0, 0]], np.int32)


def stacked(shape, *layers, dtype=tf.float32):
    return tf.Network.from_layers([L.Input(shape, dtype=dtype), *layers], seed=0)


def test_lenet_has_its_parameters():
    convolutions = [L.Conv2D(6, 5, padding="same"), L.MaxPool2D(2), L.Conv2D(16, 5), L.MaxPooling2D(2), L.Flatten()]
    net = stacked([28, 28, 1], *convolutions, L.Dense(120), L.Dense(84), L.Dense(10))
    assert sum(weights.size for layer in net.layers for weights in layer.get_weights()) == 61_706
    kernels = net.layers[2].get_weights()[0]
    assert kernels.shape == (5, 5, 6, 16)
    assert np.abs(kernels).max() == pytest.approx(np.sqrt(6 / (25 * 6 + 25 * 16)), rel=0.01)  # Glorot's limit


def test_where_an_lstm_starts():
    _, U, b = stacked([None, 2], L.LSTM(3)).layers[0].get_weights()
    np.testing.assert_allclose(U @ U.T, np.eye(3), atol=1e-6)
    assert b.tolist() == [0] * 3 + [1] * 3 + [0] * 6
    assert not stacked([None, 2], L.LSTM(3, unit_forget_bias=False)).layers[0].get_weights()[2].any()


def test_an_lstm_follows_its_equations():
    x = tf.placeholder(tf.float32, ["n", "T", 2])
    output = L.LSTM(3)(x)
    session = tf.Session()
    got, (W, U, b) = session.run([at_each_step(x.graph.layer_calls[output]), x.graph.variables], {x: SEQUENCES})
    h = c = np.zeros((6, 3))
    for t in range(5):
        z = SEQUENCES[:, t] @ W + h @ U + b
        i, f, _, o = np.split(1 / (1 + np.exp(-z)), 4, 1)
        c = f * c + i * (g := np.tanh(z[:, 6:9]))
        h = o * np.tanh(c)
        for name, value in {"input": i, "forget": f, "candidate": g, "output": o, "c": c, "h": h}.items():
            np.testing.assert_allclose(got[name][:, t], value, atol=1e-6)
    np.testing.assert_allclose(session.run(output, {x: SEQUENCES}), h, atol=1e-6)


@pytest.mark.parametrize("kind", [L.SimpleRNN, L.GRU, L.LSTM])
def test_a_sequence_in_two_parts_gives_what_the_whole_does(kind):
    x, layer = tf.constant(SEQUENCES), kind(3, return_state=True)
    _, *state = layer(x[:, :2])
    np.testing.assert_allclose(*tf.Session().run([layer(x[:, 2:], initial_state=state), layer(x)]), atol=1e-6)


@pytest.mark.parametrize(("setting", "kernels"), [("dropout", (np.eye(40), 0)), ("recurrent_dropout", (0, np.eye(40)))])
def test_a_sequence_loses_the_same_values_in_every_step(setting, kernels):
    layer = L.SimpleRNN(40, None, False, *kernels, return_sequences=True, **{setting: 0.5})
    x, start = tf.ones([2, 3, 40]), tf.ones([2, 40])
    trained, plain = tf.Session().run([layer(x, initial_state=start, training=on) for on in (True, False)])
    assert (plain == 1).all() and set(trained[:, 0].flat) == {0, 2}
    assert ((trained > 0) == (trained[:, :1] > 0)).all() and (trained[0] != trained[1]).any()


class Block(L.Layer):
    def __init__(self):
        self.attend, self.norm = L.MultiHeadAttention(2, 3), L.LayerNormalization()

    def call(self, x):
        return self.norm(x + self.attend(x))


READERS = {
    "lstm": lambda: [L.LSTM(3)],
    "stacked": lambda: [L.GRU(3, return_sequences=True), L.Dropout(0.5), L.Dense(3, "relu"), L.SimpleRNN(2)],
    "backwards": lambda: [L.GRU(3, return_sequences=True, go_backwards=True), L.GlobalAveragePooling1D()],
    "both ways": lambda: [L.Bidirectional(L.LSTM(3, return_sequences=True)), L.Bidirectional(L.GRU(2), "sum")],
    "maximum": lambda: [L.BatchNormalization(), L.Activation("softmax"), L.GlobalMaxPooling1D()],
    "attention": lambda: [Block(), Block(), L.GlobalAveragePooling1D()],
    "plain ops": lambda: [lambda x: tf.concat([x[..., :2] * 2, tf.tanh(x)], -1), L.GlobalAveragePooling1D()],
    "windows": lambda: [L.Conv1D(3, 3, padding="same"), L.Conv1D(3, 2, padding="causal"), L.GlobalMaxPooling1D()],
    "wide margins": lambda: [L.Conv1D(3, 2, padding=(2, 1)), L.Conv1D(3, 3, bias_initializer=1), L.LSTM(2)],
    "pools": lambda: [L.MaxPool1D(2, 1, 1), L.AveragePooling1D(2, padding="same"), L.GRU(2)],
    "more steps": lambda: [lambda x: tf.concat([x[:, ::-1], x], 1), L.GRU(2)],
}


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_padding_changes_nothing_also_from_a_file(tmp_path, reader):
    net = stacked([None], L.Embedding(5, 4, "he_normal", mask_zero=True), *reader(), dtype=tf.int32)
    alone = [net.predict(ids[None, ids > 0])[0] for ids in IDS]
    net.save(tmp_path / "net.npz")
    np.testing.assert_allclose(tf.load(tmp_path / "net.npz").predict(IDS), alone, atol=1e-5)


@pytest.mark.parametrize("padding", [0.0, -1.0, np.nan])
def test_masking_finds_the_padding(padding):
    x = tf.placeholder(tf.float32, ["n", None, 2])
    y = L.GRU(3)(L.Masking(padding)(x))
    session, fetches = tf.Session(), [y, *tf.gradients(y, x.graph.variables)]
    padded = session.run(fetches, {x: np.pad(SEQUENCES, [(0, 0), (1, 2), (0, 0)], constant_values=padding)})
    for got, wanted in zip(padded, session.run(fetches, {x: SEQUENCES}), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_labels_at_padded_steps_teach_nothing():
    predictions = []
    for filler in (0, 2):
        net = stacked([None], L.Embedding(5, 4, mask_zero=True), L.GRU(3, return_sequences=True), L.Dense(3, "softmax"))
        net.fit(IDS, np.where(IDS > 0, IDS % 3, filler), 2, verbose=False)
        predictions.append(net.predict(IDS))
    np.testing.assert_array_equal(*predictions)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [L.GRU, L.LSTM])
def test_a_gated_cell_remembers_for_twenty_steps(kind):
    X = np.random.default_rng(0).integers(4, 8, (2500, 21))
    X[:, 0] -= 4
    net = stacked([None], L.Embedding(8, 8), kind(24), L.Dense(4, "softmax"), dtype=tf.int32)
    net.fit(X[:2000], X[:2000, 0], 50, batch_size=64, optimizer=tf.Adam(0.01), verbose=False)
    assert np.mean(net.classify(X[2000:]) == X[2000:, 0]) > 0.95


def test_where_a_mask_ends():
    h = L.Embedding(5, 4, mask_zero=True)(tf.constant(IDS))
    for node in (h[:, 0], h[::-1], tf.transpose(h, [0, 2, 1]), L.LSTM(4)(h), L.Flatten()(h)):
        assert mask_of(node) is None
    assert mask_of(tf.reduce_sum(h, 1, keepdims=True)) is None and mask_of(tf.expand_dims(h, 0)) is None
    later = tf.squeeze(tf.reduce_sum(L.Dense(1)(h)[:, 1:], -1)[..., None], 2)
    assert tf.Session().run(mask_of(later)).tolist() == (IDS[:, 1:] > 0).tolist()


def test_nothing_but_padding_gives_zeros():
    h = L.Embedding(5, 4, mask_zero=True)(tf.zeros([1, 3], tf.int32))
    outputs = [layer(h) for layer in (L.GlobalAveragePooling1D(), L.GlobalMaxPooling1D(), L.LSTM(2))]
    assert not any(value.any() for value in tf.Session().run(outputs + tf.gradients(outputs, h)))


def with_positions(x):
    return x + L.Embedding(9, 4)(tf.range(tf.shape(x)[1]))


# fmt: off
NETWORKS = {
    "images": (IMAGES, [7, 8, 2], lambda: [
        L.Conv2D(4, (3, 2), 2, "same", groups=2, activation="relu"), L.Conv2DTranspose(2, 3, 2, output_padding=1),
        L.MaxPool2D(3, 2, "same"), L.AveragePooling2D(padding=1), L.Reshape([-1, 2]), L.Flatten()]),
    "images of any size": (IMAGES, [None, None, 2], lambda: [
        L.Conv2D(3, 2, 2, "same", dilation_rate=2), L.MaxPool2D(padding="same"), L.GlobalAveragePooling2D()]),
    "signals": (SEQUENCES, [None, 2], lambda: [
        L.Masking(), L.Conv1D(3, 2, padding="causal"), L.MaxPool1D(), L.AveragePooling1D(1), L.GlobalMaxPooling1D()]),
    "recurrent": (SEQUENCES, [None, 2], lambda: [
        L.SimpleRNN(3, lambda z: z / 2, return_sequences=True, dropout=0.2),
        L.GRU(3, recurrent_activation=lambda z: tf.sigmoid(2 * z), reset_after=False, go_backwards=True)]),
    "text": (IDS, [None], lambda: [
        L.Embedding(5, 4, mask_zero=True), with_positions, Block(), L.Bidirectional(L.LSTM(2, recurrent_dropout=0.2))]),
}
# fmt: on


@pytest.mark.parametrize(("X", "shape", "layers"), NETWORKS.values(), ids=NETWORKS)
def test_training_goes_on_from_a_file_and_onnxruntime_agrees(tmp_path, X, shape, layers):
    net, y = stacked(shape, *layers(), L.Dense(1), dtype=X.dtype), np.linspace(-1, 1, len(X))
    net.fit(X, y, 1, verbose=False)
    net.save(tmp_path / "net.npz")
    again = tf.load(tmp_path / "net.npz")
    assert list(map(repr, again.layers)) == list(map(repr, net.layers))
    for one in (net, again):
        one.fit(X, y, 1, verbose=False)
    np.testing.assert_array_equal(again.predict(X), net.predict(X))
    net.to_onnx(tmp_path / "net.onnx")
    exported = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "net.onnx").run(None, {"Inputs": X})[0]
    np.testing.assert_allclose(exported, net.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "layers", "words"),
    [
        ([28, 28], lambda: [L.Conv2D(4, 3)], r"conv2d 'conv2d'.*channel axis is missing.*\[28, 28, 1\]"),
        ([28, 28], lambda: [L.MaxPool2D(name="pool")], "'pool'.*channel axis is missing"),
        ([784], lambda: [L.Conv2D(4, 3)], "back into an image with a Reshape"),
        ([8, 8, 1], lambda: [L.Flatten(), L.Dropout(0.1), L.Conv2D(4, 3)], "the Flatten before it gives rows"),
        ([8, 8, 1], lambda: [L.Conv1D(4, 3)], "end in 2D"),
        ([3, 32, 32], lambda: [L.Conv2D(4, 3)], "channels first; move the channels to the end"),
        ([1, 8, 8], lambda: [L.Conv2D(4, 3, padding="same"), L.MaxPool2D()], "'max_pool2d'.*channels first"),
        ([8, 8, 1], lambda: [L.MaxPool2D(), L.Conv2D(4, 5)], "'conv2d'.*spans 5 × 5.*input of 4 × 4; use padding"),
        ([8, 8, 3], lambda: [L.Conv2D(4, 3, groups=2)], "groups=2 divides"),
        ([None, None, 1], lambda: [L.Flatten(), L.Dense(1)], "global pooling in place of Flatten"),
        ([10], lambda: [L.Reshape([3, -1])], r"10 values, which do not fill \[3, -1\]"),
        ([5, 2], lambda: [L.LSTM(3), L.Dropout(0.1), L.GRU(3)], "'gru'.*the LSTM before it.*return_sequences=True"),
        ([5, 2], lambda: [L.Bidirectional(L.GRU(3)), L.GRU(3)], "return_sequences=True"),
        ([5, 2], lambda: [L.LSTM(3, return_state=True), L.Dense(3)], "only the first item"),
        ([5], lambda: [L.LSTM(3)], "feature axis is missing.*Embedding"),
        ([5], lambda: [lambda x: tf.cast(x, tf.int32), L.LSTM(3)], "not int32; token ids need an Embedding"),
        ([5, 2], lambda: [lambda x: L.LSTM(3)(x, initial_state=x[:, 0])], r"the list \[h, c\]"),
        ([5, 2], lambda: [lambda x: L.GRU(3)(x, initial_state=x[:, 0])], r"is \[n, 3\]"),
        ([5, 2], lambda: [lambda x: L.GRU(3)(x, mask=x[:, 0] > 0)], r"must be \[n, steps\], not \[n, 2\]"),
        ([8, 8, 1], lambda: [L.Conv2D(4, 3, "relu")], "strides must be a whole number.*not 'relu'"),
        ([5, 2], lambda: [L.LSTM(3, stateful=True)], "no setting 'stateful'.*initial_state"),
        ([5, 2], lambda: [L.Conv1D(3, 2, kernel_regularizer="l2")], "no setting 'kernel_regularizer'.*l2"),
        ([5, 2], lambda: [L.MaxPool1D(data_format="channels_first")], "data_format can only be"),
        ([5, 2], lambda: [L.Bidirectional(L.Dense(2))], "takes a recurrent layer"),
    ],
)
def test_mistakes_are_named_with_their_cure(shape, layers, words):
    with pytest.raises(tf.Error, match=words):
        stacked(shape, *layers())


def test_flat_images_are_taken_if_they_are_meant():
    assert L.Conv2D(2, 1, data_format="channels_last")(L.Input([1, 16, 16])).shape == ("n", 1, 16, 2)


@pytest.mark.parametrize("layer", [L.BatchNormalization(), L.LayerNormalization(), L.MultiHeadAttention(1, 2)])
def test_a_list_of_states_in_place_of_one_node_is_explained(layer):
    with pytest.raises(tf.Error, match="return_state=True"):
        layer(L.LSTM(2, return_state=True)(L.Input([3, 1])))


def test_a_skip_connection_that_does_not_fit_is_explained():
    x = L.Input([8, 8, 3])
    with pytest.raises(tf.Error, match='padding="same"'):
        L.Add()([x, L.Conv2D(3, 3)(x)])
