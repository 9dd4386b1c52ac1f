"""Pictures as users hold them."""

import copy
import tracemalloc

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import on_each_tier
from tfmini import layers as L

rng = np.random.default_rng(0)
X = (rng.random((24, 6, 6, 3)) * [255, 100, 20]).astype(np.uint8)
y = np.array(["cat", "dog"] * 12)


def network(channels=3, *middle, **settings):
    layers = [L.Input([6, 6, channels]), L.Conv2D(2, 3), *middle, L.Flatten(), L.Dense(2, "softmax")]
    return tf.Network.from_layers(layers, seed=0, **settings)


@on_each_tier
@pytest.mark.parametrize("scale", [None, "standard"])
def test_bytes_give_what_floats_give(tier, scale):
    results = []
    for images in (X, X.astype(np.float32)):
        net = network(scale=scale, tier=tier)
        history = net.fit(images, y, 2, 8, tf.Adam(1e-3), validation_data=(images[:5], y[:5]), verbose=False)
        results.append([*history.loss, *history.val_loss, *net.predict(list(images)).ravel()])
    np.testing.assert_allclose(*results, rtol=1e-5, atol=1e-7)
    if scale:
        np.testing.assert_allclose([net.scaler.offset, net.scaler.spread], [X.mean((0, 1, 2)), X.std((0, 1, 2))])


@pytest.mark.slow
def test_no_step_makes_a_float_copy_of_the_set():
    images = rng.integers(256, size=(8000, 32, 32), dtype=np.uint8)
    layers = [L.Input([32, 32, 1]), L.Flatten(), L.Dense(2, "softmax")]
    net, labels = tf.Network.from_layers(layers, scale="unit", tier="numpy"), np.arange(8000) % 2
    net.rows_at_a_time = 32
    tracemalloc.start()
    net.fit(images, labels, 1, 128, validation_data=(images, labels), verbose=False)
    net.predict(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * images.nbytes


def test_large_pictures_go_a_few_at_a_time():
    net = tf.Network.from_layers([L.Input([None, None, 3]), L.Conv2D(16, 1), L.GlobalAveragePooling2D()])
    assert net.block_rows([(1000, 224, 224, 3)]) <= 4 < 256 <= net.block_rows([(1000, 8, 8, 3)])


def test_one_channel_needs_no_axis_and_one_picture_no_list():
    import pandas as pd

    net = network(1)
    want = net.predict(X[..., :1])
    for images in (X[..., 0], list(X[..., 0]), X[..., 0].tolist(), pd.Series(list(X[..., 0]))):
        np.testing.assert_allclose(net.predict(images), want, rtol=1e-4, atol=1e-7)
    for image in (X[0, ..., 0], X[0, ..., :1], [X[0, ..., 0]]):
        np.testing.assert_allclose(net.predict(image), want[:1], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (X.transpose(0, 3, 1, 2), r"channels first.*np.moveaxis\(X, 1, -1\)"),
        (X[0].transpose(2, 0, 1), r"channels first.*np.moveaxis\(X, 0, -1\)"),
        (X.reshape(24, -1), r"X.reshape\(-1, 6, 6, 3\)"),
        (X[..., 0], "1 for the number of channels"),
        ([X[0], X[1, :, :4]], r"row 1 is \[6, 4, 3\]"),
    ],
)
def test_a_wrong_shape_is_told_its_cure(images, cause):
    with pytest.raises(tf.errors.DataError, match=cause):
        network().predict(images)


def test_a_missing_flatten_is_named():
    net = tf.Network.from_layers([L.Input([6, 6, 3]), L.Conv2D(2, 3), L.Dense(2, "softmax")])
    for labels in (y, np.arange(24) % 2, np.eye(2)[np.arange(24) % 2]):
        with pytest.raises(tf.errors.DataError, match="Flatten"):
            net.fit(X, labels)


def test_pictures_as_targets():
    def autoencoder(last):
        layers = [L.Input([6, 6, 1]), L.Conv2D(2, 2, 2), L.Conv2DTranspose(1, 2, 2, activation=last)]
        return tf.Network.from_layers(layers, scale="standard", seed=0)

    grey, nets = X[..., 0], [autoencoder(None), autoencoder(None)]
    for net, images in zip(nets, (grey, grey.astype(float)), strict=True):
        net.fit(images, images, 2, verbose=False)
        errors = (net.predict(images)[..., 0] - grey) ** 2
        assert net.evaluate(images, images) == pytest.approx({"loss": errors.sum() / 48, "mse": errors.mean()}, 1e-5)
    np.testing.assert_allclose(nets[0].history.loss, nets[1].history.loss, rtol=1e-6)
    with pytest.raises(tf.errors.DataError, match="divide pictures by 255"):
        autoencoder("sigmoid").fit(grey, grey)
    assert list(autoencoder("sigmoid").evaluate(grey, grey / 255)) == ["loss", "mse"]


def test_batch_normalisation_predicts_with_the_statistics_of_the_last_weights():
    net = network(3, L.BatchNormalization(), L.Dropout(0.5), L.Conv2D(2, 2, name="second"), L.BatchNormalization())
    for images in (X, 255 - X):
        history = net.fit(images, y, 2, 8, tf.Adam(0.05), validation_data=(images, y), verbose=False)
        for at in (1, 4):
            given = net.predict(images, layer=at - 1)
            want = [given.mean((0, 1, 2)), given.var((0, 1, 2))]
            np.testing.assert_allclose(net.layers[at].get_weights()[2:], want, rtol=1e-3, atol=1e-4)
        assert history.val_loss[-1] == pytest.approx(net.evaluate(images, y)["loss"], 1e-5)


def test_measured_statistics_do_not_disturb_going_on(tmp_path):
    once = network(3, L.Flatten(), L.BatchNormalization(), tier="numpy")
    twice = copy.copy(once)
    once.fit(X[:17], y[:17], 3, 8, verbose=False)  # the last batch, of one row, uses the running averages
    twice.fit(X[:17], y[:17], 2, 8, verbose=False)
    twice.save(tmp_path / "net.npz")
    (twice := tf.load(tmp_path / "net.npz")).fit(X[:17], y[:17], 1, verbose=False)
    np.testing.assert_array_equal(once.predict(X), twice.predict(X))


def test_a_few_new_rows_at_a_time_keep_the_running_averages():
    net = tf.Network.from_layers([L.Input([1]), L.BatchNormalization(), L.Dense(1)], seed=0)
    for centre in [0, 10] * 10:
        net.fit([centre - 1, centre + 1], [0.5, 1.5], 1, verbose=False)
    assert net.layers[0].get_weights()[2] == pytest.approx(5, abs=1)


def test_the_bar_moves_within_an_epoch(monkeypatch):
    shown = []
    monkeypatch.setattr("tqdm.tqdm.update", lambda bar, steps: shown.append((steps / bar.total, bar.postfix)))
    layers = [L.Input([None, 1]), L.Conv1D(4, 3), L.GlobalAveragePooling1D(), L.Dense(1)]
    tf.Network.from_layers(layers, tier="numpy").fit(np.ones((64, 20_000), np.uint8), np.ones(64), 1, 8)
    assert 0 < shown[0][0] < 1 and "loss=" in shown[0][1] and shown[-1][0] == 1


@pytest.mark.parametrize("shape", [[6], [2, 3]])
def test_a_network_that_flattens_takes_pictures_and_flat_rows(shape):
    rows = np.arange(24.0).reshape(4, 6)
    net = tf.Network.from_layers([L.Input(shape), lambda x: x / 255, L.Flatten(), L.Dense(2)], seed=0)
    for given in (rows, rows.tolist(), rows.reshape(4, 2, 3), rows[0]):
        np.testing.assert_allclose(net.predict(given)[0], rows[0] / 255 @ net.weights[0], rtol=1e-5)
    by_column = tf.Network.from_layers([L.Input([2, 3]), lambda x: x / [1.0, 2, 3], L.Flatten(), L.Dense(2)])
    with pytest.raises(tf.errors.DataError, match="reshape"):
        by_column.predict(rows)
