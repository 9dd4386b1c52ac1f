"""Whatever a user calls a network, as nodes with values: what pictures, equations and summaries are made from."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import ArgumentError
from tfmini.graph import Graph, Node, as_nodes, building_apart, is_node
from tfmini.io.archive import is_onnx_path, read_archive
from tfmini.io.foreign import read_model
from tfmini.io.models import predictor_from
from tfmini.io.sessions import session_from
from tfmini.layers import Dense, Input
from tfmini.layers.model import Model, chained
from tfmini.layers.recognise.output import network_output
from tfmini.runtime import Session
from tfmini.train.predictor import InputEncoding, OutputEncoding, Predictor


class Subject(NamedTuple):
    """Only a Predictor knows its inputs and has encodings."""

    outputs: list[Node]
    session: Session
    feeds: dict[Node, Any]
    inputs: Sequence[Node] = ()
    input_encodings: Sequence[InputEncoding] = ()
    output_encodings: Sequence[OutputEncoding] = ()


def as_subject(given: Any, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None) -> Subject:
    """From nodes, a Network, layer sizes, another library's model, or the path of a .npz or .onnx file."""
    if is_node(given) or (isinstance(given, list | tuple) and any(map(is_node, given))):
        outputs = as_nodes(given)
        return Subject(outputs, *session_and_feeds(outputs[0], session, feed_dict))
    if session is not None or feed_dict:
        raise ArgumentError("a session and feeds go with a node; a network, a model or a file has its own values")
    if isinstance(given, list | tuple | np.ndarray):
        given = _from_sizes(given)
    elif isinstance(given, str | os.PathLike) and not is_onnx_path(given):
        with read_archive(given, "network", "graph") as (kind, content):
            given = predictor_from(content) if kind == "network" else session_from(content)
        if isinstance(given, Session):
            return Subject([network_output(given.graph)], given, {})
    elif not isinstance(given, Predictor):
        given = read_model(given)
    model = given.model
    return Subject(model.outputs, model.session, {}, model.inputs, given.input_encodings, given.output_encodings)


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
    if len(sizes) < 2 or not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise ArgumentError(f"layer sizes are two or more positive whole numbers, such as [3, 4, 1], not {sizes!r:.60}")
    inputs, *units = map(operator.index, sizes)
    layers = [Dense(size, "sigmoid", True, "zeros", name=f"layer{at}") for at, size in enumerate(units, 1)]
    with building_apart(Graph()):
        return Predictor(Model(*chained([Input([inputs]), *layers]), tier="interpreter"))
