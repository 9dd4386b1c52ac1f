"""Reverse-mode differentiation: graph to graph."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

from tfmini.autodiff.masking import behind_choices, guarded_shares
from tfmini.autodiff.rewrites import stabilise_gradients
from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Node, building, name_scope, topological_order
from tfmini.graph.order import as_nodes
from tfmini.ops import add
from tfmini.ops.broadcasting import may_be_stretched, seed_for, sum_like
from tfmini.ops.rules import shares_of


def gradients(ys: Node | Iterable[Node], xs: Node | Iterable[Node], grad_ys: Any = None) -> list[Node | None]:
    """For each x, a node for the derivative of the sum of all `ys`; None if no gradient reaches that x.

    The results are ordinary nodes: run them, draw them, or differentiate them again. `grad_ys` weights each y.
    """
    if grad_ys is not None and not (isinstance(ys, list | tuple) and isinstance(grad_ys, list | tuple)):
        grad_ys = grad_ys if isinstance(grad_ys, list | tuple) and len(grad_ys) == 1 else [grad_ys]
    ys, xs = as_nodes(ys), as_nodes(xs)
    weights = [None] * len(ys) if grad_ys is None else grad_ys
    if not ys or len(weights) != len(ys):
        raise ArgumentError(f"gradients needs some ys, and one of grad_ys for each, not {len(ys)} and {len(weights)}")
    if strangers := [node for node in ys + xs if node.graph is not ys[0].graph]:
        raise GraphError(f"{strangers[0]} and {ys[0]} belong to different graphs")
    with name_scope("gradients", ys[0].graph), building(graph=ys[0].graph):
        written = _backpropagate(ys, weights, xs, twins={})
        stabilise_gradients(ys, xs, written, partial(_backpropagate, ys, weights))
    for x, gradient in zip(xs, written, strict=True):
        if gradient is not None:
            x.graph.derivatives.setdefault(gradient, []).append(x)
    return written


def _backpropagate(ys: list[Node], weights: Any, xs: list[Node], twins: dict[Node, Node]) -> list[Node | None]:
    """Walk from the ys back to the xs. A node that has a twin hands its gradient to that twin."""

    def sources(node: Node) -> Sequence[Node]:
        return (twins[node],) if node in twins else node.inputs

    order = topological_order(ys, sources)
    guarded = behind_choices(order, sources)
    wanted = {x for x in xs if x.dtype.kind == "f"}  # the xs, and all that depends on them
    for node in order:
        if node.dtype.kind == "f" and not wanted.isdisjoint(sources(node)):
            wanted.add(node)

    terms: dict[Node, list[Node]] = {}  # one for each use of a node
    totals: dict[Node, Node] = {}
    for y, weight in zip(ys, weights, strict=True):
        if y in wanted:
            with building(forward=y):
                terms.setdefault(y, []).append(seed_for(y, weight))
    for node in reversed(order):
        if node in terms:
            with building(forward=node):
                grad = totals[node] = reduce(add, terms.pop(node))
                passed = [(twins[node], grad)] if node in twins else _chain_rule(node, grad, wanted, node in guarded)
                for source, term in passed:
                    terms.setdefault(source, []).append(term)
    return [totals.get(x) for x in xs]


def _chain_rule(node: Node, grad: Node, wanted: set[Node], guarded: bool) -> Iterable[tuple[Node, Node]]:
    """Each wanted input of one node, with its share of that node's gradient."""
    if node.op.gradient is None or wanted.isdisjoint(node.inputs):
        return
    rules = partial(shares_of, node, grad, wanted)
    shares = guarded_shares(node, grad, rules) if guarded else rules(*node.inputs)
    for source, share in zip(node.inputs, shares, strict=False):
        if share is not None and source in wanted:
            # An input that broadcasting repeated gets the sum over its copies.
            stretched = node.op.elementwise and may_be_stretched(source, node.inputs)
            yield source, sum_like(share, source) if stretched else share
