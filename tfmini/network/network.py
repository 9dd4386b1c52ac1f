"""Network: dense layers that own their graph and their session."""

from __future__ import annotations

import os
from collections.abc import Sequence, Sized
from copy import deepcopy
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number, whole_number
from tfmini.errors import ArgumentError, NonFiniteError, ShapeError
from tfmini.graph import Graph, Node
from tfmini.graph.dtypes import as_dtype, float32, float64
from tfmini.graph.shapes import show
from tfmini.layers.dense import Activation, dense
from tfmini.ops import placeholder
from tfmini.runtime import Session
from tfmini.train import Adam, Optimizer, Scaler, settings
from tfmini.train.data import Encoding, narrowed_block, read_examples
from tfmini.train.history import History, Progress
from tfmini.train.objective import Measures, Recipe, Scorer, Trainer
from tfmini.train.settings import Metric
from tfmini.train.tables import BLOCK, as_array, as_table
from tfmini.train.training import Job, Training


class Network:
    """A network of dense layers, from the number of inputs to the number of outputs.

    >>> net = tf.Network([4, 16, 3], activation="tanh", output="softmax", scale="standard", seed=0)
    >>> net.fit(X, y)
    >>> net.classify(X)

    activation: that of the hidden layers, by name or as a function of a node; or a list with one for each.
    output:     "sigmoid" and "softmax" are trained on cross-entropy, and "linear" on J = (1/2n) Σ(ŷ − y)².
    scale:      None, or the kind of `tf.Scaler` that the first `fit` fits and that every later input goes through.
    seed:       fixes the initial weights, the shuffling and the dropout. Without one, `net.seed` tells what was drawn.
    tier:       how to run it, as for `tf.Session`. `net.last_tier` tells which one the last `fit` used.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Activation | Sequence[Activation] = "relu",
        output: Activation = "linear",
        scale: str | None = None,
        seed: int | None = None,
        dtype: Any = float32,
        tier: str = "auto",
    ) -> None:
        self.sizes = settings.sizes(sizes)
        self.tier, self.dtype = tier, as_dtype(dtype)
        if self.dtype not in (float32, float64):
            raise ArgumentError(f"a network computes in tf.float32 or tf.float64, not in {self.dtype}")
        self.activations = settings.activations(activation, output, self.sizes, self.dtype)
        self.output = self.activations[-1]
        self.scale = None if scale is None else Scaler(scale).kind
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else whole_number("seed", seed, 0)

        with Graph(self.seed).as_default() as self.graph:
            self.inputs = self.outputs = placeholder(self.dtype, ["n", self.sizes[0]], "Inputs")
            names = [*(f"hidden_{layer}" for layer in range(1, len(self.sizes) - 1)), "output"]
            for units, function, name in zip(self.sizes[1:], self.activations, names, strict=True):
                self.outputs = dense(self.outputs, units, function, name)
        self.parameters = [self.graph[f"{name}/{part}"] for name in names for part in "Wb"]
        self.session = Session(self.graph, tier)
        self.rows_at_a_time = max(256, BLOCK // 2 // max(self.sizes))  # so that a layer or two fit in the cache

        self.scaler: Scaler | None = None
        self.feature_names: list[str] | None = None
        self.classes: Array | None = None
        self.multilabel = False
        self.history, self.progress = History(), Progress()
        self.last_tier: str | None = None
        self._trainer: Trainer | None = None
        self._scorer: Scorer | None = None

    def __repr__(self) -> str:
        layers = ", ".join(function if isinstance(function, str) else "custom" for function in self.activations)
        state = f", trained for {self.progress.epochs} epochs" if self.progress.epochs else ""
        return f"<Network {'-'.join(map(str, self.sizes))} ({layers}), {self.parameter_count} parameters{state}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles hold the settings and the values; the graph and its programs are made anew."""
        arguments = (self.sizes, self.activations[:-1], self.output, self.scale, self.seed, self.dtype, self.tier)
        values = {name: getattr(self, name) for name in ("weights", "biases", "progress", *Encoding._fields)}
        return type(self), arguments, (None, values | {"history": deepcopy(self.history)})

    @property
    def weights(self) -> list[Array]:
        """A copy of each layer's W, [previous × current]. To change them, assign a whole list."""
        return self.session.run(self.parameters[::2])

    @weights.setter
    def weights(self, values: Sequence[Any]) -> None:
        self._set(self.parameters[::2], values)

    @property
    def biases(self) -> list[Array]:
        """A copy of each layer's b, [current]. To change them, assign a whole list."""
        return self.session.run(self.parameters[1::2])

    @biases.setter
    def biases(self, values: Sequence[Any]) -> None:
        self._set(self.parameters[1::2], values)

    @property
    def parameter_count(self) -> int:
        """How many weights and biases there are."""
        return sum((before + 1) * after for before, after in zip(self.sizes, self.sizes[1:], strict=False))

    @property
    def classifies(self) -> bool:
        """Whether the outputs can stand for classes: there are several, or one sigmoid."""
        return self.sizes[-1] > 1 or self.output == "sigmoid"

    def fit(
        self,
        X: Any,
        y: Any,
        epochs: int = 200,
        batch_size: int | None = 32,
        optimizer: Optimizer | None = None,
        *,
        l2: float = 0.0,
        dropout: float | Sequence[float] = 0.0,
        validation_data: tuple[Any, Any] | None = None,
        patience: int | None = None,
        metrics: Sequence[Metric] = (),
        shuffle: bool = True,
        record: int = 0,
        verbose: bool = True,
    ) -> History:
        """Train on the rows of X, going on from any earlier `fit`. Returns the History of this call.

        y:               numbers to predict, or labels of any kind, or one-hot rows.
        batch_size:      the rows of one step; None for all of them.
        optimizer:       by default the one used last, and at first `tf.Adam(0.003)`. An equal one keeps its memory.
        l2:              λ in the penalty λ Σw².
        dropout:         the share of hidden units left out of each step; or a list with one for each hidden layer.
        validation_data: (X, y) to measure after each epoch, and never to train on.
        patience:        stop after this many epochs with no new lowest validation loss (or, without validation data,
                         training loss), and keep the weights of the best epoch.
        metrics:         any of "accuracy", "mse", "mae", and functions of the nodes (labels, predictions).
        record:          keep the weights of this many evenly spaced epochs in `history.snapshots`.

        Ctrl-C, or an error for divergence, leaves the network at a whole step, and its epochs in `net.history`.
        """
        optimizer = settings.optimizer(self.progress.optimizer or Adam(0.003) if optimizer is None else optimizer)
        examples, encoding = read_examples(self, X, y, self._encoding, fit_scaler=True)
        measures = Measures(settings.metrics(metrics), encoding.multilabel)
        recipe = Recipe(optimizer, number("l2", l2), settings.dropout(dropout, self.sizes), measures, self.tier)
        validation = None
        if validation_data is not None:
            held_out, _ = read_examples(self, *settings.pair(validation_data), encoding, "validation ")
            validation = (self._scorer_for(measures), held_out)
        rows = len(examples.x)
        job = Job(
            examples,
            whole_number("epochs", epochs, 0),
            rows if batch_size is None else min(rows, whole_number("batch_size", batch_size)),
            shuffle,
            validation,
            None if patience is None else whole_number("patience", patience),
            whole_number("record", record, 2) if record else 0,
        )
        if self._trainer is None or self._trainer.recipe != recipe:
            self._trainer = Trainer(self, recipe)
        training = Training(self, self._trainer, job)
        self.scaler, self.feature_names, self.classes, self.multilabel = encoding
        return training.run(verbose)

    def predict(self, X: Any) -> Array:
        """The output layer for each row of X, [n × outputs]. A flat list is one row, or the values of a sole input."""
        table = as_table(X, "X", self.sizes[0], self.feature_names)
        rows, step = len(table.values), self.rows_at_a_time

        def outputs(start: int) -> Array:
            block = narrowed_block(table, slice(start, start + step), self.dtype, self.scaler)
            return self.session.run(self.outputs, {self.inputs: block})

        if rows <= step:
            return outputs(0)
        result = np.empty((rows, self.sizes[-1]), self.dtype)
        for start in range(0, rows, step):
            result[start : start + step] = outputs(start)
        return result

    def classify(self, X: Any) -> Array:
        """The likeliest label for each row of X, as labels were given to `fit`; class numbers after one-hot rows.

        A sigmoid network whose rows had several labels at once gives a row of 0s and 1s for each.
        """
        if not self.classifies:
            raise ArgumentError('this network gives one number: use predict, or for two classes output="sigmoid"')
        outputs = self.predict(X)
        if (undefined := np.isnan(outputs)).any():
            raise NonFiniteError(f"row {undefined.any(1).argmax()} of X has no class: the network's output is NaN")
        if self.multilabel:
            return (outputs > 0.5).astype(int)
        codes = outputs.argmax(1) if self.sizes[-1] > 1 else (outputs[:, 0] > 0.5).astype(int)
        return codes if self.classes is None else self.classes[codes]

    def evaluate(self, X: Any, y: Any, metrics: Sequence[Metric] | None = None) -> dict[str, float]:
        """The loss on these rows, with no penalty, and the metrics: by default "accuracy" for classes, else "mse"."""
        examples, encoding = read_examples(self, X, y, self._encoding)
        if metrics is None:
            is_one_hot = self.classifies and np.isin(examples.y, (0, 1)).all()
            metrics = ["accuracy" if is_one_hot or self.output == "softmax" else "mse"]
        scorer = self._scorer_for(Measures(settings.metrics(metrics), encoding.multilabel))
        scores = scorer.score(examples, [values[None] for values in self.session.run(self.parameters)])
        return {name: values.item() for name, values in scores.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network, with all that training needs to go on, to one .npz file. `tf.load` reads it."""
        from tfmini.network import storage

        storage.save(self, path)

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Write the network, with its scaler, as an ONNX model."""
        from tfmini.io.onnx_export import to_onnx

        to_onnx(self, path)

    @staticmethod
    def from_model(model: Any) -> Network:
        """The Network that equals a dense model from scikit-learn, Keras or PyTorch, or in an ONNX file."""
        from tfmini.network import storage

        return storage.from_model(model)

    @property
    def _encoding(self) -> Encoding:
        return Encoding(self.scaler, self.feature_names, self.classes, self.multilabel)

    def _scorer_for(self, measures: Measures) -> Scorer:
        if self._scorer is None or (self._scorer.measures, self._scorer.session.tier) != (measures, self.tier):
            self._scorer = Scorer(self, measures)
        return self._scorer

    def _set(self, variables: Sequence[Node], values: Sequence[Any]) -> None:
        if not isinstance(values, Sized) or len(values) != len(variables):
            raise ShapeError(f"give a list of {len(variables)} arrays, one for each layer, not {values!r:.60}")
        for variable, value in zip(variables, values, strict=True):
            if (shape := as_array(value, variable.name).shape) != variable.shape:
                turn = "; its transpose would fit" if shape[::-1] == variable.shape else ""
                raise ShapeError(f"{variable.name} has the shape {show(variable.shape)}, not {show(shape)}{turn}")
        self.session.restore(dict(zip(variables, values, strict=True)))
