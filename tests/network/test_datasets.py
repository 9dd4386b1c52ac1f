import numpy as np
import pandas as pd
import pytest

import tfmini as tf
from tfmini import datasets


def test_gates_match_pythons_operators():
    for name, gate in {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}.items():
        X, y = datasets.logic_gate(name)
        np.testing.assert_array_equal(y, gate(*X.T))
        np.testing.assert_array_equal(datasets.logic_gate("XNOR" if name == "xor" else f"n{name}")[1], 1 - y)


@pytest.mark.parametrize(
    "make", [datasets.moons, datasets.circles, datasets.spirals, datasets.blobs, datasets.noisy_curve]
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
