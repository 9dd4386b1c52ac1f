"""scikit-learn's multi-layer perceptron."""

import warnings

import numpy as np
from numpy import ndarray as Array
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.cases import Case
from benchmarks.data import initial_layers

warnings.simplefilter("ignore", ConvergenceWarning)


class Estimator:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.mlp = (MLPRegressor if case.output == "linear" else MLPClassifier)(
            hidden_layer_sizes=case.sizes[1:-1],
            activation={"linear": "identity", "sigmoid": "logistic"}.get(case.activation, case.activation),
            solver="adam" if case.optimizer == "adam" else "sgd",
            momentum=0.9 if case.optimizer == "momentum" else 0,
            nesterovs_momentum=False,
            learning_rate_init=case.learning_rate,
            alpha=2 * case.l2 * case.batch,  # it halves the penalty, and divides it by the batch size
            n_iter_no_change=np.inf,
            warm_start=True,
        )
        # Weights can be set only after a fit.
        classes: Array = np.eye(case.sizes[-1], dtype=case.dtype)
        self.mlp.set_params(max_iter=1).fit(np.ones((len(classes), case.sizes[0]), case.dtype), self._labels(classes))
        self.mlp.coefs_, self.mlp.intercepts_ = map(list, zip(*initial_layers(case), strict=True))
        self.predict = self.mlp.predict if case.output == "linear" else self.mlp.predict_proba

    def _labels(self, y: Array) -> Array:
        return y.argmax(1) if self.case.output == "softmax" else y[:, 0] if y.shape[1] == 1 else y

    def fit(self, x: Array, y: Array, shuffle: bool) -> Array:
        case = self.case
        self.mlp.set_params(max_iter=case.epochs, batch_size=case.batch, shuffle=shuffle).fit(x, self._labels(y))
        # It descends the squared error's sum over the outputs, but reports their mean.
        return np.array(self.mlp.loss_curve_[-case.epochs :]) * (case.sizes[-1] if case.output == "linear" else 1)
