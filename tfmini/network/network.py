"""Network: a Predictor that can also be trained, evaluated and saved."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

from tfmini.arguments import number, whole_number
from tfmini.errors import ArgumentError, FileError
from tfmini.graph import Graph, as_nodes, building_apart, topological_order
from tfmini.graph.dtypes import as_dtype, float32, float64
from tfmini.io.archive import write_archive
from tfmini.io.atomic import FilePath
from tfmini.io.migrations import VERSION, migrated
from tfmini.io.models import check_classes_fit_in_a_file, predictor_content, predictor_from
from tfmini.layers import Dense, Input
from tfmini.layers.activation import Function
from tfmini.layers.initializers import initializer_for
from tfmini.layers.model import Model, chained, new_model
from tfmini.network.records import training_from, training_record
from tfmini.runtime.tiers import has_native_tier
from tfmini.train import Adam, Optimizer, Scaler
from tfmini.train.data.examples import one_for_each
from tfmini.train.data.weighting import read_sample_weights
from tfmini.train.fitting import settings
from tfmini.train.fitting.diagnosis import warn_if_no_better_than_a_constant
from tfmini.train.fitting.objective import Recipe, Scorer, Trainer
from tfmini.train.fitting.scores import Scoring
from tfmini.train.fitting.task import Task, task_of
from tfmini.train.fitting.training import Assignment, Training
from tfmini.train.history import History, Progress
from tfmini.train.nesting import refuse_lost_scalers, take_over_encoding, within_scalers
from tfmini.train.predictor import Predictor

AS_BEFORE: Any = ...  # the default of `batch_size`, for which None means all rows


class Network(Predictor):
    """A network of dense layers, from the number of inputs to the number of outputs.

    >>> net = tf.Network([4, 16, 3], activation="tanh", output="softmax", scale="standard", seed=0)
    >>> net.fit(X, y)
    >>> net.classify(X)

    sizes:       the number of inputs, and then of each layer's units.
    activation:  that of the hidden layers, by name or as a function of a node; or a list with one for each.
    output:      "sigmoid" and "softmax" give probabilities, and "linear" numbers or logits.
    scale:       None, or the kind of `tf.Scaler` that the first `fit` fits to X, and to a y of numbers.
    seed:        fixes the initial weights, the shuffling and the dropout. Without one, `net.seed` tells what was drawn.
    dtype:       tf.float32 or tf.float64.
    tier:        how to run it, as for `tf.Session`. `net.last_tier` tells which one the last `fit` used.
    initializer: of the weights, as for `Dense`; or a list with one for each layer. The default suits the activation.

    `Network.from_layers` and `Network.from_nodes` make networks of any other layers.
    """

    seed: int
    """What fixed the initial weights, the shuffling and the dropout."""
    history: History
    """The loss and the metrics of all epochs so far."""
    last_tier: str | None
    """The tier that the last `fit` used."""

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Function | Sequence[Function] = "relu",
        output: Function = "linear",
        scale: str | None = None,
        seed: int | None = None,
        dtype: Any = float32,
        tier: str = "auto",
        *,
        initializer: Any = None,
    ) -> None:
        sizes = settings.sizes(sizes)
        names = [*(f"hidden_{layer}" for layer in range(1, len(sizes) - 1)), "output"]
        functions, starts = settings.activations(activation, output, sizes), settings.initializers(initializer, sizes)
        with building_apart(Graph(_seed(seed))):
            x = a = Input(sizes[:1], dtype=_float(dtype))
            for units, function, start, name in zip(sizes[1:], functions, starts, names, strict=True):
                start = initializer_for(function) if start is None else start
                a = Dense(units, function, kernel_initializer=start, name=name)(a)
        self._start(Model.of_graph(x, a, tier), scale)

    @classmethod
    def from_layers(
        cls,
        layers: Sequence[Any],
        *,
        scale: str | None = None,
        seed: int | None = None,
        dtype: Any = None,
        tier: str = "auto",
    ) -> Self:
        """A chain: an `Input`, and then layers, networks or functions of a node. `dtype` replaces that of the `Input`.

        A list that starts with a network, or with the first layers of one, needs no `Input`.
        `scale`, `seed` and `tier` are as for `Network`.

        >>> tf.Network.from_layers([L.Input([4]), L.Dense(16, "relu"), L.Dropout(0.2), L.Dense(3, "softmax")])
        """
        x, output = chained(layers, None if dtype is None else _float(dtype))
        return cls.from_nodes(x, output, scale=scale, seed=seed, tier=tier)

    @classmethod
    def from_nodes(
        cls, inputs: Any, outputs: Any, *, scale: str | None = None, seed: int | None = None, tier: str = "auto"
    ) -> Self:
        """All layers and ops between `inputs` and `outputs`, each of which is a node, a list, or a dict by name.

        `scale`, `seed` and `tier` are as for `Network`.

        >>> x = L.Input([8])
        >>> tf.Network.from_nodes(x, L.Dense(3, "softmax")(x + L.Dense(8, "relu")(x)))
        """
        sides = [list(side.values()) if isinstance(side, Mapping) else side for side in (inputs, outputs)]
        starts, ends = within_scalers(*map(as_nodes, sides))
        net = cls.__new__(cls)._start(new_model(starts, ends, _seed(seed), tier, seed is not None), scale)
        for end, start in zip(net.input_ends, starts, strict=True):
            take_over_encoding(end, start)
        refuse_lost_scalers(net.model, net.input_ends)
        net.input_names = list(map(str, inputs)) if isinstance(inputs, Mapping) else net.input_names
        net.output_names = list(map(str, outputs)) if isinstance(outputs, Mapping) else net.output_names
        can_scale = [end.encoding.scaler or end.takes_a_scaler for end in net.input_ends + net.output_ends]
        if scale and not any(can_scale):
            raise ArgumentError("these layers have been trained on unscaled data; to use `scale`, make new ones")
        return net

    @classmethod
    def from_model(cls, model: Any, example: Any = None) -> Network:
        """The Network that equals a model from scikit-learn, Keras or PyTorch, or in a .keras or .onnx file.

        `example` is a batch of inputs, for a model that does not know their shape; several go in a tuple or a dict.
        """
        from tfmini.io.foreign import read_model

        if isinstance(model, Network):
            return deepcopy(model)
        read = read_model(model, example)
        scale = next((one.scaler.kind for one in read.input_encodings if one.scaler), None)
        if scale:
            read.mark_fitted()  # it has learnt unscaled targets
        return cls.__new__(cls)._start(read.model, scale)

    def _start(self, model: Model, scale: str | None) -> Self:
        super().__init__(model)
        for head in self.heads:
            settings.loss(None, head)  # which refuses a softmax of one unit
        self.scale = None if scale is None else Scaler(scale).kind
        self.seed = _seed(model.graph.seed)
        self.history, self.progress = History(), Progress()
        self.last_tier = None
        self._hidden = settings.hidden_calls(model)
        self._trainer: Trainer | None = None
        self._scorers: deque[Scorer] = deque(maxlen=3)
        return self

    def __repr__(self) -> str:
        outline = f"of {len(self.layers)} layer{'s' * (len(self.layers) != 1)}"
        if len(self.heads) == 1 and 0 < len(self.model.steps) == sum(type(c.layer) is Dense for c in self.model.calls):
            layers = ", ".join(function if isinstance(function, str) else "custom" for function in self.activations)
            outline = f"{'-'.join(map(str, self.sizes))} ({layers})"
        state = f", trained for {self.progress.epochs} epochs" if self.progress.epochs else ""
        return f"<Network {outline}, {self.parameter_count} parameters{state}>"

    @property
    def tier(self) -> str:
        """How the network is run, as for `tf.Session`. It may be set."""
        return self.session.tier

    @tier.setter
    def tier(self, tier: str) -> None:
        self.session.tier = tier

    def fit(
        self,
        X: Any,
        y: Any,
        epochs: int | None = None,
        batch_size: int | None = AS_BEFORE,
        optimizer: Optimizer | None = None,
        *,
        steps: int | None = None,
        loss: Any = None,
        loss_weights: Any = None,
        class_weight: Any = None,
        l2: float | None = None,
        dropout: float | Sequence[float] | None = None,
        sample_weight: Any = None,
        validation_data: Sequence[Any] | None = None,
        validation_split: float = 0.0,
        patience: int | None = None,
        metrics: Any = (),
        shuffle: bool = True,
        record: int = 0,
        verbose: bool = True,
    ) -> History:
        """Train on the rows of X, going on from any earlier `fit`. Returns the History of this call.

        X:               rows of numbers, pictures, or sequences, which may differ in length.
        y:               numbers to predict, or labels of any kind, or one-hot rows; for each row, or for each step.
        epochs:          how many times to go through all rows; 200 by default.
        steps:           how many mini-batches to train on instead. The next `fit` goes on from the middle of the epoch.
        batch_size:      the rows of one step, at first 32; None for all of them.
        optimizer:       at first `tf.Adam(0.003)`. An equal one keeps its memory.
        loss:            a name, or a function of the nodes (labels, outputs). At first, cross-entropy for classes
                         and J = (1/2n) Σ(ŷ − y)² for numbers.
        loss_weights:    how much each of several outputs counts.
        class_weight:    how much each class counts in the training loss: a dict by label, or "balanced"; {} for none.
        l2:              λ in the penalty λ Σw², at first 0.
        dropout:         the fraction of hidden units left out of each step; or a list with one for each hidden layer.
        sample_weight:   how much each row or step counts in the loss and the metrics. A weight of 2 is the row twice.
        validation_data: (X, y) or (X, y, sample_weight) to measure after each epoch, and never to train on.
        validation_split: the fraction of the rows to hold out for that instead. `seed` picks them, alike in every fit.
        patience:        stop after this many epochs with no new lowest validation loss (or, without validation data,
                         training loss), and keep the weights of the best epoch.
        metrics:         any of "accuracy", "mse", "mae", and functions of the nodes (labels, predictions).
        shuffle:         whether each epoch takes the rows in a new order.
        verbose:         whether to show a progress bar.
        record:          keep the weights of this many evenly spaced epochs in `history.snapshots`.

        The arguments from `batch_size` to `dropout` stay as in the last fit, unless they are given. With several
        inputs or outputs, X, y, `loss`, `loss_weights` and `metrics` are lists, or dicts by name.
        Ctrl-C, or an error for divergence, leaves the network at a whole step, and its epochs in `net.history`.
        """
        if number("validation_split", validation_split, below=1):
            if validation_data is not None:
                raise ArgumentError("give validation_data or validation_split, but not both")
            (X, y, sample_weight), validation_data = self._split(X, y, sample_weight, validation_split)
        task = task_of(self, loss, loss_weights, self.progress).reading(self, X, y, sample_weight, scale=self.scale)
        progress = self._going_on(task, optimizer, batch_size, l2, dropout, class_weight)
        task = task.weighing(self, progress.class_weights)
        scorings = task.scorings(self, metrics or ())
        in_batches = tuple(map(Scoring.for_batches, scorings, task.examples.y))

        measured = {}  # after each epoch, by the prefix of their series
        if any(len(some.metrics) < len(every.metrics) for some, every in zip(in_batches, scorings, strict=True)):
            measured[""] = (self._scorer(task, metrics or ()), task.examples)
        if validation_data is not None:
            held_out = task.reading(self, *settings.validation_data(validation_data), "validation ")
            measured["val_"] = (self._scorer(held_out, metrics or ()), held_out.examples)
        assignment = Assignment(
            task.examples,
            *settings.length(epochs, steps, bool(patience or record)),
            shuffle,
            measured,
            None if patience is None else whole_number("patience", patience),
            whole_number("record", record, 2) if record else 0,
        )
        training = Training(self, self._trainer_for(progress, task, in_batches), assignment, progress)

        # All arguments are checked by now, so a mistake in them has left the network as it was.
        self.set_encodings(task.inputs, task.outputs)
        self.mark_fitted()
        try:
            training.run(verbose)
        finally:
            self.progress, self.last_tier = training.hand_over(), training.trainer.session.last_tier
            self.history.extend(training.history)
        warn_if_no_better_than_a_constant(training, scorings, lambda: self._scores(task, ()))
        return training.history

    def evaluate(
        self, X: Any, y: Any, metrics: Any = None, *, loss: Any = None, sample_weight: Any = None
    ) -> dict[str, float]:
        """The loss on these rows, with no penalty, and the metrics: by default "accuracy" for classes, else "mse".

        The loss is that of the last `fit`, unless another is given. Class weights do not count here.
        """
        task = task_of(self, loss, None, self.progress)
        return self._scores(task.reading(self, X, y, sample_weight), metrics)

    def up_to(self, layer: Any) -> Self:
        """A copy of the network that ends with a layer, given as itself, by its name, or by its place in `layers`.

        It has this network's weights and the scalers of its inputs. Freezing or training it leaves this one alone.

        >>> base = net.up_to("flatten")
        >>> base.trainable = False
        >>> tf.Network.from_layers([base, L.Dense(4, "softmax")]).fit(X, y)
        """
        copy = self.__copy__()
        outputs = copy.model.calls[self.model.calls.index(self._call_of(layer))].outputs
        needed = set(topological_order(outputs))
        inputs = {name: x for name, x in zip(self.input_names, copy.model.inputs, strict=True) if x in needed}
        cut = self.from_nodes(inputs, list(outputs), tier=self.tier)
        encodings = dict(zip(self.input_names, copy.input_encodings, strict=True))
        cut.set_encodings([encodings[name] for name in inputs], ())  # it may have no weights to bring them along
        return cut

    def save(self, path: FilePath) -> None:
        """Write the network, with all that training needs to go on, to one .npz file. `tf.load` reads it."""
        check_classes_fit_in_a_file(self)
        write_archive(path, "network", self._content())

    def to_onnx(self, path: FilePath) -> None:
        """Write the network, with its scalers, as an ONNX model."""
        from tfmini.io.onnx_export import to_onnx

        to_onnx(self, path)

    def __copy__(self) -> Self:
        """Even a shallow copy has layers of its own, so that training it leaves this network alone."""
        return self.__deepcopy__({})

    def __deepcopy__(self, memo: Any) -> Self:
        net = type(self).__new__(type(self))._start(self.model.copy(self.seed, memo=memo), self.scale)
        net.set_encodings(deepcopy(self.input_encodings), deepcopy(self.output_encodings))
        net.input_names, net.output_names = list(self.input_names), list(self.output_names)
        net.progress = replace(self.progress)
        net.history.extend(self.history)
        return net

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a file does, and names the user's classes, so that unpickling imports them."""
        kinds = [*map(type, self.layers), type(self.progress.optimizer)]
        kinds = [kind for kind in kinds if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind]
        content = self._content() | {"version": VERSION}
        return network_from, (content, type(self), *kinds), {"history": self.history}  # with its snapshots

    def _content(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("seed", "scale", "tier", "input_names", "output_names")}
        return predictor_content(self) | {"training": own | training_record(self.progress, self.history)}

    def _split(self, X: Any, y: Any, sample_weight: Any, held_out: float) -> list[tuple[Any, Any, Any]]:
        """(X, y, sample_weight) to train on, and the same to hold out."""
        from tfmini.datasets import split

        def by_name(data: Any, names: list[str], title: str, what: str) -> dict[str, Any]:
            return {name: one for name, (one, _) in zip(names, one_for_each(data, names, title, what), strict=True)}

        rows = self.tables(X, "X", self.input_encodings)[0].shape[0]
        each = read_sample_weights(sample_weight, self.output_names, rows, "sample_weight")
        weights = {name: one for name, one in zip(self.output_names, each, strict=True) if one is not None}
        X = by_name(X, self.input_names, "X", "input") if len(self.input_names) > 1 else X
        y = by_name(y, self.output_names, "y", "output") if len(self.output_names) > 1 else y
        parts = split(X, y, held_out, self.seed, sample_weight=weights or None)
        return [settings.validation_data(part) for part in parts]

    def _going_on(
        self, task: Task, optimizer: Any, batch_size: Any, l2: Any, dropout: Any, class_weight: Any
    ) -> Progress:
        """Where a fit starts: the last one's progress, with the settings that it is given in place of the last ones."""
        last = self.progress
        optimizer = (last.optimizer or Adam(0.003)) if optimizer is None else settings.optimizer(optimizer)
        batch_size = last.batch_size if batch_size is AS_BEFORE else batch_size
        return replace(
            last,
            optimizer=optimizer,
            memory=last.memory_for(optimizer),
            batch_size=None if batch_size is None else whole_number("batch_size", batch_size),
            l2=last.l2 if l2 is None else number("l2", l2),
            dropout=settings.dropout((last.dropout or 0) if dropout is None else dropout, len(self._hidden)),
            losses=tuple(task.losses),
            loss_weights=tuple(task.loss_weights),
            class_weights=task.class_weights(self, class_weight, last.class_weights),
        )

    def _trainer_for(self, progress: Progress, task: Task, scorings: tuple[Scoring, ...]) -> Trainer:
        ages = [progress.age(node) if one.trainable else None for one, node in self.model.parameters.items()]
        if all(age is None for age in ages):
            raise ArgumentError("there is nothing to train: give the network a layer with weights and trainable=True")
        recipe = Recipe(
            progress.optimizer,
            progress.l2,
            dict(zip(self._hidden, progress.dropout, strict=True)),
            task.feedings,
            scorings,
            tuple(None if age is None else ages.index(age) for age in ages),
            settings.layer_settings(self.model),
            self.seed,
            self.tier,
        )
        if self._trainer is None or self._trainer.recipe != recipe:
            self._trainer = Trainer(self.model, recipe)
        return self._trainer

    def _scorer(self, task: Task, metrics: Any) -> Scorer:
        scorings = task.scorings(self, metrics)
        for scorer in self._scorers:
            if (scorer.feedings, scorer.scorings, scorer.session.tier) == (task.feedings, scorings, self.tier):
                return scorer
        self._scorers.append(Scorer(self.model, task.feedings, scorings, self.tier))
        return self._scorers[-1]

    def _scores(self, task: Task, metrics: Any) -> dict[str, float]:
        stacks = [values[None] for values in self.model.get_values()]
        block_rows = self.block_rows((x.shape for x in task.examples.x), 4)
        scores = self._scorer(task, metrics).score(task.examples, stacks, block_rows)
        return {name: values.item() for name, values in scores.items()}


def network_from(content: dict[str, Any], kind: type[Network], *_classes: type) -> Network:
    """What a pickle calls, by this name. Those of format version 2 do not say which they have."""
    return loaded_network(migrated("network", content, content.get("version", 2)), kind)


def loaded_network(content: dict[str, Any], kind: type[Network] = Network) -> Network:
    """The network that a file tells of."""
    training = content["training"]
    tier = "auto" if training["tier"] == "native" and not has_native_tier() else training["tier"]
    saved = predictor_from(content, whole_number("seed", training["seed"], 0), tier)
    net = kind.__new__(kind)._start(saved.model, training["scale"])
    net.set_encodings(saved.input_encodings, saved.output_encodings)
    for side in ("input_names", "output_names"):
        names = [str(name) for name in training.get(side, getattr(net, side))]
        if len(set(names)) != len(getattr(net, side)):
            raise FileError(f"its {side} are {names!r:.100}, which does not give each a name of its own")
        setattr(net, side, names)
    net.progress, net.history = training_from(training, net)
    return net


def _float(dtype: Any) -> Any:
    if as_dtype(dtype) not in (float32, float64):
        raise ArgumentError(f"a network computes in tf.float32 or tf.float64, not in {as_dtype(dtype)}")
    return dtype


def _seed(seed: int | None) -> int:
    return int.from_bytes(os.urandom(4)) if seed is None else whole_number("seed", seed, 0)
