import enum
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import tfmini as tf

X = np.random.default_rng(0).integers(0, 2, (12, 3)).astype(float)
y = np.arange(12) % 3
NAMES = np.array(["ant", "bee", "cat"])
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def fitted(X, y, sizes=(3, 4, 3), output="softmax", scale="standard"):
    net = tf.Network(sizes, output=output, scale=scale, seed=0)
    net.fit(X, y, epochs=2, batch_size=5, verbose=False)
    return net


def changed(values, place, value):
    values = np.array(values, object if isinstance(value, str | None) else float)
    values[place] = value
    return values


FORMS = {
    "list": X.tolist(),
    "tuples": [tuple(map(int, row)) for row in X],
    **{dtype: X.astype(dtype) for dtype in ("bool", "uint8", "int64", "float16", "float32", ">f8", "object")},
    "read-only": np.broadcast_to(X, X.shape),
    "strided": np.repeat(X, 2, 1)[:, ::2],
    "by columns": np.asfortranarray(X),
    "masked": np.ma.array(X),
    "frame": FRAME,
    "mixed frame": FRAME.astype({"a": bool, "b": "Int64", "c": "float32"}).set_index(np.arange(12)[::-1]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scale", [None, "standard"])
def test_any_form_of_x_gives_what_a_clean_array_gives(form, scale):
    expected = fitted(X, y, scale=scale).predict(X)
    np.testing.assert_array_equal(fitted(FORMS[form], y, scale=scale).predict(FORMS[form]), expected)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (y.tolist(), [0, 1, 2]),
        (y[:, None], [0, 1, 2]),
        (y * 10 - 5, [-5, 5, 15]),
        (y + 1.0, [1.0, 2.0, 3.0]),
        (np.eye(3)[y], [0, 1, 2]),
        (NAMES[y].tolist(), NAMES),
        (pd.Series(NAMES[y]), NAMES),
        (pd.Series(NAMES[y], dtype="category"), NAMES),
        (pd.DataFrame({"kind": NAMES[y]}), NAMES),
        (pd.get_dummies(NAMES[y]), NAMES),
    ],
)
def test_any_form_of_labels_trains_alike_and_comes_back_as_given(labels, classes):
    net, expected = fitted(X, labels), fitted(X, y).predict(X)
    np.testing.assert_array_equal(net.predict(X), expected)
    np.testing.assert_array_equal(net.classify(X), np.array(classes)[expected.argmax(1)], strict=True)


@pytest.mark.parametrize("classes", [[False, True], ["no", "yes"], [-1, 1], [1, 2], [0.0, 1.0]])
def test_two_labels_on_one_sigmoid(classes):
    net = fitted(X, np.array(classes)[y % 2], [3, 1], "sigmoid")
    expected = fitted(X, y % 2, [3, 1], "sigmoid").predict(X)
    np.testing.assert_array_equal(net.predict(X), expected)
    np.testing.assert_array_equal(net.classify(X), np.where(expected[:, 0] > 0.5, *classes[::-1]), strict=True)


def test_probabilities_and_several_labels_a_row_are_targets_as_they_stand():
    soft = tf.Network([1, 1], output="sigmoid", seed=0)
    soft.fit([-1, 1], [0.2, 0.7], optimizer=tf.SGD(2), verbose=False)
    np.testing.assert_allclose(soft.predict([-1, 1]), [[0.2], [0.7]], atol=1e-5)
    several = tf.Network([3, 3], output="sigmoid", seed=0)
    several.fit(X, 1 - X, optimizer=tf.Adam(0.1), verbose=False)
    np.testing.assert_array_equal(several.classify(X), 1 - X)


def test_later_rows_keep_the_first_classes():
    net = fitted(X, NAMES[y])
    assert net.evaluate(X[2], "cat")["loss"] == pytest.approx(-np.log(net.predict(X[2])[0, 2]))
    with pytest.raises(tf.Error, match="'dog' in row 1"):
        net.fit(X[:2], ["cat", "dog"])
    assert fitted(X, y % 2 * 2).classes.tolist() == [0, 1, 2]
    dummies = pd.get_dummies(NAMES[y])
    assert net.evaluate(X, dummies[["cat", "ant", "bee"]]) == net.evaluate(X, NAMES[y])


def test_a_flat_list_is_one_feature_or_one_row():
    column = fitted(X[:, :1], y, [1, 1], "linear").predict(X[:, :1])
    for flat in (X[:, 0].tolist(), FRAME["a"]):
        np.testing.assert_array_equal(fitted(flat, y.tolist(), [1, 1], "linear").predict(flat), column)
    net = fitted(FRAME, y)
    for row in (X[0].tolist(), FRAME.iloc[0][::-1], pd.Series(X[0])):
        np.testing.assert_array_equal(net.predict(row), net.predict(X[:1]))


def test_columns_are_matched_by_name():
    net = fitted(FRAME, y)
    assert net.feature_names == ["a", "b", "c"]
    np.testing.assert_array_equal(net.predict(FRAME.assign(note="text")[["c", "note", "a", "b"]]), net.predict(X))
    with pytest.raises(tf.Error, match=r"lacks the columns \['b'\]"):
        net.predict(FRAME.rename(columns={"b": "B"}))


def test_timestamps_are_scaled_before_they_are_narrowed():
    seconds = np.arange(12)
    expected = fitted(seconds, y, [1, 3]).predict(seconds)
    dates = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=12, freq="s")})
    for times in (seconds + 1_700_000_000, dates, dates["when"].dt.tz_localize("UTC")):
        np.testing.assert_allclose(fitted(times, y, [1, 3]).predict(times), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("bad_X", "bad_y", "words"),
    [
        (changed(X, (7, 1), np.nan), y, "nan in row 7, column 1"),
        (changed(X, (7, 1), np.inf), y, "inf in row 7, column 1"),
        (changed(X, (7, 1), None).tolist(), y, "None in row 7, column 1"),
        (changed(X, (7, 1), "?").tolist(), y, r"'\?' in row 7, column 1"),
        (np.ma.masked_array(X, changed(X * 0, (7, 1), 1)), y, "row 7, column 1"),
        (FRAME.assign(b=NAMES[y]), y, "'ant' in row 0, column 'b'"),
        (FRAME.assign(b=pd.array([1] * 11 + [None], "Int64")), y, "row 11, column 'b'"),
        (X * 1j, y, "only numbers"),
        (X[:, :2], y, "2 columns where 3"),
        (X.T, y, r"X\.T would fit"),
        (X.reshape(12, 3, 1), y, "reshape"),
        ([[1, 2, 3], [1, 2]], [0, 1], "row 1 has 2"),
        ([], [], "no rows"),
        ("iris.csv", y, "must be a list"),
        (X, y[:-1], "12 rows, but y has 11"),
        (X, None, "must be a list"),
        (X, changed(y, 4, np.nan), "no label in row 4"),
        (X, changed(NAMES[y], 4, None), "no label in row 4"),
        (X, changed(y, 4, "two").tolist(), "mixes labels"),
        (X, np.arange(12) % 4, "end it with 4 units"),
        (X, np.linspace(0, 1, 12), "to predict a number"),
        (X, np.eye(4)[y], "4 columns where 3"),
        (X, np.eye(3)[y].T, r"y\.T would fit"),
        (X, np.eye(3)[y] * 2, "between 0 and 1"),
        (X, np.ones((12, 3)), "row 0 of y sums to 3"),
    ],
)
def test_bad_data_is_refused_by_place_before_anything_changes(bad_X, bad_y, words):
    net = tf.Network([3, 3], output="softmax", scale="unit")
    before = net.weights
    with pytest.raises(tf.Error, match=words):
        net.fit(bad_X, bad_y)
    np.testing.assert_array_equal(net.weights, before)
    assert (net.scaler, net.classes, net.feature_names, net.history.epochs) == (None, None, None, 0)


def test_other_refusals():
    net = tf.Network([3, 1], scale="unit")
    with pytest.raises(tf.Error, match="validation X has nan in row 2"):
        net.fit(X, y, validation_data=(changed(X, 2, np.nan), y))
    assert net.scaler is None
    with pytest.raises(tf.Error, match='output="sigmoid"'):
        net.fit(X, NAMES[y % 2])
    with pytest.raises(tf.Error, match="y has nan in row 4"):
        net.fit(X, changed(y, 4, np.nan))
    with pytest.raises(tf.Error, match="flat list of 3 values, and each row needs 2"):
        tf.Network([1, 2]).fit([1, 2, 3], [0.5, 1.5, 0.5])
    with pytest.raises(tf.Error, match="too large for float32"):
        net.predict([1e300, 0, 0])
    with pytest.raises(tf.Error, match="row 40000, column 2"):
        net.predict(changed(np.zeros((50_000, 3)), (40_000, 2), np.nan))


def test_large_data_is_copied_once_by_fit_and_never_by_predict():
    big = np.random.default_rng(0).normal(size=(40_000, 100))
    net, peaks = tf.Network([100, 50, 1], scale="standard", seed=0, tier="numpy"), []
    tracemalloc.start()
    for call in (lambda: net.fit(big, big[:, 0], 1, 500, verbose=False), lambda: net.predict(big)):
        tracemalloc.reset_peak()
        result = call()
        peaks.append(tracemalloc.get_traced_memory()[1] / big.nbytes)
    tracemalloc.stop()
    assert peaks[0] < 0.7  # a float32 copy is half the size
    assert peaks[1] < 0.2
    (W1, W2), (b1, b2) = net.weights, net.biases
    scaled = np.maximum((big - big.mean(0)) / big.std(0) @ W1 + b1, 0) @ W2 + b2
    np.testing.assert_allclose(result, scaled * big[:, 0].std() + big[:, 0].mean(), atol=1e-4)


def test_columns_that_are_named_by_numbers_are_matched_by_name_too():
    numbered, expected = pd.DataFrame(X), fitted(X, y).predict(X)
    net = fitted(numbered, y)
    for later in (numbered[[2, 0, 1]], pd.DataFrame(np.c_[X, y]), FRAME, X):
        np.testing.assert_array_equal(net.predict(later), expected)
    turned = fitted(numbered[[2, 0, 1]], y)
    np.testing.assert_array_equal(turned.predict(numbered), turned.predict(X[:, [2, 0, 1]]))
    with pytest.raises(tf.Error, match=r"lacks the columns \['0'\]"):
        net.predict(pd.DataFrame(X, columns=[1, 2, 3]))
    hot = pd.DataFrame(np.eye(3)[y])
    net = fitted(X, hot[[2, 0, 1]])
    assert net.evaluate(X, hot) == net.evaluate(X, y)


def test_dicts_and_records_are_matched_by_name():
    net, turned = fitted(FRAME, y), FRAME[["c", "a", "b"]]
    for later in (turned.to_dict("list"), turned.to_dict("records"), turned.to_records(), pd.Series(list(X))):
        np.testing.assert_array_equal(net.predict(later), net.predict(X))
    np.testing.assert_array_equal(net.predict(turned.iloc[0].to_dict()), net.predict(X[0]))
    with pytest.raises(tf.Error, match="2 values of 'a', but 1 of 'b'"):
        net.predict({"a": [1, 2], "b": [1], "c": [1, 2]})


def test_every_kind_of_date_counts_the_same_seconds():
    days = pd.Series(pd.date_range("2024-03-01", periods=3))
    scaler = tf.Scaler("unit").fit(days)
    for same in (days.dt.date, list(days.dt.to_pydatetime()), days.dt.tz_localize("UTC"), days.astype("M8[ms]")):
        assert scaler.transform(same).tolist() == [0, 0.5, 1]


def test_one_sigmoid_output_takes_two_classes_in_any_form():
    two = y % 2
    expected = fitted(X, two, (3, 1), "sigmoid").predict(X)
    for labels in (np.eye(2)[two], pd.get_dummies(NAMES[two]), two + 0.5):
        np.testing.assert_array_equal(fitted(X, labels, (3, 1), "sigmoid").predict(X), expected)
    assert fitted(X, pd.get_dummies(NAMES[two]), (3, 1), "sigmoid").classes.tolist() == ["ant", "bee"]


def test_members_of_an_enum_are_labels(tmp_path):
    kinds = np.array(list(enum.Enum("Kind", "PLANT ANIMAL MINERAL")))
    net = fitted(X, list(kinds[y]))
    assert net.classify(X).tolist() == kinds[fitted(X, y).classify(X)].tolist()
    with pytest.raises(tf.Error, match=r"net.classes = net.classes.astype\(str\)"):
        net.save(tmp_path / "net.npz")


def test_values_past_all_floats_are_refused():
    with pytest.raises(tf.Error, match="row 0, column 1"):
        fitted(X, y).predict([[1, 10**400, 1]])
    with pytest.raises(tf.Error, match="no label in row 2"):
        fitted(X, changed(y, 2, np.inf))
    with pytest.raises(tf.Error, match="column 0 of X spans"):
        tf.Scaler("unit").fit([-1.7e308, 1.7e308])


def named_rows(frame):
    series = [row for _, row in frame.iterrows()]
    tuples, dicts = list(frame.itertuples(index=False)), frame.to_dict("records")
    return [series, tuples, dicts, pd.Series(tuples), pd.Series(dicts), list(frame.to_records(index=False))]


@pytest.mark.parametrize("form", range(6))
def test_rows_that_have_names_are_matched_by_them(form):
    targets = pd.DataFrame(X[:, :2] * [2, 5], columns=["u", "v"])
    net = fitted(named_rows(FRAME)[form], named_rows(targets)[form], (3, 2), "linear")
    rows, turned = named_rows(FRAME[["c", "a", "b"]])[form], named_rows(targets[["v", "u"]])[form]
    assert net.feature_names == ["a", "b", "c"]
    assert net.evaluate(rows, turned) == net.evaluate(X, targets.values)
    assert net.evaluate(rows[1], turned[1]) == net.evaluate(X[1], targets.values[1])
    with pytest.raises(tf.Error, match=r"lacks the columns \['u'\]"):
        net.evaluate(X, named_rows(targets.set_axis(["v", "w"], axis=1))[form])


def test_rows_of_a_database_are_matched_by_name():
    net = fitted(FRAME, y)
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        row = database.execute("select 3 as c, 1 as a, 2 as b").fetchone()
    assert net.predict(row).tolist() == net.predict([row]).tolist() == net.predict([1, 2, 3]).tolist()


def test_names_that_a_named_tuple_cannot_hold_go_by_their_order():
    for frame in (FRAME.set_axis(["a (cm)", "b", "c (cm)"], axis=1), pd.DataFrame(X)):
        net = fitted(frame, y)
        np.testing.assert_array_equal(net.predict(list(frame.itertuples())), net.predict(X))


def test_tuples_that_have_lost_their_names_and_their_order_are_refused():
    frame = FRAME.set_axis(["a (cm)", "b (cm)", "c"], axis=1)
    with pytest.raises(tf.Error, match="lacks the columns"):
        fitted(frame, y).predict(list(frame.iloc[:, ::-1].itertuples()))


def test_months_years_and_periods_count_seconds_too():
    days = np.array(["2020-01-01", "2021-01-01", "2024-01-01"], "M8[D]")
    scaler = tf.Scaler("unit").fit(days)
    for same in (days.astype("M8[M]"), days.astype("M8[Y]"), pd.Series(days).dt.to_period("M")):
        assert scaler.transform(same).tolist() == [0, 366 / 1461, 1]
    assert tf.Scaler("unit").fit(np.array([0, 2], "m8[Y]")).transform(np.array([6], "m8[M]")) == [0.25]


def test_a_dict_is_split_part_by_part():
    (train, labels), _ = tf.datasets.split({"rows": X, "at": list(range(12))}, {"kind": y})
    assert (train["rows"] == X[train["at"]]).all() and (labels["kind"] == y[train["at"]]).all()
