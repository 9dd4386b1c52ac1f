"""Exporting a network or a forward graph to ONNX, for other engines to run."""

from collections.abc import Mapping
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph import as_nodes, is_node, topological_order
from tfmini.io.atomic import FilePath, replacing
from tfmini.io.subject import session_and_feeds
from tfmini.runtime import Session
from tfmini.train.predictor import Predictor


def to_onnx(
    model: Any, path: FilePath, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None
) -> None:
    """Write a Network with its scalers, or the graph that computes one or several nodes, as an ONNX model.

    >>> tf.to_onnx(a, "neuron.onnx", session)

    Placeholders become its inputs, and their open dimensions stay free. Variables keep their values in `session`.
    `feed_dict` fixes placeholders for good; with a dropout rate of 0, or `training` false, dropout is left out.
    """
    from tfmini.io.onnx_export.export import exported  # these need ONNX, which reading the help does not
    from tfmini.io.onnx_export.networks import exported_network

    if isinstance(model, Predictor):
        if session is not None or feed_dict:
            raise ArgumentError("a session and feeds go with nodes; a Network has its own values")
        result = exported_network(model)
    else:
        if not (is_node(model) or (isinstance(model, list | tuple) and model)):
            raise ArgumentError(f"to_onnx takes a Network, a node or a list of nodes, not {model!r:.60}")
        outputs = as_nodes(model)
        if session is None and any(node.is_variable for node in topological_order(outputs)):
            raise ArgumentError("give the session that holds the values of the variables: to_onnx(node, path, session)")
        session, feeds = session_and_feeds(outputs[0], session, feed_dict)
        result = exported([(session.resolve(node).name, node) for node in outputs], session, feeds)
    with replacing(path) as file:
        file.write(result.SerializeToString())
