"""A chain of dense layers with its values: what neuron diagrams and their equations are made from."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import GraphError, ShapeError
from tfmini.graph import Node, Variable, as_node, topological_order
from tfmini.graph.dtypes import float64, to_array
from tfmini.io.subject import Subject, as_subject, session_and_feeds
from tfmini.layers.chain import dense_chain
from tfmini.runtime import Session
from tfmini.train.data.tables import as_table
from tfmini.train.predictor import InputEncoding, OutputEncoding
from tfmini.train.scalers import Scaler


class ForwardPass(NamedTuple):
    """One observation's way through a network, as vectors."""

    inputs: np.ndarray  # as given
    net_inputs: list[np.ndarray]
    activations: list[np.ndarray]
    values: dict[Node, np.ndarray]  # of all the output's ancestors, in the same run


class Chain:
    """The layers that lead to `output`, with the values that `session` holds for them."""

    def __init__(
        self,
        output: Node,
        session: Session | None = None,
        feed_dict: Mapping[Any, Any] | None = None,
        *,
        scaler: Scaler | None = None,
        feature_names: Sequence[Any] | None = None,
        classes: Any = None,
        target_scaler: Scaler | None = None,
    ) -> None:
        output, self.layers = as_node(output), dense_chain(as_node(output))
        self.stand_ins = self.layers[0].stand_ins
        self.input, self.output = self.layers[0].source, self.stand_ins.get(output, output)
        self.sizes = [self.layers[0].fan_in, *(layer.units for layer in self.layers)]
        self.session, self.feeds = session_and_feeds(output, session, feed_dict)
        if separate := [node for node, stand_in in self.stand_ins.items() if stand_in is self.input]:
            feature_names = feature_names or _telling_labels(separate)
            if any(node in self.feeds for node in separate):
                values = np.broadcast_arrays(*map(np.ravel, self._run(separate, self.feeds)))
                self.feeds[self.input] = np.stack(values, 1)
        self.scaler, self.target_scaler, self.classes = scaler, target_scaler, classes
        self.feature_names = None if feature_names is None else [str(name) for name in feature_names]

    @classmethod
    def of(cls, subject: Subject) -> "Chain":
        if len(subject.outputs) > 1:
            names = " and ".join(repr("/".join(node.scope) or node.name) for node in subject.outputs)
            raise GraphError(f"a chain of dense layers has one output, not {names}; tf.draw.graph draws any graph")
        first, last = (*subject.input_encodings, InputEncoding())[0], (*subject.output_encodings, OutputEncoding())[0]
        encodings = {**first._asdict(), "classes": last.classes, "target_scaler": last.scaler}
        return cls(subject.outputs[0], subject.session, subject.feeds, **encodings)

    @property
    def class_names(self) -> list[str] | None:
        """One name for each output. A single output that decides between two classes is named after the second."""
        return None if self.classes is None else [str(name) for name in self.classes][-self.sizes[-1] :]

    @cached_property
    def weights(self) -> list[np.ndarray | None]:
        """Each layer's weights as [previous × current]; None for those of a placeholder that is not fed."""
        stored = self._parameters([layer.weights for layer in self.layers])
        return [w if w is None else layer.weight_matrix(w) for layer, w in zip(self.layers, stored, strict=True)]

    @cached_property
    def biases(self) -> list[np.ndarray | None]:
        """Each layer's biases as [current]; None if it has none, or they are a placeholder that is not fed."""
        stored = self._parameters([layer.bias for layer in self.layers])
        return [b if b is None else layer.bias_vector(b) for layer, b in zip(self.layers, stored, strict=True)]

    def trace(self, inputs: Any) -> ForwardPass:
        """The values of all layers for one observation. Nothing in the session changes."""
        row = self._one_row(inputs)
        scaled = row if self.scaler is None else self.scaler.transform(row[None])[0]
        feeds = self.feeds | {self.input: self._shaped_as_input(scaled)}
        values = self._scratch_session([self.output], feeds).evaluate([self.output], feeds)
        net_inputs = [self._first_observation(values[layer.net_input], layer.units) for layer in self.layers]
        activations = [self._first_observation(values[layer.output], layer.units) for layer in self.layers]
        return ForwardPass(row, net_inputs, activations, values)

    def _one_row(self, inputs: Any) -> np.ndarray:
        if self.feature_names and (hasattr(inputs, "keys") or hasattr(inputs, "_fields")):  # as `predict` reads it
            inputs = as_table(inputs, "inputs", self.sizes[0], self.feature_names).values
        row = to_array(inputs, float64).ravel()
        if row.size != self.sizes[0]:
            raise ShapeError(f"`inputs` is one observation of {self.sizes[0]} numbers, but {row.size} were given")
        return row

    def _shaped_as_input(self, row: np.ndarray) -> np.ndarray:
        """The row in the input's shape, repeated if that has a fixed number of observations."""
        columns, shape = self.layers[0].columns, self.input.shape
        if shape is None:
            return row[:, None] if columns else row[None]
        dims = [dim if isinstance(dim, int) else 1 for dim in shape]
        if np.prod(dims) < row.size:
            open_axes = [axis for axis, dim in enumerate(shape) if not isinstance(dim, int)]
            dims[open_axes[0 if columns else -1]] = -1
        if -1 in dims or np.prod(dims) == row.size:
            return row.reshape(dims)
        turned = len(dims) == 2 and dims[0] == row.size and (columns or dims[1] != row.size)
        return np.resize(row, dims[::-1]).T if turned else np.resize(row, dims)

    def _first_observation(self, value: np.ndarray, width: int) -> np.ndarray:
        value = np.asarray(value)
        turned = value.ndim == 2 and value.shape[0] == width and (self.layers[0].columns or value.shape[1] != width)
        return (value.T if turned else value).ravel()[:width]

    def _parameters(self, nodes: Sequence[Node | None]) -> list[np.ndarray | None]:
        present = [node for node in nodes if node is not None]
        known = [node for node in present if all(not one.is_placeholder for one in self._unfed_ancestors([node]))]
        values = dict(zip(known, self._run(known, self.feeds), strict=True))
        return [np.asarray(values[node]) if node in values else None for node in nodes]

    def _unfed_ancestors(self, nodes: Sequence[Node]) -> list[Node]:
        order = topological_order(nodes, lambda node: () if node in self.feeds else node.needs)
        return [node for node in order if node not in self.feeds]

    def _run(self, fetches: list[Node], feeds: Mapping[Node, Any]) -> list[np.ndarray]:
        return self._scratch_session(fetches, feeds).run(fetches, feeds)

    def _scratch_session(self, fetches: list[Node], feeds: Mapping[Node, Any]) -> Session:
        """A session of its own, so that looking neither draws random numbers nor assigns in the user's."""
        variables = [node for node in self._unfed_ancestors(fetches) if isinstance(node, Variable)]
        scratch = Session(self.output.graph, tier="interpreter")
        visible = [variable for variable in variables if variable.is_variable]
        scratch.restore(self.session.evaluate(visible))
        return scratch


def class_numbers(names: Sequence[str]) -> list[int] | None:
    """The names of several classes as whole numbers, if they are."""
    codes = [name.removesuffix(".0") for name in names]
    are_distinct_numbers = len(set(codes)) == len(codes) > 1 and all(map(str.isdecimal, codes))
    return [int(code) for code in codes] if are_distinct_numbers else None


def _telling_labels(inputs: list[Node]) -> list[str] | None:
    """The names of separate inputs, unless they only say x1, x2, ..., as every picture and equation does anyway."""
    labels = [node.label or "" for node in inputs]
    are_plain = all(label.lower().replace("_", "") == f"x{at}" for at, label in enumerate(labels, 1))
    return labels if all(labels) and not are_plain else None


def as_chain(given: Any, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None) -> Chain:
    """A node, a Network, layer sizes, another library's model, or the path of a .npz or .onnx file, as a Chain."""
    return given if isinstance(given, Chain) else Chain.of(as_subject(given, session, feed_dict))
