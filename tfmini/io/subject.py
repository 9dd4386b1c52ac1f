"""Whatever a user calls a network, as nodes with values: what pictures, equations and summaries are made from."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import ArgumentError
from tfmini.graph import Graph, Node, as_nodes, building_apart, is_node, topological_order
from tfmini.graph.shapes import is_known
from tfmini.io.archive import read_archive
from tfmini.io.foreign import library_of, read_model
from tfmini.io.models import predictor_from
from tfmini.io.sessions import session_from
from tfmini.layers import Dense, Input
from tfmini.layers.model import Model, chained
from tfmini.layers.recognise.output import network_output
from tfmini.runtime import Session
from tfmini.train.data.examples import narrowed
from tfmini.train.data.tables import as_observations
from tfmini.train.fitting import settings
from tfmini.train.predictor import InputEncoding, OutputEncoding, Predictor


class Subject(NamedTuple):
    """Only a Predictor knows its inputs and has encodings."""

    outputs: list[Node]
    session: Session
    feeds: dict[Node, Any]
    inputs: Sequence[Node] = ()
    input_encodings: Sequence[InputEncoding] = ()
    output_encodings: Sequence[OutputEncoding] = ()
    predictor: Predictor | None = None

    def feeds_for(self, X: Any) -> dict[Node, Any]:
        """All feeds of a run on X, which is read as `predict` reads it. One observation will do."""
        if self.predictor:
            return self.predictor.feeds(X)
        needed = topological_order(self.outputs, lambda node: () if node in self.feeds else node.needs)
        unfed = [node for node in needed if node.is_placeholder and node not in self.feeds]
        if len(unfed) != 1:
            names = ", ".join(repr(node.name) for node in unfed) or "none"
            raise ArgumentError(f"`inputs` feeds one placeholder, and this graph needs {names}; use feed_dict")
        (x,) = unfed
        if not x.shape:
            return self.feeds | {x: X}
        one_column = [dim if isinstance(dim, int) else 1 for dim in x.shape]
        if isinstance(x.shape[0], int) and not is_known(x.shape) and np.shape(X) == (math.prod(one_column),):
            X = np.reshape(X, one_column)  # observations stand in columns
        return self.feeds | {x: narrowed(as_observations(X, "`inputs`", x.shape), x.dtype)}


def as_subject(
    given: Any, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None, example: Any = None
) -> Subject:
    """From nodes, a Network, layer sizes, another library's model, or the path of a .npz, .keras or .onnx file."""
    if is_node(given) or (isinstance(given, list | tuple) and any(map(is_node, given))):
        outputs = as_nodes(given)
        return Subject(outputs, *session_and_feeds(outputs[0], session, feed_dict))
    if session is not None or feed_dict:
        raise ArgumentError("a session and feeds go with a node; a network, a model or a file has its own values")
    if isinstance(given, list | tuple | np.ndarray):
        given = _from_sizes(given)
    elif isinstance(given, str | os.PathLike) and not library_of(given):
        with read_archive(given, "network", "graph") as (kind, content):
            given = predictor_from(content) if kind == "network" else session_from(content)
        if isinstance(given, Session):
            return Subject([network_output(given.graph)], given, {})
    elif not isinstance(given, Predictor):
        given = read_model(given, example)
    model, encodings = given.model, (given.input_encodings, given.output_encodings)
    return Subject(model.outputs, model.session, {}, model.inputs, *encodings, given)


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


def _from_sizes(sizes: Any) -> Predictor:
    inputs, *units = settings.sizes(sizes)
    layers = [Dense(size, "sigmoid", True, "zeros", name=f"layer{at}") for at, size in enumerate(units, 1)]
    with building_apart(Graph()):
        return Predictor(Model(*chained([Input([inputs]), *layers]), tier="interpreter"))
