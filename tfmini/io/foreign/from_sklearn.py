"""scikit-learn: multi-layer perceptrons and linear models, alone or after scalers in a Pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.io.foreign import activations
from tfmini.io.foreign.source import Run, SourceValues, library_class, refusal
from tfmini.io.foreign.stack import DenseStack
from tfmini.train.encodings import OutputEncoding

_REGRESSIONS = {"LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "SGDRegressor"}


@contextmanager
def reading(model: Any) -> Iterator[tuple[DenseStack, Run]]:
    stack, steps = DenseStack(), _steps(model, type(model).__name__)
    for part, step in steps:
        _add(stack, part, step)
    if steps and (names := getattr(steps[0][1], "feature_names_in_", None)) is not None:
        stack.feature_names = [str(name) for name in names]
    yield stack, partial(_run, model, [step for _, step in steps])


def _run(model: Any, steps: list[Any], rows: Array) -> SourceValues:
    """Each step gets a copy of the rows, since a scaler may work in place."""
    *scalers, last = steps
    scaled = rows.copy()
    for scaler in scalers:
        scaled = np.array(scaler.transform(scaled))
    hidden = [None] * len(getattr(last, "coefs_", ()))
    dense_inputs = last._forward_pass([scaled, *hidden])[:-1] if hidden else [scaled]
    if not hasattr(last, "classes_"):
        return SourceValues(rows, dense_inputs, model.predict(rows.copy()))
    units = last.coefs_[-1].shape[1] if hidden else last.coef_.shape[0]  # one unit gives the second of two classes
    return SourceValues(rows, dense_inputs, model.predict_proba(rows.copy())[:, -units:], model.predict(rows.copy()))


def _kind(step: Any) -> str | None:
    return library_class(step, "sklearn", "transform", "predict", "predict_proba", "decision_function")


def _steps(model: Any, part: str) -> list[tuple[str, Any]]:
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if _kind(model) == "Pipeline":
        named = [(f"the step {name!r} ({type(step).__name__})", step) for name, step in model.steps]
        return [inner for name, step in named for inner in _steps(step, name)]
    return _steps(model.best_estimator_, part) if hasattr(model, "best_estimator_") else [(part, model)]


def _add(stack: DenseStack, part: str, step: Any) -> None:
    kind = _kind(step)
    reader = _regression if kind in _REGRESSIONS else _READERS.get(kind or "")
    if reader is None:
        raise refusal(part)
    if not any(hasattr(step, name) for name in ("n_features_in_", "coef_", "coefs_")):
        raise ArgumentError(f"{part} has no values yet: call its fit method first")
    reader(stack, part, step)


def _perceptron(stack: DenseStack, part: str, mlp: Any) -> None:
    names = [*[mlp.activation] * (len(mlp.coefs_) - 1), mlp.out_activation_]
    for number, (weights, biases, name) in enumerate(zip(mlp.coefs_, mlp.intercepts_, names, strict=True), 1):
        if (function := activations.named(name)) is None:
            raise refusal(part, f"tfmini does not know its activation {name!r}")
        stack.dense(layer := f"layer {number} of {part}", np.asarray(weights), biases)
        stack.activate(layer, function)
    if hasattr(mlp, "classes_"):
        multilabel = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1
        stack.output = OutputEncoding(np.resize(mlp.classes_, max(2, len(mlp.classes_))), multilabel)


def _regression(stack: DenseStack, part: str, model: Any) -> None:
    weights = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    has_biases = model.fit_intercept or np.any(model.intercept_)
    stack.dense(part, np.atleast_2d(weights).T * 1.0, model.intercept_ if has_biases else None)


def _logistic(stack: DenseStack, part: str, model: Any) -> None:
    """Two classes have one row of weights, for the second class."""
    _regression(stack, part, model)
    stack.activate(part, "sigmoid" if len(model.classes_) == 2 else "softmax")
    stack.output = OutputEncoding(np.array(model.classes_))


def _standard(stack: DenseStack, part: str, scaler: Any) -> None:
    stack.scale(part, scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1)


def _robust(stack: DenseStack, part: str, scaler: Any) -> None:
    stack.scale(part, scaler.center_ if scaler.with_centering else 0, scaler.scale_ if scaler.with_scaling else 1)


def _min_max(stack: DenseStack, part: str, scaler: Any) -> None:
    stack.rescale(part, scaler.scale_, scaler.min_, "symmetric" if scaler.feature_range[0] < 0 else "unit")


_READERS = {
    "MLPClassifier": _perceptron,
    "MLPRegressor": _perceptron,
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic,
    "StandardScaler": _standard,
    "RobustScaler": _robust,
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": lambda stack, part, scaler: stack.scale(part, 0, scaler.scale_, "symmetric"),
}
