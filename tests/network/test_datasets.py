import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tfmini import datasets
from tfmini.datasets import handwriting


def test_gates_match_pythons_operators():
    for name, gate in {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}.items():
        X, y = datasets.logic_gate(name)
        np.testing.assert_array_equal(y, gate(*X.T))
        np.testing.assert_array_equal(datasets.logic_gate("XNOR" if name == "xor" else f"n{name}")[1], 1 - y)


@pytest.mark.parametrize(
    "make",
    [
        getattr(datasets, name)
        for name in ("moons", "circles", "spirals", "blobs", "quadrants", "noisy_curve", "noisy_surface")
    ],
)
def test_a_seed_fixes_the_rows(make):
    X, y = make(31)
    assert len(X) == len(y) == 31
    assert make(31)[1].tolist() == y.tolist() != make(31, seed=1)[1].tolist()


def test_without_noise_the_points_lie_on_their_curves():
    X, y = datasets.circles(noise=0)
    np.testing.assert_allclose(np.hypot(*X.T), np.where(y, 0.5, 1), atol=1e-6)
    X, y = datasets.moons(noise=0)
    np.testing.assert_allclose(np.hypot(*(X - np.outer(y, [1, 0.5])).T), 1, atol=1e-6)
    X, y = datasets.blobs(noise=0, classes=4)
    np.testing.assert_allclose(X, np.array([[2, 0], [0, 2], [-2, 0], [0, -2]])[y], atol=1e-6)
    X, y = datasets.quadrants(noise=0)
    assert np.array_equal(y, (X[:, 0] > 0) ^ (X[:, 1] > 0))
    X, y = datasets.noisy_surface(noise=0)
    assert np.allclose(y, np.sin(np.pi * X[:, 0]) * np.cos(np.pi * X[:, 1] / 2), atol=1e-6)
    X, y = datasets.noisy_curve(5, noise=0)
    np.testing.assert_allclose(y, [0, -1, 0, 1, 0], atol=1e-6)


def test_spirals_need_hidden_layers():
    X, y = datasets.spirals()
    line, deep = (tf.Network(sizes, output="sigmoid", seed=0) for sizes in ([2, 1], [2, 32, 32, 1]))
    for net in (line, deep):
        net.fit(X, y, verbose=False)
    assert line.evaluate(X, y)["accuracy"] < 0.7
    assert deep.evaluate(X, y)["accuracy"] > 0.97


def test_split_keeps_rows_with_their_labels_and_frames_as_frames():
    frame = pd.DataFrame({"a": range(20)}, index=range(100, 120))
    (X_train, y_train), (X_test, y_test) = datasets.split(frame, list(range(20)))
    assert (X_train["a"].tolist(), X_test["a"].tolist(), len(y_test)) == (y_train, y_test, 5)
    assert sorted(y_train + y_test) == list(range(20))
    with pytest.raises(tf.Error, match="one part empty"):
        datasets.split([1], [1])


def test_split_takes_sample_weights_along():
    train, test = datasets.split(np.arange(8), np.arange(8) + 10, sample_weight=list(range(20, 28)))
    for X, y, weights in (train, test):
        assert (X + 20).tolist() == (y + 10).tolist() == weights


@pytest.mark.parametrize(("make", "classes"), [(datasets.digits, 10), (datasets.shapes, 4)])
def test_pictures_are_bytes_that_show_their_class(make, classes):
    X, y = make(200, size=12)
    assert (X.shape, X.dtype, X.min(), len(set(y))) == ((200, 12, 12, 1), np.uint8, 0, classes)
    np.testing.assert_array_equal(X, make(200, size=12)[0])
    rows = X.reshape(200, -1).astype(float)
    nearest = np.linalg.norm(rows[:40, None] - rows[40:], axis=-1).argmin(1)
    assert np.mean(y[40:][nearest] == y[:40]) > 2 / classes


def test_sequences_hold_their_answers():
    X, y = datasets.recall(5)
    assert X.shape == (5, 21) and y.tolist() == [row[0] for row in X]
    X, y = datasets.sorting(5)
    assert y.tolist() == [sorted(row) for row in X]
    X, y = datasets.waves(5, noise=0, length=4)
    a, b, c, d = X[..., 0].T  # in a sine wave, the two neighbours of each value add up to one multiple of it
    np.testing.assert_allclose((c + y) * b, (a + c) * d, atol=1e-5)
    assert datasets.rhyme().splitlines()[1] == "This is the malt that lay in the house that Jack built."


def test_windows_and_padding():
    X, y = datasets.windows(range(6), 3, step=2)
    assert (X.tolist(), y.tolist()) == ([[0, 1, 2], [2, 3, 4]], [[1, 2, 3], [3, 4, 5]])
    assert datasets.pad([[1, 2, 3], [4], []], 2, -1).tolist() == [[1, 2], [4, -1], [-1, -1]]
    assert datasets.pad([["a"], ["b", "c"]], value="none").tolist() == [["a", "none"], ["b", "c"]]
    for attempt in (lambda: datasets.windows([1, 2], 2), lambda: datasets.pad([1, 2])):
        with pytest.raises(tf.errors.DataError):
            attempt()


def test_mnist_comes_from_a_server_once_and_then_from_its_folder(tmp_path, monkeypatch):
    images, labels = np.arange(3 * 784).astype(np.uint8).reshape(3, 28, 28), np.uint8([7, 1, 4])
    (served := tmp_path / "served").mkdir()
    for name in handwriting.SHA256:
        array = images if "images" in name else labels
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (served / name).write_bytes(gzip.compress(header + array.tobytes()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(handwriting, "SOURCE_URL", f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(tf.Error, match="SHA-256"):
            datasets.mnist()
        sums = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in served.iterdir()}
        monkeypatch.setattr(handwriting, "SHA256", {name: sums[name] for name in handwriting.SHA256})
        downloaded = datasets.mnist()
        server.shutdown()
    for X, y in (*downloaded, *datasets.mnist(), *datasets.mnist(served)):
        np.testing.assert_array_equal(X, images, strict=True)
        assert y.tolist() == [7, 1, 4]
    with pytest.raises(tf.Error, match="folder of its own"):
        datasets.mnist(source_url=served.as_uri())
    (tmp_path / "datasets/mnist.npz").write_bytes(b"PK\3\4 cut short")
    with pytest.raises(tf.Error, match="is not whole"):
        datasets.mnist()
