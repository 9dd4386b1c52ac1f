"""Whatever a user calls a network, as layers with values: what pictures, equations and summaries are made from."""

import operator
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import ArgumentError, ShapeError
from tfmini.graph import (
    Graph,
    Node,
    Variable,
    as_node,
    building_apart,
    is_node,
    name_scope,
    topological_order,
)
from tfmini.graph.dtypes import float32, float64, to_array
from tfmini.io.blueprint import Blueprint
from tfmini.layers.recognise.neurons import find_layers
from tfmini.ops import activation, placeholder, var
from tfmini.runtime import Session
from tfmini.train.predictor import Predictor
from tfmini.train.scalers import Scaler


class Trace(NamedTuple):
    """One observation's way through a network, as vectors."""

    inputs: np.ndarray  # as given
    layer_inputs: list[np.ndarray]  # what each layer weights: after any scaling
    net_inputs: list[np.ndarray]
    activations: list[np.ndarray]
    values: dict[Node, np.ndarray]  # of all the output's ancestors, in the same run


class Chain:
    """The layers behind `output`, with the values that `session` holds for them."""

    def __init__(
        self,
        output: Node,
        session: Session | None = None,
        feed_dict: Mapping[Any, Any] | None = None,
        *,
        scaler: Scaler | None = None,
        feature_names: Sequence[Any] | None = None,
        classes: Any = None,
    ) -> None:
        output, self.layers = as_node(output), find_layers(output)
        self.stand_ins = self.layers[0].stand_ins
        self.input, self.output = self.layers[0].source, self.stand_ins.get(output, output)
        self.sizes = [self.layers[0].fan_in, *(layer.units for layer in self.layers)]
        self.session, self.feeds = session_and_feeds(output, session, feed_dict)
        if separate := [node for node, stand_in in self.stand_ins.items() if stand_in is self.input]:
            feature_names = feature_names or _telling_labels(separate)
            if any(node in self.feeds for node in separate):
                values = np.broadcast_arrays(*map(np.ravel, self._run(separate, self.feeds)))
                self.feeds[self.input] = np.stack(values, 1)
        self.scaler, self.classes = scaler, classes
        self.target_scaler: Scaler | None = None
        self.feature_names = None if feature_names is None else [str(name) for name in feature_names]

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

    def trace(self, inputs: Any) -> Trace:
        """The values of all layers for one observation. Nothing in the session changes."""
        row = self._one_row(inputs)
        scaled = row if self.scaler is None else self.scaler.transform(row[None])[0]
        fetches = [node for layer in self.layers for node in (layer.input, layer.net_input, layer.output)]
        feeds = self.feeds | {self.input: self._shaped_as_input(scaled)}
        everything = self._scratch_session([self.output], feeds).evaluate([self.output], feeds)
        values = [everything[node] for node in fetches]
        widths = [width for layer in self.layers for width in (layer.fan_in, layer.units, layer.units)]
        firsts = [self._first_observation(value, width) for value, width in zip(values, widths, strict=True)]
        return Trace(row, firsts[0::3], firsts[1::3], firsts[2::3], everything)

    def _one_row(self, inputs: Any) -> np.ndarray:
        if hasattr(inputs, "keys") and self.feature_names and set(map(str, inputs.keys())) >= set(self.feature_names):
            by_name = {str(key): inputs[key] for key in inputs.keys()}  # noqa: SIM118 (a Series iterates over values)
            inputs = [by_name[name] for name in self.feature_names]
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
        known = [node for node in present if all(one.op.key != "placeholder" for one in self._behind([node]))]
        values = dict(zip(known, self._run(known, self.feeds), strict=True))
        return [np.asarray(values[node]) if node in values else None for node in nodes]

    def _behind(self, nodes: Sequence[Node]) -> list[Node]:
        order = topological_order(nodes, lambda node: () if node in self.feeds else node.needs)
        return [node for node in order if node not in self.feeds]

    def _run(self, fetches: list[Node], feeds: Mapping[Node, Any]) -> list[np.ndarray]:
        return self._scratch_session(fetches, feeds).run(fetches, feeds)

    def _scratch_session(self, fetches: list[Node], feeds: Mapping[Node, Any]) -> Session:
        """A session of its own, so that looking neither draws random numbers nor assigns in the user's."""
        variables = [node for node in self._behind(fetches) if isinstance(node, Variable)]
        scratch = Session(self.output.graph, tier="interpreter")
        visible = [variable for variable in variables if variable.op.family != "plumbing"]
        scratch.restore(self.session.evaluate(visible))
        return scratch


def session_and_feeds(
    node: Node, session: Session | None, feed_dict: Mapping[Any, Any] | None
) -> tuple[Session, dict[Node, Any]]:
    """The session that was given with `node`, or else a new one, and the feeds by their nodes."""
    if not isinstance(session, Session | None):
        raise ArgumentError(f"expected a Session, not {session!r:.60}; feeds go in feed_dict=")
    if not isinstance(feed_dict, Mapping | None):
        raise ArgumentError(f"feed_dict maps nodes to values, but it is {feed_dict!r:.60}")
    session = session or Session(node.graph, tier="interpreter")
    return session, {session.resolve(key): value for key, value in (feed_dict or {}).items()}


def _telling_labels(inputs: list[Node]) -> list[str] | None:
    """The names of separate inputs, unless they only say x1, x2, ..., as every picture and equation does anyway."""
    labels = [node.label or "" for node in inputs]
    are_plain = all(label.lower().replace("_", "") == f"x{at}" for at, label in enumerate(labels, 1))
    return labels if all(labels) and not are_plain else None


def is_network(subject: Any) -> bool:
    """A Network is known by its attributes: `outputs`, `session`, `scaler`, `feature_names` and `classes`."""
    return isinstance(getattr(subject, "session", None), Session) and hasattr(subject, "outputs")


def as_chain(subject: Any, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None) -> Chain:
    """A node, a Network, layer sizes, another library's model, or the path of a .npz or .onnx file, as a Chain."""
    if isinstance(subject, Chain):
        return subject
    if is_node(subject):
        return Chain(subject, session, feed_dict)
    if session is not None or feed_dict:
        raise ArgumentError("a session and feeds go with a node; a network, a model or a file has its own values")
    if isinstance(subject, Predictor):
        (first, *_), (last, *_), model = subject.input_encodings, subject.output_encodings, subject.model
        chain = Chain(model.outputs[0], model.session, **first._asdict(), classes=last.classes)
        chain.target_scaler = last.scaler
        return chain
    if is_network(subject):
        names = {"feature_names": subject.feature_names, "classes": subject.classes}
        return Chain(subject.outputs, subject.session, scaler=subject.scaler, **names)
    if isinstance(subject, list | tuple | np.ndarray):
        return from_blueprint(_from_sizes(subject))
    if isinstance(subject, str | os.PathLike):
        from tfmini.io.saved import read_chain

        return read_chain(subject)
    from tfmini.io.foreign import read_blueprint

    return from_blueprint(read_blueprint(subject))


def _from_sizes(sizes: Any) -> Blueprint:
    if len(sizes) < 2 or not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise ArgumentError(f"layer sizes are two or more positive whole numbers, such as [3, 4, 1], not {sizes!r:.60}")
    shapes = list(pairwise(map(operator.index, sizes)))
    biases: list[Any] = [np.zeros(units, float32) for _, units in shapes]
    return Blueprint([np.zeros(shape, float32) for shape in shapes], biases, ["sigmoid"] * len(shapes))


def from_blueprint(plan: Blueprint) -> Chain:
    """The network in a graph of its own."""
    with building_apart(Graph()):
        a = placeholder(plan.weights[0].dtype, ["n", plan.sizes[0]], name="Inputs")
        for number, (W, b, function) in enumerate(zip(plan.weights, plan.biases, plan.activations, strict=True), 1):
            with name_scope(f"layer{number}"):
                z = a @ var(W, name="W") if b is None else a @ var(W, name="W") + var(b, name="b")
                a = z if function == "linear" else activation(z, function)
    return Chain(a, scaler=plan.scaler, feature_names=plan.feature_names, classes=plan.classes)
