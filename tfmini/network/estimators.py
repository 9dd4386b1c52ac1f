"""A Network as an estimator of scikit-learn's, for `Pipeline`, `cross_val_score` and `GridSearchCV`."""

from typing import Any, Self

import numpy as np

from tfmini.errors import DataError
from tfmini.extras import require
from tfmini.graph.dtypes import float32, float64
from tfmini.network.network import Network
from tfmini.train import Adam
from tfmini.train.data.tables import as_table

require("sklearn", "sklearn", "A classifier or a regressor for scikit-learn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class _NetworkEstimator(BaseEstimator):
    def __init__(
        self,
        hidden: Any = (32,),
        activation: Any = "relu",
        *,
        scale: str | None = "standard",
        epochs: int = 200,
        batch_size: int | None = 64,
        learning_rate: Any = 0.003,
        optimizer: Any = None,
        l2: float = 0.0,
        dropout: Any = 0.0,
        patience: int | None = None,
        loss: Any = None,
        random_state: Any = None,
    ) -> None:
        self.hidden, self.activation, self.scale = hidden, activation, scale
        self.epochs, self.batch_size, self.patience = epochs, batch_size, patience
        self.learning_rate, self.optimizer = learning_rate, optimizer
        self.l2, self.dropout, self.loss, self.random_state = l2, dropout, loss, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True  # which is what a OneHotEncoder gives
        return tags

    def _validated(self, X: Any, *y: Any, **options: Any) -> Any:
        if hasattr(X, "columns"):
            if not y:  # columns that differ from those of `fit` are the first thing to tell
                validate_data(self, X, reset=False, skip_check_array=True)
            as_table(X).refuse_non_finite()  # which names all columns that need preparing
        return validate_data(self, X, *y, accept_sparse="csr", dtype=[float64, float32], **options)

    def _train(self, X: Any, y: Any, units: int, output: str, **weights: Any) -> Self:
        seed = self.random_state
        seed = int(seed) if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1)
        hidden = [self.hidden] if np.isscalar(self.hidden) else self.hidden
        net = Network([X.shape[1], *hidden, units], self.activation, output, self.scale, seed, X.dtype)
        optimizer = Adam(self.learning_rate) if self.optimizer is None else self.optimizer
        settings = {name: getattr(self, name) for name in ("loss", "l2", "dropout", "patience")}
        self.history_ = net.fit(X, y, self.epochs, self.batch_size, optimizer, verbose=False, **settings, **weights)
        self.network_ = net
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        return self.network_.predict(self._validated(X, reset=False))


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):
    """A classifier of scikit-learn's that trains a new `tf.Network`, with a softmax unit for each class.

    >>> cross_val_score(tf.NetworkClassifier(hidden=(16, 16), random_state=0), X, y)

    hidden:        the number of units in each hidden layer.
    learning_rate: of Adam, which is used unless an `optimizer` is given.
    The other settings are those of `tf.Network` and its `fit`. Afterwards, `network_` is the Network.
    """

    def __init__(
        self,
        hidden: Any = (32,),
        activation: Any = "relu",
        *,
        scale: str | None = "standard",
        epochs: int = 200,
        batch_size: int | None = 64,
        learning_rate: Any = 0.003,
        optimizer: Any = None,
        l2: float = 0.0,
        dropout: Any = 0.0,
        patience: int | None = None,
        loss: Any = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        # scikit-learn reads an estimator's settings from the signature of its own __init__, so that lists them all.
        for name, value in dict(locals()).items():
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network on the rows of X and their labels. A row of weight 2 counts as two."""
        X, y = self._validated(X, y)
        check_classification_targets(y)
        if len(classes := np.unique(y)) < 2:
            raise DataError(f"y has only one class, {classes.tolist()[0]!r}; a classifier needs rows of at least two")
        self._train(X, y, len(classes), "softmax", sample_weight=sample_weight, class_weight=self.class_weight)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row."""
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label for each row."""
        likeliest = self._outputs(X).argmax(1)
        return self.classes_[likeliest]


class NetworkRegressor(RegressorMixin, _NetworkEstimator):
    """A regressor of scikit-learn's that trains a new `tf.Network`, with a linear unit for each column of y.

    Its settings are those of `tf.NetworkClassifier`, but for `class_weight`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network on the rows of X and their numbers. A row of weight 2 counts as two."""
        X, y = self._validated(X, y, multi_output=True, y_numeric=True)
        columns = y.reshape(len(y), -1)
        self._train(X, columns, columns.shape[1], "linear", sample_weight=sample_weight)
        self._row_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The numbers for each row, in the shape that y had."""
        return self._outputs(X).reshape(-1, *self._row_shape)
