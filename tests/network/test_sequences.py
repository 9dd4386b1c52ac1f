"""Sequences, token ids, and a label for each step."""

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import on_each_tier
from tfmini import layers as L

rng = np.random.default_rng(0)
IDS = [rng.integers(1, 6, length).tolist() for length in (3, 1, 5, 2, 5, 4)]
TAGS = [[["noun", "verb", "other"][token % 3] for token in row] for row in IDS]
SERIES = [rng.normal(50, 5, (len(row), 2)) for row in IDS]
KINDS = ["a", "b"] * 3


def tagger(mask_zero=True, *middle, **settings):
    layers = [L.Embedding(6, 3, mask_zero=mask_zero), L.Bidirectional(L.SimpleRNN(2, return_sequences=True)), *middle]
    return tf.Network.from_layers([L.Input([None]), *layers, L.Dense(3, "softmax")], seed=0, **settings)


def reader(*first, **settings):
    return tf.Network.from_layers([L.Input([None, 2]), *first, L.GRU(3), L.Dense(2, "softmax")], seed=0, **settings)


def trained(net, X, y, **settings):
    net.fit(X, y, 2, 4, tf.SGD(0.3), verbose=False, **settings)
    return net


def assert_alike(one, other):
    for a, b in zip(one.weights + one.biases, other.weights + other.biases, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


@on_each_tier
def test_padded_steps_are_left_out_of_the_loss_and_the_metrics(tier):
    net = trained(tagger(False, tier=tier), IDS, TAGS)
    chances, tags = np.concatenate([net.predict([row])[0] for row in IDS]), np.concatenate(TAGS)
    want = {
        "loss": -np.log(chances[tags[:, None] == net.classes]).mean(),
        "accuracy": np.mean(net.classes[chances.argmax(1)] == tags),
    }
    assert net.evaluate(IDS, TAGS) == pytest.approx(want, 1e-5)
    np.testing.assert_allclose(np.concatenate(net.predict(IDS)), chances, rtol=1e-5)
    assert [len(row) for row in net.classify(IDS)] == [len(row) for row in IDS]


@pytest.mark.slow
def test_neither_the_amount_of_padding_nor_its_labels_matter():
    want = trained(tagger(True, L.BatchNormalization()), IDS, TAGS, class_weight="balanced")
    for length, label in ((5, ""), (8, "noun")):
        X, y = tf.datasets.pad(IDS, length), tf.datasets.pad(TAGS, length, label)
        assert_alike(trained(tagger(True, L.BatchNormalization()), X.astype(float), y, class_weight="balanced"), want)
    codes = [np.searchsorted(want.classes, row) for row in TAGS]
    y = tf.datasets.pad(codes, 8, -100)
    assert_alike(trained(tagger(True, L.BatchNormalization()), X, y, class_weight="balanced"), want)


def test_numbers_for_each_step():
    layers = [L.Input([None, 2]), L.SimpleRNN(3, return_sequences=True), L.Dense(1)]
    y = [100 * row.sum(1) for row in SERIES]
    net = trained(tf.Network.from_layers(layers, scale="standard", seed=0), SERIES, y)
    errors = np.concatenate(net.predict(SERIES))[:, 0] - np.concatenate(y)
    assert net.evaluate(SERIES, y, "mae") == pytest.approx(
        {"loss": errors @ errors / 12, "mae": abs(errors).mean()}, 1e-4
    )
    assert net.target_scaler.offset == pytest.approx(np.concatenate(y).mean())


@pytest.mark.slow
def test_scaling_leaves_padding_out(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")

    def averager(*first):
        layers = [L.Input([None, 2]), *first, L.Dense(3, "tanh"), L.GlobalAveragePooling1D(), L.Dense(2, "softmax")]
        return tf.Network.from_layers(layers, scale="standard", seed=0)

    want = trained(averager(), SERIES, KINDS)
    np.testing.assert_allclose(want.scaler.offset, np.concatenate(SERIES).mean(0))
    X = tf.datasets.pad(SERIES, 7, -1)
    net = trained(averager(L.Masking(-1)), X, KINDS)
    net.save(tmp_path / "net.npz")
    net.to_onnx(tmp_path / "net.onnx")
    exported = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"Inputs": X.astype(np.float32)})[0]
    for got in (tf.load(tmp_path / "net.npz").predict(X), exported):
        np.testing.assert_allclose(got, want.predict(SERIES), atol=1e-5)


def test_a_real_step_is_never_scaled_into_padding():
    net = tf.Network.from_layers([L.Input([3, 1]), L.Masking(), L.GlobalAveragePooling1D(), L.Dense(1)], scale="unit")
    net.fit([[2, 4, 0]], [0.5], 0, verbose=False)
    assert net.predict([[2, 4, 0]], layer=1) == pytest.approx(0.5, 1e-5)


def test_one_sequence_needs_no_list():
    net = tagger(False)
    assert net.evaluate([1, 2, 3], [0, 1, 2]) == net.evaluate([[1, 2, 3]], [[0, 1, 2]])


def test_token_ids_are_checked_first_and_never_scaled():
    net = tagger(scale="standard")
    for wrong, cause in ((6, "input_dim"), (-1, "from 0 to 5"), (1.5, "whole numbers")):
        with pytest.raises(tf.errors.DataError, match=rf"row 1, at \[2\].*{cause}"):
            net.fit([[1, 2, 3], [1, 2, wrong]], [[0, 1, 2]] * 2)
    assert net.classes is None and trained(net, IDS, TAGS).scaler is None


def test_a_cut_recurrent_network_keeps_its_scaler():
    net = trained(reader(scale="standard"), SERIES, KINDS)
    new = tf.Network.from_layers([net.up_to(0), L.Dense(1)])
    np.testing.assert_allclose(new.predict(SERIES, layer=0), net.predict(SERIES, layer=0), rtol=1e-6)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (
            lambda: reader(lambda x: x - tf.reduce_mean(x, 1, keepdims=True)).fit(SERIES, KINDS),
            "cannot skip padding.*tf.datasets.pad",
        ),
        (lambda: tf.Network.from_layers([L.Input([5, 2]), L.GRU(1)]).predict(SERIES), "None for the length"),
        (lambda: tf.Network.from_layers([L.Input([5, 2]), L.GRU(1)]).predict(SERIES[:1] * 2), "None for the length"),
        (lambda: tf.Network.from_layers([L.Input([5]), L.Embedding(6, 1)]).predict([[1] * 7]), "None for the length"),
        (lambda: tagger().fit(IDS, TAGS[::-1]), "row 0 of y has 4 steps, where the output has 3"),
        (lambda: tagger().fit(IDS, KINDS), "return_sequences"),
        (lambda: tagger(False).fit([[1, 2, 3]] * 2, [[0, 1]] * 2), r"\[2, 2\].*\[n, 3, 3\]"),
        (lambda: reader().fit(np.ones((2, 4, 2)), [[0, 1, 0, 1]] * 2), "return_sequences=True"),
        (lambda: tagger().predict([[1], []]), "row 1 of X is an empty sequence"),
        (lambda: tagger().predict([["a", "cat"], ["no"]]), "give each word or letter a number"),
    ],
)
def test_mistakes_are_told_their_cause(attempt, cause):
    with pytest.raises(tf.errors.DataError, match=cause):
        attempt()


@pytest.mark.parametrize("value", [-999.9, np.nan])
def test_any_mask_value_goes_with_lists_scalers_and_export(value, tmp_path):
    def net():
        return reader(L.Masking(value), L.BatchNormalization(), scale="standard")

    padded = tf.datasets.pad(SERIES, value=value).astype(np.float32)
    from_lists, from_padded = trained(net(), SERIES, KINDS), trained(net(), padded, KINDS)
    assert_alike(from_lists, from_padded)
    want = from_lists.predict(SERIES)
    np.testing.assert_allclose(from_padded.predict(padded.astype(float)), want, atol=1e-4)
    from_padded.to_onnx(tmp_path / "reader.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "reader.onnx")
    np.testing.assert_allclose(session.run(None, {"Inputs": padded})[0], want, atol=1e-4)
    padded[2, 1, 0] = np.nan
    with pytest.raises(tf.errors.DataError, match=r"nan in row 2, at \[1, 0\]"):
        from_padded.predict(padded)


def test_a_scaler_keeps_the_padding_for_a_mask_of_ones_own():
    x = L.Input([None, 2])
    last = L.GRU(3)(x, mask=tf.reduce_any(tf.not_equal(x, 0), -1))
    net = tf.Network.from_nodes(x, L.Dense(2, "softmax")(last), scale="standard", seed=0)
    trained(net, tf.datasets.pad(SERIES), KINDS)
    np.testing.assert_allclose(net.scaler.offset, np.concatenate(SERIES).mean(0))
    np.testing.assert_allclose(net.predict(tf.datasets.pad(SERIES)), net.predict(SERIES), atol=1e-5)


def test_sequences_in_frames_go_by_their_columns_names():
    frames = [pytest.importorskip("pandas").DataFrame(steps, columns=["heat", "wind"]) for steps in SERIES]
    net = trained(reader(scale="standard"), frames, KINDS)
    turned = [frame[["wind", "heat"]].assign(town="Bath") for frame in frames]
    assert np.array_equal(net.predict(turned), net.predict(SERIES))
    assert np.array_equal(net.predict(turned[0]), net.predict(SERIES[0]))


def test_a_sequence_that_is_shorter_than_a_kernel_is_named():
    with pytest.raises(tf.errors.DataError, match=r"row 1 of X.*tf.datasets.pad"):
        trained(reader(L.Conv1D(2, 2)), SERIES, KINDS)


@pytest.mark.parametrize(
    "layers",
    [
        lambda: [L.Conv1D(3, 3, strides=2, padding="same"), L.GlobalAveragePooling1D()],
        lambda: [L.Dense(3), lambda x: tf.reduce_sum(x, 1)],  # padding adds only the bias, which starts at 0
    ],
)
def test_padding_that_would_count_only_for_some_lengths_or_weights_is_refused(layers):
    net = tf.Network.from_layers([L.Input([None, 2]), *layers(), L.Dense(2)], seed=0)
    with pytest.raises(tf.errors.DataError, match="cannot skip padding"):
        trained(net, [np.ones((length, 2)) for length in (2, 2, 3, 11)], KINDS[:4])


def test_a_few_clean_rows_get_the_answers_and_the_errors_of_a_list():
    layers = [L.Input([3], dtype=tf.int32), L.Embedding(5, 2), L.GRU(2)]
    reader, ids = tf.Network.from_layers(layers, seed=0), np.array([[1, 4, 0], [2, 2, 3]])
    assert np.array_equal(reader.predict(ids), reader.predict(ids.tolist()))
    for wrong in (5, -1, 1.5, 2**32 + 1):
        with pytest.raises(tf.errors.DataError, match="row 1"):
            reader.predict(np.array([[1, 4, 0], [2, wrong, 3]]))
    pictures = np.random.default_rng(0).integers(256, size=(4, 3, 3, 2), dtype=np.uint8)
    viewer = tf.Network.from_layers([L.Input([3, 3, 2]), L.Conv2D(1, 3), L.Flatten()], scale="standard", seed=0)
    viewer.fit(pictures, [1.0, 20, 3, 40], 1, verbose=False)
    np.testing.assert_allclose(viewer.predict(pictures), viewer.predict(pictures.tolist()), rtol=1e-6)
    with pytest.raises(tf.errors.DataError, match=r"row 1, at \[0, 0, 0\]"):
        viewer.predict(np.where(np.arange(4)[:, None, None, None] == 1, np.nan, pictures))
