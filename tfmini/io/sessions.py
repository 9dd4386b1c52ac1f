"""Saving any graph, with the values that a session holds for it."""

from contextlib import suppress
from typing import Any

from tfmini.errors import ArgumentError, Error, FileError
from tfmini.graph import Graph, Node, Variable
from tfmini.io.archive import write_archive
from tfmini.io.atomic import FilePath
from tfmini.io.nodes import all_nodes, from_records, to_records
from tfmini.runtime import Session

# What a graph lets pass: the name in a file, and the Graph's attribute.
_RULES = {"vector_against_column": "refuses_vector_against_column", "unordered_writes": "refuses_unordered_writes"}


def save(path: FilePath, session: Session) -> None:
    """Write the session's whole graph and all its values, with optimiser and random state, to one .npz file.

    >>> tf.save("work.npz", session)
    >>> session = tf.load("work.npz")
    >>> session.run("train", {"x": X})     # nodes are found by name, also as session.graph["train"]

    path:    the file to write. The write is atomic: if it fails, an earlier file there stays whole.
    session: the Session to save. A Network has `net.save(path)` instead.
    """
    if not isinstance(session, Session):
        raise ArgumentError(f"tf.save takes a path and a Session, not {session!r:.60}; a Network has net.save(path)")
    graph, nodes = session.graph, all_nodes(session.graph)
    records = to_records(nodes)
    for variable in _starting_by_chance(nodes):
        with suppress(Error):  # one that cannot start yet is saved without a value, as it is
            session.evaluate(variable)
    values = session.snapshot()
    for node, record in zip(nodes, records, strict=True):
        if isinstance(node, Variable) and node in values:
            record["value"] = values[node]
    allows = [rule for rule, attribute in _RULES.items() if not getattr(graph, attribute)]
    content = {"seed": graph.seed, "random_ops": graph.random_op_count, "allows": allows, "nodes": records}
    write_archive(path, "graph", content)


def _starting_by_chance(nodes: list[Node]) -> list[Variable]:
    """Variables whose first value a loaded session could not repeat, so that it has to be drawn before saving."""
    by_chance: set[Node] = set()
    for node in nodes:
        sources = [node.initial] if isinstance(node, Variable) else node.inputs
        if (not node.op.pure and node.op.hidden) or not by_chance.isdisjoint(sources):
            by_chance.add(node)
    return [node for node in nodes if node in by_chance and isinstance(node, Variable)]


def session_from(content: dict[str, Any]) -> Session:
    """The session that `save` wrote, on a new graph."""
    graph = Graph(None if content["seed"] is None else int(content["seed"]))
    graph.random_op_count = int(content["random_ops"])
    for rule in content["allows"]:
        setattr(graph, _RULES[rule], False)
    values = {}
    for node, record in zip(from_records(content["nodes"], graph), content["nodes"], strict=True):
        if "value" in record:
            if not isinstance(node, Variable):
                raise FileError(f"it has a value for {node}, which is not a variable")
            values[node] = record["value"]
    session = Session(graph)
    session.restore(values)
    return session
