"""`tf.gradients`: plain reverse mode, wrapped in checks and in what keeps its answers finite."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from operator import attrgetter
from typing import Any

from tfmini.autodiff.batches import stacked_vjps, summed_to_inputs
from tfmini.autodiff.masking import masked_vjps, needing_masks
from tfmini.autodiff.reverse import Inputs, Terms, backpropagate, chain_rule, vjps
from tfmini.autodiff.rewrites import stabilise_gradients
from tfmini.autodiff.user_rules import checked_vjps
from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Node, as_nodes, building, name_scope, topological_order
from tfmini.graph.guesses import has_guessed_rank
from tfmini.graph.shapes import is_known
from tfmini.ops import add, broadcast_to, matmul
from tfmini.ops.broadcasting import broadcast_like
from tfmini.ops.sources import convert


def gradients(ys: Node | Iterable[Node], xs: Node | Iterable[Node], grad_ys: Any = None) -> list[Node | None]:
    """For each x, a node for the derivative of the sum of all `ys`; None if no gradient reaches that x.

    The results are ordinary nodes: run them, draw them, or differentiate them again. `grad_ys` weights each y.
    """
    if grad_ys is not None and not (isinstance(ys, list | tuple) and isinstance(grad_ys, list | tuple)):
        grad_ys = grad_ys if isinstance(grad_ys, list | tuple) and len(grad_ys) == 1 else [grad_ys]
    ys, xs = as_nodes(ys), as_nodes(xs)
    grad_ys = [None] * len(ys) if grad_ys is None else grad_ys
    if not ys or len(grad_ys) != len(ys):
        raise ArgumentError(f"gradients needs some ys, and one of grad_ys for each, not {len(ys)} and {len(grad_ys)}")
    if strangers := [node for node in ys + xs if node.graph is not ys[0].graph]:
        raise GraphError(f"{strangers[0]} and {ys[0]} belong to different graphs")
    weights: dict[Node, list[Any]] = {}  # a y may be given twice
    for y, weight in zip(ys, grad_ys, strict=True):
        weights.setdefault(y, []).append(weight)
    with name_scope("gradients", ys[0].graph), building(graph=ys[0].graph):
        written = _differentiate(weights, xs, {})
        stabilise_gradients(ys, xs, written, partial(_differentiate, weights))
    for x, gradient in zip(xs, written, strict=True):
        if gradient is not None:
            x.graph.derivatives.setdefault(gradient, []).append(x)
    return written


def _differentiate(weights: dict[Node, list[Any]], xs: list[Node], rewrites: Mapping[Node, Node]) -> list[Node | None]:
    """One backward pass. A node that has a stable rewrite hands its gradient to that rewrite."""

    def through_rewrites(node: Node) -> Sequence[Node]:
        return (rewrites[node],) if node in rewrites else node.inputs

    inputs: Inputs = through_rewrites if rewrites else attrgetter("inputs")
    order = topological_order(weights, inputs)
    masked = needing_masks(order, inputs)
    guessed = set(filter(has_guessed_rank, order)) if any(node.shape is None for node in order) else set()

    def seed(y: Node) -> Node:
        return reduce(add, [_seed(y, weight, is_known(y.shape) and y not in guessed) for weight in weights[y]])

    def rule(node: Node, grad: Node, wanted: Collection[Node]) -> Terms:
        if node in rewrites:
            return [(rewrites[node], grad)]
        if node.op.gradient is None:
            return []
        own: Callable[..., list] = vjps if node.op.built_in else checked_vjps
        if node.op is matmul and node not in guessed:
            own = stacked_vjps
        terms = chain_rule(node, grad, wanted, partial(masked_vjps, own) if node in masked else own)
        return summed_to_inputs(node, terms) if node in guessed else terms

    return backpropagate(list(weights), xs, seed, inputs, rule)


def _seed(y: Node, weight: Any, has_known_shape: bool) -> Node:
    """dy/dy = 1 in every place, or a weight broadcast to the shape of y."""
    seed = convert(1 if weight is None else weight, y.dtype)
    if not has_known_shape:
        return broadcast_like(seed, y)
    return seed if weight is None and y.shape == () else broadcast_to(seed, y.shape)
