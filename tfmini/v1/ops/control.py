"""Gradients, groups and branches."""

from typing import Any

from numpy import ndarray as Array

from tfmini import autodiff, ops
from tfmini.errors import ArgumentError, GraphError, UnsupportedError
from tfmini.graph import Node, as_node, building, current_context, is_node, op, topological_order
from tfmini.graph.dtypes import ANY, CONDITION
from tfmini.graph.shapes import Shape, is_known
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.nests import as_list, flatten, pack_sequence_as
from tfmini.v1.framework.shapes import common_shape
from tfmini.v1.framework.wrapping import node_of, scalar, tensor_op
from tfmini.v1.ops.arrays import reshape
from tfmini.v1.ops.effects import Assert
from tfmini.v1.ops.slices import IndexedSlices, lookups, rows_and_indices
from tfmini.v1.ops.sources import convert_to_tensor


def gradients(
    ys: Any, xs: Any, grad_ys: Any = None, name: Any = None, colocate_gradients_with_ops: Any = False,
    gate_gradients: Any = False, aggregation_method: Any = None, stop_gradients: Any = None,
    unconnected_gradients: str = "none",
) -> Any:  # fmt: skip
    """For each x, the derivative of the sum of all `ys`: None if there is none, and slices if x is only looked up."""
    refuse_options("gradients", stop_gradients=stop_gradients)
    if unconnected_gradients not in ("none", "zero"):
        raise ArgumentError.unknown("unconnected_gradients", unconnected_gradients, ["none", "zero"])
    ys, xs = [convert_to_tensor(y) for y in as_list(ys)], list(map(as_node, as_list(xs)))
    graph, paths = graph_of(ys), lookups(list(map(as_node, ys)))
    if not graph.static_steps.isdisjoint(xs):
        raise UnsupportedError(
            "a gradient for an earlier output of static_rnn would miss the later steps; call the cell in a `for` loop"
        )
    tables = [x for x in xs if x in paths]
    wanted = list(dict.fromkeys([*xs, *(path[0][0] for table in tables for path in paths[table])]))
    grads = dict(zip(wanted, graph.call(autodiff.gradients, ys, wanted, grad_ys), strict=True))
    found = {node: as_node(grad) for node, grad in grads.items() if grad is not None}
    for node in topological_order(found.values()):  # like its branch, the gradient of a branch not taken cannot fail
        if node.forward is not None and node.forward.context.guard is not None:
            node.context = node.context._replace(guard=node.forward.context.guard)
    with graph.backstage():
        for table in [table for table in tables if table in found]:
            values, indices = graph.apply("IndexedSlices", None, rows_and_indices, paths[table], found)
            grads[table] = IndexedSlices(values, indices, table.shape, grads[table])
    is_zero = unconnected_gradients == "zero"
    return [graph.call(ops.zeros_like, x) if grads[x] is None and is_zero else grads[x] for x in xs]


def hessians(ys: Any, xs: Any, name: str = "hessians") -> list[Any]:
    """For each x of a known shape, the second derivatives of the sum of `ys`, in the shape x.shape + x.shape."""

    def hessian(x: Any) -> Any:
        slopes = reshape(gradients(ys, x, unconnected_gradients="zero")[0], [x.shape.num_elements()])
        rows = [gradients(slope, x, unconnected_gradients="zero")[0] for slope in slopes]
        return reshape(rows, x.shape + x.shape, name=name)

    return list(map(hessian, as_list(xs)))


@tensor_op("group_deps")
def group(*inputs: Any) -> Node:
    """One operation that runs all of `inputs`."""
    return ops.group(as_list(inputs))


@tensor_op("NoOp")
def no_op() -> Node:
    """An operation that runs only its control dependencies."""
    return ops.group()


tables_initializer = no_op  # there are no lookup tables to initialise


def _either_shape(_: Shape, a: Shape, b: Shape) -> Shape:
    return common_shape(a, b)


def _either_gradient(grad: Node, out: Node, test: Node, a: Node, b: Node) -> list[Node | None]:
    return [None, out.op(test, grad, ops.zeros_like(a)), out.op(test, ops.zeros_like(b), grad)]


@op(takes=[CONDITION, ANY], family="logic", linear=True, masks=True, shape=_either_shape, gradient=_either_gradient)
def _either(test: Array, a: Array, b: Array) -> Array:
    return a if test else b


def _merged(test: Node, a: Any, b: Any) -> Node:
    a, b = node_of(a), node_of(b)
    if a.is_group or b.is_group:
        return ops.group(a, b)
    return ops.where(test, a, b) if a.shape == b.shape and is_known(a.shape) else _either(test, a, b)


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """What `true_fn()` builds if `pred` holds in the run, and else what `false_fn()` builds.

    The branch not taken changes no variable and cannot fail.
    """
    branches: Any = true_fn or fn1, false_fn or fn2
    if not all(map(callable, branches)):
        raise ArgumentError("cond takes two functions, such as `lambda: x + 1`, that build its branches")
    graph, outer, results = graph_of([pred]), current_context().guard, []
    with building(graph=graph), graph.name_scope(name or "cond"):
        test = scalar(node_of(pred))
        for build, taken in zip(branches, (test, ops.logical_not(test)), strict=True):
            with building(guard=taken if outer is None else ops.logical_and(outer, taken)):
                results.append(build())
        firsts, seconds = map(flatten, results)
        if len(firsts) != len(seconds) or any(item is None for item in (*firsts, *seconds)):
            raise GraphError("the two branches of a cond must each return tensors, and equally many")
        merged = [graph.apply("Merge", None, _merged, test, *pair) for pair in zip(firsts, seconds, strict=True)]
    return merged[0] if len(merged) == 1 and not strict else pack_sequence_as(results[0], merged)


def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    """As `cond`, but for a plain bool only one branch is built."""
    return cond(pred, true_fn, false_fn, name=name) if is_node(pred) else (true_fn if pred else false_fn)()


def case(
    pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, strict: bool = False, name: str = "case"
) -> Any:
    """The branch of the first (test, function) pair whose test holds, or else `default()`."""
    (test, build), *rest = pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs)
    checks = []
    if exclusive or default is None:
        holding = sum(graph_of([test]).call(ops.cast, test, "int32") for test, _ in pairs)
        fits = (holding <= (1 if exclusive else len(pairs))) & (holding >= int(default is None))
        checks = [Assert(fits, [f"{name}: this many of its tests hold:", holding])]
    with graph_of([test]).control_dependencies(checks):
        otherwise = (lambda: case(rest, default or rest[-1][1], strict=strict)) if rest else default or build
        return cond(test, build, otherwise, strict, name)


__all__ = ["case", "cond", "gradients", "group", "hessians", "no_op", "tables_initializer"]
