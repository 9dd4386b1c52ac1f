"""Nodes as plain records, and back. Rebuilding calls each op, so a record passes the same checks as a line of code."""

import math
import typing
from collections.abc import Callable, Iterable, Sequence
from types import UnionType
from typing import Any

import numpy as np

from tfmini.autodiff.rewrites.stabilising import Rewrite
from tfmini.errors import FileError, UnsupportedError
from tfmini.formula import Formula
from tfmini.graph import OPS, Graph, Node, Op, Variable, building, topological_order
from tfmini.graph.body import Body
from tfmini.graph.dtypes import as_dtype
from tfmini.graph.graph import Context
from tfmini.graph.operands import constant_node
from tfmini.graph.shapes import Shape, as_shape, compatible, show
from tfmini.io.limits import MAX_BYTES
from tfmini.ops import grouping, spectra, text  # noqa: F401 (a file may name their ops)
from tfmini.ops.sources import placeholder, variable_node

Record = dict[str, Any]


def all_nodes(nodes: Iterable[Node]) -> list[Node]:
    """The nodes and all that they refer to, unlisted ones and stable gradients too, each after those that it needs."""

    def referred(node: Node) -> list[Node]:
        others = node.forward, node.initial if isinstance(node, Variable) else None
        return [*node.needs, *(other for other in others if other is not None and other.graph is node.graph)]

    order, known = topological_order(nodes, referred), 0
    while known < len(order):
        stable = [rewrite.stable for node in order[known:] for rewrite in _saved_rewrites(node)]
        order, known = topological_order(order + stable, referred) if stable else order, len(order)
    return order


def _saved_rewrites(node: Node) -> list[Rewrite]:
    """Only a gradient's rewrites are saved. Those of other nodes can be found again from the graph."""
    return [] if node.forward is None else node.graph.rewrites.get(node, [])


def to_records(nodes: Sequence[Node]) -> list[Record]:
    """One record for each of `all_nodes(...)`. Records refer to each other by position."""
    position = {node: at for at, node in enumerate(nodes)}
    records = []
    for node in nodes:
        _check_size(node.name, node.shape, node.dtype)
        if any(callable(value) for value in node.attrs.values()):
            raise UnsupportedError(f"{node} cannot be saved: it holds a Python function, and a file holds no code")
        shape = None if node.shape is None else list(node.shape)
        record: Record = {"op": node.op.key, "name": node.name, "dtype": node.dtype.name, "shape": shape}
        has_body = isinstance(node.attrs.get("body"), Body)
        optional = {
            "inputs": [position[source] for source in node.inputs],
            "attrs": node.attrs | {"body": _body_record(node.attrs["body"])} if has_body else node.attrs,
            "scope": list(node.scope),
            "controls": [position[control] for control in node.context.controls],
            "unlisted": not node.context.listed,
            "rewrites": [
                {"node": position[one.stable], "bypasses": sorted(position[n] for n in one.bypassed if n in position)}
                for one in _saved_rewrites(node)
            ],
        }
        record |= {key: value for key, value in optional.items() if value}
        if node.label is not None:
            record["label"] = node.label
        for key, other in (("guard", node.context.guard), ("forward", node.forward)):
            if other is not None:
                record[key] = position.get(other, 0)  # a backward loop's body differentiates that of another
        if isinstance(node, Variable):
            record |= {"initial": position[node.initial], "trainable": node.trainable}
        records.append(record)
    return records


def from_records(records: Sequence[Record], graph: Graph) -> list[Node]:
    """Add the nodes to `graph`, under their own names where those are free. Nothing is run."""
    nodes: list[Node] = []
    scopes: set[str] = set()

    def earlier(position: Any) -> Node:
        if type(position) is not int or not 0 <= position < len(nodes):
            raise FileError(f"its node {len(nodes)} refers to node {position!r:.20}, which does not come before it")
        return nodes[position]

    for record in records:
        scope = tuple(map(str, record.get("scope", ())))
        guard, forward = (earlier(record[key]) if key in record else None for key in ("guard", "forward"))
        if guard is not None and guard.dtype.kind != "b":
            raise FileError(f"{guard} guards a node, but is not a boolean")
        context = Context(graph, scope, tuple(map(earlier, record.get("controls", ()))), guard, forward, listed=False)
        with building(**context._asdict()):
            node = _built(record, graph, earlier)
        node.name = str(record["name"])
        if not record.get("unlisted"):
            node.context, node.name = node.context._replace(listed=True), graph.unique_name(node.name)
            graph.nodes[node.name] = node
            graph.variables += [node] if isinstance(node, Variable) else []
            scopes.update("/".join(scope[: depth + 1]) for depth in range(len(scope)))
        nodes.append(node)
    for node, record in zip(nodes, records, strict=True):  # only now, since a rewrite may be a later node
        if "rewrites" in record:
            graph.rewrites[node] = [_rewrite(node, one, earlier) for one in record["rewrites"]]
    for name in sorted(scopes - graph.nodes.keys()):
        graph.unique_name(name)  # so that a later scope of that name is a new one
    return nodes


def _built(record: Record, graph: Graph, earlier: Callable[[Any], Node]) -> Node:
    op, attrs, label = _declared_op(record["op"]), record.get("attrs", {}), record.get("label")
    shape, dtype = as_shape(record["shape"]), as_dtype(record["dtype"])
    _check_size(record["name"], shape, dtype)
    if op.built_in and "body" in attrs:
        attrs = attrs | {"body": _body_from(attrs["body"], graph)}
    _check_attrs(op, attrs)
    if op is OPS["constant"]:
        node = constant_node(graph, attrs["value"], dtype, label)
    elif op is OPS["placeholder"]:
        node = placeholder(dtype, shape, label)
    elif op in (OPS["var"], OPS["stream"]):
        node = variable_node(op, earlier(record["initial"]), label, bool(record["trainable"]))
    else:
        node = op(*map(earlier, record.get("inputs", ())), name=label, **attrs)
    _check_size(record["name"], as_shape(node.shape), node.dtype)
    if node.dtype != dtype or not compatible(node.shape, shape):
        found = f"{node.dtype} {show(node.shape)}"
        raise FileError(f"its node {record['name']!r} is declared as {dtype} {show(shape)}, but works out as {found}")
    if not isinstance(node, Variable):
        node.shape = shape  # its author may have known more than the op's rule
    return node


def _body_record(body: Body) -> Record:
    nodes = all_nodes(body.nodes)
    position = {node: at for at, node in enumerate(nodes)}
    return {
        "records": to_records(nodes),
        "nodes": [position[node] for node in body.nodes],
        "counts": list(body.counts),
        "results": [body.positions[node] for node in body.results],
    }


def _body_from(record: Record, outer: Graph) -> Body:
    graph = Graph()
    graph.refuses_vector_against_column = outer.refuses_vector_against_column
    built = from_records(record["records"], graph)
    nodes = [built[at] for at in record["nodes"]]
    body = Body(nodes, record["counts"], [nodes[at] for at in record["results"]])
    is_closed = body.inputs == [node for node in built if node.is_placeholder or isinstance(node, Variable)]
    if not is_closed or graph.variables or not body.items or len(body.results) != len(body.states):
        raise FileError("the body of a loop takes its states, items and captured values, and gives its next states")
    return body


def _rewrite(written: Node, record: Record, earlier: Callable[[Any], Node]) -> Rewrite:
    stable = earlier(record["node"])
    if stable.dtype != written.dtype or not compatible(stable.shape, written.shape):
        raise FileError(f"{stable} cannot stand in for {written}")
    rewrite = Rewrite(written, stable, frozenset(map(earlier, record["bypasses"])))
    rewrite.stable = stable
    return rewrite


def _declared_op(key: str) -> Op:
    if key in OPS:
        return OPS[key]
    if key.startswith("user."):
        raise FileError(f"it needs your own op {key.removeprefix('user.')!r:.80}; declare that with @tf.op first")
    raise FileError(f"it needs the op {key!r:.80}, which comes from `import tfmini.v1` or from a newer tfmini")


def _check_size(name: str, shape: Shape, dtype: np.dtype) -> None:
    if math.prod(dim or 1 for dim in shape or () if isinstance(dim, int)) * dtype.itemsize > MAX_BYTES:
        raise FileError(f"the node {name!r:.80} has the shape {show(shape):.80}, past the limit of {MAX_BYTES:,} bytes")


def _check_attrs(op: Op, attrs: dict[str, Any]) -> None:
    """Attributes reach NumPy and generated source, so those of tfmini's own ops must be of their declared types."""
    for name, value in attrs.items() if op.built_in else ():
        parameter = op.signature.inspected.parameters.get(name)
        if parameter is None or parameter.kind != parameter.KEYWORD_ONLY or not _fits(value, parameter.annotation):
            raise FileError(f"the op {op.key} cannot have the attribute {name!s:.40} = {value!r:.60}")


def _fits(value: Any, annotation: Any) -> bool:
    kind, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind in (UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if kind is tuple and parts[1:] == (...,):
        return isinstance(value, tuple) and all(_fits(item, parts[0]) for item in value)
    if kind in (float, bool):
        return isinstance(value, int | kind)
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def formula_records(formula: Formula) -> list[Record]:
    """A function's nodes: its inputs come first, and its result last."""
    return to_records(all_nodes([*formula.arguments, formula.result]))


def formula_from(records: list[Record]) -> Formula:
    """The function that `formula_records` gave."""
    nodes = from_records(records, Graph())
    arguments = [node for node in nodes if node.is_placeholder]
    if not arguments or arguments != nodes[: len(arguments)] or any(isinstance(node, Variable) for node in nodes):
        raise FileError("a saved function takes its inputs first, and has no variables or random numbers of its own")
    return Formula(arguments, nodes[-1])
