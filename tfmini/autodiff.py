"""Reverse-mode differentiation: graph to graph."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph import Node, building, name_scope, topological_order
from tfmini.graph.order import as_nodes
from tfmini.ops import add, ones_like
from tfmini.ops.broadcasting import may_be_stretched, sum_like
from tfmini.rewrite import stabilise


def gradients(ys: Node | Iterable[Node], xs: Node | Iterable[Node], grad_ys: Any = None) -> list[Node | None]:
    """For each x, a node for the derivative of the sum of all `ys`; None if no gradient reaches that x.

    The results are ordinary nodes: run them, draw them, or differentiate them again. `grad_ys` weights each y.
    """
    ys, xs = as_nodes(ys), as_nodes(xs)
    weights = [None] * len(ys) if grad_ys is None else grad_ys if isinstance(grad_ys, list | tuple) else [grad_ys]
    if not ys or len(weights) != len(ys):
        raise ArgumentError(
            f"gradients needs at least one y, and one of grad_ys for each; got {len(ys)} and {len(weights)}"
        )
    twins = stabilise(ys, keep=set(xs))
    order = topological_order(ys, lambda node: [twins[node]] if node in twins else node.inputs)

    depends_on_xs = {x for x in xs if x.dtype.kind == "f"}
    for node in order:
        if node.dtype.kind == "f" and not depends_on_xs.isdisjoint([twins[node]] if node in twins else node.inputs):
            depends_on_xs.add(node)

    terms: dict[Node, list[Node]] = {}  # one for each use of a node
    totals: dict[Node, Node] = {}
    with name_scope("gradients", ys[0].graph), building(graph=ys[0].graph):
        for y, weight in zip(ys, weights, strict=True):
            if y in depends_on_xs:
                with building(forward=y):
                    terms.setdefault(y, []).append(ones_like(y) if weight is None else ones_like(y) * weight)
        for node in reversed(order):
            if node not in terms:
                continue
            with building(forward=node):
                grad = totals[node] = reduce(add, terms.pop(node))
                for source, term in [(twins[node], grad)] if node in twins else _pass_back(node, grad, depends_on_xs):
                    terms.setdefault(source, []).append(term)
    return [totals.get(x) for x in xs]


def _pass_back(node: Node, grad: Node, wanted: set[Node]) -> Iterable[tuple[Node, Node]]:
    """The chain rule for one node: each wanted input, with its share of the gradient."""
    rules, arguments = node.op.gradient, (grad, node, *node.inputs)
    if rules is None or wanted.isdisjoint(node.inputs):
        return
    if callable(rules):
        result = rules(*arguments, **node.attrs)
        shares = result if isinstance(result, list | tuple) else [result]
    else:
        shares = [
            rule(*arguments, **node.attrs) if rule and source in wanted else None
            for rule, source in zip(rules, node.inputs, strict=False)
        ]
    for source, share in zip(node.inputs, shares, strict=False):
        if share is not None and source in wanted:
            yield (
                source,
                sum_like(share, source) if node.op.elementwise and may_be_stretched(source, node.inputs) else share,
            )
