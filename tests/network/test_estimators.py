"""Tables as students have them, and Networks among scikit-learn's tools."""

import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import tfmini as tf

FRAME = pd.DataFrame(
    {
        "fare": [7.0, 70, 8, 50],
        "sex": ["m", "f", "f", "m"],
        "age": [22, None, 26, 35],
        "port": pd.Categorical(["S", None, "C", "S"]),
        "siblings": pd.array([1, 0, None, 1], "Int64"),
    }
)


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (FRAME, "text in ['sex', 'port'] and missing values in ['age', 'port', 'siblings']"),
        (FRAME[["fare", "age"]], "it has missing values in ['age']."),
        (FRAME[["sex"]], "it has text in ['sex']."),
        (FRAME.astype({"port": "string"}).assign(cabin=[1, "B2", 3, "C"]), "text in ['sex', 'port', 'cabin']"),
        (FRAME.set_axis(range(5), axis=1), "text in [1, 3]"),
    ],
)
def test_one_error_names_all_columns_and_its_lines_mend_them(frame, named):
    for model in (tf.NetworkClassifier(), tf.Network([frame.shape[1], 2])):
        with pytest.raises(tf.errors.DataError) as caught:
            model.fit(frame, [0, 1, 1, 0])
        assert named in str(caught.value)
    exec(textwrap.dedent(str(caught.value).partition("the rest:\n")[2]), space := {"X": frame})
    assert tf.Network([space["X"].shape[1], 2]).fit(space["X"], [0, 1, 1, 0], 1, verbose=False).epochs == 1


def test_a_search_over_a_pipeline_finds_the_hidden_layer_that_xor_needs():
    frame = pd.DataFrame({"a": ["no", "no", "yes", "yes"] * 10, "b": [0, 1000] * 20})
    prepare = make_column_transformer((OneHotEncoder(), ["a"]), remainder="passthrough")
    pipeline = make_pipeline(prepare, tf.NetworkClassifier(epochs=60, learning_rate=0.05, random_state=0))
    y = ["same", "other", "other", "same"] * 10
    search = GridSearchCV(pipeline, {"networkclassifier__hidden": [(), 8]}, cv=2).fit(frame, y)
    assert search.best_params_ == {"networkclassifier__hidden": 8} and search.predict(frame).tolist() == y


def test_the_regressor_scales_its_targets():
    X, _ = tf.datasets.moons(100)
    model = tf.NetworkRegressor(epochs=50, learning_rate=0.02, random_state=0)
    assert cross_val_score(model, X, 2e5 + 3e4 * X[:, 0], cv=2).min() > 0.98


@pytest.mark.slow
@pytest.mark.parametrize("kind", [tf.NetworkClassifier, tf.NetworkRegressor])
def test_scikit_learns_checks_pass(kind):
    results = check_estimator(kind(), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert [(one["check_name"], one["exception"]) for one in results if one["status"] == "failed"] == []
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.slow
def test_only_the_estimators_need_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from tfmini import *; import tfmini; tfmini.NetworkRegressor"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert 'pip install ".[sklearn]"' in error and "classifier or a regressor" in error


def test_predictions_are_those_of_the_network():
    X, y = tf.datasets.blobs(30)
    model = tf.NetworkClassifier(epochs=2).fit(X, y + 5)
    np.testing.assert_array_equal(model.predict(X), model.network_.classify(X))
