"""Exporting a network or a forward graph to ONNX, for other engines to run. In reading order:

builder                 an ONNX graph under construction: `g.Relu(x)` adds that operator
single_ops              one node as ONNX operators. Its op names one, or has a form, or else its forward is followed
forms, sliding_forms    the forms of built-in ops
following               a NumPy forward, called with symbols
workarounds             for operators that ONNX Runtime lacks or computes otherwise
checking                the result for a user's op, against its forward
graphs, loops           all nodes of a graph, and of a loop's body
networks, outline       a Network with its scalers and names, and the record by which it comes back whole
"""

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

    model:     a Network, a node or a list of nodes. Placeholders become the inputs, and open dimensions stay free.
    path:      the file to write.
    session:   for nodes, the session that holds the values of their variables.
    feed_dict: values that fix placeholders for good. With a rate of 0, or `training` false, dropout is left out.
    """
    from tfmini.io.onnx_export.graphs import exported  # these need ONNX, which reading the help does not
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
