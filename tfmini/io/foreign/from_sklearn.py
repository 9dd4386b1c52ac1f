"""scikit-learn: multi-layer perceptrons and linear models, alone or behind scalers in a Pipeline."""

from typing import Any

import numpy as np

from tfmini.errors import ArgumentError
from tfmini.io.blueprint import Assembly, Blueprint, refusal
from tfmini.io.foreign import activations, library_class

_REGRESSIONS = {"LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "SGDRegressor"}


def read(model: Any) -> Blueprint:
    assembly, steps = Assembly(), _steps(model, type(model).__name__)
    for part, step in steps:
        _add(assembly, part, step)
    if steps and (names := getattr(steps[0][1], "feature_names_in_", None)) is not None:
        assembly.plan.feature_names = [str(name) for name in names]
    return assembly.finish(f"this {type(model).__name__}")


def _kind(step: Any) -> str | None:
    return library_class(step, "sklearn", "transform", "predict", "predict_proba", "decision_function")


def _steps(model: Any, part: str) -> list[tuple[str, Any]]:
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if _kind(model) == "Pipeline":
        named = [(f"the step {name!r} ({type(step).__name__})", step) for name, step in model.steps]
        return [inner for name, step in named for inner in _steps(step, name)]
    return _steps(model.best_estimator_, part) if hasattr(model, "best_estimator_") else [(part, model)]


def _add(assembly: Assembly, part: str, step: Any) -> None:
    kind = _kind(step)
    reader = _regression if kind in _REGRESSIONS else _READERS.get(kind or "")
    if reader is None:
        raise refusal(part)
    if not any(hasattr(step, name) for name in ("n_features_in_", "coef_", "coefs_")):
        raise ArgumentError(f"{part} has no values yet: call its fit method first")
    if getattr(step, "clip", False):
        raise refusal(part, "it clips, which tfmini's scalers do not")
    reader(assembly, part, step)


def _perceptron(assembly: Assembly, part: str, mlp: Any) -> None:
    names = [*[mlp.activation] * (len(mlp.coefs_) - 1), mlp.out_activation_]
    for weights, biases, name in zip(mlp.coefs_, mlp.intercepts_, names, strict=True):
        if (function := activations.named(name)) is None:
            raise refusal(part, f"tfmini does not know its activation {name!r}")
        assembly.dense(part, weights, biases)
        assembly.activate(part, function)
    if hasattr(mlp, "classes_"):
        assembly.plan.classes = np.resize(mlp.classes_, max(2, len(mlp.classes_)))
        assembly.plan.multilabel = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1


def _regression(assembly: Assembly, part: str, model: Any) -> None:
    weights = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    assembly.dense(part, np.atleast_2d(weights).T, model.intercept_ if model.fit_intercept else None)


def _logistic(assembly: Assembly, part: str, model: Any) -> None:
    """Two classes have one row of weights, for the second class."""
    binary, scheme = len(model.classes_) == 2, getattr(model, "multi_class", None)
    if not binary and (scheme == "ovr" or model.solver == "liblinear"):
        raise refusal(part, "it was fitted one class against the rest, which is not a softmax")
    if binary and scheme == "multinomial":
        raise refusal(part, 'for two classes, fit it without multi_class="multinomial"')
    _regression(assembly, part, model)
    assembly.activate(part, "sigmoid" if binary else "softmax")
    assembly.plan.classes = np.array(model.classes_)


def _standard(assembly: Assembly, part: str, scaler: Any) -> None:
    assembly.scale(part, scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1)


def _robust(assembly: Assembly, part: str, scaler: Any) -> None:
    assembly.scale(part, scaler.center_ if scaler.with_centering else 0, scaler.scale_ if scaler.with_scaling else 1)


def _min_max(assembly: Assembly, part: str, scaler: Any) -> None:
    assembly.rescale(part, scaler.scale_, scaler.min_, "symmetric" if scaler.feature_range[0] < 0 else "unit")


_READERS = {
    "MLPClassifier": _perceptron,
    "MLPRegressor": _perceptron,
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic,
    "StandardScaler": _standard,
    "RobustScaler": _robust,
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": lambda assembly, part, scaler: assembly.scale(part, 0, scaler.scale_, "symmetric"),
}
