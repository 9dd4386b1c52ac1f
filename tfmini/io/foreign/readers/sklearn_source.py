"""scikit-learn: multi-layer perceptrons and linear models, alone or after scalers in a Pipeline."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.io.foreign.readers import activations, steps
from tfmini.io.foreign.readers.examples import as_numbers
from tfmini.io.foreign.source import Source, library_class, refusal
from tfmini.io.foreign.trace import Run, Step, Tensor, Trace
from tfmini.train.data.encodings import OutputEncoding

_REGRESSIONS = ("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "SGDRegressor")
_WITH_SCORES = ("Perceptron", "SGDClassifier", "RidgeClassifier", "LinearSVC")  # they give scores, not probabilities
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
_PERCEPTRONS = ("MLPClassifier", "MLPRegressor")
# Each scaler gives (x − offset) / spread.
_SCALERS: dict[str, Callable[[Any], tuple[Any, Any, str]]] = {
    "StandardScaler": lambda s: (s.mean_ if s.with_mean else 0, s.scale_ if s.with_std else 1, "standard"),
    "RobustScaler": lambda s: (s.center_ if s.with_centering else 0, s.scale_ if s.with_scaling else 1, "standard"),
    "MinMaxScaler": lambda s: (-s.min_ / s.scale_, 1 / s.scale_, "symmetric" if s.feature_range[0] < 0 else "unit"),
    "MaxAbsScaler": lambda s: (0, s.scale_, "symmetric"),
}


class SklearnSource(Source):
    def __init__(self, model: Any) -> None:
        self.model, self.parts = model, _parts(model, type(model).__name__)
        for part, estimator in self.parts:
            kinds = (*_REGRESSIONS, *_WITH_SCORES, *_LOGISTIC, *_PERCEPTRONS) if estimator is self.last else _SCALERS
            if _kind(estimator) not in kinds:
                raise refusal(part, "it is not a network or a linear model, after scalers")
            if not any(hasattr(estimator, name) for name in ("n_features_in_", "coef_", "coefs_")):
                raise ArgumentError(f"{part} has no values yet: call its fit method first")
        self.layers = _layers(*self.parts[-1])
        self.declared = [((None, len(self.layers[0][1])), np.dtype(float))]

    @property
    def last(self) -> Any:
        return self.parts[-1][1]

    def arrays_in(self, example: Any) -> list[Array]:
        as_numbers(example)  # it knows its input's shape, so an example need only be one
        return [np.zeros((1, len(self.layers[0][1])))]

    def trace(self, inputs: list[Array]) -> Trace:
        rows, made = len(inputs[0]), list[Step]()
        tensors = [Tensor(0, inputs[0].shape, np.dtype(float))]

        def add(step: Step, part: str, width: int) -> None:
            tensors.append(Tensor(len(tensors), (rows, width), np.dtype(float)))
            step.part, step.outputs = part, tensors[-1:]
            made.append(step)

        for part, scaler in self.parts[:-1]:
            settings = dict(zip(("offset", "spread", "scale"), _SCALERS[str(_kind(scaler))](scaler), strict=True))
            add(Step("scale", tensors[-1:], settings), part, inputs[0].shape[1])
        for part, W, b, function in self.layers:
            biases = None if b is None else steps.parameter(b)
            step = steps.dense(tensors[-1], steps.parameter(W), biases, is_transposed=False)
            step.settings["activation"] = function
            add(step, part, W.shape[1])
        names = getattr(self.parts[0][1], "feature_names_in_", None)
        names = None if names is None else [*map(str, names)]
        return Trace({"X": tensors[0]}, made, tensors[-1:], feature_names=names, encoding=_encoding(self.last))

    def run(self, inputs: list[Array]) -> Run:
        """Each step gets a copy of the rows, since a scaler may work in place."""
        (rows,), last, units = inputs, self.last, self.layers[-1][1].shape[1]
        values = [rows]
        for _, scaler in self.parts[:-1]:
            values.append(np.array(scaler.transform(values[-1].copy())))
        if _kind(last) in _PERCEPTRONS:
            values += last._forward_pass([values[-1], *[None] * len(last.coefs_)])[1:-1]
        has_classes = hasattr(last, "classes_")
        method = "decision_function" if _kind(last) in _WITH_SCORES else "predict_proba" if has_classes else "predict"
        scores = getattr(self.model, method)(rows.copy()).reshape(len(rows), -1)
        values.append(scores[:, -units:])  # one unit gives the second of two classes
        return Run(dict(enumerate(values)), labels=self.model.predict(rows.copy()) if has_classes else None)


source_for = SklearnSource


def _kind(estimator: Any) -> str | None:
    return library_class(estimator, "sklearn", "transform", "predict", "predict_proba", "decision_function")


def _parts(model: Any, part: str) -> list[tuple[str, Any]]:
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if _kind(model) == "Pipeline":
        named = [(f"the step {name!r} ({type(step).__name__})", step) for name, step in model.steps]
        return [inner for name, step in named for inner in _parts(step, name)]
    return _parts(model.best_estimator_, part) if hasattr(model, "best_estimator_") else [(part, model)]


def _layers(part: str, model: Any) -> list[tuple[str, Array, Array | None, Any]]:
    """The weights, biases and activation of each dense layer. Two classes have one unit, for the second."""
    if _kind(model) in _PERCEPTRONS:
        names = [*[model.activation] * (len(model.coefs_) - 1), model.out_activation_]
        if unknown := [name for name in names if activations.named(name) is None]:
            raise refusal(part, f"tfmini does not know its activation {unknown[0]!r}")
        layers = enumerate(zip(model.coefs_, model.intercepts_, names, strict=True), 1)
        return [
            (f"layer {at} of {part}", np.asarray(W), np.asarray(b), activations.named(f)) for at, (W, b, f) in layers
        ]
    W = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_).T * 1.0
    b = np.broadcast_to(model.intercept_, W.shape[1:]) if model.fit_intercept or np.any(model.intercept_) else None
    function = "linear" if _kind(model) not in _LOGISTIC else "sigmoid" if len(model.classes_) == 2 else "softmax"
    return [(part, W, None if b is None else b.astype(W.dtype), function)]


def _encoding(model: Any) -> OutputEncoding:
    if not hasattr(model, "classes_"):
        return OutputEncoding()
    multilabel = getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1
    return OutputEncoding(np.resize(model.classes_, max(2, len(model.classes_))), multilabel)
