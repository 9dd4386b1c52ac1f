"""Gradients, branches and loops."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import autodiff, ops
from tfmini.errors import ArgumentError, GraphError, UnsupportedError
from tfmini.graph import Node, Variable, as_node, building, current_context, is_node, op, topological_order
from tfmini.graph.dtypes import ANY, CONDITION
from tfmini.graph.shapes import Shape, is_known
from tfmini.runtime.fetches import flatten, rebuilder
from tfmini.runtime.plan import make_plan
from tfmini.runtime.safeguards import interpret_checked
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.namespaces import refuse_options
from tfmini.v1.framework.tensor import flat
from tfmini.v1.framework.wrapping import node_of, scalar, tensor_op
from tfmini.v1.ops.arrays import reshape, stack
from tfmini.v1.ops.effects import Assert, call_python, underivable
from tfmini.v1.ops.sources import convert_to_tensor


def _leaves(nest: Any) -> tuple[list[Any], Callable[[list[Any]], Any]]:
    """The tensors in nested lists, tuples and dicts, and the function that nests others alike."""
    leaves: list[Any] = []
    return leaves, rebuilder(flatten(nest, leaves))


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = "none",
) -> list[Any]:
    """For each x, the derivative of the sum of all `ys`; None if no gradient reaches that x."""
    refuse_options("gradients", stop_gradients=stop_gradients)
    ys, xs = [convert_to_tensor(y) for y in flat(ys)], flat(xs)
    graph = graph_of(ys)
    grads = graph.call(autodiff.gradients, ys, xs, grad_ys)
    if unconnected_gradients == "zero":
        return [graph.call(ops.zeros_like, x) if grad is None else grad for grad, x in zip(grads, xs, strict=True)]
    return grads


def hessians(ys: Any, xs: Any, name: str = "hessians") -> list[Any]:
    """For each x of a known shape, the second derivatives of the sum of `ys`, in the shape x.shape + x.shape."""

    def hessian(x: Any) -> Any:
        slopes = reshape(gradients(ys, x, unconnected_gradients="zero")[0], [x.shape.num_elements()])
        rows = [gradients(slope, x, unconnected_gradients="zero")[0] for slope in slopes]
        return reshape(rows, x.shape + x.shape, name=name)

    return list(map(hessian, flat(xs)))


@tensor_op("group_deps")
def group(*inputs: Any) -> Node:
    """One operation that runs all of `inputs`."""
    return ops.group(flat(inputs))


@tensor_op("NoOp")
def no_op() -> Node:
    """An operation that runs only its control dependencies."""
    return ops.group()


def _either_shape(_: Shape, a: Shape, b: Shape) -> Shape:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(one if one == other else None for one, other in zip(a, b, strict=True))


def _either_gradient(grad: Node, out: Node, test: Node, a: Node, b: Node) -> list[Node | None]:
    return [None, out.op(test, grad, ops.zeros_like(a)), out.op(test, ops.zeros_like(b), grad)]


@op(takes=[CONDITION, ANY], family="logic", shape=_either_shape, gradient=_either_gradient)
def _either(test: Array, a: Array, b: Array) -> Array:
    return a if test else b


def _merged(test: Node, a: Any, b: Any) -> Node:
    a, b = node_of(a), node_of(b)
    if "group" in (a.op.key, b.op.key):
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
        for build, guard in zip(branches, (test, ops.logical_not(test)), strict=True):
            with building(guard=guard if outer is None else ops.logical_and(outer, guard)):
                results.append(_leaves(build()))
        (firsts, nest), (seconds, _) = results
        if len(firsts) != len(seconds) or any(item is None for item in (*firsts, *seconds)):
            raise GraphError("the two branches of a cond must each return tensors, and equally many")
        merged = [graph.apply("Merge", None, _merged, test, *pair) for pair in zip(firsts, seconds, strict=True)]
    return merged[0] if len(merged) == 1 and not strict else nest(merged)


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


def while_loop(
    cond: Any,
    body: Any,
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    *,
    name: str = "while",
    maximum_iterations: Any = None,
) -> Any:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds. It has no gradient and no effects."""
    starts, nest = _leaves(loop_vars if isinstance(loop_vars, list | tuple) else [loop_vars])
    graph = graph_of(starts)
    with building(graph=graph), graph.name_scope(name):
        scope, starts = current_context().scope, [as_node(convert_to_tensor(start)) for start in starts]
        state = [ops.placeholder(start.dtype, start.shape if shape_invariants is None else None) for start in starts]
        arguments = nest(graph.lifted(state))
        test, *nexts = (as_node(convert_to_tensor(item)) for item in flat([cond(*arguments), body(*arguments)]))
        order = topological_order([test, *nexts])
        if len(nexts) != len(state) or any(node.op.writes for node in order if node.scope[: len(scope)] == scope):
            raise UnsupportedError(
                "a while_loop's body must give one tensor for each loop variable, and change no state"
            )
        inside = set(state)
        inside.update(node for node in order if not isinstance(node, Variable) and not inside.isdisjoint(node.needs))
        used = [test, *nexts, *(source for node in order if node in inside for source in node.needs)]
        outside = [node for node in dict.fromkeys(used) if node not in inside]
        asking, stepping = (make_plan(fetches, [*state, *outside]) for fetches in ([test], nexts))

        def loop(limit: Array, *arrays: Array) -> list[Array]:
            def run(plan: Any) -> list[Array]:
                values = interpret_checked(plan, dict(zip(plan.feeds, [*current, *arrays[len(state) :]], strict=True)))
                return [values[node] for node in plan.results]

            current, count = list(arrays[: len(state)]), 0
            while count < limit and run(asking)[0]:
                current, count = run(stepping), count + 1
            return current

        inputs = [np.inf if maximum_iterations is None else maximum_iterations, *starts, *outside]
        ends = call_python(loop, inputs, [(node.dtype, node.shape) for node in state])
        ends = graph.lifted(
            [underivable(end, *starts, *outside, what="a while_loop; unroll it with `for`") for end in ends]
        )
    return ends[0] if len(ends) == 1 else nest(ends)


def _rows(elems: Any) -> list[Any]:
    return list(
        zip(*map(convert_to_tensor, elems), strict=True) if isinstance(elems, tuple) else convert_to_tensor(elems)
    )


def map_fn(fn: Callable[[Any], Any], elems: Any, dtype: Any = None, *, name: str | None = None) -> Any:
    """`fn` of each row, stacked. The number of rows must be known before the run."""
    return stack([fn(row) for row in _rows(elems)], name=name or "map")


def _running(fn: Callable[[Any, Any], Any], elems: Any, initializer: Any) -> list[Any]:
    start = None if initializer is None else convert_to_tensor(initializer)
    return list(accumulate(_rows(elems), fn, initial=start))[start is not None :]


def scan(fn: Callable[[Any, Any], Any], elems: Any, initializer: Any = None, *, name: str | None = None) -> Any:
    """`total = fn(total, row)` after each row, stacked. The number of rows must be known before the run."""
    return stack(_running(fn, elems, initializer), name=name or "scan")


def foldl(fn: Callable[[Any, Any], Any], elems: Any, initializer: Any = None) -> Any:
    """The last total of `scan`."""
    return _running(fn, elems, initializer)[-1]


__all__ = ["case", "cond", "foldl", "gradients", "group", "hessians", "map_fn", "no_op", "scan", "while_loop"]
