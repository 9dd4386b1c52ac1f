"""Finding out what is wrong with a gradient: which op's rule is mistaken, or which op lets none through."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, GraphError, NonFiniteError
from tfmini.graph import Node, as_nodes, topological_order
from tfmini.graph.origin import located
from tfmini.ops.loops import is_output, loop
from tfmini.runtime.finite_differences import Experiment, Mismatch
from tfmini.runtime.session import Session

Nodes = Node | Iterable[Node]


@dataclass(frozen=True)
class GradientCheck:
    """A check that passed: how many slopes it compared, and their largest relative difference."""

    slopes: int
    difference: float

    def __repr__(self) -> str:
        return f"<the gradients are right: {self.slopes} slopes agree with finite differences to {self.difference:.0e}>"


def check_gradients(
    ys: Nodes,
    xs: Nodes | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    session: Session | None = None,
    *,
    order: int = 1,
    tolerance: float = 1e-4,
) -> GradientCheck:
    """Compare `gradients(ys, xs)` with finite differences, and raise an error that names the op whose rule is wrong.

    >>> tf.check_gradients(loss, [W, b], {x: rows, y: labels})

    xs:        by default all variables and fed floats that `ys` need.
    feed_dict: values for the placeholders.
    session:   it gives the variables' values, and nothing is written to it. By default a new one.
    order:     with 2, second derivatives are checked too.
    tolerance: the relative difference that is allowed.

    The arithmetic is float64 whatever the graph's dtypes, random ops are held still, and a point on a kink is judged by
    its neighbours.
    """
    ys = as_nodes(ys)
    if not ys or order < 1 or not tolerance > 0:
        raise ArgumentError("check_gradients needs some ys, an order of at least 1, and a tolerance above 0")
    session = session or Session(ys[0].graph)
    values = session.evaluate(ys, feed_dict)
    fed = {session.resolve(key) for key in feed_dict or {}}
    given = {node: value for node, value in values.items() if node in fed or _is_given(node, values)}
    nodes = topological_order(ys, lambda node: () if node in given else node.inputs)
    chosen = {node for node in nodes if node in fed or node.is_variable} if xs is None else set(as_nodes(xs))
    xs = [x for x in nodes if x in chosen and x.dtype.kind == "f"]
    if broken := [y for y in ys if not np.isfinite(values[y]).all()]:
        raise NonFiniteError(f"{broken[0]} is not finite at this point, so it has no slope to check")

    whole = Experiment(ys, xs, given, tolerance)
    mismatch = whole.first_mismatch(order)
    moving = _check_each_op(
        [node for node in nodes if node not in given], set(xs), values, bool(mismatch), order, tolerance
    )
    if moving.isdisjoint(ys):
        blocked = "".join(f"; {node} blocks it" for node in gradient_blockers(ys, xs)[:1])
        raise ArgumentError(f"there is nothing to check: no gradient passes from {ys[0]} to the xs{blocked}")
    if mismatch:
        raise GraphError(f"{mismatch}. No single op's rule is wrong: the graph may be too steep or rough here")
    if not whole.differences:
        raise NonFiniteError(f"{ys[0]} has no finite differences around this point; check it at another")
    return GradientCheck(len(whole.differences), max(whole.differences))


def _check_each_op(
    nodes: list[Node], moving: set[Node], values: Mapping[Node, Any], suspects_all: bool, order: int, tolerance: float
) -> set[Node]:
    """Try ops alone, to find the one at fault. Gives `moving`, with all the nodes to which gradients pass from it."""
    for node in nodes:
        if (node.dtype.kind != "f" and node.op is not loop) or moving.isdisjoint(node.inputs):
            continue
        if node.op is loop:  # its ops are tried at their values in the first step
            body, first = node.attrs["body"], values[node][()].example
            inner = [one for one in body.nodes if one.op is not loop and all(map(first.__contains__, one.inputs))]
            _check_each_op(
                inner, {own for own in body.inputs if own.dtype.kind == "f"}, first, suspects_all, order, tolerance
            )
        if node.op is loop or is_output(node):
            moving.add(node)
        elif node.op.gradient is not None or not node.op.built_in:
            moving.add(node)
            # A user's op is also tried alone when all seems well: a saturated unit after it can hide its mistake.
            if suspects_all or not node.op.built_in:
                inputs = {source: values[source] for source in node.inputs}
                alone = Experiment([node], [source for source in inputs if source in moving], inputs, tolerance)
                if own := alone.first_mismatch(order):
                    raise _blame(node, own)
    return moving


def _is_given(node: Node, values: Mapping[Node, Any]) -> bool:
    """Whether a node's value comes from the session, rather than from its inputs."""
    skipped = node.context.guard is not None and not values[node.context.guard]
    return skipped or node.op.writes or node.op.random or not (node.inputs or node.is_constant)


def _blame(node: Node, mismatch: Mismatch) -> Exception:
    problem = "it has no gradient rule" if node.op.gradient is None else "its gradient rule is wrong"
    return located(GraphError(f"{problem}: {mismatch}"), f"the op {node.op.name} in {node.name!r}", node.origin)


def gradient_blockers(ys: Nodes, xs: Nodes) -> list[Node]:
    """The nodes at which paths from `xs` to `ys` lose their gradient: an argmax, a cast, a comparison and the like."""
    reached, blockers = {x for x in as_nodes(xs) if x.dtype.kind == "f"}, []
    for node in topological_order(ys, lambda node: node.inputs):
        rules = node.op.gradient
        places = [at for at, source in enumerate(node.inputs) if source in reached and at not in node.op.shape_inputs]
        if not places or node in reached:
            continue
        has_rule = callable(rules) or any(at in places and rule for at, rule in enumerate(rules or ()))
        if node.op is loop or (node.dtype.kind == "f" and (has_rule or is_output(node))):
            reached.add(node)
        else:
            blockers.append(node)
    return blockers
