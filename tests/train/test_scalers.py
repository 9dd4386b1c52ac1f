import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import tfmini as tf

PEERS = {"unit": MinMaxScaler(), "symmetric": MinMaxScaler((-1, 1)), "standard": StandardScaler()}
STEPS = np.array([0, 1, 2, 7], np.int64)


@pytest.mark.parametrize("kind", PEERS)
def test_scalers_agree_with_scikit_learn_on_unseen_rows_and_invert(kind):
    train, test = np.random.default_rng(0).normal([0, 50, -3], [1, 20, 0.01], (2, 30_000, 3))
    scaler = tf.Scaler(kind).fit(train)
    np.testing.assert_allclose(scaler.transform(test), PEERS[kind].fit(train).transform(test), atol=1e-9)
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(test)), test)


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize(
    "column",
    [
        STEPS * 1e-200,
        STEPS * 1e300,
        STEPS + 1_700_000_000,
        STEPS * 10**9 + 1_700_000_000 * 10**9,
        (STEPS * 36 - 128).astype(np.int8),
        (STEPS * 36).astype(np.uint8),
        (STEPS * 8192).astype(np.float16),
        np.datetime64("2024-01-01") + STEPS.astype("timedelta64[D]"),
    ],
    ids=lambda column: f"{column.dtype}",
)
def test_any_size_offset_and_dtype_scales_alike(kind, column):
    expected = PEERS[kind].fit_transform(STEPS[:, None]).ravel()
    np.testing.assert_allclose(tf.Scaler(kind).fit(column).transform(column), expected, atol=1e-6)


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize("column", [[0.1] * 7, [0] * 3, [0.1 + 0.2, 0.3], [1e300], [True, True]])
def test_a_constant_column_becomes_zero_and_a_later_change_stays_its_size(kind, column):
    scaler = tf.Scaler(kind).fit(column)
    np.testing.assert_allclose(scaler.transform(column), 0, atol=1e-15)
    assert abs(scaler.transform([column[0] + 1.0])) <= 1.001


def test_frames_are_matched_by_name_and_nodes_are_scaled_in_the_graph():
    frame = pd.DataFrame({"a": [0, 10], "b": [1.0, 3.0]})
    scaler, x = tf.Scaler("unit").fit(frame), tf.placeholder(shape=[None, 2])
    np.testing.assert_array_equal(scaler.transform(frame[["b", "a"]]), [[0, 0], [1, 1]])
    np.testing.assert_array_equal(tf.Session().run(scaler.transform(x), {x: [[5, 2]]}), [[0.5, 0.5]])


def test_mistakes_are_named():
    with pytest.raises(tf.Error, match="choose from"):
        tf.Scaler("minmax")
    with pytest.raises(tf.Error, match="fit"):
        tf.Scaler().transform([1, 2])
    with pytest.raises(tf.Error, match="row 1, column 0"):
        tf.Scaler().fit([1, np.nan])
