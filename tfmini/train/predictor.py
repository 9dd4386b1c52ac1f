"""A Predictor is a Model with what it takes to go from users' data to its inputs, and from its outputs to answers."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, DataError, NonFiniteError, NotRecordedError, OutOfRangeError, ShapeError
from tfmini.graph import Node, as_nodes
from tfmini.graph.shapes import is_known
from tfmini.layers import Dense, Layer
from tfmini.layers.call import Call, nodes_in
from tfmini.layers.layer import open_call
from tfmini.layers.model import Model
from tfmini.layers.parameter import Parameter, assign
from tfmini.train.data.encodings import End, InputEncoding, OutputEncoding, ends_of
from tfmini.train.data.examples import narrowed_lines, narrowed_rows, one_for_each
from tfmini.train.data.heads import Head
from tfmini.train.data.tables import BLOCK, Table, as_array, as_observations, flat_or_shaped
from tfmini.train.nesting import scaled_input, unscaled_output
from tfmini.train.sizes import Size, longest_open_size

MOST_VALUES = 1 << 23  # in all layers, for one block of rows


def _encoding_field(side: str, field: str, doc: str) -> Any:
    """A property for one field of the encodings. With several inputs or outputs, it is a list."""

    def get(self: Any) -> Any:
        return _one_or_all([getattr(end.encoding, field) for end in getattr(self, side)])

    def put(self: Any, value: Any) -> None:
        ends = getattr(self, side)
        for end, one in zip(ends, [value] if len(ends) == 1 else value, strict=True):
            end.encoding = end.encoding._replace(**{field: one})
        if field == "scaler" and value is not None:  # whoever gives one scaler has weights that suit the scaling
            self.mark_fitted()

    return property(get, put, doc=doc)


class Predictor:
    """A model, with an encoding for each of its inputs and outputs."""

    input_names: list[str]
    """The names by which a dict gives X, for several inputs."""
    output_names: list[str]
    """The names by which a dict gives y, for several outputs."""

    scaler = _encoding_field("input_ends", "scaler", "The `tf.Scaler` that X goes through, or None.")
    feature_names = _encoding_field("input_ends", "feature_names", "The names of X's columns, or None.")
    classes = _encoding_field("output_ends", "classes", "The label that each output unit stands for, or None.")
    multilabel = _encoding_field("output_ends", "multilabel", "Whether a row can have several classes.")
    target_scaler = _encoding_field("output_ends", "scaler", "The `tf.Scaler` of y, or None. `predict` undoes it.")

    def __init__(
        self, model: Model, inputs: Sequence[InputEncoding] = (), outputs: Sequence[OutputEncoding] = ()
    ) -> None:
        self.model, self.graph, self.session = model, model.graph, model.session
        self.inputs, self.outputs = _one_or_all(model.inputs), _one_or_all(model.outputs)
        self.input_ends, self.output_ends = ends_of(model)
        self.set_encodings(inputs, outputs)
        self.input_names = [node.name for node in model.inputs]
        self.output_names = _output_names(model)
        shape = model.inputs[0].shape or ()
        is_plain = (
            len(shape) > 1 and len(model.inputs) == len(model.outputs) == 1 and self.input_ends[0].padding is None
        )
        self._plain_row = shape[1:] if is_plain and shape[:1] == (model.outputs[0].shape or ())[:1] else None
        self._plain_kinds = "iu" if self.input_ends[0].vocabulary else "fiu"
        self._has_open_sizes = not all(is_known((node.shape or ())[1:]) for node in model.inputs)
        self._sizes: dict[int, Size] = {}

    @property
    def input_encodings(self) -> list[InputEncoding]:
        return [end.encoding for end in self.input_ends]

    @property
    def output_encodings(self) -> list[OutputEncoding]:
        return [end.encoding for end in self.output_ends]

    def set_encodings(self, inputs: Sequence[InputEncoding], outputs: Sequence[OutputEncoding]) -> None:
        """Set them here, and in each model that shares the layers at those ends."""
        for end, encoding in zip(self.input_ends, inputs, strict=False):
            end.encoding = encoding
        for end, other in zip(self.output_ends, outputs, strict=False):
            end.encoding = other

    def mark_fitted(self) -> None:
        """From now on, no `fit` gives these layers a new scaler."""
        for parameter in self.model.parameters:
            parameter.fitted = True

    @property
    def layers(self) -> list[Layer]:
        """Each layer once, from the inputs to the outputs."""
        return self.model.layers

    def get_layer(self, layer: str | int) -> Layer:
        """The layer of this name, or at this place in `layers`."""
        is_place = isinstance(layer, int | np.integer) and -len(self.layers) <= layer < len(self.layers)
        return self.layers[int(layer)] if is_place else self._call_of(layer).layer

    def __call__(self, inputs: Any, training: bool | None = None) -> Any:
        """On data, it predicts. On nodes, it adds its own layers there, with their weights and its scalers."""
        if not nodes_in(inputs):
            return self.predict(inputs)
        nodes = as_nodes([inputs[name] for name in self.input_names] if isinstance(inputs, dict) else inputs)
        if len(nodes) != len(self.input_names):
            raise ArgumentError(f"the network has the inputs {self.input_names}, and was called on {len(nodes)} nodes")
        outer = open_call.get()
        is_given = training is not None
        apply = partial(self.model.apply, training=bool(training) if is_given else outer.training, for_good=is_given)
        if outer.used is not None:  # a layer must build the same graph after a fit has added scalers
            return _one_or_all(apply(nodes))
        outputs = apply(list(map(scaled_input, nodes, self.input_encodings)))
        return _one_or_all(list(map(unscaled_output, outputs, self.output_encodings)))

    @property
    def trainable(self) -> bool:
        """Whether any layer is trainable. Setting it freezes or thaws all of them."""
        return any(layer.trainable for layer in self.layers)

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        for call in self.model.calls:
            call.layer.trainable = trainable

    @property
    def parameters(self) -> list[Node]:
        """The variable for each parameter of each layer."""
        return list(self.model.parameters.values())

    @cached_property
    def parameter_count(self) -> int:
        """How many numbers the layers hold. A shared layer counts once."""
        return sum(math.prod(parameter.shape) for parameter in self.model.parameters)

    @property
    def weights(self) -> list[Array]:
        """A copy of each layer's W, [previous × current]. To change them, assign a whole list."""
        return [np.array(parameter.value) for parameter in self._parameters(are_weights=True)]

    @weights.setter
    def weights(self, values: Sequence[Any]) -> None:
        self._assign(self._parameters(are_weights=True), values)

    @property
    def biases(self) -> list[Array]:
        """A copy of all other parameters: each layer's b, [current], and vectors such as batch normalisation's."""
        return [np.array(parameter.value) for parameter in self._parameters(are_weights=False)]

    @biases.setter
    def biases(self, values: Sequence[Any]) -> None:
        self._assign(self._parameters(are_weights=False), values)

    @property
    def dtype(self) -> np.dtype:
        """What the network computes in: float32 or float64."""
        return self.model.outputs[0].dtype

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, and then of each dense layer's units."""
        layers = self._dense_layers()
        return [layers[0].parameters["W"].shape[0], *(layer.units for layer in layers)]

    @property
    def activations(self) -> list[Any]:
        """Each dense layer's activation."""
        return [layer.activation for layer in self._dense_layers()]

    @property
    def output(self) -> Any:
        """The last activation."""
        return getattr(self.model.calls[-1].layer, "activation", "linear")

    @property
    def classifies(self) -> bool:
        """Whether any output can stand for classes."""
        return any(map(_has_classes, self.heads, self.output_encodings))

    @cached_property
    def heads(self) -> list[Head]:
        return [Head.of(node) for node in self.model.outputs]

    def size_for(self, shapes: Iterable[tuple[int, ...]] = ()) -> Size:
        """What one observation takes, for inputs of these shapes."""
        length = longest_open_size(self.model, shapes) if self._has_open_sizes else 1
        if length not in self._sizes:
            self._sizes[length] = Size.of(self.model, length)
        return self._sizes[length]

    @cached_property
    def rows_at_a_time(self) -> int:
        """So many rows, that a layer or two fit in the processor's cache."""
        return max(256, BLOCK // 2 // self.size_for().widest)

    def block_rows(self, shapes: Iterable[tuple[int, ...]], times: int = 1) -> int:
        """So many times `rows_at_a_time`, or fewer where pictures are large or sequences long."""
        fitting = max(1, MOST_VALUES // self.size_for(shapes).values)
        rows = min(times * self.rows_at_a_time, 1 << (fitting.bit_length() - 1))
        return rows - 16 if rows in (128, 256) else rows  # pictures that many apart would compete for the cache's lines

    def predict(self, X: Any, layer: Layer | str | int | None = None) -> Any:
        """The output layer for each row of X, [n × outputs]. A flat list is one row, or the values of a sole input.

        With several inputs, X is a list, or a dict by name. With several outputs, the result is a list.
        Sequences of unequal lengths each get their own answer; answers for each step then come as a list.
        With `layer`, a layer or its name or its place in `layers`, the result is that layer's output.
        """
        if layer is not None:
            return _one_or_all(self._values(self._call_of(layer).outputs, X))
        is_table = self._plain_row and len(self._plain_row) == 1 and not self.input_ends[0].vocabulary
        if is_table and type(X) is list and 0 < len(X) <= self.rows_at_a_time and type(X[0]) is list:
            X = as_array(X, "X")
        is_clean = type(X) is np.ndarray and X.shape[1:] == self._plain_row and X.dtype.kind in self._plain_kinds
        if is_clean and 0 < len(X) <= self._rows_in_a_block:
            try:
                return self._predict_block(X)
            except OutOfRangeError:
                pass  # the general way names the row with the wrong token id
        return _one_or_all(self._predictions(X))

    @cached_property
    def _rows_in_a_block(self) -> int:
        return self.block_rows([])

    def _predict_block(self, X: Array) -> Array:
        """The usual call takes microseconds, so it skips the lists and blocks of the general one."""
        x, scaler, target_scaler = self.inputs, self.input_ends[0].encoding.scaler, self.output_ends[0].encoding.scaler
        table = Table(X if X.ndim == 2 else X.reshape(-1, X.shape[-1]), None, "X", X.shape)
        rows = narrowed_lines(table, slice(0, None), x.dtype, scaler)
        outputs = self.session.run(self.outputs, {x: rows if X.ndim == 2 else rows.reshape(X.shape)})
        return outputs if target_scaler is None else target_scaler.unscaled(outputs)

    def layer_outputs(self, X: Any) -> dict[str, Any]:
        """Each layer's output for the rows of X, by the layer's name. No scaler of y applies to them."""
        calls = [call for call in self.model.calls if call.inputs]
        values = iter(self._values([node for call in calls for node in call.outputs], X))
        return {call.name: _one_or_all([next(values) for _ in call.outputs]) for call in calls}

    def feeds(self, X: Any) -> dict[Node, Array]:
        """X, checked and scaled, as `session.run` takes it for any node of `graph`."""
        return self._feeds(self.tables(X, "X", self.input_encodings), 0, sys.maxsize)

    def classify(self, X: Any) -> Any:
        """The likeliest label for each row of X, as labels were given to `fit`; class numbers after one-hot rows.

        A sigmoid network whose rows had several labels at once gives a row of 0s and 1s for each.
        With several outputs, the result is a list, in which those that predict numbers give their predictions.
        """
        if not self.classifies:
            raise ArgumentError('this network gives numbers: use predict, or for two classes output="sigmoid"')
        ends = zip(self._predictions(X), self.heads, self.output_encodings, strict=True)
        return _one_or_all([_each(partial(_labels, head=head, encoding=one), values) for values, head, one in ends])

    def tables(self, X: Any, title: str, encodings: Sequence[InputEncoding]) -> list[Table]:
        """X as a table for each input."""
        given = zip(one_for_each(X, self.input_names, title, "input"), self.input_ends, encodings, strict=True)
        first, *others = tables = [_table(*data, end, one) for data, end, one in given]
        for other in others:
            if other.shape[0] != first.shape[0]:
                raise DataError(f"{first.title} has {first.shape[0]} rows, but {other.title} has {other.shape[0]}")
        return tables

    def _predictions(self, X: Any) -> list[Array]:
        outputs = zip(self._values(self.model.outputs, X), self.output_encodings, strict=True)
        return [values if one.scaler is None else _each(one.scaler.unscaled, values) for values, one in outputs]

    def _values(self, nodes: Sequence[Node], X: Any) -> list[Any]:
        """The value of these nodes for each row of X. Sequences go in groups of one length, and need no padding."""
        tables = self.tables(X, "X", self.input_encodings)
        if all(table.lengths is None for table in tables):
            return self._values_in_blocks(nodes, tables)
        for table in tables:
            table.refuse_non_finite()
        results: list[list[Any]] = [[None] * tables[0].shape[0] for _ in nodes]
        for rows in _equally_long(tables):
            values = self._values_in_blocks(nodes, [table.part(rows) for table in tables])
            for result, block in zip(results, values, strict=True):
                for row, value in zip(rows, block, strict=True):
                    result[row] = value
        are_alike = [is_known((node.shape or ())[1:]) for node in nodes]
        return [np.array(result) if alike else result for result, alike in zip(results, are_alike, strict=True)]

    def _values_in_blocks(self, nodes: Sequence[Node], tables: list[Table]) -> list[Array]:
        step = self.block_rows(table.shape for table in tables)
        rows, results = tables[0].shape[0], self.session.run(list(nodes), self._feeds(tables, 0, step))
        for node, block in zip(nodes, results, strict=True):
            if len(block) != min(rows, step):
                raise ShapeError(f"{node} gives {len(block)} rows for {min(rows, step)} observations, not one for each")
        if rows > step:
            first, results = results, [np.empty((rows, *block.shape[1:]), block.dtype) for block in results]
            # The last block overlaps the one before, so that one compiled program does them all.
            for start in [*range(0, rows - step, step), rows - step]:
                blocks = self.session.run(list(nodes), self._feeds(tables, start, start + step)) if start else first
                for result, block in zip(results, blocks, strict=True):
                    result[start : start + step] = block
        return results

    def _feeds(self, tables: list[Table], start: int, stop: int) -> dict[Node, Array]:
        given = zip(self.model.inputs, tables, self.input_encodings, strict=True)
        return {node: narrowed_rows(table, start, stop, node.dtype, one.scaler) for node, table, one in given}

    def _call_of(self, layer: Any) -> Call:
        """The call that a layer, a name or a place in `layers` stands for."""
        calls, count = [call for call in self.model.calls if call.inputs], len(self.layers)
        if isinstance(layer, int | np.integer) and -count <= layer < count:
            layer = self.layers[layer]
        found = [call for call in calls if call.layer is layer or (isinstance(layer, str) and call.name == layer)]
        found = found or [call for call in calls if isinstance(layer, str) and call.layer.name == layer]
        if not found:
            raise ArgumentError.unknown("layer", layer, [call.name for call in calls])
        if len(found) > 1:
            raise ArgumentError(f"{layer!r} is called more than once; name one of {[call.name for call in found]}")
        return found[0]

    def _dense_layers(self) -> list[Dense]:
        layers = [call.layer for call in self.model.calls if isinstance(call.layer, Dense)]
        if not layers:
            raise NotRecordedError("this network has no dense layer; net.layers lists what it has")
        return layers

    def _parameters(self, are_weights: bool) -> list[Parameter]:
        return [parameter for parameter in self.model.parameters if parameter.is_weight == are_weights]

    def _assign(self, parameters: list[Parameter], values: Sequence[Any]) -> None:
        names = [self.model.parameters[parameter].name for parameter in parameters]
        if not isinstance(values, Sized) or len(values) != len(parameters):
            raise ShapeError(f"give a list of {len(names)} arrays, for {', '.join(names):.200}, not {values!r:.60}")
        assign(dict(zip(parameters, values, strict=True)), names)


def _one_or_all(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else list(items)


def _table(data: Any, title: str, end: End, encoding: InputEncoding) -> Table:
    if end.is_flattened:
        data = flat_or_shaped(data, title, end.node.shape)
    table = as_observations(data, title, end.node.shape, encoding.feature_names, bool(end.vocabulary))
    if end.vocabulary:
        table.refuse_all_but_ids(end.vocabulary)
    if end.padding is not None and math.isnan(end.padding):
        table = table._replace(nan_is_padding=True)
    return table


def _each(function: Callable[[Array], Array], values: Any) -> Any:
    """The function of a batch, also for a list of sequences."""
    return [function(one[None])[0] for one in values] if isinstance(values, list) else function(values)


def _equally_long(tables: list[Table]) -> Iterator[Array]:
    lengths = np.stack([table.lengths for table in tables if table.lengths is not None], 1)
    groups = np.unique(lengths, axis=0, return_inverse=True)[1].ravel()
    return (np.flatnonzero(groups == group) for group in range(groups.max() + 1))


def _output_names(model: Model) -> list[str]:
    """An output is called after the layer that gives it, or else after its node."""
    calls = model.graph.layer_calls
    names = [calls[node].name if node in calls else node.name for node in model.outputs]
    return [f"{name}_{at}" if name in names[:at] else name for at, name in enumerate(names)]


def _has_classes(head: Head, encoding: OutputEncoding) -> bool:
    return encoding.scaler is None and (head.units > 1 or head.kind == "sigmoid" or encoding.classes is not None)


def _labels(outputs: Array, head: Head, encoding: OutputEncoding) -> Array:
    if not _has_classes(head, encoding):
        return outputs
    if (undefined := np.isnan(outputs)).any():
        raise NonFiniteError(f"row {np.argwhere(undefined)[0, 0]} of X has no class: the network's output is NaN")
    if head.units > 1 and not encoding.multilabel:
        codes = outputs.argmax(-1)
    else:
        codes = (outputs > head.threshold).astype(int)
        codes = codes[..., 0] if head.shape[1:][-1:] == (1,) else codes
    return codes if encoding.classes is None or encoding.multilabel else encoding.classes[codes]
